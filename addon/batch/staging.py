"""Hidden folders in which children build their outputs, so that an output appears whole or not at all."""

import os
import shutil
import socket
import time
import zlib
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil

from ...core.formats.atomic import PARTIAL

_DAY = 86_400
_PREFIX = f"{PARTIAL}{zlib.crc32(socket.gethostname().encode()):08x}-"


def staging_prefix(folder: Path) -> str:
    """How the paths of this process's staging folders in `folder` begin."""
    return str(folder / f"{_PREFIX}{os.getpid()}-")


def new_staging_folder(prefix: str) -> Path:
    return Path(f"{prefix}{uuid4().hex[:8]}")


def sweep(folder: Path) -> None:
    """Remove this process's staging folders and those of dead runs. A live run beside ours keeps its own."""
    for staging in folder.glob(f"{PARTIAL}*"):
        with suppress(OSError):
            if _is_abandoned(staging):
                shutil.rmtree(staging, ignore_errors=True)


def _is_abandoned(staging: Path) -> bool:
    owner = staging.name.removeprefix(_PREFIX).partition("-")[0]
    if owner.isdecimal() and (int(owner) == os.getpid() or not psutil.pid_exists(int(owner))):
        return True
    return time.time() - staging.stat().st_mtime > _DAY  # All that can be known of another machine's run.
