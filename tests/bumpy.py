"""Noisy shapes, and measures of what smoothing did to them."""

import numpy as np

from eigenmesh.core.geometry import samples


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def noisy_sphere(count=2000, height=0.01, seed=0):
    vertices, faces = samples.sphere(count)
    return vertices * (1 + height * noise((count, 1), seed)), faces


def noisy_sheet(count=40, height=0.004):
    vertices, faces = samples.sheet(count, count)
    vertices[:, 2] = height * noise(len(vertices))
    return vertices, faces


def rippled_sheet(count, wavelength, height=0.002):
    vertices, faces = samples.sheet(count, count)
    vertices[:, 2] = height * np.sin(2 * np.pi * vertices[:, 0] / wavelength)
    return vertices, faces


def roughness(vertices):
    """Of a sphere about the origin."""
    return np.linalg.norm(vertices, axis=1).std()


def volume(vertices, faces):
    return np.linalg.det((vertices - vertices.mean(axis=0))[faces]).sum() / 6


def gain(before, after, where=slice(None)):
    """How much of the field `before` is in `after`."""
    return after[where] @ before[where] / (before[where] @ before[where])


def middle_of_sheet(vertices):
    return (np.abs(vertices[:, :2] - 0.5) < 0.3).all(axis=1)


def edges_of(faces):
    return np.unique(np.sort(np.stack([faces, np.roll(faces, 1, axis=1)], axis=2).reshape(-1, 2), axis=1), axis=0)
