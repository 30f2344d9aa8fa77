"""Mean, Gaussian and principal curvatures."""

PUBLIC: dict[str, list[str]] = {"estimate": ["compute_curvature"], "results": ["Curvature"]}
