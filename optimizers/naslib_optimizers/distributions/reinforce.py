"""REINFORCE (Williams, Machine Learning 1992), as the NAS benchmarks' papers apply it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

import naslib_core as nas
from naslib_core.typing import Floats
from naslib_optimizers.given import SingleFidelity

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


class Reinforce(SingleFidelity):
    """Draws each choice from a softmax of its own, and follows the policy gradient with Adam.

    The reward is minus the loss, less a moving average that includes the new result. This is the
    policy of NAS-Bench-201 and NATS-Bench, with the latter's learning rate, and not Zoph and Le's
    recurrent controller. The answer is the best architecture seen. A failed training earns the
    worst reward so far. A gradient is taken at the policy that drew the trial; for a given result,
    at the present one.
    """

    class Config(nas.Config):
        learning_rate: NonNegativeFloat = nas.component(
            nas.tunable(0.01, low=0.005, high=0.5, log=True), off=0.0
        )
        momentum: Annotated[float, Field(gt=0, lt=1)] = nas.tunable(0.9, low=0.5, high=0.99)
        baseline: bool = nas.component(True, off=False)

    config: Config

    needs = ("choices",)

    revision = 1

    bibtex = """@article{williams1992simple,
  title = {Simple Statistical Gradient-Following Algorithms for Connectionist Reinforcement
           Learning},
  author = {Williams, Ronald J.},
  journal = {Machine Learning},
  volume = {8},
  year = {1992},
}"""

    def setup(self) -> None:
        sizes = np.array([len(choice.values) for choice in self.space.choices])
        self.logits = 1e-3 * self.rng.standard_normal((len(sizes), sizes.max()))
        self.logits[np.arange(sizes.max()) >= sizes[:, None]] = -math.inf
        self.first_moment = np.zeros_like(self.logits)
        self.second_moment = np.zeros_like(self.logits)
        self.updates = 0
        self.average = 0.0
        self.worst = math.inf
        self.gradients: dict[nas.Trial, Floats] = {}

    def policy(self) -> Floats:
        """Return the chances of each choice's values, a row a choice."""
        weights = np.exp(self.logits - self.logits.max(axis=1, keepdims=True))
        chances: Floats = weights / weights.sum(axis=1, keepdims=True)
        return chances

    def draw(self) -> list[int]:
        """Return a value for each choice, drawn from the policy."""
        return list((self.logits + self.rng.gumbel(size=self.logits.shape)).argmax(axis=1).tolist())

    def gradient(self, actions: Sequence[int]) -> Floats:
        """Return the gradient of the logarithm of these values' chance."""
        gradient = -self.policy()
        gradient[np.arange(len(actions)), actions] += 1
        return gradient

    def ask(self) -> nas.Trial:
        actions = self.shortlist.take() or self.draw()
        trial = nas.Trial(self.space.repair(actions))
        self.gradients[trial] = self.gradient(actions)
        return trial

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self.update(self.gradients.pop(trial), observation)

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        self.draw()  # or a search that goes on from its own log would draw the log again
        self.update(self.gradient(architecture), observation)

    def update(self, gradient: Floats, observation: nas.Observation) -> None:
        """Take one step of Adam."""
        config = self.config
        reward = self.worst if observation.failed else -observation.loss
        if reward == math.inf:
            return
        self.worst = min(self.worst, reward)
        self.updates += 1
        self.average += (1 - config.momentum) * (reward - self.average)
        if config.baseline:
            # Rounding must not leave a first advantage, which Adam would blow up to a full step.
            average = self.average / (1 - config.momentum**self.updates)
            reward = reward - average if self.updates > 1 else 0.0
        gradient *= reward
        self.first_moment += (1 - _BETA1) * (gradient - self.first_moment)
        self.second_moment += (1 - _BETA2) * (gradient**2 - self.second_moment)
        scale = np.sqrt(self.second_moment / (1 - _BETA2**self.updates)) + _EPSILON
        self.logits += config.learning_rate / (1 - _BETA1**self.updates) * self.first_moment / scale
