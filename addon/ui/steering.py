"""A number that the mouse and the keyboard set together, as in Blender's own Bevel and Inset."""

import math
from contextlib import suppress

import bpy

from ...core.options import AUTO, Spec
from ..bridge.blender import scene_of

_PIXELS_TO_DOUBLE = 150
"""A hand's sweep of 600 pixels then covers sixteenfold, which is from noise to form."""
_PIXELS_FOR_FULL_RANGE = 400
_FINE = 0.1
"""With Shift, as in Blender's transforms."""
_MOST_DOUBLINGS = 20
"""Keeps a size positive and finite however far the mouse goes."""


class SteeredValue:
    """Factors follow the mouse evenly. Sizes and counts double and halve, so that it feels alike at any scale."""

    def __init__(self, spec: Spec, start: float) -> None:
        self.spec = spec
        self.start = start
        """May be `AUTO` until the first result says what was chosen."""
        self.typed = ""
        self._typed_value: float | None = None
        self._pixels = 0.0

    @property
    def value(self) -> float:
        value = self._within_limits(self._dragged_value() if self._typed_value is None else self._typed_value)
        return round(value) if isinstance(self.spec.default, int) else value

    def move(self, pixels: float, fine: bool = False) -> None:
        """The mouse does nothing once a number is typed, and gathers no slack beyond a limit."""
        if self.typed:
            return
        self._pixels += pixels * _FINE if fine else pixels
        reach = _MOST_DOUBLINGS * _PIXELS_TO_DOUBLE
        self._pixels = min(max(self._pixels, -reach), reach)
        dragged = self._dragged_value()
        if dragged != (limit := self._within_limits(dragged)):
            self._pixels = self._pixels_for(limit)

    def type_in(self, character: str) -> None:
        """A number starts with a digit or a point, and may go on with a unit or a sum: "5mm", "1/8"."""
        if character and character.isprintable() and (self.typed or character in tuple("0123456789.,")):
            self.typed += character.replace(",", ".")
            self._typed_value = self._parse_typed()

    def erase(self) -> None:
        self.typed = self.typed[:-1]
        self._typed_value = self._parse_typed()

    def __str__(self) -> str:
        shown = self._with_unit(self.value)
        if not self.typed:
            return shown
        return f"[{self.typed}|] = {'invalid' if self._typed_value is None else shown}"

    def _dragged_value(self) -> float:
        if self.spec.unit == "factor":
            return self.start + self._pixels / _PIXELS_FOR_FULL_RANGE
        return self.start * 2 ** (self._pixels / _PIXELS_TO_DOUBLE)

    def _pixels_for(self, value: float) -> float:
        if self.spec.unit == "factor":
            return (value - self.start) * _PIXELS_FOR_FULL_RANGE
        return math.log2(value / self.start) * _PIXELS_TO_DOUBLE if self.start else 0.0

    def _within_limits(self, value: float) -> float:
        if self.spec.auto and value == AUTO:
            return value
        if self.spec.low is not None:
            value = max(value, self.spec.low)
        return value if self.spec.high is None else min(value, self.spec.high)

    def _parse_typed(self) -> float | None:
        """A bare length is in the scene's unit, as in any of Blender's fields."""
        if not self.typed:
            return None
        units = scene_of().unit_settings
        with suppress(ValueError):
            if self.spec.unit == "length" and units.system != "NONE":
                bare = "" if units.length_unit == "ADAPTIVE" else f"1 {units.length_unit.lower()}"
                length = bpy.utils.units.to_value(units.system, "LENGTH", self.typed, str_ref_unit=bare)
                return length / units.scale_length
            return bpy.utils.units.to_value("NONE", "NONE", self.typed)
        return None

    def _with_unit(self, value: float) -> str:
        units = scene_of().unit_settings
        if self.spec.auto and value == AUTO:
            return "automatic"
        if self.spec.unit == "length" and units.system != "NONE":
            return bpy.utils.units.to_string(units.system, "LENGTH", value * units.scale_length, precision=3)
        return f"{value:.4g}"
