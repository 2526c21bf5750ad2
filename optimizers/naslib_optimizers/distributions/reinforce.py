"""REINFORCE (Williams, Machine Learning 1992), as the NAS benchmarks' papers apply it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

import naslib_core as nas
from naslib_core.space import conditions_of, encodings
from naslib_core.typing import Floats
from naslib_optimizers.given import SingleFidelity

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
_FARTHEST_LOG = 7.0


class Reinforce(SingleFidelity):
    """Draws each choice from a softmax of its own, and follows the policy gradient with Adam.

    The reward is minus the loss, less a moving average that includes the new result. This is the
    policy of NAS-Bench-201 and NATS-Bench, with the latter's learning rate, and not Zoph and Le's
    recurrent controller. The answer is the best architecture seen. A failed training earns the
    worst reward so far. A gradient is taken at the policy that drew the trial; for a given result,
    at the present one.

    A range has a normal distribution with a learned mean and deviation, which the normal's own
    distribution function maps onto its scale, so that it starts uniform. An inactive setting has
    no gradient.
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
        self.ranges = {j: c.range for j, c in enumerate(self.space.choices) if c.range is not None}
        self.active = encodings.Active(self.space) if any(conditions_of(self.space)) else None
        sizes[list(self.ranges)] = 2  # its mean, and the logarithm of its deviation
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
        from scipy.special import ndtr

        drawn = (self.logits + self.rng.gumbel(size=self.logits.shape)).argmax(axis=1)
        for j, values in self.ranges.items():
            drawn[j] = values.from_scale(ndtr(self.rng.normal(*self.normal(j))))
        return list(drawn.tolist())

    def normal(self, position: int) -> tuple[float, float]:
        """Return the mean and the deviation of a range's policy."""
        mean, log_deviation = self.logits[position, :2].tolist()
        return mean, math.exp(min(max(log_deviation, -_FARTHEST_LOG), _FARTHEST_LOG))

    def gradient(self, actions: Sequence[int]) -> Floats:
        """Return the gradient of the logarithm of these values' chance."""
        gradient = -self.policy()
        listed = [0 if j in self.ranges else action for j, action in enumerate(actions)]
        gradient[np.arange(len(actions)), listed] += 1
        for j, values in self.ranges.items():
            edges = values.to_scale([actions[j] - 0.5, actions[j] + 0.5])
            gradient[j, :2] = _cell_gradient(edges, *self.normal(j))
        if self.active is not None:
            gradient *= self.active([tuple(actions)]).T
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


def _cell_gradient(edges: Floats, mean: float, deviation: float) -> tuple[float, float]:
    """Return how the log chance of a cell of the scale follows the mean and the log deviation."""
    from scipy.special import log_ndtr, ndtri

    ends = (ndtri(edges.clip(1e-15, 1 - 1e-15)) - mean) / deviation
    # Mirrored into the lower tail, where the logarithms keep their digits.
    side = -1.0 if ends.sum() > 0 else 1.0
    ends = np.sort(side * ends)
    below, upto = log_ndtr(ends)
    log_chance = upto + math.log(max(-math.expm1(below - upto), 1e-300))
    heights = np.exp(-ends * ends / 2 - log_chance) / math.sqrt(2 * math.pi)
    return side * (heights[0] - heights[1]) / deviation, ends[0] * heights[0] - ends[1] * heights[1]
