"""SMAC as a method (Lindauer et al., JMLR 2022)."""

from __future__ import annotations

import contextlib
import logging
import math
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import ConfigSpace
import joblib
import smac
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.runhistory import StatusType, TrialInfo, TrialValue

import naslib_core as nas
from naslib_core.space import conditions_of

_FACADES = {"hpo": smac.HyperparameterOptimizationFacade, "black-box": smac.BlackBoxFacade}
_UNKNOWN_TRIALS = 100  # SMAC's own default
_MOST_RETRIED = 10


class SmacFacade(nas.Optimizer):
    """Runs one of SMAC's facades by ask and tell, seeded and otherwise with SMAC's own defaults.

    ``hpo`` is its random forest and ``black-box`` its Gaussian process. A range is an integer or
    float hyperparameter, an ordered list an integer index and any other categorical, and conditions
    are ConfigSpace's own. What SMAC suggests is repaired to a valid architecture. It plans its
    first design by the number of full trainings that the budget pays for, and gets the study's
    objectives. With ``deterministic=false`` it trains promising configurations again, and its own
    incumbent is the answer.

    SMAC's models cannot take an infinite cost, so a failed training is told as a crash with the
    worst costs so far, once there are any. Given results of shorter trainings cannot be set against
    its own, so the ten best of those architectures are trained first.
    """

    class Config(nas.Config):
        facade: Literal["hpo", "black-box"] = "hpo"
        deterministic: bool = True

    config: Config

    needs = ("choices",)

    revision = 1

    bibtex = """@article{lindauer2022smac3,
  title = {{SMAC3}: A Versatile {B}ayesian Optimization Package for Hyperparameter Optimization},
  author = {Lindauer, Marius and Eggensperger, Katharina and Feurer, Matthias and
            Biedenkapp, Andr{\\'e} and Deng, Difan and Benjamins, Carolin and Ruhkopf, Tim and
            Sass, Ren{\\'e} and Hutter, Frank},
  journal = {Journal of Machine Learning Research},
  volume = {23},
  year = {2022},
}"""

    @classmethod
    def replays_with(cls, config: Any) -> bool:
        # Its local search starts from a set, whose order depends on the process's hash seed.
        return False

    def setup(self) -> None:
        problem = self.problem
        self.folder = tempfile.TemporaryDirectory()  # SMAC always writes its scenario
        self.conditions = conditions_of(self.space)
        self.pending: dict[nas.Trial, Any] = {}
        self.crashed: list[Any] = []
        self.worst: list[float] = []
        self.shortlist: dict[nas.Architecture, tuple[int, float]] = {}
        self.trained: set[nas.Architecture] = set()
        self.retried = 0
        trials = problem.budget.limit / problem.evaluation_cost
        with _quiet():
            self.settings = self.configuration_space()
            scenario = smac.Scenario(
                self.settings,
                name="run",
                output_directory=Path(self.folder.name),
                deterministic=self.config.deterministic,
                objectives=[f"cost{i}" for i in range(1 + len(problem.objectives))],
                n_trials=math.ceil(trials) if math.isfinite(trials) else _UNKNOWN_TRIALS,
                seed=int(self.rng.integers(2**31 - 1)),
            )
            self.facade = _FACADES[self.config.facade](scenario, logging_level=False)

    def teardown(self) -> None:
        self.folder.cleanup()

    def configuration_space(self) -> Any:
        """Return the choices that have several values, named so that they keep their order."""
        choices, settings = self.space.choices, ConfigSpace.ConfigurationSpace()
        own = {j: _hyperparameter(_name(j), c) for j, c in enumerate(choices) if len(c.values) > 1}
        settings.add(list(own.values()) or ConfigSpace.Categorical("nothing", [0, 1]))
        for position, child in own.items():
            parts = [
                ConfigSpace.InCondition(child, own[at], [_value(choices[at], i) for i in indices])
                for at, indices in self.conditions[position]
                if at in own
            ]
            if parts:
                settings.add(ConfigSpace.AndConjunction(*parts) if parts[1:] else parts[0])
        return settings

    def ask(self) -> nas.Trial | None:
        waiting = [a for a in self.shortlist if a not in self.trained]
        if waiting and self.retried < _MOST_RETRIED:
            self.retried += 1
            architecture = min(waiting, key=self.shortlist.__getitem__)
            asked = self.trial_of(architecture)
            self.trained.add(architecture)
        elif not self.worst and self.space.size_up_to(len(self.pending) + len(self.crashed)):
            return None  # with no result and nothing new to draw, SMAC would draw for ever
        else:
            try:
                # Its forest would take every core, whatever the study's number of threads.
                with _quiet(), joblib.parallel_config("sequential"):
                    asked = self.facade.ask()
            except (ConfigurationSpaceExhaustedException, StopIteration):
                return None
            architecture = self.architecture_of(asked.config)
        trial = nas.Trial(architecture)
        self.pending[trial] = asked
        return trial

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self.report(self.pending.pop(trial), observation)

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        if observation.fidelity == self.problem.fidelities[-1]:
            self.trained.add(architecture)
            self.report(self.trial_of(architecture), observation)
        elif not observation.failed:
            rank = (-observation.fidelity, observation.loss)
            self.shortlist[architecture] = min(rank, self.shortlist.get(architecture, rank))

    def incumbent(self) -> nas.Architecture | None:
        if not (self.config.deterministic or self.problem.objectives):
            best = self.facade.intensifier.get_incumbent()
            if best is not None:
                return self.architecture_of(best)
        return super().incumbent()

    def report(self, asked: Any, observation: nas.Observation) -> None:
        """Hand a result to SMAC, and the failures that waited for a cost."""
        told = []
        others = () if observation.failed else self.problem.objectives
        costs = [observation.loss, *(observation.measures[name] for name in others)]
        if all(map(math.isfinite, costs)):
            self.worst = list(map(max, costs, self.worst or costs))
            told.append((asked, costs, StatusType.SUCCESS))
        else:
            self.crashed.append(asked)
        while self.worst and self.crashed:
            told.append((self.crashed.pop(0), self.worst, StatusType.CRASHED))
        with _quiet():
            for theirs, cost, status in told:
                value = TrialValue(cost=cost if cost[1:] else cost[0], status=status)
                self.facade.tell(theirs, value, save=False)

    def architecture_of(self, configuration: Any) -> nas.Architecture:
        """Return the valid architecture nearest to a configuration."""
        vector, chosen = [0] * len(self.space.choices), dict(configuration)
        for position, choice in enumerate(self.space.choices):
            if (value := chosen.get(_name(position))) is not None:
                scale = choice.range if _by_value(choice) else None
                vector[position] = int(value) if scale is None else scale.nearest(value)
        return self.space.repair(vector)

    def trial_of(self, architecture: nas.Architecture) -> Any:
        """Return an architecture as SMAC would have asked for it."""
        values = {
            _name(position): _value(choice, int(architecture[position]))
            for position, choice in enumerate(self.space.choices)
            if _name(position) in self.settings
            and all(int(architecture[at]) in indices for at, indices in self.conditions[position])
        }
        configuration = ConfigSpace.Configuration(self.settings, values or {"nothing": 0})
        return TrialInfo(configuration, seed=0)


def _name(position: int) -> str:
    return f"choice{position:06}"


def _by_value(choice: nas.Choice) -> bool:
    """Say whether SMAC gets a choice's values, and not their indices."""
    return choice.range is not None and (choice.range.log or choice.range.step is None)


def _value(choice: nas.Choice, index: int) -> Any:
    return choice.values[index] if _by_value(choice) else index


def _hyperparameter(name: str, choice: nas.Choice) -> Any:
    values, count = choice.range, len(choice.values)
    if values is not None and _by_value(choice):
        kind = ConfigSpace.Integer if isinstance(values, nas.Int) else ConfigSpace.Float
        return kind(name, (values.low, values.high), log=values.log)
    if choice.ordered:
        return ConfigSpace.Integer(name, (0, count - 1))
    return ConfigSpace.Categorical(name, range(count))


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Hold back SMAC's log and its warnings, for this call alone."""
    log = logging.getLogger("smac")
    before = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(before)
