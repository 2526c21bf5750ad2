"""Paired comparisons at the final budget, and their verdicts within a family of tests."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from naslib_core.analysis import statistics
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.analysis.sign_flip import Corrected, max_t
from naslib_core.analysis.statistics import ALPHA, Gaps, Paired
from naslib_core.typing import Floats

TESTS = SIGN_FLIP, SIGN = "sign-flip", "sign"
BETTER, WORSE, EQUIVALENT, NO_EVIDENCE = "better", "worse", "equivalent", "no evidence"


@dataclass(frozen=True, kw_only=True)
class Hypotheses:
    """What is tested, and how.

    With a ``focus``, that method is compared with each rival; otherwise every pair is. ``margins``
    has, by benchmark, the difference below which two methods are equivalent.
    """

    focus: str | None = None
    margins: Mapping[str, float] = field(default_factory=dict)
    test: str = SIGN_FLIP


@dataclass(frozen=True)
class Pair:
    """One test of a family. ``sign`` is 1 if greater scores are better, and otherwise -1."""

    benchmark: str
    seeds: NDArray[np.int64]
    gaps: Gaps
    sign: float


def pair(first: tuple[BenchmarkScores, str], second: tuple[BenchmarkScores, str]) -> Pair:
    """Match two methods' runs by seed. The pair is filed under the second's benchmark."""
    bench = second[0]
    one, other = first[0].entries[first[1]], bench.entries[second[1]]
    seeds, ours, theirs = np.intersect1d(
        one.seeds, other.seeds, assume_unique=True, return_indices=True
    )
    worst = bench.sign * float(np.fmin(bench.sign * first[0].worst, bench.sign * bench.worst))
    scores = one.scores[ours], other.scores[theirs]
    gaps = statistics.gaps(*scores, maximize=bench.maximize, worst=worst)
    return Pair(bench.name, seeds, gaps, bench.sign)


def judged(pairs: Sequence[Pair], hypotheses: Hypotheses) -> pd.DataFrame:
    """Return a row a pair, with verdicts that are corrected over all of them."""
    described = statistics.summarised([each.gaps for each in pairs])
    frame = pd.DataFrame(map(vars, described), columns=[f.name for f in fields(Paired)])
    tested = np.flatnonzero(frame["seeds"] > 0)
    family = [pairs[i] for i in tested.tolist()]
    p_holm, p = np.ones((2, len(pairs)))
    low, high = np.full((2, len(pairs)), np.nan)
    if family:
        signs_p = frame["p"].to_numpy()[tested]
        p_holm[tested] = statistics.holm(signs_p)
        if hypotheses.test == SIGN:
            corrected = _by_signs(family, signs_p)
        else:
            corrected = max_t([each.seeds for each in family], [e.gaps.values for e in family])
        p[tested], low[tested], high[tested] = corrected.p, corrected.low, corrected.high
    if hypotheses.test == SIGN_FLIP:
        # Ties and skew can make a difference's own interval the wider one.
        own_low, own_high = (frame[name].to_numpy(dtype=float) for name in ("low", "high"))
        low = np.where((low > 0) & (own_low <= 0), low, np.fmin(low, own_low))
        high = np.where((high < 0) & (own_high >= 0), high, np.fmax(high, own_high))
    side = np.array([each.sign for each in pairs]) * (1.0 * (low > 0) - (high < 0))
    # The score at which a failed run counts may well be within the margin.
    margins = np.array(
        [0 if e.gaps.failed else hypotheses.margins.get(e.benchmark, 0) for e in pairs]
    )
    close = (-margins < low) & (high < margins)
    verdicts = np.select([side > 0, side < 0, close], [BETTER, WORSE, EQUIVALENT], NO_EVIDENCE)
    return frame.assign(
        p_holm=p_holm, verdict=verdicts, verdict_p=p, verdict_low=low, verdict_high=high
    )


def _by_signs(family: Sequence[Pair], p: Floats) -> Corrected:
    """Correct sign tests as Holm does. An interval is of the median difference, ties left out."""
    from scipy.special import bdtr

    adjusted = statistics.holm(p)
    remaining = len(p) - np.argsort(np.argsort(p, kind="stable"))
    low, high = np.full(len(p), -math.inf), np.full(len(p), math.inf)
    for i, each in enumerate(family):
        decided = each.gaps.outcomes != 0
        # A failed run loses even to the run whose score it is given.
        sizes = np.maximum(np.abs(each.gaps.values[decided]), math.ulp(0.0))
        values = np.sort(each.sign * each.gaps.outcomes[decided] * sizes)
        chances = 2 * bdtr(np.arange(len(values)), len(values), 0.5)
        tests = remaining[i] if adjusted[i] <= ALPHA else len(p)
        if outside := int(np.count_nonzero(chances * tests <= ALPHA)):
            low[i], high[i] = values[outside - 1], values[-outside]
    return Corrected(adjusted, low, high)


def comparisons(benchmarks: Sequence[BenchmarkScores], hypotheses: Hypotheses) -> pd.DataFrame:
    """Return each tested pair of methods on every benchmark, once from either side.

    All benchmarks are one family. Correcting each alone would, with twenty of them, let most
    studies of equal methods report a winner somewhere.
    """
    names, pairs = [], []
    for bench in benchmarks:
        for method, rival in itertools.combinations(bench.entries, 2):
            if hypotheses.focus in (None, method, rival):
                names.append((bench.name, method, rival, bench.split))
                pairs.append(pair((bench, method), (bench, rival)))
    one = pd.DataFrame(names, columns=["benchmark", "method", "rival", "split"])
    one = one.join(judged(pairs, hypotheses))
    rate = (one["wins"] + one["ties"] / 2) / one["seeds"].where(one["seeds"] > 0)
    one.insert(one.columns.tolist().index("p"), "win_rate", rate)
    other = one.assign(
        method=one["rival"],
        rival=one["method"],
        difference=0.0 - one["difference"],
        low=0.0 - one["high"],
        high=0.0 - one["low"],
        wins=one["losses"],
        losses=one["wins"],
        win_rate=1 - one["win_rate"],
        verdict=one["verdict"].replace({BETTER: WORSE, WORSE: BETTER}),
        verdict_low=0.0 - one["verdict_high"],
        verdict_high=0.0 - one["verdict_low"],
    )
    return pd.concat([one, other]).sort_index(kind="stable").reset_index(drop=True)


def family_size(compared: pd.DataFrame) -> int:
    """Return how many tests the correction covered in a frame of ``comparisons``."""
    return int((compared["seeds"] > 0).sum()) // 2
