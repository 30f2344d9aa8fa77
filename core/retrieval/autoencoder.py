"""The last stage of the deep shape-aware descriptor.

It is trained here, since scikit-learn's networks multiply with NumPy, which has no BLAS in Blender.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..linalg.dense import matmul
from .projections import principal_axes

LAYERS = (112, 80, 48)
CODE_SIZE = LAYERS[-1]
_LEAST_INPUTS = 128
"""Principal axes. They hold nearly all the variance of F."""
_STEPS, _BATCH = 600, 64
"""Of gradient descent, whatever the number of rows. They take under a second."""
_RATE, _MOMENTUM, _SQUARE_MOMENTUM, _TINY = 1e-3, 0.9, 0.999, 1e-8
"""Adam's usual settings."""
_DECAY = 0.5
"""Weight decay, against the squared error summed over one row."""
_SPREAD = 1.5
"""Of the first input. It reaches well into the bends of tanh, which keeps the strongest axes from drowning the rest."""
_LEAST_SPREAD = 1e-6


class Autoencoder:
    """Tanh layers of the widths `layers` down to a code, and as many back, trained to reproduce their input.

    Training minimises squared reconstruction error plus weight decay by stochastic gradient descent (Adam). The input
    is first turned to its 128 principal axes, or as many as the widest layer has units. That keeps its distances, and
    makes the outer layers ten times smaller.
    """

    mean: Array
    axes: Array
    weights: list[Array]
    """Of the encoder's layers, then the decoder's."""
    biases: list[Array]

    def __init__(self, layers: Sequence[int] = LAYERS) -> None:
        if not len(layers) or not all(isinstance(width, int | np.integer) and width > 0 for width in layers):
            raise InputError(f"layers must be one or more positive whole numbers, not {layers!r}")
        self.layers = tuple(layers)

    def fit(self, rows: Array, disturbed: Array | None = None) -> Self:
        """Learn from (n, d) rows, without labels.

        Row i of `disturbed` (m, d) is a noisy copy of row i % n. The network learns to restore the clean row from it,
        so that its code drops what the noise changes.
        """
        count = len(rows)
        examples = np.vstack([rows] if disturbed is None else [rows, disturbed]).astype(np.float32)
        self.mean = examples[:count].mean(axis=0)
        examples -= self.mean
        width = max(_LEAST_INPUTS, *self.layers)
        spanning = examples[: max(count, width)]
        axes = principal_axes(spanning, width)
        spread = matmul(spanning, axes[:, 0]).std() + _LEAST_SPREAD
        self.axes = np.pad(axes, ((0, 0), (0, width - axes.shape[1]))) * np.float32(_SPREAD / spread)
        # Layers that start by passing the principal axes on stand in for pretraining them one at a time.
        sizes = (width, *self.layers, *self.layers[-2::-1], width)
        self.weights = [np.eye(*pair, dtype=np.float32) for pair in pairwise(sizes)]
        self.biases = [np.zeros(size, np.float32) for size in sizes[1:]]
        self._descend(matmul(examples, self.axes), count)
        return self

    def _descend(self, inputs: Array, clean_count: int) -> None:
        parameters = self.weights + self.biases
        means = [np.zeros_like(parameter) for parameter in parameters]
        squares = [np.zeros_like(parameter) for parameter in parameters]
        batches = np.random.default_rng(0).integers(len(inputs), size=(_STEPS, _BATCH))
        for step, batch in enumerate(batches, 1):
            gradients = self._gradients(inputs[batch], inputs[batch % clean_count])
            rate = _RATE * (1 - _SQUARE_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
            for parameter, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
                mean += (1 - _MOMENTUM) * (gradient - mean)
                square += (1 - _SQUARE_MOMENTUM) * (gradient * gradient - square)
                parameter -= rate * mean / (np.sqrt(square) + _TINY)

    def _gradients(self, inputs: Array, targets: Array) -> list[Array]:
        """Of the loss by the weights and then the biases, by backpropagation."""
        activations = [inputs]
        for layer in range(len(self.weights)):
            activations.append(self._apply(activations[-1], [layer]))
        errors = (activations.pop() - targets) / len(inputs)
        of_weights: list[Array] = []
        of_biases: list[Array] = []
        for weights, below in zip(self.weights[::-1], activations[::-1], strict=True):
            of_weights.insert(0, matmul(below.T, errors) + _DECAY / inputs.shape[1] * weights)
            of_biases.insert(0, errors.sum(axis=0))
            errors = matmul(errors, weights.T) * (1 - below * below)
        return of_weights + of_biases

    def transform(self, rows: Array) -> Array:
        """(n, layers[-1]) the encoder's last layer."""
        return self._apply(matmul(rows - self.mean, self.axes), range(len(self.layers)))

    def inverse_transform(self, codes: Array) -> Array:
        """(n, d) the rows that the decoder makes of `codes`."""
        outputs = self._apply(codes, range(len(self.layers), len(self.weights)))
        return matmul(outputs, self.axes.T) / np.square(self.axes[:, 0]).sum() + self.mean

    def _apply(self, values: Array, layers: Sequence[int]) -> Array:
        """The last layer of all is linear."""
        for layer in layers:
            values = matmul(values, self.weights[layer]) + self.biases[layer]
            if layer < len(self.weights) - 1:
                values = np.tanh(values)
        return values
