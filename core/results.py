"""What a tool tells its caller: progress while it runs, and notes beside its result."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field

listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)
"""Set this to receive `report_progress` calls."""


def report_progress(stage: str, fraction: float = 0.0) -> None:
    """Say what a long job is doing ("Finding eigenpairs"), and how much of that stage is done, from 0 to 1."""
    if receive := listener.get():
        receive(stage, fraction)


@dataclass(frozen=True, eq=False)
class Result:
    """Base of every result. Fields hold arrays, sparse matrices and plain values, which can leave the worker."""

    notes: tuple[str, ...] = field(default=(), kw_only=True)
    """Sentences for the user wherever the result is less than, or other than, what was asked for."""


def counted(count: int, noun: str) -> str:
    """For messages: "1 part", or "1,200 parts"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
