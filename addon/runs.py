"""One run of a tool: its jobs, their progress, and what came of them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ..core.errors import InputError
from .processes.client import Job, Pending


@dataclass
class Outcome:
    """What happened to one target. It names the target without referring to it, since the user may delete it."""

    name: str
    identity: int
    jobs: Job | list[Job] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)
    message: str = ""
    error: str = ""

    @property
    def job_list(self) -> list[Job]:
        return self.jobs if isinstance(self.jobs, list) else [self.jobs]

    @property
    def result(self) -> Any:
        """One result for one job, and a list for a list."""
        return self.results if isinstance(self.jobs, list) else self.results[0]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for result in self.results for note in result.notes))

    def find_target(self) -> Any:
        for blocks in (bpy.data.objects, bpy.data.images, bpy.data.scenes):
            named = blocks.get(self.name)
            for block in [named] if named and named.session_uid == self.identity else blocks:
                if block.session_uid == self.identity:
                    return block
        raise InputError("it was deleted meanwhile")


class Run:
    """Computes the jobs of several targets in turn. It holds no Blender data, so it can outlive a modal tick."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self.outcomes = outcomes
        self._started = time.monotonic()
        self._current: tuple[Outcome, Pending] | None = None
        self._steps = self._compute()

    def _compute(self) -> Iterator[None]:
        for outcome in self.outcomes:
            try:
                for job in outcome.job_list:
                    self._current = outcome, Pending(job)
                    while (result := self._current[1].wait(0.01)) is None:
                        yield
                    outcome.results.append(result)
            except InputError as error:
                outcome.error = str(error)

    def advance(self, seconds: float) -> bool:
        """Wait for results for about that long, and say whether all are in."""
        deadline = time.monotonic() + seconds
        return all(time.monotonic() < deadline for _ in self._steps)

    def cancel(self) -> None:
        if self._current:
            self._current[1].cancel()

    @property
    def status(self) -> str:
        """A line for the status bar."""
        if not self._current:
            return "Starting"
        outcome, pending = self._current
        stage = f"{pending.stage} {pending.fraction:.0%}" if pending.fraction else pending.stage or "Computing"
        if pending.compiling:
            stage = "Compiling, on first use only"
        return f"{outcome.name}: {stage} ({time.monotonic() - self._started:.0f} s)"


def same(first: Any, second: Any) -> bool:
    """Whether two jobs, or any parts of them, have equal content."""
    if isinstance(first, Job) and isinstance(second, Job):
        return same(vars(first), vars(second))
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(same, first, second))
    return bool(np.array_equal(first, second))


def summarize(outcomes: Sequence[Outcome]) -> str:
    """The line that ends a run: what was done, what was left out and why, and the notes."""
    done = [outcome for outcome in outcomes if not outcome.error]
    failed = [outcome for outcome in outcomes if outcome.error]
    lines = [f"{outcome.name}: {outcome.message}" for outcome in done[:1]]
    if len(done) > 1:
        lines.append(f"Likewise for {len(done) - 1} more")
    lines += [f"{'Skipped ' if done else ''}{outcome.name}: {outcome.error}" for outcome in failed[:3]]
    if len(failed) > 3:
        lines.append(f"Skipped {len(failed) - 3} more")
    lines += list(dict.fromkeys(note for outcome in done for note in outcome.notes))[:3]
    return ". ".join(line.rstrip(".") for line in lines)
