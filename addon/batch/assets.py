"""The assets in a file, described in a child Blender."""

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypedDict, TypeVar

import bpy
from bpy.types import Context, Object

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.formats.catalog import SCENE_SUFFIXES, USD_SUFFIXES, suffix_of
from ...core.formats.files import read_shape
from ...core.geometry.surface import Surface
from ...core.retrieval.checking import AssetName
from ...core.retrieval.features import extract_features
from ...core.retrieval.library import PreparedAsset, prepare_asset
from ...core.retrieval.links import Link, record_link
from ...core.retrieval.sources import digest_of
from ...core.retrieval.verifying import ExactShape
from ..bridge.blender import scene_of, view_layer
from ..bridge.evaluated import VisibleScene
from ..files.loading import load
from .dependencies import linked_files

T = TypeVar("T")

_MOST_ERRORS = 5


class Found(NamedTuple):
    read: Callable[[], dict[str, Array]]
    name: str = ""
    kind: str = "file"
    children: tuple[str, ...] = ()


class FileAssets(TypedDict):
    """The arguments of `Library.store`. Plain values, so that a cluster's worker can pass them on without Blender."""

    digest: str
    assets: list[PreparedAsset]
    error: str
    links: list[Link]


def index_file(source: Path, columns: str) -> FileAssets:
    """The task of `index`."""
    up = "y" if suffix_of(source) == ".obj" else "z"
    digest = digest_of(source)
    assets, error = _each(source, columns, lambda found: prepare_asset(Surface(**found.read()), *found[1:], up))
    is_loaded = Path(bpy.data.filepath) == source or (bool(assets) and suffix_of(source) in USD_SUFFIXES)
    links = [record_link(source, path) for path in _shape_sources(source)] if is_loaded else []
    return FileAssets(digest=digest, assets=assets, error=error, links=links)


def _shape_sources(source: Path) -> list[Path]:
    """The files that the loaded `source` may take geometry from. Pictures count only where something can displace."""
    ignored = set(bpy.path.extensions_audio) | set(bpy.path.extensions_movie)  # type: ignore[attr-defined]
    if not bpy.data.textures and not any(tree.type == "GEOMETRY" for tree in bpy.data.node_groups):
        ignored |= set(bpy.path.extensions_image)  # type: ignore[attr-defined]
    return sorted({path for path in linked_files(source) if path.suffix.lower() not in ignored} - {source})


def measure_file(source: Path, columns: str, turn: bool) -> tuple[list[tuple[AssetName, bytes]], str]:
    """The task of a query: the name and features of each asset, and any error."""

    def measure(found: Found) -> tuple[AssetName, bytes]:
        shape = found.read()
        if turn:
            from scipy.spatial.transform import Rotation

            rotation = Rotation.random(None, zlib.crc32(ascii(source.name + found.name).encode()))
            shape = shape | {"vertices": rotation.apply(shape["vertices"])}
        return (found.name, found.kind), extract_features(Surface(**shape)).to_bytes()

    return _each(source, columns, measure)


def read_exactly(source: Path, columns: str, wanted: set[AssetName]) -> dict[AssetName, ExactShape]:
    """The task of checking duplicates."""
    return {
        (found.name, found.kind): ExactShape(Surface(**found.read()))
        for found in _find_assets(source, columns)
        if (found.name, found.kind) in wanted
    }


def _each(source: Path, columns: str, describe: Callable[[Found], T]) -> tuple[list[T], str]:
    """One bad asset does not cost the others in its file."""
    assets, errors = [], []
    try:
        for found in _find_assets(source, columns):
            try:
                assets.append(describe(found))
            except InputError as error:
                errors.append(f"{found.name}: {error}" if found.name else str(error))
    except InputError as error:
        errors.append(str(error))
    if not assets and not errors:
        errors.append("it holds no visible shape")
    if len(errors) > _MOST_ERRORS:
        errors[_MOST_ERRORS:] = [f"and {len(errors) - _MOST_ERRORS} more"]
    return assets, "; ".join(errors)


def _find_assets(source: Path, columns: str) -> Iterator[Found]:
    if suffix_of(source) not in SCENE_SUFFIXES:
        shape = read_shape(source, keep_source=False, columns=columns)
        if shape.sizes.max(initial=0) <= 4:  # A larger polygon may be concave, which takes Blender to split.
            yield Found(lambda: {"vertices": shape.vertices, "faces": shape.triangles})
            return
    load(source)
    if suffix_of(source) == ".blend":
        yield from _blend_assets(bpy.context)
    else:
        scene = VisibleScene(bpy.context)
        yield Found(partial(scene.read, scene.outermost(), upright=True))


def _blend_assets(context: Context) -> Iterator[Found]:
    """The marked objects and collections or, if there are none, each visible object that has no parent."""
    objects = [obj for obj in bpy.data.objects if obj.asset_data and not obj.library]
    collections = [group for group in bpy.data.collections if group.asset_data and not group.library]
    members = [obj for group in collections for obj in group.all_objects]
    for obj in objects:
        obj.hide_viewport = False
    _bring_into_view(context, [*objects, *members])
    for obj in objects:
        obj.hide_set(False)
    scene = VisibleScene(context)
    objects = [obj for obj in objects if scene.has_shape(obj)]
    collections = [group for group in collections if any(map(scene.has_shape, group.all_objects))]
    if not objects and not collections and not (objects := scene.outermost()):
        _bring_into_view(context, [obj for obj in bpy.data.objects if not obj.library])
        scene = VisibleScene(context)
        objects = scene.outermost()
    for obj in objects:
        children = tuple(child.name for child in scene.with_descendants([obj])[1:] if not child.library)
        yield Found(partial(scene.read, [obj], upright=True), obj.name, "object", children)
    for group in collections:
        yield Found(partial(scene.read, list(group.all_objects), upright=True), group.name, "collection")


def _bring_into_view(context: Context, objects: list[Object]) -> None:
    """An asset may be in no scene, or in a hidden collection. Blender evaluates only what is in view."""
    shelf = bpy.data.collections.new("Assets")
    scene_of(context).collection.children.link(shelf)
    for obj in {member for root in objects for member in (root, *root.children_recursive)}:
        shelf.objects.link(obj)
    view_layer().update()
