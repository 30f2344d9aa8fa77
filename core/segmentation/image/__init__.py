"""Normalized cuts of pictures."""
