"""Which formats are patched, and opening a file of one of them."""

from pathlib import Path

from ...core.formats.catalog import USD_SUFFIXES, suffix_of
from .stored import Document, explaining_damage

GLTF_SUFFIXES = (".glb", ".gltf")
_FAMILIES = (GLTF_SUFFIXES, (".fbx",), USD_SUFFIXES)


def can_patch(source: Path, destination: Path) -> bool:
    """Whether both are forms of one format, such as .gltf and .glb."""
    return any(suffix_of(source) in family and suffix_of(destination) in family for family in _FAMILIES)


def open_document(path: Path) -> Document:
    """Each format loads on first use."""
    with explaining_damage(path):
        if suffix_of(path) in GLTF_SUFFIXES:
            from .gltf.document import GltfDocument

            return GltfDocument(path)
        if suffix_of(path) in USD_SUFFIXES:
            from .usd.document import UsdDocument

            return UsdDocument(path)
        from .fbx.document import FbxDocument

        return FbxDocument(path)
