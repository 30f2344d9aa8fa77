"""Relax and Fill Holes beside MeshLab, on real meshes.

python scripts/benchmarks/modelling.py relax | holes MESH...
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pymeshlab
from accuracy import Row, distances, run_tables
from timing import timed

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry.measures import measure_triangles
from eigenmesh.core.geometry.samples import Mesh
from eigenmesh.core.geometry.sampling import sample_by_area
from eigenmesh.core.geometry.subdivision import split_long_edges

SHAKE = 0.2  # Of a vertex's mean edge, along the surface.
TIMED_VERTICES = 200_000
HOLES = 8
HOLE_RADII = (0.015, 0.04)  # Of the shape's size.


def angle_spread(vertices: Array, faces: Array) -> float:
    sides = measure_triangles(np.ascontiguousarray(vertices), faces)[0]
    second, third = np.roll(sides, 1, axis=1), np.roll(sides, 2, axis=1)
    return float(np.arccos(((second**2 + third**2 - sides**2) / (2 * second * third)).clip(-1, 1)).std())


def mean_edge(mesh: Mesh) -> float:
    return float(measure_triangles(*mesh)[0].mean())


def shaken(mesh: Mesh) -> Mesh:
    surface = em.Surface(*mesh)
    corners = surface.triangles.ravel()
    edges = np.bincount(corners, surface.halfedge_lengths.mean(axis=1).repeat(3)) / np.bincount(corners)
    shakes = np.cross(surface.normals, np.random.default_rng(0).normal(size=surface.points.shape))
    return surface.points + SHAKE * edges[:, None] * shakes, surface.triangles


def in_meshlab(mesh: Mesh) -> pymeshlab.MeshSet:
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(*mesh))
    return meshes


def our_relax(mesh: Mesh) -> Array:
    return em.relax(em.Surface(*mesh)).vertices


def peer_relax(mesh: Mesh) -> Array:
    meshes = in_meshlab(mesh)
    meshes.meshing_isotropic_explicit_remeshing(splitflag=False, collapseflag=False, swapflag=False)
    return meshes.current_mesh().vertex_matrix()


def relax(truth: Mesh) -> Iterator[Row]:
    mesh = shaken(truth)
    relaxed = our_relax(mesh)
    fall = 1 - angle_spread(relaxed, mesh[1]) / angle_spread(*mesh)
    off = distances(relaxed, mesh).mean() / mean_edge(mesh)
    large = shaken(split_long_edges(*truth, 0.0, TIMED_VERTICES))
    seconds, peer_seconds = timed(partial(our_relax, large), 2)[0], timed(partial(peer_relax, large))[0]
    yield f"{fall:.0%}", float(off), seconds, peer_seconds, peer_seconds / seconds


def our_patches(mesh: Mesh) -> Mesh:
    filled = em.fill_holes(em.Surface(*mesh))
    return filled.vertices, filled.faces[len(mesh[1]) :]


def peer_patches(mesh: Mesh) -> Mesh:
    meshes = in_meshlab(mesh)
    meshes.meshing_repair_non_manifold_vertices()
    meshes.meshing_close_holes(
        maxholesize=5000, refinehole=True, refineholeedgelen=pymeshlab.PureValue(mean_edge(mesh))
    )
    made = meshes.current_mesh()
    return made.vertex_matrix(), made.face_matrix()[made.face_selection_array()]


def holes(truth: Mesh) -> Iterator[Row]:
    """The error is the mean distance from the removed surface to the patches, in mean edges."""
    vertices, faces = truth
    random, centers = np.random.default_rng(1), vertices[faces].mean(axis=1)
    is_gone = np.zeros(len(faces), bool)
    for middle in random.choice(vertices, HOLES):
        is_gone |= np.linalg.norm(centers - middle, axis=1) < random.uniform(*HOLE_RADII)
    removed, mesh = sample_by_area(vertices, faces[is_gone], 10_000).points, (vertices, faces[~is_gone])
    seconds, patches = timed(partial(our_patches, mesh), 2)
    peer_seconds, peers = timed(partial(peer_patches, mesh))
    yield (
        *(float(distances(removed, made).mean()) / mean_edge(truth) for made in (patches, peers)),
        seconds,
        peer_seconds,
    )


TABLES = {
    "relax": (relax, ("Spread of angles falls", "Off the surface, in edges", "Seconds", "MeshLab", "Times as fast")),
    "holes": (holes, ("Error", "MeshLab", "Seconds", "MeshLab")),
}


if __name__ == "__main__":
    run_tables(__doc__, TABLES)
