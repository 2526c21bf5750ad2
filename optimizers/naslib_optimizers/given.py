"""Results that a method did not ask for: a user's start configurations, or an earlier log."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Container
from functools import cached_property

import naslib_core as nas

_MOST_TAKEN = 10


class Shortlist:
    """Architectures known only from results that a method cannot set against its own.

    The best of them, at most ten, take the place of its first random draws. A higher fidelity
    ranks before a lower loss.
    """

    def __init__(self) -> None:
        self.waiting: dict[nas.Architecture, tuple[int, float]] = {}
        self._settled: set[nas.Architecture] = set()
        self._taken = 0

    def add(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        """Take in a result."""
        if observation.failed:
            self.remove(architecture)
        elif architecture not in self._settled:
            rank = (-observation.fidelity, observation.loss)
            self.waiting[architecture] = min(rank, self.waiting.get(architecture, rank))

    def remove(self, architecture: nas.Architecture) -> None:
        """Keep an architecture off the list for good."""
        self._settled.add(architecture)
        self.waiting.pop(architecture, None)

    def take(self, tried: Container[nas.Architecture] = ()) -> nas.Architecture | None:
        """Remove and return the best that is not in ``tried``, if any is left."""
        left = [a for a in self.waiting if a not in tried] if self._taken < _MOST_TAKEN else []
        if not left:
            self.waiting.clear()
            return None
        best = min(left, key=self.waiting.__getitem__)
        self.remove(best)
        self._taken += 1
        return best


class SingleFidelity(nas.Optimizer):
    """A method that compares full trainings. Given results of other lengths go on a shortlist."""

    @cached_property
    def shortlist(self) -> Shortlist:
        """What to try before random architectures."""
        return Shortlist()

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        if observation.fidelity == self.problem.fidelities[-1]:
            self.shortlist.remove(architecture)
            self.learn(architecture, observation)
        else:
            self.shortlist.add(architecture, observation)

    @abstractmethod
    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        """Take in the result of a full training that was not asked for."""


def skip_draw(optimizer: nas.Optimizer) -> None:
    """Pass over one random architecture, for a given result.

    A search that goes on from its own log has its old seed, and would draw the log again.
    """
    optimizer.space.sample(optimizer.rng)
