"""The JSON Lines record: one line for each file in each run. It is also how a rerun knows what is done.

A line is written before its outputs are moved into place, and holds the size and time of every file read and written.
So whenever a run is killed, each output either is as some line describes it or has not arrived.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

RECORD_NAME = "eigenmesh-record.jsonl"

Line = dict[str, Any]


def stamp(path: str | Path) -> list[int] | None:
    """What tells whether a file has changed: its size and its time in nanoseconds. None if it is missing."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


class Record:
    """The record in `folder`; with None, one that remembers nothing. Lines stay on disk, known by their offsets."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / RECORD_NAME if folder else None
        self._done: dict[str, int] = {}
        self._written: dict[str, set[tuple[Any, ...]]] = {}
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
                self._written.setdefault(path, set()).add((line["source"], line["command"], *mark))
            self._done[line["output"]] = offset

    def append(self, line: Line) -> int:
        """Add a line, and return its offset."""
        if not self.path:
            return 0
        text = json.dumps({"time": datetime.now().astimezone().isoformat(timespec="seconds"), **line})
        data = f"{text}\n".encode()
        with self.path.open("ab", buffering=0) as file:  # A single write, so that runs side by side do not interleave.
            if file.write(b"\n" * self._ends_midline + data) < len(data):
                self._ends_midline = True
                raise OSError(f"the disk is too full to write {self.path}")
            self._ends_midline = False
            return file.tell() - len(data)

    def read(self, offsets: list[int]) -> Iterator[Line]:
        assert self.path
        with self.path.open("rb") as file:
            for offset in offsets:
                file.seek(offset)
                yield json.loads(file.readline())

    def find_done(self, source: Path, output: Path, command: str, settings: Mapping[str, Any]) -> int | None:
        """The offset of the line that made `output` in this very way, if no file of it has changed since."""
        if (offset := self._done.get(str(output))) is None:
            return None
        (line,) = self.read([offset])
        asked = [str(source), command, json.loads(json.dumps(settings))]
        if [line["source"], line["command"], line.get("settings")] != asked:
            return None
        stamps = line.get("read", {}) | line["written"]
        return offset if all(stamp(path) == mark for path, mark in stamps.items()) else None

    def is_output(self, path: Path) -> bool:
        return str(path) in self._written

    def may_replace(self, path: Path, source: Path, command: str) -> bool:
        """Whether nothing is at `path`, or only what this command made of this source, untouched since."""
        if not os.path.lexists(path):
            return True
        return (str(source), command, *(stamp(path) or ())) in self._written.get(str(path), ())
