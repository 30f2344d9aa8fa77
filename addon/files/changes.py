"""Changes to the scene that last only as long as an export."""

from contextlib import ExitStack

from bpy.types import ID, Mesh, Object
from mathutils import Vector

from ...core.arrays import Array
from ...core.formats.shape import free_name
from ..bridge.attributes import read_attribute, write_attribute


def change(undo: ExitStack, owner: object, name: str, value: object) -> None:
    """Set a property until `undo` closes."""
    before = getattr(owner, name)
    undo.callback(setattr, owner, name, before.copy() if isinstance(before, Vector) else before)
    setattr(owner, name, value)


def change_attribute(undo: ExitStack, mesh: Mesh, name: str, values: Array, domain: str) -> None:
    """Set an attribute until `undo` closes. References to attributes go stale, so each step finds its own by name."""
    if name in mesh.attributes:
        aside = free_name(".aside", mesh.attributes.keys())
        mesh.attributes[name].name = aside
        undo.callback(lambda: setattr(mesh.attributes[aside], "name", name))
    write_attribute(mesh, name, values, domain)
    undo.callback(lambda: mesh.attributes.remove(mesh.attributes[name]))


def hide_color(undo: ExitStack, mesh: Mesh, name: str) -> None:
    """Take away a colour attribute until `undo` closes. The one that renders becomes the active one."""
    colors, layer = mesh.color_attributes, mesh.attributes[name]
    for role in "active_color_name", "default_color_name":
        undo.callback(setattr, colors, role, getattr(colors, role))
    undo.callback(write_attribute, mesh, name, read_attribute(mesh, name), layer.domain, layer.data_type)
    mesh.attributes.remove(layer)
    colors.active_color_name = colors.default_color_name


def unlink(undo: ExitStack, obj: Object) -> None:
    """Take an object out of the scene until `undo` closes."""
    for collection in obj.users_collection:
        collection.objects.unlink(obj)
        undo.callback(collection.objects.link, obj)


def hide_property(undo: ExitStack, owner: ID, key: str) -> None:
    """Take away a custom property that holds text or numbers until `undo` closes."""
    value = owner.get(key)
    if value is not None:
        undo.callback(owner.__setitem__, key, value if isinstance(value, str) else list(value))
        del owner[key]
