"""Judging closed meshes, with nothing of the product's."""

import numpy as np


def volume_of(vertices, faces):
    return np.linalg.det((vertices - vertices.mean(axis=0))[faces]).sum() / 6


def assert_closed(vertices, faces):
    """Each edge runs once each way, even after welding by position."""
    corners = np.unique(vertices, axis=0, return_inverse=True)[1].ravel()[faces].astype(np.int64)
    tails, heads = corners.ravel(), np.roll(corners, -1, axis=1).ravel()
    forward, backward = np.sort(tails << 32 | heads), np.sort(heads << 32 | tails)
    assert np.array_equal(forward, backward) and np.diff(forward).all()


def winding_numbers(vertices, faces, places):
    """By the signed crossings of a ray from each place."""
    direction = np.array([0.31, 0.52, 0.79])
    apex, first, second = vertices[faces].transpose(1, 0, 2)
    frames = np.stack([first - apex, second - apex, np.broadcast_to(-direction, apex.shape)], axis=2)
    inverses = np.linalg.inv(frames)
    u, v, t = (places @ rows.T - (rows * apex).sum(axis=1) for rows in inverses.transpose(1, 0, 2))
    return ((u > 0) & (v > 0) & (u + v < 1) & (t > 0)) @ -np.sign(np.linalg.det(frames)).astype(int)
