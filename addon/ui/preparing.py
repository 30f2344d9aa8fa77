"""Once the sidebar's tab has been seen, a timer gets the tools ready."""

import sys

import bpy

from ...core.errors import InputError
from ..processes.ahead import Preparation
from ..processes.channel import WorkerError

_TICK_SECONDS = 0.1
_preparation: Preparation | None = None
_has_begun = False


def begin() -> None:
    """A panel calls this whenever it is drawn."""
    global _has_begun
    if not _has_begun:
        _has_begun = True
        bpy.app.timers.register(advance, persistent=True)


def advance() -> float | None:
    global _preparation
    _preparation = _preparation or Preparation()
    try:
        if _preparation.advance():
            return _TICK_SECONDS
    except (InputError, WorkerError) as error:
        print(f"Eigenmesh: tools will be compiled on first use, since {error}", file=sys.stderr)
    _preparation.stop()
    _preparation = None
    return None


def unregister() -> None:
    global _has_begun, _preparation
    if bpy.app.timers.is_registered(advance):
        bpy.app.timers.unregister(advance)
    if _preparation:
        _preparation.stop()
    _has_begun, _preparation = False, None
