"""One file a tool. The registry finds every operator defined in this folder."""
