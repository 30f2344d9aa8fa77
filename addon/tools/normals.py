"""Normals for clouds and meshes."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.normals.options import FitOptions
from ...core.vectors import unit_rows
from ..bridge import display, meshes, points
from ..bridge.attributes import read_attribute, store, write_attribute
from ..bridge.records import remember
from ..bridge.series import store_field
from ..processes.client import Job
from .mesh_tool import MeshTool
from .options import NormalToolOptions


class EstimateNormals(MeshTool):
    """Find a normal for every point from its neighbours: sharp at edges, and facing outward."""

    bl_idname = "eigenmesh.normals"
    bl_label = "Estimate Normals"
    option_sets = (FitOptions, NormalToolOptions)
    group, order, icon = "Points", 10, "NORMALS_VERTEX"
    produces = ("normals",)

    def read(self, context: Any, target: Any) -> Job:
        settings, arrays = self.settings(), {"points": meshes.read_vertices(target)}
        if settings["weight_attribute"] and settings["method"] == "weighted":
            arrays["weights"] = _read_weights(target, settings["weight_attribute"])
        if settings["orient"] == "existing":
            arrays["existing"] = _present_normals(target) @ np.linalg.inv(meshes.linear_part(target))
        return Job("estimate_normals", arrays, self.settings(FitOptions) | _orientation(context, target, settings))

    def write(self, context: Any, target: Any, result: Any) -> str:
        normals, matrix = result.normals, meshes.linear_part(target)
        if not np.array_equal(matrix, np.eye(3)):
            normals = unit_rows(normals @ matrix)
        normals = normals.astype(np.float32)
        names = {"normal": store(target, "normal", normals)}
        remember(target.data, "colorable", **{names["normal"]: False})
        if target.type == "MESH" and points.is_cloud(target):
            write_attribute(target.data, "custom_normal", normals)  # The one that Blender's own exporters read.
        for measure in ("variation", "confidence", "planarity", "linearity"):
            names[measure] = store_field(target, measure, getattr(result, measure))
        shown = self.settings()["show"]
        if shown == "shading" and points.is_cloud(target):
            points.reveal(target)
        else:
            display.show(target, names.get(shown, names["normal"]))
        return f"estimated {len(normals):,} normals ({result.method}, about {result.neighbors:,} neighbours each)"


def _orientation(context: Any, target: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """The options for `core`, which sees the points about the object's origin."""
    orient, toward = settings["orient"], settings["toward"]
    place = settings["viewpoint"]
    if orient in ("camera", "object"):
        faced = context.scene.camera if orient == "camera" else context.scene.objects.get(toward)
        if faced is None:
            raise InputError(
                "the scene has no camera to face"
                if orient == "camera"
                else f"there is no object named {toward!r} to face"
            )
        if faced.type == "CAMERA" and faced.data.type == "ORTHO":
            return {"orient": "direction", "direction": tuple(faced.matrix_world.col[2].xyz)}
        place = faced.matrix_world.translation
    elif orient != "viewpoint":
        return {"orient": orient, **({"direction": settings["direction"]} if orient == "direction" else {})}
    return {
        "orient": "viewpoint",
        "viewpoint": np.subtract(place, target.matrix_world.translation, dtype=float).tolist(),
    }


def _read_weights(obj: Any, name: str) -> Array:
    values = read_attribute(obj.data, name)
    if obj.data.attributes[name].domain != "POINT" or values.ndim != 1:
        raise InputError(f"its attribute {name!r} cannot be weights: it must hold one number for each point")
    return values


def _present_normals(obj: Any) -> Array:
    """(n, 3) in the object's space: a stored attribute, or else what the faces imply. Loose vertices have zeros."""
    custom = obj.data.attributes.get("custom_normal")
    if name := points.normal_name(obj) or (custom and custom.domain == "POINT" and custom.name):
        return read_attribute(obj.data, name)
    if points.is_cloud(obj):
        raise InputError("it has no normals to agree with: choose another orientation")
    on_faces = np.bincount(read_attribute(obj.data, ".corner_vert"), minlength=len(obj.data.vertices)) > 0
    return meshes.get_array(obj.data.vertex_normals, "vector", np.float32, 3) * on_faces[:, None]
