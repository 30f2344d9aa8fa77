"""The child's side of the runner: a Blender that takes tasks from its parent, one after another."""

import faulthandler
import os
import pickle
import shutil
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from ...core.errors import InputError
from .launch import PACKAGE, resolve, take_input

GREETING = b"eigenmesh is listening\n"
"""What comes before this on standard output is Blender's; what follows is pickled replies."""

unfinished: list[Path] = []
"""The current task's folders, to be removed if the parent goes away."""


def serve(scratch: str) -> None:
    """Answer each request (function, source, arguments, time limit) with (value, error, details). Never returns."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: SimpleQueue[tuple[str, str, dict[str, Any], float]] = SimpleQueue()
    threading.Thread(target=_listen, args=(take_input(), requests, Path(scratch)), daemon=True).start()

    import bpy  # noqa: F401  The wheel's other modules can be imported only after this one.

    import_module(PACKAGE).register()
    from .work import start_afresh

    start_afresh()
    replies.write(GREETING + pickle.dumps(os.getpid()))
    replies.flush()
    while True:
        function, source, arguments, time_limit = requests.get()
        unfinished.clear()
        # The parent keeps the time. This ends an orphan that hangs while holding the GIL, which `_listen` needs.
        faulthandler.dump_traceback_later(time_limit + 30, exit=True, file=2)
        pickle.dump(_answer(function, Path(source), arguments), replies, protocol=5)
        replies.flush()
        start_afresh()
        faulthandler.cancel_dump_traceback_later()


def _answer(function: str, source: Path, arguments: dict[str, Any]) -> tuple[Any, str, str]:
    try:
        return resolve(function)(source, **arguments), "", ""
    except InputError as error:
        return None, str(error), ""
    except OSError as error:
        return None, str(error), traceback.format_exc()
    except MemoryError:
        return None, "the machine ran out of memory", ""
    except Exception as error:
        last_line = str(error).strip().rpartition("\n")[2]
        return None, f"unexpected {type(error).__name__}: {last_line}", traceback.format_exc()
    finally:
        sys.stdout.flush()


def _listen(pipe: BinaryIO, requests: SimpleQueue[Any], scratch: Path) -> None:
    """Pass requests on. The pipe closes when the parent ends, however it ends, and this process then follows."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        for folder in (scratch, *unfinished, *unfinished):  # Twice, as the task may add a file meanwhile.
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)
