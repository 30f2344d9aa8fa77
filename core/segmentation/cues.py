"""Where people cut a shape: along concave creases (Hoffman and Richards 1984), and where its thickness changes."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..geometry.graph import Graph
from ..geometry.measures import sum_by
from ..kernels import fast_kernel
from ..vectors import unit_rows
from .patches import Patches

_THINNEST, _USUAL, _THICKEST = 0.003, 0.082, 0.4
"""Thickness is in units of the root of the area, in which a ball is 0.56 across."""
_WIDEST = 0.035
"""How far apart neighbouring patches usually are at most, in the same units."""


@dataclass(frozen=True, eq=False)
class Cues:
    """Measured on some thousand patches of a shape of unit area, so the same for any size and tessellation."""

    patches: Patches
    bends: Array
    """(e,) see `Patches.bends`."""
    least_turns: Array
    """(n,) the normal's turn from each patch to the next, in the direction where it is most concave."""
    log_thickness: Array

    @classmethod
    def of(cls, patches: Patches) -> "Cues":
        normals, thickness = unit_rows(patches.frames[:, 3:]), np.empty(len(patches), np.float32)
        rows = np.vstack([patches.centers.T, normals.T, patches.areas]).astype(np.float32, order="C")
        _measure_thickness(rows[:3], rows[3:6], rows[6], thickness)
        return cls(patches, patches.bends(), _least_turns(patches, normals), np.log(thickness + _THINNEST, dtype=float))

    def graphs(self, concavity: float, thickness: float) -> tuple[Graph, Graph]:
        """The graph to cut, and the same without its creases and steps in thickness. 1 is each cue's usual strength."""
        patches, pairs = self.patches, self.patches.pairs
        sizes = thickness * (self.log_thickness[pairs] - np.log(_USUAL))
        crease = 6 * np.maximum(-self.bends, 0) + 2.7 * np.maximum(-self.least_turns[pairs].mean(axis=1), 0)
        # Between large polygons, a shallow angle stands for gentle curvature, and only a steep one for a crease.
        steps = np.linalg.norm(np.diff(patches.centers[pairs], axis=1)[:, 0], axis=1)
        crease *= np.maximum(_WIDEST / (steps + 1e-100), np.abs(self.bends)).clip(max=1)
        strength = 1 / (1 + (concavity * crease + 0.3 * np.abs(sizes[:, 0] - sizes[:, 1])) ** 1.2) + 0.017
        # A border's chord leaves out the zigzag of the triangles.
        lengths = 0.7 * np.linalg.norm(patches.borders[:, :3], axis=1) + 0.3 * patches.borders[:, 3]
        # Patches in a crease count for less, or the crease itself would be cheap to cut out.
        held, around = (Graph(pairs, w, patches.areas).degrees() + 1e-100 for w in (lengths * strength, lengths))
        volumes = patches.areas * np.cbrt(held / around)
        # By length alone, every limb would be cut where it is thinnest, and not at its root.
        plain = lengths * np.exp(-sizes.mean(axis=1) / 3)
        return Graph(pairs, plain * strength, volumes), Graph(pairs, plain, volumes)


def border_graph(patches: Patches, concavity: float) -> Graph:
    """Weights for tidying borders on patches of any size: short is good, and concave or sharply convex is better."""
    bends = patches.bends()
    ease = concavity * np.maximum(-8 * bends, 2 * (bends - 0.4)).clip(0)
    lengths = patches.borders[:, 3]
    return Graph(patches.pairs, lengths * (1 / (1 + ease**2) + 0.05), patches.areas)


def _least_turns(patches: Patches, normals: Array) -> Array:
    """The lower eigenvalue of the map from a direction to the normal's change, fitted over each patch's neighbours."""
    if not len(patches.pairs):
        return np.zeros(len(patches))
    first = unit_rows(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    tangents = np.stack([first, np.cross(normals, first)], axis=1)
    here, there = patches.pairs.ravel(), patches.pairs[:, ::-1].ravel()
    across = np.stack(
        [unit_rows(patches.centers[there] - patches.centers[here]), normals[there] - normals[here]], axis=2
    )
    steps, changes = (tangents[here] @ across).transpose(2, 0, 1)
    weighted = (steps * patches.borders[:, 3].repeat(2)[:, None])[:, :, None]
    spread, response = (sum_by(here, weighted * values[:, None], len(patches)) for values in (steps, changes))
    spread += np.eye(2) * (0.02 * np.trace(spread, axis1=1, axis2=2) + 1e-100)[:, None, None]
    fit = np.linalg.solve(spread, response)
    return np.linalg.eigvalsh(fit + fit.transpose(0, 2, 1))[:, 0] / 2


@fast_kernel
def _measure_thickness(centers: Array, normals: Array, areas: Array, thickness: Array) -> None:
    """The harmonic mean depth of the inner walls that each patch faces, like the shape diameter of Shapira et al.

    Each wall counts by its solid angle. That needs no rays, so it vectorises and works on clouds and open meshes,
    where an empty view counts as thick.
    """
    zero, prior = np.float32(0), np.float32(0.02)
    for i in range(len(areas)):
        seen, nearness = prior, prior / np.float32(_THICKEST)
        for j in range(len(areas)):
            x, y, z = centers[0, j] - centers[0, i], centers[1, j] - centers[1, i], centers[2, j] - centers[2, i]
            depth = max(-(x * normals[0, i] + y * normals[1, i] + z * normals[2, i]), zero)
            facing = max(x * normals[0, j] + y * normals[1, j] + z * normals[2, j], zero)
            inverse = np.float32(1) / (x * x + y * y + z * z + np.float32(0.3) * areas[j] + np.float32(1e-12))
            cone = depth * depth * inverse * inverse
            weight = areas[j] * facing * cone * cone
            seen, nearness = seen + weight * depth, nearness + weight
        thickness[i] = seen / nearness
