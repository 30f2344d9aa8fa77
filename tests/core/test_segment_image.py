import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import rand_score

from eigenmesh import core as em
from eigenmesh.core.drawing.colors import to_linear


def scene(height=90, noise=0.02):
    """Sky, ground and a disc, with the true part of each pixel."""
    y, x = np.mgrid[:height, : height * 4 // 3] / height
    truth = np.where(np.hypot(y - 0.5, x - 0.5) < 0.22, 2, y > 0.65)
    colors = np.array([[0.6, 0.75, 0.95], [0.1, 0.3, 0.1], [0.85, 0.35, 0.2]])[truth]
    return (colors + np.random.default_rng(0).normal(0, noise, colors.shape)).clip(0, 1), truth


@pytest.mark.parametrize("noise", [0, 0.02, 0.08])
def test_plain_regions_and_their_number_are_found(noise):
    pixels, truth = scene(noise=noise)
    result = em.segment_image(pixels)
    assert result.parts == 3
    assert np.mean(result.labels == truth) > 0.99


@pytest.mark.parametrize(
    "convert",
    [
        lambda pixels: (255 * pixels).astype(np.uint8),
        lambda pixels: (65535 * pixels).astype(">u2"),
        lambda pixels: (1023 * pixels).astype(np.uint16),
        lambda pixels: 255 * pixels,
        lambda pixels: pixels.mean(axis=2),
        lambda pixels: 1000 * pixels.mean(axis=2, keepdims=True) - 300,
        lambda pixels: np.dstack([pixels.mean(axis=2), np.ones(pixels.shape[:2])]),
        lambda pixels: np.dstack([pixels, np.ones(pixels.shape[:2])]).astype(np.float16),
    ],
    ids=["bytes", "16 bits", "10 of 16 bits", "floats to 255", "grey", "depth", "grey and alpha", "half floats"],
)
def test_every_kind_of_pixel_gives_the_same_parts(convert):
    pixels, truth = scene()
    assert np.mean(em.segment_image(convert(pixels), parts=3).labels == truth) > 0.99


def test_bright_linear_light_with_a_sun_gives_the_same_parts():
    pixels, truth = scene()
    light = 40 * to_linear(pixels)
    light[3, 3] = 1e6
    assert np.mean(em.segment_image(light, linear=True, parts=3).labels == truth) > 0.99


def test_colours_under_full_transparency_do_not_count():
    pixels, truth = scene()
    result = em.segment_image(np.dstack([pixels, truth == 2]))
    assert np.mean(result.labels == (truth == 2)) > 0.995


def test_textures_of_the_same_mean_colour_are_told_apart():
    y, x = np.mgrid[:120, :160]
    stripes = 0.5 + 0.3 * np.sin(1.2 * np.where(x < 60, y, x))
    assert rand_score(em.segment_image(stripes, parts=2).labels.ravel(), (x < 60).ravel()) > 0.9


def test_a_large_picture_has_borders_at_its_own_resolution_and_is_left_alone():
    pixels, truth = scene(1000)
    before = pixels.copy()
    result = em.segment_image(pixels, parts=3, overlay=True)
    assert np.count_nonzero(result.labels != truth) < 1500
    assert result.overlay.shape == (*truth.shape, 4)
    assert np.array_equal(pixels, before)


@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 20), st.sampled_from([0, 1]))
def test_tiny_and_blank_pictures_get_as_many_parts_as_can_be_had(height, width, parts, contrast):
    result = em.segment_image(contrast * np.random.default_rng(parts).random((height, width, 3)), parts=parts)
    assert len(np.unique(result.labels)) == result.parts == min(parts, height * width)
    assert bool(result.notes) == (parts > height * width)


def test_a_blank_picture_is_one_part_with_a_note():
    assert "no distinct regions" in em.segment_image(np.full((60, 80, 3), 0.4)).notes[0]


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [(np.zeros((0, 4, 3)), "empty"), (np.zeros((4, 4, 7)), "shape"), ("photo.png", "numbers"), ([[np.nan, 1]], "NaN")],
)
def test_bad_pixels_are_refused_with_the_cause(pixels, cause):
    with pytest.raises(em.InputError, match=cause):
        em.segment_image(pixels)
