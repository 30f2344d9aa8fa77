"""The sweep's results, one line of JSON for each asset and tool, so that a run can be resumed."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

LOAD = "load"
"""Stands for reading the file, in place of a tool's name."""


@dataclass(frozen=True)
class Record:
    asset: str
    tool: str
    violations: dict[str, str] = field(default_factory=dict)
    skipped: str = ""
    """Why the file holds nothing to work on."""
    vertices: int = 0
    moved: float = 0.0
    """The longest move, as a share of its object's diagonal."""
    seconds: float = 0.0
    megabytes: float = 0.0


class Journal:
    """Records by asset and tool. A later line replaces an earlier one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        text = path.read_bytes() if path.exists() else b""
        whole_lines = text[: text.rfind(b"\n") + 1]  # A run may have been cut off within a line.
        with path.open("ab") as file:
            file.truncate(len(whole_lines))
        records = (Record(**json.loads(line)) for line in whole_lines.splitlines())
        self.records = {(record.asset, record.tool): record for record in records}

    def add(self, record: Record) -> None:
        self.records[record.asset, record.tool] = record
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(asdict(record)) + "\n")
