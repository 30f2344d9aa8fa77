"""One input on its way through a child Blender: loading it, applying tools through their operators, and saving."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import bpy

from ...core import dispatch
from ...core.arrays import Array
from ...core.formats.sidecars import sidecars
from ..bridge.objects import chosen, one_for_each_mesh
from ..files.loading import Loaded, empty_scene, load
from ..files.saving import save
from ..processes import serve
from ..run import press
from ..tools.catalog import command_tools
from ..tools.tool import AnyTool
from .options import SelectionOptions
from .record import stamp
from .selection import selecting
from .staging import new_staging_folder

_MOST_LINES = 8
"""Of the messages, or the notes, that one tool gives on one file."""


@cache
def find_tools() -> dict[str, AnyTool]:
    return command_tools()


class Work:
    """What a command's `process` is given. Nothing reaches `destination` unless `process` returns."""

    def __init__(self, source: Path, destination: Path, settings: Mapping[str, Any], staging: Path) -> None:
        self.source, self.destination, self.settings = source, destination, settings
        self.messages: list[str] = []
        self.notes: list[str] = []
        self.figures: dict[str, Any] = {}
        self.picture: Array | None = None
        """(h, w, 3 or 4) uint8 pixels for the report, in place of a drawing of the objects."""
        self.loaded: Loaded | None = None
        self._staging = staging

    @property
    def objects(self) -> list[Any]:
        """The meshes and clouds that the next tool will work on."""
        return [obj for obj in chosen(bpy.context) if obj.type in ("MESH", "POINTCLOUD")]

    def output(self, suffix: str) -> Path:
        """Where to write the output that has the destination's stem and this suffix."""
        self._staging.mkdir(parents=True, exist_ok=True)
        own = self.destination.suffix.lower() == suffix.lower()
        return self._staging / (self.destination.name if own else self.destination.stem + suffix)

    def load(self) -> list[Any]:
        """Read the source into the scene, and return its meshes and clouds, which are selected."""
        self.loaded = load(self.source)
        self.notes += self.loaded.notes
        meshes = [obj.data for obj in one_for_each_mesh(self.loaded.objects)]
        self.figures["objects"] = len(self.loaded.objects)
        self.figures["vertices"] = sum(data.attributes.domain_size("POINT") for data in meshes)
        self.figures["faces"] = sum(len(getattr(data, "polygons", ())) for data in meshes)
        return list(self.loaded.objects)

    def apply(self, name: str, **settings: Any) -> str:
        """Press a tool's button, and return what it says. Objects that it skips are noted, unless it skips them all."""
        kind = find_tools()[name]
        selection = SelectionOptions.of({key: settings.pop(key) for key in SelectionOptions.specs() if key in settings})
        with selecting(self.objects, selection):
            outcomes = press(kind, settings)
        done = [outcome for outcome in outcomes if not outcome.error]
        messages = _shortened([f"{outcome.name}: {outcome.message}" for outcome in done])
        self.messages += messages
        self.notes += _shortened([f"Skipped {outcome.name}: {outcome.error}" for outcome in outcomes if outcome.error])
        self.notes += _shortened(list(dict.fromkeys(note for outcome in done for note in outcome.notes)))
        if len(done) == 1 and done[0].results:
            self.figures |= _plain_fields(done[0].results[0])
        return ". ".join(messages)

    def save(self) -> None:
        """Write the scene in the destination's format."""
        assert self.loaded
        self._staging.mkdir(parents=True, exist_ok=True)
        self.notes += save(self.loaded, self.destination, staging=self._staging).notes


def _shortened(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"... and {rest:,} more"] if rest > 1 else lines


def _plain_fields(result: Any) -> dict[str, Any]:
    """The single numbers and words of a result. JSON has no NaN or infinity."""
    return {
        name: value
        for name, value in vars(result).items()
        if isinstance(value, str) or (isinstance(value, int | float) and abs(value) < float("inf"))
    }


def process_file(
    source: Path, command: str, destination: str, settings: Mapping[str, Any], prefix: str, thumbnail: bool
) -> dict[str, Any]:
    """The runner's task for a `FileCommand`. It leaves its outputs in a staging folder, for the parent to move."""
    from ..cli.commands import find_commands

    staging = new_staging_folder(prefix)
    serve.unfinished.append(staging)
    read = {str(path): stamp(path) for path in (source, *sidecars(source))}
    work = Work(source, Path(destination), settings, staging)
    chosen_command: Any = find_commands()[command]
    chosen_command.process(work)
    told = {"messages": work.messages, "notes": list(dict.fromkeys(work.notes)), "figures": work.figures, "read": read}
    if thumbnail:
        from .thumbnail import draw_objects, encode

        picture = work.picture
        if picture is None and work.loaded:
            picture = draw_objects(work.objects, work.loaded.up.lower())
        told["thumbnail"] = "" if picture is None else encode(picture)
    files = [path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()]
    assert work.destination.name in files, f"{command} wrote no {work.destination.name}"
    return {**told, "staging": str(staging), "files": files}


def start_afresh() -> None:
    """Forget the last file: its scene, and the results cached for it."""
    dispatch.recent.clear()
    empty_scene()
