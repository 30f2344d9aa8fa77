"""Where each input's result will go. Wrong usage is found here, before any work."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from .inputs import Input, absolute
from .progress import say

if TYPE_CHECKING:
    from ..cli.command import FileCommand


@dataclass(frozen=True)
class Target:
    """What `-o` and `--format` name."""

    folder: Path
    file: Path | None
    """The one output, unless `-o` is a folder."""
    suffix: str
    """Empty if each input chooses its own."""

    @classmethod
    def of(cls, output: str, format: str, one_file: bool, writes: Sequence[str]) -> "Target":
        path = absolute(output)
        suffix = format and f".{format.lower().lstrip('.')}"
        own = path.suffix.lower()
        may_be_file = not (path.is_dir() or output.endswith(("/", os.sep)))
        # Beside one input, "out.3ds" is a format that we lack, while "out.v2" and "2024.05" are folders.
        is_file = may_be_file and (own in writes or (one_file and sum(map(str.isalpha, own)) > 1))
        if is_file and suffix not in ("", own):
            raise InputError(f"--format {format} contradicts the output {output}")
        if (suffix := own if is_file else suffix) and suffix not in writes:
            hint = "; for a folder, end the name with a slash" * is_file
            raise InputError(f"cannot write {suffix} files, only {' '.join(writes)}{hint}")
        folder = path.parent if is_file else path
        existing = next(place for place in (folder, *folder.parents) if place.exists() or place == place.parent)
        if not existing.is_dir():
            raise InputError(f"cannot write into {existing}: it is not a folder")
        return cls(folder, path if is_file else None, suffix)


def place_outputs(
    inputs: Sequence[Input], target: Target, command: "FileCommand", settings: Mapping[str, Any]
) -> list[Path]:
    """Each input's main output. Two that would share one, as a.obj and a.stl can, get a.obj.ply and a.stl.ply."""
    if target.suffix:
        command.check_format(target.suffix, settings)
    if target.file:
        if len(inputs) > 1:
            raise InputError(f"there are {len(inputs):,} inputs, so -o must name a folder, not {target.file.name}")
        return [target.file]
    suffixes: dict[str, str] = {}
    remarks: dict[str, list[str]] = {}
    for own in sorted({item.path.suffix.lower() for item in inputs if not item.problem}):
        suffixes[own], remark = (target.suffix, "") if target.suffix else command.choose_format(own, settings)
        if remark:
            remarks.setdefault(remark, []).append(own)
    for remark, concerned in remarks.items():
        say(f"{' '.join(concerned)} files {remark}")
    names = []
    for item in inputs:
        own = item.path.suffix.lower()
        suffix = suffixes.get(own, own)
        names.append(item.relative if suffix == own else item.relative.with_suffix(suffix))
    uses = Counter(str(name).casefold() for name in names)
    return [
        target.folder
        / (f"{item.relative}{name.suffix}" if uses[str(name).casefold()] > 1 and name != item.relative else name)
        for item, name in zip(inputs, names, strict=True)
    ]
