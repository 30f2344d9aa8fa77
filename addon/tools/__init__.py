"""One declaration a tool. `catalog` finds every `Tool` in this folder, and the registry every plain operator."""
