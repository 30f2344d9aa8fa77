"""Clouds, and how each is to be shown. The choice is only a record: the overlay draws it."""

from bpy.types import Mesh, Object

from . import ownership, records
from .attributes import ATTRIBUTES, stored_name
from .blender import Geometry, geometry_of

CUSTOM_NORMAL = "custom_normal"
PREVIEW = "eigenmesh_color"
"""The colour attribute that stands in for the overlay where there is no window."""
_SECTION = "points"


def is_cloud(obj: Object) -> bool:
    return not isinstance(obj.data, Mesh) or not len(obj.data.polygons)


def normal_name(obj: Object) -> str | None:
    """The attribute that holds the points' normals: ours, or else one that an importer made."""
    attribute = geometry_of(obj).attributes.get(stored_name(obj, "normal") or "normal")
    if attribute and (attribute.data_type, attribute.domain) == ("FLOAT_VECTOR", "POINT"):
        return attribute.name
    return None


def oriented_normal_name(obj: Object) -> str | None:
    """The attribute in which Estimate Normals gave a cloud's points their sides. A file's normals may face any way."""
    settings = records.recall(obj.data, "normals").get("settings", {})
    if not is_cloud(obj) or settings.get("orient", "none") == "none":
        return None
    return ownership.untouched(obj, ATTRIBUTES, ["normal"]).get("normal")


def color_name(obj: Object) -> str | None:
    """The points' own colours: the active attribute, or else the first."""
    colors, preview = geometry_of(obj).color_attributes, stored_name(obj, PREVIEW)
    names = [layer.name for layer in colors if layer.domain == "POINT" and layer.name != preview]
    active = obj.data.color_attributes.active_color_name if isinstance(obj.data, Mesh) else ""
    if active in names:
        return active
    return names[0] if names else None


def style_of(obj: Object) -> str:
    """How any object's points are drawn: "discs", "needles" or "off"."""
    return records.recall(obj.data, _SECTION).get("style", "off") if isinstance(obj.data, Geometry) else "off"


def size_of(obj: Object) -> float:
    return records.recall(obj.data, _SECTION).get("size", 1.0)


def choose(obj: Object, style: str, size: float, for_result: bool = False) -> None:
    """Set how the points are drawn. A choice made only `for_result` lasts as long as that is shown."""
    records.remember(geometry_of(obj), _SECTION, style=style, size=size, for_result=for_result)
    geometry_of(obj).update_tag()


def reveal(obj: Object, for_result: bool = False) -> None:
    """Draw a cloud as discs, unless it is drawn already or has edges to be seen by."""
    has_edges = isinstance(obj.data, Mesh) and len(obj.data.edges) > 0
    if is_cloud(obj) and not has_edges and style_of(obj) == "off":
        choose(obj, "discs", size_of(obj), for_result)


def end_result(obj: Object) -> None:
    """Take back a `reveal` that was only for a result."""
    if records.recall(obj.data, _SECTION).get("for_result"):
        choose(obj, "off", size_of(obj))
