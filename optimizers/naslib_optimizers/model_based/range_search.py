"""Bayesian optimisation at one fidelity, on a space with ranges or conditions."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from naslib_core import Architecture, Space
from naslib_core.space import encodings
from naslib_core.typing import Floats
from naslib_optimizers.model_based.bayesian_search import BayesianSearch

_ROUNDS = 2
_DRAWS = 8
_CENTRES = 4
_SHORTEST, _LONGEST = 0.01, 0.4
_MOST_CAUGHT_UP = 10


class UnitCube:
    """A space's vectors as points, with an axis for each choice, inactive or not."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space, self._rng, self._active = space, rng, encodings.Active(space)
        self._sizes = np.array([len(choice.values) for choice in space.choices])
        self._ordered = np.array([choice.ordered for choice in space.choices])
        self._ranges = {j: c.range for j, c in enumerate(space.choices) if c.range is not None}

    def random(self, count: int) -> list[Architecture]:
        """Return the valid ones among so many uniform draws."""
        return self._valid(self._rng.random((count, len(self._sizes))))

    def middle(self) -> list[Architecture]:
        """Return the middle of every scale, with the other choices at random, if that is valid."""
        return self._valid(np.where(self._ordered, 0.5, self._rng.random((1, len(self._sizes)))))

    def around(self, centres: list[Architecture], count: int) -> list[Architecture]:
        """Return the valid ones among so many moves, short and long, along some of the axes."""
        rng, shape = self._rng, (count, len(self._sizes))
        points = (np.array(centres) + 0.5) / self._sizes
        for j, values in self._ranges.items():
            points[:, j] = values.to_scale([centre[j] for centre in centres])
        picks = rng.integers(len(centres), size=count)
        active = self._active(centres)[picks] > 0
        strides = _SHORTEST * (_LONGEST / _SHORTEST) ** rng.random((count, 1))
        stepped = points[picks] + rng.normal(size=shape) * np.hypot(strides, 0.5 / self._sizes)
        moved = np.where(self._ordered & active, stepped, rng.random(shape))
        shares = active.sum(axis=1, keepdims=True) ** -rng.random((count, 1))
        moves = rng.random(shape) < np.where(self._ordered, shares, shares / 2)
        return self._valid(np.where(moves | ~active, moved, points[picks]))

    def _valid(self, points: Floats) -> list[Architecture]:
        vectors = (points * self._sizes).astype(np.intp).clip(0, self._sizes - 1)
        for j, values in self._ranges.items():
            vectors[:, j] = values.from_scale(points[:, j])
        vectors *= self._active(vectors) > 0
        distinct = dict.fromkeys(map(tuple, vectors.tolist()))
        return [self._space.canonical(v) for v in distinct if self._space.is_valid(v)]


class RangeSearch(BayesianSearch):
    """A search that draws a new pool for each proposal, since neighbours there are countless.

    It draws at random and around the best results, and then closes in on the most promising of
    those. The kernel learns ``steps`` steps for each new result.
    """

    _learned = 0

    @cached_property
    def _cube(self) -> UnitCube:
        return UnitCube(self.history.space, self.history.rng)

    def opening(self) -> Architecture | None:
        """Return a first trial: the middle of the space, and then one far from those before."""
        history = self.history
        if not history.tried:
            return next(iter(self._cube.middle() or history.fresh(1)), None)
        if not (drawn := history.fresh(_DRAWS)):
            return None
        rows = self._encoder([*drawn, *history.tried]) * np.sqrt(self._encoder.weights)
        gaps = np.linalg.norm(rows[: len(drawn), None] - rows[len(drawn) :], axis=2)
        return drawn[int(gaps.min(axis=1).argmax())]

    def _renew(self) -> None:
        history = self.history
        new, self._learned = len(history.losses) - self._learned, len(history.losses)
        self._refit(self._steps * min(new, _MOST_CAUGHT_UP), 1)
        self._offer(self._cube.random(self._size // 2) + history.fresh(1) + self._hints.favourites)

    def _climb(self) -> None:
        count = -(-self._size // 4)
        self._offer(self._cube.around(self._leaders(_CENTRES), count))
        for _ in range(_ROUNDS if self._pool else 0):
            self._score()
            promising = [self._pool[i] for i in self._most_promising(_CENTRES)]
            self._offer(self._cube.around(promising, count))
