"""Files: a large OBJ through `eigenmesh smooth` beside PyMeshLab, and loading and saving in each format.

python scripts/benchmarks/files.py [smooth] [small] [large] [--vertices N] [--repeats N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from timing import print_table, timed

from eigenmesh import core as em
from eigenmesh.core.geometry.samples import torus

MESHLAB = """
import sys, pymeshlab
meshes = pymeshlab.MeshSet()
meshes.load_new_mesh(sys.argv[1])
meshes.apply_coord_taubin_smoothing(stepsmoothnum=10)
meshes.save_current_mesh(sys.argv[2], save_vertex_normal=False, save_vertex_color=False)
"""


def noisy_mesh(count: int) -> em.Shape:
    """A torus of about `count` vertices, irregularly spaced, with six decimals as scanners write."""
    across = max(round((count / 2.5) ** 0.5), 3)
    vertices, faces = torus(count // across, across)
    noise = np.random.default_rng(0).normal(0, 0.2 / across, vertices.shape)
    return em.Shape(np.round(vertices + noise, 6), faces.ravel(), np.full(len(faces), 3))


def run(*arguments: object, python: str = sys.executable) -> None:
    subprocess.run([python, *map(str, arguments)], check=True, capture_output=True)


def measured(work: Callable[[], None], repeats: int) -> tuple[float, float]:
    """The best wall time, and the mean processor time of the child processes."""
    before = sum(os.times()[2:4])
    return timed(work, repeats)[0], (sum(os.times()[2:4]) - before) / repeats


def smooth_rows(folder: Path, count: int, repeats: int, peer_python: str) -> Iterator[list[object]]:
    """Whole processes, from start to exit. Both run ten steps of Taubin's filter; our default method is timed too."""
    source, output = folder / "scan.obj", folder / "smooth.obj"

    def ours(*flags: str) -> None:
        output.unlink(missing_ok=True)
        run("-m", "eigenmesh", "smooth", source, "-o", output, *flags)

    taubin = ("--method", "taubin", "--iterations", "10")
    em.write_shape(noisy_mesh(30_000), source, overwrite=True)
    ours(*taubin)  # Compile the kernels, as the first run after installing does.
    ours()
    em.write_shape(noisy_mesh(count), source, overwrite=True)
    peer = measured(lambda: run("-c", MESHLAB, source, folder / "peer.obj", python=peer_python), repeats)
    yield ["PyMeshLab, Taubin", *peer, 1.0]
    for name, flags in ("Eigenmesh, Taubin", taubin), ("Eigenmesh, default", ()):
        seconds, busy = measured(lambda flags=flags: ours(*flags), repeats)
        yield [name, seconds, busy, peer[0] / seconds]


def format_rows(folder: Path, count: int, suffixes: list[str], repeats: int, scale: float) -> Iterator[list[object]]:
    """Into Blender's scene, and out again after every vertex has moved."""
    from eigenmesh.addon.bridge.attributes import read_attribute, write_attribute
    from eigenmesh.addon.files.loading import load
    from eigenmesh.addon.files.saving import save

    for size in 100, count:  # The first round only loads the libraries and kernels.
        em.write_shape(noisy_mesh(size), folder / "mesh.ply", overwrite=True)
        em.write_shape(noisy_mesh(size), folder / "mesh.obj", overwrite=True)
        for suffix in suffixes:
            source, output = folder / f"mesh{suffix}", folder / f"moved{suffix}"
            if suffix not in (".ply", ".obj"):
                save(load(folder / "mesh.obj"), source, overwrite=True)
            loading, loaded = timed(lambda source=source: load(source), repeats)
            mesh = loaded.objects[0].data
            write_attribute(mesh, "position", read_attribute(mesh, "position") * 1.001)
            saving = timed(lambda loaded=loaded, output=output: save(loaded, output, overwrite=True), repeats)[0]
            if size == count:
                yield [suffix, source.stat().st_size / 1e6, loading * scale, saving * scale]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["smooth", "small", "large"])
    parser.add_argument("--vertices", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has PyMeshLab")
    arguments = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores")
    with tempfile.TemporaryDirectory() as name:
        folder, tables = Path(name), [".obj", ".ply", ".stl", ".off", ".xyz", ".laz"]
        if "smooth" in arguments.parts:
            rows = smooth_rows(folder, arguments.vertices, arguments.repeats, arguments.peer_python)
            print_table(["File to file", "s", "Processor s", "Speed-up"], rows)
        if "small" in arguments.parts:
            rows = list(format_rows(folder, 2_000, [*tables, ".glb", ".fbx", ".blend"], 10, 1e3))
            print_table(["2,000 vertices", "MB", "Load, ms", "Save, ms"], rows)
        if "large" in arguments.parts:
            rows = list(format_rows(folder, arguments.vertices, tables, arguments.repeats, 1))
            print_table([f"{arguments.vertices:,} vertices", "MB", "Load, s", "Save, s"], rows)


if __name__ == "__main__":
    main()
