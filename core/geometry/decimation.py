"""Collapsing edges, so that a dense mesh costs little more to describe than a light one."""

import numpy as np

from ..arrays import Array
from ..kernels import inline, kernel
from ..vectors import unit_rows
from .halfedges import connect
from .measures import measure_triangles, sum_by


def decimate(points: Array, triangles: Array, count: int) -> tuple[Array, Array]:
    """The same surface with about `count` points, or as few as keep its topology. Bent places stay finer."""
    points = points.copy()
    while len(points) > count:
        edges, _, _, uses = connect(triangles, len(points))
        _, areas, normals = measure_triangles(points, triangles)
        facing = unit_rows(sum_by(triangles, normals * areas[:, None], len(points)))
        border = np.zeros(len(points), bool)
        border[edges[uses != 2]] = True
        costs, starts = np.empty(len(edges), np.float32), np.zeros(len(points) + 2, np.int32)
        around = np.empty(triangles.size, np.int32)
        _prepare(points, triangles, edges, facing, costs, starts, around)
        # Going through the cheaper half in memory order is several times faster than in order of cost.
        share = min(0.5, 1.5 * (1 - count / len(points)) + 0.05)
        cheap = np.flatnonzero(costs <= np.quantile(costs[:: len(costs) // 20_000 + 1], share))
        cheap = cheap[np.argsort(costs[cheap])] if len(points) < 30_000 else cheap
        targets, marks = np.arange(len(points), dtype=np.int32), np.full(len(points), -1)
        done = _collapse(points, triangles, edges[cheap], uses[cheap], border, starts, around, targets, marks, count)
        a, b, c = (merged := targets[triangles]).T
        kept = targets == np.arange(len(points))
        points, triangles = points[kept], (np.cumsum(kept, dtype=np.int32) - 1)[merged[(a != b) & (b != c) & (c != a)]]
        if done < 0.02 * len(points):
            break
    return points, triangles


@kernel
def _prepare(
    points: Array, triangles: Array, edges: Array, facing: Array, costs: Array, starts: Array, around: Array
) -> None:
    """Each edge's cost, and the triangles around each point."""
    for e in range(len(edges)):
        a, b = edges[e, 0], edges[e, 1]
        square, bend = 0.0, 0.15
        for k in range(3):
            square += (points[a, k] - points[b, k]) ** 2
            bend += (facing[a, k] - facing[b, k]) ** 2
        costs[e] = square * bend
    for t in range(len(triangles)):
        for k in range(3):
            starts[triangles[t, k] + 2] += 1
    for v in range(2, len(starts)):
        starts[v] += starts[v - 1]
    for t in range(len(triangles)):
        for k in range(3):
            around[starts[triangles[t, k] + 1]] = t
            starts[triangles[t, k] + 1] += 1


@kernel
def _collapse(
    points: Array,
    triangles: Array,
    edges: Array,
    uses: Array,
    border: Array,
    starts: Array,
    around: Array,
    targets: Array,
    marks: Array,
    count: int,
) -> int:
    """Each point takes part once at most, so its list of triangles holds as long as corners go through `targets`."""
    taken, fan, done = np.zeros(len(points), np.bool_), np.empty((128, 3), np.int32), 0
    for e in range(len(edges)):
        a, b = edges[e, 0], edges[e, 1]
        if taken[a] or taken[b] or uses[e] > 2 or (border[a] and border[b] and uses[e] != 1):
            continue
        if starts[a + 1] - starts[a] + starts[b + 1] - starts[b] > len(fan):
            continue
        size, shared = 0, 0
        for end in (a, b):
            for slot in range(starts[end], starts[end + 1]):
                t = around[slot]
                k = 0 if triangles[t, 0] == end else 1 if triangles[t, 1] == end else 2
                u, v = targets[triangles[t, (k + 1) % 3]], targets[triangles[t, (k + 2) % 3]]
                for other in (u, v):
                    shared += end == b and marks[other] == e
                    marks[other] = e if end == a else -1
                if u != v and u != a and u != b and v != a and v != b:
                    fan[size, 0], fan[size, 1], fan[size, 2] = end, u, v
                    size += 1
        # More common neighbours than triangles on the edge would pinch a tube shut; a smaller fan is a last scrap.
        if shared != uses[e] or size <= uses[e]:
            continue
        x, y, z = _place(points, fan, size, a, b, border[a], border[b])
        if not _folds(points, fan, size, x, y, z):
            points[a, 0], points[a, 1], points[a, 2] = x, y, z
            targets[b], taken[a], taken[b] = a, True, True
            done += 1
            if len(points) - done <= count:
                break
    return done


@inline
def _normal(points: Array, x: float, y: float, z: float, u: int, v: int) -> tuple[float, float, float]:
    ux, uy, uz = points[u, 0] - x, points[u, 1] - y, points[u, 2] - z
    vx, vy, vz = points[v, 0] - x, points[v, 1] - y, points[v, 2] - z
    return uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx


@inline
def _place(points: Array, fan: Array, size: int, a: int, b: int, holds_a: bool, holds_b: bool) -> tuple[float, ...]:
    """The place nearest to the planes around the edge, which keeps creases and volume. A border stays on itself."""
    share = 0.5 if holds_a == holds_b else 1.0 if holds_b else 0.0
    x = points[a, 0] + share * (points[b, 0] - points[a, 0])
    y = points[a, 1] + share * (points[b, 1] - points[a, 1])
    z = points[a, 2] + share * (points[b, 2] - points[a, 2])
    if holds_a or holds_b:
        return x, y, z
    xx = xy = xz = yy = yz = zz = rx = ry = rz = 0.0
    for i in range(size):
        px, py, pz = points[fan[i, 0], 0], points[fan[i, 0], 1], points[fan[i, 0], 2]
        nx, ny, nz = _normal(points, px, py, pz, fan[i, 1], fan[i, 2])
        gap = nx * (px - x) + ny * (py - y) + nz * (pz - z)
        xx, xy, xz, yy, yz, zz = xx + nx * nx, xy + nx * ny, xz + nx * nz, yy + ny * ny, yz + ny * nz, zz + nz * nz
        rx, ry, rz = rx + gap * nx, ry + gap * ny, rz + gap * nz
    pull = 0.01 * (xx + yy + zz) + 1e-60
    xx, yy, zz = xx + pull, yy + pull, zz + pull
    ax, bx, cx = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    by, cy, cz = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    scale = 1 / (xx * ax + xy * bx + xz * cx)
    return (
        x + scale * (ax * rx + bx * ry + cx * rz),
        y + scale * (bx * rx + by * ry + cy * rz),
        z + scale * (cx * rx + cy * ry + cz * rz),
    )


@inline
def _folds(points: Array, fan: Array, size: int, x: float, y: float, z: float) -> bool:
    """Whether moving the fan's centre there would turn a triangle over, or flatten it."""
    for i in range(size):
        end, u, v = fan[i, 0], fan[i, 1], fan[i, 2]
        ax, ay, az = _normal(points, points[end, 0], points[end, 1], points[end, 2], u, v)
        bx, by, bz = _normal(points, x, y, z, u, v)
        if ax * bx + ay * by + az * bz <= 0.02 * (ax * ax + ay * ay + az * az):
            return True
    return False
