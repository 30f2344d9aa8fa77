"""One level of the screened Poisson equation, on the bricks near the samples.

No matrix is stored. The outermost cells keep the values of the coarser level, so what is left to solve is local, and a
fixed number of conjugate gradient steps does it at any size.
"""

import numpy as np

from ..arrays import Array
from ..kernels import fast_kernel, inline, over_range
from ..vec3 import Vec3, length, row
from .bricks import AROUND, CELLS, OCTET, SIDE, GridField, distinct, locate, locate_steps, prolong, to_indices, to_keys
from .cell_samples import CellSamples

_STEPS = 9  # Twice as many move the surface by under a hundredth of a cell.
_LARGEST_AREA = 8.0  # In square cells. A sample for a wider area would be a spike on this level.
_FACES = np.array([4, 22, 10, 16, 12, 14])  # The entries of `AROUND` below and above a brick, along each axis.
_BRICK_GRAIN = 4000


def solve_band(samples: CellSamples, resolved: Array, screening: float, coarser: GridField) -> tuple[Array, Array]:
    """The sorted keys (n,) of the bricks near the `resolved` samples, and their values (n, 64)."""
    # The two bricks along each axis that lie nearest to a sample leave at least two cells on each side of it.
    first = distinct(to_keys(np.floor(samples.positions[resolved] / SIDE - 0.5)))
    keys = distinct(first[:, None] + OCTET)
    if not len(keys):
        return keys, np.empty((0, CELLS), np.float32)
    values = prolong(coarser, keys)
    system = _System(keys, samples, screening)
    residual, direction, image = system.right, np.zeros_like(values), np.empty_like(values)
    system.apply(values, image)
    product = system.step(1.0, direction, image, values, residual)
    previous = np.inf
    for _ in range(_STEPS):
        if product <= 0:
            break
        over_range(
            _update_direction,
            values.size,
            product / previous,
            *_flat(system.scales, residual, direction),
            grain=1 << 18,
        )
        stride = product / system.apply(direction, image)
        previous, product = product, system.step(stride, direction, image, values, residual)
    return keys, values


class _System:
    """The Laplacian of the bricks plus the screening of the samples in them, with a Jacobi preconditioner."""

    def __init__(self, keys: Array, samples: CellSamples, screening: float) -> None:
        around = locate_steps(keys, keys, AROUND)
        self.faces = np.ascontiguousarray(around[:, _FACES])
        homes = locate(keys, to_keys(np.floor(samples.positions / SIDE)))
        self.corners = np.empty((len(homes), 8), np.uint32)
        self.stencils = np.empty((len(homes), 4), np.float32)
        self.right = np.zeros((len(keys), CELLS), np.float32)
        self.scales = np.full((len(keys), CELLS), 6, np.float32)
        origins = SIDE * to_indices(keys)
        outputs = self.corners, self.stencils, *_flat(self.right, self.scales)
        count = _splat(*samples[:3], screening, homes, origins, around, np.empty(27, np.int64), *outputs)
        self.corners, self.stencils = self.corners[:count], self.stencils[:count]
        np.reciprocal(self.scales, out=self.scales)
        cubes = self.scales.reshape(-1, SIDE, SIDE, SIDE)
        for face, beyond in enumerate(self.faces.T):
            np.moveaxis(cubes, 1 + face // 2, 1)[beyond < 0, -(face % 2)] = 0
        np.maximum(self.faces, 0, out=self.faces)  # Only fixed cells read what is missing, so any brick will do.

    def apply(self, vector: Array, image: Array) -> float:
        """Write the matrix times `vector` into `image`, and return the product of the two."""
        flat = _flat(vector, image)
        product = sum(over_range(_apply_laplacian, len(vector), self.faces, *flat, grain=_BRICK_GRAIN))
        return product + _add_screening(self.corners, self.stencils, *flat)

    def step(self, stride: float, direction: Array, image: Array, values: Array, residual: Array) -> float:
        """Move along `direction`, and return the preconditioned square of the new residual."""
        flat = _flat(self.scales, direction, image, values, residual)
        return sum(over_range(_advance, values.size, stride, *flat, grain=1 << 18))


def _flat(*arrays: Array) -> tuple[Array, ...]:
    return tuple(array.reshape(-1) for array in arrays)


@inline
def _spline(offset: float) -> tuple[Vec3, Vec3]:
    """A quadratic B-spline at three cells, and its slope, for a point `offset` beyond the middle one's centre."""
    below, above = 0.5 - offset, 0.5 + offset
    return (below * below / 2, 0.75 - offset * offset, above * above / 2), (-below, -2 * offset, above)


@inline
def _trilinear(x: float, y: float, z: float, corner: int) -> float | np.float32:
    one = np.float32(1)
    return (x if corner & 4 else one - x) * (y if corner & 2 else one - y) * (z if corner & 1 else one - z)


@fast_kernel
def _splat(
    positions: Array,
    fluxes: Array,
    areas: Array,
    screening: float,
    homes: Array,
    origins: Array,
    around: Array,
    cells: Array,
    corners: Array,
    stencils: Array,
    right: Array,
    diagonal: Array,
) -> int:
    """Add the divergence of each sample in the band to `right`, list its trilinear stencil, and count those samples."""
    count = 0
    for sample in range(len(positions)):
        home = homes[sample]
        if home < 0:
            continue
        x = positions[sample, 0] - origins[home, 0]
        y = positions[sample, 1] - origins[home, 1]
        z = positions[sample, 2] - origins[home, 2]
        i, j, k = int(x), int(y), int(z)
        lowest = 0
        for slot in range(27):
            a, b, c = i + 3 + slot // 9, j + 3 + slot // 3 % 3, k + 3 + slot % 3
            brick = around[home, np.uint32((a >> 2) * 9 + (b >> 2) * 3 + (c >> 2))]
            cells[slot] = brick * CELLS + (a & 3) * 16 + (b & 3) * 4 + (c & 3)
            lowest = min(lowest, brick)
        if lowest < 0:
            continue
        x, y, z = x - i - 0.5, y - j - 0.5, z - k - 0.5
        share = min(1.0, _LARGEST_AREA / areas[sample])
        flux = row(fluxes, sample)
        (wx, dx), (wy, dy), (wz, dz) = _spline(x), _spline(y), _spline(z)
        for a in range(3):
            for b in range(3):
                across = share * (flux[0] * dx[a] * wy[b] + flux[1] * wx[a] * dy[b])
                along = share * flux[2] * wx[a] * wy[b]
                for c in range(3):
                    right[np.uint64(cells[9 * a + 3 * b + c])] += across * wz[c] + along * dz[c]
        first = 9 * (x >= 0) + 3 * (y >= 0) + (z >= 0)
        x, y, z = x + (x < 0), y + (y < 0), z + (z < 0)
        weight = screening * share * length(flux)
        stencils[count, 0], stencils[count, 1], stencils[count, 2], stencils[count, 3] = x, y, z, weight
        for corner in range(8):
            cell = cells[first + 9 * (corner >> 2) + 3 * (corner >> 1 & 1) + (corner & 1)]
            corners[count, corner] = cell
            diagonal[cell] += weight * _trilinear(x, y, z, corner)
        count += 1
    return count


@inline
def _neighbor(vector: Array, own: np.uint64, beyond: np.uint64, cell: int, stride: int, step: int) -> float:
    """The value one `step` along the axis with that `stride`, which may lie in the brick that starts at `beyond`."""
    if 0 <= cell // stride % SIDE + step < SIDE:
        return vector[own + np.uint64(cell + step * stride)]
    return vector[beyond + np.uint64(cell - step * stride * (SIDE - 1))]


@fast_kernel
def _apply_laplacian(start: int, stop: int, faces: Array, vector: Array, image: Array) -> float:
    product = 0.0
    for brick in range(start, stop):
        own = np.uint64(brick * CELLS)
        west, east = np.uint64(faces[brick, 0] * CELLS), np.uint64(faces[brick, 1] * CELLS)
        south, north = np.uint64(faces[brick, 2] * CELLS), np.uint64(faces[brick, 3] * CELLS)
        down, up = np.uint64(faces[brick, 4] * CELLS), np.uint64(faces[brick, 5] * CELLS)
        total = np.float32(0)
        for x in range(SIDE):
            for y in range(SIDE):
                for z in range(SIDE):
                    cell = 16 * x + 4 * y + z
                    near = _neighbor(vector, own, west, cell, 16, -1) + _neighbor(vector, own, east, cell, 16, 1)
                    near += _neighbor(vector, own, south, cell, 4, -1) + _neighbor(vector, own, north, cell, 4, 1)
                    near += _neighbor(vector, own, down, cell, 1, -1) + _neighbor(vector, own, up, cell, 1, 1)
                    value = vector[own + np.uint64(cell)]
                    result = np.float32(6) * value - near
                    image[own + np.uint64(cell)] = result
                    total += value * result
        product += float(total)
    return product


@fast_kernel
def _add_screening(corners: Array, stencils: Array, vector: Array, image: Array) -> float:
    product = 0.0
    for sample in range(len(corners)):
        x, y, z = stencils[sample, 0], stencils[sample, 1], stencils[sample, 2]
        value = np.float32(0)
        for corner in range(8):
            value += _trilinear(x, y, z, corner) * vector[corners[sample, corner]]
        force = stencils[sample, 3] * value
        for corner in range(8):
            image[corners[sample, corner]] += _trilinear(x, y, z, corner) * force
        product += float(force * value)
    return product


@fast_kernel
def _update_direction(start: int, stop: int, share: float, scales: Array, residual: Array, direction: Array) -> None:
    for cell in range(np.uint64(start), np.uint64(stop)):
        direction[cell] = scales[cell] * residual[cell] + np.float32(share) * direction[cell]


@fast_kernel
def _advance(
    start: int, stop: int, stride: float, scales: Array, direction: Array, image: Array, values: Array, residual: Array
) -> float:
    product = np.float32(0)
    for cell in range(np.uint64(start), np.uint64(stop)):
        values[cell] += np.float32(stride) * direction[cell]
        residual[cell] -= np.float32(stride) * image[cell]
        product += scales[cell] * residual[cell] * residual[cell]
    return float(product)
