"""Point-cloud normals beside Open3D, MeshLab and point-cloud-utils.

python scripts/benchmarks/normals.py speed [--oriented]
python scripts/benchmarks/normals.py methods | density | memory
python scripts/benchmarks/normals.py accuracy DATA/meshes [--peers]
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from timing import peak_memory, print_table, timed

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples

MILLION = 1_000_000
SHAPES = ("armadillo.obj", "fandisk.obj", "rocker-arm.obj", "nefertiti.obj", "sword*.obj", "gears.stl")
NOISES = (0.0, 0.0012, 0.006, 0.012)
COUNTS = (30, 128, 192, 256)
METHODS = ("pca", "weighted", "robust", "learned")


def scatter(vertices: Array, faces: Array, count: int, noise: float = 0.0, seed: int = 1) -> tuple[Array, Array]:
    """Shuffled uniform samples with Gaussian noise, as a share of the diagonal, and their true normals."""
    random, corners = np.random.default_rng(seed), vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    chosen = random.choice(len(faces), count, p=areas / areas.sum())
    points = np.einsum("ij,ijk->ik", random.dirichlet([1, 1, 1], count), corners[chosen])
    points += random.normal(0, noise * np.linalg.norm(np.ptp(vertices, axis=0)), points.shape)
    return points, normals[chosen] / areas[chosen, None]


def scan(count: int, noise: float = 1e-4, seed: int = 1) -> tuple[Array, Array]:
    return scatter(*samples.creature(), count, noise, seed)


def degrees(normals: Array, truth: Array) -> Array:
    return np.degrees(
        np.arctan2(np.linalg.norm(np.cross(normals, truth), axis=1), np.abs((normals * truth).sum(axis=1)))
    )


def rms(normals: Array, truth: Array) -> float:
    return float(np.sqrt(np.mean(degrees(normals, truth) ** 2)))


def outward(normals: Array, truth: Array) -> float:
    return float(100 * np.mean((normals * truth).sum(axis=1) > 0))


def by_eigenmesh(points: Array, orient: bool) -> tuple[float, Array]:
    return timed(lambda: em.estimate_normals(points, method="pca", neighbors=30, orient=orient).normals, 3)


def by_open3d(points: Array, orient: bool) -> tuple[float, Array]:
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    seconds = timed(lambda: cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(30)))[0]
    if orient:
        seconds += timed(lambda: cloud.orient_normals_consistent_tangent_plane(10))[0]
    return seconds, np.asarray(cloud.normals)


def by_meshlab(points: Array, orient: bool) -> tuple[float, Array]:
    """It always orients: with `flipflag` only toward a viewpoint, which costs nothing."""
    import pymeshlab

    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(points))
    seconds = timed(lambda: meshes.compute_normal_for_point_clouds(k=30, flipflag=not orient))[0]
    return seconds, meshes.current_mesh().vertex_normal_matrix()


def by_point_cloud_utils(points: Array, orient: bool) -> tuple[float, Array]:
    import point_cloud_utils

    return timed(lambda: point_cloud_utils.estimate_point_cloud_normals_knn(points, 30)[1])


PEERS = {"Open3D": by_open3d, "MeshLab": by_meshlab, "point-cloud-utils": by_point_cloud_utils}


def speed(oriented: bool) -> Iterator[list[Any]]:
    points, truth = scan(MILLION)
    orders = (
        {"shuffled": np.arange(MILLION)}
        if oriented
        else {"shuffled": np.arange(MILLION), "ordered": KDTree(points).indices}
    )
    for name, order in orders.items():
        ours, normals = by_eigenmesh(points[order], oriented)
        yield [name, "Eigenmesh", ours, 1.0, "", outward(normals, truth[order]) if oriented else ""]
        for peer in ("MeshLab", "Open3D") if oriented else PEERS:
            seconds, theirs = PEERS[peer](points[order], oriented)
            same = f"{100 * np.mean(degrees(normals, theirs) < 0.01):.3f}"
            yield [name, peer, seconds, seconds / ours, same, outward(theirs, truth[order]) if oriented else ""]


def methods() -> Iterator[list[Any]]:
    clouds = [
        scan(count, noise)[0] for count, noise in ((100_000, 0.006), (100_000, 1e-4), (MILLION, 1e-4), (MILLION, 0.002))
    ]
    for method in METHODS:
        em.estimate_normals(clouds[0][:5000], method=method)
        yield [method, *(timed(partial(em.estimate_normals, points, method=method))[0] for points in clouds)]


def sweep(count: int) -> Array:
    """A spinning 128-beam scanner in a street."""
    turn, tilt = np.meshgrid(
        np.linspace(0, 2 * np.pi, count // 128, endpoint=False), np.radians(np.linspace(-40, 8, 128))
    )
    rays = np.stack([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)], axis=-1).reshape(-1, 3)
    ranges = 1 / np.maximum(np.abs(rays[:, :2] / [120, 9]).max(axis=1), -rays[:, 2] / 1.7)
    return rays * (ranges + np.random.default_rng(0).normal(0, 0.005, len(rays)))[:, None]


def density() -> Iterator[list[Any]]:
    even, random = scan(MILLION)[0], np.random.default_rng(0)
    half = even[: MILLION // 2]
    clouds = {
        "even": even,
        "LiDAR sweep": sweep(MILLION),
        "half the points in 50 heaps": np.vstack([half, half[:50].repeat(10_000, axis=0)]),
        "half in heaps with 1e-7 of jitter": np.vstack(
            [half, half[:50].repeat(10_000, axis=0) + random.normal(0, 1e-7, half.shape)]
        ),
        "half in a copy 10,000 times smaller": np.vstack([half, half * 1e-4]),
        "1% strays up to a million sizes away": np.vstack(
            [even[10_000:], random.normal(size=(10_000, 3)) * 10 ** random.uniform(0, 6, (10_000, 1))]
        ),
    }
    times = {name: by_eigenmesh(random.permutation(points), False)[0] for name, points in clouds.items()}
    return ([name, seconds, seconds / times["even"]] for name, seconds in times.items())


def memory() -> Iterator[list[Any]]:
    """The peak is the whole process's, so the sizes rise."""
    em.estimate_normals(scan(5000)[0], method="pca", neighbors=30)
    for millions, orientations in ((2, [False]), (20, [False, True])):
        points = np.empty((millions * MILLION, 3))
        for seed, part in enumerate(np.split(points, 2 * millions)):
            part[:] = scan(len(part), seed=seed)[0]
        for orient in orientations:
            seconds = timed(partial(em.estimate_normals, points, method="pca", neighbors=30, orient=orient))[0]
            yield [f"{len(points):,}", orient, seconds, peak_memory()]


def best_possible_outward(vertices: Array, faces: Array, points: Array, truth: Array, noise: float) -> float:
    """The score of one who knows the mesh and the noise: noise that crosses a wall hides which side a point is from."""
    clean, normals = scatter(vertices, faces, 100_000, seed=2)
    distances, near = KDTree(clean).query(points[:2000], 600)
    chances = np.exp(-0.5 * (distances / (noise * np.linalg.norm(np.ptp(vertices, axis=0)))) ** 2)
    return outward(np.einsum("ij,ijk->ik", chances, normals[near]), truth[:2000])


def accuracy(folder: Path, with_peers: bool) -> None:
    """The PCPNet protocol. Errors are RMS unsigned angles in degrees."""
    errors: dict[str, list[float]] = {}
    facing = []
    for pattern in SHAPES:
        shape = em.read_shape(path := next(folder.rglob(pattern)))
        for noise in NOISES:
            points, truth = scatter(shape.vertices, shape.triangles, 100_000, noise)
            runs = {f"pca, {count}": {"method": "pca", "neighbors": count} for count in COUNTS}
            for name, options in (runs | {method: {"method": method} for method in METHODS}).items():
                normals = em.estimate_normals(
                    points, orient=name == "learned" and noise in (0, 0.006), **options
                ).normals
                errors.setdefault(name, []).append(rms(normals, truth))
            if noise in (0, 0.006):
                limit = best_possible_outward(shape.vertices, shape.triangles, points, truth, noise) if noise else 100.0
                peers = [outward(PEERS[peer](points, True)[1], truth) for peer in ["MeshLab"] * with_peers]
                facing.append(
                    [path.stem, f"{noise:.1%}", outward(normals, truth), limit, *(max(p, 100 - p) for p in peers)]
                )
    table = {name: np.reshape(values, (len(SHAPES), len(NOISES))) for name, values in errors.items()}
    best = min(values.mean() for name, values in table.items() if "," in name)
    header = [f"{noise:.2%}" for noise in NOISES]
    print_table(
        ["method", *header, "mean", "ratio"],
        ([name, *e.mean(axis=0), e.mean(), e.mean() / best] for name, e in table.items()),
    )
    print_table(["learned", *header], ([name, *row] for name, row in zip(SHAPES, table["learned"], strict=True)))
    print_table(["shape", "noise", "% outward", "best possible", *["MeshLab"] * with_peers], facing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["speed", "methods", "density", "memory", "accuracy"])
    parser.add_argument("meshes", type=Path, nargs="?", help="for accuracy: a folder that holds " + ", ".join(SHAPES))
    parser.add_argument("--oriented", action="store_true", help="for speed: orient the normals too")
    parser.add_argument("--peers", action="store_true", help="for accuracy: also orient with MeshLab")
    arguments = parser.parse_args()
    if arguments.part == "accuracy":
        accuracy(arguments.meshes or parser.error("accuracy needs the folder of meshes"), arguments.peers)
    elif arguments.part == "speed":
        print_table(
            ["points", "tool", "seconds", "times ours", "% within 0.01 degrees", "% outward"], speed(arguments.oriented)
        )
    elif arguments.part == "methods":
        print_table(
            ["seconds", "100,000, 0.6% noise", "100,000, 0.01%", "1,000,000, 0.01%", "1,000,000, 0.2%"], methods()
        )
    elif arguments.part == "density":
        print_table(["a million points", "seconds", "times even"], density())
    else:
        print_table(["points", "oriented", "seconds", "peak GB"], memory())


if __name__ == "__main__":
    main()
