"""Building and updating a library."""

import argparse

from ....core.retrieval.options import IndexOptions
from ...batch.options import ReadOptions, RunOptions
from ...batch.progress import say
from ..command import LibraryCommand


def add_library_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--library", required=True, metavar="FILE", help="The library's file, such as assets.db")


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="*", metavar="FOLDER", help="Searched with all their subfolders")
    add_library_argument(parser)


def _index(arguments: argparse.Namespace) -> int:
    from ...batch.indexing import update_library

    problems = []

    def complain(problem: str) -> None:
        problems.append(problem)
        say(problem, error=True)

    settings, running = IndexOptions.among(arguments), RunOptions.among(arguments)
    say(update_library(arguments.library, arguments.folders, settings, running, complain, arguments.columns))
    return int(bool(problems))


INDEX = LibraryCommand(
    name="index",
    help="Build or update a library of shapes from folders of mesh and .blend files.\n\n"
    "Only new and changed files are read; moves and deletions are noticed. It can be interrupted at any moment, and "
    "the library can be searched meanwhile. With no FOLDER, the folders that the library already holds are updated.",
    example="eigenmesh index assets --library assets.db",
    options=(IndexOptions, ReadOptions, RunOptions),
    add_arguments=_add_arguments,
    run=_index,
)
