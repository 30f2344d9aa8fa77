"""The learned estimator: a small gated perceptron that blends rival normals and then corrects the blend.

scripts/training/normals.py trains it and writes weights.npz.
"""

from functools import cache
from pathlib import Path

import numpy as np

from ..arrays import Array
from .features import CANDIDATE_COUNT, Description

WEIGHTS = Path(__file__).with_name("weights.npz")
BLOCKS = 3


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}


def _layer(name: str, values: Array) -> Array:
    result = _weights()[f"{name}.weight"] @ values
    result += _weights()[f"{name}.bias"][:, None]
    return result


def predict(description: Description, columns: Array) -> Array:
    """The normals (3, len(columns)) of those columns, not yet of unit length."""
    features, candidates, leeway, frame = (array.take(columns, axis=-1) for array in description)
    state = _layer("entry", features)
    for block in range(BLOCKS):
        gated = _layer(f"gate.{block}", state)
        np.maximum(gated, 0, out=gated)
        gated *= _layer(f"value.{block}", state)
        state += _layer(f"merge.{block}", gated)
    values = _layer("exit", state)
    scores, correction = values[:CANDIDATE_COUNT], values[CANDIDATE_COUNT:]
    shares = np.exp((scores - scores.max(axis=0)).clip(-30, 0))
    blend = np.einsum("kc,kic->ic", shares, candidates) / shares.sum(axis=0) + leeway * correction
    return np.einsum("ic,ijc->jc", blend, frame.reshape(3, 3, -1))
