"""Point-cloud normals, their orientation, outliers and thinning."""

PUBLIC: dict[str, list[str]] = {
    "estimate": ["estimate_normals"],
    "outliers": ["find_outliers"],
    "results": ["Normals", "Outliers", "Thinning"],
    "thinning": ["thin_points"],
}
