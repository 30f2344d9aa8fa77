"""Batch targets: throughput, memory over many files, one large OBJ beside PyMeshLab, and recovery from kills.

python scripts/benchmarks/batch.py [throughput] [scaling] [large] [kills] [--files 1000] [--vertices 1000000]

Every run is the whole command, from the start of its process to its end. Kernels are compiled beforehand.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from timing import print_table, timed

from eigenmesh.core.geometry import samples

Rows = Iterator[Sequence[Any]]

MESHLAB = """
import sys, pymeshlab
meshes = pymeshlab.MeshSet()
meshes.load_new_mesh(sys.argv[1])
meshes.apply_coord_taubin_smoothing(stepsmoothnum=10)
extras = ["save_vertex_normal", "save_vertex_color", "save_face_color"] if "bare" in sys.argv[3:] else []
meshes.save_current_mesh(sys.argv[2], **dict.fromkeys(extras, False))
"""

ONE_BLENDER = """
import sys, numpy, bpy, eigenmesh
eigenmesh.register()
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.wm.obj_import(filepath=sys.argv[1])
bpy.ops.eigenmesh.smooth()
bpy.ops.wm.obj_export(filepath=sys.argv[2])
eigenmesh.unregister()
"""


def write_mesh(path: Path, count: int, seed: int) -> Path:
    """A rough, irregularly triangulated torus of about `count` vertices."""
    across = round((count / 2.5) ** 0.5)
    vertices, faces = samples.torus(count // across, across, seed=seed)
    vertices = vertices + np.random.default_rng(seed).normal(0, 0.2 / across, vertices.shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "v %.6f %.6f %.6f\n" * len(vertices) + "f %d %d %d\n" * len(faces)
    path.write_text(text % (*vertices.ravel().tolist(), *(faces + 1).ravel().tolist()))
    return path


def small_meshes(folder: Path, count: int) -> Path:
    """Meshes of 300 to 700 vertices, a hundred to a subfolder."""
    if not (folder := folder / f"in{count}").exists():
        for number in range(count):
            write_mesh(folder / f"{number // 100}" / f"{number}.obj", 300 + number * 37 % 400, number)
    return folder


def command(source: Path, output: Path, *flags: str) -> list[str]:
    return [sys.executable, "-m", "eigenmesh", "smooth", str(source), "-o", str(output), *flags]


def seconds_of(line: Sequence[str | Path], cores: int | None = None) -> float:
    limits = dict.fromkeys(
        ["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"] if cores else [], str(cores)
    )
    return timed(lambda: subprocess.run(line, check=True, capture_output=True, env=os.environ | limits))[0]


def watched(source: Path, output: Path, jobs: int) -> tuple[float, list[str]]:
    """The seconds of a run at one core a job, and the megabytes of a child and the parent, early and at the end."""
    start, parent_sizes = time.perf_counter(), []
    environment = os.environ | {"NUMBA_NUM_THREADS": str(jobs), "OPENBLAS_NUM_THREADS": "1"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command(source, output, "--jobs", str(jobs)), env=environment, **quiet) as parent:
        if hasattr(parent, "cpu_affinity"):  # Its children inherit this. macOS has no such thing.
            parent.cpu_affinity(parent.cpu_affinity()[:jobs])
        while parent.poll() is None:
            with suppress(psutil.Error):
                if (output / "1").exists():
                    parent_sizes.append(round(parent.memory_info().rss / 1e6))
            time.sleep(0.1)
    seconds = time.perf_counter() - start
    lines = [json.loads(text) for text in (output / "eigenmesh-record.jsonl").read_text().splitlines()]
    assert all(line["status"] == "done" for line in lines)
    return seconds, [
        f"{lines[99]['megabytes']} to {lines[-1]['megabytes']}",
        f"{parent_sizes[0]} to {max(parent_sizes)}",
    ]


def throughput(folder: Path, arguments: argparse.Namespace) -> Rows:
    yield "Run", "Seconds", "Faster than the row above", "Child MB, 100th file to last", "Parent MB"
    inputs = small_meshes(folder, arguments.files)
    some = sorted(inputs.rglob("*.obj"))[:4]
    each = np.mean([seconds_of([sys.executable, "-c", ONE_BLENDER, path, folder / "one.obj"], 1) for path in some])
    before = float(each * arguments.files)
    yield f"A Blender for each of {arguments.files:,} files (from {len(some)} of them)", round(before), "", "", ""
    for jobs in (1, 2):
        seconds, sizes = watched(inputs, folder / f"jobs{jobs}", jobs)
        yield f"--jobs {jobs}", seconds, before / seconds, *sizes
        before = seconds
    yield "A rerun, with nothing to do", seconds_of(command(inputs, folder / "jobs2")), "", "", ""


def scaling(folder: Path, arguments: argparse.Namespace) -> Rows:
    yield "Files, at --jobs 1", "Seconds", "Processor seconds", "Child MB, 100th file to last", "Parent MB"
    for count in (arguments.files, 10 * arguments.files):
        before = sum(os.times()[2:4])
        seconds, sizes = watched(small_meshes(folder, count), folder / f"out{count}", 1)
        yield f"{count:,}", seconds, sum(os.times()[2:4]) - before, *sizes


def large(folder: Path, arguments: argparse.Namespace) -> Rows:
    def best(line: Sequence[str | Path]) -> float:
        runs = []
        for _ in range(arguments.repeats):
            runs.append(seconds_of(line))
            output.unlink()
        return min(runs)

    yield f"One OBJ of {arguments.vertices:,} vertices, file to file", "Seconds", "Against bare", "Against default"
    source, output = write_mesh(folder / "large.obj", arguments.vertices, 0), folder / "smooth.obj"
    bare, default = (best([sys.executable, "-c", MESHLAB, source, output, how]) for how in ("bare", "default"))
    yield "PyMeshLab, 10 Taubin steps, saved bare, as the input is", bare, "", ""
    yield "The same, saved by default, with normals", default, "", ""
    for flags in (["--method", "taubin", "--iterations", "10"], []):
        ours = best(command(source, output, *flags))
        yield " ".join(["eigenmesh smooth", *flags]), ours, bare / ours, default / ours


def kills(folder: Path, arguments: argparse.Namespace) -> Rows:
    """Children are killed at random moments, and at two thirds of the way the parent with them."""
    yield "After", "Processes killed", "Good files done", "Broken files explained", "Stray files", "Inputs changed"
    inputs, output, chance = small_meshes(folder / "kills", arguments.files), folder / "kills/out", random.Random(0)
    paths = sorted(inputs.rglob("*.obj"))
    broken = set(paths[::10])
    for path in sorted(broken):
        text = path.read_bytes()
        path.write_bytes(chance.choice([b"", chance.randbytes(999), text[: text.rindex(b" ")], text + b"f 1 2 9999\n"]))
    before = [path.read_bytes() for path in paths]
    wanted = {output / path.relative_to(inputs) for path in paths if path not in broken}
    for label, share in (("The first run", 2 / 3), ("One rerun", float("inf"))):
        killed = 0
        with psutil.Popen(command(inputs, output), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as parent:
            while parent.poll() is None:
                time.sleep(0.1)
                with suppress(psutil.Error):
                    victims = parent.children()
                    if sum(map(Path.exists, wanted)) > share * len(wanted):
                        victims.append(parent)
                    else:
                        victims = [child for child in victims if share < 1 and chance.random() < 0.03]
                    for victim in victims:
                        victim.kill()
                        killed += 1
        errors = set()
        for text in (output / "eigenmesh-record.jsonl").read_text().splitlines():
            with suppress(ValueError, KeyError):
                errors |= {Path(line["source"])} if (line := json.loads(text))["error"] else set()
        found = {path for path in output.rglob("*") if path.is_file() and not path.name.startswith("eigenmesh-")}
        changed = sum(path.read_bytes() != content for path, content in zip(paths, before, strict=True))
        done, explained = f"{len(found & wanted)} of {len(wanted)}", f"{len(errors & broken)} of {len(broken)}"
        yield label, killed, done, explained, len(found - wanted), changed


def main() -> None:
    parts = {part.__name__: part for part in (throughput, scaling, large, kills)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--files", type=int, default=1000, help="at least 200")
    parser.add_argument("--vertices", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=2, help="of the large OBJ; the best counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        warm = write_mesh(folder / "warm.obj", 30_000, 0)
        for flags in ([], ["--method", "taubin"]):
            seconds_of(command(warm, folder / "warm", *flags))
        for part in arguments.parts:
            rows = parts[part](folder, arguments)
            print_table(next(rows), rows)
            print()


if __name__ == "__main__":
    main()
