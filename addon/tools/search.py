"""Finding similar shapes, duplicates and groups, in the scene or in a library."""

from dataclasses import dataclass
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.errors import InputError
from ...core.options import Options, option
from ...core.results import counted
from ...core.retrieval.options import CompareOptions, GroupOptions, SearchOptions
from ...core.retrieval.results import Matches, Ranking, Sorting
from ..bridge import listing
from ..bridge.evaluated import VisibleScene
from ..bridge.properties import store_property
from ..processes.client import Job, remote
from .options import LibraryChoice
from .scopes import ACTIVE_OBJECT, SCENE
from .tool import Request, Tool

_GROUPS = "Shape Groups"
_OURS = "eigenmesh_shape_group"


@dataclass(frozen=True)
class SelectOptions(CompareOptions):
    least_score: float = option(
        0.55, "How alike a shape must be: 1 takes only duplicates", label="Likeness", low=0, high=1, unit="factor"
    )


@dataclass(frozen=True)
class PlaceChoice(Options):
    within: str = option(
        "scene", "Where to look", choices={"scene": "The visible objects", "library": "The assets of the library"}
    )


def _library_file(request: Request) -> str:
    return listing.library_path(bpy.context, request.options(LibraryChoice).library)


def _read_each(scene: VisibleScene, candidates: list[Object], request: Request) -> list[dict[str, object]]:
    """The candidates' shapes, in the order of `_compared`. One that cannot be read does not stop the others."""
    shapes, compared = [], []
    for obj in candidates:
        try:
            shapes.append(scene.read([obj]) | {"name": obj.name})
            compared.append(obj.session_uid)
        except InputError as error:
            request.notes.append(f"Left out {obj.name}: {error}")
    request.memo["compared"] = compared
    return shapes


def _compared(request: Request) -> list[Object]:
    present = {obj.session_uid: obj for obj in bpy.data.objects}
    return [present[number] for number in cast(list[int], request.memo["compared"])]


def read_query(obj: Object, request: Request) -> Job[Matches]:
    query = request.selected_objects()
    shape = VisibleScene(bpy.context, only=query).read(query)
    return Job(remote.find_similar, shape | {"library": _library_file(request)}, request.options(SearchOptions))


def list_matches(obj: Object, result: Matches, request: Request) -> str:
    listing.show_assets(bpy.context, f"Like {obj.name}", _library_file(request), result.matches)
    duplicates = sum(match["duplicate"] for match in result.matches)
    return f"listed {len(result.matches)} matches" + f", of which duplicates: {duplicates}" * bool(duplicates)


FIND_SIMILAR = Tool(
    name="find_similar",
    label="Find Similar",
    help="List the assets of the library that are shaped like the selected objects, taken together.",
    scope=ACTIVE_OBJECT,
    options=(
        SearchOptions,
        LibraryChoice,
    ),
    read=read_query,
    write=list_matches,
    panel="Search",
    order=10,
    icon="VIEWZOOM",
    has_undo=False,
)


def read_others(target: Object, request: Request) -> Job[Ranking]:
    scene = VisibleScene(bpy.context)
    query, own = scene.read([target]), set(scene.with_descendants([target]))
    others = [obj for obj in scene.every_shape() if own.isdisjoint(scene.with_descendants([obj]))]
    if not others:
        raise InputError("there is no other visible shape to compare it with")
    shapes = [*_read_each(scene, others, request), query | {"name": target.name}]
    return Job(remote.compare_shapes, {"shapes": shapes, "query": len(shapes) - 1}, request.options(CompareOptions))


def select_alike(target: Object, result: Ranking, request: Request) -> str:
    others, least = _compared(request), request.options(SelectOptions).least_score
    entries = [
        {"object": others[row].name, "score": score, "duplicate": bool(duplicate)}
        for row, score, duplicate in zip(result.rows, result.scores, result.duplicates, strict=True)
    ]
    alike = [others[row] for row in result.rows[result.scores >= least]]
    listing.select_only(bpy.context, [target, *alike])
    listing.show_objects(bpy.context, f"Like {target.name}", entries)
    if not alike:
        return f"nothing is that alike; the nearest is {entries[0]['object']}, at {result.scores[0]:.2f}"
    return f"selected {len(alike)} of {len(entries)} other shapes"


SELECT_SIMILAR = Tool(
    name="select_similar",
    label="Select Similar",
    help="Select the visible objects that are shaped like the active one. It needs no library.",
    scope=ACTIVE_OBJECT,
    options=(SelectOptions,),
    read=read_others,
    write=select_alike,
    panel="Search",
    order=20,
    icon="RESTRICT_SELECT_OFF",
    menus=("VIEW3D_MT_select_object",),
)


def _in_library(request: Request) -> bool:
    return request.options(PlaceChoice).within == "library"


def _list_sets(result: Matches | Sorting, request: Request, title: str) -> list[list[Any]]:
    """Show the sets in the panel, and return them: lists of objects, or of a library's assets."""
    members: list[Any]
    if isinstance(result, Matches):
        members, labels = result.matches, np.array([match["group"] - 1 for match in result.matches], int)
    else:
        members, labels = _compared(request), result.labels
    sets: list[list[Any]] = [[] for _ in range(labels.max(initial=-1) + 1)]
    for member, label in zip(members, labels, strict=True):
        if label >= 0:
            sets[label].append(member)
    if isinstance(result, Matches):
        listing.show_assets(bpy.context, title, _library_file(request), result.matches)
    else:
        entries = [{"object": obj.name, "group": n} for n, group in enumerate(sets, 1) for obj in group]
        listing.show_objects(bpy.context, title, entries)
    return sets


def read_duplicates(target: Scene, request: Request) -> Job[Matches | Sorting]:
    if _in_library(request):
        return Job(remote.sort_library, {"library": _library_file(request), "duplicates": True})
    scene = VisibleScene(bpy.context)
    if len(candidates := scene.every_shape()) < 2:
        raise InputError("it takes two visible shapes to compare")
    return Job(remote.find_duplicates, {"shapes": _read_each(scene, candidates, request)})


def write_duplicates(target: Scene, result: Matches | Sorting, request: Request) -> str:
    if not (sets := _list_sets(result, request, "Duplicates")):
        return "found no duplicates"
    if not _in_library(request):
        listing.select_only(bpy.context, [obj for group in sets for obj in group[1:]])
    return f"found {sum(map(len, sets))} shapes in {counted(len(sets), 'set')} of duplicates"


FIND_DUPLICATES = Tool(
    name="find_duplicates",
    label="Find Duplicates",
    help="List the shapes that have the same geometry, moved, scaled or mirrored, and select all but one of each set.",
    scope=SCENE,
    options=(
        PlaceChoice,
        LibraryChoice,
    ),
    read=read_duplicates,
    write=write_duplicates,
    panel="Search",
    order=30,
    icon="DUPLICATE",
)


def read_groups(target: Scene, request: Request) -> Job[Matches | Sorting]:
    options = request.options(GroupOptions)
    if _in_library(request):
        return Job(remote.sort_library, {"library": _library_file(request)}, options)
    scene = VisibleScene(bpy.context)
    candidates = scene.outermost(request.selected_objects())
    candidates = candidates if len(candidates) > 1 else scene.outermost()
    while len(candidates) == 1:  # Imported scenes often hang from one root.
        candidates = scene.parts(candidates[0])
    return Job(remote.group_shapes, {"shapes": _read_each(scene, candidates, request)}, options)


def write_groups(target: Scene, result: Matches | Sorting, request: Request) -> str:
    sets = _list_sets(result, request, "Groups")
    if not _in_library(request):
        _collect(bpy.context, sets)
    return f"sorted {sum(map(len, sets))} shapes into {counted(len(sets), 'group')}"


GROUP_BY_SHAPE = Tool(
    name="group_by_shape",
    label="Group by Shape",
    help="Sort the selected objects, or all visible ones, into collections of alike shapes; "
    "or list a library's groups.",
    scope=SCENE,
    options=(
        PlaceChoice,
        GroupOptions,
        LibraryChoice,
    ),
    read=read_groups,
    write=write_groups,
    panel="Search",
    order=40,
    icon="OUTLINER_COLLECTION",
)


def _collect(context: Any, sets: list[list[Any]]) -> None:
    """Also link each set into a collection. These are hidden, so the user's own still decide what shows and renders."""
    for old in [group for group in context.scene.collection.children_recursive if group.get(_OURS)]:
        only_here = [obj for obj in old.objects if len(obj.users_collection) == 1]
        for obj in only_here:
            context.scene.collection.objects.link(obj)
        for child in old.children:
            if not child.get(_OURS) and child not in context.scene.collection.children.values():
                context.scene.collection.children.link(child)
        bpy.data.collections.remove(old)
    parent = _new_collection(_GROUPS, context.scene.collection)
    parent.hide_render = True
    for number, members in enumerate(sets, 1):
        group = _new_collection(f"Group {number}: {members[0].name}", parent)
        for obj in members:
            group.objects.link(obj)
            if obj.is_editable:
                store_property(obj, "shape_group", number)
    context.view_layer.layer_collection.children[parent.name].hide_viewport = True


def _new_collection(name: str, parent: Any) -> Any:
    collection = bpy.data.collections.new(name)
    collection[_OURS] = True
    parent.children.link(collection)
    return collection
