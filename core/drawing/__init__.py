"""Colour maps and pictures of shapes."""

PUBLIC: dict[str, list[str]] = {}
