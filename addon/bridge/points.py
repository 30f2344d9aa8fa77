"""Clouds, and how each is to be shown. The choice is only a record: `ui/clouds.py` draws it."""

from typing import Any

from . import records
from .attributes import stored_name

_SECTION = "points"


def is_cloud(obj: Any) -> bool:
    return obj.type == "POINTCLOUD" or not len(obj.data.polygons)


def normal_name(obj: Any) -> str | None:
    """The attribute that holds the points' normals: ours, or else one that an importer made."""
    attribute = obj.data.attributes.get(stored_name(obj, "normal") or "normal")
    return (
        attribute.name if attribute and (attribute.data_type, attribute.domain) == ("FLOAT_VECTOR", "POINT") else None
    )


def color_name(obj: Any) -> str | None:
    """The active colour attribute, or else the one last shown, or else the first."""
    colors = obj.data.color_attributes
    names = [layer.name for layer in colors if layer.domain == "POINT"]
    active = colors.active_color_name if obj.type == "MESH" else None
    return next(
        (name for name in (active, records.recall(obj.data, _SECTION).get("color"), *names) if name in names), None
    )


def style_of(obj: Any) -> str:
    """How any object's points are drawn: "discs", "needles" or "off"."""
    return records.recall(obj.data, _SECTION).get("style", "off") if obj.type in ("MESH", "POINTCLOUD") else "off"


def size_of(obj: Any) -> float:
    return records.recall(obj.data, _SECTION).get("size", 1.0)


def choose(obj: Any, **choices: Any) -> None:
    """Set the `style`, `size` or `color`, and have the views drawn again."""
    records.remember(obj.data, _SECTION, **choices)
    obj.data.update_tag()


def reveal(obj: Any, color: str = "") -> None:
    """Show a cloud, in the attribute `color` if one is named. One with edges must be shown already."""
    style = style_of(obj)
    if is_cloud(obj) and (style != "off" or not len(getattr(obj.data, "edges", ()))):
        choose(obj, style="discs" if style == "off" else style, **({"color": color} if color else {}))
