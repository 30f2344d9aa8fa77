"""What Eigenmesh keeps about a mesh, in its custom property "eigenmesh": settings, small results, and what is ours."""

from collections.abc import Container, Mapping
from typing import Any

FORMAT = 1
_KEY = "eigenmesh"


def recall(data: Any, section: str) -> Mapping[str, Any]:
    """One section of the record, which is empty if there is none. Do not keep it: it lives in Blender's memory."""
    record = data.get(_KEY)
    return record.get(section, {}) if hasattr(record, "keys") else {}


def remember(data: Any, section: str, **values: Any) -> None:
    """Set some values of a section: numbers, strings, and lists and dictionaries of them."""
    if not hasattr(data.get(_KEY), "keys"):
        data[_KEY] = {"format": FORMAT}
    if section not in data[_KEY]:
        data[_KEY][section] = {}
    for name, value in values.items():
        data[_KEY][section][name] = value


def own_name(data: Any, kind: str, wanted: str) -> str | None:
    """The name under which `claim_name` last placed `wanted`."""
    return recall(data, f"{kind} names").get(wanted)


def claim_name(data: Any, kind: str, wanted: str, taken: Container[str]) -> str:
    """The name for one of our results, such as an "attribute", "group" or "material". It is never the user's.

    That is the name that it had last time, so that it is replaced; or else `wanted`, with a number if it is `taken`.
    """
    name = own_name(data, kind, wanted)
    if name is None:
        name, number = wanted, 0
        while name in taken:
            number += 1
            name = f"{wanted}.{number:03}"
        remember(data, f"{kind} names", **{wanted: name})
    return name


def release_name(data: Any, kind: str, wanted: str) -> None:
    """Forget a claim, once its result is removed."""
    if own_name(data, kind, wanted) is not None:
        del data[_KEY][f"{kind} names"][wanted]
