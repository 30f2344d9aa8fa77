"""Files: loading and saving in each format.

python scripts/benchmarks/files.py [small] [large] [--vertices N] [--repeats N]
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import print_table, timed

from eigenmesh import core as em
from eigenmesh.core.geometry.samples import torus


def noisy_mesh(count: int) -> em.Shape:
    """A torus of about `count` vertices, irregularly spaced, with six decimals as scanners write."""
    across = max(round((count / 2.5) ** 0.5), 3)
    vertices, faces = torus(count // across, across)
    noise = np.random.default_rng(0).normal(0, 0.2 / across, vertices.shape)
    return em.Shape(np.round(vertices + noise, 6), faces.ravel(), np.full(len(faces), 3))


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
    parser.add_argument("parts", nargs="*", default=["small", "large"])
    parser.add_argument("--vertices", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores")
    with tempfile.TemporaryDirectory() as name:
        folder, tables = Path(name), [".obj", ".ply", ".stl", ".off", ".xyz", ".laz", ".e57", ".pcd", ".ptx"]
        if "small" in arguments.parts:
            rows = list(format_rows(folder, 2_000, [*tables, ".glb", ".fbx", ".blend"], 10, 1e3))
            print_table(["2,000 vertices", "MB", "Load, ms", "Save, ms"], rows)
        if "large" in arguments.parts:
            rows = list(format_rows(folder, arguments.vertices, tables, arguments.repeats, 1))
            print_table([f"{arguments.vertices:,} vertices", "MB", "Load, s", "Save, s"], rows)


if __name__ == "__main__":
    main()
