"""Reconstruct beside Open3D's screened Poisson, on points sampled from real meshes.

python scripts/benchmarks/reconstruction.py speed | noise | memory MESH...
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import open3d
from accuracy import Row, distances, run_tables
from timing import peak_memory, reset_peak_memory, timed

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import scanners
from eigenmesh.core.geometry.samples import Mesh
from eigenmesh.core.geometry.sampling import sample_by_area

NOISES = (0.0012, 0.006)  # Of the diagonal.
DEPTHS = (6, 7, 8)
OCTREE_MARGIN = 1.1  # Open3D's cube is this much wider than the cloud.


def diagonal(mesh: Mesh) -> float:
    return float(np.linalg.norm(np.ptp(mesh[0], axis=0)))


def distance(first: Mesh, second: Mesh) -> float:
    """The mean from one surface to the other."""
    return float(distances(sample_by_area(*first, 50_000).points, second).mean())


def error(truth: Mesh, made: Mesh) -> float:
    """The mean distance both ways, in hundred-thousandths of the diagonal."""
    return (distance(truth, made) + distance(made, truth)) / 2 / diagonal(truth) * 1e5


def ours(points: Array, normals: Array | None, cell_size: float = 0.0) -> Mesh:
    made = em.reconstruct(points, normals, cell_size)
    return made.vertices, made.faces


def peer(points: Array, normals: Array, depth: int) -> Mesh:
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    cloud.normals = open3d.utility.Vector3dVector(normals)
    made = open3d.geometry.TriangleMesh.create_from_point_cloud_poisson(cloud, depth=depth)[0]
    return np.array(made.vertices), np.array(made.triangles)


def shuffled_samples(truth: Mesh, count: int) -> tuple[Array, Array]:
    scan = scanners.exact_samples(truth, count)
    return scan.points, scan.normals


def speed(truth: Mesh) -> Iterator[Row]:
    points, normals = shuffled_samples(truth, 1_000_000)
    cell_size = OCTREE_MARGIN * np.ptp(points, axis=0).max() / 2**9
    seconds, made = timed(partial(ours, points, normals, cell_size), 2)
    peer_seconds, peers = timed(partial(peer, points, normals, 9))
    yield seconds, peer_seconds, peer_seconds / seconds, error(truth, made), error(truth, peers)


def noise(truth: Mesh) -> Iterator[Row]:
    """We get no normals. Open3D gets the true ones, and its best depth."""
    points, normals = shuffled_samples(truth, 100_000)
    for share in NOISES:
        noisy = points + np.random.default_rng(1).normal(0, share * diagonal(truth), points.shape)
        own = error(truth, ours(noisy, None))
        best = min(error(truth, peer(noisy, normals, depth)) for depth in DEPTHS)
        yield share, own, best, own / best


def memory(truth: Mesh) -> Iterator[Row]:
    points, normals = shuffled_samples(truth, 10_000_000)
    reset_peak_memory()
    seconds, made = timed(partial(ours, points, normals))
    yield len(made[0]), seconds, peak_memory()


TABLES = {
    "speed": (speed, ("Seconds", "Open3D", "Times as fast", "Error", "Open3D")),
    "noise": (noise, ("Noise", "Error", "Open3D", "Ratio")),
    "memory": (memory, ("Vertices", "Seconds", "GB")),
}


if __name__ == "__main__":
    run_tables(__doc__, TABLES)
