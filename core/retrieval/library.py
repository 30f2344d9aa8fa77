"""A searchable collection of assets in one SQLite file."""

import json
import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

import numpy as np

from ..arrays import Array
from ..cache import Cache
from ..errors import InputError
from ..geometry.surface import Surface
from ..results import report_progress
from . import storage
from .features import extract_features
from .index import ShapeIndex
from .links import Link
from .model import BATCH, DESCRIPTORS, MOST_TRAINING_SHAPES, SearchModel, starter_model
from .previews import draw_preview, make_preview
from .sources import Source, find_folders, save_source
from .stored import (
    AssetRow,
    StoredFeatures,
    complete_features,
    list_assets,
    read_descriptors,
    read_model,
    write_descriptors,
)

_ALWAYS_REFIT = 200
"""Up to this many assets a fit takes about a second, so any change is worth one."""
_STALE_SHARE = 0.1
"""The share of a larger library that must have changed."""
_FIRST_INTERIM_FIT, _INTERIM_GROWTH = 1000, 3
"""A long indexing run fits after this many assets, and again whenever it has added this multiple of them."""
_loaded = Cache(most_values=6)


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
    rows: list[AssetRow]
    notes: tuple[str, ...] = ()

    def asset(self, row: int) -> Asset:
        number, folder, path, name, kind, children = self.rows[row]
        return Asset(number, self.folders[folder] / os.fsdecode(path), name, kind, json.loads(children))


class PreparedAsset(TypedDict):
    """All that a library keeps of one shape, as plain values that can travel from a worker to the writer."""

    name: str
    kind: str
    children: list[str]
    features: bytes
    preview: bytes


def prepare_asset(
    surface: Surface, name: str = "", kind: str = "file", children: Sequence[str] = (), up: str = "z"
) -> PreparedAsset:
    features = extract_features(surface).to_bytes()
    preview = make_preview(surface, up)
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
        """Every asset with its descriptors. This process reads them again only after the library has changed.

        A damaged model, or damaged descriptors, are rebuilt from the stored features.
        """
        with storage.reading(self.path) as database:
            revision = database.execute("SELECT revision FROM state").fetchone()[0]
            folders = find_folders(database, self.path)
            contents = _loaded.remember(revision, lambda: _read_contents(database))
        if contents is None:
            contents = _loaded.remember((revision, "rebuilt"), self._rebuild)
        return replace(contents, folders=folders)

    def model(self) -> SearchModel:
        with storage.reading(self.path) as database:
            model = read_model(database)
        return model or self.contents().index.model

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

    def store(
        self, source: Source, digest: str, assets: Sequence[PreparedAsset], error: str = "", links: Iterable[Link] = ()
    ) -> None:
        """Replace all that is known of one file. `links` are the other files that its assets were made from.

        A file that failed though it is unchanged, or because it can no longer be opened, keeps what it had.
        """
        if error and not os.access(source.path, os.R_OK):
            return
        with storage.writing(self.path) as database:
            before = database.execute("SELECT count(*) FROM assets WHERE file = ?", (source.replaces,)).fetchone()[0]
            if error and source.unchanged and len(assets) < before:
                return
            file = save_source(database, source, digest, error, links)
            numbers = []
            for asset in assets:
                row = file, asset["name"], asset["kind"], json.dumps(asset["children"])
                number = database.execute("INSERT INTO assets VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0
                database.execute("INSERT INTO features VALUES (?, ?, ?)", (number, asset["features"], asset["preview"]))
                numbers.append(number)
            database.execute("UPDATE state SET changes = changes + ?", (max(len(assets), before),))
            write_descriptors(database, read_model(database) or starter_model(), numbers, {})

    def is_stale(self, finished: bool = True) -> bool:
        """Whether a `refit` is due: the model is damaged or old, or enough has changed (more, until `finished`)."""
        with storage.reading(self.path) as database:
            changes = database.execute("SELECT changes FROM state").fetchone()[0]
            fitted = database.execute("SELECT total(shapes) FROM models").fetchone()[0]
            if not finished:
                return changes >= max(_INTERIM_GROWTH * fitted, _FIRST_INTERIM_FIT) and fitted < MOST_TRAINING_SHAPES
            tolerated = _STALE_SHARE * fitted if fitted > _ALWAYS_REFIT else 0
            model = read_model(database)
            return changes > tolerated or model is None or not model.has_views

    def refit(self) -> None:
        """Learn a new model from the stored features, then swap it and every descriptor in one transaction."""
        complete_features(self.path)
        self._swap(self._learn())

    def _learn(self) -> Contents:
        with storage.reading(self.path) as database:
            rows = list_assets(database)
        features = StoredFeatures(self.path, [row.id for row in rows])
        model = SearchModel().fit(features) if len(rows) > 1 else starter_model()
        descriptors = np.zeros(len(rows), DESCRIPTORS)
        for start in range(0, len(rows), BATCH):
            report_progress("Describing the library", start / len(rows))
            descriptors[start : start + BATCH] = model.transform(features[start : start + BATCH])
        return Contents(ShapeIndex(model, descriptors), {}, rows)

    def _swap(self, learned: Contents) -> None:
        model = learned.index.model
        ready = {row.id: record.tobytes() for row, record in zip(learned.rows, learned.index.descriptors, strict=True)}
        with storage.writing(self.path) as database:
            database.execute("DELETE FROM models")
            database.execute("DELETE FROM descriptors")
            if model is not starter_model():
                database.execute("INSERT INTO models VALUES (?, ?, ?)", (model.id, len(ready), model.to_bytes()))
            write_descriptors(database, model, [row.id for row in list_assets(database)], ready)
            database.execute("UPDATE state SET changes = 0")

    def _rebuild(self) -> Contents:
        learned = self._learn()
        with suppress(InputError):  # A library that cannot be written to can still be searched.
            self._swap(learned)
        return replace(learned, notes=("The library's model was unusable, and was learned again from its features.",))


def _read_contents(database: sqlite3.Connection) -> Contents | None:
    """None if the model or any descriptor cannot be used."""
    model = read_model(database)
    if model is None:
        return None
    rows = list_assets(database)
    descriptors = read_descriptors(database, model, [row.id for row in rows])
    return None if descriptors is None else Contents(ShapeIndex(model, descriptors), {}, rows)
