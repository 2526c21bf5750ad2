"""How large the differences are across benchmarks, each of which weighs the same.

Intervals are over seeds with the benchmarks held fixed, as in Agarwal et al., "Deep Reinforcement
Learning at the Edge of the Statistical Precipice" (NeurIPS 2021). They say nothing of others.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from naslib_core.analysis import statistics
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.typing import Floats

THRESHOLDS = np.arange(101) / 50


class Regrets:
    """The normalised regrets of methods that all ran on the same benchmarks.

    On each benchmark 0 is the optimum, or the best run where that is unknown, and 1 is the mean of
    the worst method. ``aside`` does not set that scale: random sampling would dwarf all searches.
    """

    def __init__(
        self, benchmarks: Sequence[BenchmarkScores], methods: Sequence[str], aside: str | None
    ) -> None:
        self.benchmarks, self.methods = benchmarks, methods
        self._scaling = np.array([method != aside or len(methods) == 1 for method in methods])

    def _regrets(self, bench: BenchmarkScores) -> list[Floats]:
        merits = [bench.sign * bench.filled(method) for method in self.methods]
        best = bench.sign * bench.best
        best = np.fmax.reduce(np.concatenate(merits)) if math.isnan(best) else best
        return [np.maximum(best - merit, 0.0) for merit in merits]

    def _scale(self, means: Floats) -> float:
        """Return the unit of regret, given each method's mean regret."""
        # Where every search is at the optimum, whatever is not sets the scale.
        worst = (np.fmax.reduce(means[self._scaling]), np.fmax.reduce(means))
        return next((float(scale) for scale in worst if scale > 0), 1.0)

    def means(self) -> pd.DataFrame:
        """Return each method's mean over the benchmarks, with a bootstrap interval.

        The interval takes the units as given. The worst of several resampled means is too large
        on average, so resampling the units too would push every interval down.
        """
        totals, fewest = np.zeros((len(self.methods), 1 + statistics.RESAMPLES)), math.inf
        for bench in self.benchmarks:
            rows = []
            for own in self._regrets(bench):
                chunks = statistics.resamplings(len(own), statistics.RESAMPLES)
                rows.append(np.concatenate([[own.sum()], *(w @ own for w in chunks)]) / len(own))
                fewest = min(fewest, len(own))
            means = np.array(rows)
            totals += means / self._scale(means[:, 0]) / len(self.benchmarks)
        low, high = np.full((2, len(self.methods)), np.nan)
        if 1 < fewest < math.inf:
            tail = statistics.expanded_tail(int(fewest))
            low, high = np.quantile(totals[:, 1:], (tail, 1 - tail), axis=1)
        figures = {"normalised_regret": totals[:, 0], "low": low, "high": high}
        return pd.DataFrame({"method": self.methods, "benchmarks": len(self.benchmarks), **figures})

    def profile(self) -> pd.DataFrame:
        """Return the share of each method's runs within each regret. A failed run is in none."""
        shares = np.zeros((len(self.methods), len(THRESHOLDS)))
        for bench in self.benchmarks:
            regrets = self._regrets(bench)
            scale = self._scale(np.array([own.mean() for own in regrets]))
            for row, method, own in zip(shares, self.methods, regrets, strict=True):
                finished = np.sort(own[~bench.entries[method].failed]) / scale
                within = np.searchsorted(finished, THRESHOLDS + 1e-9, side="right")
                row += within / len(own) / len(self.benchmarks)
        return pd.DataFrame(
            {
                "method": np.repeat(self.methods, len(THRESHOLDS)),
                "normalised_regret": np.tile(THRESHOLDS, len(self.methods)),
                "share": shares.ravel().clip(max=1.0),
            }
        )


def improvements(
    benchmarks: Sequence[BenchmarkScores], pairs: Iterable[tuple[str, str]]
) -> pd.DataFrame:
    """Return the chance that a run of a method beats any run of a rival, a tie counting half."""
    rows = []
    for method, rival in pairs:
        met = [bench for bench in benchmarks if {method, rival} <= bench.entries.keys()]
        if met:
            chances, variances, counts = np.array([_chance(b, method, rival) for b in met]).T
            chance, fewest = chances.mean(), int(counts.min())
            reach = math.nan
            if fewest > 1:
                reach = statistics.student(fewest) * math.sqrt(variances.sum()) / len(met)
            rows.append(
                (method, rival, len(met), chance, *np.clip([chance - reach, chance + reach], 0, 1))
            )
    return pd.DataFrame(
        rows, columns=["method", "rival", "benchmarks", "probability", "low", "high"]
    )


def _chance(bench: BenchmarkScores, method: str, rival: str) -> tuple[float, float, int]:
    """Return Mann and Whitney's statistic as a share, DeLong's variance, and the fewer seeds."""
    entries = bench.entries[method], bench.entries[rival]
    ours, theirs = (np.where(e.failed, -np.inf, bench.sign * e.scores) for e in entries)
    beats, beaten = _beaten(ours, theirs), 1 - _beaten(theirs, ours)
    chance, fewest = float(beats.mean()), min(len(ours), len(theirs))
    # Two runs of one seed share their noise, so their parts are added before they are squared.
    _, seed = np.unique(np.concatenate([entry.seeds for entry in entries]), return_inverse=True)
    parts = np.concatenate([(own - chance) / len(own) for own in (beats, beaten)])
    return (
        chance,
        float((np.bincount(seed, parts) ** 2).sum()) * fewest / max(fewest - 1, 1),
        fewest,
    )


def _beaten(ours: Floats, theirs: Floats) -> Floats:
    """Return the share of their runs that each of ours beats."""
    ordered = np.sort(theirs)
    return (ordered.searchsorted(ours) + ordered.searchsorted(ours, "right")) / (2 * len(theirs))
