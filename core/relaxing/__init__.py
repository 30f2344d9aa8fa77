"""Evening out vertices without changing the shape."""

PUBLIC: dict[str, list[str]] = {"relaxing": ["relax"], "results": ["Relaxed"]}
