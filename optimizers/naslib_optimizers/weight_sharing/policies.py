"""What decides which part of a supernet is trained, and learns from validation batches."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from naslib_core import Architecture, Metric, Space
from naslib_core.benchmark.trainer import Subnet, Supernet
from naslib_core.typing import Floats
from naslib_optimizers.weight_sharing.adam import Adam
from naslib_optimizers.weight_sharing.controller import Controller
from naslib_optimizers.weight_sharing.derivatives import unrolled_gradient
from naslib_optimizers.weight_sharing.mixers import Dirichlet, Gumbel, Softmax
from naslib_optimizers.weight_sharing.settings import Settings

_BASELINE_DECAY = 0.99


class Policy(ABC):
    """A distribution over subnets."""

    def __init__(
        self,
        supernet: Supernet,
        space: Space,
        metric: Metric,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.supernet, self.space, self.metric = supernet, space, metric
        self.settings, self.rng = settings, rng
        self.setup()

    def setup(self) -> None:  # noqa: B027 - optional
        """Prepare a search."""

    def learn(self, train: object, progress: float) -> None:  # noqa: B027 - optional
        """Improve the distribution. ``train`` is the batch that the weights will see next."""

    def subnet(self, progress: float) -> Subnet:
        """Draw what to train."""
        return self.candidate()

    @abstractmethod
    def candidate(self) -> Architecture:
        """Draw an architecture of the space."""

    def weights(self) -> Mapping[str, Sequence[float]] | None:
        """Return the preferences, for the report."""
        return None


class Uniform(Policy):
    """The space's own distribution, which never changes."""

    def candidate(self) -> Architecture:
        return self.space.sample(self.rng)


class Relaxed(Policy):
    """Descends the validation loss by the logits of a mixer."""

    def setup(self) -> None:
        self.relaxation = self.supernet.relaxation
        kind = {"softmax": Softmax, "gumbel": Gumbel, "dirichlet": Dirichlet}[self.settings.sampler]
        self.mixer = kind(self.relaxation, self.rng)
        self.logits = 1e-3 * self.rng.standard_normal(self.relaxation.width)
        self._adam = Adam(self.logits, self.settings.architecture_rate, momentum=0.5)

    def learn(self, train: object, progress: float) -> None:
        mixture, backward = self.mixer.draw(self.logits, progress)
        valid = self.supernet.batch("valid")
        if self.settings.order == 2:
            gradient = unrolled_gradient(self.supernet, train, valid, mixture, progress)
        else:
            gradient = self.supernet.gradients(valid, mixture).mixture
        if np.isfinite(gradient).all():
            self._adam.descend(backward(gradient) + self.settings.regularization * self._penalty())

    def _penalty(self) -> Floats:
        """Return the regulariser's gradient."""
        if self.settings.regularizer == "entropy":
            shares, backward = self.mixer.expected(self.logits)
            return backward(np.log(shares + 1e-300))
        return self.logits * (self.settings.regularizer == "l2")

    def subnet(self, progress: float) -> Subnet:
        return self.mixer.draw(self.logits, progress).mixture

    def strongest(self) -> Architecture:
        """Return the architecture with the greatest weights, or the nearest that the space has."""
        return self._nearest(self.mixer.expected(self.logits).mixture)

    def candidate(self) -> Architecture:
        # Dividing by exponential noise makes each option the greatest as often as its share says.
        shares = self.mixer.expected(self.logits).mixture
        return self._nearest(shares / self.rng.exponential(size=len(shares)))

    def _nearest(self, mixture: Floats) -> Architecture:
        return self.space.repair(self.relaxation.architecture(mixture))

    def weights(self) -> Mapping[str, Sequence[float]]:
        return self.relaxation.by_choice(self.mixer.expected(self.logits).mixture)


class Reinforced(Policy):
    """Rewards a controller with its samples' results on one validation batch."""

    def setup(self) -> None:
        self.controller = Controller(self.supernet.relaxation, self.rng)
        self._adam = Adam(self.controller.weights, self.settings.architecture_rate, momentum=0.9)
        self._baseline = self._first = math.nan
        self._rewarded = 0
        self._chances: dict[int, list[Floats]] = {}

    def learn(self, train: object, progress: float) -> None:
        rollout = self.controller.sample()
        for turn in rollout.turns:
            self._chances.setdefault(turn.position, []).append(turn.chances)
        self._rewarded += 1
        path = self.space.repair(rollout.vector)
        reward = self._reward(self.supernet.validate(path, batches=1, start=self._rewarded))
        if self._rewarded == 1:
            self._baseline = reward
        regularizer, strength = self.settings.regularizer, self.settings.regularization
        entropy = strength * (regularizer == "entropy")
        ascent = self.controller.gradient(rollout, reward - self._baseline, entropy)
        self._adam.descend(strength * (regularizer == "l2") * self.controller.weights - ascent)
        self._baseline += (1 - _BASELINE_DECAY) * (reward - self._baseline)

    def _reward(self, value: float) -> float:
        """Return an accuracy as a fraction and, as the paper does, a perplexity's reciprocal."""
        if not value > 0:
            return float(value == 0 and not self.metric.maximize)
        if self.metric.maximize:
            return value / 100 if self.metric.unit == "%" else value
        if math.isnan(self._first):
            self._first = value
        return self._first / value

    def candidate(self) -> Architecture:
        return self.space.repair(self.controller.sample().vector)

    def weights(self) -> Mapping[str, Sequence[float]]:
        """Return the mean probabilities since the last call."""
        chances, self._chances = self._chances, {}
        choices = self.space.choices
        return {choices[p].name: np.mean(chances[p], axis=0).tolist() for p in sorted(chances)}
