"""Starting another Blender that runs one function of this package. The file is also the script that it starts with."""

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, BinaryIO

_THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "RAYON_NUM_THREADS",
)

PACKAGE = (__package__ or "").removesuffix(".addon.batch")
"""`eigenmesh` under pip, `bl_ext.<repository>.eigenmesh` in Blender."""


def start_blender(
    entry: str,
    arguments: Sequence[str],
    *,
    stdout: int | IO[bytes],
    stderr: int | IO[bytes],
    threads: int = 0,
    variables: Mapping[str, str] | None = None,
) -> subprocess.Popen[bytes]:
    """Call `entry` (".addon.batch.serve:serve") with `arguments` in a new process of the same kind of Blender as this.

    It has factory settings and `threads` threads (0: as many as this one). It gets a process group of its own, so that
    Ctrl+C reaches only its parent, and a pipe as standard input, whose closing tells it that the parent has gone.
    """
    threads = threads or int(os.environ.get("NUMBA_NUM_THREADS", 0))
    if binary := "bpy" in sys.modules and sys.modules["bpy"].app.binary_path:
        command = [binary, "--background", "--factory-startup", "--disable-autoexec", "-noaudio"]
        command += ["--threads", str(threads), "--python-exit-code", "1", "--python", __file__]
    else:
        command = [sys.executable, "-P", __file__]
    order = {"package": PACKAGE, "path": [str(folder) for folder in sys.path], "entry": entry, "with": list(arguments)}
    environment = {**os.environ, **(variables or {}), "EIGENMESH_LAUNCH": json.dumps(order)}
    if threads:
        environment |= dict.fromkeys(_THREAD_VARIABLES, str(threads))
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        env=environment,
        start_new_session=True,
        creationflags=flags,
    )


def take_input() -> BinaryIO:
    """The pipe from the parent, moved off standard input: on Windows a pending read there keeps DLLs from loading."""
    pipe = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def resolve(name: str, package: str = PACKAGE) -> Any:
    """The function that ".addon.batch.serve:serve" names within this package."""
    module, _, function = name.partition(":")
    return getattr(importlib.import_module(module, package), function)


def _enter() -> None:
    """Load the package from where this file lies, under the parent's name for it, which Numba's cache depends on."""
    order = json.loads(os.environ.pop("EIGENMESH_LAUNCH"))
    sys.path += [folder for folder in order["path"] if folder not in sys.path]
    spec = importlib.util.spec_from_file_location(order["package"], Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    resolve(order["entry"], spec.name)(*order["with"])


if __name__ == "__main__":
    _enter()
