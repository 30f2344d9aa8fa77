"""What a mesh or point file holds, as arrays. This module needs only NumPy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Array
from ..geometry.following import area_vectors, follow_corner_normals, follow_vertex_normals, refit_vertex_normals
from ..results import Result
from .ears import clip_ears
from .layout import FileSource, Layout

AXES = ("x", "y", "z")
NORMAL = ("nx", "ny", "nz")
COLOR = ("red", "green", "blue")
TO_SCANNER = ("scanner_x", "scanner_y", "scanner_z")
"""The vector from each point to the scanner that saw it, or zero where that is unknown."""
UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))
_DEEP = 65535
"""Full brightness in 16 bits."""
_OVERSHOOT = 2
"""How far above full brightness filters and exposure push the typical float colour, at most."""


def _no_indices() -> Array:
    return np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Shape(Result):
    """Vertices, polygons and everything else in a file, in the file's order, frame and units."""

    vertices: Array
    """(n, 3) float64."""
    corners: Array = field(default_factory=_no_indices)
    """The vertices of all polygons, one polygon after another."""
    sizes: Array = field(default_factory=_no_indices)
    """(m,) the number of corners of each polygon."""
    columns: dict[str, Array] = field(default_factory=dict)
    """(n,) numbers or UTF-8 bytes. Normals are nx, ny and nz; colours are red, green, blue and alpha."""
    face_columns: dict[str, Array] = field(default_factory=dict)
    uvs: Array | None = None
    """(corners, 2)."""
    corner_normals: Array | None = None
    """(corners, 3), where the normals differ between the corners of a vertex."""
    smooth: Array | None = None
    """(m,) whether each polygon is shaded smooth."""
    edges: Array | None = None
    """(e, 2) edges that the file lists apart from its polygons."""
    objects: tuple[str, ...] = ()
    vertex_objects: Array | None = None
    """(n,) indices into `objects`. A polygon may also use the vertices of another object."""
    face_objects: Array | None = None
    materials: tuple[str, ...] = ()
    face_materials: Array | None = None
    """(m,) indices into `materials`, or -1."""
    libraries: tuple[str, ...] = ()
    """The files that this one names: an OBJ's material libraries or a PLY's textures."""
    layout: Layout = field(default_factory=Layout)
    source: FileSource | None = None
    """The rest of the file. It is used for as long as the polygons stay the same."""

    @property
    def triangles(self) -> Array:
        """(t, 3) the polygons in order, split as fans unless a fan would leave the outline."""
        triangles = self.corners[fan_corners(self.sizes)]
        if (self.sizes <= 3).all():
            return triangles
        counts, normals = np.maximum(self.sizes - 2, 0), face_normals(self)
        faces = np.repeat(np.arange(len(counts)), counts)
        concave = np.unique(faces[(_crosses(self.vertices, triangles) * normals[faces]).sum(axis=1) < 0])
        for face, start, first in zip(concave, starts_of(self.sizes)[concave], starts_of(counts)[concave], strict=True):
            outline = self.corners[start : start + self.sizes[face]]
            triangles[first : first + counts[face]] = outline[clip_ears(self.vertices[outline], normals[face])]
        return triangles

    @property
    def scanners(self) -> Array | None:
        """(n, 3) where the scanner that saw each point stood, if the file says; NaN where it does not."""
        vectors = stack(self.columns, TO_SCANNER)
        if vectors is None:
            return None
        return np.where(vectors.any(axis=1, keepdims=True), self.vertices + vectors, np.nan)

    @property
    def normals(self) -> Array | None:
        """(n, 3), if the file has a normal for each vertex."""
        return stack(self.columns, NORMAL)

    def layout_for(self, *formats: str) -> Layout:
        """The layout if the shape came from one of these formats, else nothing."""
        return self.layout if self.layout.get("format") in formats else Layout()

    def material_bytes(self, name: str) -> bytes:
        """A material's name as the file and its library spell it."""
        spelled = self.layout.get("material_bytes", {}).get(name)
        return bytes.fromhex(spelled) if spelled else name.encode()

    def with_normals(self, normals: Array) -> "Shape":
        """The same shape with these (n, 3) normals."""
        return replace(self, columns=self.columns | unstack(normals, NORMAL), corner_normals=None)

    def with_vertices(self, vertices: Array) -> "Shape":
        """The same shape with its vertices moved. Normals on polygons that moved follow them, and scanners stay."""
        moved = replace(self, vertices=np.asarray(vertices, np.float64))
        vectors = stack(self.columns, TO_SCANNER)
        if vectors is not None and moved.vertices.shape == self.vertices.shape:
            kept = np.where(vectors.any(axis=1, keepdims=True), vectors + (self.vertices - moved.vertices), 0)
            moved = replace(moved, columns=self.columns | unstack(kept.astype(np.float32), TO_SCANNER))
        normals = self.normals
        if not len(self.sizes) or (normals is None and self.corner_normals is None):
            return moved
        motion = self.corners, self.sizes, self.vertices, moved.vertices, number_rows(bits(self.vertices))[1]
        if normals is not None:
            moved = moved.with_normals(_printable(follow_vertex_normals(normals, *motion), normals))
        if self.corner_normals is not None:
            followed = follow_corner_normals(self.corner_normals, *motion)
            moved = replace(moved, corner_normals=_printable(followed, self.corner_normals))
        return moved

    def with_refitted_normals(self) -> "Shape":
        """The same shape with vertex normals from its polygons, for when it is not known how it was before."""
        normals = self.normals
        if normals is None:
            return self
        refitted = refit_vertex_normals(normals, self.corners, self.sizes, self.vertices)
        return self.with_normals(_printable(refitted, normals))


def stack(columns: Mapping[str, Array], names: Iterable[str]) -> Array | None:
    """These columns side by side, if all are there and hold numbers."""
    present = all(name in columns and columns[name].dtype.kind != "S" for name in names)
    return np.stack([columns[name] for name in names], axis=1) if present else None


def unstack(rows: Array, names: Iterable[str]) -> dict[str, Array]:
    return dict(zip(names, rows.T, strict=False))


def starts_of(sizes: Array) -> Array:
    """Where each of these runs begins, when they lie end to end."""
    starts = np.zeros(len(sizes), np.int64)
    starts[1:] = sizes[:-1]
    return np.cumsum(starts, out=starts)


def runs(starts: Array, sizes: Array, step: int = 1) -> Array:
    """The concatenated `start + step * arange(size)`."""
    return np.repeat(starts - step * starts_of(sizes), sizes) + step * np.arange(sizes.sum(dtype=np.int64))


def fan_corners(sizes: Array) -> Array:
    """(t, 3) the corners of the triangles that fan out from each polygon's first."""
    starts, counts = starts_of(sizes), np.maximum(sizes - 2, 0)
    second = runs(starts + 1, counts)
    return np.stack([np.repeat(starts, counts), second, second + 1], axis=1)


def _crosses(vertices: Array, triangles: Array) -> Array:
    a, b, c = (vertices.take(corner, axis=0) for corner in triangles.T)
    return np.cross(b - a, c - a)


def face_normals(shape: Shape) -> Array:
    """(m, 3) the polygons' normals, as long as twice their areas."""
    return area_vectors(shape.vertices, shape.corners, shape.sizes)


def number_rows(words: Array) -> tuple[Array, Array]:
    """Number the distinct rows of an integer array as they first appear: each one's first row, and each row's number.

    Sorting one hash is several times faster than sorting whole rows, which is done only if two hashes collide.
    """
    hashes = np.zeros(len(words), np.uint64)
    for column in words.T:
        hashes = (hashes ^ column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    order = np.argsort(hashes)
    groups = np.empty(len(words), np.int64)
    groups[order] = np.cumsum(np.diff(hashes[order], prepend=hashes[order[:1]]) != 0)
    first = np.zeros(groups.max(initial=-1) + 1, np.int64)
    first[groups[::-1]] = np.arange(len(words))[::-1]
    if not np.array_equal(words.take(first[groups], axis=0), words):
        _, first, groups = np.unique(words, axis=0, return_index=True, return_inverse=True)
    is_first = np.zeros(len(words), bool)
    is_first[first] = True
    return np.flatnonzero(is_first), (np.cumsum(is_first, dtype=np.int32) - 1)[first][groups.ravel()]


def bits(values: Array) -> Array:
    """Floats as integers that are equal where the floats are."""
    return (values + 0).view(f"i{values.itemsize}")


def distinct_corners(corners: Array, values: Array) -> tuple[Array, Array]:
    """`number_rows` of corners, which count as one where they have the same vertex and the same values."""
    return number_rows(np.column_stack([corners, bits(values)]))


def on_vertices(corners: Array, values: Array, count: int) -> Array | None:
    """Values at corners as values at `count` vertices, if the corners of each vertex agree."""
    result = np.zeros((count, *values.shape[1:]), values.dtype)
    result[corners] = values
    return result if np.array_equal(result.take(corners, axis=0), values) else None


def _printable(new: Array, old: Array) -> Array:
    """New normals in the type of the old, with no more digits than float32 has where they differ."""
    return np.where(new == old, old, np.round(new, 7)).astype(np.result_type(old, np.float32))


def colors_of(columns: Mapping[str, Array]) -> Array | None:
    """(n, 3) or, with alpha, (n, 4) sRGB from 0 to 1, whether the file counts to 1, to 255 or to 65535."""
    colors, alpha = stack(columns, COLOR), stack(columns, ["alpha"])
    if colors is None:
        return None
    return _as_shares(colors) if alpha is None else np.hstack([_as_shares(colors), _as_shares(alpha)])


def _as_shares(values: Array) -> Array:
    full = _full_scale(values)
    return np.nan_to_num(values.astype(np.float32).clip(0, full) / np.float32(full), copy=False)


def _full_scale(values: Array) -> int:
    """What stands for full brightness. Floats may overshoot it, so the typical one decides, not the largest."""
    if values.dtype == np.uint8:
        return 255
    largest = np.nanmax(values, initial=0)
    if largest <= 1:
        return 1
    if values.dtype.kind != "f" or not (values % 1 > 0).any():
        return 255 if largest <= 255 else _DEEP
    typical = np.median(values[values > 0])
    return next((full for full in (1, 255) if typical <= _OVERSHOOT * full), _DEEP)


def color_bytes(colors: Array) -> dict[str, Array]:
    """The columns for (n, 3) or (n, 4) colours from 0 to 1."""
    return unstack(np.rint(np.clip(colors, 0, 1) * 255).astype(np.uint8), (*COLOR, "alpha"))


def has_deep_colors(columns: Mapping[str, Array]) -> bool:
    """Whether the colours use 16 bits, and are not bytes that were widened by a factor of 256 or of 257."""
    colors = stack(columns, COLOR)
    if colors is None or _full_scale(colors) != _DEEP:
        return False
    return bool((colors % 256).any() and (colors % 257).any())


def with_color_bytes(columns: Mapping[str, Array]) -> tuple[dict[str, Array], tuple[str, ...]]:
    """The columns with 8-bit colours, the only kind that every program reads, and a note if they had 16."""
    colors, stored = colors_of(columns), stack(columns, COLOR)
    if colors is None or stored is None:
        return dict(columns), ()
    if _full_scale(stored) == _DEEP and not (stored % 256).any():
        colors[:, :3] = stored / (255 * 256)
    notes = ("The 16-bit colours were rounded to 8 bits.",) if has_deep_colors(columns) else ()
    return {**columns, **color_bytes(colors)}, notes


def bulk_bounds(vertices: Array) -> tuple[Array, Array]:
    """The lowest and highest coordinates (3,) but for the outer hundredth, so that stray points do not count."""
    returns = vertices[~np.isnan(vertices[:, 0])] if np.isnan(vertices[:, 0]).any() else vertices
    sample = np.sort(returns[:: len(returns) // 10_000 + 1], axis=0) if len(returns) else np.zeros((1, 3))
    trimmed = len(sample) // 100 + 1 if len(sample) > 4 else 0  # Of a quad or a tetrahedron, no point can be spared.
    return sample[trimmed], sample[-1 - trimmed]


def bulk_size(vertices: Array) -> float:
    """The longest side of `bulk_bounds`."""
    low, high = bulk_bounds(vertices)
    return float((high - low).max())


def tidy(vertices: Array) -> Array:
    """Computed coordinates without the digits that are float32 noise, which would only bloat a text file.

    They are rounded in place.
    """
    size = bulk_size(vertices) if len(vertices) else 0.0
    return np.round(vertices, max(5, 8 - int(np.log10(size))), out=vertices) if 1e-12 < size < np.inf else vertices


def fits_float32(vertices: Array) -> bool:
    """Whether float32 keeps these coordinates to a hundred-thousandth of the shape's size, and to a millimetre."""
    error = max(np.nanmax(np.abs(axis - axis.astype(np.float32))) for axis in vertices.T)
    return bool(error <= min(1e-5 * bulk_size(vertices), 5e-4))


def free_name(name: str, taken: Iterable[str]) -> str:
    """`name`, with a number after it if it is taken."""
    taken = set(taken)
    return next(new for i in range(1, len(taken) + 2) if (new := f"{name}_{i}" if i > 1 else name) not in taken)
