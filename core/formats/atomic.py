"""Writing a file and its sidecars so that all appear whole or none does, and nothing else is overwritten."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ..errors import InputError
from .sidecars import find, rename_textures, sidecars

PARTIAL = ".eigenmesh-partial-"
"""How the name of every staging folder begins."""


class Staging:
    """A folder in which an output is put together, laid out as the folder of its destination will be."""

    def __init__(self, folder: Path, destination: Path, protected: Iterable[Path] = ()) -> None:
        self.folder, self.destination = folder, destination
        self.path = folder / destination.name
        self.names: list[str] = []
        """The sidecars, relative to the folder."""
        # The buffer or library that was written with the file being replaced is replaced with it.
        own = {path.resolve() for path in sidecars(destination) if path.stem == destination.stem}
        self._replaceable = own - {path.resolve() for path in protected}

    def add(self, name: str, content: bytes) -> str:
        """Stage a sidecar and return its name, which differs from `name` if another file has that already."""
        wish = Path(name)
        marked = wish.with_stem(f"{wish.stem}-{hashlib.sha256(content).hexdigest()[:8]}")
        chosen = wish if self._is_free(wish, content) else marked
        if not (self.folder / chosen).exists() and not _holds(self.destination.parent / chosen, content):
            (self.folder / chosen).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / chosen).write_bytes(content)
            self.names.append(chosen.as_posix())
        return chosen.as_posix()

    def _is_free(self, name: Path, content: bytes) -> bool:
        staged, final = self.folder / name, self.destination.parent / name
        if staged.exists():
            return _holds(staged, content)
        return not os.path.lexists(final) or final.resolve() in self._replaceable or _holds(final, content)

    def carry(self, folder: Path, name: str) -> str:
        """Bring along a library or texture that a file in `folder` names, and return the name to use for it."""
        path = find(folder, name)
        if path is None or folder.resolve() == self.destination.parent.resolve():
            return name
        place = _place(path, folder)
        if path.suffix.lower() != ".mtl":
            return self.add(place, path.read_bytes())

        def carry_texture(texture: Path) -> str:
            added = self.add(_place(texture, folder), texture.read_bytes())
            return Path(os.path.relpath(added, Path(place).parent)).as_posix()

        added = self.add(place, rename_textures(path, carry_texture))
        return name if Path(added) == Path(name) else added

    def publish(self) -> list[Path]:
        """Move everything into place, the main file last. Returns the paths, the main file first."""
        for name in self.names:
            staged, final = self.folder / name, self.destination.parent / name
            if final.exists() and final.resolve() not in self._replaceable and not _holds(final, staged.read_bytes()):
                raise InputError(f"{final} was written by something else meanwhile; run this again")
            final.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(final)
        self.path.replace(self.destination)
        return [self.destination, *(self.destination.parent / name for name in self.names)]


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _place(path: Path, folder: Path) -> str:
    """Where a sidecar's copy goes: where it was if that is inside its file's folder, else beside the file."""
    inside = Path(os.path.normpath(path.absolute()))
    root = Path(os.path.normpath(folder.absolute()))
    return inside.relative_to(root).as_posix() if inside.is_relative_to(root) else path.name


@contextmanager
def staged(destination: Path, overwrite: bool = False, protected: Iterable[Path] = ()) -> Iterator[Staging]:
    """A hidden folder beside the destination that is gone afterwards. Call `publish` to keep what is in it."""
    if destination.is_dir():
        raise InputError(f"{destination} is a folder")
    if os.path.lexists(destination) and not overwrite:
        raise InputError(f"{destination} exists already, and is not overwritten unasked")
    with explaining_failure(destination):
        # Not from `tempfile`: on Windows, files made in its folders stay private to their owner when moved out.
        folder = destination.parent / f"{PARTIAL}{uuid4().hex}"
        folder.mkdir(parents=True)
        try:
            yield Staging(folder, destination, protected)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def explaining_failure(destination: Path) -> Iterator[None]:
    """A full disk or a forbidden folder becomes an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{destination} cannot be written: {error.strerror or error}") from error
