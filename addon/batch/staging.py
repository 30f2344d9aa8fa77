"""Hidden folders in which children build their outputs, so that an output appears whole or not at all."""

import os
import shutil
import socket
import zlib
from pathlib import Path
from uuid import uuid4

import psutil

_PREFIX = f".eigenmesh-partial-{zlib.crc32(socket.gethostname().encode()):08x}-"


def staging_prefix(folder: Path) -> str:
    """How the paths of this process's staging folders in `folder` begin."""
    return str(folder / f"{_PREFIX}{os.getpid()}-")


def new_staging_folder(prefix: str) -> Path:
    return Path(f"{prefix}{uuid4().hex[:8]}")


def sweep(folder: Path) -> None:
    """Remove this process's staging folders, and those of dead ones on this machine. A live run keeps its own."""
    for staging in folder.glob(f"{_PREFIX}*"):
        owner = staging.name.removeprefix(_PREFIX).partition("-")[0]
        if owner.isdecimal() and (int(owner) == os.getpid() or not psutil.pid_exists(int(owner))):
            shutil.rmtree(staging, ignore_errors=True)
