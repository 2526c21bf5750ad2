"""Predictors that need no labels, and pay instead for the first epochs of each training."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

import naslib_core as nas
from naslib_core.typing import Floats

_AT_ONCE = 100
"""So many trainings are under way at most, since real ones hold their weights meanwhile."""


class ShortTraining(nas.Predictor):
    """Trains each architecture once, for up to ``share`` of the epochs."""

    class Config(nas.Config):
        share: Annotated[float, Field(gt=0, le=1)] = 0.25

    def setup(self) -> None:
        ladder = self.problem.fidelities
        self.epochs = [f for f in ladder if f <= self.config.share * ladder[-1]] or [ladder[0]]
        self._found: dict[nas.Architecture, float] = {}

    @abstractmethod
    def guesses(self, architectures: list[nas.Architecture]) -> Floats:
        """Train, and return the predictions."""

    def predict(self, architectures: Sequence[nas.Architecture]) -> Floats:
        new = [a for a in dict.fromkeys(architectures) if a not in self._found]
        for start in range(0, len(new), _AT_ONCE):
            some = new[start : start + _AT_ONCE]
            self._found.update(zip(some, self.guesses(some).tolist(), strict=True))
        return np.array([self._found[architecture] for architecture in architectures])


class EarlyValidation(ShortTraining):
    """The validation loss at the highest fidelity within ``share`` of the top, or at the lowest."""

    needs = ("fidelities",)

    revision = 1

    def guesses(self, architectures: list[nas.Architecture]) -> Floats:
        return np.array([seen.loss for seen in self.evaluate(architectures, self.epochs[-1])])


class Extrapolation(ShortTraining):
    """The posterior mean at the last epoch under parametric curves (Domhan et al., IJCAI 2015).

    Departures, so that any metric serves and no chain has to be run: a curve is one family, not
    a weighted sum; the families are the power law, Weibull's, Morgan-Mercer-Flodin's and the
    inverse logarithm; their shapes come from a grid, and their levels are fitted by least squares.
    With fewer than three epochs to go by, it is the latest loss.
    """

    needs = ("curves",)

    revision = 1

    bibtex = """@inproceedings{domhan2015speeding,
  title = {Speeding Up Automatic Hyperparameter Optimization of Deep Neural Networks by
           Extrapolation of Learning Curves},
  author = {Domhan, Tobias and Springenberg, Jost Tobias and Hutter, Frank},
  booktitle = {International Joint Conference on Artificial Intelligence},
  year = {2015},
}"""

    def guesses(self, architectures: list[nas.Architecture]) -> Floats:
        losses = np.zeros((len(architectures), len(self.epochs)))
        for place, epoch in enumerate(self.epochs):
            alive = np.isfinite(losses).all(axis=1)
            going = [architectures[row] for row in np.flatnonzero(alive).tolist()]
            losses[alive, place] = [o.loss for o in self.evaluate(going, epoch, resume=place > 0)]
        found, alive = np.full(len(losses), np.inf), np.isfinite(losses).all(axis=1)
        found[alive] = extrapolated(losses[alive], self.epochs, self.problem.fidelities[-1])
        return found


def extrapolated(losses: Floats, epochs: Sequence[int], last: int) -> Floats:
    """Return the expected loss at epoch ``last`` of each row of losses at these epochs."""
    if len(epochs) < 3:
        return losses[:, -1]
    shapes = _shapes(np.array([*epochs, last]) / epochs[-1])
    shapes = shapes - shapes[:, :-1].mean(axis=1, keepdims=True)
    seen, ahead = shapes[:, :-1], shapes[:, -1]
    levels = losses.mean(axis=1, keepdims=True)
    size = np.abs(losses - levels).max(axis=1, keepdims=True, initial=0.0) + 1e-300
    centred, squares = (losses - levels) / size, (seen * seen).sum(axis=1)
    slopes = np.maximum(centred @ seen.T / squares, 0)  # a loss is not expected to rise
    misfit = np.maximum((centred * centred).sum(axis=1, keepdims=True) - slopes**2 * squares, 1e-9)
    # The likelihood with level, slope and noise integrated out.
    weights = (misfit / misfit.min(axis=1, keepdims=True)) ** (1 - len(epochs) / 2)
    fall = (weights * slopes) @ ahead / weights.sum(axis=1)
    return np.asarray(levels[:, 0] + size[:, 0] * fall)


def _shapes(times: Floats) -> Floats:
    """Return falling curves, a row each. Time is 1 at the latest epoch that was seen."""
    powers = np.geomspace(0.1, 3, 30)[:, None]
    rates, bends = (g.reshape(-1, 1) for g in np.meshgrid(np.geomspace(1, 30, 10), (0.5, 1, 2)))
    found = np.vstack(
        [
            times**-powers,
            np.exp(-((rates * times) ** bends)),
            1 / (1 + (rates * times) ** bends),
            1 / np.log1p(rates[:10] * times),
        ]
    )
    return np.asarray(found[np.ptp(found[:, :-1], axis=1) > 1e-6])
