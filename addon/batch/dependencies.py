"""The files that a result depends on besides its source and that one's sidecars. A rerun watches them all."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.formats.catalog import USD_SUFFIXES, suffix_of


def linked_files(source: Path) -> list[Path]:
    """What the loaded `source` links to: libraries, pictures, caches and layers. Missing ones count too."""
    names = list(bpy.utils.blend_paths(absolute=True))
    if suffix_of(source) in USD_SUFFIXES:
        names += _usd_dependencies(source)
    paths = (file for name in names if name for file in _tiles(Path(os.path.normpath(name))))
    return [path for path in paths if not os.path.isdir(path)]  # noqa: PTH112  Unlike Path.is_dir, this never raises.


def _tiles(path: Path) -> Iterator[Path]:
    """The path itself, and for a tiled picture its files."""
    yield path
    pattern, tokens = re.subn("<UDIM>|<UVTILE>", "*", glob.escape(path.name))
    if tokens:
        yield from path.parent.glob(pattern)


def _usd_dependencies(source: Path) -> list[str]:
    bpy.utils.expose_bundled_modules()
    from pxr import UsdUtils

    layers, assets, missing = UsdUtils.ComputeAllDependencies(str(source))
    return [*(layer.realPath for layer in layers), *assets, *missing]
