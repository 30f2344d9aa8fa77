"""Objects as a `Shape`, in the file's coordinates."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from bpy.types import Context, Object

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.formats.layout import Layout
from ...core.formats.shape import NORMAL, TO_SCANNER, UV_NAMES, Shape, bulk_size, runs, stack, starts_of, tidy, unstack
from ...core.vectors import unit_rows
from ..bridge import records
from ..bridge.attributes import read_attribute
from ..bridge.blender import geometry_of, mesh_of, original_of, scene_of
from ..bridge.meshes import get_array, local_positions, polygon_sizes, read_flags, read_integers
from .building import OFFSET, BuiltObject, Index
from .columns import NORMAL_ATTRIBUTE, FileRecord, checksums, read_columns, read_exact, read_record

_UV_DECIMALS = 7
"""As many as float32 holds."""


def shows_result(objects: Iterable[Object]) -> bool:
    """Whether a field or labels are shown as colours, which are then worth writing. Normals need none."""
    shown = (records.recall(obj.data, "shown").get("attribute") for obj in objects if obj.data)
    return any(name and name != NORMAL_ATTRIBUTE for name in shown)


def displaced(originals: Array, offset: Array, positions: Array) -> Array:
    """float64 originals, plus how far their float32 positions have moved since they were loaded."""
    loaded = (originals - offset if offset.any() else originals).astype(np.float32)
    differs = positions != loaded
    if not differs.any():
        return originals
    result = np.subtract(positions, loaded, dtype=np.float64)
    result += originals
    unmoved = np.flatnonzero(~(differs[:, 0] | differs[:, 1] | differs[:, 2]))
    tidy(result)[unmoved] = originals[unmoved]
    return result


def update_source(source: Shape, pieces: Sequence[BuiltObject], with_shown_colors: bool) -> Shape:
    """The shape that was loaded, with the positions and attributes that its objects have now.

    Unlike `gather`, this keeps the order across objects, the vertices they share, and the polygons that Blender cannot
    hold. The objects must still have their polygons.
    """
    offset = np.array(read_record(pieces[0].object)["offset"])
    moved = [displaced(source.vertices[piece.vertices], offset, local_positions(piece.object)) for piece in pieces]
    vertices = moved[0] if isinstance(pieces[0].vertices, slice) else _mean_positions(source.vertices, pieces, moved)
    columns, face_columns = dict(source.columns), dict(source.face_columns)
    for domain, merged, count in ("POINT", columns, len(vertices)), ("FACE", face_columns, len(source.sizes)):
        places = [piece.vertices if domain == "POINT" else piece.faces for piece in pieces]
        parts = [
            read_columns(piece.object, domain, with_shown_colors, {name: merged[name][place] for name in merged})
            for piece, place in zip(pieces, places, strict=True)
        ]
        for name in dict.fromkeys(name for part in parts for name in part):
            having = [(part[name], place) for part, place in zip(parts, places, strict=True) if name in part]
            merged[name] = _scatter(having, merged.get(name), count)
    uvs = _current_uvs(source, pieces)
    if uvs is not None:
        for names in UV_NAMES:
            if (at_vertices := stack(columns, names)) is not None:
                at_vertices[source.corners] = uvs
                columns |= unstack(at_vertices, names)
        source = replace(source, uvs=uvs)
    unchanged = all(
        name not in columns or np.array_equal(columns[name], source.columns.get(name, ()), equal_nan=True)
        for name in NORMAL
    )
    if unchanged:
        return replace(source, columns=columns, face_columns=face_columns).with_vertices(vertices)
    return replace(source, vertices=vertices, columns=columns, face_columns=face_columns, corner_normals=None)


def _current_uvs(source: Shape, pieces: Sequence[BuiltObject]) -> Array | None:
    """None unless a tool has changed them. Those that it left keep their exact values."""
    if source.uvs is None:
        return None
    uvs = source.uvs.copy()
    for piece in pieces:
        if "UVMap" in mesh_of(piece.object).attributes:
            loaded, current = source.uvs[piece.corners], read_attribute(mesh_of(piece.object), "UVMap")
            changed = current != loaded.astype(np.float32)
            if changed.any():
                uvs[piece.corners] = np.where(changed, current.astype(np.float64).round(_UV_DECIMALS), loaded)
    return None if np.array_equal(uvs, source.uvs, equal_nan=True) else uvs


def _mean_positions(originals: Array, pieces: Sequence[BuiltObject], moved: Sequence[Array]) -> Array:
    """A vertex that several objects share goes to the mean of their places for it, so that no crack opens."""
    result = originals.copy()
    displacements = np.zeros_like(originals)
    users = np.zeros((len(originals), 1))
    for piece, vertices in zip(pieces, moved, strict=True):
        result[piece.vertices] = vertices
        displacements[piece.vertices] += vertices - originals[piece.vertices]
        users[piece.vertices] += 1
    shared = (users > 1) & displacements.any(axis=1, keepdims=True)
    return np.where(shared, tidy(originals + displacements / np.maximum(users, 1)), result)


def _scatter(parts: list[tuple[Array, Index]], before: Array | None, count: int) -> Array:
    if isinstance(parts[0][1], slice):
        return parts[0][0]
    kind = np.result_type(*{values.dtype for values, _ in parts})
    column = np.zeros(count, kind) if before is None else before.astype(np.result_type(kind, before))
    for values, place in parts:
        column[place] = values
    return column


def gather(context: Context, objects: Iterable[Object] | None, frame: Array, with_shown_colors: bool) -> Shape:
    """These objects, or all visible ones, as the user sees them: with modifiers, shape keys and instances.

    `frame` (3, 3) turns the scene's axes into the file's.
    """
    wanted = None if objects is None else set(objects)
    shapes = []
    for instance in context.evaluated_depsgraph_get().object_instances:
        obj = instance.object
        assert obj
        owner = original_of(instance.parent or obj)
        if wanted is not None and owner not in wanted:
            continue
        if obj.type not in ("MESH", "POINTCLOUD") or not (instance.is_instance or instance.show_self):
            continue
        record = read_record(original_of(obj)) if original_of(obj).type == obj.type else {}
        matrix = np.array(instance.matrix_world, np.float64)
        matrix[:3, 3] += record.get("anchor", scene_of(context).get(OFFSET, (0, 0, 0)))
        if geometry_of(obj).attributes.domain_size("POINT"):
            shapes.append(_object_shape(obj, record, frame @ matrix[:3], with_shown_colors))
    if not shapes:
        raise InputError("there is no mesh or point cloud to write")
    return shapes[0] if len(shapes) == 1 else _join(shapes)


def _file_vertices(obj: Object, record: FileRecord, matrix: Array) -> Array:
    positions = read_attribute(geometry_of(obj), "position") if obj.is_evaluated else local_positions(obj)
    offset = np.array(record.get("offset", (0.0, 0.0, 0.0)))
    axes = [axis for name in record.get("exact", []) if (axis := read_exact(geometry_of(obj), name, "f8")) is not None]
    vertices = positions + offset
    if len(axes) == 3:
        originals = np.stack(axes, axis=1)
        # Vertices that were added since have zeros or blended bits for their originals.
        reach = np.maximum(np.abs(positions).max(axis=1, keepdims=True), bulk_size(positions))
        with np.errstate(invalid="ignore"):
            plausible = np.abs(originals - offset) <= 4 * reach
        if not plausible.all():
            originals = np.where(plausible, originals, vertices)
        vertices = displaced(originals, offset, positions)
    if np.array_equal(matrix, np.column_stack([np.eye(3), offset])):
        return vertices
    return tidy((vertices - offset) @ matrix[:, :3].T + matrix[:, 3])


def _object_shape(obj: Object, record: FileRecord, matrix: Array, with_shown_colors: bool) -> Shape:
    vertices = _file_vertices(obj, record, matrix)
    shape = Shape(
        vertices,
        columns=read_columns(obj, "POINT", with_shown_colors),
        objects=(original_of(obj).name,),
        vertex_objects=np.zeros(len(vertices), np.int32),
        face_objects=np.zeros(0, np.int32),
        layout=record.get("layout", Layout(columns=[], single=True)),
    )
    if obj.type == "MESH":
        shape = _add_polygons(shape, obj, np.linalg.det(matrix[:, :3]) < 0, with_shown_colors)
    if not np.array_equal(matrix[:, :3], np.eye(3)):
        shape = _turn_scanners(_turn_normals(shape, matrix), matrix)
    if "checksums" in record and obj.type == "MESH" and NORMAL_ATTRIBUTE in geometry_of(obj).attributes:
        moved, replaced = np.not_equal(checksums(mesh_of(obj)), record["checksums"])
        return shape.with_refitted_normals() if moved and not replaced else shape
    return shape


def _turn_scanners(shape: Shape, matrix: Array) -> Shape:
    vectors = stack(shape.columns, TO_SCANNER)
    if vectors is None:
        return shape
    return replace(shape, columns=shape.columns | unstack((vectors @ matrix[:, :3].T).astype(np.float32), TO_SCANNER))


def _turn_normals(shape: Shape, matrix: Array) -> Shape:
    def turned(normals: Array) -> Array:
        return unit_rows(normals @ np.linalg.pinv(matrix[:, :3])).astype(np.float32)

    if shape.normals is not None:
        return shape.with_normals(turned(shape.normals))
    return shape if shape.corner_normals is None else replace(shape, corner_normals=turned(shape.corner_normals))


def _add_polygons(shape: Shape, obj: Object, mirrored: bool, with_shown_colors: bool) -> Shape:
    mesh = mesh_of(obj)
    loose = np.ones(len(mesh.edges), bool)
    if len(mesh.polygons):
        loose[read_attribute(mesh, ".corner_edge")] = False
    shape = replace(shape, edges=read_attribute(mesh, ".edge_verts")[loose] if loose.any() else None)
    if not len(mesh.polygons):
        return shape
    sizes = polygon_sizes(mesh)
    order = runs(starts_of(sizes) + sizes - 1, sizes, -1) if mirrored else slice(None)
    materials = [slot.material.name if slot.material else "" for slot in obj.material_slots]
    names = tuple(dict.fromkeys(name for name in materials if name))
    slots = np.array([names.index(name) if name else -1 for name in materials or [""]], np.int32)
    custom = "nx" not in shape.columns and (mesh.has_custom_normals or mesh.normals_domain == "CORNER")
    return replace(
        shape,
        corners=read_attribute(mesh, ".corner_vert")[order],
        sizes=sizes,
        face_columns=read_columns(obj, "FACE", with_shown_colors),
        uvs=read_attribute(mesh, (mesh.uv_layers.active or mesh.uv_layers[0]).name)[order] if mesh.uv_layers else None,
        corner_normals=get_array(mesh.corner_normals, "vector", np.float32, 3)[order].round(6) if custom else None,
        smooth=~read_flags(mesh, "sharp_face", len(sizes)),
        face_objects=np.zeros(len(sizes), np.int32),
        materials=names,
        face_materials=slots.take(read_integers(mesh, "material_index"), mode="clip"),
    )


def _concatenate(parts: Sequence[Array | None], counts: Sequence[int], filler: int = 0) -> Array | None:
    """Arrays end to end, with a filler for each that is missing."""
    model = next((part for part in parts if part is not None), None)
    if model is None:
        return None
    blank = b"" if model.dtype.kind == "S" else filler
    return np.concatenate(
        [
            np.full((count, *model.shape[1:]), blank, model.dtype) if part is None else part
            for part, count in zip(parts, counts, strict=True)
        ]
    )


def _join_columns(parts: Sequence[dict[str, Array]], counts: Sequence[int]) -> dict[str, Array]:
    columns = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        column = _concatenate([part.get(name) for part in parts], counts, filler=255 if name == "alpha" else 0)
        if column is not None:
            columns[name] = column
    return columns


def _join(shapes: Sequence[Shape]) -> Shape:
    counts = [len(shape.vertices) for shape in shapes]
    faces = [len(shape.sizes) for shape in shapes]
    corners = [len(shape.corners) for shape in shapes]
    firsts = starts_of(np.array(counts)).astype(np.int32)
    materials = tuple(dict.fromkeys(name for shape in shapes for name in shape.materials))
    numbers = [np.array([*map(materials.index, shape.materials), -1], np.int32) for shape in shapes]
    edges = [shape.edges + first for shape, first in zip(shapes, firsts, strict=True) if shape.edges is not None]
    names: dict[str, None] = {}
    for shape in shapes:
        name = shape.objects[0]
        names[f"{name}_{len(names)}" if name in names else name] = None
    return Shape(
        np.concatenate([shape.vertices for shape in shapes]),
        np.concatenate([shape.corners + first for shape, first in zip(shapes, firsts, strict=True)]),
        np.concatenate([shape.sizes for shape in shapes]),
        _join_columns([shape.columns for shape in shapes], counts),
        _join_columns([shape.face_columns for shape in shapes], faces),
        uvs=_concatenate([shape.uvs for shape in shapes], corners),
        corner_normals=_concatenate([shape.corner_normals for shape in shapes], corners),
        smooth=_concatenate([shape.smooth for shape in shapes], faces),
        edges=np.concatenate(edges) if edges else None,
        objects=(*names, *("" for _ in shapes[len(names) :])),
        vertex_objects=np.repeat(np.arange(len(shapes)), counts),
        face_objects=np.repeat(np.arange(len(shapes)), faces),
        materials=materials,
        face_materials=_concatenate(
            [
                None if shape.face_materials is None else number[shape.face_materials]
                for shape, number in zip(shapes, numbers, strict=True)
            ],
            faces,
        ),
        layout=shapes[0].layout,
    )
