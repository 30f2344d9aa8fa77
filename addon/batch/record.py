"""The JSON Lines record: one line for each file in each run. It is also how a rerun knows what is done.

A line is written before its outputs are moved into place, and holds the size and time of every file read and written.
So whenever a run is killed, each output either is as some line describes it or has not arrived.
"""

import hashlib
import json
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict

RECORD_NAME = "eigenmesh-record.jsonl"

Json: TypeAlias = "bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None"
Status: TypeAlias = Literal["failed", "done", "skipped"]
Stamps: TypeAlias = dict[str, list[int] | None]
"""For each path, what tells whether the file has changed: its size and its time in nanoseconds. None if missing."""


class Line(TypedDict, total=False):
    """docs/batch.md says what each key holds, and when it is present."""

    time: str
    status: Status
    command: str
    source: str
    output: str
    error: str
    details: str
    seconds: float
    megabytes: int
    version: str
    settings: Mapping[str, Json]
    messages: list[str]
    notes: list[str]
    figures: dict[str, Json]
    read: Stamps
    outside: list[str]
    written: Stamps
    thumbnail: str


def stamp(path: str | Path) -> list[int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def stamps(paths: Iterable[Path]) -> Stamps:
    return {str(path): stamp(path) for path in paths}


@cache
def version() -> str:
    """The release, and a digest of its code and weights, since installs from git differ under one number."""
    root = Path(__file__).parents[2]
    release = tomllib.loads((root / "blender_manifest.toml").read_text("utf-8"))["version"].partition("+")[0]
    digest = hashlib.sha256()
    for pattern in ("addon/**/*.py", "core/**/*.py", "core/**/*.npz"):
        for path in sorted(root.glob(pattern), key=Path.as_posix):
            digest.update(path.read_bytes())
    return f"{release}+{digest.hexdigest()[:12]}"


class Record:
    """The record in `folder`; with None, one that remembers nothing. Lines stay on disk, known by their offsets."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / RECORD_NAME if folder else None
        self._done: dict[str, int] = {}
        self._written: dict[str, set[tuple[str | int, ...]]] = {}
        self._ends_midline = False
        if self.path and self.path.exists():
            with self.path.open("rb") as file:
                offset = 0
                for text in file:
                    with suppress(ValueError, LookupError, TypeError, AttributeError):  # Cut off by a kill.
                        self._remember(json.loads(text), offset)
                    offset += len(text)
                    self._ends_midline = not text.endswith(b"\n")

    def _remember(self, line: Line, offset: int) -> None:
        if line["status"] == "done":
            for path, mark in line["written"].items():
                self._written.setdefault(path, set()).add((line["source"], line["command"], *(mark or ())))
            self._done[line["output"]] = offset

    def append(self, line: Line) -> int:
        """Add a line, and return its offset."""
        if not self.path:
            return 0
        text = json.dumps({"time": datetime.now().astimezone().isoformat(timespec="seconds"), **line})
        data = f"{text}\n".encode()
        start = b"\n" if self._ends_midline else b""
        with self.path.open("ab", buffering=0) as file:  # A single write, so that runs side by side do not interleave.
            self._ends_midline = file.write(start + data) < len(start + data)
            if self._ends_midline:
                raise OSError(f"the disk is too full to write {self.path}")
            return file.tell() - len(data)

    def read(self, offsets: list[int]) -> Iterator[Line]:
        assert self.path
        with self.path.open("rb") as file:
            for offset in offsets:
                file.seek(offset)
                yield json.loads(file.readline())

    def find_done(self, asked: Line) -> tuple[int, Line] | None:
        """The line that agrees with all of `asked`, and its offset, if no file of it has changed since."""
        offset = self._done.get(asked["output"])
        if offset is None:
            return None
        (line,) = self.read([offset])
        if any(line.get(key) != value for key, value in json.loads(json.dumps(asked)).items()):
            return None
        if any(stamp(path) != mark for path, mark in (line["read"] | line["written"]).items()):
            return None
        return offset, line

    def is_output(self, path: Path) -> bool:
        return str(path) in self._written

    def may_replace(self, path: Path, source: Path, command: str) -> bool:
        """Whether nothing is at `path`, or only what this command made of this source, untouched since."""
        if not os.path.lexists(path):
            return True
        return (str(source), command, *(stamp(path) or ())) in self._written.get(str(path), ())
