"""Bringing a shape library up to date with its folders, for the `index` command and the Update Library button."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from ...core.errors import InputError
from ...core.formats.catalog import LIST_SUFFIXES, READ
from ...core.retrieval.checking import DuplicateCheck
from ...core.retrieval.library import Library
from ...core.retrieval.options import IndexOptions
from ...core.retrieval.sources import Source, known_folders, survey
from ..processes.background import Summary
from .assets import FileAssets, index_file, read_exactly
from .inputs import absolute, find_inputs
from .options import RunOptions
from .progress import duration
from .runner import run_tasks

_MOST_LISTED = 20


def update_in_background(path: str, folders: Sequence[str], settings: IndexOptions) -> Summary:
    problems: list[str] = []
    text = update_library(path, folders, settings, RunOptions(), problems.append)
    return Summary(text, tuple(problems[-_MOST_LISTED:]))


def update_library(
    path: str,
    folders: Sequence[str],
    settings: IndexOptions,
    running: RunOptions,
    complain: Callable[[str], None],
    columns: str = "",
) -> str:
    """Return a line that sums it up. `complain` hears of each problem as it is found.

    With `columns`, all point lists are read again, since they may have been taken otherwise before.
    """
    start = time.monotonic()
    library = Library(path)
    known = known_folders(library.path) if library.exists or not folders else []
    if not all(folders):
        raise InputError("a folder has an empty name")
    found = {root: _walk(root, known, complain) for root in map(absolute, folders or known)}
    library.create()
    changes = survey(library.path, found, settings.retry, settings.prune, LIST_SUFFIXES if columns else ())
    files, assets, failed = _read_files(library, changes.to_read, columns, running, complain)
    if settings.refit or library.is_stale():
        library.refit()
    _check_duplicates(library, columns, running)
    earlier = [
        f"{file}: {error} (unchanged; --retry reads it again)"
        for file, error in library.failures().items()
        if file not in failed and any(map(file.is_relative_to, found))
    ]
    for problem in earlier[:_MOST_LISTED]:
        complain(problem)
    if changes.unreachable:
        complain(f"{changes.unreachable:,} files cannot be reached, and were kept; --prune drops them")
    counts = {"unchanged": changes.unchanged, "moved": changes.moved, "removed": changes.removed}
    counts |= {"failed": len(failed) + len(earlier), "out of reach": changes.unreachable}
    rest = "".join(f", {count:,} {word}" for word, count in counts.items() if count)
    return (
        f"{library.path.name} holds {library.count():,} assets: {files:,} files read ({assets:,} assets){rest}, "
        f"in {duration(time.monotonic() - start)}"
    )


def _check_duplicates(library: Library, columns: str, running: RunOptions) -> None:
    """A file that fails now leaves its sets unchecked, which the list of duplicates then says."""
    check = DuplicateCheck(library)
    tasks = {path: partial(read_exactly, path, columns, wanted) for path, wanted in check.files.items()}
    with closing(run_tasks(tasks, running)) as attempts:
        for path, attempt in attempts:
            check.receive(path, attempt.answer.value or {})


def _walk(root: Path, known: list[Path], complain: Callable[[str], None]) -> list[Path]:
    """The readable files under `root`. Only a folder that is in the library may have none."""
    try:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder" if root.exists() else f"there is no folder {root}")
        inputs = find_inputs([root], READ)
    except (InputError, OSError):
        if not any(root.is_relative_to(folder) or folder.is_relative_to(root) for folder in known):
            raise
        if root not in known:
            complain(f"{root}: no file to read")
        return []
    for item in inputs:
        if item.problem:
            complain(f"{item.path}: {item.problem}")
    return [item.path for item in inputs if not item.problem]


def _read_files(
    library: Library, sources: list[Source], columns: str, running: RunOptions, complain: Callable[[str], None]
) -> tuple[int, int, set[Path]]:
    """Store each file as it comes from the children. Returns the numbers of files and assets, and the failed paths."""
    by_path = {source.path: source for source in sources}
    files, assets, failed = 0, 0, set()
    with closing(run_tasks({path: partial(index_file, path, columns) for path in by_path}, running)) as attempts:
        for path, attempt in attempts:
            found = attempt.answer.value or FileAssets(digest="", assets=[], error=attempt.answer.error, links=[])
            if found["error"]:
                failed.add(path)
                complain(f"{path}: {found['error']}")
            library.store(by_path[path], **found)
            files += bool(found["assets"])
            assets += len(found["assets"])
            if library.is_stale(finished=False):
                library.refit()
    return files, assets, failed
