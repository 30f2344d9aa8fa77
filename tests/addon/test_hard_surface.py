"""Smooth on parts that are modelled, remeshed and solidified with Blender's own modifiers."""

import awkward
import numpy as np
import pytest
import scenes
from bumpy import noise
from stepped import face_normals, grid, normal_error

from eigenmesh.addon.bridge.meshes import read_shape
from eigenmesh.addon.tools.smooth import SMOOTH

HARD_SURFACE = SMOOTH.presets["Hard Surface"].settings


def apply(blender, kind, **settings):
    modifier = blender.context.object.modifiers.new(kind, kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    blender.ops.object.modifier_apply(modifier=modifier.name)


def add_plate(blender, radius):
    """From -(1.5, 1, 0.5) to (1.5, 1, 0.5), with a hole along z."""
    blender.ops.mesh.primitive_cylinder_add(radius=radius, depth=4, vertices=48)
    drill = blender.context.object
    blender.ops.mesh.primitive_cube_add(scale=(1.5, 1, 0.5))
    apply(blender, "BOOLEAN", object=drill)
    return blender.context.object


@pytest.mark.parametrize("options", [{}, {"size": 0.5}, HARD_SURFACE], ids=["default", "size", "preset"])
@pytest.mark.parametrize("segments", [1, 4, 10])
def test_a_bevelled_part_keeps_every_vertex(blender, segments, options):
    obj = add_plate(blender, 0.15)
    apply(blender, "BEVEL", width=0.04, segments=segments)
    before = scenes.positions(obj)
    blender.ops.eigenmesh.smooth(**options)
    assert np.array_equal(scenes.positions(obj), before) and "Find Creases" in scenes.last_line()


@pytest.mark.parametrize("segments", [1, 3])
def test_relax_keeps_a_bevelled_part_flat_and_its_hole_round(blender, segments):
    obj = add_plate(blender, 0.3)
    apply(blender, "BEVEL", width=0.04, segments=segments)
    before = scenes.positions(obj)
    blender.ops.eigenmesh.relax()
    after, in_hole = scenes.positions(obj), np.hypot(*before[:, :2].T) < 0.5
    assert np.abs(after - before)[np.abs(before[:, 2]) > 0.4999, 2].max() < 1e-4
    assert np.abs(after - before)[in_hole].max() < 1e-3


def test_hard_surface_gives_a_remeshed_part_flat_faces_and_a_round_rim(blender):
    obj = add_plate(blender, 0.5)
    apply(blender, "REMESH", mode="VOXEL", voxel_size=0.07)
    faces = read_shape(obj)["faces"]

    def off_true(points):
        """The share of the area that faces along no axis, and is not the hole's wall."""
        normals, middles = face_normals(points, faces), points[faces].mean(axis=1)
        areas = np.linalg.norm(normals, axis=1)
        is_wall = (np.hypot(*middles[:, :2].T) < 0.55) & (np.abs(normals[:, 2]) < 0.1 * areas)
        return areas[~is_wall & (np.abs(normals).max(axis=1) < 0.995 * areas)].sum() / areas.sum()

    before = scenes.positions(obj).astype(float)
    blender.ops.eigenmesh.smooth(**HARD_SURFACE)
    after = scenes.positions(obj).astype(float)
    assert off_true(after) < 0.1 * off_true(before)
    radii = np.hypot(*after[:, :2].T)
    rim = (radii < 0.52) & (np.abs(after[:, 2]) > 0.49)
    assert rim.sum() > 60 and radii[rim].std() < 0.15 * 0.07


def test_hard_surface_keeps_a_hole_of_a_few_voxels_round(blender):
    obj = add_plate(blender, 0.24)
    apply(blender, "REMESH", mode="VOXEL", voxel_size=0.06)
    before = scenes.positions(obj)
    wall = (np.hypot(*before[:, :2].T) < 0.3) & (np.abs(before[:, 2]) < 0.3)
    blender.ops.eigenmesh.smooth(**HARD_SURFACE)
    assert np.hypot(*scenes.positions(obj)[wall, :2].T).std() < np.hypot(*before[wall, :2].T).std()


@pytest.mark.parametrize("sides", [6, 8])
def test_hard_surface_flattens_a_prism_that_was_remeshed_askew(blender, sides):
    blender.ops.mesh.primitive_cylinder_add(vertices=sides, radius=0.6, depth=1, rotation=(0.3, 0.2, 0))
    blender.ops.object.transform_apply()
    obj = blender.context.object
    planes = np.array([polygon.normal for polygon in obj.data.polygons])
    apply(blender, "REMESH", mode="VOXEL", voxel_size=0.05)
    faces = read_shape(obj)["faces"]

    def off_true():
        normals = face_normals(scenes.positions(obj), faces)
        areas = np.linalg.norm(normals, axis=1)
        return areas[(normals @ planes.T).max(axis=1) < 0.99 * areas].sum()

    before = off_true()
    blender.ops.eigenmesh.smooth(**HARD_SURFACE)
    assert off_true() < 0.3 * before


def test_the_equal_shoulders_of_a_remeshed_shaft_are_no_stairs(blender):
    half = [(radius, 0.3 * (step + rise) + 0.2) for step, radius in enumerate([1, 0.75, 0.5, 0.25]) for rise in (0, 1)]
    profile = [*half, (0, 1.4)]
    obj = scenes.add_mesh(*awkward.lathe(64, [(radius, -height) for radius, height in profile[::-1]] + profile))
    apply(blender, "REMESH", mode="VOXEL", voxel_size=0.04)
    before = scenes.positions(obj)
    blender.ops.eigenmesh.smooth()
    assert np.linalg.norm(scenes.positions(obj) - before, axis=1).max() < 0.05


def test_blocks_that_were_remeshed_again_lose_their_stairs(blender):
    blender.ops.mesh.primitive_ico_sphere_add(subdivisions=4)
    apply(blender, "REMESH", mode="BLOCKS", octree_depth=4)
    apply(blender, "REMESH", mode="VOXEL", voxel_size=0.05)
    obj = blender.context.object
    before, faces = scenes.positions(obj), read_shape(obj)["faces"]
    blender.ops.eigenmesh.smooth()
    assert normal_error(scenes.positions(obj), faces) < 0.5 * normal_error(before, faces)


@pytest.mark.parametrize("tool", ["smooth", "denoise"])
@pytest.mark.parametrize("thickness", [0.002, 0.04])
def test_a_solidified_sheet_keeps_its_thickness_and_hem(blender, tool, thickness):
    front, faces = grid(30)
    front[:, 2] = 0.004 * noise(900)
    obj = scenes.add_mesh(front, faces)
    apply(blender, "SOLIDIFY", thickness=thickness)
    before = scenes.positions(obj)
    getattr(blender.ops.eigenmesh, tool)()
    after, hem = scenes.positions(obj), (np.abs(front[:, :2] - 0.5) == 0.5).any(axis=1)
    assert after[900:] - after[:900] == pytest.approx(before[900:] - before[:900], abs=1e-6)
    assert np.array_equal(after[:900][hem], before[:900][hem]) and after[:900][~hem, 2].std() < 0.4 * 0.004
