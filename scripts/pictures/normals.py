"""The pictures of the tools for point clouds: python scripts/pictures/normals.py"""

from pathlib import Path

import numpy as np

from eigenmesh import core as em
from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples, scanners, scenes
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
    creature = samples.creature(100)
    animal = sample_by_area(*creature, 30_000).points
    table = scenes.join(
        [
            scenes.stand(samples.box(), (0, 0, -0.02), (0.55, 0.4, 0.02)),
            scenes.stand(creature, (-0.05, 0.03, 0), 0.3),
            scenes.stand(samples.box(), (0.17, -0.08, 0), 0.09, 0.4),
        ]
    )
    points = scanners.depth_camera(table, 0.8 * np.array(DIRECTION), (0, 0, 0.1)).points
    plain, result = em.estimate_normals(points, method="pca", neighbors=30), em.estimate_normals(points)
    doubt = np.outer(1 - result.confidence, [0.1, -0.55, -0.68]) + np.array([0.8, 0.8, 0.78])
    tiles = [
        tile(points, "A plane fit to 30 neighbours", points, plain.normals),
        tile(points, "The default", points, result.normals),
        tile(points, "Low confidence in red", points, result.normals, doubt),
    ]
    em.save_sheet(IMAGES / "normals.png", tiles, columns=3, compact=True)

    dirty = np.vstack([animal, animal[::60] + random.normal(0, 0.12, (500, 3))])
    found, normals = (
        em.find_outliers(dirty).outliers,
        em.estimate_normals(dirty, orient="direction", direction=DIRECTION).normals,
    )
    kept = em.thin_points(dirty[~found], 0.05).kept
    colors = np.where(found[:, None], [0.9, 0.25, 0.1], [0.8, 0.8, 0.78])
    tiles = [
        tile(dirty, "Outliers", dirty, normals, colors),
        tile(dirty[~found], "Without them", dirty, normals[~found]),
        tile(dirty[~found][kept], "Thinned", dirty, normals[~found][kept]),
    ]
    em.save_sheet(IMAGES / "outliers.png", tiles, columns=3, compact=True)


if __name__ == "__main__":
    main()
