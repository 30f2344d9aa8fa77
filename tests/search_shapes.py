"""Shapes and files that the search tests share."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from eigenmesh import core as em
from eigenmesh.core.geometry import samples


def stretched(mesh, *scales):
    return mesh[0] * scales, mesh[1]


def joined(*meshes):
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    return np.vstack([v for v, _ in meshes]), np.vstack(
        [f + start for (_, f), start in zip(meshes, starts, strict=False)]
    )


def turned(mesh, scale=1.0, offset=0.0, seed=1):
    """A negative scale mirrors."""
    return Rotation.random(None, seed).apply(mesh[0]) * scale + offset, mesh[1]


def table(divisions=1, height=0.7):
    """Five boxes that touch."""
    vertices, faces = samples.box(divisions)
    legs = [(vertices * [0.08, 0.08, height] + [x, y, -height], faces) for x in (-0.9, 0.9) for y in (-0.5, 0.5)]
    return joined((vertices * [1, 0.6, 0.06], faces), *legs)


@cache
def member(kind, number=0):
    """One of a family of alike shapes."""
    if kind == "creature":
        return samples.creature(36, number)
    if kind == "ring":
        return samples.torus(30, 12, 0.25 + 0.02 * number, number)
    if kind == "table":
        return table(1, 0.6 + 0.05 * number)
    return stretched(samples.sphere(300, number) if kind == "egg" else samples.box(), 1, 1.2, 1.6 + 0.1 * number)


KINDS = ("creature", "ring", "table", "egg", "brick")


def features(mesh):
    return em.extract_features(em.Surface(*mesh))


@cache
def family_features(kind, number):
    return features(member(kind, number))


def write(path, mesh):
    path.parent.mkdir(parents=True, exist_ok=True)
    em.write_shape(em.Shape(mesh[0], mesh[1].ravel(), np.full(len(mesh[1]), 3)), path, overwrite=True)
    return path
