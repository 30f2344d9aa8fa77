"""The child's side of a batch: a Blender that takes tasks from its parent, one after another."""

import faulthandler
import os
import pickle
import shutil
import sys
from importlib import import_module

from ..processes.channel import Parent, Ready, answer_call, pack
from ..processes.entry import PACKAGE, remove_scratch
from .work import start_afresh, uncollected

_SECONDS_OF_GRACE = 30
"""The parent keeps the time limit. This much later, an orphan that hangs while holding the GIL ends itself."""


def serve() -> None:
    parent = Parent(_tidy_up)
    import_module(PACKAGE).register()
    start_afresh()
    parent.send(pack(Ready(os.getpid())))
    while True:
        task, limits = pickle.loads(parent.receive())
        faulthandler.dump_traceback_later(limits.seconds + _SECONDS_OF_GRACE, exit=True, file=2)
        answer = answer_call(task)
        sys.stdout.flush()
        if limits.on_cluster:
            uncollected.clear()
        parent.send(answer)
        start_afresh()
        faulthandler.cancel_dump_traceback_later()


def _tidy_up() -> None:
    remove_scratch()
    for folder in (*uncollected, *uncollected):  # Twice, as the task may add a file meanwhile.
        shutil.rmtree(folder, ignore_errors=True)
