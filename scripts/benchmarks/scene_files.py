"""Scene files: patching beside Blender's importer and exporter, and a large GLB through Taubin beside trimesh.

python scripts/benchmarks/scene_files.py [--files FILE ...] [--trimesh PYTHON] [--vertices N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import bpy
from timing import print_table, timed

import eigenmesh
from eigenmesh.addon.bridge.attributes import read_attribute, write_attribute
from eigenmesh.addon.bridge.blender import geometry_of
from eigenmesh.addon.files.loading import load
from eigenmesh.addon.files.saving import save
from eigenmesh.core import dispatch

_MAKE = """
import sys, numpy, trimesh
side = round((int(sys.argv[2]) / 2.5) ** 0.5)
mesh = trimesh.creation.torus(1, 0.4, round(2.5 * side), side, process=False)
mesh.vertices += numpy.random.default_rng(0).normal(0, 0.2 / side, mesh.vertices.shape)
for name in "plain", "normals":
    mesh.export(f"{sys.argv[1]}/{name}.glb", include_normals=name == "normals")
"""
_TRIMESH = """
import sys, time, trimesh
start = time.perf_counter()
mesh = trimesh.load_mesh(sys.argv[1], process=False)
trimesh.smoothing.filter_taubin(mesh, iterations=20)  # It counts half steps.
mesh.export(sys.argv[2], include_normals="normals" in sys.argv[1])
print(time.perf_counter() - start)
"""


def round_trip(source: Path, output: Path, patching: bool) -> tuple[float, float]:
    """Seconds to load, and to save after every vertex has moved."""
    loading, loaded = timed(lambda: load(source, output if patching else None))
    for data in {geometry_of(obj) for obj in loaded.objects}:
        write_attribute(data, "position", read_attribute(data, "position") * [1, 1.01, 1.02])
    return loading, timed(lambda: save(loaded, output, overwrite=True))[0]


def patching_rows(files: list[Path], folder: Path) -> Iterator[list[object]]:
    for source in files:
        output = folder / source.name
        patched, converted = (min(round_trip(source, output, patching) for _ in range(2)) for patching in (True, False))
        yield [source.name, *patched, *converted]


def smooth(source: Path, output: Path) -> None:
    dispatch.recent.clear()
    loaded = load(source, output)
    bpy.ops.eigenmesh.smooth(method="taubin", iterations=10)  # type: ignore[attr-defined]
    save(loaded, output, overwrite=True)


def run(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    printed = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, printed


def taubin_rows(python: str, vertices: int, folder: Path) -> Iterator[list[object]]:
    run(python, "-c", _MAKE, folder, vertices)
    output = folder / "out.glb"
    for name in "plain", "normals":
        source = folder / f"{name}.glb"
        ours = timed(lambda source=source: smooth(source, output), 3)[0]
        command = run(
            sys.executable, "-m", "eigenmesh", "smooth", source, "-o", output, "--method=taubin", "--overwrite"
        )
        theirs, printed = min(run(python, "-c", _TRIMESH, source, output) for _ in range(2))
        yield [name, ours, float(printed), command[0], theirs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", nargs="*", type=Path, default=[], help="glTF, FBX or USD files to patch")
    parser.add_argument("--trimesh", metavar="PYTHON", help="a Python that has trimesh")
    parser.add_argument("--vertices", type=int, default=1_000_000)
    arguments = parser.parse_args()
    eigenmesh.register()
    with tempfile.TemporaryDirectory() as name:
        if arguments.files:
            header = ["File", "Load, s", "Patch, s", "Import, s", "Export, s"]
            print_table(header, list(patching_rows(arguments.files, Path(name))))
        if arguments.trimesh:
            header = ["GLB", "Eigenmesh, s", "trimesh, s", "The command, s", "trimesh's script, s"]
            print_table(header, list(taubin_rows(arguments.trimesh, arguments.vertices, Path(name))))


if __name__ == "__main__":
    main()
