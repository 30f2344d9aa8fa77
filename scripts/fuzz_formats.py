"""Damage generated files at random, and check that each is read or refused with an `InputError`, and quickly.

python scripts/fuzz_formats.py [SUFFIX...] [--seconds N] [--seed N] [--keep FOLDER]

What is read must also be written again in its own format, and read back with the same points and polygons.
"""

import argparse
import random
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from eigenmesh import core as em
from eigenmesh.core.geometry.samples import torus

SUFFIXES = (".obj", ".ply", ".off", ".stl", ".csv", ".xyz", ".pts", ".ptx", ".pcd")
"""The formats that our own code parses, in whole or in part."""
MOST_CPU_SECONDS = 2.0
"""For one file of a few kilobytes."""
WORDS = [b"", b"-1", b"0", b"1e999", b"nan", b"9" * 12, b"9" * 40, b"0.5", b"1,5", b"x", b'"', b"#", b"\\", b"\xff"]
SEPARATORS = [b"\n", b"\r\n", b"\r", b" ", b"\t", b",", b";", b"/", b"\\\n", b"\0"]


def sound_files(folder: Path, suffix: str) -> list[bytes]:
    """A plain and a rich shape, in each encoding that the format has."""
    vertices, faces = torus(4, 3)
    plain = em.Shape(vertices.round(4), faces.ravel(), np.full(len(faces), 3))
    colors = {name: np.arange(len(vertices), dtype=np.uint8) * 9 for name in ("red", "green", "blue")}
    face_colors = {name: np.linspace(0, 1, len(faces)) for name in colors}
    uvs = np.random.default_rng(0).random((faces.size, 2)).round(3)
    rich = replace(plain, columns=colors, face_columns=face_colors, uvs=uvs)
    rich = rich.with_normals(np.eye(3)[np.arange(len(vertices)) % 3])
    shapes = [plain, rich, replace(rich, layout={"format": suffix[1:], "text": True, "encoding": "ascii"})]
    shapes.append(replace(plain, layout={"format": suffix[1:], "byte_order": ">", "encoding": "binary_compressed"}))
    path, contents = folder / f"sound{suffix}", []
    for shape in shapes:
        em.write_shape(shape, path, overwrite=True)
        em.read_shape(path)  # Kernels compile here, outside the timed part.
        contents.append(path.read_bytes())
    return contents


def damaged(content: bytes, chance: random.Random) -> bytes:
    """One fault, more often near the start, where the header is."""
    at = int(len(content) * chance.random() ** 2)
    lines = content.splitlines(keepends=True) or [b""]
    line = content.count(b"\n", 0, at) % len(lines)
    choices = [
        content[:at],
        content[:at] + chance.randbytes(1) + content[at + 1 :],
        content[:at] + chance.choice(SEPARATORS) + content[at:],
        content[:at] + re.sub(rb"[^\s,]+", lambda _: chance.choice(WORDS), content[at:], count=1),
        b"".join(lines[:line] + lines[line + 1 :]),
        b"".join([*lines[:line], chance.choice(lines), *lines[line:]]),
    ]
    return chance.choice(choices)


def check(path: Path) -> str:
    """Returns "read" or "refused", and raises for anything else."""
    start = time.process_time()
    try:
        shape = em.read_shape(path)
    except em.InputError:
        return "refused"
    finally:
        assert time.process_time() - start < MOST_CPU_SECONDS, "it took too long"
    copy = path.with_stem("copy")
    em.write_shape(shape, copy, overwrite=True)
    result = em.read_shape(copy)
    np.testing.assert_array_equal(result.corners, shape.corners)
    np.testing.assert_allclose(result.vertices, shape.vertices, rtol=1e-6)
    return "read"


def fuzz(suffix: str, seconds: float, seed: int, keep: Path | None) -> Counter[str]:
    chance, counts = random.Random(seed), Counter[str]()
    with tempfile.TemporaryDirectory() as name:
        contents, path = sound_files(Path(name), suffix), Path(name, f"damaged{suffix}")
        stop = time.monotonic() + seconds
        while time.monotonic() < stop:
            content = chance.choice(contents)
            for _ in range(chance.randint(1, 3)):
                content = damaged(content, chance)
            path.write_bytes(content)
            try:
                counts[check(path)] += 1
            except Exception as error:
                counts["faults"] += 1
                place = traceback.extract_tb(error.__traceback__)[-1]
                print(f"{counts.total()}{suffix}: {Path(place.filename).name}:{place.lineno} {error!r:.150}")
                if keep:
                    keep.mkdir(parents=True, exist_ok=True)
                    (keep / f"{counts.total()}{suffix}").write_bytes(content)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suffixes", nargs="*", default=SUFFIXES)
    parser.add_argument("--seconds", type=float, default=10, help="for each format")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the files that show a fault")
    arguments = parser.parse_args()
    faults = 0
    for suffix in arguments.suffixes:
        counts = fuzz(suffix, arguments.seconds, arguments.seed, arguments.keep)
        print(f"{suffix}: {counts['read']:,} read, {counts['refused']:,} refused, {counts['faults']:,} faults")
        faults += counts["faults"]
    sys.exit(int(faults > 0))


if __name__ == "__main__":
    main()
