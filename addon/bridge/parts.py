"""Parts, as the things that Blender's other tools work with: face sets, vertex groups and seams."""

from typing import Literal

import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from ...core.errors import InputError
from . import layers, ownership
from .attributes import discard, read_attribute, store, stored_name
from .blender import geometry_of, mesh_of
from .groups import GROUPS, group_mark, store_groups
from .meshes import get_array, on_corners, polygon_starts, read_flags, read_integers, read_selection
from .points import is_cloud

PART = "part"
_OUR_SEAMS = "part_seam"


def domain_of(obj: Object) -> Literal["POINT", "FACE"]:
    return "POINT" if is_cloud(obj) else "FACE"


def read_parts(obj: Object, imported: bool = False) -> Array | None:
    """The stored part of each face, or of each point of a cloud. An `imported` attribute of that name may stand in."""
    data = geometry_of(obj)
    name = stored_name(obj, PART) or (PART if imported else "")
    attribute = data.attributes.get(name)
    if attribute and attribute.domain == domain_of(obj) and attribute.data_type in ("INT", "FLOAT"):
        return read_attribute(data, name).astype(np.int32)
    return None


def require_parts(obj: Object) -> Array:
    """The parts as they stand, numbered from 0 or above."""
    labels = read_parts(obj, imported=True)
    if labels is None or not len(labels):
        raise InputError("it has no parts: run Segment first")
    return np.where(labels < 0, labels.max(initial=0) - labels, labels)


def visible(obj: Object) -> Array:
    """Which faces, or points of a cloud, are not hidden."""
    data = geometry_of(obj)
    count = data.attributes.domain_size(domain_of(obj))
    return ~read_flags(data, ".hide_vert" if is_cloud(obj) else ".hide_poly", count)


def selected(obj: Object) -> Array:
    """Which faces, or points of a cloud, are selected."""
    if is_cloud(obj):
        return read_selection(obj)
    return read_flags(mesh_of(obj), ".select_poly", len(mesh_of(obj).polygons)) & visible(obj)


def picked(obj: Object) -> Array:
    """Those that are `selected`, or if only vertices or edges are, the faces around those."""
    chosen = selected(obj)
    if chosen.any() or is_cloud(obj):
        return chosen
    corners = read_selection(obj)[read_attribute(mesh_of(obj), ".corner_vert")]
    return np.logical_or.reduceat(corners, polygon_starts(mesh_of(obj))) & visible(obj)


def store_parts(obj: Object, labels: Array) -> str:
    """Store a label for each face, or for each point of a cloud. Returns the attribute's name."""
    adopt_unmarked_groups(obj)
    return store(obj, PART, labels, domain_of(obj))


def users_seams(obj: Object) -> Array:
    """(e,) the UV seams, except those that `write_seams` made."""
    mesh, ours = mesh_of(obj), stored_name(obj, _OUR_SEAMS)
    seams = get_array(mesh.edges, "use_seam", np.bool_)
    return seams & ~read_attribute(mesh, ours) if ours else seams


def write_seams(obj: Object, labels: Array) -> None:
    mesh, kept = mesh_of(obj), users_seams(obj)
    edges, parts = read_attribute(mesh, ".corner_edge"), on_corners(mesh, labels)
    last_part = np.empty(len(kept), np.int32)
    last_part[edges] = parts
    borders = np.zeros(len(kept), bool)
    borders[edges[last_part[edges] != parts]] = True
    mesh.edges.foreach_set("use_seam", kept | borders)
    store(obj, _OUR_SEAMS, borders & ~kept, "EDGE")


def restore_seams(obj: Object) -> bool:
    """Clear the seams that we marked. Says whether there were any."""
    if not stored_name(obj, _OUR_SEAMS):
        return False
    mesh, kept = mesh_of(obj), users_seams(obj)
    mesh.edges.foreach_set("use_seam", kept)
    if not kept.any() and "uv_seam" in mesh.attributes:
        mesh.attributes.remove(mesh.attributes["uv_seam"])
    discard(obj, _OUR_SEAMS)
    return True


def write_face_sets(obj: Object, labels: Array, changed: Array) -> int:
    """Make the parts of the `changed` faces their face sets. Returns on how many the user's later choice was kept."""
    where = layers.replaceable(obj, layers.FACE_SETS, changed)
    sets = np.maximum(read_integers(mesh_of(obj), layers.FACE_SETS), 1)
    sets[where] = labels[where] + 1 + sets[~where].max(initial=0)
    is_new_layer = layers.FACE_SETS not in mesh_of(obj).attributes
    layers.write_layer(obj, layers.FACE_SETS, sets, where | is_new_layer)
    return int(np.count_nonzero(changed & ~where))


def has_painted_face_sets(obj: Object) -> bool:
    """Whether the user has corrected face sets of ours."""
    return not layers.replaceable(obj, layers.FACE_SETS, np.ones(len(mesh_of(obj).polygons), bool)).all()


def adopt_face_sets(obj: Object) -> None:
    """Once the parts are made from the face sets, the user's corrections are in them and need no more sparing."""
    sets = read_integers(mesh_of(obj), layers.FACE_SETS)
    layers.write_layer(obj, layers.FACE_SETS, sets, np.ones(len(sets), bool))


def write_vertex_groups(obj: Object, labels: Array) -> None:
    """A vertex on a border belongs to the groups on both sides."""
    groups = _groups_of(obj, labels)
    ownership.discard(obj, GROUPS, [wanted for wanted in _claimed_groups(obj) if wanted not in groups])
    store_groups(obj, groups)


def adopt_unmarked_groups(obj: Object) -> None:
    """Release 0.1.0 took no marks of its groups. They are untouched if they are still what the stored parts give."""
    unmarked = [wanted for wanted in _claimed_groups(obj) if not ownership.is_marked(obj, GROUPS, wanted)]
    labels = read_parts(obj) if unmarked else None
    if labels is not None:
        groups = _groups_of(obj, labels)
        ownership.adopt(obj, GROUPS, {wanted: group_mark(*groups[wanted]) for wanted in unmarked if wanted in groups})


def _claimed_groups(obj: Object) -> list[str]:
    return [wanted for wanted in ownership.claims(obj, GROUPS) if wanted.startswith(f"{PART}_")]


def _groups_of(obj: Object, labels: Array) -> dict[str, tuple[Array, Array]]:
    vertices = np.arange(len(labels))
    if not is_cloud(obj):
        vertices, labels = read_attribute(mesh_of(obj), ".corner_vert"), on_corners(mesh_of(obj), labels)
    members = {f"{PART}_{part}": np.unique(vertices[labels == part]) for part in np.unique(labels)}
    return {wanted: (own, np.ones(len(own))) for wanted, own in members.items()}
