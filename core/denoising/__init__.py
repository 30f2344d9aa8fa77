"""Removing scanner noise from meshes."""

PUBLIC: dict[str, list[str]] = {"denoising": ["denoise"], "results": ["Denoised"]}
