"""Running a command from Blender's window: in a child, polled from a timer, with no thread on this side."""

import os
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import weakref
from _thread import interrupt_main
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ...core.results import listener
from .entry import take_input
from .launch import start_blender

_PROGRESS = "eigenmesh progress "
_FINISHED = "eigenmesh has finished"
_SECONDS_TO_TIDY_UP = 3.0


class BackgroundCommand:
    """`eigenmesh ARGUMENTS` in another Blender, which ends if this one does."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.progress = ("Starting Blender", 0.0)
        """The current stage, and how much of it is done, as of the last `poll`."""
        self.output = ""
        """The end of what the command printed."""
        self._finished = False
        descriptor, name = tempfile.mkstemp(prefix="eigenmesh-", suffix=".log")
        with os.fdopen(descriptor, "wb") as log:  # A pipe would fill up while the window is busy.
            self._process = start_blender(".addon.processes.background:obey", arguments, stdout=log, stderr=log)
        self._log = Path(name).open("rb")  # noqa: SIM115
        self._close = weakref.finalize(self, _close, self._process, self._log)

    def poll(self) -> int | None:
        """None while the command runs, then its exit status. Never blocks."""
        status = self._process.poll()
        if not self._log.closed:
            data = self._log.read()
            whole = data.rfind(b"\n") + 1
            self._log.seek(whole - len(data), os.SEEK_CUR)
            for line in data[:whole].decode(errors="replace").splitlines():
                self._take(line)
        if status is not None:
            self._close()
        return status

    def _take(self, line: str) -> None:
        if line.startswith(_PROGRESS):
            fraction, _, stage = line.removeprefix(_PROGRESS).partition(" ")
            self.progress = (stage, float(fraction))
        elif line == _FINISHED:
            self._finished = True  # The rest is Blender's farewell.
        elif line and not self._finished:
            self.output = f"{self.output}\n{line}"[-8000:].lstrip()

    def stop(self) -> None:
        """Interrupt the command as Ctrl+C would, and wait until it has gone."""
        self._close()


def _close(process: subprocess.Popen[bytes], log: BinaryIO) -> None:
    assert process.stdin
    process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_TIDY_UP)
    process.kill()
    process.wait()
    log.close()
    with suppress(OSError):
        Path(log.name).unlink()


def obey(*arguments: str) -> None:
    """The child's side: run the command, print its progress, and stop once the pipe from the window closes."""
    from ..cli.main import run

    def watch(pipe: BinaryIO) -> None:
        pipe.read()
        interrupt_main()
        time.sleep(_SECONDS_TO_TIDY_UP)
        os._exit(130)

    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
    sys.stderr.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    threading.Thread(target=watch, args=(take_input(),), daemon=True).start()
    listener.set(lambda stage, fraction: print(f"{_PROGRESS}{fraction:.4f} {stage}"))
    try:
        run(arguments)
    except Exception:
        traceback.print_exc()  # Now, as nothing after the last line is shown.
        sys.exit(1)
    finally:
        print(_FINISHED)
