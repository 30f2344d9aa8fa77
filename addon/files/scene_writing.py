"""Writing a .blend file, and what the exporters share with that. The scene is left as it was."""

from contextlib import ExitStack

import bpy
from bpy.types import Object

from ...core.formats.atomic import Staging
from ..bridge.attributes import read_attribute
from ..bridge.blender import mesh_of, scene_of
from ..bridge.points import is_cloud, normal_name
from .building import OFFSET, share_offset
from .changes import change, change_attribute
from .columns import RECORD, read_record
from .linked_files import pack_images, relink
from .scene_reading import call_operator


def mesh_objects() -> list[Object]:
    """One object for each mesh that can be changed."""
    objects = scene_of().objects
    return list({mesh_of(obj): obj for obj in objects if obj.type == "MESH" and not mesh_of(obj).library}.values())


def shade_by_normals(undo: ExitStack) -> None:
    for obj in mesh_objects():
        if (name := normal_name(obj)) and not is_cloud(obj):
            change_attribute(undo, mesh_of(obj), "custom_normal", read_attribute(mesh_of(obj), name), "POINT")


def write_blend(staging: Staging, from_blend: bool) -> list[str]:
    """Files that a .blend linked stay linked. Those of other formats are packed, since their sidecars stay behind."""
    notes = []
    with ExitStack() as undo:
        if not from_blend:
            shade_by_normals(undo)
            pack_images(staging)
            _hold_places(undo)
            if share_offset(mesh_objects(), scene_of()):
                notes.append(f"The scene's origin lies at {tuple(scene_of()[OFFSET])}; exports restore that.")
        relink(undo, staging)
        # When it compresses, Blender reports success even though the disk was full.
        settings = {"filepath": str(staging.path), "copy": True, "compress": False, "relative_remap": False}
        call_operator(bpy.ops.wm.save_as_mainfile, "the .blend file cannot be written", **settings)
    return notes


def _hold_places(undo: ExitStack) -> None:
    if scene_of().get(OFFSET) is None:
        undo.callback(scene_of().pop, OFFSET, None)
    for obj in mesh_objects():
        if read_record(obj):
            change(undo, obj, "location", obj.location)
            undo.callback(mesh_of(obj).__setitem__, RECORD, mesh_of(obj)[RECORD])
