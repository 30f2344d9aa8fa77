"""Sparse solves and the eigensolver."""

PUBLIC: dict[str, list[str]] = {"cholesky": ["Factor", "factorize"], "eigen": ["lowest_eigenpairs"]}
