"""The pictures of Segment and Segment Image: python scripts/pictures/segmentation.py"""

from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.drawing.colors import label_palette
from eigenmesh.core.geometry import samples

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"


def landscape() -> Array:
    """Sky, sun, hills, grass and a tree, each with a grain of its own."""
    (y, x), rng = np.mgrid[:280, :400] / 280, np.random.default_rng(0)
    pixels = np.array([0.35, 0.55, 0.9]) + y[..., None] * [0.7, 0.5, 0.1]
    layers = [
        (np.hypot(x - 1.15, y - 0.2) < 0.1, (1, 0.9, 0.5), 0.0, 1),
        (y > 0.48 + 0.08 * np.sin(5 * x) + 0.03 * np.sin(13 * x), (0.42, 0.42, 0.52), 0.03, 3),
        (y > 0.72 + 0.04 * np.sin(3 * x + 2), (0.5, 0.62, 0.25), 0.06, (2, 0.5)),
        ((np.abs(x - 0.4) < 0.035) & (y > 0.4) & (y < 0.88), (0.35, 0.22, 0.12), 0.03, (4, 0.5)),
        (np.hypot(x - 0.4, y - 0.35) < 0.22 + 0.015 * np.sin(40 * x) * np.sin(35 * y), (0.15, 0.38, 0.18), 0.07, 1.5),
    ]
    for mask, color, strength, size in layers:
        grain = gaussian_filter(rng.normal(size=x.shape), size)
        pixels[mask] = np.add(color, strength / grain.std() * grain[mask, None])
    return np.round(255 * pixels.clip(0, 1)).astype(np.uint8)


def main() -> None:
    vertices, faces = samples.creature(150)
    surface, view = em.Surface(vertices, faces), em.View.of(vertices, direction=(0.5, -1, 0.3))
    drawing, tiles = em.Drawing(vertices, faces, size=300, view=view), []
    for parts in (3, 7, 0):
        result = em.segment(surface, parts=parts)
        caption = f"{result.parts} parts" + ("" if parts else ", chosen automatically")
        tiles.append(em.Tile(drawing.paint(face_colors=em.color_labels(result.labels)), caption))
    colors = em.color_labels(em.segment(em.Surface(vertices)).labels)
    tiles.append(em.Tile(em.render(vertices, None, colors=colors, size=300, view=view), "The bare points"))
    em.save_sheet(IMAGES / "segment.png", tiles, columns=4, compact=True)

    pixels = landscape()
    cut = em.segment_image(pixels, overlay=True)
    tiles = [
        em.Tile(pixels, "Picture"),
        em.Tile(cut.overlay, "Overlay"),
        em.Tile(label_palette(cut.parts)[cut.labels], "Labels"),
    ]
    em.save_sheet(IMAGES / "segment-image.png", tiles, columns=3, compact=True)


if __name__ == "__main__":
    main()
