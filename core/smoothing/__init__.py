"""Smoothing and fairing."""

PUBLIC: dict[str, list[str]] = {
    "smoothing": ["smooth"],
    "fairing": ["fair"],
    "bands": ["filter_spectrum"],
    "fields": ["smooth_field"],
    "results": ["Moved", "Smoothed", "Filtered", "SmoothedField"],
}
