"""Limits on a benchmark's measures. How one binds depends on when its measure can be known.

- A ``recorded`` measure, or a cheap one, cuts the space that every method gets.
- A ``costly`` one is taken on proposals. One that is over the limit is not trained.
- A ``trained`` one comes with a training's result, and binds the incumbent.

A missing cost is over every limit. ``Gate`` applies the last two kinds in a run.
"""

from __future__ import annotations

import functools
import math
import numbers
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from naslib_core.benchmark.base import Benchmark, Measure, Measurer, Score
from naslib_core.benchmark.pareto import true_front
from naslib_core.benchmark.side_table import hint
from naslib_core.benchmark.table import Table
from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.space import Architecture, Morphable, Space
from naslib_core.space.limited import MOST_DRAWS, excess_of, limited
from naslib_core.space.rows import RowSpace, pack
from naslib_core.typing import Floats

MOST_LIMITS = 16
_FAR_ABOVE = 2
_MOST_LISTED = {"live": MOST_DRAWS, "surrogate": 100_000}
_QUANTILE = re.compile(r"q(100|\d{1,2}(\.\d+)?)", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Limit:
    """A limit on one benchmark, with any quantile resolved."""

    measure: str
    at_most: float
    kind: Literal["recorded", "costly", "trained"]


def checked_limits(given: object) -> dict[str, float | str]:
    """Return a caller's ``limits`` in one spelling, or refuse them."""
    if given is None:
        return {}
    named = isinstance(given, Mapping) and all(isinstance(name, str) for name in given)
    if not (isinstance(given, Mapping) and named and len(given) <= MOST_LIMITS):
        raise InputError(
            f"limits={quoted(given)} must give up to {MOST_LIMITS} measures their highest values, "
            "as in {'parameters': 1e6, 'latency': 'q25'}"
        )
    found: dict[str, float | str] = {}
    for name, bound in sorted(given.items()):
        if isinstance(bound, str) and _QUANTILE.fullmatch(bound):
            found[name] = f"q{float(bound[1:]):.12g}"
            if 0 < float(bound[1:]) < 1:
                message = f"the limit {bound!r} keeps {bound[1:]}% of the space; a quarter is 'q25'"
                warnings.warn(message, stacklevel=4)
        elif isinstance(bound, numbers.Real) and not isinstance(bound, bool) and _finite(bound):
            found[name] = float(bound)
        else:
            raise InputError(
                f"the limit {quoted(bound)} on {quoted(name)} must be a finite number without a "
                "unit (times are in seconds, energies in joules), or a quantile from 'q0' to 'q100'"
            )
    return found


def _finite(number: Any) -> bool:
    return bool(abs(number) < 1e300)  # math.isfinite raises for a huge integer


class Limits:
    """A benchmark under a study's limits and objectives: what is feasible, and the best of that.

    ``space`` is what methods get. ``open`` are the bounds that it does not already meet.
    ``taken`` holds the costly measures so far, by the architecture's text, and ``timed`` the names
    of those that have said they are timings.
    """

    def __init__(
        self, benchmark: Benchmark, given: Mapping[str, float | str], objectives: Sequence[str]
    ) -> None:
        self.benchmark = benchmark
        self.space: Space = benchmark.space
        self.taken: dict[str, dict[str, float]] = {}
        self.timed: set[str] = set()
        known = [*benchmark.measures, *benchmark.costly_measures]
        for name in (*objectives, *given):
            if name not in known:
                raise InputError(
                    f"{benchmark.name} has no measure {quoted(name)}{did_you_mean(name, known)} "
                    f"Its measures: {', '.join(known) or 'none'}{hint(benchmark)}"
                )
        cheap = [name for name in given if name not in benchmark.costly_measures]
        self._recorded = {name: m for name in cheap if (m := benchmark.recorded(name)) is not None}
        # Costs on devices are recorded beforehand, so they are free as objectives too.
        sided = (n for n in objectives if any(n in s.measures for s in benchmark.side_tables))
        self._free = {n: m for n in sided if (m := benchmark.recorded(n))} | self._recorded
        self.each = tuple(self._resolved(name, bound) for name, bound in given.items())
        self.bounds = {limit.measure: limit.at_most for limit in self.each}
        self.open = {n: bound for n, bound in self.bounds.items() if n not in self._recorded}
        self._feasible: NDArray[np.bool_] | None = None
        self.pooled = False
        if self._recorded:
            self._cut()

    def _resolved(self, name: str, bound: float | str) -> Limit:
        if name not in self._recorded:
            costly = name in self.benchmark.costly_measures
            if isinstance(bound, str):
                raise InputError(
                    f"the limit {bound!r} needs {name!r} for the whole space, but it is known only "
                    f"{'for proposals' if costly else 'after training'}; give a number"
                )
            return Limit(measure=name, at_most=bound, kind="costly" if costly else "trained")
        if isinstance(bound, str):
            values = self._column(name)
            values = values[np.isfinite(values)]
            if not len(values):
                raise InputError(f"{self.benchmark.name} records no value of {name!r}")
            bound = float(np.quantile(values, float(bound[1:]) / 100))
        return Limit(measure=name, at_most=bound, kind="recorded")

    @functools.cached_property
    def _listed(self) -> RowSpace | None:
        """The whole space, if it is small enough to measure all of it."""
        benchmark, space = self.benchmark, self.benchmark.space
        if isinstance(benchmark, Table):
            return benchmark.space
        listable = type(space).architectures is not Space.architectures
        most = _MOST_LISTED.get(benchmark.kind, MOST_DRAWS)
        if listable and not isinstance(space, Morphable) and space.size_up_to(most) is not None:
            return RowSpace(space, pack(sorted(space.architectures())))
        return None

    def _column(self, name: str) -> Floats:
        """Return a recorded measure of every listed architecture, or else of a fixed sample."""
        if isinstance(self.benchmark, Table):
            return self.benchmark.columns[name]
        rng, space = np.random.default_rng(0), self.benchmark.space
        drawn = (space.sample(rng) for _ in range(MOST_DRAWS))
        measure = self._recorded.get(name) or self.benchmark.recorded(name) or (lambda _: math.nan)
        each = drawn if self._listed is None else self._listed.architectures()
        return np.array(_measured(measure, list(each)), dtype=np.float64)

    def _cut(self) -> None:
        bounds = {name: self.bounds[name] for name in self._recorded}
        if self._listed is None:
            excesses = functools.partial(_excesses, self._recorded, bounds)
            batched = any(hasattr(measure, "many") for measure in self._recorded.values())
            cut = limited(self.space, excesses, batched=batched)
            self.space, self.pooled = cut, cut.pooled
            if cut.pool:
                return
        columns = {name: self._column(name) for name in bounds}
        feasible = np.all([np.isfinite(c) & (c <= bounds[n]) for n, c in columns.items()], axis=0)
        if self._listed is None or not feasible.any():
            asked = " and ".join(f"{name} at most {bound:g}" for name, bound in bounds.items())
            least = ", ".join(f"{n} {np.fmin.reduce(c):g}" for n, c in columns.items())
            raise InputError(
                f"no architecture of {self.benchmark.name} with {asked} was found; the least "
                f"{'in a sample' if self._listed is None else 'there'} is {least}. Raise the limit"
            )
        for name, bound in bounds.items():
            if bound > _FAR_ABOVE * (most := np.fmax.reduce(columns[name])) > 0:
                warnings.warn(
                    f"the limit of {bound:g} on {name} is far above its greatest value on "
                    f"{self.benchmark.name}, {most:g}; times are in seconds and energies in joules",
                    stacklevel=5,
                )
        self.space, self._feasible = RowSpace(self.space, self._listed.rows[feasible]), feasible

    @property
    def feasible(self) -> int | None:
        """How many architectures the cut space has, if it was cut and can be listed."""
        return None if self._feasible is None else int(self._feasible.sum())

    @functools.cached_property
    def _means(self) -> Floats:
        """The mean validation and test result of each feasible architecture, if all are known."""
        benchmark = self.benchmark
        if self._feasible is None or self.open or benchmark.kind == "live":
            return np.empty((0, 2))
        if isinstance(benchmark, Table):
            final = benchmark.final
            return np.column_stack([final.mean_valid, final.mean_test])[self._feasible]
        return np.array([benchmark.score(each, 0)[:2] for each in self.space.architectures()])

    @property
    def best(self) -> Score:
        """The best mean results of any feasible architecture, or NaN if they are not known."""
        if not self.bounds:
            return self.benchmark.best
        extreme = np.fmax if self.benchmark.metric.maximize else np.fmin
        means = np.where(np.isfinite(self._means), self._means, np.nan)
        return Score(*extreme.reduce(means, initial=np.nan).tolist())

    def true_front(self, objectives: Sequence[str]) -> tuple[tuple[float, ...], ...]:
        """Return the Pareto front of the feasible architectures, if it is known."""
        if not self.bounds:
            return self.benchmark._true_front(objectives)
        if not len(self._means):
            return ()
        costs = [self._column(name)[self._feasible] for name in objectives]
        return true_front(self._means[:, 0], costs, maximize=self.benchmark.metric.maximize)

    def measurer(self) -> Measurer | None:
        """Return what methods may look up: the free measures, and the study's recorded costs."""
        free = self.benchmark.measurer()
        return functools.partial(_looked_up, free, self._free) if self._free else free


def _measured(measure: Measure, architectures: Sequence[Architecture]) -> Sequence[float]:
    if len(architectures) > 1 and hasattr(measure, "many"):
        return list(map(float, measure.many(architectures)))
    return list(map(measure, architectures))


def _excesses(
    measures: Mapping[str, Measure],
    bounds: Mapping[str, float],
    architectures: Sequence[Architecture],
) -> list[float]:
    columns = [
        [excess_of(value, bound) for value in _measured(measures[name], architectures)]
        for name, bound in bounds.items()
    ]
    return list(map(sum, zip(*columns, strict=True)))


def _looked_up(
    free: Measurer | None, recorded: Mapping[str, Measure], architecture: Architecture
) -> Mapping[str, float]:
    found = {} if free is None else dict(free(architecture))
    return found | {name: m(architecture) for name, m in recorded.items() if name not in found}
