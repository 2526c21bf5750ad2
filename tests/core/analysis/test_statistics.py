"""The statistics against scipy and published tables, and their calibration by simulation."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from naslib_core.analysis import power, rankings, statistics
from naslib_core.analysis.comparisons import Hypotheses, comparisons
from naslib_core.analysis.curves import Steps, Trajectories
from naslib_core.analysis.fronts import hypervolume
from naslib_core.analysis.scores import BenchmarkScores, MethodScores
from naslib_core.analysis.speed import speed_up
from naslib_core.store.manifest import BenchmarkRecord


def scores_of(scores, name="b"):
    runs = pd.DataFrame({"seed": np.arange(1, scores.shape[1] + 1)})
    return BenchmarkScores(
        record=BenchmarkRecord.model_construct(name=name),
        split="test",
        maximize=True,
        best=math.nan,
        entries={f"m{i}": MethodScores(runs, own) for i, own in enumerate(scores)},
    )


def at_most(level, repeats):
    """The most events in that many repeats that a true rate of ``level`` plausibly gives."""
    return stats.binom.ppf(0.995, repeats, level)


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (9, 1), (14, 34), (520, 480), (5, 5)])
def test_the_sign_test_is_the_exact_binomial_test(wins, losses):
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert statistics.sign_test(wins, losses) == pytest.approx(expected)


def test_holm_steps_down_and_never_reorders():
    adjusted = statistics.holm([0.01, 0.04, 0.03, 0.005, 0.9])
    assert adjusted == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_a_failed_run_loses_its_seed_and_counts_as_the_worst_score():
    pair = statistics.paired([1, np.nan, np.nan, 4], [2, 9, np.nan, 3], maximize=False)
    assert (pair.wins, pair.ties, pair.losses) == (1, 1, 2)
    assert pair.difference == pytest.approx((-1 + 0 + 0 + 1) / 4)


def test_equal_scores_have_a_difference_of_exactly_nothing():
    pair = statistics.paired([0.1] * 7, [0.1] * 7)
    assert (pair.difference, pair.low, pair.high, pair.p, pair.ties) == (0, 0, 0, 1, 7)


@pytest.mark.parametrize(
    ("shape", "seeds", "least"),
    [
        *(("normal", 3, 0.95), ("normal", 10, 0.95), ("normal", 100, 0.95), ("tied", 30, 0.95)),
        *(("skewed", 10, 0.93), ("skewed", 30, 0.95), ("skewed", 100, 0.95)),
    ],
)
def test_intervals_cover_the_true_mean(shape, seeds, least):
    rng, repeats = np.random.default_rng(1), 2000
    values = {
        "normal": lambda size: rng.normal(size=size),
        "skewed": lambda size: rng.exponential(size=size) - 1,
        "tied": lambda size: rng.choice([-1.0, 0.0, 2.0], p=[0.2, 0.7, 0.1], size=size),
    }[shape]((seeds, repeats))
    low, high = statistics.mean_band(values)
    misses = ((low > 0) | (high < 0)).sum()
    assert 0.015 * repeats <= misses <= at_most(1 - least, repeats)


def test_a_chunked_bootstrap_of_many_seeds_agrees_with_student():
    values = np.random.default_rng(0).normal(size=3000)
    assert max(chunk.size for chunk in statistics.resamplings(3000, 2000)) <= 2**19
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert statistics.mean_interval(values) == pytest.approx(expected, abs=0.003)


def test_methods_that_are_equal_only_on_average_get_no_order_however_many_seeds():
    rng, repeats, false = np.random.default_rng(3), 150, 0
    for _ in range(repeats):
        scores = rng.normal(size=(8, 3, 1)) + 0.1 * rng.normal(size=(8, 3, 100))
        ranking = rankings.ranking([scores_of(own, f"b{i}") for i, own in enumerate(scores)])
        false += ranking.p <= 0.05
    assert false <= at_most(0.05, repeats)


def test_a_real_order_is_found_within_and_across_benchmarks():
    scores = np.random.default_rng(4).normal(size=(8, 3, 60)) + np.array([[2], [0], [0]])
    benchmarks = [scores_of(own, f"b{i}") for i, own in enumerate(scores)]
    compared, ranking = comparisons(benchmarks, Hypotheses()), rankings.ranking(benchmarks)
    assert set(compared.query("method == 'm0'")["verdict"]) == {"better"}
    assert set(compared.query("rival == 'm0'")["verdict"]) == {"worse"}
    assert ranking.ranks["m0"] == 1
    assert ranking.groups() == [tuple(ranking.ranks)[1:]]


def test_friedmans_p_value_equals_that_of_every_permutation():
    ranks = np.array([[1, 2, 3], [1, 3, 2], [1.5, 1.5, 3], [1, 2, 3]])
    every = np.array(list(itertools.product(*map(itertools.permutations, ranks))))
    exact = ((every.sum(axis=1) ** 2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()).mean()
    assert rankings.friedman(ranks) == pytest.approx(exact, abs=0.007)


@pytest.mark.parametrize("methods", [2, 5, 15])
def test_the_critical_difference_follows_the_studentised_range(methods):
    q = stats.studentized_range.ppf(0.95, methods, np.inf) / math.sqrt(2)
    expected = q * math.sqrt(methods * (methods + 1) / (6 * 14))
    assert rankings.critical_difference(methods, 14) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("difference", "tests"), [(1.0, 1), (0.4, 12), (0.12, 3)])
def test_the_sign_tests_seeds_find_the_difference_four_times_in_five(difference, tests):
    seeds = power.seeds_needed(difference, 1.0, tests=tests, test="sign")
    wins = (np.random.default_rng(5).normal(difference, size=(2000, seeds)) > 0).sum(axis=1)
    found = np.mean([statistics.sign_test(w, seeds - w) <= 0.05 / tests for w in wins.tolist()])
    assert 0.76 <= found <= 0.91  # with 17 seeds, one more adds much


@pytest.mark.parametrize("tests", [1, 3, 36, 2100])
def test_the_fewest_seeds_are_just_enough(tests):
    fewest = power.fewest_seeds(tests, "sign")
    assert statistics.sign_test(fewest, 0) <= 0.05 / tests < statistics.sign_test(fewest - 1, 0)


@pytest.mark.parametrize("factor", [1, 3])
def test_the_interval_of_a_speed_up_covers_the_true_one(factor):
    rng, repeats, misses, found = np.random.default_rng(6), 150, 0, []
    run, cost = np.repeat(np.arange(30), 60), np.tile(np.arange(1.0, 61), 30)
    for _ in range(repeats):
        draws = rng.normal(size=(2, 30, 60, factor))
        best = np.maximum.accumulate([draws[0].max(axis=-1), draws[1, ..., 0]], axis=-1)
        steps = {f"m{i}": Steps(run, cost, own.ravel()) for i, own in enumerate(best)}
        paths = Trajectories(scores_of(best[..., -1]), "evaluations", "identification", steps, 60)
        ratio = speed_up(paths, "m0", "m1")
        misses += not ratio.low <= factor <= ratio.high
        found.append(ratio.speedup)
    assert misses <= at_most(0.05, repeats)
    assert np.median(found) == pytest.approx(factor, rel=0.15)


@pytest.mark.parametrize("dimensions", [2, 3, 4])
def test_hypervolume_counts_the_dominated_cells_of_a_lattice(dimensions):
    rng = np.random.default_rng(dimensions)
    cells = np.array(list(itertools.product(range(6), repeat=dimensions)))
    for _ in range(20):
        points = rng.integers(8, size=(rng.integers(9), dimensions)).astype(float)
        dominated = (points[:, None] <= cells).all(axis=2).any(axis=0).sum()
        assert hypervolume(points, np.full(dimensions, 6.0)) == dominated
