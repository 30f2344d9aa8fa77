"""What a command is. Those that are not plain tools live in `commands/`."""

import argparse
import inspect
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.formats import catalog
from ...core.options import Options
from ..batch.inputs import absolute
from ..batch.interrupts import uninterrupted
from ..batch.job import Job
from ..batch.options import OutputOptions, RunOptions
from ..batch.plan import Target
from ..batch.progress import say
from ..batch.work import Work
from .flags import add_flags


class Command:
    """A subclass's docstring is its help: a line for the list of commands, then any further paragraphs."""

    name = ""
    example = ""
    options: tuple[type[Options], ...] = ()

    @property
    def help(self) -> str:
        return inspect.getdoc(self) or ""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the arguments that are not among `options`."""

    def run(self, arguments: argparse.Namespace) -> int:
        """Do the work, and return the exit status. An `InputError` means wrong usage."""
        raise NotImplementedError

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_flags(parser, f"options of {self.name}", self.options)
        self.add_arguments(parser)


class FileCommand(Command):
    """Makes an output from each input, with limits, reruns, a record and a report. Subclasses write `process`."""

    reads: tuple[str, ...] = catalog.READ
    writes: tuple[str, ...] = catalog.WRITTEN
    """The suffixes that the main output may have. The first is the default."""
    companions: tuple[str, ...] = ()
    """The suffixes of further outputs with the same stem."""
    default_output = ""

    def process(self, work: Work) -> None:
        """Make one input's outputs. This runs in a child Blender."""
        raise NotImplementedError

    def samples(self, folder: Path) -> list[Path]:
        """Write inputs into `folder`, for a run that names none."""
        raise InputError("name at least one input file, folder or pattern")

    def settings(self, arguments: argparse.Namespace) -> dict[str, Any]:
        """All that decides the result, checked, as plain values."""
        return checked_settings(self.options, vars(arguments), Path())

    def check_input(self, source: Path) -> None:
        """Refuse what is plainly unusable, without reading it."""
        if source.suffix.lower() not in self.reads:
            raise InputError(f"{self.name} reads only {' '.join(self.reads)} files")
        if source.suffix.lower() in catalog.READ:
            catalog.check_readable(source)

    def check_format(self, suffix: str, settings: Mapping[str, Any]) -> None:
        """Refuse one of `writes` that cannot hold the result."""

    def choose_format(self, suffix: str, settings: Mapping[str, Any]) -> tuple[str, str]:
        """The output's suffix for inputs with this one, and any remark on it, to follow ".obj files"."""
        return self.writes[0], ""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        super().configure(parser)
        has_samples = type(self).samples is not FileCommand.samples
        parser.add_argument(
            "inputs",
            nargs="*" if has_samples else "+",
            metavar="INPUT",
            help="Files, folders, or patterns such as 'scans/**/*.ply'" + " (default: built-in samples)" * has_samples,
        )
        parser.add_argument(
            "-o",
            "--output",
            default=self.default_output,
            required=not self.default_output,
            metavar="PATH",
            help=f"A folder, in which the tree of inputs is mirrored, or for one input a file: {' '.join(self.writes)}"
            + (f" (default: {self.default_output})" if self.default_output else ""),
        )
        add_flags(parser, "outputs", [OutputOptions])
        add_flags(parser, "running", [RunOptions])

    def run(self, arguments: argparse.Namespace) -> int:
        if not all([arguments.output, *arguments.inputs]):
            raise InputError("an input or the output is an empty name")
        settings = self.settings(arguments)
        outputs, running = OutputOptions.among(arguments), RunOptions.among(arguments)
        with tempfile.TemporaryDirectory(prefix="eigenmesh-") if not arguments.inputs else nullcontext() as scratch:
            paths = arguments.inputs or self._place_samples(Path(str(scratch)), arguments.output, outputs)
            job = Job(self, settings, paths, arguments.output, outputs)
            return job.list_plan() if outputs.dry_run else job.run(running)

    def _place_samples(self, scratch: Path, output: str, options: OutputOptions) -> list[str]:
        """Samples are kept under the output folder, so that a rerun finds the same inputs."""
        target = Target.of(output, options.format, False, self.writes)
        if target.file:
            raise InputError("with no input, -o must name a folder")
        paths = []
        for sample in self.samples(scratch):
            kept = target.folder / "samples" / sample.name
            if not kept.exists() and not options.dry_run:
                kept.parent.mkdir(parents=True, exist_ok=True)
                with uninterrupted():
                    shutil.move(sample, kept)
            paths.append(str(kept if kept.exists() else sample))
        return paths


def checked_settings(declarations: Iterable[type[Options]], values: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """Every declared option, from `values` or by default. Paths start from `base`, and idle options get a warning."""
    settings: dict[str, Any] = {}
    for declaration in declarations:
        specs = declaration.specs()
        settings |= asdict(declaration(**{name: values[name] for name in specs if name in values}))
        for name, spec in specs.items():
            for other, needed in (spec.when or {}).items() if settings[name] != spec.default else ():
                if settings.get(other, needed[0]) not in needed:
                    say(f"Warning: {name} has no effect unless {other} is {' or '.join(map(str, needed))}", error=True)
            if spec.names in ("file", "folder") and (path := settings[name]):
                settings[name] = str(absolute(path if path.startswith("~") else base / path))
    return settings
