"""Places for the simulated scanners to scan. Lengths are metres, +Z is up, and each face looks into the open air."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ..arrays import Array
from ..vectors import unit_rows
from . import samples
from .samples import Mesh
from .scanners import Seed, random_field

_LEAVES = 250  # A crown of so many lets about a third of the rays through.


def join(meshes: Sequence[Mesh]) -> Mesh:
    firsts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    faces = [mesh[1] + first for mesh, first in zip(meshes, firsts, strict=False)]
    return np.vstack([vertices for vertices, _ in meshes]), np.vstack(faces)


def stand(mesh: Mesh, place: ArrayLike, size: ArrayLike, heading: float = 0.0) -> Mesh:
    """`mesh` with its base at `place`, turned by `heading` radians. `size` is its longest side, or all three."""
    low, high = mesh[0].min(axis=0), mesh[0].max(axis=0)
    base = np.r_[(low[:2] + high[:2]) / 2, low[2]]
    scale = np.divide(size, high - low if np.ndim(size) else np.max(high - low))
    return Rotation.from_euler("z", heading).apply((mesh[0] - base) * scale) + np.asarray(place), mesh[1]


def table_top(things: Sequence[Mesh] = (), seed: Seed = 0) -> Mesh:
    """A board of 1.6 by 1.2 about the origin, with `things` on it, or else a few boxes and balls."""
    random = default_rng(seed)
    board = stand(samples.box(), (0, 0, -0.04), (1.6, 1.2, 0.04))
    return join([board, *_scatter(random, things, (0.35, 0.25), (0.1, 0.35))])


def room(things: Sequence[Mesh] = (), size: tuple[float, float, float] = (7.0, 5.0, 2.8), seed: Seed = 0) -> Mesh:
    """Walls, a ceiling and a floor about the origin, with `things` on the floor. The middle is left free."""
    random = default_rng(seed)
    vertices, faces = stand(samples.box(), (0, 0, 0), size)
    furniture = _scatter(random, things, (0.36 * size[0], 0.36 * size[1]), (0.5, 1.3), on_rim=True)
    return join([(vertices, faces[:, ::-1]), *furniture])


def terrain(size: float = 150.0, relief: float = 6.0, *, houses: int = 8, trees: int = 20, seed: Seed = 0) -> Mesh:
    """Hills about `relief` high on a square about the origin, where the ground is at height 0."""
    random = default_rng(seed)
    vertices, faces = samples.sheet(60, 60, size, size, int(random.integers(99)))
    vertices[:, :2] -= size / 2
    vertices[:, 2] = relief * sum(random_field(random, vertices, size / 3**octave) / 4**octave for octave in range(3))
    distances = np.hypot(vertices[:, 0], vertices[:, 1])
    vertices[:, 2] -= vertices[distances.argmin(), 2]
    sites = vertices[random.choice(np.flatnonzero(distances > 0.08 * size), houses + trees)]
    built = [_house(random, site) for site in sites[:houses]]
    grown = [_tree(random, site) for site in sites[houses:]]
    return join([(vertices, faces), *built, *grown])


def _scatter(
    random: Generator,
    things: Sequence[Mesh],
    reach: tuple[float, float],
    sizes: tuple[float, float],
    on_rim: bool = False,
) -> list[Mesh]:
    placed = []
    for thing in things or [samples.box(), samples.sphere(1500), samples.box(), samples.torus()]:
        place = random.uniform(-1, 1, 2)
        if on_rim:
            place /= np.abs(place).max()
        placed.append(stand(thing, np.r_[place * reach, 0], random.uniform(*sizes), random.uniform(0, 2 * np.pi)))
    return placed


def _house(random: Generator, site: Array) -> Mesh:
    vertices, faces = samples.box(2)
    vertices[(vertices[:, 0] == 0) & (vertices[:, 2] == 1), 2] += random.choice([0, 0.8])  # The ridge of the roof.
    return stand((vertices, faces), site - [0, 0, 3], random.uniform([7, 9, 8], [14, 25, 16]), random.uniform(0, np.pi))


def _tree(random: Generator, site: Array) -> Mesh:
    radius, height = random.uniform(2, 4.5), random.uniform(3, 12)
    centres = unit_rows(random.normal(size=(_LEAVES, 3))) * np.cbrt(random.random((_LEAVES, 1)))
    corners = centres.repeat(3, axis=0) + random.normal(0, 0.14, (3 * _LEAVES, 3))
    crown = site + [0, 0, height + radius] + radius * corners, np.arange(3 * _LEAVES).reshape(-1, 3)
    return join([crown, stand(samples.box(), site - [0, 0, 1], (0.4, 0.4, height + radius))])
