"""One shape's descriptor, and the codeword at each of its vertices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from ..arrays import Array
from ..geometry.surface import Surface
from ..results import Result
from .coding import relation_matrix
from .features import extract_features
from .library import Library
from .model import starter_model
from .options import DescribeOptions
from .standins import spectral_standin


@dataclass(frozen=True, eq=False)
class Description(Result):
    values: Array
    """The descriptor: a unit vector of 48 (deep) or 66 (fused) numbers, or 50 eigenvalues at unit area (dna)."""
    model: str
    """The id of the model. Deep and fused descriptors can be compared only within one model."""
    codewords: Array
    """(n,) the nearest codeword at each vertex, or -1 at a loose one."""
    histogram: Array
    """(k,) the codes, pooled by area."""
    relations: Array
    """(k, k) the matrix F."""


def describe(surface: Surface, **options: Any) -> Description:
    """Describe a mesh or cloud, whatever its place, turn, size and meshing; `options` are `DescribeOptions`.

    The deep shape-aware descriptor is Ghodrati and Ben Hamza's (2016), and Shape-DNA is Reuter et al.'s (2006).
    """
    settings = DescribeOptions.of(options)
    model = Library(settings.library).model() if settings.library else starter_model()
    shape, codebook = extract_features(surface), model.deep.codebook
    values = shape.eigenvalues if settings.descriptor == "dna" else model.transform([shape])[0][settings.descriptor]
    codes = codebook.transform(shape.signatures)
    codewords = surface.to_vertices(codebook.predict(_signatures_at_points(surface)), fill=-1)
    relations = relation_matrix(codes, shape.coordinates, shape.areas)
    return Description(values.astype(float), model.id, codewords, codes.T @ shape.areas, relations)


def _signatures_at_points(surface: Surface) -> Array:
    """Blended from the stand-in's nearest points, so that its coarser mesh does not show."""
    standin = spectral_standin(surface)
    places = standin.surface.vertices[standin.surface.point_sources]
    distances, nearest = KDTree(places).query(surface.points, 5)
    weights = np.square(1 / (distances[:, :4] + 1e-9) - 0.999 / (distances[:, 4:] + 1e-9))
    weights /= weights.sum(axis=1, keepdims=True)
    rows = weights.ravel(), nearest[:, :4].ravel(), 4 * np.arange(len(weights) + 1)
    return csr_array(rows, shape=(len(weights), len(places))) @ standin.signatures
