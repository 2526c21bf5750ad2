"""Differentiable ways from architecture weights, called logits here, to a supernet's mixture."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from naslib_core.space import Relaxation
from naslib_core.typing import Floats

_HOTTEST, _COLDEST = 10.0, 0.1
_LEAST_CONCENTRATION = 0.05


class Draw(NamedTuple):
    """A mixture, and what turns a gradient by it into one by the logits."""

    mixture: Floats
    backward: Callable[[Floats], Floats]


class Softmax:
    """DARTS: every option at once, by its probability."""

    def __init__(self, relaxation: Relaxation, rng: np.random.Generator) -> None:
        self.relaxation = relaxation
        self.rng = rng

    def expected(self, logits: Floats) -> Draw:
        """Return the mean of ``draw``."""
        return self._softmax(logits, 1.0)

    def draw(self, logits: Floats, progress: float) -> Draw:
        """Return the mixture for one step."""
        return self.expected(logits)

    def _softmax(self, logits: Floats, temperature: float) -> Draw:
        shares, sums = self.relaxation.softmax(logits / temperature), self.relaxation.sums
        return Draw(shares, lambda g: shares * (g - sums(shares * g)) / temperature)

    def _normalised(self, amounts: Floats, slopes: Callable[[], Floats]) -> Draw:
        sums = self.relaxation.sums
        shares = amounts / sums(amounts)
        return Draw(shares, lambda g: (g - sums(shares * g)) / sums(amounts) * slopes())


class Gumbel(Softmax):
    """GDAS: one option forward, and the gradient of a cooling Gumbel softmax backward."""

    def draw(self, logits: Floats, progress: float) -> Draw:
        noisy = logits + self.rng.gumbel(size=len(logits))
        soft = self._softmax(noisy, _HOTTEST + (_COLDEST - _HOTTEST) * progress)
        return Draw((noisy == self.relaxation.maxima(noisy)).astype(float), soft.backward)


class Dirichlet(Softmax):
    """DrNAS: a mixture from the Dirichlet distribution of concentration ``elu(logits) + 1``."""

    def expected(self, logits: Floats) -> Draw:
        concentration, slope = _concentration(logits)
        return self._normalised(concentration, lambda: slope)

    def draw(self, logits: Floats, progress: float) -> Draw:
        from scipy.special import gammaincinv

        # Gamma variables as quantiles: at fixed levels they are smooth in the concentration.
        concentration, slope = _concentration(logits)
        levels = self.rng.uniform(1e-9, 1 - 1e-9, len(logits))

        def slopes() -> Floats:
            step = 1e-5 * concentration
            above, below = (gammaincinv(concentration + s, levels) for s in (step, -step))
            return np.asarray((above - below) / (2 * step) * slope)

        return self._normalised(gammaincinv(concentration, levels), slopes)


def _concentration(logits: Floats) -> tuple[Floats, Floats]:
    """Return it and its derivative. The floor keeps draws from underflowing."""
    slope = np.maximum(np.exp(np.minimum(logits, 0)), _LEAST_CONCENTRATION)
    return slope + np.maximum(logits, 0), slope
