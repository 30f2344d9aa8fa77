"""Our parsers beside libraries: the time from file to file, and what a round trip loses.

python scripts/benchmarks/parsers.py [--vertices N] [--repeats N]

It needs no Blender, but needs meshio, open3d, pandas and trimesh.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from files import noisy_mesh
from timing import print_table

from eigenmesh import core as em

GROWTH = 1.001
"""Every vertex is scaled by this, so that all must be printed again."""
Copier = Callable[[Path, Path, float], None]


def with_eigenmesh(source: Path, output: Path, scale: float) -> None:
    shape = em.read_shape(source)
    em.write_shape(shape.with_vertices(np.round(shape.vertices * scale, 8)), output, overwrite=True)


def with_trimesh(source: Path, output: Path, scale: float) -> None:
    import trimesh

    mesh = trimesh.load(source, process=source.suffix == ".stl", maintain_order=True)
    mesh.vertices = mesh.vertices * scale
    is_text_ply = source.name == "text.ply"
    mesh.export(output, **({"encoding": "ascii"} if is_text_ply else {}))


def with_meshio(source: Path, output: Path, scale: float) -> None:
    import meshio

    mesh = meshio.read(source)
    mesh.points = mesh.points * scale
    options = {"binary": source.stem == "binary"} if source.suffix in (".ply", ".stl") else {}
    mesh.write(output, **options)


def with_open3d(source: Path, output: Path, scale: float) -> None:
    import open3d

    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    mesh = open3d.io.read_triangle_mesh(str(source)).scale(scale, np.zeros(3))
    if source.suffix == ".stl":
        mesh.remove_duplicated_vertices().compute_triangle_normals()
    open3d.io.write_triangle_mesh(str(output), mesh, write_ascii=source.stem == "text")


def with_plyfile(source: Path, output: Path, scale: float) -> None:
    import plyfile

    content = plyfile.PlyData.read(source)
    for axis in "xyz":
        content["vertex"][axis] *= scale
    content.write(output)


def with_pandas(source: Path, output: Path, scale: float) -> None:
    import pandas

    rows = pandas.read_csv(source)
    rows[["x", "y", "z"]] = (rows[["x", "y", "z"]] * scale).round(8)
    rows.to_csv(output, index=False)


MESH_LIBRARIES: dict[str, Copier] = {"trimesh": with_trimesh, "meshio": with_meshio, "Open3D": with_open3d}
CASES: dict[str, dict[str, Copier]] = {
    "text.obj": MESH_LIBRARIES,
    "binary.ply": MESH_LIBRARIES | {"plyfile": with_plyfile},
    "text.ply": MESH_LIBRARIES | {"plyfile": with_plyfile},
    "binary.stl": MESH_LIBRARIES,
    "text.off": MESH_LIBRARIES,
    "text.csv": {"pandas": with_pandas},
}


def write_case(shape: em.Shape, path: Path) -> Path:
    em.write_shape(replace(shape, layout={"format": path.suffix[1:], "text": path.stem == "text"}), path, True)
    return path


def write_probe(path: Path) -> Path:
    """A quad, a triangle, an unused vertex and a column, at survey coordinates where the format holds them."""
    vertices = np.array([[9, 9, 9], [0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0, 1]]) + 0.125
    if path.suffix != ".stl":
        vertices += [500_000.001, 5_400_000.001, 0]
    columns = {"serial": np.arange(6, dtype=np.int32)}
    write_case(em.Shape(vertices, np.array([1, 2, 3, 4, 2, 5, 3]), np.array([4, 3]), columns), path)
    if path.suffix == ".stl":
        path.write_bytes(path.read_bytes()[:-2] + b"\x1f\x80")  # The last triangle's colour.
    return path


def losses(copier: Copier, probe: Path) -> str:
    output = probe.with_stem("copy")
    try:
        copier(probe, output, 1.0)
        before, after = em.read_shape(probe), em.read_shape(output)
    except (Exception, SystemExit):
        return "fails on the probe"
    distances = np.linalg.norm(after.vertices[:, None] - before.vertices, axis=2).min(axis=1)
    found = {
        "millimetres": distances.max() > 1e-4,
        "unused vertices": len(after.vertices) < len(before.vertices),
        "quads": after.sizes.max(initial=0) < before.sizes.max(initial=0),
        "columns": not set(before.columns) <= set(after.columns),
        "colours": probe.suffix == ".stl" and output.read_bytes()[-2:] != probe.read_bytes()[-2:],
    }
    return ", ".join(name for name, is_lost in found.items() if is_lost) or "nothing"


def cpu_seconds(job: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def file_rows(folder: Path, mesh: em.Shape, repeats: int) -> Iterator[list[object]]:
    (folder / "probes").mkdir()
    for name, libraries in CASES.items():
        source, probe = write_case(mesh, folder / name), write_probe(folder / "probes" / name)
        for library, copier in ({"Eigenmesh": with_eigenmesh} | libraries).items():
            lost = losses(copier, probe)  # This also loads the library.
            yield [name, library, cpu_seconds(partial(copier, source, source.with_stem("copy"), GROWTH), repeats), lost]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    mesh = noisy_mesh(arguments.vertices)
    with tempfile.TemporaryDirectory() as name:
        rows = list(file_rows(Path(name), mesh, arguments.repeats))
    print_table([f"{arguments.vertices:,} vertices", "With", "CPU, s", "Loses"], rows)


if __name__ == "__main__":
    main()
