"""The Laplacian spectrum, and the signatures, distances and filters built on it."""

PUBLIC: dict[str, list[str]] = {
    "spectrum": ["Spectrum", "compute_spectrum"],
    "signatures": ["Resemblance", "Signature", "compute_resemblance", "compute_signature"],
    "distances": ["Distance", "compute_distance"],
    "analysis": ["Analysis", "analyze"],
}
