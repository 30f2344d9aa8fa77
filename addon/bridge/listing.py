"""The list of matches that the search tools fill and the sidebar shows, and the library that they share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy

PAGE = 12
entries: list[Mapping[str, Any]] = []
"""As in `core.Matches`; one without a "path" is an object of the scene. Blender's own lists are too slow for 50,000."""
about = {"title": "", "library": ""}


def library_path(context: Any, given: str = "") -> str:
    """The `given` file, or else the one named in the panel, or else the user's own library."""
    if name := given or context.scene.eigenmesh_library:
        return str(Path(bpy.path.abspath(name)).expanduser().absolute())
    return str(Path(bpy.utils.user_resource("DATAFILES"), "eigenmesh", "library.db"))


def show_assets(context: Any, title: str, library: str, matches: Iterable[Mapping[str, Any]]) -> None:
    entries[:] = matches
    about.update(title=title, library=library)
    context.window_manager.eigenmesh_page = 1


def show_objects(context: Any, title: str, matches: Iterable[Mapping[str, Any]]) -> None:
    show_assets(context, title, "", matches)


def page_count() -> int:
    return max(1, -(-len(entries) // PAGE))


def label_of(entry: Mapping[str, Any]) -> str:
    return entry["object"] or Path(entry["path"]).stem


def button_values(entry: Mapping[str, Any]) -> dict[str, str]:
    """The properties with which Add Match brings in the entry."""
    children = json.dumps(entry["children"])
    return {"path": entry["path"], "asset": entry["object"] or "", "kind": entry["kind"], "children": children}


def select_only(context: Any, objects: Sequence[Any]) -> None:
    """Select these with all below them, since that is what was compared. The first becomes active."""
    layer = context.view_layer
    wanted = set(objects)
    for obj in layer.objects:
        above = obj
        while above and above not in wanted:
            above = above.parent
        obj.select_set(bool(above))
    layer.objects.active = objects[0]
