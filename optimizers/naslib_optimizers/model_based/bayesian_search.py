"""Bayesian optimisation at one fidelity, with a pool of candidates that lasts between trials."""

from __future__ import annotations

import numpy as np

from naslib_core import Architecture
from naslib_core.typing import Floats
from naslib_optimizers.model_based.goal import Goal
from naslib_optimizers.model_based.hints import Hints
from naslib_optimizers.model_based.history import History
from naslib_optimizers.model_based.model import Encoder, Model, Trend
from naslib_optimizers.model_based.targets import TARGETS, TargetName, magnitude

_GROWTH = 0.2


class BayesianSearch:
    """Proposes the untried architecture that a Gaussian process finds most promising.

    Each proposal first adds to the pool the neighbours of one of the best results and of one of
    the most promising candidates, so that a local search on the acquisition function is spread
    over the run. Whenever the results have grown by a fifth, the kernel learns ``steps`` steps,
    and the pool is cut to its better half and filled up with random architectures.
    """

    def __init__(
        self,
        history: History,
        encoder: Encoder,
        hints: Hints,
        goal: Goal,
        *,
        targets: TargetName,
        pool: int,
        memory: int,
        steps: int,
        neighbors: bool,
    ) -> None:
        self.history, self._encoder, self._hints, self._goal = history, encoder, hints, goal
        self._size, self._memory, self._steps, self._climbs = pool, memory, steps, neighbors
        self.loss = Model(history.losses, TARGETS[targets], encoder.learners(), hints.trend)
        flat = Trend(0 * hints.trend.means, hints.trend.variances)
        self._measures = {
            name: Model(history.measures[name], magnitude, encoder.learners(), flat)
            for name in goal.modelled
        }
        self._until_refit = 0
        self._pool: list[Architecture] = []
        self._features: list[Floats] = []
        self._scores: Floats = np.zeros(0)

    def opening(self) -> Architecture | None:
        """Return an architecture to try before there is a model."""
        return next(iter(self.history.fresh(1)), None)

    def propose(self) -> Architecture | None:
        """Return the next architecture, or ``None`` if none is left. Needs one result."""
        if self._until_refit:
            for model in self._models:
                model.update()
        else:
            self._renew()
        if self._climbs:
            self._climb()
        if len(self._taken) == len(self._pool):
            self._offer(self.history.fresh(self._size))
            if len(self._taken) == len(self._pool):
                return None
        self._score()
        chosen = int(self._scores.argmax())
        for model in self._models:
            model.take(chosen, self._pool[chosen])
        self._taken.append(chosen)
        self._until_refit -= 1
        return self._pool[chosen]

    def invalidate(self) -> None:
        """Refit before the next proposal, since the history has a result from elsewhere."""
        self._until_refit = 0

    def best_predicted(self, count: int) -> list[Architecture]:
        """Return the finished architectures with the best posterior means, the front first."""
        self._refit(self._steps, 0)
        history, order = self.history, np.argsort(self.loss.smoothed(), kind="stable")
        ranked = dict.fromkeys(
            [*self._goal.front, *(self.loss.observed[i] for i in order.tolist())]
        )
        usable = (a for a in ranked if a not in history.barred)
        return [a for a in usable if history.losses.get(a, np.inf) < np.inf][:count]

    def _refit(self, steps: int, room: int) -> None:
        """Rebuild the models, with an empty pool."""
        history = self.history
        tried = [*history.remembered(self._memory), *self._goal.front, *history.pending()]
        tried = list(dict.fromkeys(tried))
        self._measured = {
            name: model
            for name, model in self._measures.items()
            if any(a in history.measures[name] for a in tried)
        }
        self._models, rows = [self.loss, *self._measured.values()], self._hints.rows(tried)
        for model in self._models:
            model.refit(tried, rows, steps, room)
        self._until_refit = room
        self._pool, self._features, self._scores = [], [], np.zeros(0)
        self._offered: set[Architecture] = set()
        self._expanded: set[Architecture] = set()
        self._taken: list[int] = []

    def _renew(self) -> None:
        history = self.history
        promising = self._most_promising(self._size // 2)
        kept = [i for i in promising if self._pool[i] not in history.tried]
        survivors = [self._pool[i] for i in kept]
        their_features = np.vstack(self._features)[kept] if kept else None
        known = min(len(history.losses), self._memory)
        self._refit(self._steps, max(3, int(_GROWTH * known)))
        self._offer(survivors, their_features)
        self._offer(history.fresh(self._size - len(survivors)) + self._hints.favourites)

    def _offer(self, architectures: list[Architecture], features: Floats | None = None) -> None:
        if features is None:
            architectures = [
                a for a in self.history.untried(architectures) if a not in self._offered
            ]
        if architectures:
            features = self._hints.rows(architectures) if features is None else features
            for model in self._models:
                model.offer(features)
            self._pool += architectures
            self._features.append(features)
            self._offered.update(architectures)

    def _score(self) -> None:
        self._scores = self._goal.scores(self._pool, self.loss, self._measured)
        self._scores[self._taken] = -np.inf

    def _leaders(self, count: int) -> list[Architecture]:
        """Return the best results or, with several objectives, a sample of the front."""
        if front := self._goal.front:
            return [front[i] for i in self.history.rng.permutation(len(front))[:count].tolist()]
        return self.history.best(count) or list(self.history.losses)[-count:]

    def _climb(self) -> None:
        promising = [self._pool[i] for i in self._most_promising(4)]
        centres = [a for a in self._leaders(3) if a not in self._expanded][:1]
        centres += [a for a in promising if a not in self._expanded][:1]
        self._expanded.update(centres)
        self._offer([a for centre in centres for a in self.history.near(centre)])

    def _most_promising(self, count: int) -> list[int]:
        """Return the places in the pool that were most promising when it was last scored."""
        scores = self._scores
        if len(scores) > count:
            places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        else:
            places = np.arange(len(scores))
        return list(places[np.argsort(-scores[places], kind="stable")[:count]].tolist())
