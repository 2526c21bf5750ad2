"""Where a batch's candidates come from. Each generator returns untried ones with their scores."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from naslib_core import Architecture
from naslib_core.typing import Floats
from naslib_optimizers.model_based.history import History

Scorer: TypeAlias = Callable[[list[Architecture]], Floats]
CandidatesName: TypeAlias = Literal["random", "mutation", "mixed", "local", "space"]

_ANOTHER_EDIT = 0.4  # as when each of a handful of choices mutates, one of them on average
_PATIENCE = 5
_CLIMBS = 3


class Candidates:
    """Generators of about ``pool`` candidates around the ``parents`` best architectures.

    - ``random``: a new sample of the space.
    - ``mutation``: mutants of the best, and of the next best while there are too few.
    - ``mixed``: half of each.
    - ``local``: a sample and the neighbours of the best, then steps of local search from the most
      promising of those.
    - ``space``: the whole space or, if it is larger than ``pool``, one sample of it for the whole
      run and the neighbours of the best.
    """

    def __init__(self, history: History, name: CandidatesName, pool: int, parents: int) -> None:
        self._history, self._name, self._pool, self._parents = history, name, pool, parents
        self._sample: list[Architecture] = []

    def __call__(self, score: Scorer) -> tuple[list[Architecture], Floats]:
        history = self._history
        found = history.untried(self._proposed()) or history.fresh(self._pool)
        if not found:
            return [], np.zeros(0)
        scores = score(found)
        climbed: set[int] = set()
        for _ in range(_CLIMBS if self._name == "local" else 0):
            best = [i for i in np.argsort(-scores, kind="stable")[:3].tolist() if i not in climbed]
            climbed.update(best)
            known = set(found)
            near = [a for a in self._around([found[i] for i in best]) if a not in known]
            if not near:
                break
            found, scores = found + near, np.concatenate([scores, score(near)])
        return found, scores

    def _proposed(self) -> list[Architecture]:
        history, pool = self._history, self._pool
        if self._name == "random":
            return history.fresh(pool)
        if self._name == "mutation":
            return self._mutants(pool)
        if self._name == "mixed":
            return self._mutants(pool // 2) + history.fresh(pool - pool // 2)
        if self._name == "local" or not self._sample:
            self._sample = history.fresh(pool)
        return self._sample + self._around(history.best(self._parents))

    def _around(self, centres: list[Architecture]) -> list[Architecture]:
        return list(dict.fromkeys(a for c in centres for a in self._history.neighbors(c)))

    def _mutants(self, count: int) -> list[Architecture]:
        space, rng = self._history.space, self._history.rng
        found: dict[Architecture, None] = {}
        for parent in self._history.best(_PATIENCE * self._parents):
            if len(found) >= count:
                break
            for edits in rng.geometric(1 - _ANOTHER_EDIT, -(-count // self._parents)).tolist():
                mutant = parent
                for _ in range(edits):
                    mutant = space.mutate(mutant, rng)
                if mutant not in self._history.tried:
                    found[mutant] = None
        return list(found)
