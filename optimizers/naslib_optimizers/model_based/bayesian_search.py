"""Bayesian optimisation at one fidelity, with a pool of candidates that lasts between trials."""

from __future__ import annotations

import numpy as np

from naslib_core import Architecture
from naslib_core.typing import Floats
from naslib_optimizers.model_based.acquisitions import Acquisition
from naslib_optimizers.model_based.graph_features import GraphFeatures
from naslib_optimizers.model_based.history import History
from naslib_optimizers.model_based.targets import TARGETS, TargetName
from naslib_optimizers.predictors.gaussian_process import KernelLearner, Posterior

_GROWTH = 0.2
_MOST_PENDING = 100


class BayesianSearch:
    """Proposes the untried architecture that a Gaussian process finds most promising.

    Each proposal first adds to the pool the neighbours of one of the best results and of one of
    the most promising candidates, so that a local search on the acquisition function is spread
    over the run. Whenever the results have grown by a fifth, the kernel learns ``steps`` steps,
    and the pool is cut to its better half and filled up with random architectures. A pending
    trial counts as having scored what was predicted for it.
    """

    def __init__(
        self,
        history: History,
        encoder: GraphFeatures,
        *,
        acquisition: Acquisition,
        targets: TargetName,
        pool: int,
        memory: int,
        steps: int,
        neighbors: bool,
    ) -> None:
        self.history = history
        self._encode = encoder
        self._acquire, self._scale = acquisition, TARGETS[targets]
        self._size, self._memory, self._steps, self._climbs = pool, memory, steps, neighbors
        self._learner = KernelLearner(encoder.weights, encoder.ties)
        self._until_refit = 0
        self._pool: list[Architecture] = []
        self._features: list[Floats] = []
        self._scores: Floats = np.zeros(0)

    def propose(self) -> Architecture | None:
        """Return the next architecture, or ``None`` if none is left. Needs one result."""
        if not self._until_refit:
            self._refit()
        targets = self._targets()
        if self._climbs:
            self._climb(targets)
        if len(self._taken) == len(self._pool):
            self._offer(self.history.fresh(self._size))
            if len(self._taken) == len(self._pool):
                return None
        means, spreads = self._posterior.beliefs(targets)
        self._scores = self._acquire(means, spreads, targets.min(), self.history.rng)
        self._scores[self._taken] = -np.inf
        chosen = int(self._scores.argmax())
        self._take(chosen, means[chosen])
        self._until_refit -= 1
        return self._pool[chosen]

    def invalidate(self) -> None:
        """Refit before the next proposal, since the history has a result from elsewhere."""
        self._until_refit = 0

    def best_predicted(self, count: int) -> list[Architecture]:
        """Return the finished architectures with the best posterior means."""
        self._refit()
        means = self._posterior.means(self._encode(self._observed), self._targets())
        ranked = (self._observed[i] for i in np.argsort(means, kind="stable").tolist())
        return [a for a in ranked if self.history.losses.get(a, np.inf) < np.inf][:count]

    def _targets(self) -> Floats:
        losses = np.array([self.history.losses.get(a, np.nan) for a in self._observed])
        targets, finished = np.array(self._fantasies), ~np.isnan(losses)
        targets[finished] = self._scale(losses[finished])
        return targets

    def _take(self, candidate: int, fantasy: float) -> None:
        self._posterior.observe(candidate)
        self._observed.append(self._pool[candidate])
        self._fantasies.append(fantasy)
        self._taken.append(candidate)

    def _offer(self, architectures: list[Architecture], features: Floats | None = None) -> None:
        if features is None:
            architectures = [a for a in dict.fromkeys(architectures) if a not in self._offered]
            features = self._encode(architectures)
        if architectures:
            self._posterior.offer(features)
            self._pool += architectures
            self._features.append(features)
            self._offered.update(architectures)

    def _climb(self, targets: Floats) -> None:
        best = [self._observed[i] for i in np.argsort(targets, kind="stable")[:3].tolist()]
        centres = [a for a in best if a not in self._expanded][:1]
        centres += [
            a for i in self._most_promising(4) if (a := self._pool[i]) not in self._expanded
        ][:1]
        self._expanded.update(centres)
        self._offer([a for centre in centres for a in self.history.neighbors(centre)])

    def _most_promising(self, count: int) -> list[int]:
        """Return the places in the pool that were most promising at the last proposal."""
        scores = self._scores
        if len(scores) > count:
            places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        else:
            places = np.arange(len(scores))
        return list(places[np.argsort(-scores[places], kind="stable")[:count]].tolist())

    def _remembered(self) -> list[Architecture]:
        """Return all finished architectures or, of too many, the best and a sample of the rest."""
        history, half = self.history, self._memory // 2
        if len(history.losses) <= self._memory:
            return list(history.losses)
        ranked = history.best(len(history.losses))
        others = half + history.rng.permutation(len(ranked) - half)[: self._memory - half]
        return ranked[:half] + [ranked[i] for i in others.tolist()]

    def _refit(self) -> None:
        history = self.history
        self._observed = self._remembered()
        self._fantasies = [0.0] * len(self._observed)
        features, targets = self._encode(self._observed), self._targets()
        self._learner.learn(features, targets, self._steps)
        pending = [a for a in history.tried if a not in history.losses][-_MOST_PENDING:]
        self._until_refit = max(3, int(_GROWTH * len(features)))
        self._posterior = Posterior(
            self._learner.kernel(), features, len(pending) + self._until_refit
        )

        kept = [
            i for i in self._most_promising(self._size // 2) if self._pool[i] not in history.tried
        ]
        survivors = [self._pool[i] for i in kept]
        their_features = np.vstack(self._features)[kept] if kept else None
        self._pool, self._features, self._scores = [], [], np.zeros(0)
        self._offered: set[Architecture] = set()
        self._expanded: set[Architecture] = set()
        self._taken: list[int] = []
        self._offer(pending)
        for candidate, fantasy in enumerate(self._posterior.beliefs(targets)[0].tolist()):
            self._take(candidate, fantasy)
        self._offer(survivors, their_features)
        self._offer(history.fresh(self._size - len(survivors)))
