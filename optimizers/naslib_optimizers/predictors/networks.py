"""Small perceptrons in numpy, trained side by side as one array."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from naslib_core.typing import Floats

Singles = NDArray[np.float32]

_BATCH = 32


class Adam:
    """Updates one vector of weights in place. Its betas are 0.9 and 0.99, for short trainings."""

    def __init__(self, weights: Singles) -> None:
        self._weights, self._steps = weights, 0
        self._mean, self._square = np.zeros((2, len(weights)), dtype=np.float32)

    def step(self, gradient: Singles, rate: float) -> None:
        """Take one step."""
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        size = rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        self._weights -= size * self._mean / (np.sqrt(self._square) + 1e-8)


class Perceptrons:
    """``members`` regression networks with ReLU layers of these ``widths``, the input's first."""

    def __init__(self, widths: Sequence[int], members: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._members = members
        self._shapes = [
            (members, rows, leaving)
            for entering, leaving in itertools.pairwise([*widths, 1])
            for rows in (entering, 1)
        ]
        self._flat = np.zeros(sum(np.prod(shape) for shape in self._shapes), dtype=np.float32)
        self.layers = self._views(self._flat)
        for weights, _ in self.layers:
            limit = np.sqrt(6 / (weights.shape[1] + weights.shape[2]))
            weights[:] = rng.uniform(-limit, limit, weights.shape)

    def _views(self, flat: Singles) -> list[tuple[Singles, Singles]]:
        """Return each layer's weights and biases within one vector, which Adam updates whole."""
        parts = np.split(flat, np.cumsum([np.prod(shape) for shape in self._shapes[:-1]]))
        views = [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))

    def _forward(self, inputs: Singles) -> list[Singles]:
        states = [inputs]
        for number, (weights, biases) in enumerate(self.layers, start=1):
            state = states[-1] @ weights
            state += biases
            states.append(state if number == len(self.layers) else np.maximum(state, 0, out=state))
        return states

    def __call__(self, inputs: Floats) -> Floats:
        """Return each member's predictions, as a row."""
        pieces = np.array_split(inputs.astype(np.float32), len(inputs) // 1024 + 1)
        return np.hstack([self._forward(piece)[-1][:, :, 0] for piece in pieces], dtype=np.float64)

    def fit(
        self, inputs: Floats, targets: Floats, *, steps: int, rate: float, robust: bool
    ) -> None:
        """Run Adam on the absolute error if ``robust``, else on the squared error."""
        rows, wanted = inputs.astype(np.float32), targets.astype(np.float32)[:, None]
        gradient, adam = np.zeros_like(self._flat), Adam(self._flat)
        layers = list(zip(self.layers, self._views(gradient), strict=True))

        batches = self._rng.integers(len(rows), size=(steps, self._members, _BATCH))
        for batch in batches:
            states = self._forward(rows[batch])
            error = states.pop() - wanted[batch]
            error = (np.sign(error) if robust else error) / _BATCH
            for (weights, _), (by_weights, by_biases) in reversed(layers):
                state = states.pop()
                np.matmul(state.swapaxes(1, 2), error, out=by_weights)
                np.add.reduce(error, axis=1, keepdims=True, out=by_biases)
                if states:
                    error = error @ weights.swapaxes(1, 2)
                    error *= state > 0
            adam.step(gradient, rate)
