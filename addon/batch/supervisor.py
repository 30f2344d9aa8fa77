"""Looking after the child Blenders of a batch: holding each to its limits, and keeping it for the next file."""

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import psutil

from ..processes.channel import Answer
from ..processes.process import ChildBlender, ChildLost

T = TypeVar("T", covariant=True)

_SECONDS_TO_START = 300
_SECONDS_TO_TIDY_UP = 1.0
_POLL_SECONDS = 0.05
_MOST_FAILED_STARTS = 5
_GREATEST_IDLE_SIZE = 1e9
"""A child that holds more bytes than this after a file is replaced, so that no leak can build up."""


class Limits(NamedTuple):
    seconds: float
    memory: float
    """In bytes of resident memory."""
    threads: int
    """0 is as many as this process has."""
    on_cluster: bool = False
    """Whether finished files must outlive this process, since another one collects them."""


@dataclass(frozen=True)
class Attempt(Generic[T]):
    """A task's answer, and what it cost."""

    answer: Answer[T]
    seconds: float = 0.0
    memory: float = 0.0
    """The most resident bytes seen."""


class CannotStart(RuntimeError):
    """Blender does not start, so no file can be done."""


class _GivenUp(Exception):
    """The child passed a limit, or the run was interrupted."""


class _Supervised(ChildBlender):
    def __init__(self, threads: int) -> None:
        super().__init__(".addon.batch.child:serve", threads)
        self.threads = threads
        self._watched: psutil.Process | None = None
        self._peak = 0

    def wait_until_ready(self, stopped: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _SECONDS_TO_START
        while self.pid is None:
            self.wait(_POLL_SECONDS)
            if stopped() or time.monotonic() > deadline:
                raise _GivenUp("was not ready in time")
        with suppress(psutil.Error):
            self._watched = self._watched or psutil.Process(self.pid)

    def attempt(self, task: bytes, limits: Limits, stopped: Callable[[], bool]) -> tuple[Attempt, bool]:
        """The attempt, and whether the child crashed. A child that has not answered is stopped."""
        start, self._peak = time.monotonic(), 0
        self.send((task, limits))
        try:
            answer = self._wait_within(limits, stopped)
        except _GivenUp as reason:
            answer, crashed = Answer(error=str(reason)), False
        except ChildLost as lost:
            answer, crashed = Answer(error=f"Blender {lost.cause}", details=self.last_words()), True
        else:
            if self._measure() > _GREATEST_IDLE_SIZE:
                self.stop()
            return Attempt(answer, time.monotonic() - start, self._peak), False
        attempt = Attempt(answer, time.monotonic() - start, self._peak)
        self.stop(_SECONDS_TO_TIDY_UP)
        return attempt, crashed

    def _wait_within(self, limits: Limits, stopped: Callable[[], bool]) -> Answer:
        deadline = time.monotonic() + limits.seconds
        while not stopped():
            if answer := self.wait(_POLL_SECONDS):
                return answer
            if self._measure() > limits.memory:
                raise _GivenUp(f"needed more than {limits.memory / 1e9:.3g} GB of memory (see --memory-limit)")
            if time.monotonic() > deadline:
                raise _GivenUp(f"took more than {limits.seconds:g} s (see --time-limit)")
        raise _GivenUp("was interrupted")

    def _measure(self) -> int:
        size = 0
        with suppress(psutil.Error):
            if self._watched:
                memory = self._watched.memory_info()
                size = getattr(memory, "pagefile", memory.rss)  # On Windows this includes what is paged out.
        self._peak = max(self._peak, size)
        return size

    def stop(self, patience: float = 0.0) -> None:
        """Without `patience` it is killed before its connection closes, as it would remove uncollected outputs."""
        if not patience:
            self._kill()
        super().stop(patience)
        self._kill()

    def _kill(self) -> None:
        with suppress(psutil.Error):
            if self._watched:
                self._watched.kill()


_idle: list[_Supervised] = []
_idle_lock = threading.Lock()


def start_early() -> None:
    """Start the child that a single input needs, so that it loads Blender while this process does."""
    _idle.append(_Supervised(threads=0))


@atexit.register
def end_idle_children() -> None:
    with _idle_lock:
        while _idle:
            _idle.pop().stop()


def _take_child(threads: int) -> _Supervised:
    with _idle_lock:
        while _idle:
            child = _idle.pop()
            if child.threads == threads and child.is_alive:
                return child
            child.stop()
    return _Supervised(threads)


def _ready_child(threads: int, stopped: Callable[[], bool]) -> _Supervised | None:
    """None if the run is stopped meanwhile."""
    for _ in range(_MOST_FAILED_STARTS):
        child = _take_child(threads)
        try:
            child.wait_until_ready(stopped)
        except (_GivenUp, ChildLost) as error:
            cause = error.cause if isinstance(error, ChildLost) else error
            message = f"Blender does not start: it {cause}\n{child.last_words()}"
            child.stop()
            if stopped():
                return None
        else:
            return child
    raise CannotStart(message)


def perform(task: bytes, limits: Limits, stopped: Callable[[], bool]) -> Attempt:
    """Have a child make a packed call, unless it passes a limit or `stopped()` comes true.

    After a crash a new child gets one more try, since the cause may have been an earlier file or a kill from outside.
    """
    for _ in range(2):
        child = _ready_child(limits.threads, stopped)
        if child is None:
            return Attempt(Answer(error="was interrupted"))
        attempt, crashed = child.attempt(task, limits, stopped)
        if child.is_alive:
            with _idle_lock:
                _idle.append(child)
        if not crashed:
            break
    return attempt
