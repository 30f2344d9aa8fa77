"""The compute process: a Python that has Blender's import path, but none of its libraries loaded."""

import sys

from ...core.results import listener
from .channel import Answer, Compiling, Parent, answer_call, pack
from .process import ChildProcess


def start_worker() -> ChildProcess:
    """Send it a call, such as `partial(dispatch.call, ...)`, and wait for the answer before sending the next."""
    return ChildProcess([sys.executable, "-I"], ".addon.processes.worker:serve")


def serve() -> None:
    parent = Parent()
    call = parent.receive()  # Before the slow imports, because the parent waits until it is taken.
    try:
        _announce_compiling(parent)
    except ImportError as error:
        parent.send(pack(Answer(error=f"this build of Eigenmesh does not fit this Blender: {error}")))
        return
    listener.set(parent.report_progress)
    while True:
        parent.send(answer_call(call))
        call = parent.receive()


def _announce_compiling(parent: Parent) -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            parent.send(pack(Compiling(True)))

        def on_end(self, _: object) -> None:
            parent.send(pack(Compiling(False)))

    event.register("numba:compile", Announcer())
