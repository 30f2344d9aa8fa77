"""The last stage of the deep shape-aware descriptor."""

import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .projections import principal_axes

LAYERS = (112, 80, 48)
CODE_SIZE = LAYERS[-1]
_LEAST_INPUTS = 128
"""Principal axes. They hold nearly all the variance of F."""
_STEPS, _BATCH = 600, 64
"""Of gradient descent, whatever the number of rows. They take under a second."""
_DECAY = 0.05
"""Weight decay, against the squared error summed over one row."""
_SPREAD = 1.5
"""Of the first input. It reaches well into the bends of tanh, which keeps the strongest axes from drowning the rest."""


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

    def fit(self, rows: Array) -> Self:
        """Learn from (n, d) rows, without labels."""
        from sklearn.neural_network import MLPRegressor

        rows = np.asarray(rows, np.float32)
        self.mean = rows.mean(axis=0)
        width = max(_LEAST_INPUTS, *self.layers)
        axes = principal_axes(rows - self.mean, width)
        axes = np.pad(axes, ((0, 0), (0, width - axes.shape[1])))
        self.axes = axes * np.float32(_SPREAD / (((rows - self.mean) @ axes[:, 0]).std() + 1e-6))
        inputs = (rows - self.mean) @ self.axes
        batch = min(_BATCH, len(rows))
        network = MLPRegressor(
            hidden_layer_sizes=(*self.layers, *self.layers[-2::-1]),
            activation="tanh",
            alpha=_DECAY * batch / width,
            batch_size=batch,
            n_iter_no_change=_STEPS,
            random_state=0,
            warm_start=True,
            max_iter=1,
        )
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            network.fit(inputs[:batch], inputs[:batch])
            # Layers that start by passing the principal axes on stand in for pretraining them one at a time.
            sizes = (width, *network.hidden_layer_sizes, width)
            network.coefs_ = [np.eye(*pair, dtype=np.float32) for pair in pairwise(sizes)]
            network.intercepts_ = [np.zeros(size, np.float32) for size in sizes[1:]]
            network.set_params(max_iter=max(1, _STEPS * batch // len(rows))).fit(inputs, inputs)
        if any("interrupted" in str(warning.message) for warning in caught):
            raise KeyboardInterrupt  # scikit-learn swallows it, and would leave a half-trained network.
        self.weights = network.coefs_
        self.biases = network.intercepts_
        return self

    def transform(self, rows: Array) -> Array:
        """(n, layers[-1]) the encoder's last layer."""
        return self._apply((rows - self.mean) @ self.axes, range(len(self.layers)))

    def inverse_transform(self, codes: Array) -> Array:
        """(n, d) the rows that the decoder makes of `codes`."""
        hidden = self._apply(codes, range(len(self.layers), len(self.weights) - 1))
        last = hidden @ self.weights[-1] + self.biases[-1]
        return last @ self.axes.T / np.square(self.axes[:, 0]).sum() + self.mean

    def _apply(self, values: Array, layers: range) -> Array:
        for layer in layers:
            values = np.tanh(values @ self.weights[layer] + self.biases[layer])
        return values
