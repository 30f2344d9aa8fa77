"""Building and updating a library."""

import argparse
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ....core.errors import InputError
from ....core.formats.catalog import READ
from ....core.retrieval.options import IndexOptions
from ...batch.inputs import absolute, find_inputs
from ...batch.progress import duration, say
from ...batch.runner import RunOptions, Task, run_tasks
from ..command import Command

if TYPE_CHECKING:
    from ....core.retrieval.library import Library
    from ....core.retrieval.sources import Source

_MOST_LISTED = 20


def add_library_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--library", required=True, metavar="FILE", help="The library's file, such as assets.db")


class Index(Command):
    """Build or update a library of shapes from folders of mesh and .blend files.

    Only new and changed files are read; moves and deletions are noticed. It can be interrupted at any moment, and the
    library can be searched meanwhile. With no FOLDER, the folders that the library already holds are updated.
    """

    name = "index"
    example = "eigenmesh index assets --library assets.db"
    options = (IndexOptions, RunOptions)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("folders", nargs="*", metavar="FOLDER", help="Searched with all their subfolders")
        add_library_argument(parser)

    def run(self, arguments: argparse.Namespace) -> int:
        from ....core.retrieval.library import Library
        from ....core.retrieval.sources import known_folders, survey

        settings, running, start = IndexOptions.among(arguments), RunOptions.among(arguments), time.monotonic()
        library = Library(arguments.library)
        known = known_folders(library.path) if library.exists or not arguments.folders else []
        if not all(arguments.folders):
            raise InputError("a folder has an empty name")
        found = {root: _walk(root, known) for root in map(absolute, arguments.folders or known)}
        library.create()
        changes = survey(
            library.path, {root: files for root, (files, _) in found.items()}, settings.retry, settings.prune
        )
        read, assets, failed = _read_files(library, changes.to_read, running)
        if settings.refit or library.is_stale():
            library.refit()
        problems = [problem for _, unreadable in found.values() for problem in unreadable]
        if changes.unreachable:
            problems.append(f"{changes.unreachable:,} files cannot be reached, and were kept; --prune drops them")
        failures = {path: error for path, error in library.failures().items() if any(map(path.is_relative_to, found))}
        earlier = [
            f"{path}: {error} (unchanged; --retry reads it again)"
            for path, error in failures.items()
            if path not in failed
        ]
        for problem in [*earlier[:_MOST_LISTED], *problems]:
            say(problem, error=True)
        counts = {"unchanged": changes.unchanged, "moved": changes.moved, "removed": changes.removed}
        counts |= {"failed": len(failed | set(failures)), "out of reach": changes.unreachable}
        rest = "".join(f", {count:,} {word}" for word, count in counts.items() if count)
        say(
            f"{library.path.name} holds {library.count():,} assets: {read:,} files read ({assets:,} assets){rest}, "
            f"in {duration(time.monotonic() - start)}"
        )
        return int(bool(failed or failures or problems))


def _walk(root: Path, known: list[Path]) -> tuple[list[Path], list[str]]:
    """The files under `root`, and what could not be read. Only a folder that is in the library may have none."""
    try:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder" if root.exists() else f"there is no folder {root}")
        inputs = find_inputs([root], READ)
    except (InputError, OSError):
        if not any(root.is_relative_to(folder) or folder.is_relative_to(root) for folder in known):
            raise
        return [], [] if root in known else [f"{root}: no file to read"]
    return [item.path for item in inputs if not item.problem], [
        f"{item.path}: {item.problem}" for item in inputs if item.problem
    ]


def _read_files(library: "Library", sources: list["Source"], running: RunOptions) -> tuple[int, int, set[Path]]:
    """Store each file as it comes from the workers. Returns the numbers of files and assets, and the failed paths."""
    from ...batch.assets import index_file

    by_path = {source.path: source for source in sources}
    files, assets, failed = 0, 0, set()
    with closing(run_tasks([Task(index_file, path) for path in by_path], running)) as outcomes:
        for outcome in outcomes:
            path, value = outcome.task.source, outcome.value or {"digest": "", "assets": [], "error": outcome.error}
            if value["error"]:
                failed.add(path)
                say(f"{path}: {value['error']}", error=True)
            library.store(by_path[path], **value)
            files, assets = files + bool(value["assets"]), assets + len(value["assets"])
            if library.is_stale(finished=False):
                library.refit()
    return files, assets, failed
