"""Smoothing, fairing and denoising."""

PUBLIC: dict[str, list[str]] = {
    "moves": ["Moved"],
    "smoothing": ["Smoothed", "smooth"],
    "fairing": ["fair"],
    "bands": ["Filtered", "filter_spectrum"],
    "fields": ["SmoothedField", "smooth_field"],
    "denoising": ["Denoised", "denoise"],
}
