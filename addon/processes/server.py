"""The compute process. It answers one request at a time until its parent goes."""

import os
import pickle
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Listener
from pathlib import Path
from typing import Any, BinaryIO

from ...core import InputError, results
from .entry import take_input


def accept_parent(key: bytes) -> Any:
    """A connection over a local socket or named pipe, which leaves nothing on disk once it is made."""
    with tempfile.TemporaryDirectory() as folder:
        address = None if sys.platform == "win32" else str(Path(folder, "socket"))
        with Listener(address, authkey=key) as listener:
            sys.stdout.buffer.write(pickle.dumps(listener.address))
            sys.stdout.flush()
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            return listener.accept()


def end_with_parent(pipe: BinaryIO) -> None:
    pipe.read()
    os._exit(0)


def announce_compiling(send: Any) -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            send("compiling", True)

        def on_end(self, _: object) -> None:
            send("compiling", False)

    event.register("numba:compile", Announcer())


def serve() -> None:
    pipe = take_input()
    connection = accept_parent(pickle.load(pipe))
    threading.Thread(target=end_with_parent, args=(pipe,), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        answer(connection)
    os._exit(0)


def answer(connection: Any) -> None:
    sending = threading.Lock()
    request = connection.recv()  # Taken before the slow imports, because the parent waits until it is.

    def send(*message: Any) -> None:
        with sending:
            connection.send(message)

    try:
        from ...core import dispatch

        announce_compiling(send)
    except ImportError as error:
        send("failure", f"this build of Eigenmesh does not fit this Blender: {error}")
        return
    results.listener.set(lambda stage, fraction: send("progress", (stage, fraction)))
    while True:
        try:
            send("result", dispatch.call(*request))
        except InputError as error:
            send("refusal", str(error))
        except Exception as error:
            traceback.print_exc()
            send("failure", f"{type(error).__name__}: {error}")
        request = connection.recv()
