"""Simulated scanners, for training, tests, benchmarks and pictures: what real sensors make of a known mesh.

Each takes a mesh that is wound outward, and returns a `Scan`. The same `seed`, a number or a generator, gives the same
scan. Noise is a standard deviation, in the unit that each docstring names.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..arrays import Array
from ..bulk import bulk_box
from ..vectors import row_products, unit_rows
from .measures import measure_triangles, sum_by
from .rays import RayCaster
from .samples import Mesh, isosurface, triangulate

Seed: TypeAlias = int | Generator

_GRAZING = 0.15  # The cosine below which a depth camera gets no return: about 81 degrees.
_DEPTH_JUMP = 8.0  # In pixel footprints. No triangle of a range image has a longer edge.
_WARP_PIXELS = 25  # The correlation length of a depth camera's calibration error.
_WAVES = 24  # Enough sine waves for a sum that looks Gaussian and has no direction.


@dataclass(frozen=True, eq=False)
class Scan:
    points: Array
    """(n, 3) what the scanner measured."""
    truth: Array
    """(n, 3) the place on the mesh that each point stands for."""
    normals: Array
    """(n, 3) the mesh's unit normals there, on the side that was seen. Zero for a stray point."""
    scanners: Array | None = None
    """(n, 3) where the sensor stood for each point, if it stood anywhere."""
    faces: Array = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """(m, 3) triangles, if the scanner gives a mesh: `points` make the noisy one and `truth` the clean one."""


@dataclass(frozen=True)
class Camera:
    """A depth camera. The defaults are a first Kinect's at about 0.8 m. Lengths are in pixel footprints."""

    columns: int = 640
    rows: int = 480
    field_of_view: float = 62.0
    """Across the columns, in degrees."""
    noise: float = 0.5
    """Along the ray, at the median depth. It is noise in disparity, so it grows with the square of the depth."""
    correlation: float = 1.5
    """The width in pixels of the Gaussian that blurs the noise; 0 leaves it white."""
    step: float = 1.5
    """Between the levels of disparity, at the median depth; 0 is continuous."""
    jitter: float = 0.0
    """How far to the side of its pixel each depth was really measured, which frays outlines."""
    warp: float = 0.0
    """A smooth error over tens of pixels, as calibration leaves."""


KINECT = Camera(jitter=0.5, warp=0.3)


def depth_camera(mesh: Mesh, eye: ArrayLike, target: ArrayLike, camera: Camera = KINECT, seed: Seed = 0) -> Scan:
    """One frame, with the triangles of its range image. Rows are level: +Z is up."""
    random, eye = default_rng(seed), np.asarray(eye, float)
    shape = camera.rows, camera.columns
    pitch = 2 * np.tan(np.radians(camera.field_of_view) / 2) / camera.columns
    right, down, forward = _camera_axes(np.subtract(target, eye))
    rows, columns = np.indices(shape).reshape(2, -1) - np.reshape(shape, (2, 1)) / 2
    rays = forward + pitch * (np.outer(columns, right) + np.outer(rows, down))
    measured = rays
    if camera.jitter:
        for axis in (right, down):
            measured = measured + np.outer(
                pitch * camera.jitter * _noise_image(random, shape, camera.correlation), axis
            )
    depths, normals = _look(mesh, eye, measured)
    seen = -row_products(normals, unit_rows(rays)) > _GRAZING
    depths, rays = depths[seen], rays[seen]
    errors = camera.noise * _noise_image(random, shape, camera.correlation)
    if camera.warp:
        errors += camera.warp * _noise_image(random, shape, _WARP_PIXELS)
    footprint = pitch / np.median(depths) if seen.any() else 1.0  # As a change of disparity.
    disparities = 1 / depths + footprint * errors[seen]
    if camera.step:
        disparities = np.round(disparities / (footprint * camera.step)) * (footprint * camera.step)
    points = eye + rays / np.maximum(disparities, 0.5 / depths)[:, None]
    truth = eye + measured[seen] * depths[:, None]
    faces = _range_image_faces(seen.reshape(shape), depths, pitch)
    return Scan(points, truth, normals[seen], np.tile(eye, (len(points), 1)), faces)


def spinning_lidar(
    mesh: Mesh,
    position: ArrayLike,
    *,
    rings: int = 32,
    steps: int = 1800,
    elevations: tuple[float, float] = (-25.0, 15.0),
    noise: float = 0.015,
    seed: Seed = 0,
) -> Scan:
    """One turn about +Z. Many `rings` and wide `elevations` (degrees) make a tripod scanner. `noise` is in range."""
    random = default_rng(seed)
    tilt = np.radians(np.linspace(*elevations, rings)).repeat(steps)
    turn = 2 * np.pi * (np.arange(steps) + random.random((rings, 1))).ravel() / steps
    rays = np.column_stack([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
    errors = noise * (
        random.normal(size=(rings, steps)) + 0.5 * random.normal(size=(rings, 1))
    )  # Each laser has a bias.
    return _ranged(mesh, np.tile(np.asarray(position, float), (len(rays), 1)), rays, errors.ravel())


def aerial_lidar(
    mesh: Mesh,
    *,
    spacing: float = 0.7,
    line_ratio: float = 2.0,
    swath: float = 30.0,
    noise: float = 0.04,
    seed: Seed = 0,
) -> Scan:
    """One strip along +Y, `swath` degrees wide. Scan lines are `line_ratio` times as far apart as their points."""
    random = default_rng(seed)
    low, high = bulk_box(mesh[0])
    along = np.arange(low[1], high[1], spacing * np.sqrt(line_ratio))
    across = np.arange(low[0], high[0], spacing / np.sqrt(line_ratio))
    x, y = np.meshgrid(across, along)
    y = y + random.normal(0, 0.15 * spacing, (len(along), 1))  # The aircraft pitches.
    altitude = high[2] + (high[0] - low[0]) / (2 * np.tan(np.radians(swath) / 2))
    origins = np.column_stack([np.full(x.size, (low[0] + high[0]) / 2), y.ravel(), np.full(x.size, altitude)])
    rays = unit_rows(np.column_stack([x.ravel(), y.ravel(), np.full(x.size, low[2])]) - origins)
    return _ranged(mesh, origins, rays, random.normal(0, noise, x.size))


def overlapping_passes(scans: Sequence[Scan], misalignment: float = 0.0, seed: Seed = 0) -> Scan:
    """Scans of one mesh as one cloud. Registration has left each off by about `misalignment`, a length."""
    random, placed = default_rng(seed), []
    for scan in scans:
        offsets = scan.points - scan.points.mean(axis=0)
        angle = misalignment / np.sqrt(row_products(offsets, offsets).mean())
        turn = Rotation.from_rotvec(random.normal(0, angle / 2, 3))
        placed.append(scan.points + turn.apply(offsets) - offsets + random.normal(0, misalignment / 2, 3))
    scanners = [scan.scanners for scan in scans if scan.scanners is not None]
    firsts = np.cumsum([0, *map(len, placed)])
    return Scan(
        np.vstack(placed),
        np.vstack([scan.truth for scan in scans]),
        np.vstack([scan.normals for scan in scans]),
        np.vstack(scanners) if len(scanners) == len(scans) else None,
        np.vstack([scan.faces + first for scan, first in zip(scans, firsts, strict=False)]),
    )


def exact_samples(mesh: Mesh, count: int, seed: Seed = 0) -> Scan:
    """`count` points, uniform over the area and shuffled, without noise."""
    random = default_rng(seed)
    _, areas, normals = _measure(mesh)
    chosen = random.permutation(np.repeat(np.arange(len(areas)), random.multinomial(count, areas / areas.sum())))
    points = np.einsum("ij,ijk->ik", random.dirichlet([1, 1, 1], count), mesh[0][mesh[1][chosen]])
    return Scan(points, points, normals[chosen])


def exact_vertices(mesh: Mesh) -> Scan:
    """The mesh itself, without noise."""
    _, areas, normals = _measure(mesh)
    vertex_normals = unit_rows(sum_by(mesh[1], normals * areas[:, None], len(mesh[0])))
    return Scan(mesh[0], mesh[0], vertex_normals, faces=mesh[1])


def white_noise(scan: Scan, noise: float, seed: Seed = 0) -> Scan:
    """With independent Gaussian noise, a length, on every coordinate."""
    return replace(scan, points=scan.points + default_rng(seed).normal(0, noise, scan.points.shape))


def photogrammetry(scan: Scan, noise: float, wavelength: float, *, patchiness: float = 0.5, seed: Seed = 0) -> Scan:
    """With the lumps that multi-view stereo and depth fusion leave: three octaves, the longest of this `wavelength`.

    `noise` is a length along the normal. Its logarithm varies by `patchiness`, as it does with a surface's texture.
    """
    random = default_rng(seed)
    octaves = [random_field(random, scan.truth, wavelength / 2**octave) / 2**octave for octave in range(3)]
    strength = noise * np.exp(patchiness * random_field(random, scan.truth, 10 * wavelength))
    heights = strength * np.sum(octaves, axis=0) / np.sqrt(1 + 1 / 4 + 1 / 16)
    return replace(scan, points=scan.points + heights[:, None] * scan.normals)


def voxel_stairs(mesh: Mesh, cell: ArrayLike, *, blocky: bool = False, seed: Seed = 0) -> Scan:
    """The contour of a binary volume of a closed mesh, as from CT. `cell` is one length, or one for each axis.

    A `blocky` contour is made of the voxels' own faces.
    """
    sizes = np.broadcast_to(np.asarray(cell, float), 3)
    low, high = bulk_box(mesh[0])
    middle = (low + high) / 2 + sizes * default_rng(seed).uniform(-0.5, 0.5, 3)
    reach = int(np.max((high - low) / sizes) / 2) + 3
    inside = _occupancy(((mesh[0] - middle) / sizes + reach, mesh[1]), 2 * reach + 1)

    def sign(nodes: Array) -> Array:
        return 0.5 - inside[tuple(np.moveaxis(np.rint(nodes).astype(int) + reach, -1, 0))]

    vertices, faces = isosurface(sign, 2 * reach, reach)
    points = middle + sizes * (np.floor(vertices) + 0.5 if blocky else vertices)
    dense = exact_samples(mesh, 4 * len(points), seed)
    nearest = KDTree(dense.points).query(points)[1]
    normals = dense.normals[nearest]
    heights = row_products(points - dense.points[nearest], normals)
    return Scan(points, points - heights[:, None] * normals, normals, faces=faces)


def with_strays(scan: Scan, share: float, distance: float, seed: Seed = 0) -> Scan:
    """With a `share` of the points thrown off by about `distance`: along their rays, if they have a scanner."""
    random = default_rng(seed)
    stray = random.random((len(scan.points), 1)) < share
    throws = random.normal(0, distance, scan.points.shape)
    if scan.scanners is not None:
        throws = throws[:, :1] * unit_rows(scan.points - scan.scanners)
    return replace(scan, points=scan.points + stray * throws, normals=scan.normals * ~stray)


def random_field(random: Generator, points: Array, wavelength: float) -> Array:
    """(n,) a random field of unit variance, whose waves are about `wavelength` long."""
    frequencies = random.normal(0, 2 * np.pi / wavelength / np.sqrt(3), (3, _WAVES))
    phases = (points - points[0]) @ frequencies + random.uniform(0, 2 * np.pi, _WAVES)
    return np.sin(phases.astype(np.float32)).sum(axis=1) * np.sqrt(2 / _WAVES)


def _measure(mesh: Mesh) -> tuple[Array, Array, Array]:
    return measure_triangles(np.ascontiguousarray(mesh[0], np.float64), np.ascontiguousarray(mesh[1], np.int32))


def _look(mesh: Mesh, origins: Array, rays: Array) -> tuple[Array, Array]:
    """How far each ray goes, and the normal that faces it there, which is zero for a miss."""
    distances, faces = RayCaster(*mesh).cast(origins, rays)
    normals = _measure(mesh)[2][faces] * (faces >= 0)[:, None]
    return distances, normals * -np.sign(row_products(normals, rays))[:, None]


def _ranged(mesh: Mesh, origins: Array, rays: Array, errors: Array) -> Scan:
    ranges, normals = _look(mesh, origins, rays)
    hit = np.isfinite(ranges)
    truth = origins[hit] + rays[hit] * ranges[hit, None]
    return Scan(truth + rays[hit] * errors[hit, None], truth, normals[hit], origins[hit])


def _camera_axes(view: Array) -> Array:
    """Right, down and forward. A camera that looks straight up or down has +Y at the top."""
    forward = unit_rows(view)
    right = unit_rows(np.cross(forward, [0, 0, 1] if forward[:2].any() else [0, 1, 0]))
    return np.array([right, np.cross(forward, right), forward])


def _noise_image(random: Generator, shape: tuple[int, int], correlation: float) -> Array:
    """Gaussian noise of unit variance, one value for each pixel in row order."""
    stride = max(int(correlation / 2), 1)  # A wide blur is made on a coarser grid.
    coarse = random.normal(size=(shape[0] // stride + 2, shape[1] // stride + 2))
    image = ndimage.gaussian_filter(coarse, correlation / stride, mode="wrap")
    if stride > 1:
        image = ndimage.zoom(image, stride, order=1)
    return image[: shape[0], : shape[1]].ravel() / np.sqrt(np.mean(image**2))


def _range_image_faces(seen: Array, depths: Array, pitch: float) -> Array:
    """Triangles between the `seen` (rows, columns) pixels, facing the camera, and none across a jump in depth."""
    index = np.where(seen, np.cumsum(seen).reshape(seen.shape) - 1, -1)
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]]).reshape(4, -1)
    quads = quads[:, quads.min(axis=0) >= 0]
    nearest, farthest = depths[quads].min(axis=0), depths[quads].max(axis=0)
    return triangulate(quads.T[farthest - nearest < _DEPTH_JUMP * pitch * nearest])


def _occupancy(mesh: Mesh, side: int) -> Array:
    """(side, side, side) whether each point with whole coordinates is inside, by the winding number along +Z."""
    caster, upward = RayCaster(*mesh), _measure(mesh)[2][:, 2]
    changes = np.zeros((side * side, side + 1), np.int16)
    lines = np.arange(side * side)
    origins = np.column_stack([*np.divmod(lines, side), np.zeros(len(lines))])
    while len(lines):
        distances, faces = caster.cast(origins, np.array([0.0, 0.0, 1.0]))
        hit = faces >= 0
        lines, origins = lines[hit], origins[hit]
        origins[:, 2] += distances[hit] + 1e-6
        changes[lines, np.ceil(origins[:, 2]).astype(int).clip(0, side)] -= np.sign(upward[faces[hit]]).astype(np.int16)
    return changes.cumsum(axis=1, dtype=np.int16)[:, :side].reshape(side, side, side) > 0
