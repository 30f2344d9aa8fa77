"""Reading and writing a library's features, model and descriptors."""

import hashlib
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, overload

import numpy as np

from ..arrays import Array
from ..cache import Cache
from ..errors import InputError
from . import storage
from .features import RECORD_SIZE, ShapeFeatures
from .model import DESCRIPTORS, SearchModel, starter_model

_models = Cache(most_values=3)


class AssetRow(NamedTuple):
    id: int
    folder: int
    path: bytes
    name: str
    kind: str
    children: str
    """A JSON list."""


def list_assets(database: sqlite3.Connection) -> list[AssetRow]:
    """The assets whose features are whole, in an order that does not depend on which worker finished first."""
    rows = database.execute(
        """SELECT assets.id, folder, path, name, kind, children
        FROM assets JOIN files ON files.id = file JOIN features ON asset = assets.id
        WHERE length(record) = ? ORDER BY folder, path, name, kind""",
        (RECORD_SIZE,),
    )
    return list(map(AssetRow._make, rows))


class StoredFeatures(Sequence[ShapeFeatures]):
    """Read when asked for, since a large library's features would take gigabytes."""

    def __init__(self, path: Path, assets: list[int]) -> None:
        self._path = path
        self._assets = assets

    def __len__(self) -> int:
        return len(self._assets)

    @overload
    def __getitem__(self, place: int) -> ShapeFeatures: ...
    @overload
    def __getitem__(self, place: slice) -> list[ShapeFeatures]: ...
    def __getitem__(self, place: int | slice) -> ShapeFeatures | list[ShapeFeatures]:
        with storage.reading(self._path) as database:
            if isinstance(place, slice):
                return [_read_features(database, asset) for asset in self._assets[place]]
            return _read_features(database, self._assets[place])


def _read_features(database: sqlite3.Connection, asset: int) -> ShapeFeatures:
    row = database.execute("SELECT record FROM features WHERE asset = ?", (asset,)).fetchone()
    if row is None:
        raise InputError("another process is updating the library; run this again when it has finished")
    return ShapeFeatures.from_bytes(row[0])


def read_model(database: sqlite3.Connection) -> SearchModel | None:
    """The library's own model, the starter model if it has none yet, or None if it is damaged."""
    row = database.execute("SELECT CAST(arrays AS BLOB) FROM models").fetchone()
    if row is None:
        return starter_model()
    try:
        return _models.remember(hashlib.sha256(row[0]).digest(), lambda: SearchModel.from_bytes(row[0]))
    except InputError:
        return None


def read_descriptors(database: sqlite3.Connection, model: SearchModel, assets: list[int]) -> Array | None:
    """(n,) records for `assets`, or None if any is missing, damaged, or of another model.

    Format 1 rounded a model again as it stored it, so its row may give another id than its arrays do. Both are the
    same model, to seven digits.
    """
    rows = database.execute(
        "SELECT asset, record FROM descriptors WHERE (model = ? OR model IN (SELECT id FROM models)) "
        "AND typeof(record) = 'blob' AND length(record) = ?",
        (model.id, DESCRIPTORS.itemsize),
    )
    records = dict(rows)
    if not all(asset in records for asset in assets):
        return None
    return np.frombuffer(b"".join(records[asset] for asset in assets), DESCRIPTORS)


def write_descriptors(
    database: sqlite3.Connection, model: SearchModel, assets: list[int], ready: Mapping[int, bytes]
) -> None:
    """Store each asset's record from `ready`, or else describe it now."""
    for asset in assets:
        record = ready.get(asset) or model.transform([_read_features(database, asset)]).tobytes()
        database.execute("INSERT OR REPLACE INTO descriptors VALUES (?, ?, ?)", (asset, model.id, record))
