"""Numbered results, such as eigenfunctions: an attribute each, so that stepping through them computes nothing."""

from collections.abc import Sequence
from typing import Any

from ...core.arrays import Array
from . import records
from .attributes import discard, store, stored_name


def store_field(obj: Any, wanted: str, values: Array, signed: bool = False, domain: str = "POINT") -> str:
    """Store a result, and offer it among those that can colour the object. Returns the attribute's name."""
    name = store(obj, wanted, values, domain)
    records.remember(obj.data, "colorable", **{name: signed})
    return name


def store_series(obj: Any, stem: str, columns: Array, signed: bool = False, first: int = 0) -> list[str]:
    """Store (n, k) `columns` as `stem`_`first` and up, in place of the whole earlier series. Returns their names."""
    numbers = range(first, first + columns.shape[1])
    for number in _numbers(obj, stem):
        if number not in numbers:
            discard(obj, f"{stem}_{number}")
    records.remember(obj.data, "series", **{stem: [numbers.start, numbers.stop]})
    return [store_field(obj, f"{stem}_{number}", columns[:, number - first], signed) for number in numbers]


def _numbers(obj: Any, stem: str) -> range:
    return range(*records.recall(obj.data, "series").get(stem, (0,)))


def draw_stepper(layout: Any, obj: Any, stem: str, values: Sequence[float] = ()) -> None:
    """Arrows that show the previous and next of a stored series, around its number and its entry in `values`."""
    if obj is None or obj.data is None:
        return
    stored = {name: number for number in _numbers(obj, stem) if (name := stored_name(obj, f"{stem}_{number}"))}
    if not (names := list(stored)):
        return
    shown, text = records.recall(obj.data, "shown").get("attribute", ""), stem.replace("_", " ").capitalize()
    before, after = names[-1], names[0]
    if shown in stored:
        place, number = names.index(shown), stored[shown]
        before, after = names[place - 1], names[(place + 1) % len(names)]
        text += f" {number}: {values[number]:.4g}" if number < len(values) else f" {number}"
    row = layout.row(align=True)
    row.operator("eigenmesh.show", text="", icon="TRIA_LEFT").attribute = before
    row.operator("eigenmesh.show", text="", icon="TRIA_RIGHT").attribute = after
    row.separator()
    row.label(text=text)
