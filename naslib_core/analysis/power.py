"""How many seeds a finding takes."""

from __future__ import annotations

import bisect
import math

import numpy as np

from naslib_core.analysis.comparisons import SIGN, SIGN_FLIP
from naslib_core.analysis.sign_flip import FEWEST_SEEDS
from naslib_core.analysis.statistics import ALPHA

POWER = 0.8

_MOST_EXACT = 300  # beyond this many seeds, the normal approximation is good to a few percent


def fewest_seeds(tests: int, test: str = SIGN_FLIP) -> int:
    """Return the fewest seeds with which a finding is possible among that many tests."""
    return math.ceil(math.log2(2 * max(tests, 1) / ALPHA)) if test == SIGN else FEWEST_SEEDS


def seeds_needed(
    difference: float, deviation: float, *, tests: int = 1, test: str = SIGN_FLIP
) -> float:
    """Return how many seeds find a true mean difference four times in five.

    The paired differences are taken to be normal with that deviation, and the test to be the most
    significant of a family of independent tests.
    """
    if math.isnan(deviation):
        return math.nan
    if not deviation:
        return fewest_seeds(tests, test)
    needed = _for_signs if test == SIGN else _for_means
    return needed(abs(difference) / deviation, ALPHA / max(tests, 1))


def _for_means(effect: float, level: float) -> float:
    """Student's test stands in for the sign-flip test, which is about as strong on normal data."""
    from scipy.special import nctdtr, ndtri, stdtrit

    if effect < 1e-9:
        return math.inf
    z = -float(ndtri(level / 2))
    guess = math.ceil(((z + float(ndtri(POWER))) / effect) ** 2 + z**2 / 2)
    if guess > _MOST_EXACT:
        return guess

    def enough(count: int) -> bool:
        missed = nctdtr(count - 1, effect * math.sqrt(count), -stdtrit(count - 1, level / 2))
        return not missed > 1 - POWER  # it is NaN where the chance is too small to compute

    return bisect.bisect_left(range(2 * _MOST_EXACT), True, lo=FEWEST_SEEDS, key=enough)


def _for_signs(effect: float, level: float) -> float:
    from scipy.special import bdtr, ndtr, ndtri

    losing = float(ndtr(-effect))
    if losing >= 0.5:
        return math.inf
    spread = -ndtri(level / 2) / 2 + ndtri(POWER) * math.sqrt(losing * (1 - losing))
    guess = math.ceil((spread / (0.5 - losing)) ** 2)
    if guess > _MOST_EXACT:
        return guess
    count = max(int(0.9 * guess) - 5, 1)
    while True:
        most_losses = int((bdtr(np.arange(count), count, 0.5) <= level / 2).sum()) - 1
        if most_losses >= 0 and bdtr(most_losses, count, losing) >= POWER:
            return count
        count += 1
