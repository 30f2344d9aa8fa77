"""Mean, Gaussian and principal curvatures."""

PUBLIC: dict[str, list[str]] = {
    "estimate": ["compute_curvature"],
    "wear": ["compute_wear", "transfer_values"],
    "wear_options": ["Wear"],
    "results": ["Curvature"],
}
