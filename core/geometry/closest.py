"""The place in a triangle that is closest to the origin. Kernels pass corners measured from their query point."""

from ..kernels import inline
from ..vec3 import Vec3, cross, dot, minus, plus, scaled


@inline
def projected_barycentric(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """Of the origin's projection on the plane. A triangle with no area gives NaN."""
    normal = cross(minus(b, a), minus(c, a))
    areas = dot(cross(b, c), normal), dot(cross(c, a), normal), dot(cross(a, b), normal)
    return scaled(areas, 1 / dot(normal, normal))


@inline
def closest_in_triangle(a: Vec3, b: Vec3, c: Vec3, projected: Vec3) -> tuple[Vec3, float]:
    """Its barycentric coordinates and its squared distance, given the `projected_barycentric` ones."""
    if projected[0] >= 0 and projected[1] >= 0 and projected[2] >= 0:
        closest = plus(plus(scaled(a, projected[0]), scaled(b, projected[1])), scaled(c, projected[2]))
        return projected, dot(closest, closest)
    u, to_bc = _closest_on_segment(b, c)
    v, to_ca = _closest_on_segment(c, a)
    w, to_ab = _closest_on_segment(a, b)
    if to_bc <= min(to_ca, to_ab):
        return (0.0, 1 - u, u), to_bc
    if to_ca <= to_ab:
        return (v, 0.0, 1 - v), to_ca
    return (1 - w, w, 0.0), to_ab


@inline
def _closest_on_segment(start: Vec3, end: Vec3) -> tuple[float, float]:
    """The share of the way to it, and its squared distance."""
    along = minus(end, start)
    share = min(max(-dot(start, along) / max(dot(along, along), 1e-300), 0.0), 1.0)
    closest = plus(start, scaled(along, share))
    return share, dot(closest, closest)
