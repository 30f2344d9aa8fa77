"""The Laplacian spectrum, and the signatures, distances and filters built on it."""

PUBLIC: dict[str, list[str]] = {
    "spectrum": ["compute_spectrum"],
    "signatures": ["compute_resemblance", "compute_signature"],
    "distances": ["compute_distance"],
    "results": ["Spectrum", "Signature", "Resemblance", "Distance"],
}
