"""Point-cloud normals, their orientation, and outliers."""

PUBLIC: dict[str, list[str]] = {
    "estimate": ["estimate_normals"],
    "outliers": ["find_outliers"],
    "results": ["Normals", "Outliers"],
}
