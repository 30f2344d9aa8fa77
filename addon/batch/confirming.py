"""Checking the duplicates that a search has marked against their files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...core.retrieval.checking import AssetName
from ...core.retrieval.results import Match, Matches
from ...core.retrieval.searching import confirm_duplicates
from .assets import read_exactly
from .options import RunOptions
from .runner import run_tasks

_QUERIES_AT_ONCE = 64
"""Their shapes, and those of their duplicates, wait in memory together."""


class Search(NamedTuple):
    path: Path
    asset: AssetName
    found: Matches


def confirm_searches(searches: Sequence[Search], columns: str, running: RunOptions) -> Iterator[Search]:
    for start in range(0, len(searches), _QUERIES_AT_ONCE):
        yield from _confirm(searches[start : start + _QUERIES_AT_ONCE], columns, running)


def _confirm(searches: Sequence[Search], columns: str, running: RunOptions) -> Iterator[Search]:
    wanted: dict[Path, set[AssetName]] = defaultdict(set)
    for search in searches:
        query = search.path, search.asset
        for other in _marked(search.found).values():
            for path, asset in (query, other) if other != query and other[0].is_file() else ():
                wanted[path].add(asset)
    tasks = {path: partial(read_exactly, path, columns, assets) for path, assets in wanted.items()}
    shapes = {
        (path, asset): shape
        for path, attempt in run_tasks(tasks, running)
        for asset, shape in (attempt.answer.value or {}).items()
    }
    for search in searches:
        query = search.path, search.asset
        verdicts = {
            number: other == query or shapes[query].is_same(shapes[other])
            for number, other in _marked(search.found).items()
            if other == query or (query in shapes and other in shapes)
        }
        yield search._replace(found=confirm_duplicates(search.found, verdicts))


def _marked(found: Matches) -> dict[int, tuple[Path, AssetName]]:
    return {match["id"]: _origin(match) for match in found.matches if match["duplicate"]}


def _origin(match: Match) -> tuple[Path, AssetName]:
    return Path(match["path"]), (match["object"] or "", match["kind"])
