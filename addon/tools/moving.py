"""What the tools that move vertices share."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from bpy.types import Object, ShapeKey

from ...core.smoothing.results import Moved
from ..bridge.influence import read_creases, read_influence, read_mirrors
from ..bridge.meshes import read_shape
from ..bridge.positions import write_positions
from ..bridge.series import store_field
from ..bridge.shape_keys import key_to_move
from .options import InfluenceOptions, MirrorOptions, MoveOutputOptions
from .tool import Request, Settings, Tool

M = TypeVar("M", bound=Moved)


def _moved_key(obj: Object, request: Request) -> ShapeKey | None:
    return key_to_move(obj, request.mode, request.options(MoveOutputOptions).shape_key)


def read_movable(obj: Object, request: Request, mode: str = "") -> dict[str, object]:
    """The shape and its `influence`; also `creases` with `MarkOptions`, and `mirrors` with `MirrorOptions`."""
    settings, where = request.settings, request.options(InfluenceOptions)
    arrays: dict[str, object] = {**read_shape(obj, _moved_key(obj, request))}
    arrays["influence"] = read_influence(obj, mode or request.mode, where.vertex_group, where.invert_group)
    if settings.get("keep_marks"):
        arrays["creases"] = read_creases(obj)
    if "mirror" in settings:
        arrays["mirrors"] = read_mirrors(obj, str(settings["mirror"]))
    return arrays


def write_move(obj: Object, moved: Moved, request: Request, past_tense: str) -> str:
    """`past_tense` is what was done to the vertices: "smoothed". A new shape key gets this name too."""
    output = request.options(MoveOutputOptions)
    key = write_positions(obj, moved, _moved_key(obj, request), past_tense.title() if output.shape_key else "")
    place = f" in shape key {key}" if key else ""
    parts = [
        f"{past_tense} {np.count_nonzero(moved.distances):,} vertices{place}",
        f"moved {moved.mean_distance:.3g} on average and {moved.greatest_distance:.3g} at most",
    ]
    if moved.volume_change is not None:
        parts.append(f"volume {moved.volume_change:+z.2%}")
    if output.store_distance:
        parts.append(f"stored {store_field(obj, 'distance_moved', moved.distances)}")
    return ", ".join(parts)


def _result_kinds(settings: Settings) -> tuple[str, ...]:
    return ("positions", "vertex_fields") if settings.get("store_distance") else ("positions",)


def moving(tool: Tool[Object, M]) -> Tool[Object, M]:
    """Complete the declaration of a tool that moves vertices, with the options and menus that all of them have."""
    return replace(
        tool,
        options=(*tool.options, InfluenceOptions, MirrorOptions, MoveOutputOptions),
        worst=lambda moved: moved.greatest_distance,
        dragged_options=tuple(name for name in ("size", "iterations", "strength") if name in tool.specs()),
        menus=("VIEW3D_MT_edit_mesh_vertices", "VIEW3D_MT_sculpt"),
        produces=_result_kinds,
        uses_selection=True,
    )
