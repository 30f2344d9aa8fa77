"""Laplace-Beltrami operators, graph Laplacians, and their loss."""

PUBLIC: dict[str, list[str]] = {"matrices": ["Laplacian", "build_laplacian"], "loss": ["laplacian_loss"]}
