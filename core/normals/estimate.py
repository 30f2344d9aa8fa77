"""Normals for a point cloud."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ..arrays import Array, as_points
from ..errors import InputError
from ..geometry.knn import BLOCK, find_neighborhoods, over_leaves
from ..geometry.point_tree import SortedCloud, Tree, sort_cloud, thin_out
from ..options import expand_options
from .methods import FEWEST, METHODS, Reach
from .options import MOST_LEARNED, NormalOptions
from .orientation import follow_guide, orient_outward
from .results import Normals
from .scales import build_pyramid
from .table import COLUMNS, SUPPORT, hand_back, record

MOST_IN_RADIUS = 10_000
"""A radius that holds more points than this, on average, is refused: it is almost surely in the wrong unit."""
_GUIDE_POINTS = 130_000
"""Larger clouds are oriented on a sample of about this size, or of one point in sixteen."""
_UNSURE = 0.2


@expand_options()
def estimate_normals(
    points: ArrayLike, *, weights: ArrayLike | None = None, existing: ArrayLike | None = None, settings: NormalOptions
) -> Normals:
    """A unit normal for each of (n, 3) points.

    `orient=True` means "outward" and `orient=False` "none". `weights` (n,), none negative, say how much each point
    counts in the `weighted` method. `existing` (n, 3) are the normals that `orient="existing"` agrees with. Points at
    the same place count once. The plane fit is that of Hoppe et al. (1992), and variation that of Pauly et al. (2002).
    """
    points = as_points(points, "points")
    _refuse_unused(settings, weights, existing)
    present = None if existing is None else as_points(existing, "existing normals")
    if present is not None and present.shape != points.shape:
        raise InputError(f"there are {len(present):,} existing normals for {len(points):,} points")
    cloud = sort_cloud(points)
    if settings.method == "auto":
        settings = replace(settings, method="learned" if len(cloud.tree.points) <= MOST_LEARNED else "robust")
    if weights is not None:
        _weigh(cloud, weights)
    reach = Reach(settings.neighbors, settings.radius / cloud.size)
    table = fit_table(cloud.tree, settings.method, reach)
    lacking = None if present is None else ~present.any(axis=1)
    if settings.orient == "outward" or (lacking is not None and lacking.any()):
        _face_outward(cloud, table, is_guide=settings.method in ("robust", "learned") and not any(reach))
    notes = _describe_shortfalls(settings, table, lacking)
    neighbors = settings.neighbors or min(
        round(float(np.median(table[:: 1 + len(table) // 9999, SUPPORT]))) or FEWEST, len(table)
    )
    slots, axes = cloud.slots, cloud.axes
    del cloud
    normals, (variation, confidence, planarity, linearity) = hand_back(table, slots, axes)
    _face_target(normals, points, settings, present)
    if (unsure := np.count_nonzero(confidence < _UNSURE)) > len(points) / 100:
        notes.append(f"{unsure:,} of {len(points):,} points have low confidence: no plane fits their neighbours")
    return Normals(normals, variation, confidence, planarity, linearity, neighbors, settings.method, notes=tuple(notes))


def fit_table(tree: Tree, method: str, reach: Reach) -> Array:
    """The (m, COLUMNS) table of `records` for the points of a tree."""
    pyramid = [tree] if any(reach) and method != "learned" else build_pyramid(tree)
    table = np.empty((len(tree.points), COLUMNS), np.float32)
    crowd = _crowd(tree, reach.radius) if reach.radius and method != "learned" else reach.neighbors
    block = max(min(2 * BLOCK + 1, 50_000 // crowd), 1) if crowd and method != "learned" else BLOCK

    def work(leaves: Array) -> None:
        record(*METHODS[method](pyramid, leaves, reach), table)

    with threadpool_limits(1, "blas") if method == "learned" else nullcontext():
        over_leaves(work, tree, block, "Fitting planes")
    return table


def _crowd(tree: Tree, radius: float) -> int:
    """About how many points lie within `radius` of a point, from a few leaves."""
    leaves = np.linspace(0, len(tree.starts) - 2, 12).astype(np.int32)
    counts = []
    for leaf in leaves[:, None]:
        neighborhoods = find_neighborhoods(tree, tree, leaf, 1, radius)
        steps = neighborhoods.candidates[: neighborhoods.starts[1], :3] - neighborhoods.own[:3, 0]
        counts.append(np.count_nonzero(np.square(steps).sum(axis=1) <= neighborhoods.own[3, 0]))
        if sum(counts) > MOST_IN_RADIUS * len(leaves):
            raise InputError(
                f"the radius holds about {np.mean(counts):,.0f} points, and the limit is {MOST_IN_RADIUS:,}:"
                " check its unit, or leave it automatic"
            )
    return int(np.mean(counts))


def _refuse_unused(settings: NormalOptions, weights: object, existing: object) -> None:
    if weights is not None and settings.method != "weighted":
        raise InputError(f"weights are only used by the method 'weighted', not {settings.method!r}")
    if (existing is not None) != (settings.orient == "existing"):
        raise InputError("orient='existing' and the array `existing` must be given together")
    for name in ("viewpoint", "direction"):
        if settings.orient != name and getattr(settings, name) != NormalOptions.specs()[name].default:
            raise InputError(f"{name} is only used when orient is {name!r}")


def _weigh(cloud: SortedCloud, weights: ArrayLike) -> None:
    """Give each place the mean weight of its points, scaled so that a typical one is 1."""
    try:
        values = np.asarray(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("weights must be numbers") from error
    if values.shape != cloud.slots.shape:
        raise InputError(f"weights must be one number for each point, shape {cloud.slots.shape}, not {values.shape}")
    if not np.isfinite(values).all() or values.min() < 0 or not values.any():
        raise InputError("weights must be finite, not negative, and not all zero")
    means = np.bincount(cloud.slots, values) / np.bincount(cloud.slots)
    cloud.tree.points[:, 3] = (means / np.median(means[means > 0])).clip(1e-9, 1e9)


def _face_outward(cloud: SortedCloud, table: Array, is_guide: bool) -> None:
    """Orient good normals of a sample, unless the table `is_guide` enough, and let all the others follow them."""
    up, step = cloud.axes[:, 2], min(-(-len(table) // _GUIDE_POINTS), 16)
    if is_guide and step == 1:
        orient_outward(cloud.tree, table, up)
        return
    sample = thin_out(cloud.tree, step)
    guide = table[::step].copy() if is_guide else fit_table(sample, "robust", Reach())
    orient_outward(sample, guide, up)
    follow_guide(cloud.tree, table, sample, guide)


def _face_target(normals: Array, points: Array, settings: NormalOptions, existing: Any) -> None:
    if settings.orient == "viewpoint":
        facing = np.einsum("ij,ij->i", normals, np.subtract(settings.viewpoint, points))
    elif settings.orient == "direction":
        facing = normals @ settings.direction
    elif settings.orient == "existing":
        facing = np.einsum("ij,ij->i", normals, existing)
    else:
        return
    normals *= np.where(facing < 0, -1.0, 1.0)[:, None]


def _describe_shortfalls(settings: NormalOptions, table: Array, lacking: Array | None) -> list[str]:
    notes = []
    if len(table) < max(settings.neighbors, FEWEST + 1):
        notes.append(f"there are too few distinct points for a full neighbourhood, only {len(table)}")
    elif settings.radius and (widened := np.count_nonzero(table[:, SUPPORT] == 0)):
        notes.append(f"the radius holds too few neighbours for {widened:,} points, which use their nearest instead")
    if lacking is not None and lacking.any():
        notes.append(f"{np.count_nonzero(lacking):,} points had no normal to agree with, and face outward")
    return notes
