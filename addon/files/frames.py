"""The axes and units that scene files declare."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from bpy_extras.io_utils import axis_conversion

from ...core.arrays import Array

Axis = Literal["X", "Y", "Z", "-X", "-Y", "-Z"]


@dataclass(frozen=True)
class Frame:
    """The axes and unit that a file declares, from which Blender turns it to Z up and metres."""

    forward: Axis = "Y"
    up: Axis = "Z"
    centimetres: float = 100.0

    @property
    def matrix(self) -> Array:
        """(3, 3) from the scene's axes back to the file's."""
        return np.array(axis_conversion(to_forward=self.forward, to_up=self.up))

    @property
    def to_scene(self) -> Array:
        """(4, 4) from the file's axes and unit to the scene's."""
        return affine(self.matrix.T * self.centimetres / 100)


Y_UP = Frame("-Z", "Y")


def affine(linear: Array) -> Array:
    """A (3, 3) matrix as (4, 4)."""
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    return matrix


def translation(offset: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix
