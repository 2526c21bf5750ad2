"""What a run has tried, and where to find what it has not."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from naslib_core import Architecture, Space

MOST_NEIGHBORS = 100
_MUTANTS = 20
_MOST_LISTED = 100_000
_MOST_PENDING = 100


class History:
    """``tried`` holds every architecture proposed, and ``losses`` those with a result.

    ``measures`` holds what trials showed beside the loss, and ``barred`` those over a limit.
    """

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self.space = space
        self.rng = rng
        self.tried: dict[Architecture, None] = {}
        self.losses: dict[Architecture, float] = {}
        self.measures: defaultdict[str, dict[Architecture, float]] = defaultdict(dict)
        self.barred: set[Architecture] = set()

    @property
    def started(self) -> int:
        """The number of architectures tried, less those that a limit kept from being trained."""
        return len(self.tried) - sum(a not in self.losses for a in self.barred)

    def best(self, count: int) -> list[Architecture]:
        """Return the architectures with the lowest losses within the limits, best first."""
        allowed = itertools.filterfalse(self.barred.__contains__, self.losses)
        return heapq.nsmallest(count, allowed, key=self.losses.__getitem__)

    def remembered(self, most: int) -> list[Architecture]:
        """Return all finished architectures or, of too many, the best and a sample of the rest."""
        if len(self.losses) <= most:
            return list(self.losses)
        ranked, half = sorted(self.losses, key=self.losses.__getitem__), most // 2
        others = half + self.rng.permutation(len(ranked) - half)[: most - half]
        return ranked[:half] + [ranked[i] for i in others.tolist()]

    def pending(self) -> list[Architecture]:
        """Return the architectures without a result yet or, of very many, the latest."""
        return [a for a in self.tried if a not in self.losses][-_MOST_PENDING:]

    def untried(self, architectures: Iterable[Architecture]) -> list[Architecture]:
        """Return those not proposed yet, each once, in their order."""
        return list(itertools.filterfalse(self.tried.__contains__, dict.fromkeys(architectures)))

    def neighbors(self, architecture: Architecture) -> list[Architecture]:
        """Return the untried neighbours, or a random part of them if they are very many."""
        return self._some(self.untried(self.space.neighbors(architecture)), MOST_NEIGHBORS)

    def near(self, architecture: Architecture) -> list[Architecture]:
        """Return ``neighbors`` or, where listing them would be slow, a few untried mutants."""
        if len(self.space.choices) <= MOST_NEIGHBORS:
            return self.neighbors(architecture)
        return self.untried([self.space.mutate(architecture, self.rng) for _ in range(_MUTANTS)])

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
