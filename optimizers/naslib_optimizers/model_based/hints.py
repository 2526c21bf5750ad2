"""Guesses at the loss that exist before any training. A ``Model`` finds out what they are worth."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from naslib_core import Architecture, Problem
from naslib_core.typing import Floats
from naslib_optimizers.model_based.history import History
from naslib_optimizers.model_based.model import Encoder, Trend, fitted
from naslib_optimizers.model_based.targets import rank
from naslib_optimizers.predictors.gaussian_process import Posterior
from naslib_optimizers.predictors.scores import Scores

_SLOPE, _SLOPE_VARIANCE = 1.5, 1.5
_STEPS = 10
_FAVOURITES = 20
_MOST_RESULTS = 400
_SCORING_SHARE = 0.03
_CLIMBS = 3


class Evidence(NamedTuple):
    """Architectures, and a column of losses for each thing that judged them."""

    architectures: Sequence[Architecture]
    losses: Floats


def scored(problem: Problem, names: Sequence[str], sample: Sequence[Architecture]) -> Evidence:
    """Return zero-cost scores, negated, for as much of a sample as 3% of the budget pays for."""
    read, rows, before = Scores(problem, names), [], problem.unbilled
    for architecture in sample:
        rows.append(-read([architecture])[0])
        with_one_more = (problem.unbilled - before) * (1 + 1 / len(rows))
        if with_one_more > _SCORING_SHARE * problem.budget.limit:
            break
    return Evidence(sample[: len(rows)], np.array(rows))


class Hints:
    """Fits a Gaussian process to the ranks in each piece of evidence, and predicts with them.

    ``trend`` expects the hints to share a rising slope, and is unsure even of their signs.
    ``favourites`` are the architectures that they like best together, found by a local search.
    """

    def __init__(self, history: History, encoder: Encoder, evidence: Sequence[Evidence]) -> None:
        self._encoder = encoder
        self._fitted = [self._fit(each, history.rng) for each in evidence]
        count = sum(each.losses.shape[1] for each in evidence)
        shares = np.full(count, 1 / max(count, 1))
        self.trend = Trend(_SLOPE * shares, _SLOPE_VARIANCE * shares)
        self.favourites: list[Architecture] = []
        if evidence:
            self._climb(history, evidence)

    def rows(self, architectures: Sequence[Architecture]) -> Floats:
        """Return each architecture's features, followed by its hints."""
        features = self._encoder(architectures)
        hints = [posterior.means(features, targets) for posterior, targets in self._fitted]
        return np.hstack([features, *hints]) if hints else features

    def _fit(self, evidence: Evidence, rng: np.random.Generator) -> tuple[Posterior, Floats]:
        encoder, targets = self._encoder, np.apply_along_axis(rank, 0, evidence.losses)
        order, half = np.argsort(targets.mean(axis=1), kind="stable"), _MOST_RESULTS // 2
        kept = np.append(order[:half], rng.permutation(order[half:])[:half])
        features = encoder([evidence.architectures[i] for i in kept.tolist()])
        targets = targets[kept]
        return fitted(encoder.learners(), features, targets.mean(axis=1), _STEPS, 0), targets

    def _climb(self, history: History, evidence: Sequence[Evidence]) -> None:
        guesses: dict[Architecture, float] = {}
        found = history.fresh(_MOST_RESULTS)
        for architectures, losses in evidence:
            best = np.argsort(losses, axis=0, kind="stable")[:5]
            found += [architectures[i] for i in best.ravel().tolist()]
        for _ in range(1 + _CLIMBS):
            if new := [a for a in dict.fromkeys(found) if a not in guesses]:
                hints = self.rows(new)[:, -len(self.trend.means) :]
                guesses.update(zip(new, hints.mean(axis=1).tolist(), strict=True))
            self.favourites = sorted(guesses, key=guesses.__getitem__)[:_FAVOURITES]
            found = [a for best in self.favourites[:3] for a in history.near(best)]
