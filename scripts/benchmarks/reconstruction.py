"""Reconstruct beside Open3D's screened Poisson, on points sampled from real meshes.

python scripts/benchmarks/reconstruction.py speed | noise | memory MESH...
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import open3d
from timing import peak_memory, print_table, reset_peak_memory, timed

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import scanners
from eigenmesh.core.geometry.samples import Mesh
from eigenmesh.core.geometry.sampling import sample_by_area

Row = tuple[object, ...]
NOISES = (0.0012, 0.006)  # Of the diagonal.
DEPTHS = (6, 7, 8)
OCTREE_MARGIN = 1.1  # Open3D's cube is this much wider than the cloud.


def diagonal(mesh: Mesh) -> float:
    return float(np.linalg.norm(np.ptp(mesh[0], axis=0)))


def distance(first: Mesh, second: Mesh) -> float:
    """The mean from one surface to the other."""
    scene = open3d.t.geometry.RaycastingScene()
    scene.add_triangles(second[0].astype(np.float32), second[1].astype(np.uint32))
    return float(scene.compute_distance(sample_by_area(*first, 50_000).points.astype(np.float32)).numpy().mean())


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


def read_truth(path: Path) -> Mesh:
    shape = em.read_shape(path)
    surface = em.Surface(shape.vertices, shape.triangles)
    return surface.points, surface.triangles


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("meshes", type=Path, nargs="+")
    arguments = parser.parse_args()
    measure, header = TABLES[arguments.table]
    rows = ((path.stem, *row) for path in arguments.meshes for row in measure(read_truth(path)))
    print_table(("Mesh", *header), rows)


if __name__ == "__main__":
    main()
