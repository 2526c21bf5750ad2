"""Regularized evolution (Real, Aggarwal, Huang and Le, AAAI 2019)."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection

from pydantic import PositiveInt

import naslib_core as nas
from naslib_optimizers.given import SingleFidelity, skip_draw
from naslib_optimizers.zero_cost.scores import ScoreChoice, needs_of, scored

_WARM_SHARE = 0.25


class RegularizedEvolution(SingleFidelity):
    """Mutates the winner of a tournament, and removes the oldest member of the population.

    As in the paper's Algorithm 1, the tournament is drawn with replacement. The defaults are
    those that NAS-Bench-201 used for budgets of a few hundred evaluations. The paper had 100 and
    25 for 20,000, with which a run of 100 would be random search. The mutation is the space's own.
    With several workers, random architectures are proposed until the population is full. Without
    ``aging`` the worst member is removed.

    With ``warm_start``, the first population is the best of ``warm_samples`` by that zero-cost
    score (Abdelfattah et al., ICLR 2021). Scoring may take a quarter of the budget.
    """

    class Config(nas.Config):
        population: PositiveInt = nas.tunable(10, low=5, high=100, log=True)
        tournament: PositiveInt = nas.component(nas.tunable(3, low=2, high=25, log=True), off=1)
        aging: bool = nas.component(True, off=False)
        warm_start: ScoreChoice | None = None
        warm_samples: PositiveInt = 1000

    config: Config

    revision = 1

    bibtex = """@inproceedings{real2019regularized,
  title = {Regularized Evolution for Image Classifier Architecture Search},
  author = {Real, Esteban and Aggarwal, Alok and Huang, Yanping and Le, Quoc V.},
  booktitle = {AAAI Conference on Artificial Intelligence},
  year = {2019},
}"""

    @classmethod
    def needs_with(cls, config: Config) -> Collection[str]:
        return (*cls.needs, *needs_of(config.warm_start)) if config.warm_start else cls.needs

    def setup(self) -> None:
        self.population: deque[tuple[float, nas.Architecture]] = deque()
        self._size, self._aging = self.config.population, self.config.aging
        self._tournaments: list[list[int]] = []
        self._promising: list[nas.Architecture] = []
        self._given: list[tuple[nas.Architecture, nas.Observation]] = []
        if score := self.config.warm_start:
            samples = self.config.warm_samples
            (scores,) = scored(self.problem, score, samples, _WARM_SHARE, batch=samples)
            self._promising = sorted(scores, key=scores.__getitem__)

    def newcomer(self) -> nas.Architecture:
        """Return an architecture for the first population."""
        if listed := self.shortlist.take():
            return listed
        return self._promising.pop() if self._promising else self.space.sample(self.rng)

    def ask(self) -> nas.Trial | nas.Step:
        population = self.population
        if self._given and len(population) + len(self._given) >= self._size:
            for architecture, observation in self._given:
                self.tell(nas.Trial(architecture), observation)
            self._given.clear()
        if len(population) < self._size:
            return nas.Trial(self.newcomer())
        if not self._tournaments:  # drawn ahead, since numpy is slow at one number at a time
            shape = (100, self.config.tournament)
            self._tournaments = self.rng.integers(self._size, size=shape).tolist()
        entrants = self._tournaments.pop()
        winner = population[entrants[0]]
        for entrant in entrants:
            if population[entrant][0] < winner[0]:
                winner = population[entrant]
        return nas.Trial(self.space.mutate(winner[1], self.rng))

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self.population.append((observation.loss, trial.architecture))
        if len(self.population) > self._size:
            if self._aging:
                self.population.popleft()
            else:
                self.population.remove(max(self.population, key=lambda member: member[0]))

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        # They join the first population last, or aging would remove them before they had children.
        self._given.append((architecture, observation))
        skip_draw(self)
