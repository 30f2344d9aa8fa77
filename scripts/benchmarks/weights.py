"""Smooth Weights beside Blender's own: python scripts/benchmarks/weights.py [eigenmesh | blender]"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np
from timing import print_table, timed

import eigenmesh
from eigenmesh import core as em
from eigenmesh.addon.bridge.attributes import read_attribute
from eigenmesh.addon.bridge.blender import mesh_of
from eigenmesh.addon.bridge.groups import read_memberships
from eigenmesh.addon.cli.main import main as command
from eigenmesh.core import dispatch
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples

BONES = 60


def make_skin(count: int) -> tuple[Array, Array, Array]:
    """An animal, and for each vertex the nearest of some bones, with ragged borders between them."""
    random = np.random.default_rng(0)
    vertices, faces = samples.creature(round(150 * (count / 25_000) ** 0.5))
    joints = random.choice(vertices, BONES, replace=False)
    blurred = vertices + random.normal(0, 0.01, vertices.shape)
    return vertices, faces, (2 * blurred @ joints.T - (joints**2).sum(axis=1)).argmax(axis=1)


def add_skin(vertices: Array, faces: Array, owners: Array) -> bpy.types.Object:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.object.armature_add(enter_editmode=True)
    rig = bpy.context.object
    for bone in range(BONES):
        rig.data.edit_bones.new(f"bone {bone}").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.select_set(False)
    obj = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
    obj.data.from_pydata(vertices.tolist(), [], faces.tolist())
    obj.modifiers.new("Rig", "ARMATURE").object = rig
    for bone in range(BONES):
        obj.vertex_groups.new(name=f"bone {bone}").add(np.flatnonzero(owners == bone).tolist(), 1, "REPLACE")
    bpy.context.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    obj.select_set(True)
    bpy.context.view_layer.update()
    dispatch.recent.clear()
    return obj


def quality(obj: bpy.types.Object) -> list[float | int]:
    """The root of the mean squared step along an edge, the worst error of a sum, and the most bones on a vertex."""
    memberships, edges = read_memberships(obj), read_attribute(mesh_of(obj), ".edge_verts")
    weights = np.zeros((len(mesh_of(obj).vertices), BONES), np.float32)
    weights[memberships.vertices, memberships.groups] = memberships.weights
    step = np.sqrt(np.square(weights[edges[:, 0]] - weights[edges[:, 1]]).sum(axis=1).mean())
    return [float(step), float(np.abs(weights.sum(axis=1) - 1).max()), int(np.count_nonzero(weights, axis=1).max())]


def by_blender(obj: bpy.types.Object) -> float:
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    seconds = timed(lambda: bpy.ops.object.vertex_group_smooth(group_select_mode="ALL", repeat=10))[0]
    bpy.ops.object.mode_set(mode="OBJECT")
    return seconds


def by_eigenmesh(skin: tuple[Array, Array, Array]) -> Iterator[list[object]]:
    eigenmesh.register()
    add_skin(*make_skin(25_000))
    bpy.ops.eigenmesh.smooth_weights()
    obj = add_skin(*skin)
    yield ["Input", "", *quality(obj)]
    yield ["Operator", timed(bpy.ops.eigenmesh.smooth_weights)[0], *quality(obj)]
    vertices, faces, owners = skin
    dense = np.eye(BONES, dtype=np.float32)[owners]
    yield ["Python", timed(lambda: em.smooth_weights(em.Surface(vertices, faces), dense))[0], "", "", ""]
    with tempfile.TemporaryDirectory() as folder:
        source, result = str(Path(folder, "in.blend")), str(Path(folder, "out.blend"))
        add_skin(*skin)
        bpy.ops.wm.save_as_mainfile(filepath=source)
        yield ["Command", timed(lambda: command(["smooth-weights", source, "-o", result]))[0], "", "", ""]


def main() -> None:
    skin, wanted = make_skin(200_000), sys.argv[1:] or ["eigenmesh", "blender"]
    rows = list(by_eigenmesh(skin)) if "eigenmesh" in wanted else []
    if "blender" in wanted:
        obj = add_skin(*skin)
        rows.append(["Blender, ten steps on all groups", by_blender(obj), *quality(obj)])
    print(f"{len(skin[0]):,} vertices, {BONES} bones")
    print_table(["", "Seconds", "Step along an edge", "Error of a sum", "Bones a vertex"], rows)


if __name__ == "__main__":
    main()
