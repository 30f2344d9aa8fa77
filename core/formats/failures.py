"""Failures inside a format's library, as errors that give the true cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

_PROBE_BYTES = 1 << 20
"""More than a file system's block, so that it cannot fit into the slack of the last one."""
_MESSAGE_LENGTH = 160


def _is_librarys(error: BaseException) -> bool:
    """The libraries have no common error, and a Rust panic is not even an `Exception`."""
    if isinstance(error, InputError | OSError | MemoryError):
        return False
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


def _summary(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return first_line[:_MESSAGE_LENGTH] or type(error).__name__


@contextmanager
def library_reading(kind: str) -> Iterator[None]:
    """Whatever the library raises becomes an `InputError` about a damaged file of this kind."""
    try:
        yield
    except BaseException as error:
        if not _is_librarys(error):
            raise
        raise InputError(f"the {kind} file is cut off or damaged: {_summary(error)}") from error


@contextmanager
def library_writing(kind: str, path: Path) -> Iterator[None]:
    """Libraries hide the system's reason for a failed write, so one more write asks for it, and raises `OSError`."""
    try:
        yield
    except BaseException as error:
        if not _is_librarys(error):
            raise
        with path.open("ab") as stream:
            stream.write(bytes(_PROBE_BYTES))
        raise InputError(f"the {kind} library cannot write these points: {_summary(error)}") from error
