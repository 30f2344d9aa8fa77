"""Throw-away copies of meshes, which a live preview writes to in place of the user's."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import ID, Object

from .blender import geometry_of


class StandIns:
    """The originals are never written to, so taking the copies away restores every bit. It needs Object Mode.

    It knows objects and meshes by `session_uid`, so it can outlive a modal tick.
    """

    def __init__(self) -> None:
        self._originals: dict[int, int] = {}

    def renew(self, obj: Object) -> None:
        """Give the object a fresh copy of its mesh. That is quick, since Blender shares arrays until they change."""
        if obj.session_uid in self._originals:
            _replace_copy(obj, _copy_of(_geometry(self._originals[obj.session_uid])))
        else:
            original = geometry_of(obj)
            self._originals[obj.session_uid] = original.session_uid
            _assign(obj, _copy_of(original))

    def remove(self) -> None:
        for obj, original in self._pairs():
            _replace_copy(obj, original)
        self._originals.clear()

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """The objects have their own meshes for a while."""
        copies = []
        for obj, original in self._pairs():
            copies.append((obj, geometry_of(obj)))
            _assign(obj, original)
        try:
            yield
        finally:
            for obj, copy in copies:
                _assign(obj, copy)

    def _pairs(self) -> list[tuple[Object, ID]]:
        present = [obj for obj in bpy.data.objects if obj.session_uid in self._originals]
        return [(obj, _geometry(self._originals[obj.session_uid])) for obj in present]


def _geometry(session_uid: int) -> ID:
    return next(data for data in (*bpy.data.meshes, *bpy.data.pointclouds) if data.session_uid == session_uid)


def _copy_of(data: ID) -> ID:
    copy = data.copy()
    assert copy
    return copy


def _assign(obj: Object, data: ID) -> None:
    obj.data = data  # type: ignore[assignment]


def _replace_copy(obj: Object, data: ID) -> None:
    copy = geometry_of(obj)
    _assign(obj, data)
    if isinstance(copy, bpy.types.Mesh):
        bpy.data.meshes.remove(copy)
    else:
        bpy.data.pointclouds.remove(copy)
