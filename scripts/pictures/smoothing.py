"""The pictures of the smoothing tools, beside Blender's own: `python scripts/pictures/smoothing.py`."""

from pathlib import Path

import numpy as np
from PIL import Image

import eigenmesh
from eigenmesh import core as em
from eigenmesh.addon.bridge.meshes import read_shape
from eigenmesh.core.drawing.colors import color_field
from eigenmesh.core.geometry import samples

# isort: split
import bpy

IMAGES = Path(__file__).parents[2] / "docs" / "images"
NOISE = np.random.default_rng(0)


def in_blender(vertices, faces, modifier="", **settings):
    """The positions after Eigenmesh's Smooth, or after applying one of Blender's modifiers."""
    bpy.ops.wm.read_homefile(use_empty=True)
    obj = bpy.data.objects.new("Shape", bpy.data.meshes.new("Shape"))
    obj.data.from_pydata(vertices.tolist(), [], faces.tolist())
    bpy.context.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    obj.select_set(True)
    if modifier:
        apply(modifier, **settings)
    else:
        bpy.ops.eigenmesh.smooth()
    return read_shape(obj)["vertices"]


def tiles(faces, shapes, size=290, **view):
    framing = em.View.of(*shapes.values(), **view)
    return [em.Tile(em.render(each, faces, view=framing, size=size, flat=True), name) for name, each in shapes.items()]


def save(name, pictures):
    """With few colours, since noise compresses badly."""
    path = IMAGES / f"{name}.png"
    em.save_sheet(path, pictures, columns=4)
    Image.open(path).convert("RGB").quantize(40).save(path, optimize=True)


def beside_blender():
    bpy.ops.mesh.primitive_monkey_add()
    monkey = read_shape(bpy.context.object)
    rows = []
    for (vertices, faces), noise in (
        (samples.creature(90), 0.004),
        (samples.box(24), 0.006),
        ((monkey["vertices"], monkey["faces"]), 0),
    ):
        vertices = vertices + NOISE.normal(0, noise, vertices.shape)
        shapes = {
            "Before": vertices,
            "Eigenmesh Smooth, defaults": in_blender(vertices, faces),
            "Blender Smooth, 10 times": in_blender(vertices, faces, "SMOOTH", iterations=10),
            "Blender Laplacian, factor 1": in_blender(vertices, faces, "LAPLACIANSMOOTH", lambda_factor=1.0),
        }
        rows += tiles(faces, shapes, 250, direction=(0.5, -1, 0.35))
    save("smooth", rows)


def apply(kind, **settings):
    added = bpy.context.object.modifiers.new(kind, kind)
    for name, value in settings.items():
        setattr(added, name, value)
    bpy.ops.object.modifier_apply(modifier=added.name)


def add_part():
    """A hexagonal block with a cone on top and a hole through it."""
    bpy.ops.mesh.primitive_cone_add(radius1=0.6, radius2=0.35, depth=0.8, vertices=48, location=(0, 0, 0.9))
    cone = bpy.context.object
    bpy.ops.mesh.primitive_cylinder_add(radius=0.33, depth=4, vertices=48, rotation=(0, np.pi / 2, 5 * np.pi / 3))
    drill = bpy.context.object
    bpy.ops.mesh.primitive_cylinder_add(radius=1.1, depth=1.2, vertices=6)
    apply("BOOLEAN", object=cone, operation="UNION")
    apply("BOOLEAN", object=drill)


def add_monkey():
    bpy.ops.mesh.primitive_monkey_add()
    apply("SUBSURF", levels=2)


def shapes():
    rows = []
    for add, kind, settings in (
        (add_part, "BEVEL", {"width": 0.04, "segments": 3}),
        (add_part, "REMESH", {"mode": "VOXEL", "voxel_size": 0.045}),
        (add_monkey, "REMESH", {"mode": "BLOCKS", "octree_depth": 6}),
    ):
        bpy.ops.wm.read_homefile(use_empty=True)
        add()
        apply(kind, **settings)
        surface = em.Surface(**read_shape(bpy.context.object))
        apply("SMOOTH", iterations=10)
        results = {
            "Before": surface.vertices,
            "Eigenmesh Smooth, defaults": em.smooth(surface).vertices,
            "Hard Surface preset": em.smooth(surface, sharpen=True).vertices,
            "Blender Smooth, 10 times": read_shape(bpy.context.object)["vertices"],
        }
        rows += tiles(surface.faces, results, 250, direction=(0.35, -1, 0.45))
    save("smooth-shapes", rows)


def fairing():
    vertices, faces = samples.sphere(8000)
    region = vertices[:, 2] > 0.7
    vertices[region] *= 1 + (vertices[region, 2:] - 0.7) * np.sin(9 * vertices[region, :1]) * 0.6
    shapes = {"Before": vertices}
    for continuity in ("position", "tangent", "curvature"):
        shapes[continuity.title()] = em.fair(
            em.Surface(vertices, faces), influence=region, continuity=continuity
        ).vertices
    save("fair", tiles(faces, shapes, direction=(0.3, -1, 0.45)))


def bands():
    directions, faces = samples.sphere(40_000)
    waves = [np.sin(2 * np.pi * directions / size).prod(axis=1) * size * 0.06 for size in (0.12, 0.5, 2.0)]
    vertices = directions * (1 + sum(waves))[:, None]
    surface, sizes = em.Surface(vertices, faces), {"fine_size": 0.14, "middle_size": 0.58, "coarse_size": 2.3}
    gains = {"Fine 0": {"fine": 0.0}, "Middle 0": {"middle": 0.0}, "Fine 0, middle 2": {"fine": 0.0, "middle": 2.0}}
    shapes = {
        name: em.filter_spectrum(surface, **sizes, **{"fine": 1.0} | each).vertices for name, each in gains.items()
    }
    save("spectral-filter", tiles(faces, {"Before": vertices} | shapes))


def fields():
    vertices, faces = samples.creature(90)
    weights = (vertices[:, 0] + NOISE.normal(0, 0.06, len(vertices)) > 0) * 1.0
    drawing, surface = em.Drawing(vertices, faces, size=290), em.Surface(vertices, faces)
    results = {"Before": weights} | {
        f"Size {size}": em.smooth_field(surface, weights, size=size).values for size in (0.15, 0.5, 1.5)
    }
    painted = [em.Tile(drawing.paint(color_field(values, limits=(0, 1))[0]), name) for name, values in results.items()]
    save("smooth-attribute", painted)


if __name__ == "__main__":
    eigenmesh.register()
    for picture in (beside_blender, shapes, fairing, bands, fields):
        picture()
    eigenmesh.unregister()
