"""What a run has tried, and where to find what it has not."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from naslib_core import Architecture, Space

MOST_NEIGHBORS = 100
_MOST_LISTED = 100_000


class History:
    """``tried`` holds every architecture proposed, and ``losses`` those with a result."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self.space = space
        self.rng = rng
        self.tried: dict[Architecture, None] = {}
        self.losses: dict[Architecture, float] = {}

    def best(self, count: int) -> list[Architecture]:
        """Return the architectures with the lowest losses, best first."""
        return heapq.nsmallest(count, self.losses, key=self.losses.__getitem__)

    def untried(self, architectures: Iterable[Architecture]) -> list[Architecture]:
        """Return those not proposed yet, each once, in their order."""
        return list(itertools.filterfalse(self.tried.__contains__, dict.fromkeys(architectures)))

    def neighbors(self, architecture: Architecture) -> list[Architecture]:
        """Return the untried neighbours, or a random part of them if they are very many."""
        return self._some(self.untried(self.space.neighbors(architecture)), MOST_NEIGHBORS)

    def fresh(self, count: int) -> list[Architecture]:
        """Draw up to ``count`` untried architectures; none only if none can be found."""
        if self.space.size_up_to(count + len(self.tried)) is not None and self._listed:
            return self._some(self.untried(self._listed), count, shuffle=True)
        for draws in (count, 1000):
            if found := self.untried([self.space.sample(self.rng) for _ in range(draws)]):
                return found[:count]
        # What is left is rarely drawn.
        left = self._listed or itertools.chain.from_iterable(map(self.space.neighbors, self.tried))
        return self._some(self.untried(left), count, shuffle=True)

    @cached_property
    def _listed(self) -> list[Architecture]:
        listable = type(self.space).architectures is not Space.architectures
        small = self.space.size_up_to(_MOST_LISTED) is not None
        return list(self.space.architectures()) if listable and small else []

    def _some(
        self, architectures: list[Architecture], count: int, *, shuffle: bool = False
    ) -> list[Architecture]:
        if len(architectures) <= count and not shuffle:
            return architectures
        return [architectures[i] for i in self.rng.permutation(len(architectures))[:count].tolist()]
