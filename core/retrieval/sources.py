"""Keeping a library's record of its source files in step with the disk."""

import hashlib
import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..formats.sidecars import sidecars
from ..results import report_progress
from . import storage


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


class _Known(NamedTuple):
    id: int
    size: int
    modified: int
    mounted: bool
    digest: str
    error: str


@dataclass
class Survey:
    to_read: list[Source] = field(default_factory=list)
    unchanged: int = 0
    moved: int = 0
    removed: int = 0
    unreachable: int = 0
    """Files that are kept because their place cannot be reached."""


def digest_of(path: Path) -> str:
    """Of the file's content, with its buffers if it is a .gltf."""
    total = hashlib.sha256()
    for part in _parts(path):
        with part.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:32]


def _parts(path: Path) -> list[Path]:
    return (
        [path, *(part for part in sidecars(path) if part.suffix == ".bin")]
        if path.suffix.lower() == ".gltf"
        else [path]
    )


def known_folders(library: Path) -> list[Path]:
    with storage.reading(library) as database:
        return list(find_folders(database, library).values())


def find_folders(database: sqlite3.Connection, library: Path) -> dict[int, Path]:
    """Where each indexed folder is now: as before relative to the library if the two moved together, else as before."""
    folders = {}
    for number, relative, absolute in database.execute("SELECT * FROM folders").fetchall():
        beside, before = Path(os.path.normpath(library.parent / os.fsdecode(relative))), Path(os.fsdecode(absolute))
        folders[number] = before
        if beside != before:
            names = database.execute("SELECT path FROM files WHERE folder = ? LIMIT 32", (number,)).fetchall()
            here, there = (sum(_exists(root / os.fsdecode(name)) for (name,) in names) for root in (beside, before))
            folders[number] = beside if here and 2 * here >= there else before
    return folders


def survey(library: Path, found: Mapping[Path, Collection[Path]], retry: bool = False, prune: bool = False) -> Survey:
    """Record moves and deletions, and say what must be read. `found` lists the files now in each absolute folder.

    The entries of a folder in which nothing was found stay, since a drive that is not mounted looks just like that.
    `prune` removes them too. `retry` reads files again that failed before.
    """
    with storage.writing(library) as database:
        folders = _add_folders(database, library, [root for root, paths in found.items() if paths])
        known = {
            folders[folder] / os.fsdecode(path): _Known(*rest)
            for folder, path, *rest in database.execute(
                "SELECT folder, path, id, size, modified, mounted, digest, error FROM files"
            )
        }
    numbers = {path: number for number, path in folders.items()}
    present: dict[Path, Source] = {}
    for root, paths in found.items():
        for path in paths:
            with suppress(OSError):
                present.setdefault(path, _look_at(path, root, numbers[root]))
    absent = {path: record for path, record in known.items() if path not in present}
    result, updates = _compare(present, known, absent, retry)
    gone = []
    for path, record in absent.items():
        roots = [root for root in found if path.is_relative_to(root)]
        if roots and (prune or (any(found[root] for root in roots) and _is_deleted(path, record.mounted))):
            gone.append((record.id,))
        elif roots:
            result.unreachable += 1
    result.removed = len(gone)
    with storage.writing(library) as database:
        for file in gone:
            database.execute("UPDATE state SET changes = changes + (SELECT count(*) FROM assets WHERE file = ?)", file)
            database.execute("DELETE FROM files WHERE id = ?", file)
        database.executemany(
            "UPDATE OR REPLACE files SET folder = ?, path = ?, size = ?, modified = ?, mounted = ? WHERE id = ?",
            (source[1:] for source in updates),
        )
        unused = set(folders) - {number for (number,) in database.execute("SELECT DISTINCT folder FROM files")}
        database.executemany("DELETE FROM folders WHERE id = ?", ((n,) for n in unused if not found.get(folders[n])))
    return result


def _compare(
    present: dict[Path, Source], known: dict[Path, _Known], absent: dict[Path, _Known], retry: bool
) -> tuple[Survey, list[Source]]:
    """What to read, and the records that only need a new place or date. Moved files are taken out of `absent`."""
    result, updates = Survey(), []
    by_size = defaultdict(list)
    for path, record in absent.items():
        by_size[record.size, path.suffix.lower()].append(path)
    for count, (path, source) in enumerate(present.items()):
        if count % 500 == 0:
            report_progress("Looking for changes", count / len(present))
        if old := known.get(path):
            source = source._replace(replaces=old.id)
            touched = source.modified != old.modified
            again = not old.digest or (retry and old.error)  # A file without a digest lost its worker.
            if again or source.size != old.size or (touched and _try_digest(path) != old.digest):
                result.to_read.append(source)
            else:
                result.unchanged += 1
                updates += [source] * touched
            continue
        candidates = by_size.get((source.size, path.suffix.lower()), [])
        digest = _try_digest(path) if candidates else None
        if origin := next((old for old in candidates if absent[old].digest == digest and not _exists(old)), None):
            candidates.remove(origin)
            updates.append(source._replace(replaces=absent.pop(origin).id))
            result.moved += 1
        else:
            result.to_read.append(source)
    return result, updates


def save_source(database: sqlite3.Connection, source: Source, digest: str, error: str) -> int:
    """Replace the file's record, which drops its assets, and give the new one's id."""
    database.execute("DELETE FROM files WHERE id = ?", (source.replaces,))
    database.execute("DELETE FROM files WHERE folder = ? AND path = ?", (source.folder, source.relative))
    values = (*source[1:-1], digest, error.encode(errors="replace").decode())
    return database.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0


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
    size, modified = sum(state.st_size for state in states), max(state.st_mtime_ns for state in states)
    relative = os.fsencode(path.relative_to(root).as_posix())
    return Source(path, folder, relative, size, modified, states[0].st_dev != root.stat().st_dev)


def _is_deleted(path: Path, mounted: bool) -> bool:
    """Whether the nearest folder above `path` that is still there can be read, and shows that the file is not."""
    place = next((place for place in (path, *path.parents) if os.path.lexists(place)), path)
    try:
        return place != path and (bool(os.listdir(place)) or not mounted)  # noqa: PTH208
    except NotADirectoryError:
        return True
    except OSError:
        return False


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  Path.exists raises on a drive that does not answer.


def _try_digest(path: Path) -> str | None:
    try:
        return digest_of(path)
    except OSError:
        return None
