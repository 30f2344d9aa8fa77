"""A long job started from Blender's window, which runs in another Blender and ends if the window does."""

import threading
from _thread import interrupt_main
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ...core.results import listener
from .channel import Parent, Progress, answer_call
from .entry import remove_scratch, resolve
from .process import ChildBlender

_POLL_SECONDS = 0.01
_SECONDS_TO_TIDY_UP = 3.0


@dataclass(frozen=True)
class Summary:
    """What a job that ran to its end has to tell."""

    text: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class BackgroundJob:
    """A call of a function that returns a `Summary`."""

    function: str
    """As in ".addon.batch.indexing:update_in_background". The window need not be able to import it."""
    arguments: tuple[object, ...] = ()

    def steps(self) -> Generator[Progress, None, Summary]:
        """Wait in short steps. Closing the generator interrupts the job as Ctrl+C would, and waits for its end."""
        child = ChildBlender(".addon.processes.background:serve")
        try:
            child.send(partial(_call, self.function, *self.arguments))
            while not (answer := child.wait(_POLL_SECONDS)):
                yield child.progress if child.progress.stage else Progress("Starting Blender")
        finally:
            child.stop(_SECONDS_TO_TIDY_UP)
        return answer.unwrap()


def _call(function: str, *arguments: object) -> object:
    return resolve(function)(*arguments)


def serve() -> None:
    ended = threading.Event()

    def tidy_up() -> None:
        if not ended.is_set():
            interrupt_main()
            ended.wait(_SECONDS_TO_TIDY_UP)
        remove_scratch()

    parent = Parent(tidy_up)
    listener.set(parent.report_progress)
    with suppress(KeyboardInterrupt):
        parent.send(answer_call(parent.receive()))
    ended.set()
    parent.receive()  # Nothing comes: the process ends when the connection closes.
