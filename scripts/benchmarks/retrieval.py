"""Shape search: its scores, and the speed of describing, indexing, fitting and querying.

python scripts/benchmarks/retrieval.py scores CLASSES      a folder of class folders, or of Princeton's ID.off files
python scripts/benchmarks/retrieval.py describe MESH...    beside LaPy's Shape-DNA
python scripts/benchmarks/retrieval.py index FOLDER        the whole command, from a cold start
python scripts/benchmarks/retrieval.py large [COUNT]       fitting and querying a generated library
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np
from generated_shapes import figure
from scipy.spatial.transform import Rotation
from timing import peak_memory, print_table, reset_peak_memory, timed

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples
from eigenmesh.core.retrieval import storage
from eigenmesh.core.retrieval.library import prepare_asset


def labelled_files(folder: Path) -> list[tuple[Path, str]]:
    """Of the Princeton meshes, the odd IDs are used; each twenty IDs are one category."""
    princeton = sorted(folder.glob("*.off"), key=lambda path: int(path.stem))
    odd = [(path, str((int(path.stem) - 1) // 20)) for path in princeton if int(path.stem) % 2]
    return odd or [(path, path.parent.name) for path in sorted(folder.glob("*/*"))]


def scores(folder: Path) -> None:
    files, shapes = labelled_files(folder), []
    for seed, (path, _) in enumerate(files):
        shape = em.read_shape(path)
        shapes.append(
            em.extract_features(em.Surface(Rotation.random(None, seed).apply(shape.vertices), shape.triangles))
        )
    classes = np.array([name for _, name in files])
    results = em.evaluate_retrieval(shapes, classes).items()
    print_table(
        ["method", "NN", "FT", "ST", "E", "DCG"],
        ([method, *(f"{score:.3f}" for score in astuple(row)[1:])] for method, row in results),
    )
    print()
    print_table(["8 subsets with", "NN", "NN re-ranked", "FT", "FT re-ranked", "least gain"], uneven(shapes, classes))


def uneven(shapes: list[Any], classes: Array) -> Iterator[list[str]]:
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

    def rows() -> Iterator[list[Any]]:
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
            arrays = {name: value for name, value in vars(shape).items() if name != "notes"}
            shape = replace(shape, **{name: a * random.normal(1, 0.05, a.shape[-1]) for name, a in arrays.items()})
            database.execute("INSERT INTO files VALUES (?, 1, ?, 0, 0, 0, '', '', 2)", (number, b"%d.obj" % number))
            database.execute("INSERT INTO assets VALUES (?, ?, '', 'file', '[]')", (number, number))
            database.execute("INSERT INTO features VALUES (?, ?, ?)", (number, shape.to_bytes(), asset["preview"]))


def large(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        library = em.Library(Path(scratch, "library.db"))
        fill(library, count)
        reset_peak_memory()
        rows: list[list[Any]] = [[f"fit {count:,}", timed(library.refit)[0]], ["its peak memory (GB)", peak_memory()]]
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
        (scores, {"type": Path}),
        (describe, {"type": Path, "nargs": "+"}),
        (index, {"type": Path}),
        (large, {"type": int, "nargs": "?", "default": 50_000}),
    ):
        command = commands.add_parser(function.__name__)
        command.add_argument("input", **details)
        command.set_defaults(function=function)
    arguments = parser.parse_args()
    arguments.function(arguments.input)
