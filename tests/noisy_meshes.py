"""Adding noise to meshes, and measuring what is left of it."""

import numpy as np

from eigenmesh import core as em
from eigenmesh.core.geometry.measures import measure_triangles


def add_noise(vertices, faces, level=0.25, kind="normal", seed=0):
    """`level` is in mean edge lengths."""
    surface, random = em.Surface(vertices, faces), np.random.default_rng(seed)
    shifts = random.normal(0, level * surface.halfedge_lengths.mean(), surface.points.shape)
    if kind != "isotropic":
        shifts = shifts[:, :1] * surface.normals
    if kind == "spikes":
        shifts *= random.random((len(shifts), 1)) < 0.15
    return surface.displace(shifts)


def normal_errors(vertices, clean, faces):
    """In degrees, for each triangle."""
    faces = np.ascontiguousarray(faces, np.int32)
    found, truth = (measure_triangles(np.array(points, float), faces)[2] for points in (vertices, clean))
    return np.degrees(np.arccos((found * truth).sum(axis=1).clip(-1, 1)))
