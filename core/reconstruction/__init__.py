"""From a point cloud to a mesh."""

PUBLIC: dict[str, list[str]] = {"poisson": ["reconstruct"], "results": ["Reconstruction"]}
