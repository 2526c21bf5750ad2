"""What ``graph-bo`` believes about one quantity: the loss, or a measure that a trial shows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from naslib_core import Architecture
from naslib_core.typing import Floats
from naslib_optimizers.predictors.gaussian_process import KernelLearner, Posterior

_ODDS, _EVEN = 4.0, 24
"""The log odds of a broad prior against a fine one at first, and the results that even them."""


class Encoder(Protocol):
    """Turns architectures into features, and knows what to believe about them beforehand."""

    weights: Floats

    def learners(self) -> list[KernelLearner]:
        """Return a new learner for each prior, the broadest first."""

    def __call__(self, architectures: Sequence[Architecture]) -> Floats:
        """Return a row for each architecture."""


class Trend(NamedTuple):
    """The normal prior of the slopes along the hints."""

    means: Floats
    variances: Floats


class Model:
    """A Gaussian process on ``scale`` of ``values``, over a pool of candidates.

    A row of features ends in the hints, if there are any. They enter as a linear trend whose slopes
    are integrated out (Rasmussen and Williams, section 2.7). At even odds beforehand they are all
    0, so a hint counts as far as the results bear it out. An architecture that has no value yet
    counts as having its prediction.
    """

    def __init__(
        self,
        values: Mapping[Architecture, float],
        scale: Callable[[Floats], Floats],
        learners: Sequence[KernelLearner],
        trend: Trend,
    ) -> None:
        self._values, self._scale, self._learners, self._trend = values, scale, learners, trend
        self.slopes = trend.means

    def refit(self, tried: Sequence[Architecture], rows: Floats, steps: int, room: int) -> None:
        """Learn the kernel, and start anew with an empty pool and room for so many more trials."""
        known = np.array([a in self._values for a in tried])
        self._width = width = rows.shape[1] - len(self.slopes)
        self.observed = [a for a in tried if a in self._values]
        self._fantasies, self._hints = [0.0] * len(self.observed), rows[known, width:]
        self.update()
        features, waiting = rows[known, :width], [a for a in tried if a not in self._values]
        targets = self.targets - self._hints @ self.slopes
        self._posterior = fitted(self._learners, features, targets, steps, len(waiting) + room)
        self._offered = rows[:0, width:]
        if waiting:
            self.offer(rows[~known])
            self.beliefs()
            for candidate, architecture in enumerate(waiting):
                self.take(candidate, architecture)
            self._posterior.clear()
            self._offered = rows[:0, width:]
            self.update()

    def update(self) -> None:
        """Read the values anew, since each new one may move all of the ``targets``."""
        self._raw = np.array([self._values.get(a, np.nan) for a in self.observed])
        self.targets, finished = np.array(self._fantasies), ~np.isnan(self._raw)
        self.targets[finished] = self._scale(self._raw[finished])

    def offer(self, rows: Floats) -> None:
        """Add candidates to the pool."""
        self._posterior.offer(rows[:, : self._width])
        self._offered = np.concatenate([self._offered, rows[:, self._width :]])

    def take(self, candidate: int, architecture: Architecture) -> None:
        """Count a candidate as tried, with the mean that ``beliefs`` last gave it."""
        self._posterior.observe(candidate)
        self.observed.append(architecture)
        self._fantasies.append(self._means[candidate])
        self._hints = np.concatenate([self._hints, self._offered[candidate, None]])

    def beliefs(self) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation of each candidate's target, with noise."""
        if not len(self.slopes):
            self._means, spreads = self._posterior.beliefs(self.targets)
            return self._means, spreads
        columns = np.column_stack([self.targets, self._hints])
        white, (priors, variances) = self._posterior.whitened(columns), self._trend
        precision = white[:, 1:].T @ white[:, 1:] + np.diag(1 / variances)
        covariance = np.linalg.inv(precision)
        slopes = covariance @ (white[:, 0] @ white[:, 1:] + priors / variances)
        # The odds against slopes of exactly 0 are the prior's density there over the posterior's.
        evidence = slopes @ precision @ slopes - priors @ (priors / variances)
        evidence -= np.linalg.slogdet(precision)[1] + np.log(variances).sum()
        useful = (1 + np.tanh(evidence / 4)) / 2
        self.slopes = useful * slopes
        covariance = useful * (covariance + (1 - useful) * np.outer(slopes, slopes))
        means, spreads = self._posterior.beliefs(columns)
        unexplained = self._offered - means[:, 1:]
        self._means = means[:, 0] + unexplained @ self.slopes
        return self._means, np.sqrt(
            spreads**2 + (unexplained @ covariance * unexplained).sum(axis=1)
        )

    def smoothed(self) -> Floats:
        """Return the posterior means of the ``observed``: their targets without the noise."""
        errors = self._posterior.errors(self.targets - self._hints @ self.slopes)
        return np.asarray(self.targets - errors)

    def to_values(self, targets: Floats) -> Floats:
        """Return what targets stand for, going by the finite values so far."""
        known = np.isfinite(self._raw)
        return _along(targets, self.targets[known], self._raw[known])

    def to_targets(self, values: Floats) -> Floats:
        """Invert ``to_values``."""
        known = np.isfinite(self._raw)
        return _along(values, self._raw[known], self.targets[known])


def fitted(
    learners: Sequence[KernelLearner], features: Floats, targets: Floats, steps: int, room: int
) -> Posterior:
    """Let the learners learn, and return the posterior that explains the targets best."""
    posteriors, costs, handicap = [], [], _ODDS * max(1 - len(targets) / _EVEN, -0.5)
    for place, learner in enumerate(learners):
        learner.learn(features, targets, steps)
        posteriors.append(Posterior(learner.kernel(), features, room))
        prior = handicap * place + learner.theta @ learner.theta / 2
        costs.append(posteriors[-1].surprise(targets) + prior)
    return posteriors[int(np.argmin(costs))]


def _along(points: Floats, xs: Floats, ys: Floats) -> Floats:
    """Interpolate a rising curve, and go on beyond each end with the slope of its last third."""
    xs, firsts = np.unique(xs, return_index=True)
    if len(xs) < 2:
        return np.asarray(points - xs.sum() + ys[firsts].sum())
    ys, third = ys[firsts], max(len(xs) // 3, 1)
    low, high = ((ys[i] - ys[j]) / (xs[i] - xs[j]) for i, j in ((0, third), (-1, -1 - third)))
    beyond = low * np.minimum(points - xs[0], 0) + high * np.maximum(points - xs[-1], 0)
    return np.asarray(np.interp(points, xs, ys) + beyond)
