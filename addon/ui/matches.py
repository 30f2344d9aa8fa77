"""The sidebar's list of matches, with thumbnails that are drawn when they are first shown."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import bpy
import bpy.utils.previews
import numpy as np

from ...core.errors import InputError
from ..bridge import listing
from ..processes.client import Job, Pending, remote
from ..processes.process import WorkerError
from .panels import GROUPS, SidebarPanel

_SIZE = 128
_MOST_KEPT = 1000


class Thumbnails:
    """A panel must not wait, so it only asks. A timer has the pictures drawn by the compute process."""

    def __init__(self) -> None:
        self.previews: Any = None
        self._wanted: dict[str, tuple[str, int]] = {}
        self._drawing: tuple[list[str], Pending] | None = None

    def icon(self, library: str, entry: Mapping[str, Any]) -> int:
        """The entry's icon, which stays blank until it is drawn."""
        key = ascii((library, entry["id"], entry["path"], entry["object"]))
        if key not in self.previews:
            if len(self.previews) >= _MOST_KEPT:
                self.previews.clear()
            self.previews.new(key)
            self._wanted[key] = library, entry["id"]
            if not bpy.app.timers.is_registered(draw_wanted):
                bpy.app.timers.register(draw_wanted, persistent=True)
        return self.previews[key].icon_id

    def advance(self) -> bool:
        """Start or collect one batch of pictures, and say whether more is to do."""
        if not self._drawing and self._wanted:
            library = next(iter(self._wanted.values()))[0]
            keys = [key for key, (source, _) in self._wanted.items() if source == library]
            assets = [self._wanted.pop(key)[1] for key in keys]
            self._drawing = (
                keys,
                Pending(Job(remote.draw_thumbnails, {"library": library, "assets": assets, "size": _SIZE})),
            )
        if self._drawing and self._drawing[1].wait(0.0):
            for key, pixels in zip(self._drawing[0], self._drawing[1].result, strict=True):
                if preview := self.previews.get(key):
                    shades = pixels[::-1] / np.float32(255)
                    shades[..., :3] *= shades[..., 3:]
                    preview.image_size = _SIZE, _SIZE
                    preview.image_pixels_float.foreach_set(shades.ravel())
            self._drawing = None
        return bool(self._drawing or self._wanted)

    def stop(self) -> None:
        if self._drawing:
            self._drawing[1].cancel()
        self._drawing, self._wanted = None, {}


thumbnails = Thumbnails()


def draw_wanted() -> float | None:
    try:
        if thumbnails.advance():
            return 0.05
    except (InputError, WorkerError) as error:
        listing.about["title"] += f" (no pictures: {error})"
        thumbnails.stop()
    manager: Any = bpy.context.window_manager
    for window in manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()
    return None


class MatchesPanel(SidebarPanel):
    bl_idname = "EIGENMESH_PT_matches"
    bl_label = "Matches"
    bl_order = 2 + list(GROUPS).index("Search")

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(listing.entries)

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.label(text=listing.about["title"], translate=False)
        pages = listing.page_count()
        if pages > 1:
            layout.prop(context.window_manager, "eigenmesh_page", text=f"Page (of {pages})")
        start = (min(context.window_manager.eigenmesh_page, pages) - 1) * listing.PAGE
        for heading, entries in groupby(listing.entries[start : start + listing.PAGE], _heading):
            if listing.about["library"]:
                _draw_assets(layout, heading, list(entries))
            else:
                _draw_objects(layout, heading, list(entries))


def _heading(entry: Mapping[str, Any]) -> str:
    return f"Set {entry['group']}" if "group" in entry else "Duplicates" if entry["duplicate"] else "Alike"


def _caption(entry: Mapping[str, Any]) -> str:
    return (f"{entry['score']:.0%} " if "score" in entry else "") + listing.label_of(entry)


def _draw_assets(layout: Any, heading: str, entries: list[Mapping[str, Any]]) -> None:
    layout.label(text=heading)
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True)
    for entry in entries:
        cell = grid.column(align=True)
        cell.template_icon(thumbnails.icon(listing.about["library"], entry), scale=4.5)
        button = cell.operator("eigenmesh.add_match", text=_caption(entry), icon="IMPORT", translate=False)
        for name, value in listing.button_values(entry).items():
            setattr(button, name, value)


def _draw_objects(layout: Any, heading: str, entries: list[Mapping[str, Any]]) -> None:
    column = layout.column(align=True)
    if "group" in entries[0]:
        column.operator("eigenmesh.select_match", text=heading, icon="RESTRICT_SELECT_OFF").group = entries[0]["group"]
    else:
        column.label(text=heading)
    for entry in entries:
        button = column.operator("eigenmesh.select_match", text=_caption(entry), translate=False, emboss=False)
        button.target = entry["object"]


def register() -> None:
    thumbnails.previews = bpy.utils.previews.new()
    relative: Any = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
    bpy.types.Scene.eigenmesh_library = bpy.props.StringProperty(  # type: ignore[attr-defined]
        name="Library",
        description="The shape library's file. If empty, one in Blender's user folder is used",
        subtype="FILE_PATH",
        options=relative,
    )
    bpy.types.WindowManager.eigenmesh_page = bpy.props.IntProperty(name="Page", default=1, min=1)  # type: ignore[attr-defined]


def unregister() -> None:
    if bpy.app.timers.is_registered(draw_wanted):
        bpy.app.timers.unregister(draw_wanted)
    thumbnails.stop()
    bpy.utils.previews.remove(thumbnails.previews)
    listing.entries.clear()
    del bpy.types.Scene.eigenmesh_library  # type: ignore[attr-defined]
    del bpy.types.WindowManager.eigenmesh_page  # type: ignore[attr-defined]
