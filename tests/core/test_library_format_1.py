"""A library as version 0.1.0 wrote it opens whole, and is migrated without loss."""

import io
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import pytest
from search_shapes import KINDS, family_features, member

from eigenmesh import core as em
from eigenmesh.core.retrieval import storage
from eigenmesh.core.retrieval.library import prepare_asset
from eigenmesh.core.retrieval.sources import digest_of, survey

SCHEMA = """
CREATE TABLE state (revision BLOB NOT NULL, changes INTEGER NOT NULL);
CREATE TABLE folders (id INTEGER PRIMARY KEY, relative BLOB NOT NULL, absolute BLOB NOT NULL);
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, folder INTEGER NOT NULL REFERENCES folders, path BLOB NOT NULL,
    size INTEGER NOT NULL, modified INTEGER NOT NULL, mounted INTEGER NOT NULL, digest TEXT NOT NULL,
    error TEXT NOT NULL, UNIQUE (folder, path));
CREATE TABLE assets (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    name TEXT NOT NULL, kind TEXT NOT NULL, children TEXT NOT NULL);
CREATE TABLE features (
    asset INTEGER PRIMARY KEY REFERENCES assets ON DELETE CASCADE, record BLOB NOT NULL, preview BLOB NOT NULL);
CREATE TABLE descriptors (
    asset INTEGER PRIMARY KEY REFERENCES assets ON DELETE CASCADE, model TEXT NOT NULL, record BLOB NOT NULL);
CREATE TABLE models (id TEXT PRIMARY KEY, shapes INTEGER NOT NULL, arrays BLOB NOT NULL);
INSERT INTO state VALUES (randomblob(16), 0);
PRAGMA application_id = 1164397939;
PRAGMA user_version = 1;
"""
FEATURE_BYTES, DESCRIPTOR_BYTES = 25_992, 896
JOINED_SIZE = 48 * 49 // 2 * 2 + 50


@cache
def prepared(kind):
    return prepare_asset(em.Surface(*member(kind)))


@cache
def old_model():
    """Today's, less the views and all else that format 1 did not store."""
    model = em.SearchModel().fit([family_features(kind, 0) for kind in KINDS])
    with np.load(io.BytesIO(model.to_bytes())) as stored:
        added = ("visible", "harmonic", "isometry", "fusion.weights")
        arrays = {name: stored[name] for name in stored if not name.startswith(added)}
    for name in "fusion.mean", "fusion.axes":
        arrays[name] = arrays[name][:JOINED_SIZE]
    np.savez(stream := io.BytesIO(), **arrays)
    return em.SearchModel.from_bytes(stream.getvalue())


@pytest.fixture
def library(tmp_path):
    (tmp_path / "assets").mkdir()
    with closing(sqlite3.connect(tmp_path / "old.db")) as database, database:
        database.executescript(SCHEMA)
        database.execute("INSERT INTO folders VALUES (1, ?, ?)", (b"assets", bytes(tmp_path / "assets")))
        database.execute("INSERT INTO models VALUES ('rounded twice', 5, ?)", (old_model().to_bytes(),))
        for number, kind in enumerate(KINDS):
            (path := tmp_path / "assets" / f"{kind}.obj").write_text(kind)
            state = number, path.name.encode(), path.stat().st_size, path.stat().st_mtime_ns, digest_of(path)
            features = (
                number,
                family_features(kind, 0)._to_record().tobytes()[:FEATURE_BYTES],
                prepared(kind)["preview"],
            )
            record = old_model().transform([family_features(kind, 0)]).tobytes()[:DESCRIPTOR_BYTES]
            database.execute("INSERT INTO files VALUES (?, 1, ?, ?, ?, 0, ?, '')", state)
            database.execute("INSERT INTO assets VALUES (?1, ?1, '', 'file', '[]')", (number,))
            database.execute("INSERT INTO features VALUES (?, ?, ?)", features)
            database.execute("INSERT INTO descriptors VALUES (?, 'rounded twice', ?)", (number, record))
    return em.Library(tmp_path / "old.db")


def finds_each_kind(library):
    contents = library.contents()
    for kind in KINDS:
        same, alike = (contents.index.search(family_features(kind, number)) for number in (0, 1))
        assert same.duplicates.tolist() == [True, False, False, False, False]
        assert contents.asset(same.rows[0]).path.stem == contents.asset(alike.rows[0]).path.stem == kind


def version(library):
    with closing(sqlite3.connect(library.path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_it_is_searched_as_it_is_without_its_sources(library, tmp_path):
    (tmp_path / "assets").rename(tmp_path / "away")
    before = library.path.read_bytes()
    finds_each_kind(library)
    assert len(em.sort_library(library.path).matches) == 5
    assert library.path.read_bytes() == before


def test_an_update_reads_each_file_once_more_and_takes_the_views_of_the_rest_from_previews(library, tmp_path):
    found = {tmp_path / "assets": sorted((tmp_path / "assets").iterdir())}
    sources = survey(library.path, found).to_read
    assert (len(sources), version(library)) == (5, 2)
    for source in sources[:2]:
        library.store(source, digest_of(source.path), [prepared(source.path.stem)])
    library.store(sources[2], "", [], "the worker was killed")
    finds_each_kind(library)
    assert library.is_stale()
    library.refit()
    assert library.model().has_views
    finds_each_kind(library)
    assert len(survey(library.path, found).to_read) == 3


def test_a_migration_that_is_cut_off_changes_nothing(library):
    before = library.path.read_bytes()
    with pytest.raises(KeyboardInterrupt), storage.writing(library.path):
        raise KeyboardInterrupt
    assert library.path.read_bytes() == before
