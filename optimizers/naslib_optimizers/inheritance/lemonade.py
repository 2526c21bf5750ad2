"""LEMONADE (Elsken, Metzen and Hutter, ICLR 2019)."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple, Self

import numpy as np
import pydantic
from numpy.typing import NDArray
from pydantic import PositiveInt

import naslib_core as nas
from naslib_core.space import Morphable
from naslib_optimizers.given import SingleFidelity
from naslib_optimizers.multi_objective.pareto import undominated

_NARROWEST = 0.25


class _Member(NamedTuple):
    trial: nas.Trial
    objectives: tuple[float, ...]
    has_weights: bool


class Lemonade(SingleFidelity):
    """Keeps a Pareto front, and breeds where it is sparse in the objectives that need no training.

    A generation draws the parents of ``proposals`` children, and then ``children`` of those to
    train, both in inverse proportion to the front's density. Without ``inheritance`` the same
    children are trained from scratch. The incumbent is the front's most accurate network.

    A child differs from its parent by one morphism, drawn by kind first. The density is that of
    the objectives' logarithms. Generations are small, to suit budgets of tens of trainings.
    A given result brings no weights, so its children are trained from scratch.
    """

    class Config(nas.Config):
        proposals: PositiveInt = nas.tunable(12, low=8, high=64, log=True)
        children: PositiveInt = nas.tunable(4, low=1, high=8)
        inheritance: bool = nas.component(True, off=False)
        density: bool = nas.component(True, off=False)
        shrinking: bool = nas.component(True, off=False)

        @pydantic.model_validator(mode="after")
        def _enough(self) -> Self:
            if self.children > self.proposals:
                raise ValueError(
                    f"children={self.children} is above proposals={self.proposals}; lower it"
                )
            return self

    config: Config

    needs = ("morphisms", "objectives")

    revision = 1

    bibtex = """@inproceedings{elsken2019efficient,
  title = {Efficient Multi-Objective Neural Architecture Search via {L}amarckian Evolution},
  author = {Elsken, Thomas and Metzen, Jan Hendrik and Hutter, Frank},
  booktitle = {International Conference on Learning Representations},
  year = {2019},
}"""

    def setup(self) -> None:
        if not isinstance(self.space, Morphable):
            raise TypeError(f"space {self.space.name!r} has no starts() and morphisms()")
        self._morphable: Morphable = self.space
        self.front: list[_Member] = []
        self._waiting: deque[nas.Trial] = deque()
        self._pending = 0

    def ask(self) -> nas.Trial | None:
        if not self._waiting and not self._pending:
            self._waiting.extend(self._generation() if self.front else self._starts())
        if not self._waiting:
            return None
        self._pending += 1
        return self._waiting.popleft()

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self._pending -= 1
        # A trial keeps its parent's weights alive, and those of all its ancestors.
        trial.parent = None
        self._admit(trial, observation, has_weights=True)

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        self._admit(nas.Trial(architecture), observation, has_weights=False)

    def _starts(self) -> list[nas.Trial]:
        starts = self._morphable.starts()
        return [nas.Trial(self.shortlist.take(starts) or start) for start in starts]

    def _admit(self, trial: nas.Trial, observation: nas.Observation, *, has_weights: bool) -> None:
        names = self.problem.objectives
        own = (observation.loss, *(observation.measures.get(name, math.nan) for name in names))
        if all(map(math.isfinite, own)):
            members = [*self.front, _Member(trial, own, has_weights)]
            self.front = [
                members[i] for i in undominated(np.array([m.objectives for m in members]))
            ]

    def _generation(self) -> list[nas.Trial]:
        config, rng = self.config, self.rng
        parents = [member.trial for member in self.front]
        front = self._cheap([parent.architecture for parent in parents])
        donors = [m.trial if config.inheritance and m.has_weights else None for m in self.front]
        proposed: dict[nas.Architecture, nas.Trial | None] = {}
        for index in rng.choice(len(parents), config.proposals, p=self._chances(front, front)):
            if (child := self._child(parents[index].architecture)) is not None:
                proposed.setdefault(child, donors[index])
        if not proposed:
            return []
        children = list(proposed)
        chances = self._chances(self._cheap(children), front)
        count = min(config.children, len(children))
        return [
            nas.Trial(children[i], parent=proposed[children[i]])
            for i in rng.choice(len(children), count, replace=False, p=chances)
        ]

    def _child(self, parent: nas.Architecture) -> nas.Architecture | None:
        kinds: dict[str, list[nas.Architecture]] = {}
        for morphism in self._morphable.morphisms(parent):
            if morphism.exact or self.config.shrinking:
                kinds.setdefault(morphism.kind, []).append(morphism.child)
        if not kinds:
            return None
        alike = list(kinds.values())[self.rng.integers(len(kinds))]
        return alike[self.rng.integers(len(alike))]

    def _cheap(self, architectures: list[nas.Architecture]) -> NDArray[np.float64]:
        known = map(self.problem.measures, architectures)
        rows = [[free[name] for name in self.problem.objectives if name in free] for free in known]
        return np.asarray(np.log(np.maximum(np.array(rows, dtype=float), 1e-12)))

    def _chances(
        self, points: NDArray[np.float64], front: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        return inverse_density(points, front) if self.config.density else _even(len(points))


def inverse_density(points: NDArray[np.float64], front: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return chances in inverse proportion to a Gaussian kernel density with Scott's bandwidth."""
    count, dimensions = front.shape
    bandwidth = np.maximum(front.std(axis=0) * count ** (-1 / (dimensions + 4)), _NARROWEST)
    squares = (((points[:, None] - front) / bandwidth) ** 2).sum(axis=2)
    rarity = -np.logaddexp.reduce(-squares / 2, axis=1)
    odds = np.exp(np.maximum(rarity - rarity.max(), -100))  # so that no chance underflows to 0
    return np.asarray(odds / odds.sum())


def _even(count: int) -> NDArray[np.float64]:
    return np.full(count, 1 / count)
