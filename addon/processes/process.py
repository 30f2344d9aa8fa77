"""Blender's end of the compute process."""

import os
import pickle
import subprocess
import sys
from multiprocessing.connection import Client
from typing import Any

from .entry import SCRIPT, environment_for


class WorkerError(RuntimeError):
    """The computation broke, through no fault of its input."""


class Worker:
    """A child Python that has Blender's import path, but none of its libraries loaded."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-I", SCRIPT],
            env=environment_for(".addon.processes.server:serve"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self.process.stdin and self.process.stdout
        key = os.urandom(32)
        try:
            self.process.stdin.write(pickle.dumps(key))
            self.process.stdin.flush()
            with self.process.stdout as announcement:
                self._connection = Client(pickle.load(announcement), authkey=key)
        except (EOFError, OSError) as error:
            self.process.kill()
            raise WorkerError(f"the compute process could not start under {sys.executable}") from error

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def send(self, request: tuple[Any, ...]) -> None:
        try:
            self._connection.send(request)
        except OSError as error:
            raise self._lost() from error

    def receive(self, timeout: float | None) -> tuple[str, Any] | None:
        """The next (kind, content) message, or None if there is none within `timeout` seconds."""
        try:
            return self._connection.recv() if self._connection.poll(timeout) else None
        except (EOFError, OSError) as error:
            raise self._lost() from error

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()
        self._connection.close()

    def _lost(self) -> WorkerError:
        self.stop()
        return WorkerError("the compute process ended unexpectedly, perhaps for lack of memory; nothing was changed")
