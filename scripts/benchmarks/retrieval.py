"""Shape search: its scores, and the speed of describing, indexing, fitting and querying.

python scripts/benchmarks/retrieval.py scores POSES MAN_MADE PRINCETON SHREC
python scripts/benchmarks/retrieval.py describe MESH...    beside LaPy's Shape-DNA
python scripts/benchmarks/retrieval.py index FOLDER        the whole command, from a cold start
python scripts/benchmarks/retrieval.py large [COUNT]       fitting and querying a generated library
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from generated_shapes import figure
from scipy.io import loadmat
from scipy.spatial.transform import Rotation
from timing import peak_memory, print_table, reset_peak_memory, timed

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples
from eigenmesh.core.retrieval import storage
from eigenmesh.core.retrieval.library import prepare_asset

CLASS_SIZE, CATEGORY_SIZE = 12, 20
HALVES = ("man-made, tuned", "man-made, held out")


class Labelled(NamedTuple):
    collection: str
    label: str
    path: Path


def labelled_files(folders: list[Path]) -> list[Labelled]:
    """The folders are those of the poses, the man-made classes, Princeton's ID.off files and SHREC'11."""
    poses, man_made, princeton, shrec = folders
    files = [Labelled("poses", re.sub(r"\d", "", path.stem), path) for path in sorted(poses.glob("*.mat"))]
    for number, folder in enumerate(sorted(man_made.iterdir())):
        paths = sorted(folder.glob("*.obj"))
        drawn = sorted(np.random.default_rng(0).permutation(len(paths))[:CLASS_SIZE])
        files += [Labelled(HALVES[number % 2], folder.name, paths[place]) for place in drawn]
    odd = sorted(number for path in princeton.glob("*.off") if (number := int(path.stem)) % 2)
    files += [Labelled("Princeton", str((n - 1) // CATEGORY_SIZE), princeton / f"{n}.off") for n in odd]
    return files + [Labelled("SHREC'11", path.parent.name, path) for path in sorted(shrec.glob("*/*.obj"))]


def turned_features(path: Path, seed: int) -> em.ShapeFeatures:
    if path.suffix == ".mat":
        mesh = loadmat(path, simplify_cells=True)["surface"]
        vertices, faces = np.column_stack([mesh[axis] for axis in "XYZ"]), mesh["TRIV"].astype(int) - 1
    else:
        shape = em.read_shape(path)
        vertices, faces = shape.vertices, shape.triangles
    return em.extract_features(em.Surface(Rotation.random(None, seed).apply(vertices), faces))


def scores(folders: list[Path]) -> None:
    files = labelled_files(folders)
    print_scores(files, [turned_features(file.path, seed) for seed, file in enumerate(files)])


def print_scores(files: list[Labelled], shapes: list[em.ShapeFeatures]) -> None:
    """NN / first tier of each collection as a library of its own, and of all in one. No two share a class."""
    collections = np.array([file.collection for file in files])
    classes = np.array([file.collection + file.label for file in files])
    libraries = {name: collections == name for name in dict.fromkeys(collections)}
    libraries |= {"man-made, all": np.isin(collections, HALVES), "mixed": np.ones(len(files), bool)}
    columns = [score_methods(list(compress(shapes, kept)), classes[kept]) for kept in libraries.values()]
    print_table(["method", *libraries], ([method, *(column[method] for column in columns)] for method in columns[0]))
    print()
    kept = libraries[HALVES[1]]
    heading = ["8 subsets with", "NN", "NN re-ranked", "FT", "FT re-ranked", "least gain"]
    print_table(heading, uneven(list(compress(shapes, kept)), classes[kept]))


def score_methods(shapes: list[em.ShapeFeatures], classes: Array) -> dict[str, str]:
    results = em.evaluate_retrieval(shapes, classes, views=True)
    return {name: f"{score.nearest_neighbor:.3f} / {score.first_tier:.3f}" for name, score in results.items()}


def uneven(shapes: list[em.ShapeFeatures], classes: Array) -> Iterator[list[str]]:
    """Re-ranking is flattered by classes of equal size, so it is also tried on subsets, each with its own model."""
    random, names = np.random.default_rng(7), np.unique(classes)
    for title, sizes in ("classes of 2 to all", [2, 2, 3, 4, 6, 99, 99]), ("most classes alone", [1, 1, 1, 3, 99]):
        rows = []
        for _ in range(8):
            kept = np.hstack([random.permutation(np.flatnonzero(classes == c))[: random.choice(sizes)] for c in names])
            result = em.evaluate_retrieval([shapes[place] for place in kept], classes[kept])
            rows.append(
                [getattr(result[m], s) for s in ("nearest_neighbor", "first_tier") for m in ("fused", "default")]
            )
        yield [title, *(f"{mean:.3f}" for mean in np.mean(rows, axis=0)), f"{min(r[3] - r[2] for r in rows):+.3f}"]


def describe(paths: list[Path]) -> None:
    from lapy import TriaMesh, shapedna

    def rows() -> Iterator[list[str | float]]:
        for path in paths:
            shape = em.read_shape(path)
            mesh = shape.vertices, shape.triangles
            ours, _ = timed(lambda mesh=mesh: em.describe(em.Surface(*mesh)), 3)
            theirs, _ = timed(lambda mesh=mesh: shapedna.compute_shapedna(TriaMesh(*mesh), k=50), 2)
            yield [path.name, f"{len(shape.vertices):,}", ours, theirs, theirs / ours]

    em.describe(em.Surface(*samples.creature(80)))
    print_table(["mesh", "vertices", "describe (s)", "LaPy (s)", "ratio"], rows())


def index(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "library.db")
        command = [sys.executable, "-m", "eigenmesh", "index", str(folder), "--library", str(library)]
        first, again = (timed(lambda: subprocess.run(command, check=False, capture_output=True))[0] for _ in range(2))
        count = em.Library(library).count()
        row = [count, first, count / first, again, library.stat().st_size / count / 1e3]
    print_table(["assets", "seconds", "a second", "unchanged (s)", "kB an asset"], [row])


def fill(library: em.Library, count: int) -> None:
    """Describing that many shapes would take an hour, so 100 are described, and their features disturbed."""
    assets = [prepare_asset(em.Surface(*figure(1000 + number // 2, number, 40))) for number in range(100)]
    random = np.random.default_rng(0)
    library.create()
    with storage.writing(library.path) as database:
        database.execute("INSERT INTO folders VALUES (1, ?, ?)", (b".", bytes(library.path.parent)))
        for number in range(count):
            asset = assets[number % len(assets)]
            shape = em.ShapeFeatures.from_bytes(asset["features"])
            arrays = {name: value for name, value in vars(shape).items() if isinstance(value, np.ndarray)}
            shape = replace(shape, **{name: a * random.normal(1, 0.05, a.shape[-1]) for name, a in arrays.items()})
            database.execute("INSERT INTO files VALUES (?, 1, ?, 0, 0, 0, '', '', 2)", (number, b"%d.obj" % number))
            database.execute("INSERT INTO assets VALUES (?, ?, '', 'file', '[]')", (number, number))
            database.execute("INSERT INTO features VALUES (?, ?, ?)", (number, shape.to_bytes(), asset["preview"]))


def large(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        library = em.Library(Path(scratch, "library.db"))
        fill(library, count)
        reset_peak_memory()
        rows: list[list[str | float]] = [
            [f"fit {count:,}", timed(library.refit)[0]],
            ["its peak memory (GB)", peak_memory()],
        ]
        rows.append(["read the descriptors, once after each change", timed(library.contents)[0]])
        em.find_similar(em.Surface(*samples.creature(80)), library.path)
        for cells in 30, 95, 215, 680:
            mesh = samples.sphere(cells**2) if cells > 300 else samples.creature(cells, 3)
            seconds, _ = timed(lambda mesh=mesh: em.find_similar(em.Surface(*mesh), library.path), 2)
            rows.append([f"query of {len(mesh[0]):,} vertices", seconds])
        rows.append(["duplicates", timed(lambda: em.sort_library(library.path, duplicates=True))[0]])
        rows.append(["groups", timed(lambda: em.sort_library(library.path))[0]])
        rows.append(["kB an asset", library.path.stat().st_size / count / 1e3])
    print_table(["step", "seconds"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for function, details in (
        (scores, {"type": Path, "nargs": 4}),
        (describe, {"type": Path, "nargs": "+"}),
        (index, {"type": Path}),
        (large, {"type": int, "nargs": "?", "default": 50_000}),
    ):
        command = commands.add_parser(function.__name__)
        command.add_argument("input", **details)
        command.set_defaults(function=function)
    arguments = parser.parse_args()
    arguments.function(arguments.input)
