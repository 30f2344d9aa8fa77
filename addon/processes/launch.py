"""Starting another Blender that runs one function of this package."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import IO

from .entry import SCRIPT, environment_for

_THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "RAYON_NUM_THREADS",
)

_WITH_THE_WHEEL = "import numpy, bpy, runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')"
"""bpy comes before the script, since a parent that has loaded it has a folder on its path that would hide it. NumPy
comes before bpy, which would load the system's C++ library where conda's packages need their own, newer one."""


def start_blender(
    entry: str,
    arguments: Sequence[str],
    *,
    stdout: int | IO[bytes],
    stderr: int | IO[bytes],
    threads: int = 0,
    variables: Mapping[str, str] | None = None,
) -> subprocess.Popen[bytes]:
    """Call `entry` (".addon.processes.serve:serve") with `arguments` in a new Blender of the same kind as this.

    It has factory settings and `threads` threads (0: as many as this one). It gets a process group of its own, so that
    Ctrl+C reaches only its parent, and a pipe as standard input, whose closing tells it that the parent has gone.
    """
    threads = threads or int(os.environ.get("NUMBA_NUM_THREADS", 0))
    if binary := "bpy" in sys.modules and sys.modules["bpy"].app.binary_path:
        command = [binary, "--background", "--factory-startup", "--disable-autoexec", "-noaudio"]
        command += ["--threads", str(threads), "--python-exit-code", "1", "--python", SCRIPT]
    else:
        command = [sys.executable, "-P", "-c", _WITH_THE_WHEEL, SCRIPT]
    environment = environment_for(entry, arguments) | dict(variables or {})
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
        process_group=0,
        creationflags=flags,
    )
