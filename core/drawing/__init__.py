"""Colour maps and pictures of shapes."""

PUBLIC: dict[str, list[str]] = {
    "colors": ["color_field", "color_labels"],
    "picture": ["Picture"],
    "render": ["Drawing", "View", "render"],
    "sheet": ["Tile", "save_sheet"],
}
