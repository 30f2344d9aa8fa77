"""The pictures of the analysis tools, and the README's overview: python scripts/pictures/analysis.py"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"


def main() -> None:
    vertices, faces = samples.creature(150)
    surface = em.Surface(vertices, faces, np.arange(len(faces)) // 2)
    drawing = em.Drawing(vertices, faces, size=(300, 290), view=em.View.of(vertices, direction=(0.5, -1, 0.3)))
    analysis = em.analyze(surface)
    foot, nose = [np.argmin(vertices @ [-1, 1, 3])], [vertices[:, 0].argmax()]

    def tile(values: Array, caption: str, signed: bool = False, bar: bool = True, bands: int = 0) -> em.Tile:
        colors, low, high = em.color_field(values, signed)
        if bands:
            colors *= 1 - 0.3 * np.sin(np.pi * bands * values / high)[:, None] ** 8
        return em.Tile(drawing.paint(colors), caption, (low, high) if bar else None, signed)

    curvature = em.compute_curvature(surface, radius=0.025)
    geodesic = em.compute_distance(surface, nose).values
    likeness = em.compute_resemblance(surface, foot).values
    parts = em.Tile(drawing.paint(face_colors=em.color_labels(analysis.labels)), "Parts")
    modes = analysis.eigenfunctions.T
    sheets = {
        "overview": [
            tile(curvature.mean, "Curvature", bar=False),
            tile(em.compute_spectrum(surface, 100).vectors[:, 45], "Spectrum", signed=True, bar=False),
            tile(geodesic, "Distance", bar=False, bands=14),
            parts,
        ],
        "analyze": [
            tile(analysis.curvature.mean, "Mean curvature", signed=True),
            tile(modes[0], "Eigenfunction 1", signed=True),
            tile(analysis.signatures["heat"][:, 2], "Heat kernel signature"),
            parts,
        ],
        "curvature": [
            tile(curvature.mean, "Mean", signed=True),
            tile(curvature.gaussian, "Gaussian", signed=True),
            tile(curvature.k1, "Maximum", signed=True),
            tile(curvature.k2, "Minimum", signed=True),
        ],
        "spectrum": [
            tile(em.compute_spectrum(surface, 100).vectors[:, number], f"Eigenfunction {number}", True, bar=False)
            for number in (1, 7, 30, 90)
        ],
        "signatures": [
            *(tile(values[:, 2], name.capitalize()) for name, values in analysis.signatures.items()),
            tile(likeness, "Resemblance to one foot"),
        ],
        "distances": [
            tile(geodesic, "Geodesic, from the nose", bands=14),
            tile(em.compute_distance(surface, nose, method="biharmonic").values, "Biharmonic", bands=14),
            tile(em.compute_distance(surface, vertices[:, 2] < -0.65).values, "Geodesic, from the feet", bands=14),
        ],
    }
    # A palette would show as bands in the overview. Six bits a channel do not, and keep the file small.
    sheets["overview"] = [replace(each, pixels=each.pixels | np.uint8([3, 3, 3, 0])) for each in sheets["overview"]]
    for name, tiles in sheets.items():
        em.save_sheet(IMAGES / f"{name}.png", tiles, compact=name != "overview")


if __name__ == "__main__":
    main()
