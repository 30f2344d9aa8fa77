"""The assets in a file, described in a child Blender."""

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ...core.errors import InputError
from ...core.formats.catalog import SCENE_SUFFIXES, suffix_of
from ...core.formats.files import read_shape
from ...core.geometry.surface import Surface
from ...core.retrieval.features import extract_features
from ...core.retrieval.library import prepare_asset
from ...core.retrieval.sources import digest_of
from ..bridge.evaluated import VisibleScene
from ..files.loading import load


class Found(NamedTuple):
    read: Callable[[], dict[str, Any]]
    name: str = ""
    kind: str = "file"
    children: tuple[str, ...] = ()


def index_file(source: Path) -> dict[str, Any]:
    """The runner's task for `index`: the file's "digest", its "assets" for `Library.store`, and any "error"."""
    up = "y" if suffix_of(source) == ".obj" else "z"
    digest = digest_of(source)
    return {"digest": digest} | _each(source, lambda shape, found: prepare_asset(Surface(**shape), *found[1:], up))


def measure_file(source: Path, turn: bool = False) -> dict[str, Any]:
    """The runner's task for queries: the "name" and "features" of each of its "assets", and any "error"."""

    def measure(shape: dict[str, Any], found: Found) -> dict[str, Any]:
        if turn:
            from scipy.spatial.transform import Rotation

            rotation = Rotation.random(None, zlib.crc32(ascii(source.name + found.name).encode()))
            shape = shape | {"vertices": rotation.apply(shape["vertices"])}
        return {"name": found.name, "features": extract_features(Surface(**shape)).to_bytes()}

    return _each(source, measure)


def _each(source: Path, describe: Callable[[dict[str, Any], Found], Any]) -> dict[str, Any]:
    """One bad asset does not cost the others in its file."""
    assets, errors = [], []
    try:
        for found in _find_assets(source):
            try:
                assets.append(describe(found.read(), found))
            except InputError as error:
                errors.append(f"{found.name}: {error}" if found.name else str(error))
    except InputError as error:
        errors.append(str(error))
    more = [f"and {len(errors) - 5} more"] * (len(errors) > 5)
    return {
        "assets": assets,
        "error": "; ".join(errors[:5] + more) if assets or errors else "it holds no visible shape",
    }


def _find_assets(source: Path) -> Iterator[Found]:
    if suffix_of(source) not in SCENE_SUFFIXES:
        shape = read_shape(source, keep_source=False)
        if shape.sizes.max(initial=0) <= 4:  # A larger polygon may be concave, which takes Blender to split.
            yield Found(lambda: {"vertices": shape.vertices, "faces": shape.triangles})
            return
    load(source)
    if suffix_of(source) == ".blend":
        yield from _blend_assets(bpy.context)
    else:
        scene = VisibleScene(bpy.context)
        yield Found(partial(scene.read, scene.outermost(), upright=True))


def _blend_assets(context: Any) -> Iterator[Found]:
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


def _bring_into_view(context: Any, objects: list[Any]) -> None:
    """An asset may be in no scene, or in a hidden collection. Blender evaluates only what is in view."""
    shelf = bpy.data.collections.new("Assets")
    context.scene.collection.children.link(shelf)
    for obj in {member for root in objects for member in (root, *root.children_recursive)}:
        shelf.objects.link(obj)
    context.view_layer.update()
