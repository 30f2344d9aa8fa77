"""Make Instances on a scene of many copies: python scripts/benchmarks/instances.py [COUNT]"""

import sys

import bpy
import numpy as np
from scipy.spatial.transform import Rotation
from timing import print_table, timed

import eigenmesh
from eigenmesh.core.geometry import samples

KINDS = 50


def fill_scene(count: int, points: int, shuffled: bool) -> None:
    """Copies of 50 irregular meshes, each with its own applied turn, scale and place."""
    bpy.ops.wm.read_homefile(use_empty=True)
    assert bpy.context.collection
    random = np.random.default_rng(0)
    kinds = [samples.sphere(points, seed) for seed in range(KINDS)]
    for number in range(count):
        vertices, faces = kinds[number % KINDS]
        vertices = Rotation.random(None, number).apply(vertices * [1, 2, 3]) * random.uniform(0.5, 2)
        order = random.permutation(points) if shuffled else np.arange(points)
        mesh = bpy.data.meshes.new("Copy")
        mesh.from_pydata((vertices[order] + random.normal(0, 20, 3)).tolist(), [], np.argsort(order)[faces].tolist())
        bpy.context.collection.objects.link(bpy.data.objects.new(f"Copy {number}", mesh))


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 5000
    eigenmesh.register()
    tools = bpy.ops.eigenmesh  # type: ignore[attr-defined]
    fill_scene(2 * KINDS, 100, shuffled=True)
    tools.make_instances()
    rows = []
    for points, shuffled in (100, False), (100, True), (500, True):
        fill_scene(count, points, shuffled)
        rows.append([points, str(shuffled), timed(tools.make_instances)[0], len(bpy.data.meshes)])
    print_table(["vertices each", "reordered", "seconds", "meshes left"], rows)
    eigenmesh.unregister()
