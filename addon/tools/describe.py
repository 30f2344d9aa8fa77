"""Storing a shape's descriptor, and showing its codewords."""

from dataclasses import replace

import bpy
from bpy.types import Object

from ...core.retrieval.options import DescribeOptions
from ...core.retrieval.results import Description
from ..bridge import display, meshes, records
from ..bridge.attributes import store
from ..bridge.evaluated import VisibleScene
from ..processes.client import Job, remote
from .scopes import MESHES_AND_CLOUDS
from .tool import Request, Several, Tool

_PROPERTIES = {"values": "shape_descriptor", "descriptor": "shape_descriptor_kind", "model": "shape_descriptor_model"}


def set_property(obj: Object, wanted: str, value: object) -> str:
    """Set a custom property, in place of our earlier one but never of the user's. Returns the name that it got."""
    name = records.claim_name(obj, "property", wanted, set(obj.keys()))
    obj[name] = value
    return name


def stored_description(obj: Object) -> dict[str, object]:
    """What Describe stored on the object; empty if nothing."""
    names = {key: records.own_name(obj, "property", wanted) or "" for key, wanted in _PROPERTIES.items()}
    if not all(obj.get(name) is not None for name in names.values()):
        return {}
    return {key: obj[name] for key, name in names.items()} | {"values": list(obj[names["values"]])}


def read(obj: Object, request: Request) -> Several[Description]:
    """The codewords belong on the mesh's own vertices, which takes a second job if what is seen differs."""
    options = request.options(DescribeOptions)
    if options.library:
        options = replace(options, library=bpy.path.abspath(options.library))
    shapes = [meshes.read_shape(obj)]
    if obj.modifiers or obj.children:
        scene = VisibleScene(bpy.context, only=[obj])
        if scene.has_shape(obj):
            shapes.append(scene.read([obj]))
    if len(shapes[-1]["faces"]) and not len(shapes[0]["faces"]):
        del shapes[0]  # A lone vertex or edge that a modifier builds on has no codewords.
    return Several([Job(remote.describe, shape, options) for shape in shapes])


def write(obj: Object, results: list[Description], request: Request) -> str:
    kind, own, seen = request.options(DescribeOptions).descriptor, results[0], results[-1]
    name = set_property(obj, _PROPERTIES["values"], seen.values.tolist())
    set_property(obj, _PROPERTIES["descriptor"], kind)
    set_property(obj, _PROPERTIES["model"], seen.model)
    message = f"stored {len(seen.values)} numbers of the {kind} descriptor in the property {name}"
    if len(own.codewords) != len(meshes.local_positions(obj)):
        return message
    display.show(obj, store(obj, "codeword", own.codewords))
    return f"{message}, showing its codewords"


DESCRIBE = Tool(
    name="describe",
    label="Describe",
    help="Store the shape's descriptor as a custom property, and colour the mesh by its codewords.\n\n"
    "The descriptor is of the object as it is seen, with its modifiers, instances and children.",
    scope=MESHES_AND_CLOUDS,
    options=(DescribeOptions,),
    read=read,
    write=write,
    panel="Spectra",
    order=70,
    icon="RNA",
    produces=("vertex_fields",),
)
