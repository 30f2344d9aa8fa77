"""Parts of Blender's state that its types call optional, and that are always there while a tool runs."""

from typing import Literal

import bpy
from bpy.types import Collection, Context, Mesh, Object, PointCloud, Scene, ViewLayer

Geometry = Mesh | PointCloud
Status = set[Literal["RUNNING_MODAL", "CANCELLED", "FINISHED", "PASS_THROUGH", "INTERFACE"]]
"""What an operator returns."""


def scene_of(context: Context | None = None) -> Scene:
    scene = (context or bpy.context).scene
    assert scene
    return scene


def view_layer(context: Context | None = None) -> ViewLayer:
    layer = (context or bpy.context).view_layer
    assert layer
    return layer


def active_collection() -> Collection:
    return bpy.context.collection or scene_of().collection


def original_of(evaluated: Object) -> Object:
    assert isinstance(evaluated.original, Object)
    return evaluated.original


def mesh_of(obj: Object) -> Mesh:
    assert isinstance(obj.data, Mesh)
    return obj.data


def geometry_of(obj: Object) -> Geometry:
    assert isinstance(obj.data, Geometry)
    return obj.data
