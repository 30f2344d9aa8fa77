"""Setting which vertices and faces are selected."""

import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Array
from .attributes import read_attribute, write_attribute
from .blender import geometry_of, mesh_of
from .meshes import on_corners, polygon_starts, read_flags


def select_points(obj: Object, chosen: Array) -> int:
    """Select exactly those (n,) vertices that are not hidden, with the edges and faces among them. Returns how many."""
    data = geometry_of(obj)
    if not isinstance(data, Mesh):
        write_attribute(data, ".selection", chosen)
        return int(chosen.sum())
    chosen = chosen & ~read_flags(data, ".hide_vert", len(chosen))
    data.vertices.foreach_set("select", chosen)
    if len(data.edges):
        data.edges.foreach_set("select", chosen[read_attribute(data, ".edge_verts")].all(axis=1))
    if len(data.polygons):
        starts, corners = polygon_starts(data), read_attribute(data, ".corner_vert")
        data.polygons.foreach_set("select", np.logical_and.reduceat(chosen[corners], starts))
    return int(chosen.sum())


def select_faces(obj: Object, chosen: Array) -> None:
    """Select exactly those (p,) faces, with their edges and vertices."""
    mesh = mesh_of(obj)
    mesh.polygons.foreach_set("select", chosen)
    for elements, name in ((mesh.vertices, ".corner_vert"), (mesh.edges, ".corner_edge")):
        used = np.bincount(read_attribute(mesh, name), on_corners(mesh, chosen), len(elements))
        elements.foreach_set("select", used > 0)
