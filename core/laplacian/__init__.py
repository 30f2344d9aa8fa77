"""Laplacians, their loss, and curvature."""

PUBLIC: dict[str, list[str]] = {
    "matrices": ["Laplacian", "build_laplacian"],
    "curvature": ["Curvature", "compute_curvature"],
    "loss": ["laplacian_loss"],
}
