"""The lines that smoothing must not cross: marked and sharp edges, open borders, and edges where sheets meet."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from ..arrays import Array
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..kernels import fast_kernel, over_range
from .region import Region

_GENTLEST = np.radians(32)  # The least turn of a crease that nobody marked.
_OVER_ROUGHNESS = 9.0  # Noise turns an edge this many times the roughness about once in a thousand.
_FEWEST_EDGES, _EDGES_PER_RADIAN = 6, 100  # The rougher the surface, the longer the chains that chance makes.


class Creases(NamedTuple):
    edges: Array
    """(k, 2) points, the lower first, in ascending order."""
    fixed: Array
    """(N,) whether each point lies on one of the edges."""
    slack: Array
    """(N,) how far such a point may move as its line is smoothed along itself."""


def find_creases(region: Region, search: bool, sharp_angle: float = 180, hold_borders: bool = True) -> Creases:
    """The region's marks and borders, edges over `sharp_angle` degrees and, if `search`, the plainly sharp ones."""
    surface, count = region.surface, len(region.surface.points)
    slack, lines = np.zeros(count), [region.marks]
    if not surface.is_cloud:
        if search:
            key = ("plain creases", region.spacing)
            found, room = surface.remember(key, lambda: _plain_creases(surface, region.spacing))
            lines.append(found)
            slack[found] = room
        if sharp_angle < 180:
            sharp = surface.triangle_edges[_turns(surface)[0] > np.radians(sharp_angle)]
            lines.append(surface.edges[sharp[surface.real_edges[sharp]]])
            slack[lines[-1]] = np.inf
        slack[region.marks] = np.inf
        unpaired = np.flatnonzero(surface.edge_uses != 2)
        lines.append(surface.edges[unpaired])
        slack[lines[-1]] = np.inf
        if hold_borders:
            slack[surface.edges[unpaired[surface.edge_uses[unpaired] == 1]]] = 0
    edges = np.concatenate(lines).astype(np.int64)
    edges = np.column_stack(np.divmod(np.unique(edges.min(axis=1) * count + edges.max(axis=1)), count))
    fixed = np.zeros(count, bool)
    fixed[edges] = True
    return Creases(edges.astype(np.int32), fixed, np.where(region.selected, slack, 0))


def _turns(surface: Surface) -> tuple[Array, Array]:
    """The angle between the normals across each side (M, 3), 0 where there is no twin; and each triangle's least."""

    def measure() -> tuple[Array, Array]:
        each, least = np.empty(surface.twins.shape, np.float32), np.empty(len(surface.twins), np.float32)
        over_range(_cosines, len(each), surface.triangle_normals, surface.twins, each, least)
        return np.arccos(each, out=each), np.arccos(least, out=least)

    return surface.remember("turns", measure)


@fast_kernel
def _cosines(start: int, stop: int, normals: Array, twins: Array, cosines: Array, greatest: Array) -> None:
    for t in range(start, stop):
        greatest[t] = -1
        for k in range(3):
            cosines[t, k], other = 1, twins[t, k] // 3
            if other >= 0:
                dot = (
                    normals[t, 0] * normals[other, 0]
                    + normals[t, 1] * normals[other, 1]
                    + normals[t, 2] * normals[other, 2]
                )
                cosines[t, k] = min(max(dot, -1.0), 1.0)
                greatest[t] = max(greatest[t], cosines[t, k])


def _plain_creases(surface: Surface, spacing: float) -> tuple[Array, Array]:
    """Chains of edges (k, 2) far sharper than the surface around them, and (k, 2) the noise at their ends.

    A triangle beside a true crease is flat with at least one neighbour, so its least turn measures roughness alone.
    """
    (turns, own), twins, count = _turns(surface), surface.twins.ravel(), len(surface.points)
    sides = np.flatnonzero((turns > np.maximum(3 * own, _GENTLEST)[:, None]).ravel())
    sides = sides[(twins[sides] > sides) & (turns.ravel()[sides] > 3 * own[twins[sides] // 3])]
    if not len(sides):
        return np.empty((0, 2), np.int32), np.empty((0, 2))
    uses, roughness = sum_by(surface.triangles, np.ones(len(own)), count), sum_by(surface.triangles, own, count)
    roughness = (roughness / uses).astype(np.float32)
    roughness = sum_by(surface.triangles, np.einsum("ij->i", roughness[surface.triangles]), count) / (3 * uses)
    ids = surface.triangle_edges.ravel()[sides]
    edges, lengths = surface.edges[ids], surface.halfedge_lengths.ravel()[sides]
    kept = surface.real_edges[ids] & (turns.ravel()[sides] > _OVER_ROUGHNESS * roughness[edges].mean(axis=1))
    # Short creases a few edges apart all over are the stairs of a voxel model: the very bumps to remove.
    short = kept & (lengths < 2.2 * spacing)
    if lengths[short].sum() * spacing > 0.4 * surface.area and surface.area > 700 * spacing**2:
        kept &= ~short
    edges, lengths = edges[kept], lengths[kept]
    chains = label_chains(edges, count)[edges[:, 0]]
    fewest = (
        _FEWEST_EDGES
        + _EDGES_PER_RADIAN * np.bincount(chains, roughness[edges[:, 0]])[chains] / np.bincount(chains)[chains]
    )
    long = np.maximum(np.bincount(chains), np.bincount(chains, lengths) / spacing)[chains] >= fewest
    edges = edges[long]
    # Where a quarter of the triangles are flat with a neighbour, the mesh is clean and its creases are exact.
    return edges, 4 * spacing * np.minimum(roughness[edges], 3 * np.quantile(own, 0.25))


def label_chains(edges: Array, count: int) -> Array:
    """(count,) the connected piece of each point under (k, 2) `edges`. Points on none share the last label."""
    members, ends = np.unique(edges, return_inverse=True)
    graph = coo_array((np.ones(len(edges)), ends.reshape(-1, 2).T), shape=(len(members),) * 2)
    found, labels = csgraph.connected_components(graph, directed=False)
    chains = np.full(count, found)
    chains[members] = labels
    return chains
