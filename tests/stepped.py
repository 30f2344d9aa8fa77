"""Shapes with the stairs that sampling leaves, and how far their faces are from the true surface."""

import numpy as np

from eigenmesh.core.geometry import samples


def face_normals(vertices, faces):
    return np.cross(vertices[faces[:, 1]] - vertices[faces[:, 0]], vertices[faces[:, 2]] - vertices[faces[:, 0]])


def normal_error(vertices, faces, true_normals=np.asarray):
    """The mean by area, in degrees. `true_normals` takes the faces' middles; by default the shape is a ball."""
    found, true = face_normals(vertices, faces), true_normals(vertices[faces].mean(axis=1))
    angles = np.arctan2(np.linalg.norm(np.cross(found, true), axis=1), (found * true).sum(axis=1))
    return np.average(np.degrees(angles), weights=np.linalg.norm(found, axis=1))


def voxel_quads(radius, cell):
    """The corners and outer quads of the voxels, of size `cell` (3,), inside a ball about the origin."""
    counts = (2 * radius / np.array(cell)).astype(int) + 5
    middle = (counts / 2 + [0.21, 0.34, 0.07]) * cell
    inside = np.linalg.norm((np.moveaxis(np.indices(counts), 0, -1) + 0.5) * cell - middle, axis=-1) < radius
    quads = []
    for axis in range(3):
        normal, across, up = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        steps = np.diff(inside.astype(int), axis=axis)
        square = normal + np.array([0 * up, across, across + up, up])
        quads += [np.argwhere(steps < 0)[:, None] + square, np.argwhere(steps > 0)[:, None] + square[::-1]]
    corners, numbers = np.unique(np.concatenate(quads).reshape(-1, 3), axis=0, return_inverse=True)
    return corners * cell - middle, numbers.reshape(-1, 4)


def voxel_ball(radius, cell=(1.0, 1.0, 1.0)):
    corners, quads = voxel_quads(radius, cell)
    return corners, samples.triangulate(quads)


def marched_ball(radius, cell):
    """As marching cubes leaves a mask: the dual of the voxels' surface."""
    corners, quads = voxel_quads(radius, cell)
    fans = {}
    for index, quad in enumerate(quads.tolist()):
        for k in range(4):
            fans.setdefault(quad[k], {})[quad[(k + 1) % 4]] = index, quad[k - 1]
    faces = []
    for fan in fans.values():
        ring, neighbor = [], next(iter(fan))
        while neighbor in fan:
            index, neighbor = fan.pop(neighbor)
            ring.append(index)
        faces += [(ring[0], ring[k], ring[k + 1]) for k in range(1, len(ring) - 1)]
    return corners[quads].mean(axis=1), np.array(faces)


def grid(count):
    """The unit square, as (count^2, 3) vertices and triangles."""
    x, y = np.mgrid[:count, :count].reshape(2, -1) / (count - 1)
    corners = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1)
    return np.column_stack([x, y, 0 * x]), samples.triangulate(corners + np.array([0, count, count + 1, 1]))


def terraces(count, step):
    """A hill whose heights are rounded to `step`. Its normals are `hill_normals`."""
    vertices, faces = grid(count)
    vertices[:, 2] = step * np.round(0.15 * np.sin(3 * vertices[:, 0]) * np.sin(2 * vertices[:, 1] + 0.5) / step)
    return vertices, faces


def hill_normals(points):
    u, v = 3 * points[:, 0], 2 * points[:, 1] + 0.5
    return np.column_stack([-0.45 * np.cos(u) * np.sin(v), -0.3 * np.sin(u) * np.cos(v), np.ones(len(u))])
