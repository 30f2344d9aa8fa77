"""What is ours and what is the user's. Every writer asks here before it replaces or removes anything.

A thing is ours if we wrote it and its mark, a fingerprint taken then, still fits. Once the user has touched it, it is
the user's for good, and our next result gets another name. There are three sorts of things:

- Named ones, such as attributes and vertex groups. Each `Kind` says how to list, mark and remove its own.
- Data-blocks, such as images, which carry their mark themselves.
- Layers of which Blender has just one, such as the face sets. These are ours element by element.
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from bpy.types import ID, Object

from ...core.arrays import Array
from . import records
from .blender import geometry_of

_BLOCK_MARK = "eigenmesh_mark"


class Mark(NamedTuple):
    form: str
    """What sort of thing it is, such as an attribute's type and domain."""
    size: int
    checksum: str

    @classmethod
    def of(cls, form: str, values: Array) -> "Mark":
        """The checksum does not depend on the order, so that sorting a mesh's elements is no edit."""
        total = values.view(f"u{values.itemsize}").sum(dtype=np.uint64)
        return cls(form, len(values), f"{total:x}")

    @classmethod
    def of_bytes(cls, form: str, content: bytes) -> "Mark":
        return cls(form, len(content), f"{zlib.crc32(content):x}")


class Kind(ABC):
    """A sort of named thing on an object."""

    label: str
    """Names the sections of the record, so it may never change."""
    plural: str
    """What a report calls them."""
    replaces_unmarked = False
    """Whether a name that was claimed without a mark may be written over. It is never removed."""

    def holder(self, obj: Object) -> ID:
        """Where the record is kept."""
        return geometry_of(obj)

    @abstractmethod
    def names(self, obj: Object) -> Collection[str]: ...

    def taken(self, obj: Object) -> Container[str]:
        """The names that a new one cannot have."""
        return self.names(obj)

    @abstractmethod
    def marks(self, obj: Object, names: list[str]) -> list[Mark]: ...

    def fits(self, written: Mark, present: Mark) -> bool:
        return written == present

    def is_in_use(self, obj: Object, name: str) -> bool:
        """Whether something of the user's would break without it."""
        return False

    @abstractmethod
    def remove(self, obj: Object, name: str) -> None: ...


def claims(obj: Object, kind: Kind) -> dict[str, str]:
    """The name under which each wanted name was last placed."""
    return dict(records.recall(kind.holder(obj), f"{kind.label} names"))


def name_of(obj: Object, kind: Kind, wanted: str) -> str | None:
    """The name of what was last written for `wanted`, if it is still there. It may have been touched since."""
    name = records.recall(kind.holder(obj), f"{kind.label} names").get(wanted)
    return name if name and name in kind.names(obj) else None


def is_marked(obj: Object, kind: Kind, wanted: str) -> bool:
    return wanted in records.recall(kind.holder(obj), f"{kind.label} marks")


def untouched(obj: Object, kind: Kind, wanted: Iterable[str] | None = None) -> dict[str, str]:
    """Those of the `wanted`, or of all that we wrote, that are still ours, each with its name."""
    return {each: name for each, (name, _) in _verified(obj, kind, wanted).items()}


def claim(obj: Object, kind: Kind, wanted: Collection[str]) -> dict[str, str]:
    """The names to write to: those of our earlier results if untouched, or else free ones. `seal` must follow."""
    holder = kind.holder(obj)
    verified = _verified(obj, kind, wanted)
    taken = kind.taken(obj)
    names = {}
    for each in wanted:
        present = name_of(obj, kind, each)
        if each in verified:
            names[each], mark = verified[each]
            # Undo in Edit Mode brings the replaced values back, and leaves the record as it is.
            _store_mark(holder, f"{kind.label} earlier marks", each, mark)
        elif present and kind.replaces_unmarked and not is_marked(obj, kind, each):
            names[each] = present
        else:
            release(obj, kind, each)
            names[each] = free_name(each, taken)
    records.remember(holder, f"{kind.label} names", **names)
    return names


def seal(obj: Object, kind: Kind, wanted: Iterable[str]) -> None:
    """Note what has just been written under the claimed names."""
    names = {each: name for each in wanted if (name := name_of(obj, kind, each))}
    if not names:
        return
    for each, mark in zip(names, kind.marks(obj, list(names.values())), strict=True):
        _store_mark(kind.holder(obj), f"{kind.label} marks", each, mark)


def adopt(obj: Object, kind: Kind, expected: Mapping[str, Mark]) -> None:
    """Give things that were claimed without a mark the one that they must have had."""
    for wanted, mark in expected.items():
        _store_mark(kind.holder(obj), f"{kind.label} marks", wanted, mark)


def offer(holder: ID, kind: Kind, name: str) -> None:
    """Let a tool replace what an importer made, such as a file's normals. Until then, nothing removes it."""
    records.remember(holder, f"{kind.label} names", **{name: name})


def release(obj: Object, kind: Kind, wanted: str) -> None:
    """Give up a claim."""
    for section in ("names", "marks", "earlier marks"):
        records.forget(kind.holder(obj), f"{kind.label} {section}", wanted)


def discard(obj: Object, kind: Kind, wanted: Collection[str] | None = None) -> int:
    """Remove those of the `wanted`, or of all, that are ours and that nothing needs. Returns how many went."""
    removed = 0
    # The latest go first, since they may build on earlier ones.
    for name in reversed(untouched(obj, kind, wanted).values()):
        if not kind.is_in_use(obj, name):
            kind.remove(obj, name)
            removed += 1
    for each in claims(obj, kind) if wanted is None else wanted:
        release(obj, kind, each)
    return removed


@contextmanager
def keeping(obj: Object, kind: Kind, names: Container[str] | None = None) -> Iterator[None]:
    """Around a change that we make ourselves: what was ours among the `names`, or among all, stays ours."""
    affected = [each for each, name in claims(obj, kind).items() if names is None or name in names]
    verified = _verified(obj, kind, affected)
    yield
    for each, (_, mark) in verified.items():
        _store_mark(kind.holder(obj), f"{kind.label} earlier marks", each, mark)
    seal(obj, kind, verified)


def free_name(wanted: str, taken: Container[str]) -> str:
    """`wanted`, with a number in Blender's style if it is taken."""
    name, number = wanted, 0
    while name in taken:
        number += 1
        name = f"{wanted}.{number:03}"
    return name


def seal_block(block: ID, mark: Mark) -> None:
    block[_BLOCK_MARK] = repr(tuple(mark))


def is_our_block(block: ID, present: Mark, pristine: Mark | None = None) -> bool:
    """Whether a data-block is as we left it, or is like the `pristine` one that we would make now."""
    if block.library:
        return False
    return block.get(_BLOCK_MARK) == repr(tuple(present)) or present == pristine


def elements_to_replace(asked: Array, written: Array, intact: Array) -> Array:
    """Which of the `asked` elements of a layer a tool may write, given those that it has `written` and left `intact`.

    The user's corrections to our result stay. If nothing of ours is left, there is no result to correct, and the
    tool takes the layer as it did the first time.
    """
    if not (written & intact).any():
        return asked
    return asked & (intact | ~written)


def _verified(obj: Object, kind: Kind, wanted: Iterable[str] | None) -> dict[str, tuple[str, Mark]]:
    holder = kind.holder(obj)
    candidates = claims(obj, kind) if wanted is None else wanted
    names = {each: name for each in candidates if is_marked(obj, kind, each) and (name := name_of(obj, kind, each))}
    if not names:
        return {}
    verified = {}
    for (each, name), present in zip(names.items(), kind.marks(obj, list(names.values())), strict=True):
        stored = [records.recall(holder, f"{kind.label} {section}").get(each) for section in ("marks", "earlier marks")]
        if any(kind.fits(_read_mark(mark), present) for mark in stored if mark):
            verified[each] = name, present
    return verified


def _store_mark(holder: ID, section: str, wanted: str, mark: Mark) -> None:
    records.remember(holder, section, **{wanted: {"type": mark.form, "count": mark.size, "sum": mark.checksum}})


def _read_mark(stored: Mapping[str, str | int]) -> Mark:
    return Mark(str(stored["type"]), int(stored["count"]), str(stored["sum"]))
