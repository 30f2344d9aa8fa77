"""A searchable collection of assets in one SQLite file."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

import numpy as np

from ..arrays import Array
from ..cache import Cache
from ..errors import InputError
from ..geometry.surface import Surface
from ..results import report_progress
from . import storage
from .features import ShapeFeatures, extract_features
from .index import ShapeIndex
from .model import DESCRIPTORS, MOST_TRAINING_SHAPES, SearchModel, starter_model
from .previews import draw_preview, make_preview
from .sources import Source, find_folders, save_source

_CHUNK = 256
_ALWAYS_REFIT = 200
_loaded = Cache(most_bytes=1e9, most_values=6)


@dataclass(frozen=True)
class Asset:
    """One shape in a library."""

    id: int
    path: Path
    name: str
    """The object or collection within a .blend file; empty if the asset is the whole file."""
    kind: str
    """ "file", "object" or "collection"."""
    children: list[str]
    """The objects below the named one, which belong to the asset."""


@dataclass(frozen=True, eq=False)
class Contents:
    """A library at one moment. Row i of `index` is `asset(i)`."""

    index: ShapeIndex
    folders: dict[int, Path]
    rows: list[tuple[int, int, bytes, str, str, str]]

    def asset(self, row: int) -> Asset:
        number, folder, path, name, kind, children = self.rows[row]
        return Asset(number, self.folders[folder] / os.fsdecode(path), name, kind, json.loads(children))

    @property
    def nbytes(self) -> int:
        return self.index.descriptors.nbytes + 300 * len(self.rows)


def prepare_asset(
    surface: Surface, name: str = "", kind: str = "file", children: Sequence[str] = (), up: str = "z"
) -> dict[str, Any]:
    """All that a library keeps of one shape, as plain values that can travel from a worker to the writer."""
    features, preview = extract_features(surface).to_bytes(), make_preview(surface, up)
    return {"name": name, "kind": kind, "children": list(children), "features": features, "preview": preview}


class Library:
    """The library at `path`. It holds nothing open, so any number of processes may search while one indexes."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(os.path.realpath(Path(path).expanduser()))

    @property
    def exists(self) -> bool:
        return storage.exists(self.path)

    def create(self) -> None:
        """Make the library's file, unless it is there. Any other file is refused, and left as it is."""
        storage.create(self.path)

    def count(self) -> int:
        with storage.reading(self.path) as database:
            return database.execute("SELECT count(*) FROM assets").fetchone()[0]

    def contents(self) -> Contents:
        """Every asset with its descriptors. This process reads them again only after the library has changed."""
        with storage.reading(self.path) as database:
            revision = database.execute("SELECT revision FROM state").fetchone()[0]
            folders = find_folders(database, self.path)
            index, rows = _loaded.remember(revision, lambda: _read_contents(database))
        return Contents(index, folders, rows)

    def model(self) -> SearchModel:
        with storage.reading(self.path) as database:
            return _read_model(database)

    def thumbnails(self, assets: Iterable[int], size: int = 128) -> list[Array]:
        """(size, size, 4) uint8 pixels for each `Asset.id`; blank if the asset has gone."""
        with storage.reading(self.path) as database:
            found = (database.execute("SELECT preview FROM features WHERE asset = ?", (n,)).fetchone() for n in assets)
            previews = [row[0] if row else b"" for row in found]
        return [draw_preview(preview, size) for preview in previews]

    def failures(self) -> dict[Path, str]:
        """The files that could not be read, wholly or in part, with the causes."""
        with storage.reading(self.path) as database:
            folders = find_folders(database, self.path)
            rows = database.execute("SELECT folder, path, error FROM files WHERE error != '' ORDER BY folder, path")
            return {folders[folder] / os.fsdecode(path): error for folder, path, error in rows}

    def store(self, source: Source, digest: str, assets: Sequence[Mapping[str, Any]], error: str = "") -> None:
        """Replace all that is known of one file. Each asset is as from `prepare_asset`.

        A file that failed because it can no longer be opened, as when its drive has gone, keeps what it had.
        """
        if error and not os.access(source.path, os.R_OK):
            return
        with storage.writing(self.path) as database:
            file = save_source(database, source, digest, error)
            numbers = []
            for asset in assets:
                row = file, asset["name"], asset["kind"], json.dumps(asset["children"])
                number = database.execute("INSERT INTO assets VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0
                database.execute("INSERT INTO features VALUES (?, ?, ?)", (number, asset["features"], asset["preview"]))
                numbers.append(number)
            database.execute("UPDATE state SET changes = changes + ?", (max(len(assets), bool(source.replaces)),))
            _describe_assets(database, _read_model(database), numbers, {})

    def is_stale(self, finished: bool = True) -> bool:
        """Whether enough has changed to be worth a `refit`. While indexing goes on, that takes fourfold growth."""
        with storage.reading(self.path) as database:
            changes, fitted = database.execute(
                "SELECT changes, (SELECT total(shapes) FROM models) FROM state"
            ).fetchone()
        if not finished:
            return changes >= max(3 * fitted, 1000) and fitted < MOST_TRAINING_SHAPES
        return changes > (fitted / 10 if fitted > _ALWAYS_REFIT else 0)

    def refit(self) -> None:
        """Learn a new model from the stored features, then swap it and every descriptor in one transaction."""
        with storage.reading(self.path) as database:
            numbers = _asset_numbers(database)
        features = _StoredFeatures(self.path, numbers)
        model = SearchModel().fit(features) if len(numbers) > 1 else None
        ready: dict[int, bytes] = {}
        for start in range(0, len(numbers), _CHUNK):
            report_progress("Describing the library", start / len(numbers))
            records = (model or starter_model()).transform(features[start : start + _CHUNK])
            ready.update(zip(numbers[start : start + _CHUNK], (record.tobytes() for record in records), strict=True))
        with storage.writing(self.path) as database:
            database.execute("DELETE FROM models")
            if model:
                database.execute("INSERT INTO models VALUES (?, ?, ?)", (model.id, len(numbers), model.to_bytes()))
            _describe_assets(database, model or starter_model(), _asset_numbers(database), ready)
            database.execute("UPDATE state SET changes = 0")


class _StoredFeatures(Sequence[ShapeFeatures]):
    """Read when asked for, since a large library's features would take gigabytes."""

    def __init__(self, path: Path, numbers: list[int]) -> None:
        self._path, self._numbers = path, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, place: int) -> ShapeFeatures: ...
    @overload
    def __getitem__(self, place: slice) -> list[ShapeFeatures]: ...
    def __getitem__(self, place: Any) -> Any:
        with storage.reading(self._path) as database:
            if isinstance(place, slice):
                return list(_read_features(database, self._numbers[place]))
            return next(_read_features(database, [self._numbers[place]]))


def _asset_numbers(database: sqlite3.Connection) -> list[int]:
    """In an order that does not depend on which worker finished first."""
    query = "SELECT assets.id FROM assets JOIN files ON files.id = file ORDER BY folder, path, name, kind"
    return [number for (number,) in database.execute(query)]


def _read_features(database: sqlite3.Connection, numbers: Iterable[int]) -> Iterator[ShapeFeatures]:
    for number in numbers:
        if not (row := database.execute("SELECT record FROM features WHERE asset = ?", (number,)).fetchone()):
            raise InputError("another process is updating the library; run this again when it has finished")
        yield ShapeFeatures.from_bytes(row[0])


def _read_model(database: sqlite3.Connection) -> SearchModel:
    if not (row := database.execute("SELECT id FROM models").fetchone()):
        return starter_model()
    return _loaded.remember(
        row[0], lambda: SearchModel.from_bytes(database.execute("SELECT arrays FROM models").fetchone()[0])
    )


def _describe_assets(
    database: sqlite3.Connection, model: SearchModel, numbers: list[int], ready: dict[int, bytes]
) -> None:
    for number in numbers:
        record = ready.get(number) or model.transform(list(_read_features(database, [number]))).tobytes()
        database.execute("INSERT OR REPLACE INTO descriptors VALUES (?, ?, ?)", (number, model.id, record))


def _read_contents(database: sqlite3.Connection) -> tuple[ShapeIndex, list[Any]]:
    model = _read_model(database)
    rows = database.execute(
        """SELECT assets.id, folder, path, name, kind, children, model, record
        FROM assets JOIN files ON files.id = file JOIN descriptors ON asset = assets.id
        ORDER BY folder, path, name, kind"""
    ).fetchall()
    if any(row[6] != model.id for row in rows):
        raise InputError("the library's descriptors are not those of its model; run `eigenmesh index` with --refit")
    descriptors = np.frombuffer(b"".join(row[7] for row in rows), DESCRIPTORS)
    return ShapeIndex(model, descriptors), [row[:6] for row in rows]
