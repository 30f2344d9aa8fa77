"""The last stage of the deep shape-aware descriptor."""

import warnings
from itertools import pairwise
from typing import Self

import numpy as np

from ..arrays import Array
from .projections import principal_axes

CODE_SIZE = 48
_INPUTS = 128
_ENCODER = (112, 80, CODE_SIZE)
_STEPS, _BATCH = 600, 64
_DECAY = 0.05
_SPREAD = 1.5
"""Of the first input. It reaches well into the bends of tanh, which keeps the strongest axes from drowning the rest."""


class Autoencoder:
    """Three tanh layers down to a code of 48 numbers and three back, trained to reproduce their input.

    Training minimises squared reconstruction error plus weight decay by stochastic gradient descent (Adam). The input
    is first turned to its 128 principal axes. That keeps its distances and makes the widest layers ten times smaller.
    """

    mean: Array
    axes: Array
    weights: list[Array]
    """Of the encoder's layers, then the decoder's."""
    biases: list[Array]

    def fit(self, rows: Array) -> Self:
        """Learn from (n, d) rows, without labels."""
        from sklearn.neural_network import MLPRegressor

        rows = np.asarray(rows, np.float32)
        self.mean = rows.mean(axis=0)
        axes = principal_axes(rows - self.mean, _INPUTS)
        axes = np.pad(axes, ((0, 0), (0, _INPUTS - axes.shape[1])))
        self.axes = axes * np.float32(_SPREAD / (((rows - self.mean) @ axes[:, 0]).std() + 1e-6))
        inputs = (rows - self.mean) @ self.axes
        batch = min(_BATCH, len(rows))
        network = MLPRegressor(
            hidden_layer_sizes=(*_ENCODER, *_ENCODER[-2::-1]),
            activation="tanh",
            alpha=_DECAY * batch / _INPUTS,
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
            sizes = (_INPUTS, *network.hidden_layer_sizes, _INPUTS)
            network.coefs_ = [np.eye(*pair, dtype=np.float32) for pair in pairwise(sizes)]
            network.intercepts_ = [np.zeros(size, np.float32) for size in sizes[1:]]
            network.set_params(max_iter=max(1, _STEPS * batch // len(rows))).fit(inputs, inputs)
        if any("interrupted" in str(warning.message) for warning in caught):
            raise KeyboardInterrupt  # scikit-learn swallows it, and would leave a half-trained network.
        self.weights, self.biases = network.coefs_, network.intercepts_
        return self

    def transform(self, rows: Array) -> Array:
        """(n, 48) the encoder's last layer."""
        return self._apply((rows - self.mean) @ self.axes, range(len(_ENCODER)))

    def inverse_transform(self, codes: Array) -> Array:
        """(n, d) the rows that the decoder makes of `codes`."""
        last = self._apply(codes, range(len(_ENCODER), len(self.weights) - 1)) @ self.weights[-1] + self.biases[-1]
        return last @ self.axes.T / np.square(self.axes[:, 0]).sum() + self.mean

    def _apply(self, values: Array, layers: range) -> Array:
        for layer in layers:
            values = np.tanh(values @ self.weights[layer] + self.biases[layer])
        return values
