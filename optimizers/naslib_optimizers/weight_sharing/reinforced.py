"""The sampler of ENAS, which trains a controller by REINFORCE."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from naslib_core import Architecture
from naslib_core.typing import Floats
from naslib_optimizers.weight_sharing.adam import Adam
from naslib_optimizers.weight_sharing.controller import Controller
from naslib_optimizers.weight_sharing.parts import Sampler
from naslib_optimizers.weight_sharing.regularizers import Entropy

_BASELINE_DECAY = 0.99


class Reinforced(Sampler):
    """Rewards a controller with its samples' results on one validation batch each.

    An update averages ``controller_samples`` samples, which are spread evenly over the
    ``controller_interval`` steps on the shared weights before it.
    """

    def setup(self) -> None:
        self.controller = Controller(self.relaxation, self.rng)
        self._adam = Adam.of(self.controller.weights, self.config)
        self._baseline = self._first = math.nan
        self._steps = self._rewarded = 0
        self._ascent = np.zeros_like(self.controller.weights)
        self._chances: dict[int, list[Floats]] = {}

    def learn(self, train: object, progress: float) -> None:
        samples, regularizer = self.config.controller_samples, self.search.regularizer
        entropy = isinstance(regularizer, Entropy)
        self._steps += 1
        while self._rewarded < self._steps * samples // self.config.controller_interval:
            self._ascent += self._sample(self.config.regularization * entropy) / samples
            if self._rewarded % samples == 0:
                weights = self.controller.weights
                penalty = 0.0 if entropy else regularizer.gradient(weights, progress)
                self._adam.descend(penalty - self._ascent)
                self._ascent[:] = 0

    def _sample(self, entropy: float) -> Floats:
        """Try one path, and return the direction in which it moves the controller."""
        rollout = self.controller.sample()
        for turn in rollout.turns:
            self._chances.setdefault(turn.position, []).append(turn.chances)
        self._rewarded += 1
        path = self.space.repair(rollout.vector)
        reward = self._reward(self.supernet.validate(path, batches=1, start=self._rewarded))
        if self._rewarded == 1:
            self._baseline = reward
        advantage = reward - self._baseline
        self._baseline += (1 - _BASELINE_DECAY) * advantage
        return self.controller.gradient(rollout, advantage, entropy)

    def _reward(self, value: float) -> float:
        """Return an accuracy as a fraction and, as the paper does, a perplexity's reciprocal."""
        metric = self.search.trainer.metric
        if not value > 0:
            return float(value == 0 and not metric.maximize)
        if metric.maximize:
            return value / 100 if metric.unit == "%" else value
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
