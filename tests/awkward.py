"""Ordinary shapes that are hard on solvers: low-poly, thin, fanned, and of many pieces. Each is (vertices, faces)."""

import numpy as np


def ring(count, radius=1.0, height=0.0):
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(count, height)])


def band(count, first=0):
    """The triangles between the ring that starts at `first` and the next."""
    here = np.arange(count)
    after = (here + 1) % count
    return first + np.vstack([np.c_[here, after, after + count], np.c_[here, after + count, here + count]])


def lathe(count, profile):
    """A closed surface of revolution through (radius, height) pairs, between two poles of valence `count`."""
    (_, bottom), *rings, (_, top) = profile
    vertices = np.vstack([*(ring(count, *pair) for pair in rings), [0, 0, bottom], [0, 0, top]])
    here = np.arange(count)
    after = (here + 1) % count
    last, pole = count * (len(rings) - 1), np.full(count, count * len(rings))
    bands = [band(count, first) for first in range(0, last, count)]
    return vertices, np.vstack([*bands, np.c_[after, here, pole], np.c_[here + last, after + last, pole + 1]])


def globe(count, rings=4):
    angles = np.linspace(0, np.pi, rings + 2)
    return lathe(count, list(zip(np.sin(angles), -np.cos(angles), strict=True)))


def cone(count):
    return lathe(count, [(0, 0), (1, 0), (0, 2)])


def cylinder(count, height=10.0):
    """As CAD programs export it: each cap is a fan from one vertex of its rim."""
    rim = np.arange(1, count - 1)
    caps = np.c_[0 * rim, rim + 1, rim], np.c_[0 * rim, rim, rim + 1] + count
    return np.vstack([ring(count), ring(count, height=height)]), np.vstack([band(count), *caps])


def disc(count):
    """An open fan about its centre."""
    here = np.arange(count)
    return np.vstack([ring(count), [0, 0, 0]]), np.c_[here, (here + 1) % count, np.full(count, count)]


def box(sides=(1, 1, 1)):
    vertices, faces = cylinder(4, 1.0)
    return vertices @ np.array([[1, -1, 0], [1, 1, 0], [0, 0, 2]]) / 2 * sides, faces


def together(*shapes):
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in shapes)])
    faces = [faces + start for (_, faces), start in zip(shapes, starts, strict=False)]
    return np.vstack([vertices for vertices, _ in shapes]), np.vstack(faces)
