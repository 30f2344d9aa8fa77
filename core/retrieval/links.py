"""The other files that an asset's shape depends on, such as the libraries that a .blend file links from."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

_DIGEST_LENGTH = 32


class Link(NamedTuple):
    """A linked file as it was when the asset was read."""

    path: bytes
    """Relative to the folder of the asset's file, so that both can move together; absolute on another drive."""
    size: int
    modified: int
    digest: str
    """Empty if the file was missing, so that its return is noticed."""

    def locate(self, source: Path) -> Path:
        return Path(os.path.normpath(source.parent / os.fsdecode(self.path)))


def digest_files(paths: list[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:_DIGEST_LENGTH]


def record_link(source: Path, linked: Path) -> Link:
    """The present state of the file `linked`, which `source` depends on. Both paths are absolute."""
    name = Path(os.path.relpath(linked, source.parent)) if linked.drive == source.drive else linked
    missing = Link(os.fsencode(name.as_posix()), 0, 0, "")
    place = missing.locate(source)
    try:
        state = place.stat()
        digest = digest_files([place]) if place.is_file() else ""
    except OSError:
        return missing
    return Link(missing.path, state.st_size, state.st_mtime_ns, digest)


class LinkChecker:
    """Compares links with the disk. A file that many assets link from is read once at most."""

    def __init__(self) -> None:
        self._digests: dict[Path, str] = {}

    def has_changed(self, source: Path, link: Link) -> bool:
        """A linked file whose drive is away counts as unchanged, since reading the asset now would lose its shape."""
        place = link.locate(source)
        try:
            state = place.stat()
        except OSError:
            return bool(link.digest) and is_deleted(place, mounted=True)
        if (state.st_size, state.st_mtime_ns) == (link.size, link.modified):
            return False
        if place not in self._digests:
            self._digests[place] = record_link(source, place).digest
        return self._digests[place] != link.digest


def is_deleted(path: Path, mounted: bool) -> bool:
    """Whether the nearest folder above `path` that is still there can be read, and shows that the file is not.

    If the file may be on a `mounted` drive, an empty folder shows nothing: a bare mount point looks the same.
    """
    place = next((place for place in (path, *path.parents) if os.path.lexists(place)), path)
    if place == path:
        return False
    try:
        return bool(os.listdir(place)) or not mounted  # noqa: PTH208
    except NotADirectoryError:
        return True
    except OSError:
        return False
