"""Compiling ahead of the first click, without getting in the user's way."""

import sys
from functools import partial

from . import client
from .process import ChildProcess
from .worker import start_worker

_LOWEST_NICENESS = 19


class Preparation:
    """A process of the lowest priority compiles each tool to disk, and then the compute process loads it.

    One process cannot do both, since a lowered priority cannot be raised again.
    """

    def __init__(self) -> None:
        self._compiler: ChildProcess | None = start_worker()
        self._compiler.send(partial(_compile, 0))
        self._compiled = self._loaded = 0

    def advance(self) -> bool:
        """Take the next steps without waiting, and say whether more is to do. Raises as `Pending.wait` does."""
        if self._compiler and (answer := self._compiler.wait(0.0)):
            self._compiled += 1
            if answer.unwrap():
                self._compiler.send(partial(_compile, self._compiled))
            else:
                self.stop()
        if self._loaded < self._compiled and client.prepare(partial(_rehearse, self._loaded, large=False)):
            self._loaded += 1
        return bool(self._compiler) or self._loaded < self._compiled

    def stop(self) -> None:
        if self._compiler:
            self._compiler.stop()
        self._compiler = None


def _compile(number: int) -> bool:
    import psutil

    psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS if sys.platform == "win32" else _LOWEST_NICENESS)
    return _rehearse(number, large=True)


def _rehearse(number: int, large: bool) -> bool:
    from ...core.rehearsal import rehearse

    return rehearse(number, large)
