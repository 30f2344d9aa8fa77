"""Storing a shape's descriptor, and showing its codewords."""

from dataclasses import replace

import bpy
from bpy.types import Object

from ...core.retrieval.options import DescribeOptions
from ...core.retrieval.results import Description
from ..bridge import display, meshes, ownership
from ..bridge.attributes import store
from ..bridge.evaluated import VisibleScene
from ..bridge.properties import PROPERTIES, store_property
from ..processes.client import Job, remote
from .scopes import MESHES_AND_CLOUDS
from .tool import Request, Several, Tool

_PROPERTIES = {"values": "shape_descriptor", "descriptor": "shape_descriptor_kind", "model": "shape_descriptor_model"}


def stored_description(obj: Object) -> dict[str, object]:
    """What Describe stored on the object; empty if nothing."""
    names = {key: ownership.name_of(obj, PROPERTIES, wanted) or "" for key, wanted in _PROPERTIES.items()}
    if not all(obj.get(name) is not None for name in names.values()):
        return {}
    return {key: obj[name] for key, name in names.items()} | {"values": list(obj[names["values"]])}


def read(obj: Object, request: Request) -> Several[Description]:
    """The codewords belong on the mesh's own vertices, which takes a second job if what is seen differs."""
    options = request.options(DescribeOptions)
    if options.library:
        options = replace(options, library=bpy.path.abspath(options.library))
    shapes = [meshes.read_shape(obj)]
    shapes[0].pop("normals", None)  # A library reads none, and its descriptors must compare with this one.
    if obj.modifiers or obj.children:
        scene = VisibleScene(bpy.context, only=[obj])
        if scene.has_shape(obj):
            shapes.append(scene.read([obj]))
    if len(shapes[-1]["faces"]) and not len(shapes[0]["faces"]):
        del shapes[0]  # A lone vertex or edge that a modifier builds on has no codewords.
    return Several([Job(remote.describe, shape, options) for shape in shapes])


def write(obj: Object, results: list[Description], request: Request) -> str:
    kind, own, seen = request.options(DescribeOptions).descriptor, results[0], results[-1]
    name = store_property(obj, _PROPERTIES["values"], seen.values.tolist())
    store_property(obj, _PROPERTIES["descriptor"], kind)
    store_property(obj, _PROPERTIES["model"], seen.model)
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
