"""A space that is too large to list, cut down to the architectures that meet some limits."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from naslib_core.errors import InputError, quoted
from naslib_core.space.base import Architecture, Graph, Space
from naslib_core.space.morphisms import Morphable, Morphism

Excess = Callable[[Architecture], float]
"""How far a canonical architecture is over the limits: 0 if it meets them."""

MOST_DRAWS = 1000
"""Feasible architectures count as rare if this many draws bring fewer than ``_ENOUGH``."""

_ENOUGH = 20
_POOL = 200
_DESCENTS = 10
_PATIENCE = 200
_WALK = 10
_MOST_REMEMBERED = 200_000


class LimitedSpace(Space):
    """The architectures of a space whose ``excess`` is 0.

    ``sample`` draws from the space until it meets one. Where they are rare it is ``pooled``
    instead: it takes a short random walk from one of a fixed pool, which is not uniform.
    """

    def __init__(self, space: Space, excess: Excess) -> None:
        self.name, self.choices = space.name, space.choices
        self._space, self._excess = space, excess
        self._known: dict[Architecture, float] = {}
        rng = np.random.default_rng(0)
        drawn, self.pool = list[Architecture](), list[Architecture]()
        while len(drawn) < MOST_DRAWS and len(self.pool) < _ENOUGH:
            drawn.append(space.sample(rng))
            if not self._over(drawn[-1]):
                self.pool.append(drawn[-1])
        self.pooled = len(self.pool) < _ENOUGH
        if self.pooled:
            nearest = sorted(dict.fromkeys(drawn), key=self._over)[:_DESCENTS]
            ends = [self._descended(start, rng, _PATIENCE) for start in nearest]
            found = [end for end in (*self.pool, *ends) if not self._over(end)]
            for step in range(_POOL if found else 0):
                found.append(self._walked(found[step], rng))
            self.pool = list(dict.fromkeys(found))

    def _over(self, architecture: Architecture) -> float:
        excess = self._known.get(architecture)
        if excess is None:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            excess = self._known[architecture] = self._excess(architecture)
        return excess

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

    @property
    def unrestricted(self) -> Space:
        return self._space.unrestricted

    def sample(self, rng: np.random.Generator) -> Architecture:
        if self.pooled:
            return self._walked(self.pool[int(rng.random() * len(self.pool))], rng)
        while self._over(drawn := self._space.sample(rng)):
            pass
        return drawn

    def neighbors(self, architecture: Architecture) -> Sequence[Architecture]:
        return tuple(near for near in self._space.neighbors(architecture) if not self._over(near))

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

    def canonical(self, architecture: Architecture) -> Architecture:
        return self._space.canonical(architecture)

    def coordinates(self, architecture: Architecture) -> Sequence[int]:
        return self._space.coordinates(architecture)

    def graph(self, architecture: Architecture) -> Graph:
        return self._space.graph(architecture)

    def format(self, architecture: Architecture) -> str:
        return self._space.format(architecture)

    def parse(self, text: str) -> Architecture:
        architecture = self._space.parse(text)
        if not self.is_valid(architecture):
            raise InputError(f"{quoted(text)} belongs to {self.name!r}, but it is over a limit")
        return architecture


class _LimitedMorphable(LimitedSpace):
    def starts(self) -> Sequence[Architecture]:
        assert isinstance(self._space, Morphable)
        return [start for start in self._space.starts() if self.is_valid(start)] or self.pool[:1]

    def morphisms(self, architecture: Architecture) -> Sequence[Morphism]:
        assert isinstance(self._space, Morphable)
        return [edit for edit in self._space.morphisms(architecture) if self.is_valid(edit.child)]


def limited(space: Space, excess: Excess) -> LimitedSpace:
    """Return the space within the limits. Its ``pool`` is empty if nothing feasible was found."""
    return (_LimitedMorphable if isinstance(space, Morphable) else LimitedSpace)(space, excess)


def excess_of(value: float, bound: float) -> float:
    """Return by what share a cost is over its bound. A missing cost is infinitely far over."""
    if not math.isfinite(value):
        return math.inf
    return max(value - bound, 0.0) / (abs(bound) or 1.0)
