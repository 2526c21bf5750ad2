"""Optuna as a method (Akiba, Sano, Yanase, Ohta and Koyama, KDD 2019)."""

from __future__ import annotations

import contextlib
import importlib.util
import math
import warnings
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import optuna
import pydantic
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

import naslib_core as nas
from naslib_core.errors import missing_extra
from naslib_core.space import conditions_of

Distribution = CategoricalDistribution | FloatDistribution | IntDistribution

_SAMPLERS = {
    "tpe": "TPESampler",
    "gp": "GPSampler",
    "random": "RandomSampler",
    "nsga2": "NSGAIISampler",
}


class OptunaStudy(nas.Optimizer):
    """Runs one of Optuna's samplers, seeded and otherwise with Optuna's own defaults.

    A range is Optuna's own float or integer range, and a setting is suggested only while it is
    active, as in a define-by-run objective. An ordered list is an integer index and any other is
    categorical. What Optuna suggests is repaired to a valid architecture. A failed training is told
    as an infinite loss. The study's objectives are Optuna's too, except under a pruner, which
    supports only one. A given result is added as a trial, a pruned one if its training was short.

    With ``pruner="successive-halving"`` a training reports where Optuna's pruner can decide: at
    the first fidelity that reaches each of ``minimum``, ``minimum * eta``, and so on.
    """

    class Config(nas.Config):
        sampler: Literal["tpe", "gp", "random", "nsga2"] = "tpe"
        pruner: Literal["none", "successive-halving"] = "none"
        eta: Annotated[int, pydantic.Field(ge=2)] = 3
        minimum: pydantic.PositiveInt | None = None

        @pydantic.model_validator(mode="after")
        def _gp_needs_torch(self) -> Self:
            if self.sampler == "gp" and importlib.util.find_spec("torch") is None:
                raise missing_extra("torch", "torch")
            return self

    config: Config

    needs = ("choices",)

    revision = 1

    bibtex = """@inproceedings{akiba2019optuna,
  title = {Optuna: A Next-generation Hyperparameter Optimization Framework},
  author = {Akiba, Takuya and Sano, Shotaro and Yanase, Toshihiko and Ohta, Takeru and
            Koyama, Masanori},
  booktitle = {ACM SIGKDD International Conference on Knowledge Discovery and Data Mining},
  year = {2019},
}"""

    @classmethod
    def needs_with(cls, config: Any) -> Collection[str]:
        return cls.needs if config.pruner == "none" else (*cls.needs, "fidelities")

    def setup(self) -> None:
        config, ladder = self.config, self.problem.fidelities
        self.distributions = {choice.name: _distribution(choice) for choice in self.space.choices}
        self.conditions = conditions_of(self.space)
        self.objectives = self.problem.objectives
        self.stops = [ladder[-1]]
        pruner: optuna.pruners.BasePruner = optuna.pruners.NopPruner()
        if config.pruner != "none":
            least = config.minimum or ladder[0]
            pruner = optuna.pruners.SuccessiveHalvingPruner(
                min_resource=least, reduction_factor=config.eta
            )
            self.objectives = ()
            while least < ladder[-1]:
                self.stops.append(next(step for step in ladder if step >= least))
                least *= config.eta
            self.stops = sorted(set(self.stops))
        with _quiet():
            self.study = optuna.create_study(
                study_name="run",
                directions=["minimize"] * (1 + len(self.objectives)),
                sampler=self.new_sampler(),
                pruner=pruner,
            )
        self.pending: dict[nas.Trial, optuna.Trial] = {}
        self.continued: deque[nas.Trial] = deque()

    def new_sampler(self) -> optuna.samplers.BaseSampler:
        """Return the sampler with a new seed."""
        kind = getattr(optuna.samplers, _SAMPLERS[self.config.sampler])
        sampler: optuna.samplers.BaseSampler = kind(seed=int(self.rng.integers(2**32)))
        return sampler

    def is_active(self, position: int, earlier: Sequence[int]) -> bool:
        """Say whether a setting exists, given the choices before it."""
        return all(int(earlier[at]) in indices for at, indices in self.conditions[position])

    def ask(self) -> nas.Trial:
        if self.continued:
            return self.continued.popleft()
        vector = [0] * len(self.space.choices)
        with _quiet():
            theirs = self.study.ask()
            for position, choice in enumerate(self.space.choices):
                if self.is_active(position, vector):
                    value = _suggest(theirs, choice.name, self.distributions[choice.name])
                    vector[position] = (
                        value if choice.range is None else choice.range.nearest(value)
                    )
        trial = nas.Trial(self.space.repair(vector), fidelity=self.stops[0])
        self.pending[trial] = theirs
        return trial

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        theirs = self.pending.pop(trial)
        with _quiet():
            if observation.fidelity == self.stops[-1]:
                self.study.tell(theirs, self.losses(observation))
                return
            theirs.report(observation.loss, observation.fidelity)
            if observation.failed or theirs.should_prune():
                self.study.tell(theirs, state=TrialState.PRUNED)
                return
        following = self.stops[self.stops.index(observation.fidelity) + 1]
        self.continued.append(nas.Trial(resume=trial, fidelity=following))
        self.pending[self.continued[-1]] = theirs

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        chosen = {
            choice.name: index if choice.range is None else choice.range[index]
            for position, choice in enumerate(self.space.choices)
            for index in [int(architecture[position])]
            if self.is_active(position, architecture)
        }
        complete = observation.fidelity == self.stops[-1]
        with _quiet():
            # A search that goes on from its own log has its old seed, and would draw the log again.
            sampler = self.study.sampler = self.new_sampler()
            given = optuna.trial.create_trial(
                state=TrialState.RUNNING,
                params=chosen,
                distributions={name: self.distributions[name] for name in chosen},
                intermediate_values={} if complete else {observation.fidelity: observation.loss},
            )
            self.study.add_trial(given)
            given = self.study.get_trials(deepcopy=False)[-1]
            if isinstance(sampler, optuna.samplers.BaseGASampler):
                sampler.get_trial_generation(self.study, given)  # only then can it be a parent
            if complete:
                self.study.tell(given.number, self.losses(observation))
            else:
                self.study.tell(given.number, state=TrialState.PRUNED)

    def losses(self, observation: nas.Observation) -> list[float]:
        """Return what Optuna minimises."""
        others = (
            math.inf if observation.failed else observation.measures[name]
            for name in self.objectives
        )
        return [observation.loss, *others]


def _distribution(choice: nas.Choice) -> Distribution:
    values = choice.range
    if values is None:
        count = len(choice.values)
        return (
            IntDistribution(0, count - 1)
            if choice.ordered
            else CategoricalDistribution(range(count))
        )
    if isinstance(values, nas.Int) and (values.step == 1 or not values.log):
        return IntDistribution(values.low, values.high, log=values.log, step=values.step)
    if values.even:
        return FloatDistribution(values.low, values.high, log=values.log, step=values.step)
    # Optuna has no logarithmic range with steps, so its suggestions are rounded.
    return FloatDistribution(values.low - values.step / 2, values.high + values.step / 2, log=True)


def _suggest(trial: optuna.Trial, name: str, among: Distribution) -> Any:
    if isinstance(among, CategoricalDistribution):
        return trial.suggest_categorical(name, among.choices)
    if isinstance(among, IntDistribution):
        return trial.suggest_int(name, among.low, among.high, step=among.step, log=among.log)
    return trial.suggest_float(name, among.low, among.high, step=among.step, log=among.log)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Hold back Optuna's line for each trial and its warnings, for this call alone."""
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(before)
