"""From the files, folders and patterns on a command line to a list of files, each with its place in the tree."""

import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from ...core.errors import InputError

_WILDCARD = re.compile(r"[*?[]")


@dataclass(frozen=True, slots=True)
class Input:
    path: Path
    """Absolute."""
    relative: Path
    """Where its results go under an output folder."""
    problem: str = ""
    """Why it cannot be read, if that is already known."""


def absolute(path: str | Path) -> Path:
    """With `~` and `..` worked out, and a link's own name kept."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111  Path.expanduser raises on a name such as "~lock.obj".
    return Path(os.path.realpath(path)) if path.is_dir() else Path(os.path.realpath(path.parent), path.name)


def find_inputs(arguments: Iterable[str | Path], suffixes: Collection[str], without: Path | None = None) -> list[Input]:
    """Each named file, and the files with one of `suffixes` in folders and patterns, once each and in a fixed order.

    A search leaves out hidden names, and does not descend into the folder `without`. `relative` starts below the named
    folder, or at the pattern's first wildcard; if two inputs would then share it, all start below their common folder.
    A folder or pattern with no such file is an `InputError`.
    """
    found: dict[Path, Input] = {}
    for argument in arguments:
        inputs = list(_expand(str(argument), suffixes, without))
        if not inputs:
            raise InputError(f"no file to read in {argument}: looked for {' '.join(sorted(suffixes))}")
        for item in inputs:
            found.setdefault(item.path, item)
    if max(Counter(item.relative for item in found.values()).values(), default=0) <= 1:
        return list(found.values())
    # A drive becomes a folder, since two of them have nothing in common.
    places = [Path(re.sub(r"\W+", "_", path.drive).strip("_"), *path.parts[1:]) for path in found]
    common = os.path.commonpath([place.parent for place in places])
    return [
        replace(item, relative=place.relative_to(common)) for item, place in zip(found.values(), places, strict=True)
    ]


def _expand(argument: str, suffixes: Collection[str], without: Path | None) -> Iterator[Input]:
    path = absolute(argument)
    if path.is_dir():
        yield from _walk(path, path, suffixes, without)
    elif path.is_file():
        yield Input(path, Path(path.name))
    elif path.exists():
        yield Input(path, Path(path.name), "not an ordinary file")
    elif not _WILDCARD.search(argument):
        yield Input(path, Path(path.name), "no such file or folder")
    else:
        parts = Path(argument).parts
        fixed = list(takewhile(lambda part: not _WILDCARD.search(part), parts))
        while len(fixed) < len(parts) - 1 and absolute(Path(*parts[: len(fixed) + 1])).is_dir():
            fixed.append(parts[len(fixed)])  # A folder such as "scans [2024]".
        root = absolute(Path(*fixed))
        for name in sorted(glob.glob(str(Path(*parts[len(fixed) :])), root_dir=root, recursive=True)):  # noqa: PTH207
            match = root / name
            if without and without.is_relative_to(root) and without != root and match.is_relative_to(without):
                continue
            if match.is_dir():
                yield from _walk(match, root, suffixes, without)
            elif match.suffix.lower() in suffixes:
                yield Input(match, Path(*(part for part in Path(name).parts if part != "..")))


def _walk(
    folder: Path, root: Path, suffixes: Collection[str], without: Path | None, above: tuple[Path, ...] = ()
) -> Iterator[Input]:
    """Links are followed, except back into a folder that is `above`."""
    above = (*above, folder.resolve())
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Input(folder, folder.relative_to(root), f"the folder cannot be read: {error.strerror}")
        return
    for entry in entries:
        path = folder / entry.name
        if entry.name.startswith("."):
            continue
        if os.path.isdir(path):  # noqa: PTH112  Unlike the others, this never raises.
            if path.resolve() not in (*above, without):
                yield from _walk(path, root, suffixes, without, above)
        elif path.suffix.lower() in suffixes:
            yield Input(path, path.relative_to(root), "" if os.path.isfile(path) else "not an ordinary file")  # noqa: PTH113
