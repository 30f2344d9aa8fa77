"""A small gated perceptron that blends candidate normals, corrects the blend, and judges the result.

scripts/training/normals.py trains it and writes weights.npz.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..arrays import Array
from ..kernels import fast_kernel
from ..linalg.dense import matmul
from ..vectors import column_products
from .network_inputs import CANDIDATE_COUNT, FEATURE_COUNT, Context, NetworkInputs

WEIGHTS = Path(__file__).with_name("weights.npz")
BLOCKS = 3
OUTPUTS = (CANDIDATE_COUNT, 3, 1, 1, 1, 1)
"""The candidates' scores and the correction; then the last four fields of `Prediction`, as logits and logarithms."""
CONFIDENT_DEGREES = 10.0
NOISE_FLOOR = 0.01
"""The least noise that the network tells apart, in k-NN radii of scale 1."""
_LEAST_SCORE = -30.0  # Lower ones would give denormal shares, which are slow.


class Prediction(NamedTuple):
    """Lengths are in k-NN radii of scale 1."""

    normals: Array
    """(3, c) of unit length, in the tree's axes."""
    confidence: Array
    """The probability that the normal is within `CONFIDENT_DEGREES` of the true one."""
    face_is_true: Array
    """The probability that `NetworkInputs.flat_face` is the true surface, and not a step of the sensor's."""
    noise: Array
    """The mean distance of such points from the true surface."""
    height: Array
    """This point's height above the true surface, along the normal."""


def predict(inputs: NetworkInputs, context: Context, columns: Array) -> Prediction:
    """For those `columns` of the inputs."""
    weights = _weights()
    local, shared = np.hsplit(weights["entry.weight"], [FEATURE_COUNT])
    state = matmul(local, inputs.features.take(columns, axis=1))
    state += (weights["entry.bias"] + matmul(shared, context.features))[:, None]
    gated = np.empty_like(state)
    for block in range(BLOCKS):
        gates, values = (matmul(weights[f"{name}.{block}.weight"], state) for name in ("gate", "value"))
        _gate(gates, weights[f"gate.{block}.bias"], values, weights[f"value.{block}.bias"], gated)
        state += matmul(weights[f"merge.{block}.weight"], gated)
    outputs = matmul(weights["exit.weight"], state) + weights["exit.bias"][:, None]
    scores, correction, confidence, face, noise, height = np.split(outputs, np.cumsum(OUTPUTS[:-1]))
    shares = np.exp(np.maximum(scores - scores.max(axis=0), _LEAST_SCORE))
    blend = np.einsum("kc,kic->ic", shares, inputs.candidates.take(columns, axis=2)) / shares.sum(axis=0)
    blend += inputs.leeway[columns] * correction
    normals = np.einsum("ic,ijc->jc", blend, inputs.frame.take(columns, axis=2))
    normals /= np.sqrt(column_products(normals, normals))
    noise = np.exp(noise[0].clip(np.log(NOISE_FLOOR), -np.log(NOISE_FLOOR)))
    return Prediction(normals, expit(confidence[0]), expit(face[0]), noise, noise * height[0])


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}


@fast_kernel
def _gate(gates: Array, gate_bias: Array, values: Array, value_bias: Array, gated: Array) -> None:
    for unit in range(len(gates)):
        for column in range(gates.shape[1]):
            gate = max(gates[unit, column] + gate_bias[unit], np.float32(0))
            gated[unit, column] = gate * (values[unit, column] + value_bias[unit])
