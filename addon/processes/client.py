"""The one way from an operator to `core`: through the compute process with a window, and in place without one."""

import sys
from collections.abc import Callable, Generator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar, cast

import bpy

from ...core import dispatch
from ...core.options import Options
from .channel import Answer, Progress
from .process import ChildProcess
from .worker import start_worker

R = TypeVar("R", covariant=True)
T = TypeVar("T")

POLL_SECONDS = 0.01
"""The longest that one step of a job waits."""

in_place: bool = bpy.app.background
_idle: list[ChildProcess] = []
_busy: list[ChildProcess] = []
_preparing: set[ChildProcess] = set()
"""Those that still owe the answer to a call of `prepare`."""


@dataclass(frozen=True)
class _Named:
    """Stands for a function of `core` without importing it."""

    __name__: str


class _Remote:
    def __getattr__(self, name: str) -> _Named:
        return _Named(name)


# `remote.smooth` is `core.smooth` to a type checker, and a bare name in Blender, which must not load SciPy or Numba.
if TYPE_CHECKING:
    from ... import core

    remote = core
else:
    remote = _Remote()


@dataclass(frozen=True, eq=False)
class Job(Generic[R]):
    """A call of a public function of `core`, such as `remote.smooth`. See `core.dispatch.invoke`."""

    function: Callable[..., R]
    arguments: Mapping[str, object] = field(default_factory=dict)
    """Arrays and plain values, by keyword."""
    options: Options | None = None
    """Further keywords."""

    @property
    def request(self) -> tuple[str, dict[str, object], dict[str, object]]:
        return self.function.__name__, dict(self.arguments), asdict(self.options) if self.options else {}

    def with_arguments(self, **arguments: object) -> "Job[R]":
        return replace(self, arguments={**self.arguments, **arguments})

    def steps(self) -> Generator[Progress, None, R]:
        """Compute in short waits, and return the result. Closing the generator ends the computation."""
        pending = Pending(self)
        try:
            while not pending.wait(POLL_SECONDS):
                yield pending.progress
        finally:
            pending.cancel()
        return pending.result


class Pending(Generic[T]):
    """A job under way. One that starts while another runs gets a process of its own for that time."""

    def __init__(self, job: Job[T]) -> None:
        self._worker: ChildProcess | None = None
        self._result: object = None
        if in_place:
            self._result = dispatch.invoke(*job.request)
            return
        if _idle and not _idle[0].is_alive:
            _idle.pop().stop()
        self._worker = _idle.pop() if _idle else start_worker()
        self._worker.send(partial(dispatch.call, *job.request))
        _busy.append(self._worker)

    @property
    def progress(self) -> Progress:
        if not self._worker:
            return Progress()
        return Progress("Compiling, on first use only") if self._worker.compiling else self._worker.progress

    @property
    def result(self) -> T:
        """Once `wait` has said that it is in."""
        return cast(T, self._result)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the result came within `timeout` seconds. Raises `InputError` and `WorkerError`."""
        try:
            answer = self._worker.wait(timeout) if self._worker and _is_prepared(self._worker, timeout) else None
        except BaseException:
            self.cancel()
            raise
        if answer:
            self._take(answer)
        return self._worker is None

    def cancel(self) -> None:
        """End the computation at once. The next job starts a new process."""
        if worker := self._release():
            worker.stop()

    def _release(self) -> ChildProcess | None:
        worker, self._worker = self._worker, None
        if worker in _busy:
            _busy.remove(worker)
        return worker

    def _take(self, answer: Answer[object]) -> None:
        if worker := self._release():
            worker.stop() if _idle else _idle.append(worker)
        print(answer.details, end="", file=sys.stderr)
        self._result = dispatch.unpack(answer.unwrap())


def compute(job: Job[T]) -> T:
    """Run a job and wait for it."""
    pending = Pending(job)
    pending.wait()
    return pending.result


def prepare(call: Callable[[], object]) -> bool:
    """Have the compute process make a short call for its side effects, unless it is occupied. Says whether it will.

    A job that comes meanwhile queues behind it, which is quicker than starting another process.
    """
    if _busy:
        return False
    if not _idle:
        _idle.append(start_worker())
    if not _is_prepared(_idle[0], 0.0):
        return False
    _idle[0].send(call)
    _preparing.add(_idle[0])
    return True


def _is_prepared(worker: ChildProcess, timeout: float | None) -> bool:
    if worker in _preparing and worker.wait(timeout):
        _preparing.remove(worker)
    return worker not in _preparing


def shut_down() -> None:
    """End every compute process, and forget all cached results."""
    dispatch.recent.clear()
    _preparing.clear()
    for workers in (_idle, _busy):
        while workers:
            workers.pop().stop()
