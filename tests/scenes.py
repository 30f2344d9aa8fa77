"""Building Blender scenes from arrays, and reading results back."""

import bpy
import numpy as np

from eigenmesh.addon.bridge.attributes import read_attribute
from eigenmesh.addon.run import summarize

endings = []
"""How each tool ended in this test. The `blender` fixture listens."""


def add_mesh(vertices, faces=(), name="Shape", edges=()):
    """A new object, selected and active. `faces` may be any polygons."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.asarray(vertices).tolist(), list(edges), [list(map(int, face)) for face in faces])
    obj = bpy.data.objects.new(name, mesh)
    bpy.context.collection.objects.link(obj)
    select_only(obj)
    return obj


def add_suzanne():
    bpy.ops.mesh.primitive_monkey_add()
    return bpy.context.object


def select_only(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


def select_vertices(obj, indices):
    """Select those vertices, and the edges and faces between them."""
    mesh, selected = obj.data, np.zeros(len(obj.data.vertices), bool)
    selected[indices] = True
    mesh.vertices.foreach_set("select", selected)
    for elements in (mesh.edges, mesh.polygons):
        elements.foreach_set("select", [bool(selected[list(element.vertices)].all()) for element in elements])


def attribute(obj, name):
    return read_attribute(obj.data, name)


def positions(obj):
    return attribute(obj, "position")


def last_line():
    """The line with which the latest tool ended."""
    return summarize(endings[-1])


def seen(obj):
    """The positions under shape keys and modifiers."""
    return read_attribute(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data, "position")
