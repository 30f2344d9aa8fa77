"""Sparse solves and the eigensolver."""

PUBLIC: dict[str, list[str]] = {}
