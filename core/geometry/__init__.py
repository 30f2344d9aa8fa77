"""Shapes as arrays: the cleaned Surface, its connectivity, neighbours, samples and rays."""

PUBLIC: dict[str, list[str]] = {"surface": ["Surface"], "symmetry": ["find_mirror_maps"], "mirror_maps": ["MirrorMaps"]}
