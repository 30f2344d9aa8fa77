"""The pictures of the tools for point clouds: python scripts/pictures/normals.py"""

from pathlib import Path

import numpy as np

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples
from eigenmesh.core.geometry.sampling import sample_by_area

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"
DIRECTION = (0.6, -1, 0.45)


def tile(
    points: Array, caption: str, frame: Array, normals: Array | None = None, colors: Array | None = None
) -> em.Tile:
    view, paint = em.View.of(frame, direction=DIRECTION), {} if colors is None else {"colors": colors}
    return em.Tile(em.render(points, None, normals=normals, view=view, size=(300, 290), **paint), caption)


def main() -> None:
    random = np.random.default_rng(0)
    animal, plinth = (
        sample_by_area(*samples.creature(100), 30_000).points,
        sample_by_area(*samples.box(), 30_000).points,
    )
    clean = np.vstack([animal, plinth * [0.7, 0.42, 0.12] - [0, 0, 0.98]])
    points = clean + random.normal(0, 0.007, clean.shape)
    runs = {
        "pca, 30 neighbours, not oriented": {"method": "pca", "neighbors": 30, "orient": False},
        "pca, 30 neighbours": {"method": "pca", "neighbors": 30},
        "robust": {"method": "robust"},
        "learned (the default)": {},
    }
    tiles = [
        tile(points, name, points, em.estimate_normals(points, **options).normals) for name, options in runs.items()
    ]
    em.save_sheet(IMAGES / "normals.png", tiles, columns=4, compact=True)

    dirty = np.vstack([animal, animal[::60] + random.normal(0, 0.12, (500, 3))])
    found, normals = (
        em.find_outliers(dirty).outliers,
        em.estimate_normals(dirty, orient="direction", direction=DIRECTION).normals,
    )
    colors = np.where(found[:, None], [0.9, 0.25, 0.1], [0.8, 0.8, 0.78])
    tiles = [
        tile(dirty, "Outliers", dirty, normals, colors),
        tile(dirty[~found], "Without them", dirty, normals[~found]),
    ]
    em.save_sheet(IMAGES / "outliers.png", tiles, columns=2, compact=True)


if __name__ == "__main__":
    main()
