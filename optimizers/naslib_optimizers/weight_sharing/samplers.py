"""Uniform paths, and differentiable ways from architecture weights (logits) to a mixture."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from naslib_core import Architecture
from naslib_core.benchmark.trainer import Subnet
from naslib_core.errors import InputError
from naslib_core.typing import Floats
from naslib_optimizers.weight_sharing.adam import Adam
from naslib_optimizers.weight_sharing.derivatives import unrolled_gradient
from naslib_optimizers.weight_sharing.parts import Sampler

_HOTTEST, _COLDEST = 10.0, 0.1
_LEAST_CONCENTRATION = 0.05
_REMOVED = -1e4
"""The logit that stands for a removed option. Its softmax is 0 at every temperature."""


class Uniform(Sampler):
    """The space's own distribution, which never changes."""

    def candidate(self) -> Architecture:
        return self.space.sample(self.rng)


class Draw(NamedTuple):
    """A mixture that was made from logits.

    Attributes:
        mixture: The weight of each option.
        backward: Turns a gradient by the mixture into one by the logits.
    """

    mixture: Floats
    backward: Callable[[Floats], Floats]


class Softmax(Sampler):
    """DARTS's sampler, which runs every option at once, and the base of all that have logits.

    Adam descends the validation loss by ``logits``. A subclass overrides ``expected`` for another
    way from logits to a mixture, or ``draw`` for a random one.

    Args:
        search: The method at work, which makes its own parts.
    """

    def setup(self) -> None:
        self.logits = 1e-3 * self.rng.standard_normal(self.relaxation.width + self.extra_logits())
        self._removed = np.zeros(len(self.logits), dtype=bool)
        self._adam = Adam.of(self.logits, self.config)

    def extra_logits(self) -> int:
        """Return how many logits of the sampler's own follow those of the options."""
        return 0

    def expected(self, logits: Floats) -> Draw:
        """Return the mean of ``draw``.

        Args:
            logits: The architecture weights, as ``relaxation`` lays them out.
        """
        return self._softmax(logits, 1.0)

    def draw(self, logits: Floats, progress: float) -> Draw:
        """Return the mixture for one step.

        Args:
            logits: The architecture weights, as ``relaxation`` lays them out.
            progress: The share of the search that is done, from 0 to 1.
        """
        return self.expected(logits)

    def mixture(self, without: Sequence[int] = ()) -> Floats:
        """Return the expected mixture as it is now, in which removed options have weight 0.

        Args:
            without: Entries that get weight 0 too. The others do not make up for them.
        """
        mixture = self._among_kept(self.expected).mixture
        mixture[list(without)] = 0
        return mixture

    def strongest(self) -> Architecture:
        """Return the architecture with the greatest weights, or the nearest that the space has."""
        return self._nearest(self.mixture())

    def remove(self, entries: Sequence[int]) -> None:
        """Take these entries of the mixture out of the search for good."""
        self._removed[list(entries)] = True

    def prune(self, count: int) -> None:
        """Keep this many options of each decision: those with the greatest logits."""
        logits = np.where(self._removed, -np.inf, self.logits)
        for decision in self.relaxation.decisions:
            self.remove((decision.span.start + logits[decision.span].argsort()[:-count]).tolist())

    def learn(self, train: object, progress: float) -> None:
        mixture, backward = self._among_kept(lambda logits: self.draw(logits, progress))
        valid = self.supernet.batch("valid")
        if self.config.order == 2:
            gradient = unrolled_gradient(self.supernet, train, valid, mixture, progress)
        else:
            gradient = self.supernet.gradients(valid, mixture).mixture
        if np.isfinite(gradient).all():
            regularizer = self.search.regularizer
            penalty = regularizer.gradient(self.logits.copy(), progress)
            total = self._checked(backward(gradient), self) + self._checked(penalty, regularizer)
            self._adam.descend(np.where(self._removed, 0.0, total))

    def subnet(self, progress: float) -> Subnet:
        return self._among_kept(lambda logits: self.draw(logits, progress)).mixture

    def candidate(self) -> Architecture:
        # Dividing by exponential noise makes each option the greatest as often as its share says.
        shares = self.mixture()
        return self._nearest(shares / self.rng.exponential(size=len(shares)))

    def weights(self) -> Mapping[str, Sequence[float]]:
        shares = self.mixture()
        return self.relaxation.by_choice(shares / np.maximum(self.relaxation.sums(shares), 1e-300))

    def _among_kept(self, draw: Callable[[Floats], Draw]) -> Draw:
        mixture, backward = draw(np.where(self._removed, _REMOVED, self.logits))
        return Draw(np.where(self._removed[: self.relaxation.width], 0.0, mixture), backward)

    def _checked(self, gradient: Floats, part: object) -> Floats:
        if np.shape(gradient) != self.logits.shape:
            raise InputError(
                f"{type(part).__name__} gave a gradient of shape {np.shape(gradient)}; "
                f"return one number for each of the {len(self.logits)} logits"
            )
        if not np.isfinite(gradient).all():
            raise FloatingPointError(f"{type(part).__name__} gave a gradient that is not finite")
        return gradient

    def _nearest(self, mixture: Floats) -> Architecture:
        return self.space.repair(self.relaxation.architecture(mixture))

    def _softmax(self, logits: Floats, temperature: float) -> Draw:
        shares, sums = self.relaxation.softmax(logits / temperature), self.relaxation.sums
        return Draw(shares, lambda g: shares * (g - sums(shares * g)) / temperature)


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

    def _normalised(self, amounts: Floats, slopes: Callable[[], Floats]) -> Draw:
        sums = self.relaxation.sums
        amounts = np.where(self._removed, 1e-200, amounts)
        shares = amounts / sums(amounts)
        return Draw(shares, lambda g: (g - sums(shares * g)) / sums(amounts) * slopes())


def _concentration(logits: Floats) -> tuple[Floats, Floats]:
    """Return it and its derivative. The floor keeps draws from underflowing."""
    slope = np.maximum(np.exp(np.minimum(logits, 0)), _LEAST_CONCENTRATION)
    return slope + np.maximum(logits, 0), slope
