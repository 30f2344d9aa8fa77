"""Commands that apply tools to a file's objects: one tool, or the steps of a recipe."""

from collections.abc import Mapping
from typing import Any

from ...core.errors import InputError
from ...core.formats import catalog
from ...core.options import Options
from ..batch.options import SelectionOptions
from ..batch.work import Work, find_tools
from .command import FileCommand

Step = tuple[str, Mapping[str, Any]]
"""A tool's name, and its settings."""


def options_of(name: str) -> tuple[type[Options], ...]:
    tool = find_tools()[name]
    return (*tool.options, *[SelectionOptions] * tool.uses_selection)


class StepsCommand(FileCommand):
    def steps(self, settings: Mapping[str, Any]) -> list[Step]:
        raise NotImplementedError

    def process(self, work: Work) -> None:
        work.load()
        steps = self.steps(work.settings)
        for number, (name, settings) in enumerate(steps, 1):
            try:
                work.apply(name, **settings)
            except InputError as error:
                raise InputError(f"step {number} ({name}): {error}" if len(steps) > 1 else str(error)) from None
        work.save()

    def check_format(self, suffix: str, settings: Mapping[str, Any]) -> None:
        if suffix in catalog.WRITTEN:
            catalog.check_holds(suffix, self._kinds(settings))

    def choose_format(self, suffix: str, settings: Mapping[str, Any]) -> tuple[str, str]:
        """An input keeps its format, if that can be written and can hold the result."""
        able = catalog.suffixes_holding(self._kinds(settings))
        if suffix in able or suffix not in self.reads:
            return suffix, ""
        other = ".blend" if suffix in catalog.SCENE_SUFFIXES else able[0]  # Only a .blend keeps all of a scene.
        fault = f"cannot hold the result of {self.name}" if suffix in catalog.WRITTEN else "can only be read"
        return other, f"{fault}, so they are written as {other}. --format chooses among {' '.join(able)}"

    def _kinds(self, settings: Mapping[str, Any]) -> Any:
        kinds = (kind for name, values in self.steps(settings) for kind in find_tools()[name].result_kinds(values))
        return tuple(dict.fromkeys(kinds))


class ToolCommand(StepsCommand):
    """The command of one tool. Its help and flags come from the operator."""

    exports: tuple[str, ...] = ()
    """The suffixes of outputs that `export` writes."""

    def __init__(self, name: str = "") -> None:
        self.name = name or self.name
        self.options = options_of(self.name)
        self.writes = (*catalog.WRITTEN, *self.exports)
        tool = find_tools()[self.name]
        selection = " --select 0" * (tool.uses_selection and "positions" not in tool.result_kinds({}))
        self.example = self.example or f"eigenmesh {self.name} assets -o results{selection}"

    @property
    def help(self) -> str:
        return find_tools()[self.name].help

    def export(self, work: Work) -> None:
        """Write the result as bare data, in place of the objects."""
        raise NotImplementedError

    def steps(self, settings: Mapping[str, Any]) -> list[Step]:
        return [(self.name, settings)]

    def process(self, work: Work) -> None:
        if work.destination.suffix.lower() in self.exports:
            self.export(work)
        else:
            super().process(work)
