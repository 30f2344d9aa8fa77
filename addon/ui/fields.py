"""Blender properties and their layout, made from option declarations."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from ...core.options import AUTO, Spec

_SUBTYPES = {"length": "DISTANCE", "factor": "FACTOR", "file": "FILE_PATH", "folder": "DIR_PATH"}


def label_of(name: str) -> str:
    return name.replace("_", " ").title()


def make_property(name: str, spec: Spec, hidden: bool = False) -> Any:
    """A property that Blender does not carry over from one run to the next."""
    description = spec.help + (f" ({AUTO} is automatic)" if spec.auto else "")
    details: dict[str, Any] = {
        "name": spec.label or label_of(name),
        "description": description + (", in degrees" if spec.unit == "degrees" and "degrees" not in spec.help else ""),
        "default": spec.default,
        "options": {"SKIP_SAVE", "HIDDEN"} if hidden else {"SKIP_SAVE"},
    }
    if spec.choices:
        return bpy.props.EnumProperty(
            items=[(key, label_of(key), text) for key, text in spec.choices.items()], **details
        )
    if isinstance(spec.default, bool):
        return bpy.props.BoolProperty(**details)
    details["subtype"] = _SUBTYPES.get(spec.unit or spec.names or "", "NONE")
    if isinstance(spec.default, str):
        return bpy.props.StringProperty(**details)
    limits = {"min": AUTO if spec.auto else spec.low, "max": spec.high}
    kind = int if isinstance(spec.default, int) else float
    details.update({key: kind(limit) for key, limit in limits.items() if limit is not None})
    if isinstance(spec.default, tuple):
        return bpy.props.FloatVectorProperty(size=len(spec.default), **details)
    if kind is int:
        return bpy.props.IntProperty(**details)
    return bpy.props.FloatProperty(precision=4 if spec.unit == "length" else 2, **details)


def plain_value(value: Any, spec: Spec) -> Any:
    """A property's value as the user typed it: Blender keeps 0.3 as the float32 0.30000001."""
    if isinstance(spec.default, tuple):
        return tuple(float(str(np.float32(item))) for item in value)
    return float(str(np.float32(value))) if isinstance(spec.default, float) else value


def draw_fields(layout: Any, owner: Any, specs: Mapping[str, Spec], key: str) -> None:
    """Draw the options that matter under the present values, with the advanced ones folded away."""
    shown = [
        (name, spec)
        for name, spec in specs.items()
        if all(getattr(owner, other) in values for other, values in (spec.when or {}).items())
    ]
    _draw(layout, owner, [(name, spec) for name, spec in shown if not spec.advanced])
    if advanced := [(name, spec) for name, spec in shown if spec.advanced]:
        header, body = layout.panel(f"{key}.advanced", default_closed=True)
        header.label(text="Advanced")
        if body:
            _draw(body, owner, advanced)


def _draw(layout: Any, owner: Any, fields: list[tuple[str, Spec]]) -> None:
    """The sidebar is too narrow for a label beside its field, so labels go inside or above."""
    column, active = layout.column(), bpy.context.object
    column.use_property_split = False
    for name, spec in fields:
        label = spec.label or label_of(name)
        source = {
            "vertex_group": (active, "vertex_groups"),
            "attribute": (getattr(active, "data", None), "attributes"),
            "object": (bpy.context.scene, "objects"),
        }.get(spec.names or "")
        if isinstance(spec.default, str | tuple):
            column.label(text=f"{label}:")
            label = ""
        elif spec.auto and getattr(owner, name) == AUTO:
            label += " (Auto)"
        elif spec.unit == "degrees":
            label += " (°)"
        if source and hasattr(*source):
            column.prop_search(owner, name, *source, text=label)
        else:
            (column.row(align=True) if isinstance(spec.default, tuple) else column).prop(owner, name, text=label)
