"""Syne Tune as a method (Salinas, Seeger, Klein, Perrone, Wistuba and Archambeau, 2022)."""

from __future__ import annotations

import contextlib
import importlib.util
import logging
import threading
import warnings
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
import pydantic
from numpy.random import mtrand
from syne_tune import config_space
from syne_tune.optimizer.schedulers.searchers.searcher_factory import searcher_factory

import naslib_core as nas
from naslib_core.errors import missing_extra
from naslib_core.space import conditions_of

_GLOBAL_GENERATOR = threading.RLock()
_MOST_RETRIED = 10


class SyneTuneSearcher(nas.Optimizer):
    """Runs one of Syne Tune's single-fidelity searchers, with Syne Tune's own defaults.

    A range is Syne Tune's ``uniform``, ``loguniform`` or ``lograndint`` or, with even steps, a
    ``randint`` over the steps. An ordered list is an ordinal and any other is categorical. CQR
    would encode an ordinal as one-hot and lose its order, so it gets a ``randint`` over the list.

    Syne Tune has no conditions, so it suggests every setting, and the inactive ones have no effect.
    What it suggests is repaired to a valid architecture, and a failed training is reported to it as
    an error. Given results of shorter trainings cannot be set against its own, so the ten best of
    those architectures are trained first.

    Given a seed, Syne Tune still draws from numpy's global generator. Each run therefore has a
    stream of its own, which stands in for the global one during a call and no longer.
    """

    class Config(nas.Config):
        searcher: Literal["kde", "bore", "cqr", "regularized_evolution", "random_search"] = "kde"

        @pydantic.model_validator(mode="after")
        def _cqr_imports_the_hub(self) -> Self:
            # Syne Tune 0.16 imports it on the way to CQR without declaring it. Nothing is fetched.
            if self.searcher == "cqr" and importlib.util.find_spec("huggingface_hub") is None:
                raise missing_extra("huggingface_hub", "bridges")
            return self

    config: Config

    needs = ("choices",)

    revision = 2

    bibtex = """@inproceedings{salinas2022syne,
  title = {Syne Tune: A Library for Large Scale Hyperparameter Tuning and Reproducible Research},
  author = {Salinas, David and Seeger, Matthias and Klein, Aaron and Perrone, Valerio and
            Wistuba, Martin and Archambeau, Cedric},
  booktitle = {International Conference on Automated Machine Learning},
  year = {2022},
}"""

    def setup(self) -> None:
        self.stream: np.random.BitGenerator = np.random.MT19937(int(self.rng.integers(2**63)))
        # Several searchers can neither encode a choice with one value nor do without any choice.
        varying = [choice for choice in self.space.choices if len(choice.values) > 1]
        domains = {choice.name: _domain(choice, self.config.searcher) for choice in varying}
        self.domains = domains or {"nothing": config_space.choice([0, 1])}
        self.pending: dict[nas.Trial, dict[str, Any]] = {}
        self.results: list[tuple[dict[str, Any], nas.Observation]] = []
        self.shortlist: dict[nas.Architecture, tuple[int, float]] = {}
        self.trained: set[nas.Architecture] = set()
        self.searcher: Any = self.new_searcher()

    def new_searcher(self) -> Any:
        """Return a searcher with a new seed."""
        with self.apart():
            seed = int(self.rng.integers(2**31 - 1))
            return searcher_factory(self.config.searcher, self.domains, random_seed=seed)

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """Give the library this run's random stream, and hold back its warnings."""
        with _GLOBAL_GENERATOR, warnings.catch_warnings(action="ignore"):
            generator, silenced = mtrand.get_bit_generator(), logging.root.manager.disable
            # Changing the generator also drops a normal deviate that the old one held back.
            state = np.random.get_state(legacy=False)  # noqa: NPY002
            mtrand.set_bit_generator(self.stream)
            # Some searchers log through the root logger, which would configure it for good.
            handler = logging.NullHandler()
            logging.root.addHandler(handler)
            logging.disable(logging.ERROR)
            try:
                yield
            finally:
                logging.disable(silenced)
                logging.root.removeHandler(handler)
                mtrand.set_bit_generator(generator)
                np.random.set_state(state)  # noqa: NPY002

    def ask(self) -> nas.Trial | None:
        if self.searcher is None:
            # A search that goes on from its own log has its old seed, and would draw the log again.
            self.stream = np.random.MT19937([int(self.rng.integers(2**63)), len(self.results)])
            self.searcher = self.new_searcher()
            for number in range(len(self.results)):
                self.report(number)
            ranked = sorted(self.shortlist.items(), key=lambda item: item[1])
            self.shortlist = dict([i for i in ranked if i[0] not in self.trained][:_MOST_RETRIED])
        if self.shortlist:
            architecture = next(iter(self.shortlist))
            del self.shortlist[architecture]
            suggested = self.configuration(architecture)
        else:
            with self.apart():
                suggested = self.searcher.suggest()
            if suggested is None:
                return None
            vector = [_index(choice, suggested.get(choice.name)) for choice in self.space.choices]
            architecture = self.space.repair(vector)
        trial = nas.Trial(architecture)
        self.pending[trial] = suggested
        return trial

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self.trained.add(trial.architecture)
        self.results.append((self.pending.pop(trial), observation))
        if self.searcher is not None:
            self.report(len(self.results) - 1)

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        self.searcher = None
        self.rng.random()  # so that the next seed depends on how much was given
        if observation.fidelity == self.problem.fidelities[-1]:
            self.trained.add(architecture)
            self.results.append((self.configuration(architecture), observation))
        elif not observation.failed:
            rank = (-observation.fidelity, observation.loss)
            self.shortlist[architecture] = min(rank, self.shortlist.get(architecture, rank))

    def report(self, number: int) -> None:
        """Hand one of the results to the searcher."""
        suggested, observation = self.results[number]
        with self.apart():
            if observation.failed:
                self.searcher.on_trial_error(number)
            else:
                self.searcher.on_trial_complete(number, suggested, observation.loss)

    def configuration(self, architecture: nas.Architecture) -> dict[str, Any]:
        """Return an architecture as the searcher would have suggested it."""
        configuration = dict.fromkeys(self.domains, 0)
        for choice, condition, index in zip(
            self.space.choices, conditions_of(self.space), map(int, architecture), strict=True
        ):
            if not all(int(architecture[at]) in indices for at, indices in condition):
                index = int(self.rng.integers(len(choice.values)))
            if choice.name in configuration:
                configuration[choice.name] = choice.values[index] if _by_value(choice) else index
        return configuration


def _by_value(choice: nas.Choice) -> bool:
    """Say whether the searcher gets a choice's values, and not their indices."""
    return choice.range is not None and (choice.range.log or choice.range.step is None)


def _domain(choice: nas.Choice, searcher: str) -> Any:
    values, count = choice.range, len(choice.values)
    if values is None and not choice.ordered:
        return config_space.choice(list(range(count)))
    if values is None and searcher != "cqr":
        return config_space.ordinal(list(range(count)), "equal")
    if values is None or not _by_value(choice):
        return config_space.randint(0, count - 1)
    if not values.log:
        return config_space.uniform(values.low, values.high)
    if isinstance(values, nas.Int) and values.step == 1:
        return config_space.lograndint(values.low, values.high)
    margin = (values.step or 0) / 2  # its suggestions are rounded to the steps
    return config_space.loguniform(values.low - margin, values.high + margin)


def _index(choice: nas.Choice, suggested: Any) -> int:
    if suggested is None:
        return 0
    return choice.range.nearest(suggested) if choice.range and _by_value(choice) else int(suggested)
