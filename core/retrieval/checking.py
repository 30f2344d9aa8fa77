"""Settling which assets of a library are duplicates. Features only propose them; their files decide."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..arrays import Array
from . import storage
from .index import number_by_size
from .library import Asset, Contents, Library
from .verifying import ExactShape

AssetName = tuple[str, str]
"""The name and kind of an asset within its file."""


def _read_geometries(path: Path, contents: Contents) -> Array:
    """(n,) a number that checked assets share only if they are the same, or -1 for one that was not checked."""
    with storage.reading(path) as database:
        has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'geometries'").fetchone()
        found = dict(database.execute("SELECT asset, geometry FROM geometries")) if has_table else {}
    return np.array([found.get(row.id, -1) for row in contents.rows], int)


def _unchecked_rows(candidates: Array, geometries: Array) -> Array:
    """(n,) whether each asset is in a set of candidates of which any was not checked."""
    return np.isin(candidates, candidates[(candidates >= 0) & (geometries < 0)])


def checked_duplicates(library: Library, contents: Contents) -> tuple[Array, int]:
    """Labels as from `ShapeIndex.duplicates`, and how many of the assets in them rest on their fingerprints alone."""
    candidates = contents.index.duplicates()
    geometries = _read_geometries(library.path, contents)
    unchecked = _unchecked_rows(candidates, geometries)
    geometries[unchecked] = -1
    geometries[candidates < 0] = np.flatnonzero(candidates < 0)
    sets = np.unique(np.column_stack([candidates, geometries]), axis=0, return_inverse=True)[1]
    return number_by_size(sets.ravel(), least=2), int(unchecked.sum())


class DuplicateCheck:
    """Give it the shapes of each of `files`. A set is stored when all its assets have come."""

    def __init__(self, library: Library) -> None:
        self._path = library.path
        contents = library.contents()
        candidates = contents.index.duplicates() if contents.rows else np.empty(0, int)
        rows = np.flatnonzero(_unchecked_rows(candidates, _read_geometries(library.path, contents)))
        members = [(int(candidates[row]), contents.asset(row)) for row in rows[np.argsort(candidates[rows])]]
        out_of_reach = {label for label, asset in members if not os.access(asset.path, os.R_OK)}
        self._members: dict[Path, list[tuple[int, Asset]]] = defaultdict(list)
        for label, asset in members:
            if label not in out_of_reach:
                self._members[asset.path].append((label, asset))
        self._sizes = Counter(label for label, _ in members)
        self._firsts: dict[int, dict[int, ExactShape]] = defaultdict(dict)
        self._geometries: dict[int, dict[int, int]] = defaultdict(dict)

    @property
    def files(self) -> dict[Path, set[AssetName]]:
        """Set by set, so that few shapes wait in memory."""
        return {path: {(asset.name, asset.kind) for _, asset in members} for path, members in self._members.items()}

    def receive(self, path: Path, shapes: Mapping[AssetName, ExactShape]) -> None:
        for label, asset in self._members[path]:
            shape = shapes.get((asset.name, asset.kind))
            if shape is None:
                continue
            firsts = self._firsts[label]
            geometry = next((number for number, first in firsts.items() if first.is_same(shape)), asset.id)
            firsts.setdefault(geometry, shape)
            self._geometries[label][asset.id] = geometry
            if len(self._geometries[label]) == self._sizes[label]:
                del self._firsts[label]
                self._store(self._geometries.pop(label))

    def _store(self, geometries: Mapping[int, int]) -> None:
        with storage.writing(self._path) as database:
            database.executemany(
                "INSERT OR REPLACE INTO geometries SELECT id, ?2 FROM assets WHERE id = ?1", geometries.items()
            )
