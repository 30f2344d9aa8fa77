"""Random shapes in families, for the search benchmarks and for the model that comes with Eigenmesh."""

import numpy as np
from scipy.spatial.transform import Rotation

from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples


def figure(family: int, member: int = 0, cells: int = 48) -> samples.Mesh:
    """A tree of blended rods, plates, boxes and rings. Members of a family differ in pose and proportion."""
    plan, sway = np.random.default_rng(family), np.random.default_rng([family, member])
    joints, parts = [np.zeros(3)], []
    for _ in range(plan.integers(1, 10)):
        turn = (Rotation.from_rotvec(sway.normal(0, 0.12, 3)) * Rotation.from_quat(plan.normal(size=4))).as_matrix()
        sizes = np.sort(np.exp(plan.uniform([-2.8, -2.8, -1.4], [-1.3, -0.8, -0.5]) + sway.normal(0, 0.06, 3)))
        start = joints[plan.integers(len(joints) + 2) % len(joints)]
        joints.append(start + 1.6 * sizes[2] * turn[:, 2])
        kind = plan.choice(["rod", "rod", "rod", "box", "ellipsoid", "ring"])
        parts.append((kind, (start + joints[-1]) / 2, turn, sizes))
    low, high = (
        pick([centre + side * sizes[2] for _, centre, _, sizes in parts], axis=0)
        for pick, side in ((np.min, -1), (np.max, 1))
    )

    def distance(points: Array) -> Array:
        points = points + (low + high) / 2
        return np.min([_part(kind, (points - centre) @ turn, sizes) for kind, centre, turn, sizes in parts], axis=0)

    return samples.isosurface(distance, cells, reach=0.5 * np.max(high - low) + 0.45)


def assembly(family: int, member: int = 0) -> samples.Mesh:
    """Loose boxes, balls and rings that overlap, square to the axes and mirrored, as in a modelled asset."""
    plan, sway = np.random.default_rng(family), np.random.default_rng([family, member])
    primitives = samples.box(), samples.box(), samples.sphere(150), samples.torus(16, 8, 0.2)
    vertices: list[Array] = []
    faces = []
    anchor = np.zeros(3)
    for _ in range(plan.integers(2, 9)):
        corners, triangles = primitives[plan.integers(len(primitives))]
        sizes = np.exp(plan.uniform(-3.2, 0, 3) + sway.normal(0, 0.12, 3))
        centre = anchor + sizes * plan.integers(-1, 2, 3)
        anchor = centre + sizes * plan.integers(-1, 2, 3)
        for mirror in (1, -1):
            faces.append(triangles + sum(map(len, vertices)))
            vertices.append((corners * sizes + centre) * [mirror, 1, 1])
    return np.vstack(vertices), np.vstack(faces)


def _part(kind: str, points: Array, sizes: Array) -> Array:
    x, y, z = np.moveaxis(points, -1, 0)
    if kind == "box":
        return (np.abs(points) - sizes).max(axis=-1)
    if kind == "ellipsoid":
        return (np.linalg.norm(points / sizes, axis=-1) - 1) * sizes[0]
    if kind == "ring":
        return np.hypot(np.hypot(y, z) - 0.8 * sizes[2], x) - min(sizes[0], 0.1)
    return np.hypot(np.hypot(x, y), np.maximum(np.abs(z) - 0.8 * sizes[2], 0)) - sizes[0]
