"""Normalized cuts of graphs, shapes and pictures."""

PUBLIC: dict[str, list[str]] = {
    "cuts": ["normalized_cut", "measure_cut"],
    "shapes": ["segment"],
    "image.regions": ["segment_image"],
    "results": ["Cut", "Segmented", "SegmentedImage"],
}
