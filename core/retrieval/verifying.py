"""Checking vertex by vertex that two shapes with the same fingerprint are the same."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..cache import content_key
from ..geometry.congruence import PointSet, align_in_order, find_alignments
from ..geometry.surface import Surface
from ..hashing import mix
from ..vectors import row_angles
from .duplicates import distinct_places, fingerprint, label_duplicates

_TEXT_ROUNDING = 2e-4
"""In radii: that of a small shape written with five or six decimals."""
_FLOAT_ROUNDING, _MOST_ROUNDING = 4 * 2.0**-24, 5e-3
"""Of the distance from the origin, and in radii."""
_ANGLE_TOLERANCE = 0.3
"""In radians. The other diagonal of a bent quad changes the angles at its corners a little."""


class ExactShape:
    """A shape's distinct places and its boundary, which split seams and the order of elements do not change."""

    def __init__(self, surface: Surface) -> None:
        places, point_map = distinct_places(surface)
        self.fingerprint = fingerprint(surface)
        self.places = PointSet(places)
        self.size = self.places.size * surface.scale
        rounding = _FLOAT_ROUNDING * float(np.abs(surface.center).max()) / self.size
        self.tolerance = min(_TEXT_ROUNDING + rounding, _MOST_ROUNDING)
        self.vertex_map = np.where(surface.vertex_map < 0, -1, point_map[surface.vertex_map])
        self.topology = len(surface.vertices), content_key(np.sort(surface.faces, axis=1))
        self.counts = len(places), len(surface.triangles)
        self._vertices = surface.vertices
        self._triangles = np.empty((0, 3), int) if surface.is_cloud else point_map[surface.triangles]

    @cached_property
    def boundary(self) -> Array:
        """(b, 2) the edges that an odd number of triangles use. A hole changes them; another diagonal does not."""
        count = len(self.places.points)
        starts, ends = self._triangles.astype(np.int64), np.roll(self._triangles, 1, axis=1)
        keys, uses = np.unique(np.minimum(starts, ends) * count + np.maximum(starts, ends), return_counts=True)
        edges = np.column_stack(np.divmod(keys[uses % 2 == 1], count))
        return edges[edges[:, 0] != edges[:, 1]]

    def correspondences(self, other: "ExactShape") -> Iterator[Array]:
        """For each way of laying this shape onto the other, the place of the other that each of its own lands on."""
        if len(self.places.points) != len(other.places.points) or len(self.boundary) != len(other.boundary):
            return
        tolerance = self.tolerance + other.tolerance
        wanted = _edge_checksum(other.boundary)
        in_order = align_in_order(self.places, other.places, tolerance)
        for alignments in [in_order] if in_order else [], find_alignments(self.places, other.places, tolerance):
            for alignment in alignments:
                if _edge_checksum(alignment.targets[self.boundary]) == wanted:
                    yield alignment.targets

    def is_same(self, other: "ExactShape") -> bool:
        return self is other or next(self.correspondences(other), None) is not None

    def is_same_in_order(self, other: "ExactShape") -> bool:
        """Whether the faces are the same, and each vertex lands on the one of its index, merged or not."""
        if self.topology != other.topology:
            return False
        tolerance = self.tolerance + other.tolerance
        return align_in_order(PointSet(self._vertices), PointSet(other._vertices), tolerance) is not None


def label_same(shapes: Sequence[ExactShape]) -> Array:
    """(n,) for each shape, the index of one that stands for all with its geometry."""
    labels = label_duplicates(
        np.array([shape.fingerprint for shape in shapes]),
        lambda one, others: np.array([shapes[one].is_same(shapes[other]) for other in others]),
    )
    # Rounding may have merged two vertices of a copy or flattened a sliver, which changes its fingerprint.
    by_topology: dict[object, dict[tuple[int, int], list[int]]] = defaultdict(lambda: defaultdict(list))
    for label in np.unique(labels):
        shape = shapes[label]
        by_count = by_topology[shape.topology]
        earlier = (other for counts, others in by_count.items() if counts != shape.counts for other in others)
        twin = next((other for other in earlier if shape.is_same_in_order(shapes[other])), None)
        if twin is None:
            by_count[shape.counts].append(label)
        else:
            labels[labels == label] = twin
    return labels


def _edge_checksum(edges: Array) -> int:
    ends = np.sort(edges, axis=1).astype(np.uint64)
    return int(mix(mix(ends[:, 0], ends[:, 0]), ends[:, 1]).sum())


class Painted:
    """An `ExactShape` with a label, such as of its material and UV, at each of some `vertices`."""

    def __init__(self, shape: ExactShape, vertices: Array, labels: Array) -> None:
        self.shape = shape
        places = shape.vertex_map[vertices]
        self._places = places[places >= 0].astype(np.uint64)
        self._labels = labels[places >= 0]
        self._given = labels
        self._vertices = vertices
        self.palette = np.unique(self._labels).tobytes()

    def is_same(self, other: "Painted") -> bool:
        """Whether some way of laying it onto the other brings equal labels together. Both need the same `palette`."""
        if len(self.palette) <= self._labels.itemsize:
            return True
        if np.array_equal(self._given, other._given) and self.shape.is_same_in_order(other.shape):
            return True
        wanted, wanted_angles = other._wedges(other._places)
        for targets in self.shape.correspondences(other.shape):
            wedges, angles = self._wedges(targets.astype(np.uint64)[self._places])
            if np.array_equal(wedges, wanted) and np.abs(angles - wanted_angles).max() <= _ANGLE_TOLERANCE:
                return True
        return False

    def _wedges(self, places: Array) -> tuple[Array, Array]:
        """The distinct pairs of a label and a place, and the angle that each spans.

        Two materials that are exchanged may still meet at the same places.
        """
        wedges, members = np.unique(mix(self._labels, places), return_inverse=True)
        return wedges, np.bincount(members, self._angles)

    @cached_property
    def _angles(self) -> Array:
        """The angle at each labelled corner; 0 for a cloud."""
        if not self.shape.counts[1]:
            return np.zeros(len(self._labels))
        places = self.shape.vertex_map[self._vertices]
        corners = self.shape.places.points[places].reshape(-1, 3, 3)
        ahead, behind = ((np.roll(corners, step, axis=1) - corners).reshape(-1, 3) for step in (-1, 1))
        return row_angles(ahead, behind)[places >= 0]
