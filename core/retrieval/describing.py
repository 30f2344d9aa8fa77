"""One shape's descriptor, and the codeword at each of its vertices."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from ..arrays import Array
from ..geometry.surface import Surface
from ..options import expand_options
from .coding import relation_matrix
from .features import extract_features
from .library import Library
from .model import starter_model
from .options import DescribeOptions
from .proxies import spectral_proxy
from .results import Description


@expand_options()
def describe(surface: Surface, *, settings: DescribeOptions) -> Description:
    """Describe a mesh or cloud, whatever its place, turn, size and meshing.

    The deep shape-aware descriptor is Ghodrati and Ben Hamza's (2016), and Shape-DNA is Reuter et al.'s (2006).
    """
    model = Library(settings.library).model() if settings.library else starter_model()
    shape, codebook = extract_features(surface), model.deep.codebook
    values = shape.eigenvalues if settings.descriptor == "dna" else model.transform([shape])[0][settings.descriptor]
    codes = codebook.transform(shape.signatures)
    codewords = surface.to_vertices(codebook.predict(_signatures_at_points(surface)), fill=-1)
    relations = relation_matrix(codes, shape.coordinates, shape.areas)
    return Description(values.astype(float), model.id, codewords, codes.T @ shape.areas, relations)


def _signatures_at_points(surface: Surface) -> Array:
    """Blended from the stand-in's nearest points, so that its coarser mesh does not show."""
    proxy = spectral_proxy(surface)
    places = proxy.surface.vertices[proxy.surface.point_sources]
    distances, nearest = KDTree(places).query(surface.points, 5)
    weights = np.square(1 / (distances[:, :4] + 1e-9) - 0.999 / (distances[:, 4:] + 1e-9))
    weights /= weights.sum(axis=1, keepdims=True)
    rows = weights.ravel(), nearest[:, :4].ravel(), 4 * np.arange(len(weights) + 1)
    return csr_array(rows, shape=(len(weights), len(places))) @ proxy.signatures
