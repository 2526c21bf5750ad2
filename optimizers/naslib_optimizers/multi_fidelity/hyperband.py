"""Successive halving, Hyperband and BOHB: brackets whose rungs complete before they promote."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from pydantic import Field, PositiveFloat

import naslib_core as nas
from naslib_optimizers.multi_fidelity.rungs import bracket_sizes
from naslib_optimizers.multi_fidelity.samplers import DensitySampler, RandomSampler
from naslib_optimizers.multi_fidelity.scheduler import RungConfig, SamplerName, Scheduler


class Result(NamedTuple):
    """A result on a rung. One that was given has no trial to resume."""

    loss: float
    architecture: nas.Architecture
    trial: nas.Trial | None


@dataclass(eq=False)
class Bracket:
    """One run of successive halving. ``sizes`` begin with that of the current ``rung``."""

    number: int
    rung: int
    sizes: list[int]
    asked: int = 0
    survivors: list[Result] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    def promote(self) -> None:
        """Close the rung, and keep its best for the next. With none to keep, no sizes are left."""
        del self.sizes[0]
        ranked = sorted(self.results, key=lambda result: result.loss)
        sound = [result for result in ranked if result.loss < float("inf")]
        self.survivors = sound[: self.sizes[0]] if self.sizes else []
        self.sizes = [len(self.survivors), *self.sizes[1:]] if self.survivors else []
        self.rung, self.asked, self.results = self.rung + 1, 0, []


class Brackets(Scheduler):
    """Runs one bracket after another. A worker that would wait for a rung starts the next one."""

    def setup(self) -> None:
        super().setup()
        self.active: list[Bracket] = []
        self.pending: dict[nas.Trial, Bracket] = {}
        self.opened = 0

    def bracket(self, number: int) -> Bracket:
        """Return a new bracket. Hyperband's take turns, from the most aggressive down."""
        first = number % len(self.rungs)
        return Bracket(number, first, bracket_sizes(self.rungs, first))

    def trial(self, bracket: Bracket) -> nas.Trial:
        """Return the next trial of the bracket's rung."""
        fidelity = self.rungs[bracket.rung].fidelity
        if bracket.survivors:
            _, architecture, trial = bracket.survivors[bracket.asked]
            return nas.Trial(architecture, fidelity=fidelity, resume=trial)
        listed = self.shortlist.take() if self.shortlist.waiting else None
        return nas.Trial(listed or self.sampler.propose(), fidelity=fidelity)

    def ask(self) -> nas.Trial:
        for bracket in self.active:
            if bracket.asked < bracket.sizes[0]:
                break
        else:
            bracket = self.bracket(self.opened)
            self.active.append(bracket)
            self.opened += 1
        trial = self.trial(bracket)
        bracket.asked += 1
        self.pending[trial] = bracket
        return trial

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self.sampler.observe(trial.architecture, observation.fidelity, observation.loss)
        self.record(self.pending.pop(trial), Result(observation.loss, trial.architecture, trial))

    def place(self, architecture: nas.Architecture, observation: nas.Observation) -> bool:
        for bracket in [*self.active, self.bracket(self.opened)]:
            on_rung = self.rungs[bracket.rung].fidelity == observation.fidelity
            if on_rung and bracket.asked < bracket.sizes[0] and self.claim(bracket, architecture):
                if bracket.number == self.opened:
                    self.active.append(bracket)
                    self.opened += 1
                bracket.asked += 1
                self.record(bracket, Result(observation.loss, architecture, None))
                return True
        return False

    def claim(self, bracket: Bracket, architecture: nas.Architecture) -> bool:
        """Make an architecture the rung's next. Above a bracket's first, it must be a survivor."""
        survivors = bracket.survivors
        for index in range(bracket.asked, len(survivors)):
            if survivors[index].architecture == architecture:
                survivors.insert(bracket.asked, survivors.pop(index))
                return True
        return not survivors

    def record(self, bracket: Bracket, result: Result) -> None:
        """Add a result to the bracket's rung, and promote if it is the last."""
        bracket.results.append(result)
        if len(bracket.results) == bracket.sizes[0]:
            bracket.promote()
            if not bracket.sizes:
                self.active.remove(bracket)


class SuccessiveHalving(Brackets):
    """Trains many architectures to the lowest rung, and the best one in ``eta`` to each next.

    Jamieson and Talwalkar (AISTATS 2016) halve once through a given budget. This is the form in
    Hyperband's paper: its most aggressive bracket, repeated until the budget is spent.
    """

    class Config(RungConfig):
        sampler: SamplerName = "random"

    revision = 1

    bibtex = """@inproceedings{jamieson2016nonstochastic,
  title = {Non-stochastic Best Arm Identification and Hyperparameter Optimization},
  author = {Jamieson, Kevin and Talwalkar, Ameet},
  booktitle = {International Conference on Artificial Intelligence and Statistics},
  year = {2016},
}"""

    def bracket(self, number: int) -> Bracket:
        return Bracket(number, 0, bracket_sizes(self.rungs, 0))


class Hyperband(Brackets):
    """Runs successive halving from each rung in turn (Li et al., JMLR 2018).

    For 81 epochs and ``eta=3`` the brackets start 81, 27, 9, 6 and 5 trainings, as in the paper's
    table and in HpBandSter. Its Algorithm 1 rounds otherwise, to 81, 34, 15, 8 and 5, which is
    ``round_up``. The answer is the best at the highest fidelity reached, not the least loss at any.
    """

    class Config(RungConfig):
        sampler: SamplerName = "random"
        round_up: bool = False

    revision = 1

    bibtex = """@article{li2018hyperband,
  title = {Hyperband: A Novel Bandit-Based Approach to Hyperparameter Optimization},
  author = {Li, Lisha and Jamieson, Kevin and DeSalvo, Giulia and Rostamizadeh, Afshin and
            Talwalkar, Ameet},
  journal = {Journal of Machine Learning Research},
  volume = {18},
  year = {2018},
}"""

    def bracket(self, number: int) -> Bracket:
        first = number % len(self.rungs)
        sizes = bracket_sizes(self.rungs, first, round_up=self.config.round_up)
        return Bracket(number, first, sizes)


class Bohb(Brackets):
    """Hyperband whose architectures come from a density model (Falkner, Klein and Hutter, 2018).

    The defaults are the paper's. As in its code, HpBandSter, a fidelity has a model once both
    densities have more results than the space has choices. See ``DensitySampler`` for the kernels.
    """

    class Config(RungConfig):
        sampler: SamplerName = nas.component("kde", off="random")
        gamma: Annotated[float, Field(gt=0, lt=1)] = nas.tunable(0.15, low=0.05, high=0.4, log=True)
        candidates: Annotated[int, Field(ge=1, le=10_000)] = nas.tunable(
            64, low=4, high=128, log=True
        )
        random_fraction: Annotated[float, Field(ge=0, le=1)] = nas.component(
            nas.tunable(1 / 3, low=0.0, high=0.5), off=0.0
        )
        bandwidth_factor: PositiveFloat = nas.tunable(3.0, low=1.0, high=5.0)
        least_bandwidth: Annotated[float, Field(ge=1e-9, le=1)] = nas.tunable(
            1e-3, low=1e-3, high=0.3, log=True
        )

    config: Config

    revision = 1

    bibtex = """@inproceedings{falkner2018bohb,
  title = {{BOHB}: Robust and Efficient Hyperparameter Optimization at Scale},
  author = {Falkner, Stefan and Klein, Aaron and Hutter, Frank},
  booktitle = {International Conference on Machine Learning},
  year = {2018},
}"""

    def new_sampler(self) -> RandomSampler:
        config = self.config
        if config.sampler == "random":
            return super().new_sampler()
        return DensitySampler(
            self.space,
            self.rng,
            gamma=config.gamma,
            candidates=config.candidates,
            random_fraction=config.random_fraction,
            bandwidth_factor=config.bandwidth_factor,
            least_bandwidth=config.least_bandwidth,
        )
