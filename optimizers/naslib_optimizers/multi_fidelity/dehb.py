"""Differential evolution on Hyperband's brackets (Awad, Mallik and Hutter, IJCAI 2021)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

import naslib_core as nas
from naslib_core.space import encodings
from naslib_core.typing import Floats
from naslib_optimizers.multi_fidelity.hyperband import Bracket, Brackets
from naslib_optimizers.multi_fidelity.rungs import bracket_sizes
from naslib_optimizers.multi_fidelity.samplers import RandomSampler
from naslib_optimizers.multi_fidelity.scheduler import RungConfig


@dataclass(eq=False)
class Member:
    """A point of the unit cube. A list's values divide its axis evenly. A range's is its scale."""

    point: Floats
    loss: float = math.inf
    trial: nas.Trial | None = None
    promoted: bool = False


class Dehb(Brackets):
    """Keeps a subpopulation for each rung, and evolves it with rand/1/bin.

    The first round of brackets promotes, as Hyperband does. From then on every trial is a new
    child: its mutant comes from the best of the rung below (on a bracket's first rung, of its own),
    and it at once replaces its target if it is no worse. The defaults are the paper's. As in the
    authors' code, a pool of fewer than three is filled with mutants of all subpopulations, and a
    coordinate outside the cube is drawn anew. Without ``parent_pool`` each rung evolves alone.
    A given result replaces the worst member of its rung, if it is no worse.
    """

    class Config(RungConfig):
        mutation_factor: Annotated[float, Field(gt=0, le=2)] = nas.tunable(0.5, low=0.1, high=1.0)
        crossover: Annotated[float, Field(ge=0, le=1)] = nas.component(
            nas.tunable(0.5, low=0.1, high=0.9), off=1.0
        )
        parent_pool: bool = nas.component(True, off=False)

    config: Config

    needs = ("fidelities", "choices")

    revision = 1

    bibtex = """@inproceedings{awad2021dehb,
  title = {{DEHB}: Evolutionary Hyperband for Scalable, Robust and Efficient Hyperparameter
           Optimization},
  author = {Awad, Noor and Mallik, Neeratyoy and Hutter, Frank},
  booktitle = {International Joint Conference on Artificial Intelligence},
  year = {2021},
}"""

    def new_sampler(self) -> RandomSampler:
        return RandomSampler(self.space, self.rng)

    def setup(self) -> None:
        super().setup()
        self.sizes = np.array([len(choice.values) for choice in self.space.choices])
        self.ranges = {j: c.range for j, c in enumerate(self.space.choices) if c.range is not None}
        self.is_active = encodings.Active(self.space)
        count = len(self.rungs)
        brackets = [[0] * first + bracket_sizes(self.rungs, first) for first in range(count)]
        sizes = [max(column) for column in zip(*brackets, strict=True)]
        if count == 1:
            sizes = [20]  # plain differential evolution, for which one member would not do
        self.populations = [
            [Member(self.point_of(self.sampler.propose())) for _ in range(n)] for n in sizes
        ]
        self.turns = [0] * count
        self.children: dict[nas.Trial, tuple[int, int, Floats]] = {}

    def point_of(self, architecture: nas.Architecture) -> Floats:
        """Return a random one of the points that stand for an architecture."""
        within = self.rng.random(len(self.sizes))
        point = (architecture + within) / self.sizes
        for j, values in self.ranges.items():
            point[j] = values.to_scale(architecture[j] + within[j] - 0.5)
        return np.where(self.is_active([architecture])[0], point, within)

    def architecture_at(self, point: Floats) -> nas.Architecture:
        """Return the architecture that a point stands for."""
        vector = (point * self.sizes).astype(int).tolist()
        for j, values in self.ranges.items():
            vector[j] = int(values.from_scale(point[j]))
        return self.space.repair(vector)

    def mutant(self, pool: list[Floats]) -> Floats:
        """Return rand/1: one point, moved by a share of the difference of two others."""
        base, plus, minus = (pool[i] for i in self.rng.permutation(len(pool))[:3].tolist())
        mutant: Floats = base + self.config.mutation_factor * (plus - minus)
        return mutant

    def child(self, target: Floats, parents: list[Member]) -> Floats:
        """Return the binomial crossover of the target with a mutant of the parents."""
        pool = [member.point for member in parents]
        if len(pool) < 3:
            everyone = [member.point for members in self.populations for member in members]
            pool += [self.mutant(everyone) for _ in range(4 - len(pool))]
        taken = self.rng.random(len(target)) < self.config.crossover
        if not taken.any():
            taken[self.rng.integers(len(taken))] = True
        point = np.where(taken, self.mutant(pool), target)
        return np.where((point < 0) | (point >= 1), self.rng.random(len(point)), point)

    def trial(self, bracket: Bracket) -> nas.Trial:
        rung, members = bracket.rung, self.populations[bracket.rung]
        turn = self.turns[rung]
        place = turn % len(members)
        self.turns[rung] += 1
        below = sorted(self.populations[rung - bool(bracket.survivors)], key=lambda m: m.loss)
        promoting = bracket.survivors and bracket.number < len(self.rungs)
        ready = [m for m in below if m.loss < math.inf and not m.promoted] if promoting else []
        resume = None
        if ready:
            ready[0].promoted = True
            point, resume = ready[0].point, ready[0].trial
        elif not bracket.survivors and (listed := self.shortlist.take()):
            point = self.point_of(listed)
        elif rung == 0 and turn < len(members):
            point = members[place].point
        else:
            pooled = self.config.parent_pool and len(self.rungs) > 1
            point = self.child(
                members[place].point, below[: bracket.sizes[0]] if pooled else members
            )
        architecture = self.architecture_at(point)
        trial = nas.Trial(architecture, fidelity=self.rungs[rung].fidelity, resume=resume)
        self.children[trial] = (rung, place, point)
        return trial

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        super().tell(trial, observation)
        rung, place, point = self.children.pop(trial)
        if observation.loss <= self.populations[rung][place].loss:
            self.populations[rung][place] = Member(point, observation.loss, trial)

    def claim(self, bracket: Bracket, architecture: nas.Architecture) -> bool:
        return True  # a child may be any architecture

    def place(self, architecture: nas.Architecture, observation: nas.Observation) -> bool:
        fidelities = [rung.fidelity for rung in self.rungs]
        if observation.fidelity not in fidelities:
            return False
        rung = fidelities.index(observation.fidelity)
        members, turn = self.populations[rung], self.turns[rung]
        self.turns[rung] += 1
        worst = max(range(len(members)), key=lambda place: members[place].loss)
        place = turn if turn < len(members) else worst
        if observation.loss <= members[place].loss:
            members[place] = Member(self.point_of(architecture), observation.loss)
        if self.opened <= len(self.rungs):  # only the first brackets promote
            for member in self.populations[rung - 1] if rung else ():
                member.promoted |= self.architecture_at(member.point) == architecture
        super().place(architecture, observation)
        return True
