"""The library's file: its tables, its format version, and transactions on it.

SQLite's rollback journal is used rather than its write-ahead log, because it leaves one file and works on network
drives. Every transaction is short, so that a search waits only moments for the writer.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import InputError

FORMAT_VERSION = 2
"""Covers the tables and the meaning of every stored number. Raise it when either changes, and add a migration."""

_APPLICATION = int.from_bytes(b"EgMs")
_PATIENCE = 120.0
"""Seconds to wait for another process's transaction."""
_FIRST_TABLES = (
    "CREATE TABLE state (revision BLOB NOT NULL, changes INTEGER NOT NULL)",
    "CREATE TABLE folders (id INTEGER PRIMARY KEY, relative BLOB NOT NULL, absolute BLOB NOT NULL)",
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT, folder INTEGER NOT NULL REFERENCES folders, path BLOB NOT NULL,
        size INTEGER NOT NULL, modified INTEGER NOT NULL, mounted INTEGER NOT NULL, digest TEXT NOT NULL,
        error TEXT NOT NULL, UNIQUE (folder, path))""",
    """CREATE TABLE assets (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
        name TEXT NOT NULL, kind TEXT NOT NULL, children TEXT NOT NULL)""",
    "CREATE INDEX assets_by_file ON assets (file)",
    """CREATE TABLE features (
        asset INTEGER PRIMARY KEY REFERENCES assets ON DELETE CASCADE, record BLOB NOT NULL, preview BLOB NOT NULL)""",
    """CREATE TABLE descriptors (
        asset INTEGER PRIMARY KEY REFERENCES assets ON DELETE CASCADE, model TEXT NOT NULL, record BLOB NOT NULL)""",
    "CREATE TABLE models (id TEXT PRIMARY KEY, shapes INTEGER NOT NULL, arrays BLOB NOT NULL)",
    "INSERT INTO state VALUES (randomblob(16), 0)",
    f"PRAGMA application_id = {_APPLICATION}",
    "PRAGMA user_version = 1",
)
_MIGRATIONS = {
    2: (
        "ALTER TABLE files ADD COLUMN format INTEGER NOT NULL DEFAULT 1",
        """CREATE TABLE links (
            file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE, path BLOB NOT NULL, size INTEGER NOT NULL,
            modified INTEGER NOT NULL, digest TEXT NOT NULL)""",
        "CREATE INDEX links_by_file ON links (file)",
        """CREATE TABLE geometries (
            asset INTEGER PRIMARY KEY REFERENCES assets ON DELETE CASCADE, geometry INTEGER NOT NULL)""",
    ),
}
"""What leads to each format from the one before. They only add, so an older file can be read as it is."""


def exists(path: Path) -> bool:
    """Whether the file holds anything. Reading it first rolls back a creation that was killed."""
    if not path.is_file():
        return False
    with _connect(path, "rw", "DEFERRED") as database:
        return _has_content(database, path)


def _has_content(database: sqlite3.Connection, path: Path) -> bool:
    """SQLite would take a file of one byte for an empty database."""
    return bool(database.execute("SELECT 1 FROM sqlite_master").fetchone() or path.stat().st_size)


def create(path: Path) -> None:
    """Make an empty library, unless `path` holds something already."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the library {path} cannot be created: {error.strerror}") from error
    with _connect(path, "rwc", "IMMEDIATE") as database:
        if not _has_content(database, path):
            for statement in _FIRST_TABLES:
                database.execute(statement)
        _migrate(database, path)


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the library."""
    with _connect(path, "rw", "DEFERRED") as database:
        _check_format(database, path)
        yield database


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Changes that are made together or not at all. They give the library a new revision, and today's format."""
    with _connect(path, "rw", "IMMEDIATE") as database:
        _migrate(database, path)
        yield database
        database.execute("UPDATE state SET revision = randomblob(16)")


@contextmanager
def _connect(path: Path, mode: str, locking: str) -> Iterator[sqlite3.Connection]:
    if mode != "rwc" and not path.is_file():
        raise InputError(f"there is no library at {path}; build one first")
    address = path.as_uri().replace("file://", "file:////", 1) if path.drive.startswith("\\") else path.as_uri()
    try:
        with closing(
            sqlite3.connect(f"{address}?mode={mode}", timeout=_PATIENCE, isolation_level=None, uri=True)
        ) as database:
            database.execute("PRAGMA foreign_keys = ON")
            database.execute(f"BEGIN {locking}")
            yield database
            database.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        raise InputError(f"the library {path} cannot be used: {error}") from error


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    for version in range(_check_format(database, path) + 1, FORMAT_VERSION + 1):
        for statement in _MIGRATIONS[version]:
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {version}")


def _check_format(database: sqlite3.Connection, path: Path) -> int:
    """The file's format version, which must be one that can be read."""
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
        raise InputError(f"{path} is not an Eigenmesh library")
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            f"the library {path} has format version {version}, and this Eigenmesh reads up to version "
            f"{FORMAT_VERSION}; upgrade Eigenmesh, or index the assets into a new file"
        )
    return version
