"""Where each input's result will go. Wrong usage is found here, before any work."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from ...core.formats import catalog
from .inputs import Input, absolute
from .progress import say
from .work import Procedure


@dataclass(frozen=True)
class Destination:
    """What `-o` and `--format` name."""

    folder: Path
    file: Path | None
    """The one output, unless `-o` is a folder."""
    suffix: str
    """Empty if each input chooses its own."""

    @classmethod
    def of(cls, output: str, format: str, one_file: bool, writes: Sequence[str]) -> "Destination":
        path = absolute(output)
        suffix = f".{format.lower().lstrip('.')}" if format else ""
        is_file = _names_file(output, one_file, writes)
        if is_file:
            if suffix not in ("", path.suffix.lower()):
                raise InputError(f"--format {format} contradicts the output {output}")
            suffix = path.suffix.lower()
        if suffix and suffix not in writes:
            hint = "; for a folder, end the name with a slash" if is_file else ""
            raise InputError(f"cannot write {suffix} files, only {' '.join(writes)}{hint}")
        folder = path.parent if is_file else path
        existing = next(place for place in (folder, *folder.parents) if place.exists() or place == place.parent)
        if not existing.is_dir():
            raise InputError(f"cannot write into {existing}: it is not a folder")
        return cls(folder, path if is_file else None, suffix)


def _names_file(output: str, one_file: bool, writes: Sequence[str]) -> bool:
    """Beside one input, "out.3ds" is a file in a format that we lack, while "out.v2" and "2024.05" are folders."""
    path = absolute(output)
    if path.is_dir() or output.endswith(("/", os.sep)):
        return False
    letters = [letter for letter in path.suffix if letter.isalpha()]
    return path.suffix.lower() in writes or (one_file and len(letters) > 1)


def place_outputs(inputs: Sequence[Input], destination: Destination, procedure: Procedure) -> dict[Path, Path]:
    """Each input's main output. Two that would share one, as a.obj and a.stl can, get a.obj.ply and a.stl.ply."""
    if procedure.steps and destination.suffix in catalog.WRITTEN:
        catalog.check_holds(destination.suffix, procedure.result_kinds())
    if destination.file:
        if destination.suffix == ".laz":
            catalog.check_holds(destination.file)
        if len(inputs) > 1:
            raise InputError(f"there are {len(inputs):,} inputs, so -o must name a folder, not {destination.file.name}")
        return {inputs[0].path: destination.file}
    present = sorted({item.path.suffix.lower() for item in inputs if not item.problem})
    suffixes = dict.fromkeys(present, destination.suffix) if destination.suffix else _choose_formats(present, procedure)
    names = []
    for item in inputs:
        own = item.path.suffix.lower()
        suffix = suffixes.get(own, own)
        names.append(catalog.without_copc(item.relative if suffix == own else item.relative.with_suffix(suffix)))
    uses = Counter(str(name).casefold() for name in names)
    outputs = {}
    for item, name in zip(inputs, names, strict=True):
        collides = uses[str(name).casefold()] > 1 and name != item.relative
        outputs[item.path] = destination.folder / (f"{item.relative}{name.suffix}" if collides else name)
    return outputs


def _choose_formats(present: Sequence[str], procedure: Procedure) -> dict[str, str]:
    """An input keeps its format, if that can be written and can hold the result. Any change is announced."""
    if not procedure.steps:
        return dict.fromkeys(present, procedure.writes[0])
    able = catalog.suffixes_holding(procedure.result_kinds())
    chosen: dict[str, str] = {}
    remarks: dict[str, list[str]] = {}
    for suffix in present:
        if suffix in able or suffix not in procedure.reads:
            continue
        chosen[suffix] = ".blend" if suffix in catalog.SCENE_SUFFIXES else able[0]  # Only a .blend keeps a whole scene.
        fault = f"cannot hold the result of {procedure.name}" if suffix in catalog.WRITTEN else "can only be read"
        remarks.setdefault(f"{fault}, so they are written as {chosen[suffix]}", []).append(suffix)
    for remark, concerned in remarks.items():
        say(f"{' '.join(concerned)} files {remark}. --format chooses among {' '.join(able)}")
    return chosen
