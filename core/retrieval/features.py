"""What is measured on a shape once. Models learn from this, so a library refits without reading its sources."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array
from ..geometry.sampling import Samples, sample_farthest_points
from ..geometry.surface import Surface
from ..results import Result, report_progress
from .duplicates import FINGERPRINT_SIZE, MOMENTS, fingerprint, invariant_moments
from .pairs import BINS, RANK, measure_pairs
from .proxies import EIGENVALUES, MODES, SIGNATURE_SIZE, dense_samples, even_samples, spectral_proxy

SAMPLES = 512
_PACKED = {"signatures": (SIGNATURE_SIZE, SAMPLES), "coordinates": (MODES, SAMPLES), "pairs": (RANK, BINS)}
_RECORD = np.dtype(
    [
        ("eigenvalues", "<f4", EIGENVALUES),
        ("fingerprint", "<f4", FINGERPRINT_SIZE),
        ("moments", "<f4", MOMENTS),
        ("areas", "<f2", SAMPLES),
        *(
            (name, [("low", "<f4"), ("step", "<f4"), ("steps", "u1", size)], rows)
            for name, (rows, size) in _PACKED.items()
        ),
    ]
)


@dataclass(frozen=True, eq=False)
class ShapeFeatures(Result):
    """Measurements of a shape scaled to unit area. None depends on its place, turn, size or handedness."""

    eigenvalues: Array
    """(50,) the lowest eigenvalues after the first zero."""
    signatures: Array
    """(512, 14) logarithms of the wavelet signatures at evenly spread samples."""
    coordinates: Array
    """(512, 12) eigenvectors over eigenvalues there. Distances between the rows are biharmonic distances."""
    areas: Array
    """(512,) the area that each sample stands for."""
    pairs: Array
    """See `measure_pairs`."""
    fingerprint: Array
    """See `duplicates.fingerprint`."""
    moments: Array
    """The `invariant_moments` of the area, which tell proportions finely and hardly depend on the mesh."""

    def to_bytes(self) -> bytes:
        """26 kB, with each row of the large arrays rounded to 256 levels."""
        record = np.zeros((), _RECORD)
        for name in "eigenvalues", "fingerprint", "moments", "areas":
            record[name] = getattr(self, name)
        for name, rows in zip(_PACKED, (self.signatures.T, self.coordinates.T, self.pairs), strict=True):
            low, step = rows.min(axis=1), np.maximum(np.ptp(rows, axis=1) / 255, 1e-20)
            record[name]["low"], record[name]["step"] = low, step
            record[name]["steps"] = np.rint((rows - low[:, None]) / step[:, None])
        return record.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        record = np.frombuffer(data, _RECORD)[0]
        signatures, coordinates, pairs = (
            rows["steps"] * rows["step"][:, None] + rows["low"][:, None] for rows in (record[name] for name in _PACKED)
        )
        areas = record["areas"].astype(np.float32)
        return cls(
            record["eigenvalues"], signatures.T, coordinates.T, areas, pairs, record["fingerprint"], record["moments"]
        )


def extract_features(surface: Surface) -> ShapeFeatures:
    """Everything that the descriptors need of a mesh or cloud, rounded as a library would store it."""
    return ShapeFeatures.from_bytes(surface.remember("shape features", lambda: _extract(surface).to_bytes()))


def _extract(surface: Surface) -> ShapeFeatures:
    report_progress("Describing the shape")
    proxy = spectral_proxy(surface)
    size = np.sqrt(proxy.surface.area if surface.is_cloud else surface.area)
    samples = even_samples(surface)
    pairs = measure_pairs(Samples(samples.points / size, samples.normals, samples.weights))
    points = proxy.surface.points / np.sqrt(proxy.surface.area)
    start = np.argsort(np.square(points - proxy.areas @ points).sum(axis=1))[::-1]
    # Points that touch in space may be far apart on the surface, so the smoothest modes take the normals' place.
    modes = proxy.coordinates[start, :3]
    spread, chosen = sample_farthest_points(
        Samples(points[start], modes, proxy.areas[start]), SAMPLES, 0.3 / np.abs(modes).max()
    )
    chosen, areas = np.resize(start[chosen], SAMPLES), np.pad(spread.weights, (0, SAMPLES - len(chosen)))
    signatures, coordinates = proxy.signatures[chosen], proxy.coordinates[chosen]
    moments, _ = invariant_moments(dense_samples(surface).points, dense_samples(surface).weights)
    return ShapeFeatures(proxy.eigenvalues, signatures, coordinates, areas, pairs, fingerprint(surface), moments)
