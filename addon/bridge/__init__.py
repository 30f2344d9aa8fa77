"""Blender data to arrays, and results back to Blender data."""
