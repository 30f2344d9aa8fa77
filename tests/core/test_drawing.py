import io

import numpy as np
import pytest
from PIL import Image

from eigenmesh import core as em
from eigenmesh.core.drawing.colors import color_map, to_linear
from eigenmesh.core.geometry import samples


def test_the_sequential_map_gets_steadily_lighter():
    assert (np.diff(to_linear(color_map(steps=64)) @ [0.2126, 0.7152, 0.0722]) > 0).all()


def test_outliers_do_not_stretch_the_range_but_a_field_without_any_keeps_all_of_it():
    ramp = np.linspace(0, 1, 1000)
    assert em.color_field(ramp)[1:] == (0, 1)
    assert em.color_field([*ramp, 1e9, np.nan])[1:] == pytest.approx((0, 1), abs=0.05)


def test_a_few_values_among_zeros_still_show():
    assert em.color_field([0] * 1000 + [-3], signed=True)[1:] == (-3, 3)


def test_rounding_in_a_constant_field_is_not_shown():
    colors, low, high = em.color_field(2 + 1e-7 * np.arange(10))
    assert low == high
    assert (colors == colors[0]).all()


def test_a_signed_field_is_blue_below_zero_and_red_above():
    below, zero, above = em.color_field([-1, 0, 2], signed=True)[0]
    assert below.argmax() == 2
    assert above.argmax() == 0
    assert np.ptp(zero) < 0.01


def test_labels_get_colours_that_differ():
    colors = em.color_labels(np.arange(12))
    assert min(np.linalg.norm(a - b) for i, a in enumerate(colors) for b in colors[:i]) > 0.1
    assert len(np.unique(em.color_labels(np.arange(1000)), axis=0)) == 1000


@pytest.mark.parametrize("as_cloud", [False, True])
def test_a_sphere_is_a_disc_that_shows_its_near_side_with_z_up(as_cloud):
    vertices, faces = samples.sphere(8000)
    colors = np.column_stack([vertices[:, 2] > 0, vertices[:, 1] > 0.3, vertices[:, 2] < 0]).astype(float)
    view = em.View.of(vertices, direction=(0, -1, 0))
    pixels = em.render(vertices, None if as_cloud else faces, colors, view=view, size=100)
    assert pixels[..., 3].mean() / 255 == pytest.approx(np.pi * 0.46**2, rel=0.08)
    assert (pixels[25, 50, :3].argmax(), pixels[75, 50, :3].argmax()) == (0, 2)
    assert pixels[30:70, 30:70, 1].max() < 60


def test_a_shared_view_keeps_sizes_comparable():
    vertices, faces = samples.box()
    view = em.View.of(vertices, vertices / 2)
    large, small = (em.render(shape, faces, view=view, size=100)[..., 3].sum() for shape in (vertices, vertices / 2))
    assert large / small == pytest.approx(4, rel=0.02)


def test_colours_of_the_wrong_length_are_refused():
    with pytest.raises(em.InputError, match="colours must have shape"):
        em.render(*samples.box(), np.ones((12, 3)))


@pytest.mark.parametrize("compact", [False, True])
def test_a_sheet_holds_its_tiles_on_white(tmp_path, compact):
    tiles = [em.Tile(np.full((50, 80, 3), color, np.uint8), "Tile", (0, 1)) for color in 200 * np.eye(3)]
    em.save_sheet(tmp_path / "sheet.png", tiles, columns=2, title="Title", compact=compact)
    pixels = np.asarray(Image.open(tmp_path / "sheet.png").convert("RGB")).astype(int)
    assert (pixels[0, 0] == 255).all()
    assert [(np.abs(pixels - color).max(axis=2) < 8).sum() for color in 200 * np.eye(3)] == [4000] * 3


def test_a_weight_keeps_its_whole_range():
    assert em.color_field(np.linspace(0, 1, 1000) ** 200)[1:] == (0, 1)


def test_a_picture_shows_itself_in_a_notebook():
    picture = em.render(*samples.box(), size=(40, 30))
    assert np.array_equal(Image.open(io.BytesIO(picture._repr_png_())), picture)
    assert picture[0]._repr_png_() is None
    assert type(picture.max()) is np.uint8


def test_a_stray_point_does_not_shrink_the_picture():
    points = np.random.default_rng(0).random((500, 3))
    assert em.View.of(np.vstack([points, [1e5, 0, 0]])).high == pytest.approx(em.View.of(points).high)
