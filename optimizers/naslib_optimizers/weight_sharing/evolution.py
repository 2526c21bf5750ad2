"""The discretisation that evolves architectures with the shared weights."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from naslib_core import Architecture
from naslib_optimizers.multi_objective.nsga2 import crowding_distances
from naslib_optimizers.multi_objective.pareto import front_numbers
from naslib_optimizers.weight_sharing.selection import Selection

_TRIES = 10
"""So many children are bred for each that is wanted, before random ones fill the gap."""

_FEWEST_GENERATIONS = 5
_FOR_FINALISTS = 0.2


class Evolution(Selection):
    """The search of SPOS: the best ``parents`` so far breed each generation.

    Half of it are mutants and half are crosses. One that is over a limit is never scored.
    """

    def setup(self) -> None:
        super().setup()
        self.losses: dict[Architecture, float] = {}
        self._points: dict[Architecture, list[float]] = {}
        self._sizes = np.array([len(choice.values) for choice in self.space.choices])
        problem = self.search.problem
        self._costs = [*problem.objectives]
        if problem.objectives or problem.open_limits:
            free = problem.measures(self.sampler.candidate())
            self._costs = [name for name in problem.objectives if name in free]
            if problem.open_limits or len(self._costs) < len(problem.objectives):
                # What only a trial shows, such as a latency, mostly grows with these.
                self._costs += [n for n in ("multiply_adds", "parameters") if n in free][:1]

    def final(self) -> Iterator[Architecture]:
        config, guard = self.config, self.search.guard
        end, every = 1 - self.search.kept_for_trials(), self.supernet.batches("valid")
        guard.expect(2 / 3)  # a step is three passes; here one recalibrates and one validates
        before = guard.used
        tried = self._ranked(self._candidates(3), partial(guard.affords, end), 1)
        if not tried:
            return
        room = (end - guard.used) / max((guard.used - before) / len(tried), 1e-12)
        wanted = self.space.size_up_to(config.candidates) or config.candidates
        batches = int(min(max(room / wanted, config.screening_batches), every, max(room / 20, 1)))
        finalists = config.finalists * (batches < every and not self._costs)
        kept = min(_FOR_FINALISTS, 2 * finalists * every / room) if room > 0 else 0
        affordable = (1 - kept) * room / batches
        size = int(min(config.population, max(affordable / _FEWEST_GENERATIONS, 2)))
        guard.expect(batches)
        until = end - kept * (end - guard.used)
        yield from self._evolve(size, batches, partial(guard.affords, until))
        if finalists and len(self.losses) > 1:
            guard.expect(every / batches)
            best = self._ranked(self.by_loss()[:finalists], partial(guard.affords, end), None)
            least = min(self.losses.values())
            for place, architecture in enumerate(best):  # only their order counts from here on
                self.losses[architecture] = least - len(best) + place
            yield from best[:1]

    def _evolve(
        self, size: int, batches: int, may_go_on: Callable[[], bool]
    ) -> Iterator[Architecture]:
        """Yield the best architecture after each generation."""
        config, search = self.config, self.search
        parents: list[Architecture] = []
        while len(self.losses) < config.candidates:
            before = len(self.losses)
            for child in self._generation(parents, size)[: config.candidates - before]:
                if not may_go_on():
                    break
                self.losses[child] = search.as_loss(self.supernet.validate(child, batches=batches))
            if len(self.losses) == before:
                return
            parents = self.by_front()[: max(config.parents * size // config.population, 2)]
            yield self.by_loss()[0]

    def _generation(self, parents: list[Architecture], size: int) -> list[Architecture]:
        def parent() -> Architecture:
            return parents[self.rng.integers(len(parents))]

        def mutant() -> Architecture:
            redrawn = self.rng.random(len(self._sizes)) < self.config.mutation
            return tuple(np.where(redrawn, self.rng.integers(self._sizes), parent()).tolist())

        def cross() -> Architecture:
            coins = self.rng.random(len(self._sizes)) < 0.5
            return tuple(np.where(coins, parent(), parent()).tolist())

        children: dict[Architecture, None] = {}
        if self._costs and not parents:  # so that even the tightest limit has a candidate
            smallest = self.search.settle(self.supernet.extremes()[1], self.space.unrestricted)
            children = dict.fromkeys(filter(self.space.is_valid, [smallest]))
        breeders = [(mutant, size - size // 2), (cross, size // 2)] if parents else []
        for breed, count in (*breeders, (self.sampler.candidate, size)):
            wanted = min(len(children) + count, size)
            for _ in range(_TRIES * count):
                if len(children) < wanted and self.space.is_valid(vector := breed()):
                    child = self.search.settle(self.space.canonical(vector))
                    if child not in self.losses:
                        children[child] = None
        return list(children)

    def by_loss(self) -> list[Architecture]:
        """Return all that were scored, the best first."""
        return sorted(self.losses, key=self.losses.__getitem__)

    def by_front(self) -> list[Architecture]:
        """Return all that were scored, by their front and then by the room around them."""
        ranked = self.by_loss()
        if not (self._costs and ranked):
            return ranked
        points = np.array([self._point(architecture) for architecture in ranked])
        points[~np.isfinite(points).all(axis=1)] = math.inf
        fronts, room = front_numbers(points), np.zeros(len(points))
        for number in range(fronts.max() + 1):
            room[fronts == number] = crowding_distances(points[fronts == number])
        return [ranked[index] for index in np.lexsort((-room, fronts))]

    def _point(self, architecture: Architecture) -> list[float]:
        if architecture not in self._points:
            measures = self.search.problem.measures(architecture)
            # Costs span orders of magnitude, and the front is to be spread over all of them.
            costs = np.arcsinh([measures[name] for name in self._costs]).tolist()
            self._points[architecture] = [self.losses[architecture], *costs]
        return self._points[architecture]
