"""Keeping a library's record of its source files in step with the disk."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..formats.sidecars import sidecars
from ..results import report_progress
from . import storage
from .features import RECORD_SIZE
from .links import Link, LinkChecker, digest_files, is_deleted

_PROBED_FILES = 32
"""How many of a folder's files are looked for, to tell where the folder is now."""
_PROGRESS_STEP = 500


class Source(NamedTuple):
    """A file as it was seen before reading, so that an edit made meanwhile shows at the next update."""

    path: Path
    folder: int
    relative: bytes
    size: int
    modified: int
    mounted: bool
    """Whether it is on another drive than its folder, which may go away alone."""
    replaces: int | None = None
    """The id of the file's present record."""
    unchanged: bool = False
    """Whether it is read only to complete its record, so that a failure must not cost it its assets."""


class _Known(NamedTuple):
    id: int
    size: int
    modified: int
    mounted: bool
    digest: str
    error: str
    incomplete: bool
    """Whether it was stored in an older format, or its features are damaged."""
    links: list[Link]


@dataclass
class Changes:
    """How the folders differ from the library's record of them."""

    to_read: list[Source] = field(default_factory=list)
    unchanged: int = 0
    moved: int = 0
    removed: int = 0
    unreachable: int = 0
    """Files that are kept because their place cannot be reached."""


def digest_of(path: Path) -> str:
    """Of the file's content, with its buffers if it is a .gltf."""
    return digest_files(_parts(path))


def _parts(path: Path) -> list[Path]:
    if path.suffix.lower() != ".gltf":
        return [path]
    return [path, *(part for part in sidecars(path) if part.suffix == ".bin")]


def known_folders(library: Path) -> list[Path]:
    with storage.reading(library) as database:
        return list(find_folders(database, library).values())


def find_folders(database: sqlite3.Connection, library: Path) -> dict[int, Path]:
    """Where each indexed folder is now: as before relative to the library if the two moved together, else as before."""
    folders = {}
    for number, relative, absolute in database.execute("SELECT * FROM folders").fetchall():
        beside = Path(os.path.normpath(library.parent / os.fsdecode(relative)))
        before = Path(os.fsdecode(absolute))
        folders[number] = before
        if beside != before:
            rows = database.execute("SELECT path FROM files WHERE folder = ? LIMIT ?", (number, _PROBED_FILES))
            names = [os.fsdecode(name) for (name,) in rows]
            found_beside = sum(_exists(beside / name) for name in names)
            found_before = sum(_exists(before / name) for name in names)
            if found_beside and 2 * found_beside >= found_before:
                folders[number] = beside
    return folders


def survey(
    library: Path,
    found: Mapping[Path, Collection[Path]],
    retry: bool = False,
    prune: bool = False,
    reread: Collection[str] = (),
) -> Changes:
    """Record moves and deletions, and say what must be read. `found` lists the files now in each absolute folder.

    The entries of a folder in which nothing was found stay, since a drive that is not mounted looks just like that.
    `prune` removes them too. `retry` reads files again that failed before, and `reread` all with those suffixes.
    """
    with storage.writing(library) as database:
        folders = _add_folders(database, library, [root for root, paths in found.items() if paths])
        known = _read_known(database, folders)
    numbers = {path: number for number, path in folders.items()}
    present: dict[Path, Source] = {}
    for root, paths in found.items():
        for path in paths:
            with suppress(OSError):
                present.setdefault(path, _look_at(path, root, numbers[root]))
    absent = {path: record for path, record in known.items() if path not in present}
    changes, updates = _compare(present, known, absent, retry, reread)
    gone = []
    for path, record in absent.items():
        roots = [root for root in found if path.is_relative_to(root)]
        if not roots:
            continue
        is_reachable = any(found[root] for root in roots)
        if prune or (is_reachable and is_deleted(path, record.mounted)):
            gone.append((record.id,))
        else:
            changes.unreachable += 1
    changes.removed = len(gone)
    with storage.writing(library) as database:
        for file in gone:
            database.execute("UPDATE state SET changes = changes + (SELECT count(*) FROM assets WHERE file = ?)", file)
            database.execute("DELETE FROM files WHERE id = ?", file)
        database.executemany(
            """UPDATE OR REPLACE files SET folder = :folder, path = :relative, size = :size, modified = :modified,
            mounted = :mounted WHERE id = :replaces""",
            (source._asdict() for source in updates),
        )
        unused = set(folders) - {number for (number,) in database.execute("SELECT DISTINCT folder FROM files")}
        database.executemany("DELETE FROM folders WHERE id = ?", ((n,) for n in unused if not found.get(folders[n])))
    return changes


def _read_known(database: sqlite3.Connection, folders: Mapping[int, Path]) -> dict[Path, _Known]:
    links = defaultdict(list)
    for file, *link in database.execute("SELECT file, path, size, modified, digest FROM links"):
        links[file].append(Link(*link))
    rows = database.execute(
        """SELECT folder, path, id, size, modified, mounted, digest, error, format < ? OR id IN (
            SELECT file FROM assets LEFT JOIN features ON asset = assets.id WHERE length(record) IS NOT ?)
        FROM files""",
        (storage.FORMAT_VERSION, RECORD_SIZE),
    )
    return {
        folders[folder] / os.fsdecode(path): _Known._make([file, *state, links[file]])
        for folder, path, file, *state in rows
    }


def _compare(
    present: dict[Path, Source],
    known: dict[Path, _Known],
    absent: dict[Path, _Known],
    retry: bool,
    reread: Collection[str],
) -> tuple[Changes, list[Source]]:
    """What to read, and the records that need a new place or date. Moved files are taken out of `absent`."""
    changes = Changes()
    updates = []
    checker = LinkChecker()
    by_size = defaultdict(list)
    for path, record in absent.items():
        by_size[record.size, path.suffix.lower()].append(path)
    for count, (path, source) in enumerate(present.items()):
        if count % _PROGRESS_STEP == 0:
            report_progress("Looking for changes", count / len(present))
        old = known.get(path) or _take_origin(path, by_size[source.size, path.suffix.lower()], absent)
        if old is None:
            changes.to_read.append(source)
            continue
        source = source._replace(replaces=old.id)
        is_moved = path not in known
        is_edited = path.suffix.lower() in reread or (not is_moved and _is_edited(source, old))
        if is_edited or (retry and old.error) or any(checker.has_changed(path, link) for link in old.links):
            changes.to_read.append(source)
            continue
        if is_moved or source.modified != old.modified:
            updates.append(source)
        if old.incomplete:
            changes.to_read.append(source._replace(unchanged=True))
        elif is_moved:
            changes.moved += 1
        else:
            changes.unchanged += 1
    return changes, updates


def _is_edited(source: Source, old: _Known) -> bool:
    """A file without a digest lost its worker, and counts as edited so that it is tried again."""
    if not old.digest or source.size != old.size:
        return True
    return source.modified != old.modified and _try_digest(source.path) != old.digest


def _take_origin(path: Path, candidates: list[Path], absent: dict[Path, _Known]) -> _Known | None:
    """The record of the candidate that was moved to `path`, if any. It is taken out of both collections."""
    digest = _try_digest(path) if candidates else None
    for candidate in candidates:
        if absent[candidate].digest == digest and not _exists(candidate):
            candidates.remove(candidate)
            return absent.pop(candidate)
    return None


def save_source(database: sqlite3.Connection, source: Source, digest: str, error: str, links: Iterable[Link]) -> int:
    """Replace the file's record, which drops its assets, and give the new one's id."""
    database.execute("DELETE FROM files WHERE id = ?", (source.replaces,))
    database.execute("DELETE FROM files WHERE folder = ? AND path = ?", (source.folder, source.relative))
    outcome = {"digest": digest, "error": error.encode(errors="replace").decode(), "format": storage.FORMAT_VERSION}
    cursor = database.execute(
        "INSERT INTO files VALUES (NULL, :folder, :relative, :size, :modified, :mounted, :digest, :error, :format)",
        source._asdict() | outcome,
    )
    file = cursor.lastrowid or 0
    database.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?)", ((file, *link) for link in links))
    return file


def _add_folders(database: sqlite3.Connection, library: Path, roots: list[Path]) -> dict[int, Path]:
    folders = find_folders(database, library)
    for root in roots:
        if root not in folders.values():
            folders[max(folders, default=0) + 1] = root
    for number, root in folders.items():
        if _exists(root):
            relative = Path(os.path.relpath(root, library.parent)) if root.drive == library.drive else root
            database.execute(
                "INSERT INTO folders VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE SET relative = ?2, absolute = ?3",
                (number, os.fsencode(relative.as_posix()), os.fsencode(root)),
            )
    return folders


def _look_at(path: Path, root: Path, folder: int) -> Source:
    states = [part.stat() for part in _parts(path)]
    size = sum(state.st_size for state in states)
    modified = max(state.st_mtime_ns for state in states)
    relative = os.fsencode(path.relative_to(root).as_posix())
    return Source(path, folder, relative, size, modified, states[0].st_dev != root.stat().st_dev)


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  Path.exists raises on a drive that does not answer.


def _try_digest(path: Path) -> str | None:
    try:
        return digest_of(path)
    except OSError:
        return None
