"""Shape descriptors and the search library."""

PUBLIC: dict[str, list[str]] = {}
