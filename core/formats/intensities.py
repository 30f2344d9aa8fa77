"""Intensities run from 0 to 1 in PTX, and are 16-bit counts in LAS. Each way undoes the other."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array
from .shape import free_name

_FULL_COUNT = 65535
_DECIMALS = 7
"""Enough to tell each count again, to a three-hundredth."""
_SAME_COUNT = 0.01


def with_unit_intensities(columns: Mapping[str, Array]) -> tuple[dict[str, Array], tuple[str, ...]]:
    """The columns with intensities from 0 to 1, and a note that gives the formula if they were not."""
    values = columns.get("intensity")
    if values is None or values.dtype.kind == "S" or (values.dtype.kind == "f" and _is_unit(values)):
        return dict(columns), ()
    finite = values[np.isfinite(values)].astype(np.float64)
    low, high = finite.min(initial=0), finite.max(initial=0)
    if values.dtype == np.uint8:
        span = 255.0
    elif values.dtype.kind != "f" and low >= 0 and high <= _FULL_COUNT:
        span = _FULL_COUNT
    else:
        span = high - low or 1
    shift = f"raised by {-low:.9g} and " if low else ""
    note = f"The intensities were {shift}divided by {span:.9g}, since PTX has them from 0 to 1."
    return {**columns, "intensity": np.round((values.astype(np.float64) - low) / span, _DECIMALS)}, (note,)


def with_counted_intensities(columns: Mapping[str, Array]) -> tuple[dict[str, Array], tuple[str, ...]]:
    """The columns with intensities from 0 to 1 as 16-bit counts. Finer ones also stay, under another name."""
    values = columns.get("intensity")
    if values is None or values.dtype.kind != "f" or not _is_unit(values):
        return dict(columns), ()
    counts = np.nan_to_num(values.astype(np.float64)) * _FULL_COUNT
    counted = {**columns, "intensity": np.rint(counts).astype(np.uint16)}
    if np.abs(counts - counted["intensity"]).max() > _SAME_COUNT or np.isnan(values).any():
        counted[free_name("intensity", columns)] = values
    return counted, (f"The intensities were multiplied by {_FULL_COUNT}, since LAS has them as 16-bit counts.",)


def _is_unit(values: Array) -> bool:
    return not ((values < 0) | (values > 1)).any()
