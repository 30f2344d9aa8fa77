"""The picture of Denoise: python scripts/pictures/denoising.py"""

from pathlib import Path

import numpy as np

from eigenmesh import core as em
from eigenmesh.core.geometry import samples

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"


def twisted_block() -> samples.Mesh:
    vertices, faces = samples.box(26)
    x, y, z = vertices.T
    flat = (x + 1j * y) * np.exp(0.45j * z) * (0.75 + 0.25 * np.abs(z))
    return np.column_stack([flat.real, flat.imag, z]), faces


def fluted_ball() -> samples.Mesh:
    vertices, faces = samples.sphere(9000)
    x, y, z = vertices.T
    return vertices * (1 + 0.035 * (1 - z**2) * np.sin(14 * np.arctan2(y, x) + 6 * z))[:, None], faces


def main() -> None:
    tiles = []
    for clean, faces in (twisted_block(), fluted_ball()):
        surface, view = em.Surface(clean, faces), em.View.of(clean)
        heights = np.random.default_rng(0).normal(0, 0.25 * surface.halfedge_lengths.mean(), (len(clean), 1))
        noisy = em.Surface(surface.displace(heights * surface.normals), faces)
        shapes = {
            "Noisy": noisy.vertices,
            "Smooth": em.smooth(noisy).vertices,
            "Denoise": em.denoise(noisy).vertices,
            "Before the noise": clean,
        }
        for caption, vertices in shapes.items():
            tiles.append(em.Tile(em.render(vertices, faces, view=view, size=185, flat=True), caption))
    em.save_sheet(IMAGES / "denoise.png", tiles, compact=True)


if __name__ == "__main__":
    main()
