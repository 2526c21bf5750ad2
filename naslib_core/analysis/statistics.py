"""Intervals and tests over seeds. Nothing here knows what a study is.

Every interval is at 95% and every test at 5%. Resampling is seeded by the number of values alone,
so a figure depends neither on when it is computed nor on what else is.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from naslib_core.typing import Floats

ALPHA = 0.05
RESAMPLES = 2000

_CHUNK = 2**19  # the most resampling weights held at once
_COLUMNS = 64  # the most pairs resampled at once


def resamplings(count: int, resamples: int) -> Iterable[Floats]:
    """Return how often each of ``count`` values is drawn, a row a resample, in chunks of rows."""
    if count * resamples <= _CHUNK:
        return _remembered(count, resamples)
    return _drawn(count, resamples)


def _drawn(count: int, resamples: int) -> Iterator[Floats]:
    rng = np.random.default_rng(count)
    step = max(_CHUNK // count, 1)
    for start in range(0, resamples, step):
        rows = min(step, resamples - start)
        picks = rng.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
        yield np.bincount(picks.ravel(), minlength=rows * count).reshape(rows, count).astype(float)


@functools.lru_cache(maxsize=8)
def _remembered(count: int, resamples: int) -> tuple[Floats, ...]:
    return tuple(_drawn(count, resamples))


def student(count: int) -> float:
    """Return how many standard errors Student's interval spans to either side."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 1 - ALPHA / 2))


def expanded_tail(count: int) -> float:
    """Return Hesterberg's expanded percentile, which widens a small sample's bootstrap interval."""
    from scipy.special import ndtr

    return float(ndtr(-student(count) * math.sqrt(count / (count - 1))))


def mean_band(values: Floats, *, resamples: int = RESAMPLES) -> tuple[Floats, Floats]:
    """Return an interval for the mean of each column. It is NaN with fewer than two rows.

    This is the studentised bootstrap, widened to Student's interval where that reaches further.
    The percentile bootstrap covers far too little with ten seeds of a skewed score.
    """
    count = len(values)
    if count < 2:
        return np.full(values.shape[1], np.nan), np.full(values.shape[1], np.nan)
    mean = exact_mean(values)
    scaled = values - mean
    deviation = np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / (count - 1))
    scaled /= np.where(deviation > 0, deviation, 1.0)
    squares = scaled**2
    pivots = []
    for weights in resamplings(count, resamples):
        shift = weights @ scaled / count
        variance = np.maximum(weights @ squares - count * shift**2, 0) / (count - 1)
        # Scores tie often. Without the 1 / count, a resample of equal values would be infinite.
        pivots.append(shift / np.sqrt((variance + 1 / count) / count))
    ordered = np.sort(np.concatenate(pivots), axis=0)
    tail = int(resamples * ALPHA / 2)
    error, least = deviation / math.sqrt(count), student(count)
    return (
        mean - error * np.maximum(ordered[-tail], least),
        mean + error * np.maximum(-ordered[tail - 1], least),
    )


def exact_mean(values: Floats) -> Any:
    """Return the mean over the first axis, such that equal values have just that mean."""
    return values[0] + (values - values[0]).mean(axis=0)


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """Return an interval for the mean; see ``mean_band``."""
    low, high = mean_band(np.asarray(values, dtype=float).reshape(-1, 1))
    return float(low[0]), float(high[0])


def sign_test(wins: int, losses: int) -> float:
    """Return the exact two-sided p-value of wins against losses. Ties carry no evidence."""
    from scipy.special import bdtr

    if wins == losses:
        return 1.0
    return min(2 * float(bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)


def holm(p_values: ArrayLike) -> Floats:
    """Adjust a family of p-values, so that the chance of any false finding is at most the level."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw, kind="stable")
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return adjusted.clip(max=1.0)


@dataclass(frozen=True, kw_only=True)
class Paired:
    """One method against another on the same seeds.

    ``difference`` is the mean of first minus second in the metric's unit, whichever way is
    better; ``low`` and ``high`` are its interval. ``wins`` counts where the first is better.
    ``p`` is the sign test's, not yet adjusted.
    """

    seeds: int
    difference: float
    low: float
    high: float
    deviation: float
    wins: int
    ties: int
    losses: int
    p: float


@dataclass(frozen=True)
class Gaps:
    """One method's scores minus another's, seed by seed, with failed runs at a worst score.

    ``outcomes`` is 1 where the first is better, -1 where it is worse, and 0 at a tie. ``failed``
    counts the failed runs of both. ``scored`` says whether both have a finished run.
    """

    values: Floats
    outcomes: Floats
    failed: int
    scored: bool


def gaps(
    first: ArrayLike, second: ArrayLike, *, maximize: bool = True, worst: float | None = None
) -> Gaps:
    """Subtract two methods' scores.

    NaN is a failed run. It loses to any finished run and ties with a failed one. In the difference
    it counts as ``worst``, by default the worst of the scores given.
    """
    scores = np.array([first, second], dtype=float)
    sign = 1.0 if maximize else -1.0
    finished = np.isfinite(scores)
    merit = np.where(finished, sign * scores, -np.inf)
    if worst is None or math.isnan(worst):
        worst = sign * merit[finished].min() if finished.any() else 0.0
    filled = np.where(finished, scores, worst)
    outcomes = 1.0 * (merit[0] > merit[1]) - (merit[0] < merit[1])
    scored = bool(finished.any(axis=1).all())
    return Gaps(filled[0] - filled[1], outcomes, int((~finished).sum()), scored)


def summarised(pairs: Sequence[Gaps]) -> list[Paired]:
    """Describe many pairs at once. If every run of a method failed, there is no mean difference."""
    figures = np.full((len(pairs), 4), np.nan)
    counts = np.array([len(pair.values) * pair.scored for pair in pairs])
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, math.ceil(len(alike) / _COLUMNS)):
            values = np.column_stack([pairs[row].values for row in rows])
            figures[rows, :3] = np.transpose([exact_mean(values), *mean_band(values)])
            if count > 1:
                figures[rows, 3] = (values - values[0]).std(axis=0, ddof=1)
    found = []
    for pair, (difference, low, high, deviation) in zip(pairs, figures.tolist(), strict=True):
        wins, losses = (int(np.count_nonzero(pair.outcomes == side)) for side in (1, -1))
        found.append(
            Paired(
                seeds=len(pair.values),
                difference=difference,
                low=low,
                high=high,
                deviation=deviation,
                wins=wins,
                ties=len(pair.values) - wins - losses,
                losses=losses,
                p=sign_test(wins, losses),
            )
        )
    return found


def paired(
    first: ArrayLike, second: ArrayLike, *, maximize: bool = True, worst: float | None = None
) -> Paired:
    """Compare two methods' scores, seed by seed; see ``gaps``."""
    return summarised([gaps(first, second, maximize=maximize, worst=worst)])[0]


def standard_deviation(values: Floats) -> float:
    """Return the sample's standard deviation, or NaN for a single value."""
    return float((values - values[0]).std(ddof=1)) if len(values) > 1 else math.nan
