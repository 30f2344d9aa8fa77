"""Every registered mesh tool, at its defaults, keeps the sweep's invariants on awkward shapes."""

import awkward
import numpy as np
import pytest
import scenes
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from sweeping import invariants
from sweeping.snapshots import furnish

pytestmark = pytest.mark.usefixtures("blender")
TOOLS = invariants.mesh_tools()


def low_poly(random):
    """A rock or a turned part."""
    if random.random() < 0.5:
        heights = np.cumsum(random.uniform(0.05, 1, random.integers(2, 6)))
        profile = [(random.uniform(0.2, 1), height) for height in heights]
        return awkward.lathe(random.integers(3, 9), [(0, heights[0]), *profile, (0, heights[-1])])
    points = random.normal(size=(random.integers(5, 30), 3))
    hull = ConvexHull(points)
    a, b, c = points[hull.simplices.T]
    is_outward = np.sum(np.cross(b - a, c - a) * hull.equations[:, :3], axis=1, keepdims=True) > 0
    return points, np.where(is_outward, hull.simplices, hull.simplices[:, ::-1])


def thin(random):
    """A sheet or a rod."""
    vertices, faces = awkward.box() if random.random() < 0.5 else low_poly(random)
    thickness = 10 ** random.uniform(-3, -1.5)
    return vertices * [1, random.choice([1, thickness]), thickness], faces


def fanned(random):
    make = random.choice([awkward.cylinder, awkward.cone, awkward.disc, awkward.globe])
    vertices, faces = make(random.integers(40, 120))
    return vertices * [1, random.uniform(0.4, 1), 1], faces


def many_pieces(random):
    """Pieces of very different sizes, which cut through one another."""
    pieces = [random.choice([low_poly, thin])(random) for _ in range(12)]
    return awkward.together(*((each * 10 ** random.uniform(-2, 0) + random.random(3), faces) for each, faces in pieces))


def cloud(random):
    """A noisy scan of an ellipsoid."""
    points = random.normal(size=(600, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points * random.uniform(0.5, 1, 3) + random.normal(0, 0.002, points.shape), ()


def add(kind, seed):
    random = np.random.default_rng([seed, *kind.__name__.encode()])
    vertices, faces = kind(random)
    turn = Rotation.from_quat(random.normal(size=4)).as_matrix()
    obj = scenes.add_mesh(10 ** random.uniform(-2, 2) * vertices @ turn, faces, name=f"{kind.__name__} {seed}")
    furnish(obj, random)
    return obj


@pytest.mark.parametrize("kind", [low_poly, thin, fanned, many_pieces, cloud])
@pytest.mark.parametrize("tool", TOOLS)
def test_defaults_do_no_harm(tool, kind):
    objects = [add(kind, seed) for seed in range(1 if kind in (many_pieces, cloud) else 4)]
    scenes.select_only(*objects)
    if not invariants.applies_to(TOOLS[tool], objects):
        pytest.skip("the tool is for another kind of shape")
    violations = invariants.try_tool(TOOLS[tool], objects).violations
    assert not violations, str(violations)
