"""Closing holes in meshes."""

PUBLIC: dict[str, list[str]] = {"filling": ["fill_holes"], "results": ["Filled"]}
