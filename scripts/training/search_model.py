"""Learn the search model that comes with Eigenmesh, from generated shapes. It takes about a minute.

Run it after any change to what `extract_features` measures.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eigenmesh import core as em
from eigenmesh.core.geometry import samples
from eigenmesh.core.retrieval.model import STARTER

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from generated_shapes import assembly, figure


def meshes() -> Iterator[samples.Mesh]:
    random = np.random.default_rng(0)
    for family in range(60):
        yield from (figure(family, member, cells=56) for member in range(3))
    for family in range(40):
        yield from (assembly(family, member) for member in range(3))
    for seed in range(10):
        for vertices, faces in samples.box(), samples.sphere(600), samples.torus(40, 16, random.uniform(0.08, 0.5)):
            yield vertices * np.exp(random.normal(0, 0.5, 3)), faces
        yield samples.creature(48, seed)
        vertices, faces = samples.sheet(20, 20, np.exp(random.normal(0, 0.7)))
        vertices[:, 2] = 0.1 * seed * np.square(vertices - vertices.mean(axis=0)).sum(axis=1)
        yield vertices, faces


if __name__ == "__main__":
    model = em.SearchModel().fit([em.extract_features(em.Surface(*mesh)) for mesh in meshes()])
    STARTER.write_bytes(model.to_bytes())
    print(f"Wrote model {model.id} to {STARTER}")
