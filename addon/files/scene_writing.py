"""Writing the formats that go through Blender: .blend, glTF and FBX. The scene is left as it was."""

import json
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote, unquote

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Vector

from ...core.errors import InputError
from ...core.formats.atomic import Staging
from ...core.formats.sidecars import as_text, gltf_links
from ..bridge.attributes import read_attribute, stored_name
from ..bridge.blender import mesh_of, scene_of, view_layer
from ..bridge.display import COLOR
from ..bridge.points import is_cloud, normal_name
from .building import OFFSET, build_objects, share_offset
from .changes import change, change_attribute, hide_color, hide_property
from .columns import NORMAL_ATTRIBUTE, RECORD, read_record, result_names
from .gathering import gather
from .linked_files import pack_images, relink, withhold_outside_images
from .scene_reading import Frame, require, run


def _meshes() -> list[Object]:
    """One object for each mesh that can be changed."""
    objects = scene_of().objects
    return list({mesh_of(obj): obj for obj in objects if obj.type == "MESH" and not mesh_of(obj).library}.values())


def _shade_by_normals(undo: ExitStack) -> None:
    for obj in _meshes():
        if (name := normal_name(obj)) and not is_cloud(obj):
            change_attribute(undo, mesh_of(obj), "custom_normal", read_attribute(mesh_of(obj), name), "POINT")


def _prepare_export(undo: ExitStack) -> None:
    """Make the scene what an exporter understands: meshes for PointClouds, custom normals, the file's coordinates."""
    anchors = {obj: _anchor(obj) for obj in scene_of().objects if not obj.parent}
    for cloud in [obj for obj in view_layer().objects if obj.type == "POINTCLOUD" and obj.visible_get()]:
        shape = gather(bpy.context, [cloud], np.eye(3), True)
        name = cloud.name
        change(undo, cloud, "name", f"{name} (source)")
        for collection in cloud.users_collection:
            collection.objects.unlink(cloud)
            undo.callback(collection.objects.link, cloud)
        (piece,) = build_objects(shape, name, [], scene_of().collection)
        undo.callback(bpy.data.meshes.remove, mesh_of(piece.object))
    for obj, anchor in anchors.items():
        if any(anchor):
            change(undo, obj, "location", obj.location + Vector(anchor))
    _shade_by_normals(undo)
    hide_property(undo, scene_of(), OFFSET)
    for obj in _meshes():
        hide_property(undo, mesh_of(obj), RECORD)
    view_layer().update()


def _anchor(obj: Object) -> list[float]:
    record = read_record(obj)
    return list(record.get("anchor", scene_of().get(OFFSET, (0, 0, 0))))


def _metres() -> float:
    units = scene_of().unit_settings
    return 1.0 if units.system == "NONE" else units.scale_length


def write_blend(staging: Staging, from_blend: bool) -> list[str]:
    """Files that a .blend linked stay linked. Those of other formats are packed, since their sidecars stay behind."""
    notes = []
    with ExitStack() as undo:
        if not from_blend:
            _shade_by_normals(undo)
            pack_images(staging)
            _hold_places(undo)
            if share_offset(_meshes(), scene_of()):
                notes.append(f"The scene's origin lies at {tuple(scene_of()[OFFSET])}; exports restore that.")
        relink(undo, staging)
        # When it compresses, Blender reports success even though the disk was full.
        settings = {"filepath": str(staging.path), "copy": True, "compress": False, "relative_remap": False}
        run(bpy.ops.wm.save_as_mainfile, "the .blend file cannot be written", **settings)
    return notes


def _hold_places(undo: ExitStack) -> None:
    if scene_of().get(OFFSET) is None:
        undo.callback(scene_of().pop, OFFSET, None)
    for obj in _meshes():
        if read_record(obj):
            change(undo, obj, "location", obj.location)
            undo.callback(mesh_of(obj).__setitem__, RECORD, mesh_of(obj)[RECORD])


def write_gltf(staging: Staging, turn_y_up: bool, from_gltf: bool) -> list[str]:
    """Results go out as custom attributes, whose names glTF spells _LIKE_THIS."""
    require("io_scene_gltf2")
    binary = staging.path.suffix.lower() == ".glb"
    with ExitStack() as undo, tempfile.TemporaryDirectory(dir=staging.folder) as scratch:
        _prepare_export(undo)
        withhold_outside_images(undo, staging)
        _scale_to_metres(undo)
        for obj in _meshes():
            _expose_results(undo, obj, turn_y_up)
            if any(mesh_of(obj).materials) and (painted := stored_name(obj, COLOR)):
                hide_color(undo, mesh_of(obj), painted)  # glTF multiplies a material by the vertex colours.
            elif mesh_of(obj).color_attributes.keys() == [painted := stored_name(obj, COLOR)]:
                change(undo, mesh_of(obj).color_attributes, "default_color_name", painted)
        path = Path(scratch, as_text(staging.path.stem) + staging.path.suffix.lower())
        run(
            bpy.ops.export_scene.gltf,
            "the glTF file cannot be written",
            filepath=str(path),
            export_format="GLB" if binary else "GLTF_SEPARATE",
            export_yup=turn_y_up,
            export_normals=any(_needs_normals(obj) for obj in bpy.data.objects),
            export_vertex_color="MATERIAL" if from_gltf else "ACTIVE",
            export_apply=_needs_modifiers(),
            **dict.fromkeys(("export_attributes", "export_extras", "export_cameras", "export_lights"), True),
            **dict.fromkeys(("use_mesh_edges", "use_mesh_vertices", "use_active_scene"), True),
        )
        # The exporter has no normals for points, so they went out as a custom attribute with a name of the same length.
        content = path.read_bytes().replace(b'"_NORMAL":', b'"NORMAL" :')
        if not binary:
            document = json.loads(content)
            for item in gltf_links(document):
                name = unquote(item["uri"])
                item["uri"] = quote(staging.add(name, Path(scratch, name).read_bytes()))
            content = json.dumps(document, indent=1).encode()
        staging.path.write_bytes(content)
    return _modifier_notes()


def _needs_normals(obj: Object) -> bool:
    """glTF shades flat where there are no normals, and without them no vertex has to be split."""
    if obj.type != "MESH":
        return obj.type in ("CURVE", "SURFACE", "FONT", "META")
    return bool(obj.modifiers) or mesh_of(obj).normals_domain != "FACE"


def _scale_to_metres(undo: ExitStack) -> None:
    for obj in scene_of().objects if _metres() != 1 else ():
        if not obj.parent:
            change(undo, obj, "location", obj.location * _metres())
            change(undo, obj, "scale", obj.scale * _metres())


def _modified() -> list[Object]:
    return [obj for obj in _meshes() if any(item.type != "ARMATURE" for item in obj.modifiers)]


def _needs_modifiers() -> bool:
    """The exporters apply all modifiers or none, and applying them costs the shape keys of the objects concerned."""
    return bool(_modified()) and not any(mesh_of(obj).shape_keys for obj in _modified())


def _modifier_notes() -> list[str]:
    if _modified() and not _needs_modifiers():
        return ["Modifiers were not applied, since that would lose shape keys."]
    return []


def _expose_results(undo: ExitStack, obj: Object, turn_y_up: bool) -> None:
    mesh, normal = mesh_of(obj), normal_name(obj)
    for domain in "POINT", "FACE":
        for name in result_names(mesh, domain):
            if name not in (normal, NORMAL_ATTRIBUTE) and not name.startswith("_"):
                values = read_attribute(mesh, name).astype(np.float32)
                change_attribute(undo, mesh, f"_{name.replace('.', '_').upper():.60}", values, domain)
    if normal and is_cloud(obj):
        normals = read_attribute(mesh, normal)
        change_attribute(undo, mesh, "_normal", normals[:, [0, 2, 1]] * [1, 1, -1] if turn_y_up else normals, "POINT")


def write_fbx(staging: Staging, frame: Frame, turn: bool) -> list[str]:
    """`frame` is declared in the file. Without `turn`, the scene's coordinates are in that frame already."""
    require("io_scene_fbx")
    shapes = [obj for obj in scene_of().objects if obj.type in ("MESH", "POINTCLOUD")]
    if any(is_cloud(obj) and normal_name(obj) for obj in shapes):
        raise InputError("FBX holds normals only on faces, and this is a cloud with normals; write .ply or .glb")
    fields = {name for obj in _meshes() for domain in ("POINT", "FACE") for name in result_names(mesh_of(obj), domain)}
    with ExitStack() as undo:
        _prepare_export(undo)
        withhold_outside_images(undo, staging)
        units = scene_of().unit_settings
        scale = _metres() * 100 / frame.centimetres
        change(undo, units, "system", "METRIC")
        change(undo, units, "scale_length", frame.centimetres / 100)
        run(
            bpy.ops.export_scene.fbx,
            "the FBX file cannot be written",
            filepath=str(staging.path),
            axis_forward=frame.forward,
            axis_up=frame.up,
            use_space_transform=turn,
            global_scale=scale,
            apply_scale_options="FBX_SCALE_UNITS",
            use_mesh_modifiers=_needs_modifiers(),
            add_leaf_bones=False,
            path_mode="COPY",
            **dict.fromkeys(("embed_textures", "use_custom_props", "use_mesh_edges"), True),
        )
    lost = sorted(fields - {NORMAL_ATTRIBUTE})
    notes = [f"Left out, as FBX has no place for it: the attributes {', '.join(lost)}."] if lost else []
    return notes + _modifier_notes()
