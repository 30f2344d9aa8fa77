"""The terminal's progress bar, and lines of text that do not collide with it."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from ...core.results import listener, report_progress

_SECONDS_BETWEEN_LOG_LINES = 10.0

tqdm.monitor_interval = 0  # Progress is reported several times a second, so no thread need watch for stalls.
tqdm.set_lock(threading.RLock())  # Its own lock would start a process to track it.


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 90:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def printable(text: str) -> str:
    """`text` with control characters and undecodable bytes, which a file's name may hold, spelled out."""
    return "".join(letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text)


def short_path(path: Path) -> str:
    """From the current folder, if it lies there."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def say(text: str, *, error: bool = False) -> None:
    """Print a line above the bar, whatever the stream's encoding."""
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    tqdm.write(printable(text).encode(encoding, "backslashreplace").decode(encoding), file=stream)
    stream.flush()


def report_files(count: int, total: int, seconds_since_first: float) -> None:
    """The first file also pays for starting Blender, so the time left is judged by the others."""
    form = "{n:,} of {total:,} files, {remaining} left" if count > 1 else "{n:,} of {total:,} files"
    report_progress(tqdm.format_meter(count, total, seconds_since_first, bar_format=form, initial=1), count / total)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show `report_progress` calls, unless somebody listens already: as a bar, or in a log as occasional lines."""
    bar: tqdm | None = None
    logged_at = time.monotonic()

    def draw(stage: str, fraction: float) -> None:
        nonlocal bar
        if bar is None:
            bar = tqdm(desc=stage, total=1.0, bar_format="|{bar:24}| {desc}", miniters=0, leave=False)
        bar.set_description_str(stage, refresh=False)
        bar.n = fraction
        bar.update(0)

    def log(stage: str, fraction: float) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at > _SECONDS_BETWEEN_LOG_LINES:
            logged_at = time.monotonic()
            say(stage, error=True)

    token = listener.set(listener.get() or (draw if sys.stderr.isatty() else log))
    try:
        yield
    finally:
        listener.reset(token)
        if bar is not None:
            bar.close()
