"""Smoothing, fairing and denoising."""

PUBLIC: dict[str, list[str]] = {}
