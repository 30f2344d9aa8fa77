"""Compiling ahead of the first click, without getting in the user's way."""

from functools import partial

from . import client
from .process import ChildProcess
from .worker import compile_idly, rehearse, start_worker


class Preparation:
    """A process of the lowest priority compiles each tool to disk, and then the compute process loads it.

    One process cannot do both, since a lowered priority cannot be raised again.
    """

    def __init__(self) -> None:
        self._compiler: ChildProcess | None = start_worker()
        self._compiler.send(partial(compile_idly, 0))
        self._compiled = self._loaded = 0

    def advance(self) -> bool:
        """Take the next steps without waiting, and say whether more is to do. Raises as `Pending.wait` does."""
        if self._compiler and (answer := self._compiler.wait(0.0)):
            self._compiled += 1
            if answer.unwrap():
                self._compiler.send(partial(compile_idly, self._compiled))
            else:
                self.stop()
        if self._loaded < self._compiled and client.prepare(partial(rehearse, self._loaded)):
            self._loaded += 1
        return bool(self._compiler) or self._loaded < self._compiled

    def stop(self) -> None:
        if self._compiler:
            self._compiler.stop()
        self._compiler = None
