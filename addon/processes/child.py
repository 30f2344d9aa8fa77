"""The parent's side of one child Blender: starting it, holding it to its limits, and keeping it for the next file."""

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import psutil

from .launch import start_blender
from .serve import GREETING

_START_SECONDS = 300
_POLL_SECONDS = 0.05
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


class Reply(NamedTuple):
    value: Any = None
    error: str = ""
    details: str = ""
    """A traceback, or the end of what a crashed Blender printed."""
    seconds: float = 0.0
    memory: float = 0.0
    """The most resident bytes seen."""


@dataclass
class _Lost(Exception):
    """The child cannot go on."""

    reason: str
    crashed: bool = False


class CannotStart(RuntimeError):
    """Blender does not start, so no file can be done."""


class Child:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.ready = False
        self.peak = 0
        self._watched: psutil.Process | None = None
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._scratch = Path(tempfile.mkdtemp(prefix="eigenmesh-"))  # Takes what a killed Blender leaves behind.
        with (self._scratch / "log").open("ab") as log:
            self.process = start_blender(
                ".addon.processes.serve:serve",
                [str(self._scratch)],
                stdout=subprocess.PIPE,
                stderr=log,
                threads=threads,
                variables=dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._scratch)),
            )
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe, suppress(Exception):  # Whatever cuts a reply short, the child is lost.
            if any(line.endswith(GREETING) for line in pipe):
                while True:
                    self._replies.put(pickle.load(pipe))
        self._replies.put(None)

    def wait_until_ready(self, stopped: Callable[[], bool]) -> None:
        if not self.ready:
            # On Windows a virtual environment's python.exe only launches the real one, so the child names itself.
            pid = self._receive(Limits(_START_SECONDS, float("inf"), 0), stopped)
            with suppress(psutil.Error):
                self._watched = psutil.Process(pid)
            self.ready = True

    def ask(self, request: tuple[Any, ...], limits: Limits, stopped: Callable[[], bool]) -> tuple[Any, str, str]:
        assert self.process.stdin
        self.peak = 0
        with suppress(OSError):  # A dead child shows in the reply.
            os.truncate(self._scratch / "log", 0)
        with suppress(OSError):
            self.process.stdin.write(pickle.dumps((*request, limits.seconds, limits.on_cluster), protocol=5))
            self.process.stdin.flush()
        return self._receive(limits, stopped)

    def _receive(self, limits: Limits, stopped: Callable[[], bool]) -> Any:
        deadline = time.monotonic() + limits.seconds
        while not stopped():
            with suppress(Empty):
                if (reply := self._replies.get(timeout=_POLL_SECONDS)) is None:
                    raise _Lost(f"Blender {self._cause_of_death()}", crashed=True)
                return reply
            if self._measure() > limits.memory:
                raise _Lost(f"needed more than {limits.memory / 1e9:.3g} GB of memory (see --memory-limit)")
            if time.monotonic() > deadline:
                raise _Lost(f"took more than {limits.seconds:g} s (see --time-limit)")
        raise _Lost("was interrupted")

    def _measure(self) -> int:
        size = 0
        with suppress(psutil.Error):
            if self._watched:
                memory = self._watched.memory_info()
                size = getattr(memory, "private", memory.rss)  # On Windows this includes what is paged out.
        self.peak = max(self.peak, size)
        return size

    def _cause_of_death(self) -> str:
        try:
            status = self.process.wait(10)
        except subprocess.TimeoutExpired:
            return "sent an unreadable reply"
        if status >= 0:
            return f"crashed with status {status}"
        if -status == signal.SIGKILL:
            return "was killed, perhaps by the system for lack of memory"
        return f"crashed ({signal.strsignal(-status)})"

    def has_grown(self) -> bool:
        return self._measure() > _GREATEST_IDLE_SIZE

    def last_words(self) -> str:
        with suppress(OSError):
            return (self._scratch / "log").read_bytes()[-2000:].strip(b"\0").decode(errors="replace").strip()
        return ""

    def end(self, patience: float = 0.0) -> None:
        """End the process and wait for it. Given some seconds of `patience`, it first removes its unfinished files."""
        assert self.process.stdin
        if patience:
            with suppress(OSError, subprocess.TimeoutExpired):
                self.process.stdin.close()
                self.process.wait(patience)
        with suppress(psutil.Error):
            if self._watched:
                self._watched.kill()
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


_idle: list[Child] = []
_idle_lock = threading.Lock()


def start_early() -> None:
    """Start the child that a single input needs, so that it loads Blender while this process does."""
    _idle.append(Child(threads=0))


@atexit.register
def end_idle_children() -> None:
    with _idle_lock:
        while _idle:
            _idle.pop().end()


def _take_child(threads: int) -> Child:
    with _idle_lock:
        while _idle:
            child = _idle.pop()
            if child.threads == threads and child.process.poll() is None:
                return child
            child.end()
    return Child(threads)


def perform(request: tuple[Any, ...], limits: Limits, stopped: Callable[[], bool]) -> Reply:
    """Have a child answer (function, source, arguments), unless it passes a limit or `stopped()` comes true.

    After a crash a new child gets one more try, since the cause may have been an earlier file or a kill from outside.
    """
    crashes = failed_starts = 0
    while True:
        child = _take_child(limits.threads)
        start = time.monotonic()
        try:
            child.wait_until_ready(stopped)
            start = time.monotonic()
            answer = child.ask(request, limits, stopped)
        except _Lost as lost:
            seconds, details = time.monotonic() - start, child.last_words()
            child.end(patience=1.0)
            crashes, failed_starts = crashes + child.ready, failed_starts + (not child.ready)
            if failed_starts == 5:
                raise CannotStart(f"Blender does not start: {lost.reason}\n{details}") from None
            if stopped() or (child.ready and (crashes == 2 or not lost.crashed)):
                return Reply(None, lost.reason, details if lost.crashed else "", seconds, child.peak)
        else:
            seconds = time.monotonic() - start
            grown = child.has_grown()
            reply = Reply(*answer, seconds, child.peak)
            if grown:
                child.end()
            else:
                with _idle_lock:
                    _idle.append(child)
            return reply
