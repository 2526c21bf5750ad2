"""What a benchmark is like to search: its scores, difficulty, noise and landscape."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from naslib_core.analysis.population import Population
from naslib_core.benchmark import Benchmark
from naslib_core.space import Architecture
from naslib_core.typing import Floats

BUDGETS = (1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000)
MOST_INSPECTED = 30_000
"""A table with more rows has its local optima counted in a sample."""


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """Mean results over architectures. ``top_1`` is the value that 1% of them beat."""

    count: int
    best: float
    top_1: float
    top_10: float
    median: float
    mean: float
    worst: float
    best_architecture: str


@dataclass(frozen=True, kw_only=True)
class Difficulty:
    """The expected results of what random search returns after so many evaluations."""

    evaluations: int
    valid: float
    test: float
    valid_regret: float
    test_regret: float


@dataclass(frozen=True, kw_only=True)
class Noise:
    """How trainings of one architecture differ.

    The deviations are root mean squares: over all architectures, and over the best tenth.
    ``deviation_median`` is the typical architecture's, which no diverged training inflates.
    ``kendall_tau`` compares the rankings by two trainings.
    """

    deviation: float
    deviation_top: float
    deviation_median: float
    kendall_tau: float


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """Kendall's tau between validation at a fidelity and the final ``test`` or else ``valid``.

    ``kendall_tau_top`` is within the best tenth by that final result.
    """

    schedule: int
    fidelity: int
    against: str
    kendall_tau: float
    kendall_tau_top: float


@dataclass(frozen=True, kw_only=True)
class Landscape:
    """Local optima of the mean validation result: no neighbour is strictly better.

    ``optima`` of the ``inspected`` architectures are such. Of ``climbs`` steepest ascents from
    random starts, ``reached_best`` end at the best value, if that is known. On average they end
    at ``climbed_to``.
    """

    inspected: int
    optima: int
    neighbors: float
    climbs: int
    reached_best: int | None
    climbed_to: float


def losses(values: Floats, benchmark: Benchmark) -> Floats:
    """Return the values so that lower is better, with failures at infinity."""
    return np.where(np.isfinite(values), -values if benchmark.metric.maximize else values, np.inf)


def distribution(values: Floats, people: Population, benchmark: Benchmark) -> Distribution | None:
    """Summarise the results that are known."""
    known = values[np.isfinite(values)]
    if not len(known):
        return None
    shares = np.array([0, 0.01, 0.1, 0.5, 1])
    best, top_1, top_10, median, worst = np.quantile(
        known, 1 - shares if benchmark.metric.maximize else shares
    ).tolist()
    winner = people.architecture(int(losses(values, benchmark).argmin()))
    return Distribution(
        count=len(known),
        best=best,
        top_1=top_1,
        top_10=top_10,
        median=median,
        mean=float(known.mean()),
        worst=worst,
        best_architecture=benchmark.space.format(winner),
    )


def difficulty(
    people: Population, benchmark: Benchmark, budgets: Sequence[int] = BUDGETS
) -> tuple[Difficulty, ...]:
    """Return exact expectations for drawing with replacement and keeping the best observation.

    Each draw sees one training. Runs whose choice has no result are left out of the expectation.
    A sample supports budgets up to a tenth of its size.
    """
    count = np.maximum(people.count, 1)
    rows, columns = np.nonzero(np.arange(people.trainings.shape[1]) < count[:, None])
    observed = np.where(people.count[rows] > 0, people.trainings[rows, columns], np.nan)
    _, level = np.unique(losses(observed, benchmark), return_inverse=True)
    chance = 1 / (len(count) * count[rows])
    mass = np.bincount(level, chance)
    no_better = np.append(np.minimum(mass[::-1].cumsum()[::-1], 1), 0)
    sign, best = (1 if benchmark.metric.maximize else -1), benchmark.best
    found = []
    for budget in budgets:
        if budget > (10 * len(count) if people.complete else len(count) / 10):
            break
        returned = (-np.diff(no_better**budget) / mass)[level] * chance
        valid, test = (_expected(values[rows], returned) for values in (people.valid, people.test))
        found.append(
            Difficulty(
                evaluations=budget,
                valid=valid,
                test=test,
                valid_regret=sign * (best.valid - valid),
                test_regret=sign * (best.test - test),
            )
        )
    return tuple(found)


def _expected(values: Floats, chances: Floats) -> float:
    known = np.isfinite(values)
    total = float(chances[known].sum())
    return float(values[known] @ chances[known]) / total if total else math.nan


def _tau(first: Floats, second: Floats) -> float:
    from scipy.stats import kendalltau

    known = np.isfinite(first) & np.isfinite(second)
    return float(kendalltau(first[known], second[known]).statistic) if known.sum() > 2 else math.nan


def _top(values: Floats, benchmark: Benchmark) -> np.ndarray:
    order = np.argsort(losses(values, benchmark), kind="stable")
    return order[: math.ceil(np.isfinite(values).sum() / 10)]


def noise(people: Population, benchmark: Benchmark) -> Noise | None:
    """Measure the spread between trainings, if any architecture has two."""
    real = np.arange(people.trainings.shape[1]) < people.count[:, None]
    trainings = np.where(real & np.isfinite(people.trainings), people.trainings, np.nan)
    repeated = np.isfinite(trainings).sum(axis=1) > 1
    if not repeated.any():
        return None
    variances = np.nanvar(trainings[repeated], axis=1, ddof=1)
    return Noise(
        deviation=math.sqrt(variances.mean()),
        deviation_top=math.sqrt(variances[_top(people.valid[repeated], benchmark)].mean()),
        deviation_median=math.sqrt(np.median(variances)),
        kendall_tau=_tau(trainings[:, 0], trainings[:, 1]),
    )


def agreements(people: Population, benchmark: Benchmark) -> tuple[Agreement, ...]:
    """Say how well each fidelity's mean validation result ranks the final results."""
    tested = np.isfinite(people.test).any() and not benchmark.card.searches_on_test
    final = people.test if tested else people.valid
    last = benchmark.final_fidelity
    rungs = {**people.early, **({(last, last): people.valid} if tested else {})}
    top = _top(final, benchmark)
    return tuple(
        Agreement(
            schedule=schedule,
            fidelity=fidelity,
            against="test" if tested else "valid",
            kendall_tau=_tau(values, final),
            kendall_tau_top=_tau(values[top], final[top]),
        )
        for (schedule, fidelity), values in rungs.items()
    )


def landscape(people: Population, benchmark: Benchmark, rng: np.random.Generator) -> Landscape:
    """Count local optima, and climb. A failed architecture is never an optimum."""
    sign = -1 if benchmark.metric.maximize else 1
    neighbors = benchmark.space.neighbors

    @functools.cache
    def loss(architecture: Architecture) -> float:
        value = people.value(architecture)
        return sign * value if math.isfinite(value) else math.inf

    size = len(people.valid)
    if not people.complete:
        inspected, climbs = min(size, 200), 5
    else:
        inspected, climbs = size if size <= MOST_INSPECTED else 10_000, 200
    optima = edges = 0
    for start in map(people.architecture, rng.permutation(size)[:inspected].tolist()):
        near, own = neighbors(start), loss(start)
        edges += len(near)
        optima += own < math.inf and not any(loss(other) < own for other in near)
    ends = []
    for at in map(people.architecture, rng.integers(size, size=climbs).tolist()):
        while loss(step := min(neighbors(at), key=loss, default=at)) < loss(at):
            at = step
        ends.append(sign * loss(at))
    best = benchmark.best.valid
    return Landscape(
        inspected=inspected,
        optima=optima,
        neighbors=edges / inspected,
        climbs=climbs,
        reached_best=None if math.isnan(best) else ends.count(best),
        climbed_to=_expected(np.array(ends), np.ones(climbs)),
    )


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One architecture's results. ``beaten_by`` is the share with a better validation result."""

    text: str
    paths: int
    depth: int
    valid: float = math.nan
    test: float = math.nan
    seconds: float = math.nan
    beaten_by: float = math.nan
