"""The pictures of three real scans and their meshes.

python scripts/pictures/scans.py FOLDER    a checkout of PointCloudLibrary/data
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from eigenmesh import core as em

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"
RECIPE = 'step = [{tool = "outliers", remove = true}, {tool = "normals"}, {tool = "denoise"}, {tool = "reconstruct"}]'
SCANS = {
    "object": ("segmentation/mOSD/learn/learn40.pcd", (0.25, -1, 0.3)),
    "room": ("tutorials/room_scan1.pcd", (0.4, -0.7, 1)),
    "terrain": ("terrain/samp31-utm.pcd", (0.5, -1, 0.9)),
}
CAMERA_TO_UPRIGHT = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
CEILING = 1.2  # Metres above the room's scanner. What is higher is not drawn.
SIZE = (460, 330)


def draw(name: str, scan: em.Shape, mesh: em.Shape, direction: tuple[float, ...]) -> None:
    points, vertices, faces = scan.vertices, mesh.vertices, mesh.triangles
    if name == "object":
        points, vertices = points @ CAMERA_TO_UPRIGHT, vertices @ CAMERA_TO_UPRIGHT
    if name == "room":
        points, faces = points[points[:, 2] < CEILING], faces[vertices[faces[:, 0], 2] < CEILING]
    view = em.View.of(np.quantile(vertices, [0.01, 0.99], axis=0), vertices[::50], direction=direction)
    normals = em.estimate_normals(points, method="pca", neighbors=12, orient="direction", direction=direction).normals
    tiles = [
        em.Tile(em.render(points, None, normals=normals, view=view, size=SIZE), f"{len(scan.vertices):,} points"),
        em.Tile(em.render(vertices, faces, view=view, size=SIZE), f"{len(mesh.triangles):,} faces"),
    ]
    em.save_sheet(IMAGES / f"scan-{name}.png", tiles, columns=2, compact=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        recipe = Path(temporary, "mesh.toml")
        recipe.write_text(RECIPE)
        for name, (file, direction) in SCANS.items():
            source, output = Path(sys.argv[1], file), Path(temporary, f"{name}.ply")
            subprocess.run([sys.executable, "-m", "eigenmesh", "run", recipe, source, "-o", output], check=True)
            draw(name, em.read_shape(source), em.read_shape(output), direction)


if __name__ == "__main__":
    main()
