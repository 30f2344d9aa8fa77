"""Options of the runner, shared by every command that works through files."""

import re
from dataclasses import dataclass

from ...core.errors import InputError
from ...core.options import AUTO, Options, option


@dataclass(frozen=True)
class RunOptions(Options):
    jobs: int = option(
        AUTO,
        "How many files are worked on at once, each in a Blender process. Automatic is one a core, as memory allows",
        low=1,
        high=1024,
        auto=True,
    )
    time_limit: float = option(1800.0, "Seconds after which a file is given up", low=0.1, high=1e6)
    memory_limit: float = option(
        float(AUTO),
        "Gigabytes of memory beyond which a file is given up. Automatic is four fifths of the machine's",
        low=0.1,
        auto=True,
    )
    cluster: str = option("", "Address of a Dask scheduler whose workers see the same paths, such as tcp://farm:8786")


@dataclass(frozen=True)
class ReadOptions(Options):
    columns: str = option(
        "", "Names for the columns of XYZ, PTS, PWN and CSV inputs, in order, such as id,y,x,z. _ leaves one unnamed"
    )


@dataclass(frozen=True)
class BatchOptions(ReadOptions):
    format: str = option(
        "", "Suffix of the files written into an output folder, such as ply. By default each input's own"
    )
    overwrite: bool = option(False, "Replace existing files that this command did not write. Inputs are never replaced")
    copy_outside: bool = option(False, "Also copy or embed the pictures and buffers outside the inputs' folders")
    redo: bool = option(False, "Do files again even if they are done and unchanged")
    dry_run: bool = option(False, "List what would happen to each file, and change nothing")
    record: str = option("", "Folder for the record and the report. By default the output folder", names="folder")
    report: bool = option(True, "Write an HTML report, with a thumbnail of each file")


@dataclass(frozen=True)
class SelectionOptions(Options):
    select: str = option("", "Vertices to select, counted from 0 through the file's objects, such as 0,17,40-60")
    select_group: str = option("", "Select the vertices of this vertex group, or those where this attribute is above 0")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.select and self.select_group:
            raise InputError("give select or select_group, not both")
        self.ranges()

    def ranges(self) -> list[range]:
        ranges = []
        for part in re.sub(r"\s*-\s*", "-", self.select).replace(",", " ").split():
            match = re.fullmatch(r"([0-9]{1,10})(?:-([0-9]{1,10}))?", part)
            if not match or not (indices := range(int(match[1]), int(match[2] or match[1]) + 1)):
                raise InputError(f"select must be vertex indices and ranges, such as 0,17,40-60, not {part!r}")
            ranges.append(indices)
        if self.select and not ranges:
            raise InputError(f"select names no vertex: {self.select!r}")
        return ranges
