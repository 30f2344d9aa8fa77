"""What is learned from a collection of shapes, and the descriptors that come of it."""

import hashlib
import io
from collections.abc import Sequence
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Array
from ..errors import InputError
from ..results import report_progress
from ..vectors import unit_rows
from .autoencoder import CODE_SIZE, Autoencoder
from .coding import Codebook, partition_bands, relation_matrix
from .duplicates import FINGERPRINT_SIZE, MOMENTS, label_duplicates
from .features import ShapeFeatures
from .pairs import PairPooling, upper_triangle
from .projections import FUSED_SIZE, Fusion
from .proxies import EIGENVALUES

MOST_TRAINING_SHAPES = 3000
STARTER = Path(__file__).with_name("starter.npz")
DESCRIPTORS = np.dtype(
    [
        ("fused", "<f4", FUSED_SIZE),
        ("deep", "<f4", CODE_SIZE),
        ("dna", "<f4", EIGENVALUES),
        ("fingerprint", "<f4", FINGERPRINT_SIZE),
        ("moments", "<f4", MOMENTS),
    ]
)
"""One shape's descriptors. In each of the first three, unrelated shapes lie about 1.4 apart."""

_LEAST_EXAMPLES = 64
_FEW = 40
"""A codebook made from fewer shapes blows up their small differences, so they borrow the starter model's."""


class DeepDescriptor:
    """The deep shape-aware descriptor (Ghodrati and Ben Hamza 2016): signatures, codes, F, and an autoencoder."""

    def __init__(self) -> None:
        self.codebook, self.autoencoder = Codebook(), Autoencoder()

    def fit(self, shapes: Sequence[ShapeFeatures], codebook: Codebook | None = None) -> Self:
        """Learn the autoencoder, and a codebook unless one is given.

        A few shapes are eked out with copies whose areas are disturbed.
        """
        bands = [partition_bands(shape.coordinates[:, 0], shape.areas) for shape in shapes]
        self.codebook = copy(codebook) or Codebook().fit([shape.signatures for shape in shapes], bands)
        random = np.random.default_rng(0)
        copies = [shapes[i % len(shapes)] for i in range(len(shapes), _LEAST_EXAMPLES)]
        disturbed = [self._relate(shape, shape.areas * random.exponential(1, len(shape.areas))) for shape in copies]
        self.autoencoder.fit(np.vstack([self.relations(shapes), *disturbed]))
        return self

    def relations(self, shapes: Sequence[ShapeFeatures]) -> Array:
        """(n, 1176) each shape's F as a unit vector, with the signed root taken of each entry."""
        return np.array([self._relate(shape, shape.areas) for shape in shapes])

    def _relate(self, shape: ShapeFeatures, areas: Array) -> Array:
        entries = upper_triangle(relation_matrix(self.codebook.transform(shape.signatures), shape.coordinates, areas))
        return unit_rows(np.sign(entries) * np.sqrt(np.abs(entries))).astype(np.float32)

    def encode(self, relations: Array) -> Array:
        """(n, 48) the autoencoder's codes of `relations`, scaled to unit length."""
        return unit_rows(self.autoencoder.transform(relations))

    def transform(self, shapes: Sequence[ShapeFeatures]) -> Array:
        """(n, 48) the descriptors."""
        return self.encode(self.relations(shapes))


class SearchModel:
    """All three descriptors, learned without labels from one shape or more."""

    id: str
    """Descriptors can be compared only if their models have the same id."""

    def __init__(self) -> None:
        self.deep, self.pooling, self.fusion = DeepDescriptor(), PairPooling(), Fusion()

    def fit(self, shapes: Sequence[ShapeFeatures]) -> Self:
        """Learn from at most 3,000 of the shapes, drawn evenly. Duplicates count once."""
        if not len(shapes):
            raise InputError("there is no shape to learn from")
        report_progress("Learning from the shapes")
        drawn = np.sort(np.random.default_rng(0).permutation(len(shapes))[:MOST_TRAINING_SHAPES])
        examples = [shapes[int(place)] for place in drawn]
        examples = [examples[i] for i in np.unique(label_duplicates(np.array([e.fingerprint for e in examples])))]
        # The matrices are small, and the order of sums must not depend on the number of cores.
        with threadpool_limits(1):
            if len(examples) < _FEW:
                starter = starter_model()
                self.deep.fit(examples, starter.deep.codebook)
                self.pooling = copy(starter.pooling)
                self.fusion.fit(*self._views(examples), usual=starter.fusion.mean)
            else:
                self.deep.fit(examples)
                self.pooling.fit(np.array([shape.pairs for shape in examples]))
                self.fusion.fit(*self._views(examples))
        return self._load(self.to_bytes())

    def transform(self, shapes: Sequence[ShapeFeatures]) -> Array:
        """(n,) records of the type `DESCRIPTORS`."""
        records = np.zeros(len(shapes), DESCRIPTORS)
        for start in range(0, len(shapes), 256):
            some, part = shapes[start : start + 256], records[start : start + 256]
            spatial, relations, spectra = self._views(some)
            part["fused"] = self.fusion.transform(spatial, relations, spectra)
            part["deep"], part["dna"] = self.deep.encode(relations), 4 * spectra
            part["fingerprint"] = [shape.fingerprint for shape in some]
            part["moments"] = [shape.moments for shape in some]
        return records

    def _views(self, shapes: Sequence[ShapeFeatures]) -> tuple[Array, Array, Array]:
        """Eigenvalues are compared by their ratios, except the very lowest, which a thin joint changes manyfold."""
        spectra = np.log(np.array([shape.eigenvalues for shape in shapes]) + 5) / np.float32(np.sqrt(EIGENVALUES))
        return self.pooling.transform(np.array([shape.pairs for shape in shapes])), self.deep.relations(shapes), spectra

    def _stages(self) -> dict[str, Any]:
        return vars(self.deep) | {"pooling": self.pooling, "fusion": self.fusion}

    def to_bytes(self) -> bytes:
        """An .npz file of plain arrays. The largest are whole numbers, with each column's step under `name*`."""
        arrays: dict[str, Any] = {}
        for stage_name, stage in self._stages().items():
            for name, value in vars(stage).items():
                if isinstance(value, list):
                    arrays |= {f"{stage_name}.{name}.{number}": item for number, item in enumerate(value)}
                elif isinstance(value, np.ndarray):
                    arrays[f"{stage_name}.{name}"] = value
        for name, array in list(arrays.items()):
            if array.size > 50_000:
                arrays[f"{name}*"] = steps = (np.abs(array).max(axis=0) / 127 + 1e-20).astype("<f4")
                arrays[name] = np.rint(array / steps).astype(np.int8)
            else:
                arrays[name] = array.astype("<f2" if array.size > 3000 else "<f4")
        stream = io.BytesIO()
        np.savez_compressed(stream, **arrays)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls()._load(data)

    def _load(self, data: bytes) -> Self:
        digest = hashlib.sha256()
        lists: dict[tuple[str, str], list[Array]] = {}
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            for key in (key for key in arrays if not key.endswith("*")):
                stage, name, *number = key.split(".")
                value = arrays[key].astype(np.float32) * arrays.get(f"{key}*", 1)
                digest.update(value.tobytes())
                if number:
                    lists[stage, name] = value = [*lists.get((stage, name), ()), value]
                setattr(self._stages()[stage], name, value)
        self.id = digest.hexdigest()[:16]
        return self


@cache
def starter_model() -> SearchModel:
    """Learned from generated shapes. It serves where there is no library, and until a library has its own."""
    return SearchModel.from_bytes(STARTER.read_bytes())
