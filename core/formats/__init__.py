"""Mesh and point files that need float64, which Blender does not hold."""

PUBLIC: dict[str, list[str]] = {
    "shape": ["Shape"],
    "files": ["read_shape", "write_shape"],
}
