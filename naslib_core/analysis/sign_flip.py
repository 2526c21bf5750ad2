"""The paired sign-flip test of means, corrected over a family by step-down max-T.

The correction is that of Westfall and Young (Resampling-Based Multiple Testing, 1993). A seed's
differences change sign together in every test of the family, so tests that share a method pay less
for each other than under Holm's correction.

The statistic is the sum of the differences over the root of their sum of squares. For one number of
seeds it orders results as Student's t does. Unlike t it is bounded, so a pair with few seeds cannot
raise the bar for the others.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from naslib_core.analysis.statistics import ALPHA, exact_mean
from naslib_core.typing import Floats

FLIPS = 8192
"""How many patterns of signs are tried. With up to 14 seeds, that is all of them."""

FEWEST_SEEDS = math.ceil(math.log2(2 / ALPHA))
"""With fewer seeds, even the most one-sided result is too likely by chance."""

_CHUNK = 2**20  # the most numbers in one array
_ROUNDING = 1e-9  # statistics this close are equal: scores from tables tie often


@dataclass(frozen=True)
class Corrected:
    """For each test of a family, its adjusted p-value and the interval that agrees with it."""

    p: Floats
    low: Floats
    high: Floats


def max_t(seeds: Sequence[NDArray[np.int64]], gaps: Sequence[Floats]) -> Corrected:
    """Test whether each mean of paired differences is zero, with 5% for any false finding.

    An interval holds the shifts that the first step would not reject, so all intervals hold at
    once. For a difference that only a later step finds, the bound towards zero is that of the last
    step. An interval therefore excludes zero exactly when its p-value is at most the level.

    Args:
        seeds: For each test, the seeds of its differences.
        gaps: For each test, at least one difference.
    """
    every = np.unique(np.concatenate(seeds))
    units = np.zeros((len(gaps), len(every)))
    for row, own, values in zip(units, seeds, gaps, strict=True):
        if values.any():
            scaled = values / np.abs(values).max()
            row[np.searchsorted(every, own)] = scaled / np.linalg.norm(scaled)
    counts = np.array([len(values) for values in gaps])
    observed = np.abs(units.sum(axis=1))
    order = np.argsort(observed, kind="stable")
    as_extreme, maxima = _flipped(units[order], observed[order])
    p = np.empty(len(gaps))
    p[order] = np.maximum.accumulate(as_extreme[::-1])[::-1] / len(maxima)
    p = np.maximum(p, 2.0 ** (1 - np.minimum(counts, 1000)))
    found, first = p <= ALPHA, _critical(maxima)
    later = found & (observed <= first)
    last = first
    if later.any():
        remaining = order[: np.flatnonzero(later[order])[0] + 1]
        last = _critical(_flipped(units[remaining], observed[remaining])[1])
    means = np.array([exact_mean(values) for values in gaps])
    spreads = np.array([np.ptp(values) and values.std() for values in gaps])
    far = _reach(first, counts, spreads)
    near = np.where(later, _reach(last, counts, spreads), far)
    low = means - np.where(means > 0, near, far)
    high = means + np.where(means < 0, near, far)
    return Corrected(p, low, high)


def _signs(count: int) -> Iterator[Floats]:
    """Yield patterns of signs as columns, in chunks. The first changes nothing."""
    if 2 ** (count - 1) <= FLIPS:
        # A pattern and its opposite give the same statistic, so the last seed keeps its sign.
        yield 1.0 - 2 * (np.arange(2 ** (count - 1)) >> np.arange(count)[:, None] & 1)
        return
    rng, step = np.random.default_rng(count), max(_CHUNK // count, 1)
    for start in range(0, FLIPS, step):
        signs = 1.0 - 2 * rng.integers(2, size=(count, min(step, FLIPS - start)), dtype=np.int8)
        if not start:
            signs[:, 0] = 1
        yield signs


def _flipped(units: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """Flip the tests, which are in ascending order of their statistics.

    Returns:
        For each test, under how many patterns it or a weaker one reaches its statistic; and for
        each pattern, the greatest statistic of all.
    """
    as_extreme, maxima = np.zeros(len(units)), []
    for signs in _signs(units.shape[1]):
        greatest, step = np.zeros(signs.shape[1]), max(_CHUNK // signs.shape[1], 1)
        for start in range(0, len(units), step):
            for i, row in enumerate(np.abs(units[start : start + step] @ signs), start):
                np.maximum(greatest, row, out=greatest)
                as_extreme[i] += np.count_nonzero(greatest >= observed[i] - _ROUNDING)
        maxima.append(greatest)
    return as_extreme, np.concatenate(maxima)


def _critical(maxima: Floats) -> float:
    """Return the statistic above which a test is a finding."""
    return float(np.sort(maxima)[-1 - int(ALPHA * len(maxima))]) + _ROUNDING


def _reach(critical: float, counts: NDArray[np.int64], spreads: Floats) -> Floats:
    """Return how far each mean can be shifted before its statistic passes the critical one."""
    room = counts - critical**2
    bounded = (room > 0) & (counts >= FEWEST_SEEDS)
    return np.where(bounded, spreads * critical / np.sqrt(np.where(bounded, room, 1.0)), np.inf)
