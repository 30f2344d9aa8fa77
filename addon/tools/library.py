"""Building a library from the window, and bringing its assets into the scene."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Context, Event, Object, OperatorProperties, Scene, UILayout
from mathutils import Matrix

from ...core.bulk import bulk_box
from ...core.errors import InputError
from ...core.options import Options, option
from ...core.retrieval.options import IndexOptions
from ..bridge import listing
from ..bridge.blender import Status, scene_of, view_layer
from ..bridge.evaluated import VisibleScene
from ..files.loading import add_to_scene
from ..processes.background import BackgroundJob, Summary
from ..processes.channel import WorkerError
from .options import LibraryChoice
from .scopes import the_scene
from .tool import Request, Scope, Tool


@dataclass(frozen=True)
class FolderChoice(Options):
    folder: str = option("", "A folder of assets to add. With none, the library's folders are updated", names="folder")
    asset_library: str = option("", "The name of one of Blender's asset libraries to add", advanced=True)


def read_folders(scene: Scene, request: Request) -> BackgroundJob:
    assert bpy.context.preferences
    choice, shelves = request.options(FolderChoice), bpy.context.preferences.filepaths.asset_libraries
    folders = [choice.folder] if choice.folder else []
    if name := choice.asset_library:
        if name not in shelves:
            raise InputError(f"Blender has no asset library named {name!r}")
        folders.append(shelves[name].path)  # type: ignore[attr-defined]
    library = listing.library_path(bpy.context, request.options(LibraryChoice).library)
    if not folders and not Path(library).is_file():
        raise InputError("There is no library yet: use Add to Library first")
    arguments = library, [bpy.path.abspath(folder) for folder in folders], request.options(IndexOptions)
    return BackgroundJob(".addon.batch.indexing:update_in_background", arguments)


def report(scene: Scene, result: Summary, request: Request) -> str:
    request.notes.extend(result.notes)
    return result.text


def _draw_library(layout: UILayout, context: Context) -> None:
    column = layout.column()
    column.menu(AddToLibraryMenu.bl_idname)
    column.prop(context.scene, "eigenmesh_library", text="", placeholder="Your own library")


UPDATE_LIBRARY = Tool(
    name="update_library",
    label="Update Library",
    help="Add a folder or an asset library to the shape library, or bring it up to date. Only changed files are read.",
    scope=Scope(the_scene, needs_object_mode=False),
    options=(
        FolderChoice,
        IndexOptions,
        LibraryChoice,
    ),
    read=read_folders,
    write=report,
    panel="Library",
    order=0,
    icon="ASSET_MANAGER",
    draw_extras=_draw_library,
    has_undo=False,
    when_stopped="what was read is kept, and an update carries on",
)


class AddFolder(bpy.types.Operator):
    """Choose a folder of mesh and .blend files to add to the shape library"""

    bl_idname = "eigenmesh.add_folder"
    bl_label = "Add Folder"

    directory: bpy.props.StringProperty(subtype="DIR_PATH")  # type: ignore[valid-type]

    def invoke(self, context: Context, event: Event) -> Status:
        assert context.window_manager
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Status:
        try:
            bpy.ops.eigenmesh.update_library("INVOKE_DEFAULT", folder=self.directory)  # type: ignore[attr-defined]
        except RuntimeError as error:
            self.report({"ERROR"}, str(error).removeprefix("Error: "))
            return {"CANCELLED"}
        return {"FINISHED"}


class AddToLibraryMenu(bpy.types.Menu):
    """Add a folder or one of Blender's asset libraries to the shape library"""

    bl_idname = "EIGENMESH_MT_add_to_library"
    bl_label = "Add to Library"

    def draw(self, context: Context | None) -> None:
        layout = self.layout
        assert layout and context and context.preferences
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator(AddFolder.bl_idname, text="Folder...", icon="FILE_FOLDER")
        for shelf in context.preferences.filepaths.asset_libraries:
            if shelf.path:  # type: ignore[attr-defined]
                button = layout.operator(UPDATE_LIBRARY.idname, text=shelf.name, translate=False, icon="ASSET_MANAGER")
                button.asset_library = shelf.name  # type: ignore[union-attr]


class AddMatch(bpy.types.Operator):
    """Append or import this asset at the 3D cursor"""

    bl_idname = "eigenmesh.add_match"
    bl_label = "Add Match"
    bl_options = {"UNDO", "INTERNAL"}

    path: bpy.props.StringProperty(options={"SKIP_SAVE"})  # type: ignore[valid-type]
    asset: bpy.props.StringProperty(options={"SKIP_SAVE"})  # type: ignore[valid-type]
    kind: bpy.props.StringProperty(default="file", options={"SKIP_SAVE"})  # type: ignore[valid-type]
    children: bpy.props.StringProperty(default="[]", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: Context, properties: OperatorProperties) -> str:
        return f"{'Append' if properties.asset else 'Import'} at the 3D cursor, from {properties.path}"

    def execute(self, context: Context) -> Status:
        names = {
            "object": {"objects": [self.asset, *json.loads(self.children)]},
            "collection": {"collections": [self.asset]},
        }
        try:
            added = add_to_scene(self.path, **names.get(self.kind, {}))
        except (InputError, WorkerError) as error:
            self.report({"ERROR"}, f"{error}. If the asset has changed or moved, update the library")
            return {"CANCELLED"}
        _move_to_cursor(context, added, y_up=self.path.lower().endswith(".obj"))
        self.report({"INFO"}, f"Added {self.asset or Path(self.path).name}")
        return {"FINISHED"}


def _move_to_cursor(context: Context, added: list[Object], y_up: bool) -> None:
    """By the asset's origin or, if that lies outside it, by the nearest point of its bulk's box."""
    roots = {obj: obj.matrix_world.copy() for obj in added if obj.parent not in added}
    if not roots:
        return
    anchor = np.array(next(iter(roots.values())).translation)
    with suppress(InputError):  # It has no shape to bring nearer.
        anchor = np.clip(anchor, *bulk_box(VisibleScene(context, only=roots).world_points(list(roots))))
    upright = Matrix.Rotation(np.pi / 2 if y_up else 0.0, 4, "X")
    move = Matrix.Translation(scene_of(context).cursor.location[:]) @ upright @ Matrix.Translation((-anchor).tolist())
    for obj, place in roots.items():
        obj.matrix_world = move @ place


class SelectMatch(bpy.types.Operator):
    """Select this object, or this whole set"""

    bl_idname = "eigenmesh.select_match"
    bl_label = "Select Match"
    bl_options = {"UNDO", "INTERNAL"}

    target: bpy.props.StringProperty(options={"SKIP_SAVE"})  # type: ignore[valid-type]
    group: bpy.props.IntProperty(options={"SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: Context) -> Status:
        given, present = self.properties, view_layer(context).objects
        names = [str(entry["object"]) for entry in listing.entries if entry.get("group") == given.group] or [
            given.target
        ]
        if not (found := [present[name] for name in names if name in present]):
            self.report({"ERROR"}, f"{names[0]} was deleted or renamed meanwhile")
            return {"CANCELLED"}
        listing.select_only(context, found)
        return {"FINISHED"}
