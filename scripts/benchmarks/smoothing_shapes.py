"""Smooth on stairs and remeshed parts, beside Blender's Smooth: `python scripts/benchmarks/smoothing_shapes.py`.

Each figure is the mean angle by area, in degrees, between a face and the nearest face of the shape before remeshing.
"""

import numpy as np
from timing import print_table

import eigenmesh
from eigenmesh import core as em
from eigenmesh.addon.bridge.meshes import read_shape
from eigenmesh.core.geometry.measures import measure_triangles

# isort: split
import bpy
from mathutils.bvhtree import BVHTree

ITERATIONS = 1, 3, 10, 30, 100


def apply(kind, **settings):
    modifier = bpy.context.object.modifiers.new(kind, kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    bpy.ops.object.modifier_apply(modifier=modifier.name)


def add_flange():
    bpy.ops.mesh.primitive_cylinder_add(radius=0.55, depth=1.4, vertices=96, location=(0, 0, 0.5))
    hub = bpy.context.object
    drills = []
    for x, radius in ((0, 0.3), (0.95, 0.2), (-0.95, 0.2)):
        bpy.ops.mesh.primitive_cylinder_add(radius=radius, depth=4, vertices=64, location=(x, 0, 0))
        drills.append(bpy.context.object)
    bpy.ops.mesh.primitive_cylinder_add(radius=1.4, depth=0.5, vertices=96)
    apply("BOOLEAN", object=hub, operation="UNION")
    for drill in drills:
        apply("BOOLEAN", object=drill)


def add_bracket():
    bpy.ops.mesh.primitive_cube_add(location=(0.5, 0, 0.5), scale=(1, 2, 1))
    notch = bpy.context.object
    bpy.ops.mesh.primitive_cylinder_add(radius=0.35, depth=4, vertices=64, location=(0.3, 0, 0))
    drill = bpy.context.object
    bpy.ops.mesh.primitive_cube_add(scale=(1, 0.8, 1))
    apply("BOOLEAN", object=notch)
    apply("BOOLEAN", object=drill)
    bpy.context.object.rotation_euler = 0.5, 0.2, 0.7
    bpy.ops.object.transform_apply()


def add_torus():
    bpy.ops.mesh.primitive_torus_add(major_segments=160, minor_segments=64, minor_radius=0.45)


def voxels(size):
    return {"mode": "VOXEL", "voxel_size": size}


def blocks(depth):
    return {"mode": "BLOCKS", "octree_depth": depth}


CASES = {
    "Flange, voxel remeshed": (add_flange, [voxels(0.035)]),
    "Tilted bracket, voxel remeshed": (add_bracket, [voxels(0.04)]),
    "Torus in blocks, 14 across": (add_torus, [blocks(4)]),
    "Torus in blocks, 58 across": (add_torus, [blocks(6)]),
    "Torus in blocks, remeshed again": (add_torus, [blocks(5), voxels(0.03)]),
}


def measure(add, remeshings):
    bpy.ops.wm.read_homefile(use_empty=True)
    add()
    obj = bpy.context.object
    original = read_shape(obj)
    truth = BVHTree.FromPolygons(original["vertices"].tolist(), original["faces"].tolist())
    for settings in remeshings:
        apply("REMESH", **settings)
    surface = em.Surface(**read_shape(obj))

    def error(vertices):
        _, areas, normals = measure_triangles(np.array(vertices, float), surface.faces)
        true = np.array([truth.find_nearest(middle)[1] for middle in vertices[surface.faces].mean(axis=1)])
        return np.average(np.degrees(np.arccos((normals * true).sum(axis=1).clip(-1, 1))), weights=areas)

    peers = []
    for count in np.diff(ITERATIONS, prepend=0):
        apply("SMOOTH", iterations=int(count))
        peers.append(error(read_shape(obj)["vertices"]))
    ours = surface.vertices, em.smooth(surface).vertices, em.smooth(surface, sharpen=True).vertices
    return *(f"{error(vertices):.1f}" for vertices in ours), f"{min(peers):.1f} at {ITERATIONS[np.argmin(peers)]}"


if __name__ == "__main__":
    eigenmesh.register()
    rows = [(name, *measure(*case)) for name, case in CASES.items()]
    print_table(("Shape", "Before", "Default", "Hard Surface", "Smooth modifier, best iterations"), rows)
    eigenmesh.unregister()
