"""``graph-bo``, this library's own method. docs/graph-bo.md explains it and its tuning."""

from __future__ import annotations

import math
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

import naslib_core as nas
from naslib_optimizers.given import SingleFidelity
from naslib_optimizers.model_based.acquisitions import ACQUISITIONS, AcquisitionName
from naslib_optimizers.model_based.bayesian_search import BayesianSearch
from naslib_optimizers.model_based.graph_features import GraphFeatures
from naslib_optimizers.model_based.history import History
from naslib_optimizers.model_based.predictor_search import Memory, Pool, Share
from naslib_optimizers.model_based.repeats import Repeats
from naslib_optimizers.model_based.targets import TargetName

_SCOUTING_SHARE = 0.1
_FEWEST_SCOUTS, _MOST_SCOUTS = 8, 100


class GraphBo(SingleFidelity):
    """A Gaussian process on ranks, over the choices, counts from the graph and free measures.

    Where the ladder has a step that costs at most an eighth of a full training, the same search
    first runs there for ``scouting`` evaluations, and its best predictions are the first full
    trials. Otherwise ``initial`` random architectures are. After ``repeat_after`` results, a share
    ``repeats`` of the trials trains one of the best again, unless the first repeats show that
    there is no noise. Nothing else is proposed twice.
    """

    class Config(nas.Config):
        graph: bool = nas.component(True, off=False)
        measures: bool = nas.component(True, off=False)
        targets: TargetName = nas.component("rank", off="raw")
        acquisition: AcquisitionName = nas.component("improvement", off="mean")
        neighbors: bool = nas.component(True, off=False)
        kernel_steps: Annotated[int, Field(ge=0, le=1000)] = nas.component(3, off=0)
        scouting: Annotated[float, Field(ge=0)] = nas.component(
            nas.tunable(5.0, low=1.0, high=6.0), off=0.0
        )
        repeats: Share = nas.component(nas.tunable(0.25, low=0.0, high=0.4), off=0.0)
        repeat_after: NonNegativeInt = nas.tunable(50, low=20, high=100)
        initial: PositiveInt = nas.tunable(4, low=2, high=20, log=True)
        pool: Pool = nas.tunable(400, low=100, high=2000, log=True)
        memory: Memory = 250

    config: Config

    tuned_on = (
        "nasbench201/cifar10",
        "nasbench-graph/cora",
        "nasbench-graph/arxiv",
        "nas-hpo/protein",
    )
    tuning_evaluations = 770_000

    revision = 1

    bibtex = """@software{naslibcore,
  title = {naslib-core: Fair, Fast and Repeatable Comparisons of Neural Architecture Search
           Methods},
  note = {Method graph-bo},
}"""

    def setup(self) -> None:
        config = self.config
        sample = History(self.space, self.rng).fresh(400)
        self.encoder = GraphFeatures(
            self.problem, sample, graph=config.graph, measures=config.measures
        )
        self.main, self.scout = self.new_search(), self.new_search()
        self.repeats = Repeats(self.main.history)
        self.cheap, self.scouts = self.scouting_plan()
        self.initial_design: list[nas.Architecture] = []
        self.answer: nas.Architecture | None = None

    def new_search(self) -> BayesianSearch:
        """Return a search with no results yet."""
        config = self.config
        return BayesianSearch(
            History(self.space, self.rng),
            self.encoder,
            acquisition=ACQUISITIONS[config.acquisition],
            targets=config.targets,
            pool=config.pool,
            memory=config.memory,
            steps=config.kernel_steps,
            neighbors=config.neighbors,
        )

    def scouting_plan(self) -> tuple[int | None, int]:
        """Return the fidelity to scout at and the number of trials there, which may be 0."""
        problem, top = self.problem, self.problem.fidelities[-1]
        cheap = max((f for f in problem.fidelities if 16 * f <= top), default=problem.fidelities[0])
        scouting = self.config.scouting
        if problem.evaluation_cost > 0:
            evaluations = problem.budget.limit / problem.evaluation_cost
            scouting = min(scouting, math.floor(_SCOUTING_SHARE * evaluations))
        count = int(min(scouting * top / cheap, _MOST_SCOUTS))
        return (cheap, count) if 8 * cheap <= top and count >= _FEWEST_SCOUTS else (None, 0)

    def ask(self) -> nas.Trial | None:
        if self.cheap is not None:
            scouted, problem = self.scout.history, self.problem
            affordable = problem.spent < _SCOUTING_SHARE * problem.budget.limit
            useful = len(self.main.history.tried) < self.config.initial
            wanted = len(scouted.tried) < self.scouts and affordable and useful
            if wanted and (architecture := self.next_of(self.scout)) is not None:
                return nas.Trial(architecture, fidelity=self.cheap)
            if len(scouted.losses) < len(scouted.tried):
                return None  # cheap trials are soon over, and the full ones depend on them
            self.cheap = None
            if scouted.losses:
                self.initial_design = self.scout.best_predicted(
                    max(self.config.initial, problem.workers)
                )
        architecture = self.repeat(when_due=True)
        if architecture is None:
            architecture = self.next_of(self.main)
        if architecture is None:
            architecture = self.repeat(when_due=False)
        return None if architecture is None else nas.Trial(architecture)

    def next_of(self, search: BayesianSearch) -> nas.Architecture | None:
        """Return a search's next untried architecture, and mark it as tried."""
        history = search.history
        if len(history.tried) >= self.config.initial and history.losses:
            architecture = search.propose()
        elif listed := self.shortlist.take(history.tried):
            architecture = listed
        else:
            architecture = next(
                iter(history.untried(self.initial_design) or history.fresh(1)), None
            )
        if architecture is not None:
            history.tried[architecture] = None
        return architecture

    def repeat(self, *, when_due: bool) -> nas.Architecture | None:
        """Return an architecture to train again, if there is reason to."""
        config, asked = self.config, self.repeats.asked
        since = len(self.main.history.losses) + asked - config.repeat_after
        due = asked < config.repeats * since if when_due else config.repeats > 0
        return self.repeats.propose() if due else None

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        if trial.fidelity is None:
            self.repeats.record(trial.architecture, observation.loss)
            self.answer = self.repeats.incumbent()
        else:
            self.scout.history.losses[trial.architecture] = observation.loss

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        if observation.fidelity == self.cheap:
            self.scout.history.tried[architecture] = None
            self.scout.history.losses[architecture] = observation.loss
            self.scout.invalidate()
        else:
            super().observe(architecture, observation)

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        if architecture in self.main.history.tried:
            self.repeats.count(architecture)
        self.main.history.tried[architecture] = None
        self.tell(nas.Trial(architecture), observation)
        self.main.invalidate()

    def incumbent(self) -> nas.Architecture | None:
        return super().incumbent() if self.answer is None else self.answer
