"""The pictures of shape search, from generated shapes: python scripts/pictures/retrieval.py"""

import sys
from pathlib import Path

from scipy.spatial.transform import Rotation

from eigenmesh import core as em
from eigenmesh.core.geometry import samples

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from generated_shapes import figure

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"


def search() -> None:
    creatures = [samples.creature(cells, seed) for seed, cells in enumerate((80, 36, 60, 48))]
    figures = [figure(family, number, 64) for family in range(500, 512) for number in range(5)]
    meshes = [*creatures, (-2 * creatures[0][0], creatures[0][1]), *figures]
    meshes = [(Rotation.random(None, n).apply(v) if n else v, faces) for n, (v, faces) in enumerate(meshes)]
    index = em.ShapeIndex.of([em.extract_features(em.Surface(*mesh)) for mesh in meshes])
    tiles = []
    for query in 0, 5, 20:
        ranking = index.search(query)
        tiles.append(em.Tile(em.render(*meshes[query], (0.95, 0.6, 0.25), size=190), "Query"))
        for row, score, duplicate in zip(ranking.rows[:5], ranking.scores, ranking.duplicates, strict=False):
            tiles.append(em.Tile(em.render(*meshes[row], size=190), "Duplicate" if duplicate else f"{score:.0%}"))
    em.save_sheet(IMAGES / "search.png", tiles, columns=6, compact=True)


def duplicates() -> None:
    vertices, faces = samples.creature(60)
    spiked = vertices.copy()
    spiked[vertices[:, 2].argmax(), 2] += 0.06 * (vertices.max(axis=0) - vertices.min(axis=0)).max()
    meshes = {
        "Turned": (Rotation.from_euler("xz", (0.5, 2)).apply(vertices), faces),
        "Mirrored": (vertices * (-1, 1, 1), faces[:, ::-1]),
        "One spike": (spiked, faces),
    }
    labels = em.find_duplicates([em.Surface(*mesh) for mesh in [(vertices, faces), *meshes.values()]]).labels
    view = em.View.of(spiked, direction=(0.5, -1, 0.3))
    tiles = [em.Tile(em.render(vertices, faces, (0.95, 0.6, 0.25), view=view, size=260), "Original")]
    for (name, mesh), label in zip(meshes.items(), labels[1:], strict=True):
        pixels = em.render(*mesh, view=em.View.of(mesh[0], direction=(0.5, -1, 0.3)), size=260)
        tiles.append(em.Tile(pixels, f"{name}: {'duplicate' if label == labels[0] else 'another shape'}"))
    em.save_sheet(IMAGES / "duplicates.png", tiles, columns=4, compact=True)


def codewords() -> None:
    tiles = []
    for seed, cells in enumerate((150, 150, 70)):
        vertices, faces = samples.creature(cells, seed)
        colors = em.color_labels(em.describe(em.Surface(vertices, faces)).codewords)
        view = em.View.of(vertices, direction=(0.5, -1, 0.3))
        pixels = em.render(vertices, faces, colors, view=view, size=320)
        tiles.append(em.Tile(pixels, f"Pose {seed + 1}, {len(vertices):,} vertices"))
    em.save_sheet(IMAGES / "codewords.png", tiles, columns=3, compact=True)


if __name__ == "__main__":
    search()
    duplicates()
    codewords()
