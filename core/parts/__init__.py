"""Editing the parts of a mesh, and cutting it into closed pieces."""

PUBLIC: dict[str, list[str]] = {
    "bisection": ["bisect_part"],
    "islands": ["label_islands"],
    "pieces": ["split_parts"],
    "results": ["Piece", "Pieces"],
}
