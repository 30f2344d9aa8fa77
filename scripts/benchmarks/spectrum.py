"""The spectrum beside ARPACK on CHOLMOD, SciPy's eigsh, LaPy and libigl, from arrays to eigenpairs.

    python scripts/benchmarks/spectrum.py MESH... [--vertices N] [--pairs 200] [--peers cholmod eigsh lapy libigl]

Every solver gets cotangent weights and a diagonal mass matrix. LaPy's is barycentric, so all use that.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import igl
import igl.spectra
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from timing import peak_memory, print_table, reset_peak_memory, timed

from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples
from eigenmesh.core.geometry.surface import Surface
from eigenmesh.core.spectral.spectrum import compute_spectrum

SHIFT = 0.01
"""LaPy's default, which suits a shape of unit area."""


def eigenmesh(vertices: Array, faces: Array, pairs: int) -> Array:
    return compute_spectrum(Surface(vertices, faces), pairs, weights="cotangent", mass="barycentric").values


def matrices(vertices: Array, faces: Array) -> tuple[sparse.csc_matrix, sparse.csc_matrix]:
    return -igl.cotmatrix(vertices, faces), igl.massmatrix(vertices, faces, igl.MASSMATRIX_TYPE_BARYCENTRIC)


def arpack_on_cholmod(vertices: Array, faces: Array, pairs: int) -> Array:
    from sksparse.cholmod import cholesky

    stiffness, mass = matrices(vertices, faces)
    inverse = LinearOperator(mass.shape, cholesky(stiffness + SHIFT * mass), dtype=float)
    return eigsh(stiffness, pairs, mass, sigma=-SHIFT, OPinv=inverse)[0]


def scipy_eigsh(vertices: Array, faces: Array, pairs: int) -> Array:
    stiffness, mass = matrices(vertices, faces)
    return eigsh(stiffness, pairs, mass, sigma=-SHIFT)[0]


def lapy_solver(vertices: Array, faces: Array, pairs: int) -> Array:
    import lapy

    return lapy.Solver(lapy.TriaMesh(vertices, faces), lump=True).eigs(pairs)[0]


def libigl_eigs(vertices: Array, faces: Array, pairs: int) -> Array:
    return igl.spectra.eigs(*matrices(vertices, faces), pairs, igl.spectra.EIGS_TYPE_SM)[1]


PEERS = {"cholmod": arpack_on_cholmod, "eigsh": scipy_eigsh, "lapy": lapy_solver, "libigl": libigl_eigs}


def read(path: Path, size: int | None) -> tuple[Array, Array]:
    """A mesh at unit area, subdivided and then decimated to about `size` vertices."""
    vertices, faces = igl.read_triangle_mesh(path)
    while size and len(vertices) < 0.75 * size:
        vertices, faces = igl.loop(vertices, faces)
    if size and len(vertices) > 1.25 * size:
        vertices, faces = igl.decimate(vertices, faces.astype(np.int32), 2 * size)[:2]
    vertices, faces = igl.remove_unreferenced(vertices, faces)[:2]
    return vertices / np.sqrt(igl.doublearea(vertices, faces).sum() / 2), faces


def compare(path: Path, settings: argparse.Namespace) -> Iterator[list[Any]]:
    vertices, faces = read(path, settings.vertices)
    for name, solve in {"eigenmesh": eigenmesh, **{name: PEERS[name] for name in settings.peers}}.items():
        reset_peak_memory()
        seconds, values = timed(partial(solve, vertices, faces, settings.pairs), settings.repeats)
        if solve is eigenmesh:
            own_seconds, own = seconds, values
        difference = np.abs(np.sort(values)[own > 0] / own[own > 0] - 1).max()
        yield [path.stem, len(vertices), name, seconds, seconds / own_seconds, difference, peak_memory()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", nargs="+", type=Path)
    parser.add_argument("--vertices", type=int, help="remesh to about this size first")
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=1)
    settings = parser.parse_args()
    eigenmesh(*samples.sphere(3000), 10)
    header = ["Mesh", "Vertices", "Solver", "Seconds", "Ratio", "Eigenvalue difference", "Peak GB"]
    print_table(header, (row for path in settings.meshes for row in compare(path, settings)))


if __name__ == "__main__":
    main()
