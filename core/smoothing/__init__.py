"""Smoothing and fairing."""

PUBLIC: dict[str, list[str]] = {
    "smoothing": ["smooth"],
    "fairing": ["fair"],
    "bands": ["filter_spectrum"],
    "fields": ["smooth_field"],
    "weights": ["smooth_weights"],
    "weight_options": ["SmoothedWeights"],
    "mirroring": ["symmetrize_move"],
    "results": ["Moved", "Smoothed", "Filtered", "SmoothedField"],
}
