"""What one run added, so that Adjust Last Operation can take it back where Blender's undo does not.

Undo in Edit Mode restores only what is being edited. Modifiers, shape keys, material slots and new objects stay.
"""

from typing import TypedDict

import bpy
from bpy.types import Object

from . import ownership
from .blender import geometry_of
from .removal import KINDS


class Holdings(TypedDict):
    """Plain values, which an operator can keep as JSON."""

    claims: dict[str, list[str]]
    """By the label of each `Kind`."""
    materials: list[int]
    objects: list[int]
    """Data-blocks go by their `session_uid`."""


def list_holdings(obj: Object) -> Holdings:
    return Holdings(
        claims={kind.label: list(ownership.claims(obj, kind)) for kind in KINDS},
        materials=[material.session_uid for material in geometry_of(obj).materials if material],
        objects=[each.session_uid for each in bpy.data.objects],
    )


def added_since(obj: Object, before: Holdings) -> Holdings:
    now = list_holdings(obj)
    return Holdings(
        claims={label: sorted(set(names) - set(before["claims"][label])) for label, names in now["claims"].items()},
        materials=sorted(set(now["materials"]) - set(before["materials"])),
        objects=sorted(set(now["objects"]) - set(before["objects"])),
    )


def take_back(obj: Object, added: Holdings) -> None:
    """Remove what is left of the additions. Undo may have emptied them, but the user cannot have touched them."""
    for kind in KINDS:
        for wanted in added["claims"][kind.label]:
            if name := ownership.name_of(obj, kind, wanted):
                kind.remove(obj, name)
            ownership.release(obj, kind, wanted)
    slots = geometry_of(obj).materials
    for index, material in reversed(list(enumerate(slots))):
        if material and material.session_uid in added["materials"]:
            slots.pop(index=index)
    for each in list(bpy.data.objects):
        if each.session_uid in added["objects"]:
            bpy.data.objects.remove(each)
