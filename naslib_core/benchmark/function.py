"""A benchmark made of a user's own training function."""

from __future__ import annotations

import functools
import inspect
import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any, SupportsFloat

import numpy as np

from naslib_core.benchmark.base import (
    Benchmark,
    Card,
    Measure,
    Outcome,
    Query,
    Schedule,
    Score,
    fingerprint_of,
)
from naslib_core.benchmark.metric import MAXIMIZE_BY_DEFAULT, Metric, checked_maximize
from naslib_core.errors import InputError, one_line, quoted
from naslib_core.space import Architecture, Space, as_space, signature_of

TrainingFunction = Callable[[Architecture, int, int], SupportsFloat | Outcome]

_SAMPLES_IN_FINGERPRINT = 32


def from_function(
    space: Space | Mapping[str, Any],
    train: TrainingFunction,
    *,
    name: str = "mine",
    version: str = "1",
    maximize: bool = MAXIMIZE_BY_DEFAULT,
    fidelities: Iterable[int] | None = None,
    test: TrainingFunction | None = None,
    metric: str = "value",
    unit: str = "",
    measures: Iterable[str] | Mapping[str, Callable[[Any], SupportsFloat] | None] = (),
    failures: type[Exception] | Iterable[type[Exception]] = (),
    scores_every_incumbent: bool = False,
) -> Benchmark:
    """Return a benchmark that calls ``train(architecture, fidelity, seed)`` for each trial.

    A result of NaN or infinity is a failed training: it is charged, and the search goes on. An
    exception is taken for a bug: it fails the run, with its traceback stored.

    Args:
        space: A space, or a dict of settings. ``space.values`` decodes an architecture.
        train: Trains from scratch and returns the validation result. It may return an
            ``Outcome`` instead, to give its own ``seconds`` or ``measures``. Otherwise the call
            is timed. The seed is below 2**31.
        name: The benchmark's name in the study.
        version: Change it whenever the function or its data change. A study's folder then refuses
            to mix the old runs with the new.
        maximize: Whether higher results are better.
        fidelities: The lengths of training that a search may ask for. Without them, ``fidelity``
            is always 1.
        test: Called as ``train`` is, but only after a run, on its incumbent, at the highest
            fidelity. Returns the test result.
        metric: What the result is called in reports.
        unit: The result's unit.
        measures: What a study may limit or make objectives: the names in each
            ``Outcome.measures``, or a dict. There a function gets ``space.values(architecture)``,
            once for a proposal and before it is trained, and ``None`` marks a measure that
            ``train`` returns. In a space without choices, the function gets the architecture.
        failures: Exceptions that count as a failed training, such as running out of memory.
        scores_every_incumbent: After a run, train and test every incumbent that it had, and not
            only the last. Curves of test results need that.

    Examples:
        >>> space = nas.GraphSpace.from_choices({"width": [16, 32, 64], "depth": [1, 2, 3]})
        >>> def train(architecture, fidelity, seed):
        ...     config = space.values(architecture)
        ...     return 1 / (config["width"] * config["depth"])  # in place of a real training
        >>> mine = nas.from_function(space, train, metric="loss", maximize=False)
        >>> budget = nas.Budget(evaluations=4)
        >>> results = nas.compare("tpe", mine, seeds=2, budget=budget, progress=False)
        >>> results.summary()["method"].tolist()
        ['tpe', 'random-sampling', 'random-search']
    """
    space = as_space(space)
    _check_function("train", train)
    if test is not None:
        _check_function("test", test)
    name, metric = one_line("name", name), one_line("metric", metric)
    if not isinstance(version, str | int):
        raise InputError(f"version={quoted(version)} must be text, such as '2'")
    maximize = checked_maximize(maximize, metric, name)
    kinds = tuple(failures) if isinstance(failures, Iterable) else (failures,)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise InputError(f"failures={quoted(failures)} must be exception classes")

    benchmark = FunctionBenchmark(train, test, kinds)
    benchmark.name, benchmark.space = name, space
    benchmark.metric = Metric(metric, unit=str(unit), maximize=maximize)
    benchmark.schedules = _schedules(fidelities)
    named = [measures] if isinstance(measures, str) else measures
    functions = named if isinstance(named, Mapping) else dict.fromkeys(named)
    benchmark.measures = tuple(key for key, function in functions.items() if function is None)
    benchmark.costly_measures = costly_measures(
        space, {key: function for key, function in functions.items() if function is not None}
    )
    benchmark.scores_every_incumbent = scores_every_incumbent
    benchmark.card = Card(
        summary=f"The training function {getattr(train, '__name__', type(train).__name__)}",
        edition=f"version {version}",
        searches_on_test=test is train,
    )
    rng = np.random.default_rng(1)
    benchmark.fingerprint = fingerprint_of(
        [name, str(version), asdict(benchmark.metric), test is not None],
        [schedule.length for schedule in benchmark.schedules],
        signature_of(space),
        # Constraints are code, which shows only in what the space draws.
        [space.format(space.sample(rng)) for _ in range(_SAMPLES_IN_FINGERPRINT)],
        *sorted(benchmark.costly_measures),
    )
    return benchmark


def costly_measures(space: Space, functions: Mapping[str, Any]) -> dict[str, Measure]:
    """Turn a user's functions of a configuration into a benchmark's ``costly_measures``."""
    for name, function in functions.items():
        if not (isinstance(name, str) and name and callable(function)):
            raise InputError(
                f"the measure {quoted(name)} is {quoted(function)}; give each name a function of "
                "the configuration, as in measures={'parameters': count}"
            )
    return {name: functools.partial(_of_values, space, f) for name, f in functions.items()}


def _of_values(space: Space, function: Callable[[Any], float], architecture: Architecture) -> float:
    return function(space.values(architecture) if space.choices else architecture)


def _check_function(role: str, function: TrainingFunction) -> None:
    try:
        inspect.signature(function).bind((), 1, 1)
    except ValueError:  # compiled functions may not tell their signature
        return
    except TypeError as error:
        raise InputError(
            f"{role} must be a function of (architecture, fidelity, seed): {error}"
        ) from None


def _schedules(fidelities: Iterable[int] | None) -> tuple[Schedule, ...]:
    if fidelities is None:
        return (Schedule(1),)
    lengths = list(fidelities) if isinstance(fidelities, Iterable) else []
    whole = all(isinstance(n, int | np.integer) and 0 < n < 2**31 for n in lengths)
    if not (lengths and whole and len(set(lengths)) == len(lengths)):
        raise InputError(
            f"fidelities={quoted(fidelities)} must list positive whole numbers, each once, "
            "such as [1, 3, 9]"
        )
    return tuple(map(Schedule, sorted(lengths)))


class FunctionBenchmark(Benchmark):
    """What ``from_function`` returns."""

    timed = True

    def __init__(
        self,
        train: TrainingFunction,
        test: TrainingFunction | None,
        failures: tuple[type[Exception], ...],
    ) -> None:
        self._train = train
        self._test = test
        self._failures = failures

    def _call(
        self,
        role: str,
        function: TrainingFunction,
        architecture: Architecture,
        fidelity: int,
        seed: int,
    ) -> Outcome:
        began = time.perf_counter()
        result: object
        try:
            result = function(architecture, fidelity, seed)
        except self._failures:
            result = math.nan
        except Exception as error:
            shown = self.space.format(architecture)
            error.add_note(f"in {role} of {self.name}: {shown}, fidelity {fidelity}, seed {seed}")
            raise
        # A coarse clock may not tick during a quick function, and no trial is free.
        measured = max(time.perf_counter() - began, 1e-9)
        value, seconds, _, measures, _ = result if isinstance(result, Outcome) else Outcome(result)  # type: ignore[arg-type]
        if not isinstance(value, SupportsFloat) or (isinstance(value, np.ndarray) and value.ndim):
            raise InputError(
                f"{role} of {self.name} returned {quoted(value)}; it must return one number, "
                "or NaN for a failed training"
            )
        value = float(value) if math.isfinite(value) else math.nan
        return Outcome(value, measured if math.isnan(seconds) else float(seconds), seed, measures)

    def train(self, query: Query) -> Outcome:
        if query.draw is None:
            raise InputError(f"{self.name!r} trains for each query, so it has no mean to give")
        outcome = self._call("train", self._train, query.architecture, query.fidelity, query.draw)
        lacking = [name for name in self.measures if name not in outcome.measures]
        if lacking and not math.isnan(outcome.value):
            raise InputError(
                f"train of {self.name} gave no {lacking[0]!r}; "
                f"return Outcome(value, measures={{{lacking[0]!r}: ...}})"
            )
        # Only what was declared, so that a test value logged beside them stays hidden.
        measures = {name: float(outcome.measures.get(name, math.nan)) for name in self.measures}
        return outcome._replace(measures=measures)

    def test_training(self, query: Query) -> float:
        """Return the test result of a query's training, for a table."""
        if self._test is None or query.draw is None:
            return math.nan
        return self._call("test", self._test, query.architecture, query.fidelity, query.draw).value

    def score(self, architecture: Architecture, seed: int) -> Score:
        arguments = architecture, self.final_fidelity, seed
        trained = self._call("train", self._train, *arguments)
        if self._test is None or math.isnan(trained.value):
            return Score(trained.value, math.nan, trained.seconds)
        tested = self._call("test", self._test, *arguments)
        return Score(trained.value, tested.value, trained.seconds)
