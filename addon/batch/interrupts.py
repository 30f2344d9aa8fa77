"""Ctrl+C, a closed terminal and a polite kill all arrive as one KeyboardInterrupt, at a moment when it is safe."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class _State:
    held: bool = False
    asked: bool = False
    raised: bool = False

    def raise_if_due(self) -> None:
        if self.asked and not self.held and not self.raised:  # Only once, so that tidying up can finish.
            self.raised = True
            raise KeyboardInterrupt


_state = _State()


@contextmanager
def interruptible() -> Iterator[None]:
    def handle(*_: object) -> None:
        _state.asked = True
        _state.raise_if_due()

    _state.asked = _state.raised = False
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if threading.current_thread() is threading.main_thread() else ()
    before = {
        number: signal.signal(number, handle)
        for name in names
        if (number := getattr(signal, name, None))
        and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN)  # As under nohup.
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let this block finish first."""
    _state.held = True
    try:
        yield
    finally:
        _state.held = False
    _state.raise_if_due()
