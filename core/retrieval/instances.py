"""Which meshes are copies of another in every respect, so that a transform of that one can stand in for them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..geometry.congruence import Alignment, PointSet, align_in_order, find_alignments
from ..geometry.welding import find_representatives
from ..hashing import mix
from ..results import report_progress
from ..vectors import row_products
from .results import Instances, LabelledMesh

_TEXT_ROUNDING = 4e-6
"""In radii: that of coordinates written with six decimals."""
_FLOAT_ROUNDING = 6 * 2.0**-24
"""Of the greatest coordinate: a few float32 operations, along three axes."""
_MOST_ROUNDING = 1e-3
"""In radii. Far from its origin, rounding could hide a real edit of a small mesh."""
_NORMAL_TOLERANCE = 5e-3
"""Blender stores a custom normal as two 16-bit angles, in a frame that rounding turns a little."""
_MOST_TRIED = 16
"""Of the sources that agree with a mesh in all invariants. There are many only where copies are pinned."""
_PROGRESS_STEP = 200


class _Mesh:
    """A `LabelledMesh`, with what comparing it takes."""

    def __init__(self, index: int, arrays: LabelledMesh) -> None:
        self.index = index
        self.arrays = arrays
        self.points = PointSet(arrays["vertices"])
        rounding = _FLOAT_ROUNDING * float(np.abs(arrays["vertices"]).max()) / self.points.size
        self.tolerance = min(_TEXT_ROUNDING + rounding, _MOST_ROUNDING)
        self.outline = np.array([self.points.radii.max(), self.points.radii.min(), self.points.radii.mean()])

    def bucket(self) -> Hashable:
        """What all copies share, in whatever order their elements are."""
        labels = self.arrays["corner_labels"], self.arrays["edge_labels"], self.arrays["vertex_labels"]
        return self.arrays["kind"], len(self.arrays["starts"]), *((len(each), int(each.sum())) for each in labels)

    @cached_property
    def following(self) -> Array:
        """(c,) the next corner around each polygon."""
        starts = self.arrays["starts"]
        following = np.arange(1, len(self.arrays["corners"]) + 1)
        following[starts[1:] - 1] = starts[:-1]
        following[-1:] = starts[-1:]
        return following

    @cached_property
    def preceding(self) -> Array:
        preceding = np.empty_like(self.following)
        preceding[self.following] = np.arange(len(preceding))
        return preceding

    @cached_property
    def volume(self) -> float:
        """Negative if the faces point inward."""
        starts = self.arrays["starts"]
        corners = self.points.points[self.arrays["corners"]]
        apexes = corners[starts].repeat(np.diff(starts, append=len(corners)), axis=0)
        return float(row_products(np.cross(corners, corners[self.following]), apexes).sum())

    @cached_property
    def places(self) -> tuple[PointSet, Array]:
        """The distinct points, and the one that each vertex lies on. Vertices that are split at a seam share one."""
        count = len(self.points.points)
        representatives = find_representatives(self.points.points, np.full(count, _TEXT_ROUNDING))
        is_first = representatives == np.arange(count)
        if is_first.all():
            return self.points, representatives
        return PointSet(self.arrays["vertices"][is_first]), (np.cumsum(is_first) - 1)[representatives]

    @cached_property
    def _vertex_labels(self) -> Array:
        """With the valence, which tells a split seam from a joined one."""
        labels = self.arrays["vertex_labels"]
        return mix(labels, np.bincount(self.arrays["edges"].ravel(), minlength=len(labels)).astype(np.uint64))

    def signature(self, names: Array, is_reversed: bool = False) -> tuple[Array, Array]:
        """A label for each corner, and a checksum of all elements, if the vertices are called by `names`."""
        vertices = mix(self._vertex_labels, names.astype(np.uint64))
        ends = vertices[self.arrays["edges"]]
        edges = mix(self.arrays["edge_labels"], ends[:, 0] + ends[:, 1])
        at_corners = vertices[self.arrays["corners"]]
        neighbors = at_corners[self.preceding if is_reversed else self.following]
        corners = mix(mix(self.arrays["corner_labels"], at_corners), neighbors)
        polygons = np.add.reduceat(corners, self.arrays["starts"]) if len(corners) else corners
        return corners, np.array([vertices.sum(), edges.sum(), mix(polygons, polygons).sum()])

    def has_arrays_of(self, other: "_Mesh") -> bool:
        """Whether all elements come in the same order, with the same labels."""
        names = "corners", "starts", "edges", "corner_labels", "edge_labels", "vertex_labels"
        return all(self.arrays[name].tobytes() == other.arrays[name].tobytes() for name in names)  # type: ignore[literal-required]


def find_instances(meshes: Sequence[LabelledMesh]) -> Instances:
    """For each mesh, one that is the same to within rounding but for a similarity transform and the order of elements.

    The mesh that stands for the others is one that is pinned, or else the one nearest to its origin.
    """
    buckets = defaultdict(list)
    prepared = [_Mesh(index, arrays) for index, arrays in enumerate(meshes)]
    for mesh in prepared:
        buckets[mesh.bucket()].append(mesh)
    result = Instances(
        sources=np.arange(len(meshes)),
        matrices=np.tile(np.eye(4), (len(meshes), 1, 1)),
        held_back=np.zeros(len(meshes), bool),
        turned_outward=np.zeros(len(meshes), bool),
    )
    done = 0
    for members in buckets.values():
        members.sort(key=_precedence)
        sources: list[_Mesh] = []
        by_vertices: dict[bytes, list[_Mesh]] = defaultdict(list)
        outlines = np.empty((len(members), len(members[0].outline) + 1))
        for mesh in members:
            if done % _PROGRESS_STEP == 0:
                report_progress("Comparing meshes", done / len(meshes))
            done += 1
            twins = by_vertices[mesh.arrays["vertices"].tobytes()]
            if twin := next((source for source in twins if _is_identical(source, mesh)), None):
                result.sources[mesh.index] = twin.index
                continue
            known = outlines[: len(sources)]
            gaps = np.abs(known[:, 1:] - mesh.outline).max(axis=1)
            near = np.flatnonzero(gaps <= 2 * (known[:, 0] + mesh.tolerance))
            if not _join(mesh, [sources[place] for place in near[:_MOST_TRIED]], result):
                twins.append(mesh)
                outlines[len(sources)] = mesh.tolerance, *mesh.outline
                sources.append(mesh)
    _face_outward(prepared, result)
    return result


def _precedence(mesh: _Mesh) -> tuple[bool, float, int]:
    offset = float(np.abs(mesh.points.centre).max()) / mesh.points.size
    return not mesh.arrays["pinned"], round(offset), mesh.index


def _join(mesh: _Mesh, sources: list[_Mesh], result: Instances) -> bool:
    """Record the first of the `sources` that can stand in for the mesh, and say whether there was one."""
    for source in sources:
        for alignment, is_inverted, pairing in _fitting_alignments(source, mesh):
            if not _have_same_normals(source, mesh, alignment, is_inverted, pairing):
                result.held_back[mesh.index] = True
                continue
            if mesh.arrays["pinned"] or (is_inverted and source.arrays["pinned"] and source.volume < 0):
                result.held_back[mesh.index] = True
                return False
            result.held_back[mesh.index] = False
            result.sources[mesh.index] = source.index
            result.matrices[mesh.index] = alignment.matrix
            result.turned_outward[mesh.index] = is_inverted
            return True
    return False


def _face_outward(meshes: list[_Mesh], result: Instances) -> None:
    """Where a source is inside out and some of its copies are not, one of those becomes the source."""
    for index in np.flatnonzero(result.turned_outward):
        source = result.sources[index]
        if result.turned_outward[index] and meshes[source].volume < 0:
            family = result.sources == source
            result.sources[family] = index
            result.matrices[family] = result.matrices[family] @ np.linalg.inv(result.matrices[index])
            result.matrices[index] = np.eye(4)
            result.turned_outward[family] = ~result.turned_outward[family]


def _is_identical(source: _Mesh, mesh: _Mesh) -> bool:
    """For meshes whose vertices are the same, bit for bit."""
    return mesh.has_arrays_of(source) and np.array_equal(
        source.arrays.get("normals", ()), mesh.arrays.get("normals", ())
    )


def _fitting_alignments(source: _Mesh, mesh: _Mesh) -> Iterator[tuple[Alignment, bool, Array | None]]:
    """Alignments under which all labels agree, each with whether one of the two meshes is inside out, and with the
    mesh's corner for each of the source's, or None if they come in the same order.

    Blender turns the faces of a mirrored object around, but applying its scale can leave them pointing inward. That is
    accepted where it cannot be a copy whose faces were flipped on purpose.
    """

    def paired(
        alignment: Alignment, source_names: Array, names: Array, is_inverted: bool = False
    ) -> Iterator[tuple[Alignment, bool, Array]]:
        source_corners, source_checksum = source.signature(source_names, alignment.is_mirrored and not is_inverted)
        corners, checksum = mesh.signature(names)
        if source_checksum.tobytes() == checksum.tobytes():
            pairing = np.arange(len(corners))
            if "normals" in mesh.arrays:
                pairing[np.argsort(source_corners)] = np.argsort(corners)
            yield alignment, is_inverted, pairing

    tolerance = source.tolerance + mesh.tolerance
    if alignment := align_in_order(source.points, mesh.points, tolerance):
        if mesh.has_arrays_of(source):
            yield alignment, alignment.is_mirrored, None
        else:
            yield from paired(alignment, alignment.targets, alignment.targets)
    source_places, source_map = source.places
    places, vertex_map = mesh.places
    mirrored = []
    is_chiral = True
    for alignment in find_alignments(source_places, places, tolerance):
        yield from paired(alignment, alignment.targets[source_map], vertex_map)
        is_chiral = is_chiral and alignment.is_mirrored
        if is_chiral:
            mirrored.append(alignment)
    for alignment in mirrored if is_chiral else ():
        yield from paired(alignment, alignment.targets[source_map], vertex_map, is_inverted=True)


def _have_same_normals(
    source: _Mesh, mesh: _Mesh, alignment: Alignment, is_inverted: bool, pairing: Array | None
) -> bool:
    """Equal codes count as equal normals: at a sliver, mere rounding turns the frame in which they are decoded."""
    if "normals" not in mesh.arrays:
        return True
    codes = mesh.arrays.get("normal_codes")
    if pairing is None and not is_inverted and codes and codes == source.arrays.get("normal_codes"):
        return True
    linear = alignment.matrix[:3, :3]
    turned = source.arrays["normals"] @ linear.T / np.linalg.norm(linear[:, 0])
    normals = mesh.arrays["normals"] if pairing is None else mesh.arrays["normals"][pairing]
    signs = (1, -1) if is_inverted else (1,)
    return any(np.abs(sign * turned - normals).max(initial=0) <= _NORMAL_TOLERANCE for sign in signs)
