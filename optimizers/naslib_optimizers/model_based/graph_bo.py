"""``graph-bo``, this library's own method. docs/graph-bo.md explains it and its tuning."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

import naslib_core as nas
from naslib_core.space import conditions_of
from naslib_optimizers.given import SingleFidelity
from naslib_optimizers.model_based.acquisitions import ACQUISITIONS, AcquisitionName
from naslib_optimizers.model_based.bayesian_search import BayesianSearch
from naslib_optimizers.model_based.early_stopping import EarlyStopping
from naslib_optimizers.model_based.goal import Goal
from naslib_optimizers.model_based.graph_features import GraphFeatures
from naslib_optimizers.model_based.hints import Evidence, Hints, scored
from naslib_optimizers.model_based.history import History
from naslib_optimizers.model_based.predictor_search import Memory, Pool, Share
from naslib_optimizers.model_based.range_features import RangeFeatures
from naslib_optimizers.model_based.range_search import RangeSearch
from naslib_optimizers.model_based.repeats import Repeats
from naslib_optimizers.model_based.targets import TargetName
from naslib_optimizers.predictors.scores import ScoreNames, names_in, need_of

_HINTED = 2
_SCOUTING_SHARE = 0.1
_FEWEST_SCOUTS, _MOST_SCOUTS = 8, 100


class GraphBo(SingleFidelity):
    """A Gaussian process on ranks, over the choices, counts from the graph and free measures.

    On a learning curve it stops poor trainings early. Otherwise, where the ladder has a step that
    costs at most an eighth of a full training, the same search first runs there for ``scouting``
    evaluations, and its best predictions are the first full trials. After ``repeat_after`` full
    results, a share ``repeats`` of the trials trains one of the best again, unless the first
    repeats show that there is no noise. It also uses the study's objectives, limits and sources,
    and the zero-cost ``scores`` that it is given.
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
        stopping: bool = nas.component(True, off=False)
        objectives: bool = nas.component(True, off=False)
        limits: bool = nas.component(True, off=False)
        sources: bool = nas.component(True, off=False)
        scores: ScoreNames = nas.component(None, off=None)
        repeats: Share = nas.component(nas.tunable(0.25, low=0.0, high=0.4), off=0.0)
        repeat_after: NonNegativeInt = nas.tunable(50, low=20, high=100)
        initial: PositiveInt = nas.tunable(4, low=2, high=20, log=True)
        pool: Pool = nas.tunable(400, low=100, high=2000, log=True)
        memory: Memory = 250

    config: Config

    tuned_on = (
        "nasbench201/cifar10",
        "transnas-macro/class-scene",
        "transnas-micro/autoencoder",
        "nasbench-mr/cls-50-1000",
        "nasbench-graph/cora",
        "nasbench-graph/arxiv",
        "nmt-hpo/so-en",
        "nas-hpo/protein",
    )
    tuning_evaluations = 1_400_000

    _first_tuning = (
        ("nasbench201/cifar10", "nasbench-graph/cora", "nasbench-graph/arxiv", "nas-hpo/protein"),
        770_000,
    )
    """The same two facts of revision 1, for reports on the studies of 0.1.0."""

    revision = 2

    bibtex = """@software{naslibcore,
  title = {naslib-core: Fair, Fast and Repeatable Comparisons of Neural Architecture Search
           Methods},
  note = {Method graph-bo},
}"""

    @classmethod
    def needs_with(cls, config: Config) -> Collection[str]:
        return [*cls.needs, *map(need_of, names_in(config.scores))]

    def setup(self) -> None:
        config, problem, space = self.config, self.problem, self.space
        sample = History(space, self.rng).fresh(400)
        self.ranged = any(c.range is not None for c in space.choices) or any(conditions_of(space))
        self.encoder = (RangeFeatures if self.ranged else GraphFeatures)(
            problem, sample, graph=config.graph, measures=config.measures
        )
        self.hints = Hints(History(space, self.rng), self.encoder, self.evidence(sample))
        self.objectives = problem.objectives if config.objectives else ()
        self.free = list(problem.measures(sample[0])) if config.measures else []
        self.main, self.scout = self.new_search(), self.new_search()
        self.repeats = Repeats()
        self.stopping = self.stopping_plan()
        self.cheap, self.scouts = self.scouting_plan()
        self.scouting_now = 0
        self.initial_design = self.hints.favourites[:_HINTED]
        self.answer: nas.Architecture | None = None

    def evidence(self, sample: list[nas.Architecture]) -> list[Evidence]:
        """Return the sources' results, and the zero-cost scores of a sample."""
        sources = self.problem.sources if self.config.sources else ()
        found = [Evidence(source.architectures, source.losses[:, None]) for source in sources]
        names = names_in(self.config.scores)
        return [*found, scored(self.problem, names, sample)] if names else found

    def new_search(self) -> BayesianSearch:
        """Return a search with no results yet."""
        config, history = self.config, History(self.space, self.rng)
        goal = Goal(
            self.problem,
            history,
            ACQUISITIONS[config.acquisition],
            objectives=self.objectives,
            limits=self.problem.open_limits if config.limits else (),
            free=self.free,
        )
        return (RangeSearch if self.ranged else BayesianSearch)(
            history,
            self.encoder,
            self.hints,
            goal,
            targets=config.targets,
            pool=config.pool,
            memory=config.memory,
            steps=config.kernel_steps,
            neighbors=config.neighbors,
        )

    def stopping_plan(self) -> EarlyStopping | None:
        """Return the rule that stops poor trainings, if there are curves and a choice to make."""
        problem = self.problem
        # A run with fewer might take no training to its end.
        few = problem.budget.limit < 2 * problem.workers * problem.evaluation_cost
        wanted = self.config.stopping and problem.resumable and not (few or self.objectives)
        return EarlyStopping(problem.fidelities) if wanted else None

    def scouting_plan(self) -> tuple[int | None, int]:
        """Return the fidelity of a search of its own, if any, and the number of cheap trials."""
        problem, top = self.problem, self.problem.fidelities[-1]
        cheap = max((f for f in problem.fidelities if 16 * f <= top), default=problem.fidelities[0])
        cheap = self.stopping.fidelities[0] if self.stopping else cheap
        scouting = self.config.scouting
        if problem.evaluation_cost > 0:
            evaluations = problem.budget.limit / problem.evaluation_cost
            scouting = min(scouting, math.floor(_SCOUTING_SHARE * evaluations))
        count = int(min(scouting * top / cheap, _MOST_SCOUTS))
        if self.stopping:
            return None, count
        return (cheap, count) if 8 * cheap <= top and count >= _FEWEST_SCOUTS else (None, 0)

    def ask(self) -> nas.Trial | None:
        problem, stopping = self.problem, self.stopping
        affordable = problem.spent < _SCOUTING_SHARE * problem.budget.limit
        if self.cheap is not None:
            scouted = self.scout.history
            useful = len(self.main.history.tried) < self.config.initial
            wanted = scouted.started < self.scouts
            if wanted and affordable and useful and (architecture := self.next_of(self.scout)):
                self.scouting_now += 1
                return nas.Trial(architecture, fidelity=self.cheap)
            if self.scouting_now:
                return None  # cheap trials are soon over, and the full ones depend on them
            self.cheap = None
            if scouted.losses:
                self.initial_design = self.scout.best_predicted(
                    max(self.config.initial, problem.workers)
                )
        if stopping:
            # The first trainings wait at the lowest rung until there are enough to choose from.
            wanted = affordable and self.main.history.started < self.scouts
            if wanted and (architecture := self.next_of(self.main)):
                return nas.Trial(architecture, fidelity=stopping.fidelities[0])
            if trial := stopping.next_trial():
                return trial
        if (architecture := self.repeat(when_due=True)) is not None:
            return nas.Trial(architecture)
        if (architecture := self.next_of(self.main)) is not None:
            return nas.Trial(architecture, fidelity=stopping.fidelities[0] if stopping else None)
        architecture = self.repeat(when_due=False)
        return None if architecture is None else nas.Trial(architecture)

    def next_of(self, search: BayesianSearch) -> nas.Architecture | None:
        """Return a search's next untried architecture, and mark it as tried."""
        history = search.history
        if len(history.tried) >= self.config.initial and history.losses:
            architecture = search.propose()
        elif listed := self.shortlist.take(history.tried):
            architecture = listed
        elif planned := history.untried(self.initial_design):
            architecture = planned[0]
        else:
            architecture = search.opening()
        if architecture is not None:
            history.tried[architecture] = None
        return architecture

    def repeat(self, *, when_due: bool) -> nas.Architecture | None:
        """Return an architecture to train again, if there is reason to."""
        config, asked = self.config, self.repeats.asked
        since = len(self.repeats.means) + asked - config.repeat_after
        due = asked < config.repeats * since if when_due else config.repeats > 0
        return self.repeats.propose() if due and not self.objectives else None

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        if trial.fidelity is not None and trial.fidelity == self.cheap:
            self.scouting_now -= 1
            self.record(self.scout.history, trial.architecture, observation)
        else:
            self.take_in(trial.architecture, observation, trial)

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        if observation.fidelity == self.cheap:
            self.scout.history.tried[architecture] = None
            self.record(self.scout.history, architecture, observation)
            self.scout.invalidate()
        elif self.stopping and observation.fidelity in self.stopping.fidelities:
            self.learn(architecture, observation)
        else:
            super().observe(architecture, observation)

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        if architecture in self.repeats.means:
            if observation.fidelity < self.problem.fidelities[-1]:
                return
            self.repeats.count(architecture)
        self.main.history.tried[architecture] = None
        self.take_in(architecture, observation, None)
        self.main.invalidate()

    def record(
        self, history: History, architecture: nas.Architecture, observation: nas.Observation
    ) -> float | None:
        """Enter a result and return its loss, or ``None`` if a limit kept it from being trained."""
        problem, loss = self.problem, observation.loss
        limits = problem.open_limits if self.config.limits else ()
        for name in (*self.objectives, *limits):
            if math.isfinite(value := observation.measures.get(name, math.nan)):
                history.measures[name][architecture] = value
        if observation.failed and limits:
            if math.isfinite(observation.value):  # it is over a limit, but tells of the loss
                history.barred.add(architecture)
                loss = -observation.value if problem.metric.maximize else observation.value
            elif any(observation.measures.get(n, math.nan) > problem.limits[n] for n in limits):
                history.barred.add(architecture)
                return None
        history.losses[architecture] = loss
        return loss

    def take_in(
        self, architecture: nas.Architecture, observation: nas.Observation, trial: nas.Trial | None
    ) -> None:
        """Enter a result of the main search."""
        history, stopping = self.main.history, self.stopping
        loss, fidelity = self.record(history, architecture, observation), observation.fidelity
        if loss is None:
            return
        finished = fidelity == self.problem.fidelities[-1] or not stopping
        if architecture in history.barred:
            self.repeats.drop(architecture)
        elif finished:
            self.repeats.record(architecture, loss)
            loss = history.losses[architecture] = self.repeats.means[architecture]
        self.answer = self.repeats.incumbent()
        if stopping:
            stopping.record(architecture, fidelity, loss, trial)
            history.losses.update(stopping.expected())
            if architecture in history.barred:
                stopping.bar(architecture)

    def incumbent(self) -> nas.Architecture | None:
        return super().incumbent() if self.answer is None else self.answer
