"""Smoothing beside MeshLab and Blender's own tools: `python scripts/benchmarks/smoothing.py [PART...]`.

The parts are taubin, plain, default, million and quality. Needs pymeshlab. Meshes are noisy, irregular tori.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from timing import peak_memory, print_table, reset_peak_memory, timed

import eigenmesh
from eigenmesh import core as em
from eigenmesh.addon.run import listening
from eigenmesh.core import dispatch
from eigenmesh.core.geometry import samples

# isort: split
import bpy  # After SciPy, whose conda build needs a newer C++ library than the one that Blender would load.


def noisy_torus(count, noise=0.2):
    """Also the spacing of its vertices. `noise` is a share of that."""
    across = round(np.sqrt(count * 0.35))
    vertices, faces = samples.torus(count // across, across)
    spacing = 2 * np.pi * 0.35 / across
    return (
        vertices + np.random.default_rng(0).normal(0, noise * spacing, vertices.shape),
        faces.astype(np.int32),
        spacing,
    )


class Scene:
    """One mesh object, which can be put back as it was."""

    def __init__(self, vertices, faces):
        bpy.ops.wm.read_homefile(use_empty=True)
        self.start, mesh = vertices.astype(np.float32).ravel(), bpy.data.meshes.new("Shape")
        mesh.vertices.add(len(vertices))
        mesh.loops.add(faces.size)
        mesh.polygons.add(len(faces))
        mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, 3, dtype=np.int32))
        mesh.attributes[".corner_vert"].data.foreach_set("value", faces.astype(np.int32).ravel())
        mesh.update(calc_edges=True)
        self.object = bpy.data.objects.new("Shape", mesh)
        bpy.context.collection.objects.link(self.object)
        bpy.context.view_layer.objects.active = self.object
        self.object.select_set(True)

    def time(self, work, repeats=3, cached=False, mode="OBJECT"):
        times = []
        for _ in range(repeats):
            self.object.data.attributes["position"].data.foreach_set("vector", self.start)
            self.object.data.update()
            bpy.context.view_layer.update()
            if not cached:
                dispatch.recent.clear()
            if mode == "EDIT":
                bpy.ops.object.mode_set(mode="EDIT")
                bpy.ops.mesh.select_all(action="SELECT")
            times.append(timed(work)[0])
            bpy.ops.object.mode_set(mode="OBJECT")
        return min(times)

    def apply(self, kind, **settings):
        modifier = self.object.modifiers.new("Peer", kind)
        for name, value in settings.items():
            setattr(modifier, name, value)
        bpy.ops.object.modifier_apply(modifier=modifier.name)

    def positions(self):
        return np.array([vertex.co for vertex in self.object.data.vertices])


def taubin():
    import pymeshlab

    vertices, faces, _ = noisy_torus(800_000)
    ours = timed(lambda: em.smooth(em.Surface(vertices, faces), method="taubin", iterations=10), 3)[0]
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(vertices, faces))
    peer = timed(lambda: meshes.apply_coord_taubin_smoothing(stepsmoothnum=10), 2)[0]
    yield "10 Taubin iterations, 800,000 vertices, with `Surface`", ours, "MeshLab, filter alone", peer, peer / ours


def plain():
    for count in (50_000, 800_000):
        scene = Scene(*noisy_torus(count)[:2])
        ours = scene.time(partial(bpy.ops.eigenmesh.smooth, method="laplacian", iterations=20))
        peer = scene.time(partial(scene.apply, "SMOOTH", iterations=20))
        yield f"20 plain iterations, {count:,} vertices", ours, "Smooth modifier, applied", peer, peer / ours


def default():
    vertices, faces, spacing = noisy_torus(50_000)
    scene = Scene(vertices, faces)
    peer = scene.time(bpy.ops.mesh.vertices_smooth_laplacian, 1, mode="EDIT")
    for mode in ("OBJECT", "EDIT"):
        ours = scene.time(bpy.ops.eigenmesh.smooth, mode=mode)
        yield f"Default, 50,000 vertices, {mode.title()} Mode", ours, "Laplacian Smooth operator", peer, peer / ours
    for edges in (4, 10, 20, 60):
        ours = scene.time(partial(bpy.ops.eigenmesh.smooth, size=edges * spacing), 1, cached=True)
        yield f"Then the size changed to {edges} edges", ours, "", "", ""


def given(paths):
    for path in paths:
        shape = em.read_shape(path)
        scene, name = Scene(shape.vertices, shape.triangles), f"{path.name}, {len(shape.vertices):,} vertices"
        peer = scene.time(bpy.ops.mesh.vertices_smooth_laplacian, 1, mode="EDIT")
        endings = []
        with listening(endings.append):
            ours = scene.time(bpy.ops.eigenmesh.smooth, 2)
        yield f"Default, {name}", ours, "Laplacian Smooth operator", peer, peer / ours
        size = endings[-1][0].result.size
        for factor in (1.3, 3, 8):
            ours = scene.time(partial(bpy.ops.eigenmesh.smooth, size=factor * size), 1, cached=True)
            yield f"Then {factor} times the size", ours, "", "", ""


def million():
    vertices, faces, spacing = noisy_torus(1_000_000)
    scene = Scene(vertices, faces)
    for name, size in (("Default", 0), ("Size of 50 edges", 50 * spacing)):
        dispatch.recent.clear()
        reset_peak_memory()
        ours = scene.time(partial(bpy.ops.eigenmesh.smooth, size=size), 1)
        yield f"{name}, 1,000,000 vertices: {peak_memory():.2f} GB with Blender", ours, "", "", ""
    dispatch.recent.clear()
    scene = Scene(vertices, faces[np.sin(9 * vertices[faces[:, 0]]).prod(axis=1) < 0.9])
    dispatch.recent.clear()
    reset_peak_memory()
    ours = scene.time(bpy.ops.eigenmesh.smooth, 1)
    yield f"Default, 1,000,000 vertices with holes: {peak_memory():.2f} GB with Blender", ours, "", "", ""
    dispatch.recent.clear()
    surface, near = em.Surface(vertices, faces), np.linalg.norm(vertices - vertices[0], axis=1) < 25 * spacing
    yield (
        f"{near.sum():,} of them selected, given the `Surface`",
        timed(lambda: em.smooth(surface, influence=near))[0],
        "",
        "",
        "",
    )


def quality():
    """Each tool's first click on a noisy torus: the error that is left, and the change in volume."""
    vertices, faces, _ = noisy_torus(5_000)
    scene = Scene(vertices, faces)

    def error(points):
        return np.sqrt(np.mean((np.hypot(np.hypot(*points.T[:2]) - 1, points[:, 2]) - 0.35) ** 2))

    for name, work, mode in (
        ("Eigenmesh Smooth", bpy.ops.eigenmesh.smooth, "OBJECT"),
        ("Smooth modifier", partial(scene.apply, "SMOOTH"), "OBJECT"),
        ("Smooth modifier, 10 iterations", partial(scene.apply, "SMOOTH", iterations=10), "OBJECT"),
        ("Laplacian Smooth modifier", partial(scene.apply, "LAPLACIANSMOOTH"), "OBJECT"),
        ("Laplacian Smooth operator", bpy.ops.mesh.vertices_smooth_laplacian, "EDIT"),
    ):
        scene.time(work, 1, mode=mode)
        after = scene.positions()
        volume = np.linalg.det(after[faces]).sum() / np.linalg.det(vertices[faces]).sum() - 1
        yield name, f"{error(after) / error(vertices):.0%}", f"{volume:+z.2%}"


def main():
    speeds = {part.__name__: part for part in (million, taubin, plain, default)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*speeds, "quality"])
    parser.add_argument("--meshes", nargs="+", type=Path, default=[], help="also time the default on these files")
    arguments = parser.parse_args()
    parts = arguments.parts
    eigenmesh.register()
    vertices, faces, _ = noisy_torus(3_000)
    small = em.Surface(vertices, faces[20:])
    for options in ({"size": 2.0}, {"method": "taubin"}, {"influence": vertices[:, 0] > 1.2}):
        em.smooth(small, **options)  # Loads the compiled kernels.
    rows = [row for name in parts if name in speeds for row in speeds[name]()]
    rows += given(arguments.meshes)
    scores = list(quality()) if "quality" in parts else []
    print_table(("Job", "Seconds", "Peer", "Its seconds", "Times as fast"), rows)
    print_table(("Tool", "Error left", "Volume"), scores)
    eigenmesh.unregister()


if __name__ == "__main__":
    main()
