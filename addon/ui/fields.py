"""Blender properties and their layout, made from option declarations."""

from collections.abc import Callable, Mapping

import bpy
import numpy as np
from bpy.types import UILayout, bpy_struct

from ...core.options import AUTO, Spec, Value

_SUBTYPES = {"length": "DISTANCE", "factor": "FACTOR", "file": "FILE_PATH", "folder": "DIR_PATH"}
_MAKERS: dict[type, Callable[..., object]] = {
    bool: bpy.props.BoolProperty,
    int: bpy.props.IntProperty,
    float: bpy.props.FloatProperty,
    str: bpy.props.StringProperty,
    tuple: bpy.props.FloatVectorProperty,
}


def label_of(name: str, spec: Spec | None = None) -> str:
    return spec.label if spec and spec.label else name.replace("_", " ").title()


def make_property(name: str, spec: Spec, hidden: bool = False) -> object:
    """A property that Blender does not carry over from one run to the next."""
    kind = type(spec.default)
    make = _MAKERS[kind]
    details: dict[str, object] = {
        "name": label_of(name, spec),
        "description": _tooltip(spec),
        "default": spec.default,
        "options": {"SKIP_SAVE", "HIDDEN"} if hidden else {"SKIP_SAVE"},
    }
    if spec.choices:
        make = bpy.props.EnumProperty
        details["items"] = [(key, label_of(key), text) for key, text in spec.choices.items()]
    elif kind is not bool:
        details["subtype"] = _SUBTYPES.get(spec.unit or spec.names or "", "NONE")
    for key, limit in (("min", AUTO if spec.auto else spec.low), ("max", spec.high)):
        if limit is not None:
            details[key] = int(limit) if kind is int else float(limit)
    if isinstance(spec.default, tuple):
        details["size"] = len(spec.default)
    if kind is float:
        details["precision"] = 4 if spec.unit == "length" else 2
    return make(**details)


def _tooltip(spec: Spec) -> str:
    text = f"{spec.help} ({AUTO} is automatic)" if spec.auto else spec.help
    return f"{text}, in degrees" if spec.unit == "degrees" and "degrees" not in text else text


def read_fields(owner: bpy_struct, specs: Mapping[str, Spec]) -> dict[str, Value]:
    """The properties' values as the user typed them."""
    values: dict[str, Value] = {}
    for name, spec in specs.items():
        value = getattr(owner, name)
        if isinstance(spec.default, tuple):
            value = tuple(map(_as_typed, value))
        elif isinstance(spec.default, float):
            value = _as_typed(value)
        values[name] = value
    return values


def _as_typed(number: float) -> float:
    """Blender keeps 0.3 as the float32 0.30000001."""
    return float(str(np.float32(number)))


def draw_fields(layout: UILayout, owner: bpy_struct, specs: Mapping[str, Spec], key: str) -> None:
    """Draw the options that matter under the present values, with the advanced ones folded away."""
    values = read_fields(owner, specs)
    shown = {name: spec for name, spec in specs.items() if spec.applies(values)}
    _draw(layout, owner, {name: spec for name, spec in shown.items() if not spec.advanced})
    if advanced := {name: spec for name, spec in shown.items() if spec.advanced}:
        header, body = layout.panel(f"{key}.advanced", default_closed=True)
        header.label(text="Advanced")
        if body:
            _draw(body, owner, advanced)


def _draw(layout: UILayout, owner: bpy_struct, specs: Mapping[str, Spec]) -> None:
    """The sidebar is too narrow for a label beside its field, so labels go inside or above."""
    column, active = layout.column(), bpy.context.object
    column.use_property_split = False
    pickers: dict[str | None, tuple[bpy_struct | None, str]] = {
        "vertex_group": (active, "vertex_groups"),
        "attribute": (getattr(active, "data", None), "attributes"),
        "object": (bpy.context.scene, "objects"),
    }
    for name, spec in specs.items():
        label = label_of(name, spec)
        if isinstance(spec.default, str | tuple):
            column.label(text=f"{label}:")
            label = ""
        elif spec.auto and getattr(owner, name) == AUTO:
            label += " (Auto)"
        elif spec.unit == "degrees":
            label += " (°)"
        source, collection = pickers.get(spec.names, (None, ""))
        if hasattr(source, collection):
            column.prop_search(owner, name, source, collection, text=label)
        elif isinstance(spec.default, tuple):
            column.row(align=True).prop(owner, name, text=label)
        else:
            column.prop(owner, name, text=label)
