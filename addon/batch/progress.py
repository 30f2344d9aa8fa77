"""The terminal's progress bar, and lines of text that do not collide with it."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ...core.results import listener

_BAR_WIDTH = 24
_SECONDS_BETWEEN_DRAWINGS = 0.1
_SECONDS_BETWEEN_LOG_LINES = 10.0


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def printable(text: str) -> str:
    """`text` with control characters and undecodable bytes, which a file's name may hold, spelled out."""
    return "".join(letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text)


def say(text: str, *, error: bool = False) -> None:
    """Print a line in place of the bar, whatever the stream's encoding."""
    _erase_bar()
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show `report_progress` calls, unless somebody listens already: as a bar, or in a log as occasional lines."""
    terminal = sys.stderr.isatty()
    shown_at = time.monotonic()

    def show(stage: str, fraction: float) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at < (_SECONDS_BETWEEN_DRAWINGS if terminal else _SECONDS_BETWEEN_LOG_LINES):
            return
        shown_at = time.monotonic()
        line = f"[{'#' * round(fraction * _BAR_WIDTH):.<{_BAR_WIDTH}}] {stage}"
        if terminal:
            _draw(line)
        else:
            say(line, error=True)

    token = listener.set(listener.get() or show)
    try:
        yield
    finally:
        listener.reset(token)
        _erase_bar()


def _draw(line: str) -> None:
    width = shutil.get_terminal_size().columns - 1
    print(f"\r{line[:width]:<{width}}\r", end="", file=sys.stderr, flush=True)


def _erase_bar() -> None:
    if sys.stderr.isatty():
        _draw("")
