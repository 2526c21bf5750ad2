"""Intervals and tests over seeds. Nothing here knows what a study is.

Every interval is at 95% and every test at 5%. Resampling is seeded by the number of values alone,
so a figure depends neither on when it is computed nor on what else is.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from naslib_core.typing import Floats

ALPHA = 0.05
POWER = 0.8
RESAMPLES = 2000

_CHUNK = 2**19  # the most resampling weights held at once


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

    @property
    def win_rate(self) -> float:
        """The share of seeds that the first wins, a tie counting half."""
        return (self.wins + self.ties / 2) / self.seeds if self.seeds else math.nan


def paired(
    first: ArrayLike, second: ArrayLike, *, maximize: bool = True, worst: float | None = None
) -> Paired:
    """Compare two methods' scores, seed by seed.

    NaN is a failed run. It loses to any finished run and ties with a failed one. In the mean
    difference it counts as ``worst``, by default the worst of the scores given. If every run of
    a method failed, there is no mean difference.
    """
    scores = np.array([first, second], dtype=float)
    sign = 1.0 if maximize else -1.0
    finished = np.isfinite(scores)
    merit = np.where(finished, sign * scores, -np.inf)
    wins, losses = int((merit[0] > merit[1]).sum()), int((merit[0] < merit[1]).sum())
    count = scores.shape[1]
    difference = low = high = deviation = math.nan
    if finished.any(axis=1).all():
        filled = np.where(
            finished, scores, sign * merit[finished].min() if worst is None else worst
        )
        gaps = filled[0] - filled[1]
        difference, deviation = float(exact_mean(gaps)), standard_deviation(gaps)
        low, high = mean_interval(gaps)
    return Paired(
        seeds=count,
        difference=difference,
        low=low,
        high=high,
        deviation=deviation,
        wins=wins,
        ties=count - wins - losses,
        losses=losses,
        p=sign_test(wins, losses),
    )


def standard_deviation(values: Floats) -> float:
    """Return the sample's standard deviation, or NaN for a single value."""
    return float((values - values[0]).std(ddof=1)) if len(values) > 1 else math.nan


def fewest_seeds(tests: int) -> int:
    """Return the fewest seeds with which winning them all is a finding among that many tests."""
    return math.ceil(math.log2(2 * max(tests, 1) / ALPHA))


def seeds_needed(difference: float, deviation: float, *, tests: int = 1) -> float:
    """Return how many seeds let the sign test find a true mean difference four times in five.

    The paired differences are taken to be normal with that deviation, and the test to be the
    most significant of its family.
    """
    from scipy.special import bdtr, ndtr, ndtri

    if math.isnan(deviation):
        return math.nan
    if not deviation:
        return fewest_seeds(tests)
    losing, level = float(ndtr(-abs(difference) / deviation)), ALPHA / max(tests, 1)
    if losing >= 0.5:
        return math.inf
    spread = -ndtri(level / 2) / 2 + ndtri(POWER) * math.sqrt(losing * (1 - losing))
    guess = math.ceil((spread / (0.5 - losing)) ** 2)
    if guess > 300:  # the normal approximation is then good to a few percent
        return guess
    count = max(int(0.9 * guess) - 5, 1)
    while True:
        most_losses = int((bdtr(np.arange(count), count, 0.5) <= level / 2).sum()) - 1
        if most_losses >= 0 and bdtr(most_losses, count, losing) >= POWER:
            return count
        count += 1
