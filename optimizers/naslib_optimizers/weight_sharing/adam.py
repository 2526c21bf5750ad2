"""Adam (Kingma and Ba, ICLR 2015), for the few numbers that describe architectures."""

from __future__ import annotations

from typing import Any

import numpy as np

from naslib_core.typing import Floats


class Adam:
    """Changes ``values`` in place."""

    def __init__(self, values: Floats, rate: float, momentum: float, epsilon: float = 1e-8) -> None:
        self._epsilon = epsilon
        self._values, self._rate, self._momentum = values, rate, momentum
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)
        self._steps = 0

    @staticmethod
    def of(values: Floats, config: Any) -> Adam:
        """Return the Adam that a method's settings describe."""
        rate, momentum = config.architecture_rate, config.architecture_momentum
        return Adam(values, rate, momentum, config.architecture_epsilon)

    def descend(self, gradient: Floats) -> None:
        """Take one step."""
        self._steps += 1
        self._mean += (1 - self._momentum) * (gradient - self._mean)
        self._square += 0.001 * (gradient**2 - self._square)
        mean = self._mean / (1 - self._momentum**self._steps)
        square = self._square / (1 - 0.999**self._steps)
        self._values -= self._rate * mean / (np.sqrt(square) + self._epsilon)
