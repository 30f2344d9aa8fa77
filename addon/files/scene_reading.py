"""Reading the formats that go through Blender: .blend, glTF, FBX and USD."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import addon_utils
import bpy
import numpy as np
from bpy.types import Collection
from bpy_extras.io_utils import axis_conversion

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.formats.catalog import USD_SUFFIXES, suffix_of
from ..bridge.blender import view_layer

Axis = Literal["X", "Y", "Z", "-X", "-Y", "-Z"]


@dataclass(frozen=True)
class Frame:
    """The axes and unit that a file declares, from which Blender turned it to Z up and metres."""

    forward: Axis = "Y"
    up: Axis = "Z"
    centimetres: float = 100.0

    @property
    def matrix(self) -> Array:
        """(3, 3) from the scene's axes back to the file's."""
        return np.array(axis_conversion(to_forward=self.forward, to_up=self.up))


Y_UP = Frame("-Z", "Y")


def run(operator: Callable[..., Container[str]], failure: str, **settings: object) -> None:
    """Call one of Blender's file operators, and turn its complaint into an `InputError`."""
    try:
        if "FINISHED" not in operator(**settings):
            raise InputError(failure)
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        raise InputError(f"{failure}: {lines[-1].removeprefix('Error: '):.300}") from error


def require(addon: str) -> None:
    """Blender's glTF and FBX add-ons may have been switched off."""
    if not addon_utils.check(addon)[1]:
        addon_utils.enable(addon)


def open_blend(path: Path) -> None:
    failure = "the .blend file is cut off, damaged or too new"
    run(bpy.ops.wm.open_mainfile, failure, filepath=str(path), load_ui=False, use_scripts=False)
    active = view_layer().objects.active
    if active and active.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def append_blend(path: Path, target: Collection, objects: Sequence[str] = (), collections: Sequence[str] = ()) -> None:
    """Add the named objects and collections, or else all objects.

    Their drivers come along, and run Python only if the open file may, as with Blender's own Append.
    """
    try:
        with bpy.data.libraries.load(str(path)) as (available, taken):  # type: ignore[attr-defined, func-returns-value]
            gone = {*objects} - {*available.objects} | {*collections} - {*available.collections}
            if not gone:
                taken.objects = list(objects) if objects or collections else available.objects
                taken.collections = list(collections)
    except OSError as error:
        raise InputError("the .blend file is cut off, damaged or too new") from error
    if gone:
        raise InputError(f"{path.name} no longer holds {', '.join(sorted(gone))}")
    for group in taken.collections:
        target.children.link(group)
    for obj in taken.objects:
        if obj and (objects or not any(group.users_dupli_group for group in obj.users_collection)):
            target.objects.link(obj)


def import_scene(path: Path, pack_images: bool = False) -> Frame:
    """Add a glTF, FBX or USD file to the scene. `pack_images` is for a glTF's pictures that are files."""
    suffix = suffix_of(path)
    failure = f"the file is cut off, damaged or not {suffix[1:].upper()}"
    if suffix == ".fbx":
        run(bpy.ops.wm.fbx_import, failure, filepath=str(path))
        return _fbx_frame(path)
    if suffix in USD_SUFFIXES:
        if not bpy.app.build_options.usd:  # type: ignore[attr-defined]
            raise InputError("this Blender was built without USD")
        run(bpy.ops.wm.usd_import, failure, filepath=str(path), create_world_material=False)
        return _usd_frame(path)
    require("io_scene_gltf2")
    run(
        bpy.ops.import_scene.gltf,
        failure,
        filepath=str(path),
        disable_bone_shape=True,
        import_pack_images=pack_images,
        loglevel=40,
    )
    return Y_UP


def _fbx_frame(path: Path) -> Frame:
    """Read the settings at the start of a binary or text FBX file, which the importer uses but does not tell."""
    require("io_scene_fbx")
    from io_scene_fbx.fbx_utils import RIGHT_HAND_AXES  # type: ignore[import-not-found]

    with path.open("rb") as stream:
        start = stream.read(1_000_000)

    def setting(name: bytes, default: float) -> float:
        if found := re.search(rb"(?s)\0%sS.{10,40}?S\0{4}([ID])(.{8})" % name, start):
            return float(np.frombuffer(found[2], "<i4" if found[1] == b"I" else "<f8")[0])
        found = re.search(rb'"%s".*,\s*(-?\d+\.?\d*)' % name, start)
        return float(found[1]) if found else default

    defaults = {b"UpAxis": 1, b"FrontAxis": 2, b"CoordAxis": 0}
    axes = tuple((setting(name, axis), setting(name + b"Sign", 1)) for name, axis in defaults.items())
    names: dict[object, tuple[Axis, Axis]] = {key: pair for pair, key in RIGHT_HAND_AXES.items()}
    up, forward = names.get(axes, ("Y", "-Z"))
    return Frame(forward, up, setting(b"UnitScaleFactor", 1) or 1)


def _usd_frame(path: Path) -> Frame:
    if not bpy.app.binary_path:  # As a Python module, Blender hides the libraries that it comes with.
        bpy.utils.expose_bundled_modules()
    from pxr import Usd, UsdGeom  # type: ignore[import-not-found]

    return Y_UP if UsdGeom.GetStageUpAxis(Usd.Stage.Open(str(path), Usd.Stage.LoadNone)) == "Y" else Frame()
