"""The two kinds of command: one makes an output from each input file, and the other works with a shape library."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.errors import InputError
from ...core.formats import catalog
from ...core.options import Options
from ..batch.batch import Batch
from ..batch.interrupts import uninterrupted
from ..batch.options import BatchOptions, RunOptions
from ..batch.plan import Destination
from ..batch.work import Procedure, Step, Work, apply_steps
from ..tools.catalog import command_tools
from .flags import add_flags
from .recipe import checked_settings, options_of, read_recipe


@dataclass(frozen=True, kw_only=True)
class LibraryCommand:
    name: str
    help: str
    """A line for the list of commands, then any further paragraphs."""
    example: str
    options: tuple[type[Options], ...] = ()
    add_arguments: Callable[[argparse.ArgumentParser], None]
    """Adds those that are not among `options`."""
    run: Callable[[argparse.Namespace], int]
    """Does the work, and returns the exit status. An `InputError` means wrong usage."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_flags(parser, f"options of {self.name}", self.options)
        self.add_arguments(parser)


@dataclass(frozen=True, kw_only=True)
class FileCommand:
    """Runs its procedure on each input, with limits, reruns, a record and a report."""

    procedure: Procedure
    help: str
    example: str
    options: tuple[type[Options], ...] = ()
    is_tool: bool = False
    """Whether its one step is the tool of the same name."""
    default_output: str = ""
    samples: Callable[[Path], list[Path]] | None = None
    """Writes inputs into a folder, for a run that names none."""

    @property
    def name(self) -> str:
        return self.procedure.name

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_flags(parser, f"options of {self.name}", self.options)
        if self.procedure.is_recipe:
            parser.add_argument("recipe", type=Path, metavar="RECIPE", help="The TOML file")
        inputs = "Files, folders, or patterns such as 'scans/**/*.ply'"
        if self.samples:
            inputs += " (default: built-in samples)"
        parser.add_argument("inputs", nargs="*" if self.samples else "+", metavar="INPUT", help=inputs)
        suffixes = " ".join(self.procedure.writes)
        output = f"A folder, in which the tree of inputs is mirrored, or for one input a file: {suffixes}"
        if self.default_output:
            output += f" (default: {self.default_output})"
        parser.add_argument(
            "-o", "--output", default=self.default_output, required=not self.default_output, metavar="PATH", help=output
        )
        add_flags(parser, "outputs", [BatchOptions])
        add_flags(parser, "running", [RunOptions])

    def run(self, arguments: argparse.Namespace) -> int:
        if not all([arguments.output, *arguments.inputs]):
            raise InputError("an input or the output is an empty name")
        procedure = self._with_settings(arguments)
        options, running = BatchOptions.among(arguments), RunOptions.among(arguments)
        procedure = replace(procedure, columns=options.columns)

        def run_on(paths: list[str]) -> int:
            batch = Batch(procedure, paths, arguments.output, options)
            return batch.list_plan() if options.dry_run else batch.run(running)

        if arguments.inputs:
            return run_on(arguments.inputs)
        with tempfile.TemporaryDirectory(prefix="eigenmesh-") as scratch:
            return run_on(self._place_samples(Path(scratch), arguments.output, options))

    def _with_settings(self, arguments: argparse.Namespace) -> Procedure:
        if self.procedure.is_recipe:
            return replace(self.procedure, steps=read_recipe(arguments.recipe))
        settings = checked_settings(self.options, vars(arguments), Path())
        steps = (Step(self.name, settings),) if self.is_tool else ()
        return replace(self.procedure, settings=settings, steps=steps)

    def _place_samples(self, scratch: Path, output: str, options: BatchOptions) -> list[str]:
        """Samples are kept under the output folder, so that a rerun finds the same inputs."""
        assert self.samples
        destination = Destination.of(output, options.format, False, self.procedure.writes)
        if destination.file:
            raise InputError("with no input, -o must name a folder")
        paths = []
        for sample in self.samples(scratch):
            kept = destination.folder / "samples" / sample.name
            if not kept.exists() and not options.dry_run:
                kept.parent.mkdir(parents=True, exist_ok=True)
                with uninterrupted():
                    shutil.move(sample, kept)
            paths.append(str(kept if kept.exists() else sample))
        return paths


Command = FileCommand | LibraryCommand


def tool_command(
    name: str,
    *,
    example: str = "",
    process: Callable[[Work], None] = apply_steps,
    exports: tuple[str, ...] = (),
    companions: tuple[str, ...] = (),
) -> FileCommand:
    """The command of one tool, with its help and flags. `exports` are further suffixes that `process` writes."""
    tool = command_tools()[name]
    if not example:
        example = f"eigenmesh {name} assets -o results"
        if tool.uses_selection and "positions" not in tool.result_kinds(tool.checked({})):
            example += " --select 0"
    procedure = Procedure(name=name, process=process, writes=(*catalog.WRITTEN, *exports), companions=companions)
    return FileCommand(procedure=procedure, help=tool.help, example=example, options=options_of(name), is_tool=True)
