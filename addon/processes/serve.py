"""The child's side of the runner: a Blender that takes tasks from its parent, one after another."""

import faulthandler
import os
import pickle
import shutil
import sys
import threading
import traceback
from collections import deque
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from ...core.errors import InputError
from .entry import PACKAGE, resolve, take_input

GREETING = b"eigenmesh is listening\n"
"""What comes before this on standard output is Blender's; what follows is pickled replies."""

unfinished: deque[Path] = deque(maxlen=8)
"""The folders of the latest tasks, to be removed if the parent goes away before it has collected them."""


def serve(scratch: str) -> None:
    """Answer each request with (value, error, details), until the parent goes away."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(take_input(), requests, Path(scratch)), daemon=True).start()
    try:
        _work(requests, replies)
    except BaseException:
        traceback.print_exc()
        os._exit(1)  # An orderly exit can hang in Blender.


def _work(requests: SimpleQueue[Any], replies: BinaryIO) -> None:
    import_module(PACKAGE).register()
    from ..batch.work import start_afresh

    start_afresh()
    replies.write(GREETING + pickle.dumps(os.getpid()))
    replies.flush()
    while True:
        function, source, arguments, time_limit, collected_elsewhere = requests.get()
        # The parent keeps the time. This ends an orphan that hangs while holding the GIL, which `_listen` needs.
        faulthandler.dump_traceback_later(time_limit + 30, exit=True, file=2)
        answer = pickle.dumps(_answer(function, Path(source), arguments), protocol=5)
        if collected_elsewhere:
            unfinished.clear()
        replies.write(answer)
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
