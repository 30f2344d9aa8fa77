"""The files that a result depends on besides its source and that one's sidecars. A rerun watches them all."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.formats.catalog import USD_SUFFIXES, suffix_of
from ..files.documents import open_document
from ..files.stored import Document


def linked_files(source: Path, document: Document | None = None) -> list[Path]:
    """What the loaded `source` links to: libraries, pictures, caches and layers. Missing ones count too.

    A source that was loaded for patching has its links in its `document`, and not in the scene.
    """
    names = list(bpy.utils.blend_paths(absolute=True))
    if document is None and suffix_of(source) in USD_SUFFIXES:
        document = open_document(source)
    if document:
        names += map(str, document.linked_files())
    paths = (file for name in names if name for file in _tiles(Path(os.path.normpath(name))))
    return [path for path in paths if not os.path.isdir(path)]  # noqa: PTH112  Unlike Path.is_dir, this never raises.


def _tiles(path: Path) -> Iterator[Path]:
    """The path itself, and for a tiled picture its files."""
    yield path
    pattern, tokens = re.subn("<UDIM>|<UVTILE>", "*", glob.escape(path.name))
    if tokens:
        yield from path.parent.glob(pattern)
