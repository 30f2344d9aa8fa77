"""What Eigenmesh keeps about a mesh, in its custom property "eigenmesh": settings, small results, and what is ours."""

from collections.abc import Mapping
from typing import Any

from bpy.types import ID

FORMAT = 1
"""Sections may be added within a format, since a reader ignores those that it does not know."""
_KEY = "eigenmesh"


def has_record(holder: ID | None) -> bool:
    return holder is not None and hasattr(holder.get(_KEY), "keys")


def is_too_new(holder: ID) -> bool:
    """Whether a later release wrote the record, in a format that this one would misread."""
    return has_record(holder) and holder[_KEY].get("format", FORMAT) > FORMAT


def recall(holder: ID | None, section: str) -> Mapping[str, Any]:
    """One section of the record, which is empty if there is none. Do not keep it: it lives in Blender's memory."""
    if holder is None or not has_record(holder) or is_too_new(holder):
        return {}
    return holder[_KEY].get(section, {})


def remember(holder: ID, section: str, **values: object) -> None:
    """Set some values of a section: numbers, strings, and lists and dictionaries of them."""
    if not has_record(holder):
        holder[_KEY] = {"format": FORMAT}
    if section not in holder[_KEY]:
        holder[_KEY][section] = {}
    for name, value in values.items():
        holder[_KEY][section][name] = value


def forget(holder: ID, section: str, name: str | None = None) -> None:
    """Drop one value of a section, or all of it."""
    values = recall(holder, section)
    if name is None and values:
        del holder[_KEY][section]
    elif name is not None and name in values:
        del holder[_KEY][section][name]


def erase(holder: ID) -> None:
    if has_record(holder):
        del holder[_KEY]


def copy(source: ID, holder: ID) -> None:
    """Replace the holder's record by that of `source`, which must have one."""
    holder[_KEY] = source[_KEY].to_dict()
