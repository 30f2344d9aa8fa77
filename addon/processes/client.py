"""The one way from an operator to `core`: through the compute process with a window, and in place without one."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import bpy

from ...core import dispatch
from ...core.errors import InputError
from .process import Worker, WorkerError

in_place: bool = bpy.app.background
_idle: list[Worker] = []
_busy: list[Worker] = []


@dataclass
class Job:
    """A public function of `core`, with its arguments. See `core.dispatch.call`."""

    name: str
    arrays: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)


class Pending:
    """A job under way. One that starts while another runs gets a process of its own for that time."""

    def __init__(self, job: Job) -> None:
        self.stage, self.fraction, self.compiling = "", 0.0, 0
        self._worker: Worker | None = None
        self._result: SimpleNamespace | None = None
        request = job.name, dict(job.arrays), dict(job.options)
        if in_place:
            self._result = _as_result(dispatch.call(*request))
            return
        if _idle and not _idle[0].is_alive:
            _idle.pop().stop()
        self._worker = _idle.pop() if _idle else Worker()
        self._worker.send(request)
        _busy.append(self._worker)

    def wait(self, timeout: float | None = None) -> SimpleNamespace | None:
        """The result, or None if it takes more than `timeout` seconds. Raises `InputError` and `WorkerError`."""
        start = time.monotonic()
        while self._worker:
            try:
                message = self._worker.receive(timeout and max(start + timeout - time.monotonic(), 0))
            except BaseException:
                self.cancel()
                raise
            if message is None:
                break
            self._take(*message)
        return self._result

    def cancel(self) -> None:
        """End the computation at once. The next job starts a new process."""
        if worker := self._release():
            worker.stop()

    def _release(self) -> Worker | None:
        worker, self._worker = self._worker, None
        if worker in _busy:
            _busy.remove(worker)
        return worker

    def _take(self, kind: str, content: Any) -> None:
        if kind == "progress":
            self.stage, self.fraction = content
        elif kind == "compiling":
            self.compiling += 1 if content else -1
        elif worker := self._release():
            worker.stop() if _idle else _idle.append(worker)
            if kind != "result":
                raise (InputError if kind == "refusal" else WorkerError)(content)
            self._result = _as_result(content)


def _as_result(fields: dict[str, Any]) -> SimpleNamespace:
    return SimpleNamespace(**{"notes": (), **fields})


def call(name: str, arrays: Mapping[str, Any], options: Mapping[str, Any]) -> Any:
    """Run a job and wait for it. The result has the function's result fields as attributes."""
    return Pending(Job(name, arrays, options)).wait()


def shut_down() -> None:
    """End every compute process, and forget all cached results."""
    dispatch.recent.clear()
    for workers in (_idle, _busy):
        while workers:
            workers.pop().stop()
