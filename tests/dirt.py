"""The ways in which real meshes are dirty. Each takes and returns (vertices, triangles)."""

import numpy as np
from scipy.spatial.transform import Rotation

from eigenmesh.core.geometry import samples

TURN = Rotation.from_euler("xyz", [0.4, -1.1, 2.3]).as_matrix()


def lobed(count=600):
    """A closed, rough shape with three unequal lobes and no symmetry."""
    vertices, faces = samples.sphere(count)
    lobes = np.array([[1, 0, 0], [-0.6, 0.8, 0], [-0.36, -0.48, 0.8]])
    radius = 0.6 + np.exp(9 * (vertices @ lobes.T - 1)) @ [1.3, 0.9, 0.7]
    return vertices * (radius + np.random.default_rng(1).normal(0, 0.02, count))[:, None], faces


def soup(vertices, faces):
    """Every face apart, as in STL."""
    return vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)


def seams(vertices, faces):
    """Split where x changes sign, as at the UV seams of glTF. Vertices come first and their copies after."""
    right = vertices[faces, 0].mean(axis=1) > 0
    shared = np.intersect1d(faces[right], faces[~right])
    copies = np.arange(len(vertices))
    copies[shared] = len(vertices) + np.arange(len(shared))
    return np.vstack([vertices, vertices[shared]]), np.where(right[:, None], copies[faces], faces)


def mixed_winding(vertices, faces, seed=0):
    return vertices, np.where(np.random.default_rng(seed).random((len(faces), 1)) < 0.5, faces[:, ::-1], faces)


def repeated(vertices, faces):
    return vertices, np.vstack([faces, faces[::7], faces[::11, ::-1]])


def loose(vertices, faces):
    return np.vstack([vertices, [[5, 5, 5], [5, 6, 5], [-40, 0, 0]]]), faces


def cap(vertices, faces):
    """The first face is split at the middle of a side, and a face with no area fills the slit."""
    (a, b, c), middle = faces[0], len(vertices)
    added = [[a, middle, c], [middle, b, c], [a, b, middle]]
    return np.vstack([vertices, (vertices[a] + vertices[b]) / 2]), np.vstack([faces[1:], added])


def fin(vertices, faces):
    """A third face on one edge."""
    a, b, _ = faces[len(faces) // 2]
    return np.vstack([vertices, 1.2 * vertices[a]]), np.vstack([faces, [[a, b, len(vertices)]]])


def islands(vertices, faces, count=200):
    corners = 0.05 * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    sides = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    places = np.random.default_rng(0).uniform(2, 4, (count, 1, 3))
    added = len(vertices) + 4 * np.arange(count)[:, None, None] + sides
    return np.vstack([vertices, (places + corners).reshape(-1, 3)]), np.vstack([faces, added.reshape(-1, 3)])


def filthy(vertices, faces):
    """Everything at once. The last three vertices are loose."""
    for soil in (cap, fin, repeated, mixed_winding, islands, loose):
        vertices, faces = soil(vertices, faces)
    return vertices, faces
