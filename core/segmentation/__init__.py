"""Normalized cuts of graphs, shapes and pictures."""

PUBLIC: dict[str, list[str]] = {"shapes": ["segment", "Segmented"]}
