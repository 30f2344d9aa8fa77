"""Point-cloud normals, their orientation, and outliers."""

PUBLIC: dict[str, list[str]] = {}
