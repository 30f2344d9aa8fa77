"""The learned estimator: a small gated perceptron that blends rival normals and then corrects the blend.

scripts/training/normals.py trains it and writes weights.npz.
"""

from functools import cache
from pathlib import Path

import numpy as np

from ..arrays import Array
from .network_inputs import CANDIDATE_COUNT, Description

WEIGHTS = Path(__file__).with_name("weights.npz")
BLOCKS = 3
_EXACT_QUADRIC = (0.004, 0.02)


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
    features, candidates, leeway, frame, unexplained = (array.take(columns, axis=-1) for array in description[:5])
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
    # The network is good to half a degree. A quadric that fits exactly is better, if it is one over the frame's plane.
    smooth = (unexplained[1] < 0.1) & (candidates[0, 0] > 0.95) & (candidates[2, 0] > 0.95)
    for scale in (1, 0):
        share = (2 - unexplained[scale] / _EXACT_QUADRIC[scale]).clip(0, 1) * smooth
        blend += share * (candidates[2 * scale + 1] - blend)
    return np.einsum("ic,ijc->jc", blend, frame.reshape(3, 3, -1))
