"""What the tools that move vertices share."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ..bridge.influence import read_creases, read_influence, read_mirrors
from ..bridge.meshes import read_shape
from ..bridge.positions import write_positions
from ..bridge.series import store_field
from .mesh_tool import MeshTool
from .options import InfluenceOptions, MoveOutputOptions


class MovingTool(MeshTool):
    """A tool whose `core` function returns `Moved`. Its options include `InfluenceOptions` and `MoveOutputOptions`."""

    group = "Smooth"
    menus = ("VIEW3D_MT_edit_mesh_vertices", "VIEW3D_MT_sculpt")
    produces = ("positions",)
    uses_selection = True
    past_tense: ClassVar[str]
    """What it did to the vertices: "smoothed". A new shape key gets this name too."""

    @classmethod
    def result_kinds(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return (*cls.produces, "vertex_fields") if settings.get("store_distance") else cls.produces

    def read_arrays(self, obj: Any, mode: str = "") -> dict[str, Any]:
        """The shape and its `influence`; also `creases` with `MarkOptions`, and `mirrors` with `MirrorOptions`."""
        settings, arrays = self.settings(), read_shape(obj, active_key=True)
        arrays["influence"] = read_influence(obj, mode or self.started_in, **self.settings(InfluenceOptions))
        if settings.get("keep_marks"):
            arrays["creases"] = read_creases(obj)
        if "mirror" in settings:
            arrays["mirrors"] = read_mirrors(obj, settings["mirror"])
        return arrays

    def write(self, context: Any, obj: Any, result: Any) -> str:
        output = MoveOutputOptions(**self.settings(MoveOutputOptions))
        key = write_positions(obj, result, self.past_tense.title() * output.shape_key)
        parts = [
            f"{self.past_tense} {np.count_nonzero(result.distances):,} vertices{f' in shape key {key}' * bool(key)}",
            f"moved {result.mean_distance:.3g} on average and {result.greatest_distance:.3g} at most",
        ]
        if result.volume_change is not None:
            parts.append(f"volume {result.volume_change:+z.2%}")
        if output.store_distance:
            parts.append(f"stored {store_field(obj, 'distance_moved', result.distances)}")
        return ", ".join(parts)
