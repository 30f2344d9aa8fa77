"""Random shapes to train the normal estimator on, and random ways of scanning them.

Every shape is a function of a generator and a count that returns about that many (points, true unit normals).
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples
from eigenmesh.core.vectors import unit_rows

Cloud = tuple[Array, Array]
Solid = tuple[Array, Array, Callable[[Array], Array]]
"""Vertices, triangles, and a test of which points are inside."""


def log_uniform(random: Generator, low: float, high: float, size: int | None = None) -> Array:
    return np.exp(random.uniform(np.log(low), np.log(high), size))


def area_vectors(vertices: Array, faces: Array) -> Array:
    return np.cross(vertices[faces[:, 1]] - vertices[faces[:, 0]], vertices[faces[:, 2]] - vertices[faces[:, 0]]) / 2


def sample(random: Generator, vertices: Array, faces: Array, count: int) -> Cloud:
    """Points uniform over the area of a mesh, each with the normal of its triangle."""
    normals = area_vectors(vertices, faces)
    areas = np.linalg.norm(normals, axis=1)
    chosen = np.repeat(np.arange(len(faces)), random.multinomial(count, areas / areas.sum()))
    points = np.einsum("ij,ijk->ik", random.dirichlet([1, 1, 1], count), vertices[faces[chosen]])
    return points, unit_rows(normals)[chosen]


def waves(random: Generator, points: Array, frequency: float, count: int = 6) -> Array:
    """A smooth random field of about unit size."""
    phases = points @ random.normal(0, frequency / 1.7, (3, count)) + random.uniform(0, 7, count)
    return np.sin(phases.astype(np.float32)).sum(axis=1) * np.sqrt(2 / count)


@cache
def blank(index: int) -> tuple[Array, Array]:
    """Meshes from coarse to fine, for `sculpture` to work on."""
    if index < 5:
        return samples.sphere((800, 4000, 12_000, 30_000, 50_000)[index])
    if index < 8:
        return samples.torus(*((80, 30, 0.3), (300, 60, 0.12), (300, 140, 0.5))[index - 5])
    return samples.creature((48, 90, 130, 170)[index - 8], seed=index)


def sculpture(random: Generator, count: int) -> Cloud:
    """A bent, lumpy form with ridges, grooves and steps of several sizes."""
    vertices, faces = blank(random.integers(12))
    vertices = vertices * log_uniform(random, 0.5, 1.3, 3)
    for _ in range(2):
        vertices = vertices + np.column_stack([waves(random, vertices, 2.5) for _ in range(3)]) * random.uniform(
            0, 0.12
        )
    finest = np.sqrt(len(vertices) / np.linalg.norm(area_vectors(vertices, faces), axis=1).sum())
    for frequency in np.sort(log_uniform(random, 4, max(2 * finest, 6), random.integers(2, 8))):
        normals = area_vectors(vertices, faces)
        normals = unit_rows(np.column_stack([np.bincount(faces.ravel(), column.repeat(3)) for column in normals.T]))
        field = waves(random, vertices, frequency)
        relief = (field, np.abs(field), -np.abs(field), np.tanh(4 * field) / 2, np.maximum(field - 0.8, 0) * 2)
        region = 1 / (1 + np.exp(3 * waves(random, vertices, 3) + random.normal(0, 2)))
        vertices = (
            vertices
            + normals * (relief[random.integers(5)] * region * random.uniform(0.1, 0.7) / max(frequency, 14))[:, None]
        )
    return sample(random, vertices, faces, count)


def outline(random: Generator, toothed: bool) -> tuple[Array, Array]:
    """The angles and radii of a polygon that surrounds the origin: a square, a circle, a gear or a ragged one."""
    kind = 2 if toothed else random.choice(4, p=[0.4, 0.3, 0.12, 0.18])
    if kind < 2:
        sides = random.choice([4, 4, 4, 4, 3, 6, 8]) if kind == 0 else random.choice([16, 32, 96, 96])
        return (np.arange(sides) + random.choice([0, 0.5])) * 2 * np.pi / sides, np.ones(sides)
    if kind == 2:
        teeth = random.integers(5, 30)
        angles = np.arange(8 * teeth) * 2 * np.pi / (8 * teeth)
        wave = np.arcsin(np.sin(teeth * angles)) * random.uniform(0.6, 2)
        return angles, 1 + wave.clip(-1, 1) * min(random.uniform(0.6, 2.2) / teeth, 0.4)
    sides = random.integers(5, 14)
    return (np.arange(sides) + random.uniform(0, 0.8, sides)) * 2 * np.pi / sides, random.uniform(0.6, 1.2, sides)


def column(random: Generator, toothed: bool = False) -> Solid:
    """An outline swept from z = -1 to 1, straight or tapered, bevelled, rounded, stepped or twisted."""
    angles, radii = outline(random, toothed)
    kind, heights, widths = random.integers(3 * toothed, 7), np.linspace(-1, 1, 25), np.ones(25)
    if kind == 0:
        widths = np.linspace(1, random.uniform(0.05, 0.9), 25)
    elif kind in (1, 2):
        arc = np.linspace(0, np.pi / 2, random.choice([2, 10]))
        bevel = log_uniform(random, 0.03, 0.98)
        heights = np.r_[bevel - 1 - bevel * np.cos(arc), 1 - bevel + bevel * np.sin(arc)]
        widths = 1 - bevel + bevel * np.r_[np.sin(arc), np.cos(arc)]
    elif kind == 3:
        heights, widths = np.r_[-1, np.sort(random.uniform(-1, 1, 6)), 1], random.uniform(0.6, 1.1, 4).repeat(2)
    twists = np.abs(heights + random.choice([0, 1])) * (random.normal(0, 0.4) if kind > 3 and len(angles) > 30 else 0)
    turned, reach = angles + twists[:, None], radii * widths[:, None]
    rings = np.stack([reach * np.cos(turned), reach * np.sin(turned), heights[:, None] + 0 * reach], axis=-1)
    index = np.arange(reach.size).reshape(reach.shape)
    index = np.vstack([np.full(len(angles), reach.size), index, np.full(len(angles), reach.size + 1)])
    following = np.roll(index, -1, axis=1)
    quads = np.stack([index[:-1], following[:-1], following[1:], index[1:]], axis=-1).reshape(-1, 4)
    corners = radii * np.exp(1j * angles)

    def inside(points: Array) -> Array:
        result = (np.abs(points[:, 2]) < 1) & (np.abs(points[:, :2]).max(axis=1) < 1.6)
        x, y, z = points[result].T
        flat = (x + 1j * y) * np.exp(-1j * np.interp(z, heights, twists)) / np.interp(z, heights, widths)
        side = np.searchsorted(angles, np.angle(flat) % (2 * np.pi)) % len(angles)
        result[result] = ((flat - corners[side - 1]) * np.conj(corners[side] - corners[side - 1])).imag > 0
        return result

    return np.vstack([rings.reshape(-1, 3), [[0, 0, -1], [0, 0, 1]]]), samples.triangulate(quads), inside


def machine_part(random: Generator, count: int) -> Cloud:
    """Columns added and cut away in turn. Some are plates or rods, and some sit in a socket with a narrow gap."""
    steps, slender = [], random.random() < 0.2
    for index in range(random.integers(1, 4 if slender else 9)):
        solid, sizes = column(random), log_uniform(random, 0.2, 0.7, 3) * (1 if index else 1.7)
        if random.random() < 0.6:
            sizes[1] = sizes[0]
        if slender:
            sizes = np.array([log_uniform(random, 0.03, 0.3), log_uniform(random, 0.004, 0.06), 0.4 if index else 1.5])
        elif random.random() < 0.2:
            sizes[random.integers(3)] = log_uniform(random, 0.005, 0.1)
        turn = (
            Rotation.random(rng=random).as_matrix()
            if random.random() < 0.25
            else np.roll(np.eye(3), random.integers(3), 0)
        )
        shift = random.normal(0, 0.1 if slender else 0.3, 3) * (index > 0)
        added = index == 0 or slender or random.random() < 0.6
        if added and index and not slender and random.random() < 0.3:
            steps.append((solid, (sizes + log_uniform(random, 0.004, 0.04))[:, None] * turn, shift, False))
        steps.append((solid, sizes[:, None] * turn, shift, added))
    return carve(random, steps, count)


def assembly(random: Generator, count: int) -> Cloud:
    """A slab with parts set through it side by side, each in its socket, as in a mechanism printed in one piece."""
    height = random.uniform(0.12, 0.5)
    steps = [(column(random), np.diag([1.1, 1.1, height]), np.zeros(3), True)]
    for _ in range(random.integers(3, 10)):
        solid, size, gap = (
            column(random, random.random() < 0.7),
            random.uniform(0.15, 0.45),
            log_uniform(random, 0.005, 0.08),
        )
        shift = np.r_[random.uniform(-0.6, 0.6, 2), 0]
        steps.append((solid, np.diag([size + gap, size + gap, 1.01 * height]), shift, False))
        if random.random() < 0.8:
            steps.append((solid, np.diag([size, size, height * random.uniform(0.99, 1)]), shift, True))
    return carve(random, steps, count)


def carve(random: Generator, steps: list[tuple[Solid, Array, Array, bool]], count: int) -> Cloud:
    """The surface left by steps of (solid, its matrix, its position, whether it is added or cut away)."""
    meshes = [(solid[0] @ matrix + shift, solid[1]) for solid, matrix, shift, _ in steps]
    areas = np.array([np.linalg.norm(area_vectors(*mesh), axis=1).sum() for mesh in meshes])
    pieces = []
    for index, mesh in enumerate(meshes):
        points, normals = sample(random, *mesh, int(1.4 * count * areas[index] / areas.sum()))
        filled, kept = np.zeros(len(points), bool), np.ones(len(points), bool)
        for other, (solid, matrix, shift, added) in enumerate(steps):
            if other != index:
                within = solid[2]((points - shift) @ np.linalg.inv(matrix))
                filled[within] = added
                kept &= ~within | (other < index)
            else:
                kept = filled != added
        pieces.append(np.hstack([points, normals])[kept])
    points, normals = np.hsplit(np.vstack(pieces), 2)
    return bend(random, points, normals) if random.random() < 0.35 else (points, normals)


def bend(random: Generator, points: Array, normals: Array) -> Cloud:
    """Smooth shears, which keep the volume and whose effect on normals is exact."""
    for _ in range(3):
        along, across, _ = Rotation.random(rng=random).as_matrix()
        frequency, slope = log_uniform(random, 1, 8), random.uniform(0, 0.45)
        phase = frequency * points @ along + random.uniform(0, 7)
        points = points + np.outer(slope / frequency * np.sin(phase), across)
        normals = normals - np.outer(slope * np.cos(phase) * (normals @ across), along)
    return points, unit_rows(normals)


def scanned(random: Generator, points: Array, normals: Array) -> Cloud:
    """The first of the points in each pixel of a range image, whose rows may be far apart."""
    view = Rotation.random(rng=random).as_matrix()
    seen, facing = points @ view.T, normals @ view.T
    pitch = np.sqrt(np.prod(seen[:, :2].std(axis=0)) * 150 / len(points)) * log_uniform(random, 1, 3) ** np.array(
        [1, -1]
    )
    pixels = np.round(seen[:, :2] / pitch)
    slide = pixels * pitch - seen[:, :2]
    rise = -(slide * facing[:, :2]).sum(axis=1) / (facing[:, 2] + 1e-12)
    order = np.lexsort([(slide**2).sum(axis=1) + rise**2 + 1e3 * (seen[:, 2] < seen[:, 2].mean()), pixels @ [1, 1e5]])
    first = order[np.unique(pixels[order] @ [1, 1e5], return_index=True)[1]]
    first = first[np.abs(rise[first]) < pitch.max()]
    return np.column_stack([pixels * pitch, seen[:, 2] + rise])[first], facing[first]


def training_cloud(random: Generator) -> Cloud:
    """A noisy cloud and its true normals, which are zero for stray points."""
    count = int(log_uniform(random, 50_000, 120_000) if random.random() < 0.8 else log_uniform(random, 400, 30_000))
    points, normals = random.choice([sculpture, machine_part, assembly], p=[0.42, 0.45, 0.13])(random, count)
    pattern, size = random.random(), np.linalg.norm(np.ptp(points, axis=0))
    if pattern < 0.1 and count > 20_000:
        points, normals = scanned(random, points, normals)
    elif pattern < 0.22:
        field = waves(random, points, log_uniform(random, 1, 30), random.choice([1, 4]))
        kept = random.random(len(points)) < (0.6 + field).clip(random.choice([0, 0.05]), 1)
        points, normals = points[kept], normals[kept]
    level = random.choice(
        [0, log_uniform(random, 1e-4, 8e-4), log_uniform(random, 8e-4, 3e-3), log_uniform(random, 3e-3, 0.016)],
        p=[0.24, 0.08, 0.26, 0.42],
    )
    noise = random.normal(0, level * size, points.shape)
    if pattern < 0.1:
        noise[:, :2] *= random.choice([0, 0.1])
        noise[:, 2] *= 0.5
    if random.random() < 0.12:
        stray = random.random(len(points)) < random.uniform(0.01, 0.15)
        noise[stray] += random.normal(0, size * log_uniform(random, 0.005, 0.1), (stray.sum(), 3))
        normals = normals * ~stray[:, None]
    points = points + noise
    if random.random() < 0.1:  # Files round their coordinates.
        step = size * log_uniform(random, 1e-6, 1.5e-3)
        points = np.round(points / step) * step
    return points, normals
