"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan, IEEE TEC 2002)."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

import naslib_core as nas
from naslib_optimizers.given import SingleFidelity, skip_draw
from naslib_optimizers.multi_objective.pareto import front_numbers

_MOST_MUTATIONS = 20


def crowding_distances(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return, for each point of one front, the sides of the box between its neighbours, summed."""
    distances = np.zeros(len(points))
    for column in points.T:
        order = column.argsort(kind="stable")
        values = column[order]
        if values[0] < values[-1] < math.inf:
            distances[order[1:-1]] += (values[2:] - values[:-2]) / (values[-1] - values[0])
            distances[order[[0, -1]]] = math.inf
    return distances


class Nsga2(SingleFidelity):
    """Evolves a population towards the Pareto front of the loss and the study's objectives.

    Parents win binary tournaments on front, then crowding distance, and the best of parents and
    children survive. As in the paper, nine children in ten are crossed, and a child gets one
    mutation on average; both operators are the space's own. The paper's population of 100 was for
    25,000 evaluations, and the default suits a few hundred. With ``skip_repeats`` a child that was
    asked for before mutates again. Workers never wait: a generation ends with its last result.
    """

    class Config(nas.Config):
        population: Annotated[int, Field(ge=2, le=2_000)] = nas.tunable(
            20, low=8, high=100, log=True
        )
        crossover: Annotated[float, Field(ge=0, le=1)] = nas.component(
            nas.tunable(0.9, low=0.1, high=1.0), off=0.0
        )
        crowding: bool = nas.component(True, off=False)
        skip_repeats: bool = nas.component(True, off=False)

    config: Config

    needs = ("objectives", "choices")

    revision = 1

    bibtex = """@article{deb2002fast,
  title = {A Fast and Elitist Multiobjective Genetic Algorithm: {NSGA-II}},
  author = {Deb, Kalyanmoy and Pratap, Amrit and Agarwal, Sameer and Meyarivan, T.},
  journal = {IEEE Transactions on Evolutionary Computation},
  volume = {6},
  year = {2002},
}"""

    @classmethod
    def needs_with(cls, config: Any) -> Collection[str]:
        return cls.needs if config.crossover else ("objectives",)

    def setup(self) -> None:
        self.parents: list[tuple[nas.Architecture, list[float]]] = []
        """The population from best to worst, each with its loss and objectives."""
        self.children: list[tuple[nas.Architecture, list[float]]] = []
        self.asked: set[nas.Architecture] = set()

    def parent(self) -> nas.Architecture:
        """Return the winner of a binary tournament."""
        place = min(self.rng.random(), self.rng.random())
        return self.parents[int(place * len(self.parents))][0]

    def child(self) -> nas.Architecture:
        """Select, cross and mutate."""
        child = self.parent()
        if self.rng.random() < self.config.crossover:
            child = self.space.crossover(child, self.parent(), self.rng)
        length = max(len(child), 1)
        for _ in range(self.rng.binomial(length, 1 / length)):
            child = self.space.mutate(child, self.rng)
        return child

    def ask(self) -> nas.Trial:
        if self.parents:
            architecture = self.child()
        else:
            architecture = self.shortlist.take(self.asked) or self.space.sample(self.rng)
        if self.config.skip_repeats:
            for _ in range(_MOST_MUTATIONS):
                if architecture not in self.asked:
                    break
                architecture = self.space.mutate(architecture, self.rng)
            self.asked.add(architecture)
        return nas.Trial(architecture)

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        names = self.problem.objectives
        point = [observation.loss, *(observation.measures.get(name, math.nan) for name in names)]
        if not all(map(math.isfinite, point)):
            point = [math.inf] * len(point)
        self.children.append((trial.architecture, point))
        if len(self.children) == self.config.population:
            self.select()

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        self.asked.add(architecture)
        self.tell(nas.Trial(architecture), observation)
        skip_draw(self)

    def select(self) -> None:
        """Keep the best of parents and children, by front and then by crowding distance."""
        everyone = self.parents + self.children
        points = np.array([point for _, point in everyone])
        fronts, room = front_numbers(points), np.zeros(len(points))
        if self.config.crowding:
            for number in range(fronts.max() + 1):
                room[fronts == number] = crowding_distances(points[fronts == number])
        order = np.lexsort((self.rng.random(len(points)), -room, fronts))
        self.parents = [everyone[index] for index in order[: self.config.population].tolist()]
        self.children = []
