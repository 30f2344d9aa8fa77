"""Finding similar shapes, duplicates and groups, in the scene or in a library."""

from contextlib import AbstractContextManager
from typing import Any

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.results import counted
from ...core.retrieval.options import CompareOptions, GroupOptions, SearchOptions
from ..bridge import listing, objects
from ..bridge.evaluated import VisibleScene
from ..processes.client import Job
from .describe import set_property
from .options import LibraryChoice, PlaceChoice, SelectOptions
from .tool import Tool

_GROUPS = "Shape Groups"
_OURS = "eigenmesh_shape_group"


class SearchTool(Tool):
    """These only read geometry, so they also take curves, text, instances and linked objects."""

    group = "Search"

    def access(self, context: Any) -> AbstractContextManager[Any]:
        return objects.object_mode(context)

    def library_file(self, context: Any) -> str:
        return listing.library_path(context, self.settings(LibraryChoice)["library"])

    def read_each(self, scene: VisibleScene, candidates: list[Any]) -> list[dict[str, Any]]:
        """The candidates' shapes, in the order of `compared`. One that cannot be read does not stop the others."""
        shapes, self._compared, self._left_out = [], [], []
        for obj in candidates:
            try:
                shapes.append(scene.read([obj]) | {"name": obj.name})
                self._compared.append(obj.session_uid)
            except InputError as error:
                self._left_out.append(f"Left out {obj.name}: {error}")
        return shapes

    def compared(self, context: Any, result: Any) -> list[Any]:
        result.notes = (*result.notes, *self._left_out)
        present = {obj.session_uid: obj for obj in context.view_layer.objects}
        return [present[number] for number in self._compared]


class QueryTool(SearchTool):
    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select an object")
        return bool(objects.chosen(context))

    def targets(self, context: Any) -> list[Any]:
        return objects.chosen(context)[:1]


class FindSimilar(QueryTool):
    """List the assets of the library that are shaped like the selected objects, taken together."""

    bl_idname = "eigenmesh.find_similar"
    bl_label = "Find Similar"
    bl_options = {"REGISTER"}
    option_sets = (SearchOptions, LibraryChoice)
    order, icon = 10, "VIEWZOOM"

    def read(self, context: Any, target: Any) -> Job:
        # The query is what was selected at the click, whatever has been selected since.
        self._query = getattr(self, "_query", None) or {obj.session_uid for obj in objects.chosen(context)}
        query = [obj for obj in context.view_layer.objects if obj.session_uid in self._query]
        shape = VisibleScene(context, only=query).read(query)
        return Job("find_similar", shape, self.settings(SearchOptions) | {"library": self.library_file(context)})

    def write(self, context: Any, target: Any, result: Any) -> str:
        listing.show_assets(context, f"Like {target.name}", self.library_file(context), result.matches)
        duplicates = sum(match["duplicate"] for match in result.matches)
        return f"listed {len(result.matches)} matches" + f", of which duplicates: {duplicates}" * bool(duplicates)


class SelectSimilar(QueryTool):
    """Select the visible objects that are shaped like the active one. It needs no library."""

    bl_idname = "eigenmesh.select_similar"
    bl_label = "Select Similar"
    option_sets = (SelectOptions,)
    order, icon = 20, "RESTRICT_SELECT_OFF"
    menus = ("VIEW3D_MT_select_object",)

    def read(self, context: Any, target: Any) -> Job:
        scene = VisibleScene(context)
        query, own = scene.read([target]), set(scene.with_descendants([target]))
        others = [obj for obj in scene.every_shape() if own.isdisjoint(scene.with_descendants([obj]))]
        if not others:
            raise InputError("there is no other visible shape to compare it with")
        shapes = [*self.read_each(scene, others), query | {"name": target.name}]
        return Job("compare_shapes", {"shapes": shapes}, self.settings(CompareOptions) | {"query": len(shapes) - 1})

    def write(self, context: Any, target: Any, result: Any) -> str:
        others, least = self.compared(context, result), self.settings()["least_score"]
        entries = [
            {"object": others[row].name, "score": score, "duplicate": bool(duplicate)}
            for row, score, duplicate in zip(result.rows, result.scores, result.duplicates, strict=True)
        ]
        alike = [others[row] for row in result.rows[result.scores >= least]]
        listing.select_only(context, [target, *alike])
        listing.show_objects(context, f"Like {target.name}", entries)
        if not alike:
            return f"nothing is that alike; the nearest is {entries[0]['object']}, at {result.scores[0]:.2f}"
        return f"selected {len(alike)} of {len(entries)} other shapes"


class SortingTool(SearchTool):
    def targets(self, context: Any) -> list[Any]:
        return [context.scene]

    @property
    def in_library(self) -> bool:
        return self.settings(PlaceChoice)["within"] == "library"

    def list_sets(self, context: Any, result: Any, title: str) -> list[list[Any]]:
        """Show the sets in the panel, and return them: lists of objects, or of a library's assets."""
        if self.in_library:
            members, labels = result.matches, np.array([match["group"] - 1 for match in result.matches], int)
        else:
            members, labels = self.compared(context, result), result.labels
        sets: list[list[Any]] = [[] for _ in range(labels.max(initial=-1) + 1)]
        for member, label in zip(members, labels, strict=True):
            if label >= 0:
                sets[label].append(member)
        if self.in_library:
            listing.show_assets(context, title, self.library_file(context), members)
        else:
            entries = [{"object": obj.name, "group": n} for n, group in enumerate(sets, 1) for obj in group]
            listing.show_objects(context, title, entries)
        return sets


class FindDuplicates(SortingTool):
    """List the shapes that have the same geometry, moved, scaled or mirrored, and select all but one of each set."""

    bl_idname = "eigenmesh.find_duplicates"
    bl_label = "Find Duplicates"
    option_sets = (PlaceChoice, LibraryChoice)
    order, icon = 30, "DUPLICATE"

    def read(self, context: Any, target: Any) -> Job:
        if self.in_library:
            return Job("sort_library", {}, {"library": self.library_file(context), "duplicates": True})
        scene = VisibleScene(context)
        if len(candidates := scene.every_shape()) < 2:
            raise InputError("it takes two visible shapes to compare")
        return Job("find_duplicates", {"shapes": self.read_each(scene, candidates)})

    def write(self, context: Any, target: Any, result: Any) -> str:
        if not (sets := self.list_sets(context, result, "Duplicates")):
            return "found no duplicates"
        if not self.in_library:
            listing.select_only(context, [obj for group in sets for obj in group[1:]])
        return f"found {sum(map(len, sets))} shapes in {counted(len(sets), 'set')} of duplicates"


class GroupByShape(SortingTool):
    """Sort the selected objects, or all visible ones, into collections of alike shapes; or list a library's groups."""

    bl_idname = "eigenmesh.group_by_shape"
    bl_label = "Group by Shape"
    option_sets = (PlaceChoice, GroupOptions, LibraryChoice)
    order, icon = 40, "OUTLINER_COLLECTION"

    def read(self, context: Any, target: Any) -> Job:
        if self.in_library:
            return Job("sort_library", {}, self.settings(GroupOptions) | {"library": self.library_file(context)})
        scene = VisibleScene(context)
        if not hasattr(self, "_selected"):
            self._selected = {obj.session_uid for obj in objects.chosen(context)}
        candidates = scene.outermost([obj for obj in context.view_layer.objects if obj.session_uid in self._selected])
        candidates = candidates if len(candidates) > 1 else scene.outermost()
        while len(candidates) == 1:  # Imported scenes often hang from one root.
            candidates = scene.parts(candidates[0])
        return Job("group_shapes", {"shapes": self.read_each(scene, candidates)}, self.settings(GroupOptions))

    def write(self, context: Any, target: Any, result: Any) -> str:
        sets = self.list_sets(context, result, "Groups")
        if not self.in_library:
            _collect(context, sets)
        return f"sorted {sum(map(len, sets))} shapes into {counted(len(sets), 'group')}"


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
                set_property(obj, "shape_group", number)
    context.view_layer.layer_collection.children[parent.name].hide_viewport = True


def _new_collection(name: str, parent: Any) -> Any:
    collection = bpy.data.collections.new(name)
    collection[_OURS] = True
    parent.children.link(collection)
    return collection
