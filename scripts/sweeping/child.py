"""A Blender in a process of its own, which may crash or hang without ending the sweep."""

import multiprocessing
import os
import tempfile
import threading
import traceback
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import psutil

if TYPE_CHECKING:
    from collections.abc import Callable

    from .bench import Bench

T = TypeVar("T")
_POLL_SECONDS = 0.25


class Failure(Exception):
    """Its arguments are "crash", "hang", "cost" or "traceback", and the details."""


class Child:
    """This process must never import bpy: a child that inherits its path cannot import it again."""

    def __init__(self, log: Path, seed: int, seconds: float, gigabytes: float) -> None:
        self._log, self._seed, self._seconds, self._gigabytes = log, seed, seconds, gigabytes
        self._scratch = tempfile.TemporaryDirectory()
        self._process: BaseProcess | None = None

    def ask(self, question: "Callable[[Bench], T]") -> T:
        """`question(bench)` in the child, which is started if need be. The question must pickle."""
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, far_end = context.Pipe()
            arguments = far_end, self._log, Path(self._scratch.name), self._seed
            self._process = context.Process(target=_serve, args=arguments, daemon=True)
            self._process.start()
            far_end.close()
        process = self._process
        try:
            self._pipe.send(question)
            self._await_answer(psutil.Process(process.pid))
            answer = self._pipe.recv()
        except (EOFError, OSError, psutil.NoSuchProcess):
            self.stop()
            raise Failure("crash", f"Blender ended with the status {process.exitcode}") from None
        if isinstance(answer, Failure):
            raise answer
        return answer

    def _await_answer(self, process: psutil.Process) -> None:
        waited = 0.0
        while not self._pipe.poll(_POLL_SECONDS):
            waited += _POLL_SECONDS
            if waited > self._seconds:
                self.stop()
                raise Failure("hang", f"no answer in {self._seconds:g} s")
            if process.memory_info().rss > 1e9 * self._gigabytes:
                self.stop()
                raise Failure("cost", f"stopped at {self._gigabytes:g} GB")

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._process = None

    def close(self) -> None:
        self.stop()
        self._scratch.cleanup()


def _serve(pipe: Connection, log: Path, scratch: Path, seed: int) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    os.environ["BLENDER_USER_RESOURCES"] = str(scratch)
    import numpy  # noqa: F401  Before bpy, which would load another C++ library.

    from .bench import Bench

    bench = Bench(scratch, seed)
    while True:
        question = pipe.recv()
        try:
            pipe.send(question(bench))
        except Exception:
            pipe.send(Failure("traceback", traceback.format_exc()))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
