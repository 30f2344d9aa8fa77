"""Storing a shape's descriptor, and showing its codewords."""

from typing import Any

import bpy

from ...core.retrieval.options import DescribeOptions
from ..bridge import display, meshes, records
from ..bridge.attributes import store
from ..bridge.evaluated import VisibleScene
from ..processes.client import Job
from .mesh_tool import MeshTool

_PROPERTIES = {"values": "shape_descriptor", "descriptor": "shape_descriptor_kind", "model": "shape_descriptor_model"}


def set_property(obj: Any, wanted: str, value: Any) -> str:
    """Set a custom property, in place of our earlier one but never of the user's. Returns the name that it got."""
    name = records.claim_name(obj, "property", wanted, obj.keys())
    obj[name] = value
    return name


def stored_description(obj: Any) -> dict[str, Any]:
    """What Describe stored on the object; empty if nothing."""
    names = {key: records.own_name(obj, "property", wanted) or "" for key, wanted in _PROPERTIES.items()}
    if not all(name in obj for name in names.values()):
        return {}
    return {key: obj[name] for key, name in names.items()} | {"values": list(obj[names["values"]])}


class Describe(MeshTool):
    """Store the shape's descriptor as a custom property, and colour the mesh by its codewords.

    The descriptor is of the object as it is seen, with its modifiers, instances and children.
    """

    bl_idname = "eigenmesh.describe"
    bl_label = "Describe"
    option_sets = (DescribeOptions,)
    group, order, icon = "Search", 50, "RNA"

    def read(self, context: Any, target: Any) -> list[Job]:
        """The codewords belong on the mesh's own vertices, which takes a second job if what is seen differs."""
        settings = self.settings()
        settings["library"] = settings["library"] and bpy.path.abspath(settings["library"])
        shapes = [meshes.read_shape(target)]
        if target.modifiers or target.children:
            scene = VisibleScene(context, only=[target])
            shapes += [scene.read([target])] if scene.has_shape(target) else []
        # A lone vertex or edge that a modifier builds on has no codewords.
        is_seed = len(shapes) > 1 and len(shapes[1]["faces"]) > 0 == len(shapes[0]["faces"])
        return [Job("describe", shape, settings) for shape in shapes[is_seed:]]

    def write(self, context: Any, target: Any, result: Any) -> str:
        kind, seen = self.settings()["descriptor"], result[-1]
        name = set_property(target, _PROPERTIES["values"], seen.values.tolist())
        set_property(target, _PROPERTIES["descriptor"], kind)
        set_property(target, _PROPERTIES["model"], seen.model)
        message = f"stored {len(seen.values)} numbers of the {kind} descriptor in the property {name}"
        if len(result[0].codewords) != target.data.attributes.domain_size("POINT"):
            return message
        display.show(target, store(target, "codeword", result[0].codewords))
        return f"{message}, showing its codewords"
