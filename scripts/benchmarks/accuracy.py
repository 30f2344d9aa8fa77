"""What the benchmarks share that compare a result with a known mesh."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import open3d
from timing import print_table

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry.samples import Mesh

Row = tuple[object, ...]
Table = tuple[Callable[[Mesh], Iterator[Row]], tuple[str, ...]]
"""What gives the rows for one mesh, and their header."""


def read_truth(path: Path) -> Mesh:
    shape = em.read_shape(path)
    surface = em.Surface(shape.vertices, shape.triangles)
    return surface.points, surface.triangles


def distances(points: Array, mesh: Mesh) -> Array:
    scene = open3d.t.geometry.RaycastingScene()
    scene.add_triangles(mesh[0].astype(np.float32), mesh[1].astype(np.uint32))
    return scene.compute_distance(points.astype(np.float32)).numpy()


def run_tables(description: str | None, tables: Mapping[str, Table]) -> None:
    """Print the table that the command line names, for its meshes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("table", choices=tables)
    parser.add_argument("meshes", type=Path, nargs="+")
    arguments = parser.parse_args()
    measure, header = tables[arguments.table]
    rows = ((path.stem, *row) for path in arguments.meshes for row in measure(read_truth(path)))
    print_table(("Mesh", *header), rows)
