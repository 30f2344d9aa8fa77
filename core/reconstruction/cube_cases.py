"""The triangles of marching cubes for each pattern of signs, derived so that the mesh is always manifold.

Corner c of a cube lies at (c >> 2, c >> 1 & 1, c & 1). Its edge along `axis` has the number 3 c + axis.
"""

from functools import cache

import numpy as np

from ..arrays import Array

_STEPS = (4, 2, 1)
_MOST_TRIANGLES = 5


def _edge(first: int, second: int) -> int:
    return 3 * min(first, second) + _STEPS.index(first ^ second)


def _cube_faces() -> list[list[int]]:
    """The corners of each face, anticlockwise from outside."""
    faces = []
    for axis in range(3):
        u, v = _STEPS[(axis + 1) % 3], _STEPS[(axis + 2) % 3]
        ring = [0, u, u + v, v]
        faces += [ring[::-1], [corner + _STEPS[axis] for corner in ring]]
    return faces


_FACES = _cube_faces()
_FACE_EDGES = [{_edge(face[k - 1], face[k]) for k in range(4)} for face in _FACES]


def _loops(case: int) -> list[list[int]]:
    """Each run of inside corners on a face is cut off by itself. Both cubes at a face then agree."""
    following = {}
    for face in _FACES:
        inside = [case >> corner & 1 for corner in face]
        for first in range(4):
            if inside[first] and not inside[first - 1]:
                beyond = next(k % 4 for k in range(first, first + 4) if not inside[k % 4])
                following[_edge(face[first - 1], face[first])] = _edge(face[beyond - 1], face[beyond])
    loops = []
    while following:
        loop = [min(following)]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        loops.append(loop)
    return loops


def _fan(loop: list[int]) -> list[tuple[int, int, int]]:
    """A fan with no diagonal in a face of the cube, where the next cube could have the same one."""
    turns = (loop[k:] + loop[:k] for k in range(len(loop)))
    apex, *rim = next(
        turn for turn in turns if not any({turn[0], end} <= edges for end in turn[2:-1] for edges in _FACE_EDGES)
    )
    return [(apex, rim[k], rim[k + 1]) for k in range(len(rim) - 1)]


@cache
def cube_cases() -> tuple[Array, Array]:
    """For each set of inside corners, as bits: (256,) how many triangles it has, and (256, 5, 3) their edges."""
    counts, edges = np.zeros(256, np.int32), np.zeros((256, _MOST_TRIANGLES, 3), np.int32)
    for case in range(1, 255):
        triangles = [triangle for loop in _loops(case) for triangle in _fan(loop)]
        counts[case] = len(triangles)
        edges[case, : len(triangles)] = triangles
    return counts, edges
