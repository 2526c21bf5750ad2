"""A space that is too large to list, cut down to the architectures that meet some limits."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from naslib_core.space.base import Architecture, Space
from naslib_core.space.morphisms import Morphable, Morphism
from naslib_core.space.subspace import Subspace

Excesses = Callable[[Sequence[Architecture]], Sequence[float]]
"""How far each canonical architecture is over the limits: 0 if it meets them."""

MOST_DRAWS = 1000
"""Feasible architectures count as rare if this many draws bring fewer than ``_ENOUGH``."""

_ENOUGH = 20
_POOL = 200
_DESCENTS = 10
_PATIENCE = 200
_WALK = 10
_MOST_REMEMBERED = 200_000
_SAMPLES_AHEAD = 4


class LimitedSpace(Subspace):
    """The architectures of a space whose excess is 0.

    ``sample`` draws from the space until it meets one. Where they are rare it is ``pooled``
    instead: it takes a short random walk from one of a fixed pool, which is not uniform.

    ``batched`` says that measuring many architectures at once is far cheaper than one by one.
    Then ``sample`` measures its next draws ahead of need, which changes none of its results.
    """

    _why_absent = "it is over a limit"

    def __init__(self, space: Space, excesses: Excesses, *, batched: bool = False) -> None:
        super().__init__(space)
        self._excesses = excesses
        self._known: dict[Architecture, float] = {}
        rng = np.random.default_rng(0)
        drawn, self.pool = list[Architecture](), list[Architecture]()
        while len(drawn) < MOST_DRAWS and len(self.pool) < _ENOUGH:
            drawn.append(space.sample(rng))
            if not self._over(drawn[-1]):
                self.pool.append(drawn[-1])
        self.pooled = len(self.pool) < _ENOUGH
        self._draws_ahead = _SAMPLES_AHEAD * len(drawn) // _ENOUGH if batched else 0
        if self.pooled:
            nearest = sorted(dict.fromkeys(drawn), key=self._over)[:_DESCENTS]
            ends = [self._descended(start, rng, _PATIENCE) for start in nearest]
            found = [end for end in (*self.pool, *ends) if not self._over(end)]
            for step in range(_POOL if found else 0):
                found.append(self._walked(found[step], rng))
            self.pool = list(dict.fromkeys(found))

    def _over(self, architecture: Architecture) -> float:
        if architecture not in self._known:
            self._measure([architecture])
        return self._known[architecture]

    def _measure(self, architectures: Sequence[Architecture]) -> None:
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        if new := [each for each in dict.fromkeys(architectures) if each not in self._known]:
            self._known.update(zip(new, self._excesses(new), strict=True))

    def _descended(self, at: Architecture, rng: np.random.Generator, patience: int) -> Architecture:
        """Mutate towards the limits, until they are met or nothing comes nearer for a while."""
        idle = 0
        while (excess := self._over(at)) and idle < patience:
            mutant = self._space.mutate(at, rng)
            idle = 0 if self._over(mutant) < excess else idle + 1
            if self._over(mutant) <= excess:
                at = mutant
        return at

    def _walked(self, at: Architecture, rng: np.random.Generator) -> Architecture:
        for _ in range(_WALK):
            if not self._over(mutant := self._space.mutate(at, rng)):
                at = mutant
        return at

    def sample(self, rng: np.random.Generator) -> Architecture:
        if self.pooled:
            return self._walked(self.pool[int(rng.random() * len(self.pool))], rng)
        while True:
            drawn = self._space.sample(rng)
            if self._draws_ahead and drawn not in self._known:
                state = rng.bit_generator.state
                self._measure([drawn, *(self._space.sample(rng) for _ in range(self._draws_ahead))])
                rng.bit_generator.state = state
            if not self._over(drawn):
                return drawn

    def neighbors(self, architecture: Architecture) -> Sequence[Architecture]:
        near = self._space.neighbors(architecture)
        self._measure(near)
        return tuple(each for each in near if not self._over(each))

    def mutate(self, architecture: Architecture, rng: np.random.Generator) -> Architecture:
        for _ in range(_ENOUGH):
            if not self._over(mutant := self._space.mutate(architecture, rng)):
                return mutant
        return super().mutate(architecture, rng)

    def is_valid(self, architecture: Architecture) -> bool:
        return self._space.is_valid(architecture) and not self._over(self.canonical(architecture))

    def repair(self, vector: Sequence[int]) -> Architecture:
        """Reach the limits by mutation, then take back each change that they do not need."""
        wanted = self._space.repair(vector)
        if not self._over(wanted):
            return wanted
        rng = np.random.default_rng(wanted)  # so that one vector is always repaired alike
        found = self._descended(wanted, rng, _ENOUGH)
        if self._over(found):
            found = self.sample(rng)
        for position in rng.permutation(len(wanted)).tolist():
            nearer = (*found[:position], wanted[position], *found[position + 1 :])
            if self.is_valid(nearer):
                found = nearer
        return self.canonical(found)


class _LimitedMorphable(LimitedSpace):
    def starts(self) -> Sequence[Architecture]:
        assert isinstance(self._space, Morphable)
        return [start for start in self._space.starts() if self.is_valid(start)] or self.pool[:1]

    def morphisms(self, architecture: Architecture) -> Sequence[Morphism]:
        assert isinstance(self._space, Morphable)
        return [edit for edit in self._space.morphisms(architecture) if self.is_valid(edit.child)]


def limited(space: Space, excesses: Excesses, *, batched: bool = False) -> LimitedSpace:
    """Return the space within the limits. Its ``pool`` is empty if nothing feasible was found."""
    kind = _LimitedMorphable if isinstance(space, Morphable) else LimitedSpace
    return kind(space, excesses, batched=batched)


def excess_of(value: float, bound: float) -> float:
    """Return by what share a cost is over its bound. A missing cost is infinitely far over."""
    if not math.isfinite(value):
        return math.inf
    return max(value - bound, 0.0) / (abs(bound) or 1.0)
