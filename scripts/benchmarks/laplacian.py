"""`Surface` with its cotangent Laplacian, beside libigl's cotmatrix and massmatrix, from arrays to matrices.

python scripts/benchmarks/laplacian.py MESH... [--vertices N]
"""

import argparse
from pathlib import Path

import igl
from spectrum import read
from timing import print_table, timed

from eigenmesh import core as em


def compare(path: Path, size: int | None) -> list[object]:
    vertices, faces = read(path, size)
    ours, laplacian = timed(lambda: em.build_laplacian(em.Surface(vertices, faces), weights="cotangent"), 5)
    delaunay, _ = timed(lambda: em.build_laplacian(em.Surface(vertices, faces)), 5)
    theirs, (cotangents, _) = timed(lambda: (igl.cotmatrix(vertices, faces), igl.massmatrix(vertices, faces)), 5)
    same_rows = laplacian.stiffness.shape == cotangents.shape
    difference = abs(laplacian.stiffness + cotangents).max() / abs(cotangents).max() if same_rows else "seams joined"
    return [path.stem, len(vertices), 1e3 * ours, 1e3 * theirs, theirs / ours, difference, 1e3 * delaunay]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", nargs="+", type=Path)
    parser.add_argument("--vertices", type=int, help="remesh to about this size first")
    settings = parser.parse_args()
    header = ["Mesh", "Vertices", "Eigenmesh ms", "libigl ms", "Lead", "Difference", "Intrinsic Delaunay ms"]
    print_table(header, (compare(path, settings.vertices) for path in settings.meshes))
