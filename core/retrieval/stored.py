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
from ..results import report_progress
from . import storage
from .features import FORMAT_1_RECORD_SIZE, RECORD_SIZE, ShapeFeatures, complete_record
from .model import DESCRIPTORS, FORMAT_1_DESCRIPTORS, UNKNOWN_OPENNESS, SearchModel, starter_model
from .previews import preview_surface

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
        WHERE length(record) IN (?, ?) ORDER BY folder, path, name, kind""",
        (RECORD_SIZE, FORMAT_1_RECORD_SIZE),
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
    return ShapeFeatures.from_bytes(_read_record(database, asset))


def _read_record(database: sqlite3.Connection, asset: int) -> bytes:
    row = database.execute("SELECT record, preview FROM features WHERE asset = ?", (asset,)).fetchone()
    if row is None:
        raise InputError("another process is updating the library; run this again when it has finished")
    record, preview = row
    return complete_record(record, preview_surface(preview)) if len(record) == FORMAT_1_RECORD_SIZE else record


def complete_features(path: Path) -> None:
    """Give views to the assets of format 1 whose files could not be read again, so that no later fit waits for them."""
    with storage.reading(path) as database:
        rows = database.execute("SELECT asset FROM features WHERE length(record) = ?", (FORMAT_1_RECORD_SIZE,))
        assets = [asset for (asset,) in rows]
    for count, asset in enumerate(assets):
        report_progress("Adding views", count / len(assets))
        with storage.writing(path) as database:
            database.execute("UPDATE features SET record = ? WHERE asset = ?", (_read_record(database, asset), asset))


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
        "AND typeof(record) = 'blob' AND length(record) IN (?, ?)",
        (model.id, DESCRIPTORS.itemsize, FORMAT_1_DESCRIPTORS.itemsize),
    )
    records = dict(rows)
    if not all(asset in records for asset in assets):
        return None
    unknown = np.zeros((), DESCRIPTORS)
    unknown["openness"] = UNKNOWN_OPENNESS
    unknown["spacings"] = np.nan
    filler = unknown.tobytes()
    return np.frombuffer(b"".join(records[asset] + filler[len(records[asset]) :] for asset in assets), DESCRIPTORS)


def write_descriptors(
    database: sqlite3.Connection, model: SearchModel, assets: list[int], ready: Mapping[int, bytes]
) -> None:
    """Store each asset's record from `ready`, or else describe it now."""
    for asset in assets:
        record = ready.get(asset) or model.transform([_read_features(database, asset)]).tobytes()
        database.execute("INSERT OR REPLACE INTO descriptors VALUES (?, ?, ?)", (asset, model.id, record))
