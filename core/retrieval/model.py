"""What is learned from a collection of shapes, and the descriptors that come of it."""

import hashlib
import io
import zlib
from collections.abc import Sequence
from copy import copy
from functools import cache
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Array
from ..errors import InputError
from ..results import report_progress
from ..vectors import unit_rows
from .autoencoder import CODE_SIZE, LAYERS, Autoencoder
from .coding import CODEWORDS, Codebook, partition_bands, relation_matrix
from .duplicates import FINGERPRINT_SIZE, MOMENTS, label_duplicates
from .features import ShapeFeatures
from .pairs import PairPooling, upper_triangle
from .projections import FUSED_SIZE, Fusion
from .proxies import EIGENVALUES

MOST_TRAINING_SHAPES = 3000
"""The fit compares every pair of them."""
BATCH = 256
"""How many shapes' features are in memory at once while a collection is described."""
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
"""One batch of the autoencoder."""
_FEW = 40
"""A codebook made from fewer shapes blows up their small differences, so they borrow the starter model's."""
_EIGENVALUE_OFFSET = 5
"""Added before the logarithm. Eigenvalues are compared by ratio, but a thin joint changes the lowest manyfold."""
_DNA_GAIN = 4
"""Brings unrelated spectra as far apart as unrelated unit vectors."""
_BYTE_ARRAYS, _HALF_ARRAYS = 50_000, 3000
"""Arrays of more numbers than these are stored in 8 and 16 bits, which keeps a model under 0.5 MB."""
_ID_LENGTH = 16


class DeepDescriptor:
    """The deep shape-aware descriptor (Ghodrati and Ben Hamza 2016): signatures, codes, F, and an autoencoder.

    `codewords` is the size of the codebook, and `layers` are the widths of the encoder, of which the last is the
    descriptor's. The number of eigenpairs and of wavelet levels are settings of `extract_features`.
    """

    def __init__(self, codewords: int = CODEWORDS, layers: Sequence[int] = LAYERS) -> None:
        self.codebook = Codebook(codewords)
        self.autoencoder = Autoencoder(layers)

    def fit(self, shapes: Sequence[ShapeFeatures], codebook: Codebook | None = None) -> Self:
        """Learn the autoencoder, and a codebook unless one is given.

        A few shapes are eked out with copies whose areas are disturbed.
        """
        if not len(shapes):
            raise InputError("there is no shape to learn from")
        if codebook is None:
            bands = [partition_bands(shape.coordinates[:, 0], shape.areas) for shape in shapes]
            codebook = copy(self.codebook).fit([shape.signatures for shape in shapes], bands)
        self.codebook = copy(codebook)
        random = np.random.default_rng(0)
        copies = [shapes[i % len(shapes)] for i in range(len(shapes), _LEAST_EXAMPLES)]
        disturbed = [self._relate(shape, shape.areas * random.exponential(1, len(shape.areas))) for shape in copies]
        self.autoencoder.fit(np.vstack([self.relations(shapes), *disturbed]))
        return self

    def relations(self, shapes: Sequence[ShapeFeatures]) -> Array:
        """(n, k (k + 1) / 2) each shape's F as a unit vector, with the signed root taken of each entry."""
        return np.array([self._relate(shape, shape.areas) for shape in shapes])

    def _relate(self, shape: ShapeFeatures, areas: Array) -> Array:
        entries = upper_triangle(relation_matrix(self.codebook.transform(shape.signatures), shape.coordinates, areas))
        return unit_rows(np.sign(entries) * np.sqrt(np.abs(entries))).astype(np.float32)

    def encode(self, relations: Array) -> Array:
        """(n, layers[-1]) the autoencoder's codes of `relations`, scaled to unit length."""
        return unit_rows(self.autoencoder.transform(relations))

    def transform(self, shapes: Sequence[ShapeFeatures]) -> Array:
        """(n, layers[-1]) the descriptors."""
        return self.encode(self.relations(shapes))


class SearchModel:
    """All three descriptors, learned without labels from one shape or more."""

    id: str
    """Descriptors can be compared only if their models have the same id."""

    _stored: bytes

    def __init__(self) -> None:
        self.deep = DeepDescriptor()
        self.pooling = PairPooling()
        self.fusion = Fusion()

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
                has_same_levels = examples[0].signatures.shape[1] == len(starter.deep.codebook.whitening)
                self.deep.fit(examples, starter.deep.codebook if has_same_levels else None)
                self.pooling = copy(starter.pooling)
                self.fusion.fit(*self._views(examples), usual=starter.fusion.mean)
            else:
                self.deep.fit(examples)
                self.pooling.fit(np.array([shape.pairs for shape in examples]))
                self.fusion.fit(*self._views(examples))
        return self._load(self._pack())

    def transform(self, shapes: Sequence[ShapeFeatures]) -> Array:
        """(n,) records of the type `DESCRIPTORS`."""
        records = np.zeros(len(shapes), DESCRIPTORS)
        for start in range(0, len(shapes), BATCH):
            some = shapes[start : start + BATCH]
            part = records[start : start + BATCH]
            spatial, relations, spectra = self._views(some)
            part["fused"] = self.fusion.transform(spatial, relations, spectra)
            part["deep"] = self.deep.encode(relations)
            part["dna"] = _DNA_GAIN * spectra
            part["fingerprint"] = [shape.fingerprint for shape in some]
            part["moments"] = [shape.moments for shape in some]
        return records

    def _views(self, shapes: Sequence[ShapeFeatures]) -> tuple[Array, Array, Array]:
        eigenvalues = np.array([shape.eigenvalues for shape in shapes])
        spectra = np.log(eigenvalues + _EIGENVALUE_OFFSET) / np.float32(np.sqrt(EIGENVALUES))
        return self.pooling.transform(np.array([shape.pairs for shape in shapes])), self.deep.relations(shapes), spectra

    def to_bytes(self) -> bytes:
        """An .npz file of plain arrays. It is the one that the model was read from, since rounding again changes it."""
        return self._stored

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            return cls()._load(data)
        except (BadZipFile, zlib.error, EOFError, OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError("the search model is damaged") from error

    def _stages(self) -> dict[str, object]:
        return vars(self.deep) | {"pooling": self.pooling, "fusion": self.fusion}

    def _pack(self) -> bytes:
        """The largest arrays become whole numbers, with each column's step under `name*`."""
        arrays: dict[str, Array] = {}
        for stage_name, stage in self._stages().items():
            for name, value in vars(stage).items():
                if isinstance(value, list):
                    arrays |= {f"{stage_name}.{name}.{number}": item for number, item in enumerate(value)}
                elif isinstance(value, np.ndarray):
                    arrays[f"{stage_name}.{name}"] = value
        for name, array in list(arrays.items()):
            if array.size > _BYTE_ARRAYS:
                steps = (np.abs(array).max(axis=0) / np.iinfo(np.int8).max + np.finfo(np.float32).tiny).astype("<f4")
                arrays[f"{name}*"] = steps
                arrays[name] = np.rint(array / steps).astype(np.int8)
            else:
                arrays[name] = array.astype("<f2" if array.size > _HALF_ARRAYS else "<f4")
        stream = io.BytesIO()
        np.savez_compressed(stream, **arrays)  # type: ignore[arg-type]  # NumPy's stub expects allow_pickle among them.
        return stream.getvalue()

    def _load(self, data: bytes) -> Self:
        digest = hashlib.sha256()
        stages = self._stages()
        lists: dict[tuple[str, str], list[Array]] = {}
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            for key in (key for key in arrays if not key.endswith("*")):
                stage, name, *number = key.split(".")
                value = arrays[key].astype(np.float32) * arrays.get(f"{key}*", 1)
                digest.update(value.tobytes())
                if number:
                    lists.setdefault((stage, name), []).append(value)
                    value = lists[stage, name]
                setattr(stages[stage], name, value)
        self.id = digest.hexdigest()[:_ID_LENGTH]
        self._stored = data
        return self


@cache
def starter_model() -> SearchModel:
    """Learned from generated shapes. It serves where there is no library, and until a library has its own."""
    return SearchModel.from_bytes(STARTER.read_bytes())
