"""What a candidate is worth to ``graph-bo``: under one objective or several, and under limits."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from naslib_core import Architecture, Problem
from naslib_core.typing import Floats
from naslib_optimizers.model_based.acquisitions import Acquisition
from naslib_optimizers.model_based.history import History
from naslib_optimizers.model_based.model import Model
from naslib_optimizers.multi_objective.pareto import undominated

_MOST_CELLS = 64
_NODES = np.array([-2.6, -1.9, -1.3, -0.7, 0.0, 0.8, 1.7])
_CHANCES = np.array([0.012, 0.043, 0.104, 0.204, 0.292, 0.239, 0.106])
"""A standard normal in seven points, which lie closer together on the side of improvement."""
_HOPE = 0.5
"""A modelled objective is taken to be so many standard deviations below its mean."""


class Goal:
    """Scores a pool, given a model of the loss and one of each measure in ``modelled``.

    With ``objectives`` the score is the expected gain in hypervolume, and else ``acquisition``. An
    objective that is known without training is looked up. Under ``limits`` the score is multiplied
    by the chance of meeting them (Gardner et al., ICML 2014).
    """

    def __init__(
        self,
        problem: Problem,
        history: History,
        acquisition: Acquisition,
        *,
        objectives: Sequence[str],
        limits: Sequence[str],
        free: Sequence[str],
    ) -> None:
        self._history, self._acquire = history, acquisition
        self.objectives, self._limits = objectives, {name: problem.limits[name] for name in limits}
        self._free = [name for name in objectives if name in free]
        self.modelled = list(dict.fromkeys([*(n for n in objectives if n not in free), *limits]))
        self._measure: Callable[[Architecture], Mapping[str, float]]
        self._measure = functools.lru_cache(10_000)(problem.measures)
        self.front: list[Architecture] = []
        """The undominated trials when a pool was last scored."""

    def scores(
        self, pool: Sequence[Architecture], loss: Model, models: Mapping[str, Model]
    ) -> Floats:
        """Return each candidate's score."""
        from scipy.special import ndtr

        means, spreads = loss.beliefs()
        beliefs = {name: model.beliefs() for name, model in models.items()}
        targets = loss.targets
        if barred := self._history.barred:
            targets = np.where([a in barred for a in loss.observed], targets.max(), targets)
        if self.objectives and len(models) == len(self.modelled):
            costs = np.column_stack(
                [self._costs(name, pool, loss, models, beliefs) for name in self.objectives]
            )
            outcomes = loss.to_values(means[:, None] + spreads[:, None] * _NODES)
            seen = np.column_stack([loss.to_values(targets), costs[len(pool) :]])
            front = undominated(seen)
            self.front = [loss.observed[i] for i in front]
            reference = np.append(seen[:, 0].max(), costs.max(axis=0))
            scores = expected_gains(outcomes, costs[: len(pool)], seen[front], reference)
            if not scores.any():  # no gain is within reach, so the loss alone decides
                scores = self._acquire(means, spreads, targets.min(), self._history.rng)
        else:
            scores = self._acquire(means, spreads, targets.min(), self._history.rng)
        for name in filter(models.__contains__, self._limits):
            limit = models[name].to_targets(np.array(self._limits[name]))
            chances = ndtr((limit - beliefs[name][0]) / beliefs[name][1])
            scores = (scores - min(scores.min(), 0.0)) * chances
        return scores

    def _costs(
        self,
        name: str,
        pool: Sequence[Architecture],
        loss: Model,
        models: Mapping[str, Model],
        beliefs: Mapping[str, tuple[Floats, Floats]],
    ) -> Floats:
        """Return an objective of the pool and then of the trials. A missing one is the worst."""
        if name in self._free:
            rows = map(self._measure, [*pool, *loss.observed])
            costs = np.array([row.get(name, np.nan) for row in rows])
        else:
            model, (means, spreads) = models[name], beliefs[name]
            own = dict(zip(model.observed, model.targets.tolist(), strict=True))
            hoped = means - _HOPE * spreads
            costs = model.to_values(np.append(hoped, [own[a] for a in loss.observed]))
        known = np.isfinite(costs)
        return np.where(known, costs, costs[known].max() if known.any() else 0.0)


def expected_gains(outcomes: Floats, costs: Floats, front: Floats, reference: Floats) -> Floats:
    """Return the hypervolume that each candidate is expected to add to a front.

    The front's costs cut the space of costs into cells, in each of which one loss is the best. If
    that makes too many cells, neighbours are joined, which overstates the gain.

    Args:
        outcomes: For each candidate, its loss at each of ``_NODES``.
        costs: For each candidate, its other objectives.
        front: Rows of a loss and the other objectives.
        reference: The worst loss and objectives that count.
    """
    most = max(int(_MOST_CELLS ** (1 / costs.shape[1])) - 1, 1)
    volumes = np.ones((len(costs), 1))
    reached = np.ones((len(front), 1), dtype=bool)
    for own, theirs, worst in zip(costs.T, front.T[1:], reference[1:], strict=True):
        cuts = np.unique(theirs)
        cuts = cuts[np.linspace(0, len(cuts) - 1, min(len(cuts), most)).round().astype(int)]
        lows, highs = np.append(-np.inf, cuts), np.append(cuts, worst)
        widths = np.maximum(highs - np.maximum(own[:, None], lows), 0.0)
        volumes = (volumes[:, :, None] * widths[:, None]).reshape(len(costs), -1)
        reached = (reached[:, :, None] & (theirs[:, None] <= lows)[:, None]).reshape(len(front), -1)
    bests = np.where(reached, front[:, :1], reference[0]).min(axis=0)
    gains = np.maximum(bests[:, None] - outcomes[:, None], 0.0) @ _CHANCES
    return np.asarray((gains * volumes).sum(axis=1))
