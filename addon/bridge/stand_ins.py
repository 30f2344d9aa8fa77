"""Throw-away copies of meshes, which a live preview writes to in place of the user's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import bpy
from bpy.types import Object

from .blender import Geometry, geometry_of


class _Data(NamedTuple):
    """An object's mesh or cloud, by `session_uid`, with the one setting of the object that refers into it."""

    identity: int
    shape_key: int

    @classmethod
    def of(cls, obj: Object) -> "_Data":
        return cls(geometry_of(obj).session_uid, obj.active_shape_key_index or 0)

    def give_to(self, obj: Object) -> None:
        blocks: list[Geometry] = [*bpy.data.meshes, *bpy.data.pointclouds]
        obj.data = next(data for data in blocks if data.session_uid == self.identity)
        if obj.active_shape_key_index != self.shape_key:
            obj.active_shape_key_index = self.shape_key


class StandIns:
    """The originals are never written to, so taking the copies away restores every bit. It needs Object Mode.

    It holds no Blender data, so it can outlive a modal tick.
    """

    def __init__(self) -> None:
        self._originals: dict[int, _Data] = {}

    def renew(self, obj: Object) -> None:
        """Give the object a fresh copy of its mesh. That is quick, since Blender shares arrays until they change."""
        if obj.session_uid in self._originals:
            self._restore(obj)
        self._originals[obj.session_uid] = _Data.of(obj)
        obj.data = geometry_of(obj).copy()

    def remove(self) -> None:
        for obj in self._objects():
            self._restore(obj)
        self._originals.clear()

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """The objects have their own meshes for a while."""
        copies = {obj: _Data.of(obj) for obj in self._objects()}
        for obj in copies:
            self._originals[obj.session_uid].give_to(obj)
        try:
            yield
        finally:
            for obj, copy in copies.items():
                copy.give_to(obj)

    def _objects(self) -> list[Object]:
        return [obj for obj in bpy.data.objects if obj.session_uid in self._originals]

    def _restore(self, obj: Object) -> None:
        copy = geometry_of(obj)
        self._originals[obj.session_uid].give_to(obj)
        if isinstance(copy, bpy.types.Mesh):
            bpy.data.meshes.remove(copy)
        else:
            bpy.data.pointclouds.remove(copy)
