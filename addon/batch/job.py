"""One run of a command over its files: what to skip, what to refuse, and moving finished outputs into place."""

import filecmp
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from .inputs import Input, absolute, find_inputs
from .interrupts import uninterrupted
from .options import OutputOptions, RunOptions
from .plan import Target, place_outputs
from .progress import duration, say
from .record import Line, Record, stamp
from .report import REPORT_NAME, write_report
from .runner import Outcome, Task, run_tasks
from .staging import staging_prefix, sweep
from .work import process_file

if TYPE_CHECKING:
    from ..cli.command import FileCommand

_MOST_FILES_TOLD_IN_FULL = 20


def _identity(path: Path) -> object:
    """The same for every name of one file: links, and other capitals where the disk ignores them."""
    try:
        status = path.stat()
    except OSError:
        return str(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())


class Job:
    def __init__(
        self,
        command: "FileCommand",
        settings: Mapping[str, Any],
        paths: Sequence[str],
        output: str,
        options: OutputOptions,
    ) -> None:
        """Find the inputs and name their outputs. Nothing is written yet."""
        self.command, self.settings, self.options = command, settings, options
        one_file = len(paths) == 1 and absolute(paths[0]).is_file()
        self.target = Target.of(output, options.format, one_file, command.writes)
        own_folder = None if self.target.file else self.target.folder
        self.record = Record(absolute(options.record) if options.record else own_folder)
        named = {absolute(path) for path in paths}
        self.inputs = [
            item
            for item in find_inputs(paths, command.reads, without=own_folder)
            if item.path in named or not self.record.is_output(item.path)
        ]
        if not self.inputs:
            raise InputError("every input is an output of an earlier run into the same folder; choose another with -o")
        self.outputs = place_outputs(self.inputs, self.target, command, settings)
        self._protected = {_identity(item.path): "is an input" for item in self.inputs}
        self._lines: dict[str, list[int]] = {"failed": [], "done": [], "skipped": []}

    def list_plan(self) -> int:
        """Say what `run` would do, and return the exit status that is already certain."""
        counts = {"to do": 0, "already done": 0, "refused": 0}
        for item, output, done, refusal in self._decide():
            state = "refused" if refusal else "to do" if done is None else "already done"
            counts[state] += 1
            say(f"{state:<12}  {_short(item.path)}" + (f": {refusal}" if refusal else f" -> {_short(output)}"))
        say(f"Dry run, nothing written: {', '.join(f'{count:,} {state}' for state, count in counts.items())}")
        return int(counts["refused"] > 0)

    def run(self, options: RunOptions) -> int:
        start = time.monotonic()
        if self.record.path:
            self.record.path.parent.mkdir(parents=True, exist_ok=True)
        sweep(self.target.folder)
        try:
            with closing(run_tasks(list(self._tasks()), options)) as outcomes:
                for outcome in outcomes:
                    with uninterrupted():
                        self._finish(outcome)
        finally:
            sweep(self.target.folder)
            if any(self._lines.values()):
                self._sum_up(time.monotonic() - start)
        return int(bool(self._lines["failed"]))

    def _decide(self) -> Iterator[tuple[Input, Path, int | None, str]]:
        """Each input with its output, the record's line if it is done already, and the reason if it is refused."""
        for item, output in zip(self.inputs, self.outputs, strict=True):
            done = (
                None
                if self.options.redo
                else self.record.find_done(item.path, output, self.command.name, self.settings)
            )
            try:
                if item.problem:
                    raise InputError(item.problem)
                if done is None:
                    self.command.check_input(item.path)
                    for path in (output, *(output.with_suffix(suffix) for suffix in self.command.companions)):
                        self._check_free(path, item.path)
            except (InputError, OSError) as error:
                yield item, output, None, str(error)
            else:
                yield item, output, done, ""

    def _check_free(self, path: Path, source: Path) -> None:
        if reason := self._protected.get(_identity(path)):
            raise InputError(f"the output {_short(path)} {reason}, and is never replaced; choose another with -o")
        if path.is_dir():
            raise InputError(f"the output {_short(path)} is a folder")
        if not (self.options.overwrite or self.record.may_replace(path, source, self.command.name)):
            raise InputError(f"{_short(path)} exists; pass --overwrite to replace it")

    def _tasks(self) -> Iterator[Task]:
        """The work that is left. Refused and skipped files are recorded on the way."""
        shared = {
            "command": self.command.name,
            "settings": self.settings,
            "prefix": staging_prefix(self.target.folder),
            "thumbnail": bool(self.options.report and self.record.path),
        }
        for item, output, done, refusal in self._decide():
            line = self._line(item.path, output)
            if refusal:
                self._fail(line, refusal)
            elif done is None:
                yield Task(process_file, item.path, {**shared, "destination": str(output)})
            else:
                self.record.append(line | {"status": "skipped"})
                self._lines["skipped"].append(done)

    def _line(self, source: Path, output: Path) -> Line:
        return {"status": "done", "source": str(source), "output": str(output), "command": self.command.name}

    def _fail(self, line: Line, error: str, details: str = "") -> None:
        say(f"Failed: {_short(Path(line['source']))}: {error}", error=True)
        if details and not self.record.path:
            say(details, error=True)
        self._lines["failed"].append(
            self.record.append(line | {"status": "failed", "error": error, "details": details})
        )

    def _finish(self, outcome: Outcome) -> None:
        source, output = outcome.task.source, Path(outcome.task.arguments["destination"])
        line = self._line(source, output) | {
            "seconds": round(outcome.seconds, 3),
            "megabytes": round(outcome.memory / 1e6),
        }
        if outcome.error:
            self._fail(line, outcome.error, outcome.details)
            return
        told = dict(outcome.value)
        staging = Path(told.pop("staging"))
        self._protected |= {_identity(Path(path)): "is an input" for path in told["read"]}
        try:
            moves = self._moves(staging, told.pop("files"), source, output)
            written = {str(final): stamp(staged) for staged, final in moves}
            offset = self.record.append(line | {"settings": self.settings, "written": written} | told)
            for staged, final in moves:
                final.parent.mkdir(parents=True, exist_ok=True)
                staged.replace(final)
                self._protected[_identity(final)] = "was just made from another input"
        except (InputError, OSError) as error:
            self._fail(line, str(error))
        else:
            self._lines["done"].append(offset)
            if len(self.inputs) <= _MOST_FILES_TOLD_IN_FULL:
                say("\n  ".join([f"{_short(source)} -> {_short(output)}", *told["messages"], *told["notes"]]))
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _moves(self, staging: Path, names: Sequence[str], source: Path, output: Path) -> list[tuple[Path, Path]]:
        """Each staged file with its place, the main output last. A texture that is there already is shared."""
        moves = []
        for name in sorted(names, key=lambda name: name == output.name):
            staged, final = staging / name, output.parent / name
            staged.stat()  # On a cluster, this is where storage that is not shared shows.
            ours = self.record.may_replace(final, source, self.command.name)
            if ours or final == output or not filecmp.cmp(staged, final, shallow=False):
                self._check_free(final, source)
                moves.append((staged, final))
        return moves

    def _sum_up(self, seconds: float) -> None:
        counts = {state: len(offsets) for state, offsets in self._lines.items()}
        counts["not reached"] = len(self.inputs) - sum(counts.values())
        summary = (
            f"{', '.join(f'{count:,} {state}' for state, count in counts.items() if count)} in {duration(seconds)}"
        )
        if self.record.path and self.options.report:
            report = self.record.path.with_name(REPORT_NAME)
            write_report(report, self.record, self._lines, counts, self.command.name, self.settings, seconds)
            summary += f"; see {_short(report)}"
        say(summary)


def _short(path: Path) -> str:
    """From the current folder, if it lies there."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
