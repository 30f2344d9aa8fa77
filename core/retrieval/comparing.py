"""Questions about a handful of shapes with no library, such as the objects of a scene."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..arrays import Array
from ..cache import Cache, content_key
from ..errors import InputError
from ..geometry.surface import Surface
from ..options import expand_options
from ..results import listener, report_progress
from .duplicates import fingerprint, label_duplicates
from .features import ShapeFeatures, extract_features
from .index import ShapeIndex, note_on_groups, note_on_query, number_by_size
from .options import CompareOptions, GroupOptions
from .results import Ranking, ShapeArrays, Sorting

Shapes = Sequence[Surface | ShapeArrays]
"""One that cannot be used is left out, with a note."""
Measure = TypeVar("Measure", bytes, Array)

_measures = Cache(most_values=4000)
_indexes = Cache(most_values=1)


@expand_options()
def compare_shapes(shapes: Shapes, query: int = 0, *, settings: CompareOptions) -> Ranking:
    """Rank the other shapes by their likeness to `shapes[query]`."""
    features, rows, problems = _measure(shapes, _features)
    if query not in rows:
        raise InputError(problems.get(query, f"there is no shape {query}"))
    place = list(rows).index(query)
    ranking = _index(features, problems).search(place, descriptor=settings.descriptor, rerank=settings.rerank)
    notes = () if ranking.duplicates.any() else note_on_query(ShapeFeatures.from_bytes(features[place]))
    return replace(ranking, rows=rows[ranking.rows], notes=notes + _notes(problems))


@expand_options()
def group_shapes(shapes: Shapes, *, settings: GroupOptions) -> Sorting:
    """Sort shapes into groups of alike ones."""
    count = settings.groups
    features, rows, problems = _measure(shapes, _features)
    labels = np.full(len(shapes), -1)
    labels[rows] = _index(features, problems).groups(groups=count)
    return Sorting(labels, notes=_notes(problems) + note_on_groups(labels, count))


def find_duplicates(shapes: Shapes) -> Sorting:
    """The sets of shapes that have the same geometry, moved, turned, scaled or mirrored."""
    fingerprints, rows, problems = _measure(shapes, fingerprint)
    labels = np.full(len(shapes), -1)
    if fingerprints:
        labels[rows] = number_by_size(label_duplicates(np.array(fingerprints)), least=2)
    return Sorting(labels, notes=_notes(problems))


def _features(surface: Surface) -> bytes:
    token = listener.set(None)  # Progress is counted in shapes here.
    try:
        return extract_features(surface).to_bytes()
    finally:
        listener.reset(token)


def _index(features: list[bytes], problems: dict[int, str]) -> ShapeIndex:
    if len(features) < 2:
        raise InputError(". ".join(["it takes two shapes to compare", *_notes(problems)]))
    key = content_key(np.frombuffer(b"".join(features), np.uint8))
    return _indexes.remember(key, lambda: ShapeIndex.of([ShapeFeatures.from_bytes(data) for data in features]))


def _measure(shapes: Shapes, measure: Callable[[Surface], Measure]) -> tuple[list[Measure], Array, dict[int, str]]:
    """The measures of the usable shapes, their places, and what is wrong with the others."""
    found: dict[int, Measure] = {}
    problems: dict[int, str] = {}
    for place, shape in enumerate(shapes):
        report_progress("Describing shapes", place / len(shapes))
        try:
            found[place] = measure(shape) if isinstance(shape, Surface) else _measure_arrays(shape, measure)
        except InputError as error:
            name = None if isinstance(shape, Surface) else shape.get("name")
            problems[place] = f"{name or f'shape {place}'}: {error}"
    return list(found.values()), np.array(list(found), int), problems


def _measure_arrays(shape: ShapeArrays, measure: Callable[[Surface], Measure]) -> Measure:
    vertices = np.asarray(shape["vertices"])
    faces = np.asarray(shape.get("faces", ()))
    return _measures.remember((measure, content_key(vertices, faces)), lambda: measure(Surface(vertices, faces)))


def _notes(problems: dict[int, str]) -> tuple[str, ...]:
    return tuple(f"Left out {problem}" for problem in problems.values())
