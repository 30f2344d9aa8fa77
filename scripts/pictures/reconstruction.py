"""The picture of Reconstruct: python scripts/pictures/reconstruction.py"""

from pathlib import Path

import numpy as np

from eigenmesh import core as em
from eigenmesh.core.geometry import samples, scanners

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"


def main() -> None:
    scan = scanners.white_noise(scanners.exact_samples(samples.creature(100), 30_000), 0.004)
    view = em.View.of(scan.points, direction=(0.6, -1, 0.45))
    colors = 0.65 + 0.25 * np.sin(3 * scan.points + [0, 2, 4])
    tiles = [em.Tile(em.render(scan.points, None, colors, view=view, size=(300, 290)), "A noisy cloud, no normals")]
    for caption, chosen in ("Its mesh", scan.points[:, 0] < np.inf), ("Half of it, trimmed", scan.points[:, 1] > 0):
        mesh = em.reconstruct(scan.points[chosen])
        picture = em.render(mesh.vertices, mesh.faces, colors[chosen][mesh.sources], view=view, size=(300, 290))
        tiles.append(em.Tile(picture, caption))
    em.save_sheet(IMAGES / "reconstruct.png", tiles, columns=3, compact=True)


if __name__ == "__main__":
    main()
