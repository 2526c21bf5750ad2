"""Each method's final scores on each benchmark, and the average ranks across benchmarks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from naslib_core.analysis import statistics
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.analysis.statistics import ALPHA
from naslib_core.store.shard import COSTS
from naslib_core.typing import Floats

_SUMMARY = (
    *("benchmark", "method", "split", "runs", "failed", "rank", "mean", "std", "low", "high"),
    *("median", "q1", "q3", "regret", "mean_finished", *COSTS, "trials", "distinct", "collapsed"),
)
_PERMUTATIONS = 9999


def summary(benchmarks: Sequence[BenchmarkScores]) -> pd.DataFrame:
    """Return a row for each method on each benchmark."""
    rows = []
    for bench in benchmarks:
        for method, entry in bench.entries.items():
            scores, finished = bench.filled(method), entry.scores[~entry.failed]
            mean = statistics.exact_mean(scores)
            rows.append(
                (
                    *(bench.name, method, bench.split, len(scores), int(entry.failed.sum())),
                    *(bench.ranks[method], mean, statistics.standard_deviation(scores)),
                    *statistics.mean_interval(scores),
                    *np.quantile(scores, (0.5, 0.25, 0.75)),
                    (bench.sign * (bench.best - scores)).mean() + 0.0,
                    statistics.exact_mean(finished) if len(finished) else math.nan,
                    *(
                        entry.runs[name].mean()
                        for name in (*COSTS, "trial_count", "distinct_count")
                    ),
                    int(entry.runs["collapsed"].sum()),
                )
            )
    return pd.DataFrame(rows, columns=list(_SUMMARY))


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Average ranks over benchmarks, best first, with Friedman's test and Nemenyi's distance."""

    benchmarks: tuple[str, ...]
    ranks: Mapping[str, float]
    p: float
    critical_difference: float

    def differ(self, first: str, second: str) -> bool:
        """Say whether two methods' average ranks differ by more than chance allows."""
        apart = abs(self.ranks[first] - self.ranks[second])
        return self.p <= ALPHA and apart > self.critical_difference

    def groups(self) -> list[tuple[str, ...]]:
        """Return the longest stretches of neighbouring methods in which no two differ."""
        methods = list(self.ranks)
        groups: list[tuple[str, ...]] = []
        for i, method in enumerate(methods):
            group = tuple(other for other in methods[i:] if not self.differ(method, other))
            if len(group) > 1 and (not groups or group[-1] != groups[-1][-1]):
                groups.append(group)
        return groups


def ranking(benchmarks: Sequence[BenchmarkScores]) -> Ranking | None:
    """Rank the largest block of methods that all ran on the same two or more benchmarks."""
    fields = dict.fromkeys(frozenset(bench.entries) for bench in benchmarks)
    candidates = [*fields, *(a & b for a, b in itertools.combinations(fields, 2))]
    if fields:
        candidates.append(frozenset.intersection(*fields))
    blocks = [(field, [c for c in benchmarks if field <= c.entries.keys()]) for field in candidates]
    blocks = [(field, block) for field, block in blocks if len(field) > 1 and len(block) > 1]
    if not blocks:
        return None
    field, block = max(blocks, key=lambda found: (len(found[0]) - 1) * len(found[1]))
    methods = [method for method in block[0].entries if method in field]
    places = pd.DataFrame([[c.ranks[m] for m in methods] for c in block]).rank(axis=1).to_numpy()
    average = dict(zip(methods, places.mean(axis=0).tolist(), strict=True))
    return Ranking(
        benchmarks=tuple(bench.name for bench in block),
        ranks=dict(sorted(average.items(), key=lambda item: item[1])),
        p=friedman(places),
        critical_difference=critical_difference(len(methods), len(block)),
    )


def friedman(ranks: Floats) -> float:
    """Return the p-value of Friedman's test for ranks with a row a benchmark.

    It comes from shuffling each row, as the chi-squared formula is off with few benchmarks.
    """
    rng = np.random.default_rng(0)
    totals = np.zeros((_PERMUTATIONS, ranks.shape[1]))
    for row in ranks:
        totals += rng.permuted(np.broadcast_to(row, totals.shape), axis=1)
    as_extreme = (totals**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()
    return (1 + int(as_extreme.sum())) / (1 + _PERMUTATIONS)


def critical_difference(methods: int, benchmarks: int) -> float:
    """Return Nemenyi's least difference of average ranks (Demsar, JMLR 2006)."""
    from scipy.special import ndtr

    # The 95% point of the range of that many normal values, by bisection on its integral.
    z, step = np.linspace(-8, 8, 801, retstep=True)
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    low, high = 0.0, 12.0
    for _ in range(40):
        width = (low + high) / 2
        within = methods * step * (density * (ndtr(z + width) - ndtr(z)) ** (methods - 1)).sum()
        low, high = (width, high) if within < 1 - ALPHA else (low, width)
    return high * math.sqrt(methods * (methods + 1) / (12 * benchmarks))
