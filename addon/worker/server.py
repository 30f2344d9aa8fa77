"""The compute process. It is started as a script, and answers one request at a time until its parent goes."""

import os
import pickle
import sys
import tempfile
import threading
import traceback
from importlib import import_module, util
from multiprocessing.connection import Listener
from pathlib import Path
from types import ModuleType
from typing import Any


def load_package(name: str) -> None:
    """Import this source tree under the name that Blender gave it, since compiled kernels are cached by that name."""
    parent = name
    while parent := parent.rpartition(".")[0]:
        sys.modules[parent] = ModuleType(parent)
    spec = util.spec_from_file_location(name, Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def accept_parent(key: bytes) -> Any:
    """A connection over a local socket or named pipe, which leaves nothing on disk once it is made."""
    with tempfile.TemporaryDirectory() as folder:
        address = None if sys.platform == "win32" else str(Path(folder, "socket"))
        with Listener(address, authkey=key) as listener:
            sys.stdout.buffer.write(pickle.dumps(listener.address))
            sys.stdout.flush()
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            return listener.accept()


def end_with_parent() -> None:
    """Standard input closes when the parent ends, however it ends."""
    os.read(sys.stdin.fileno(), 1)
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
    package, sys.path[:], key = pickle.load(sys.stdin.buffer)
    connection, sending = accept_parent(key), threading.Lock()
    request = connection.recv()  # Taken before the slow imports, because the parent waits until it is.

    def send(*message: Any) -> None:
        with sending:
            connection.send(message)

    load_package(package)
    announce_compiling(send)
    core, dispatch, results = (import_module(f"{package}.core{name}") for name in ("", ".dispatch", ".results"))
    results.listener.set(lambda stage, fraction: send("progress", (stage, fraction)))
    # On Windows, loading NumPy's or SciPy's libraries blocks while another thread waits on standard input.
    import_module("scipy.linalg")
    threading.Thread(target=end_with_parent, daemon=True).start()
    while True:
        try:
            send("result", dispatch.call(*request))
        except core.InputError as error:
            send("refusal", str(error))
        except Exception as error:
            traceback.print_exc()
            send("failure", f"{type(error).__name__}: {error}")
        request = connection.recv()


if __name__ == "__main__":
    try:
        serve()
    except (EOFError, ConnectionError):
        sys.exit(0)
