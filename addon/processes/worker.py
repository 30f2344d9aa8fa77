"""The compute process: a Python that has Blender's import path, but none of its libraries loaded."""

import sys

from ...core.results import listener
from .channel import Answer, Compiling, Parent, answer_call, pack
from .process import ChildProcess

_LOWEST_NICENESS = 19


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


def rehearse(number: int, large: bool = False) -> bool:
    """`core.rehearsal.rehearse`, in a form that the parent can name without importing SciPy."""
    from ...core import rehearsal

    return rehearsal.rehearse(number, large)


def compile_idly(number: int) -> bool:
    """The same with all of its inputs, on what time the machine can spare. The process stays at that priority."""
    import psutil

    psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS if sys.platform == "win32" else _LOWEST_NICENESS)
    return rehearse(number, large=True)


def _announce_compiling(parent: Parent) -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            parent.send(pack(Compiling(True)))

        def on_end(self, _: object) -> None:
            parent.send(pack(Compiling(False)))

    event.register("numba:compile", Announcer())
