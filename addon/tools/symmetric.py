"""Obeying a mesh's X, Y and Z symmetry switches: what is selected is mirrored, and so is the result."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

from ...core.arrays import Array
from ...core.geometry.mirror_maps import MirrorMaps
from ...core.results import Result
from ...core.smoothing.results import Moved
from ..bridge.influence import Influence
from ..processes.client import Job, Progress, remote

R = TypeVar("R", bound=Result)
M = TypeVar("M", bound=Moved)

_SHAPE = ("vertices", "faces", "polygons")


@dataclass(frozen=True, eq=False)
class Mirrored(Generic[R]):
    """A job that also acts on the mirror image of its `influence`."""

    job: Job[R]
    reflections: Array
    influence: Influence

    def with_arguments(self, **arguments: object) -> Self:
        return replace(self, job=self.job.with_arguments(**arguments))

    def steps(self) -> Generator[Progress, None, R]:
        maps: MirrorMaps = yield from Job(remote.find_mirror_maps, self._on_shape()).steps()
        influence = self.influence.mirrored(maps).combined()
        job = self.job.with_arguments(influence=influence)
        result = yield from self._compute(job, maps.pairs(influence))
        if (maps.images < 0).all(axis=1).any():
            result = replace(result, notes=(*result.notes, "Symmetry is on, but no vertex has a mirror image."))
        return result

    def _compute(self, job: Job[R], pairs: Array) -> Generator[Progress, None, R]:
        return (yield from job.steps())

    def _on_shape(self) -> dict[str, object]:
        return {**{key: self.job.arguments.get(key) for key in _SHAPE}, "reflections": self.reflections}


@dataclass(frozen=True, eq=False)
class MirroredMove(Mirrored[M]):
    rebuilds: bool

    def _compute(self, job: Job[M], pairs: Array) -> Generator[Progress, None, M]:
        if "uvs" in job.arguments:  # They are resampled where the vertices end, so the job must know that place.
            return (yield from job.with_arguments(reflections=self.reflections, pairs=pairs).steps())
        moved = yield from job.steps()
        arguments = self._on_shape() | {"moved": moved.vertices, "pairs": pairs, "rebuilds": self.rebuilds}
        even = yield from Job(remote.symmetrize_move, arguments).steps()
        if not even.held_back:
            even = replace(even, notes=moved.notes, held_back=moved.held_back)
        return replace(moved, **vars(even))


class MirroredWeights(Mirrored[R]):
    """For a job that makes its result symmetric itself, given the pairs."""

    def _compute(self, job: Job[R], pairs: Array) -> Generator[Progress, None, R]:
        return (yield from job.with_arguments(mirror_vertices=pairs).steps())
