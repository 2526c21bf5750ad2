"""The verdicts: against scipy and a plain statement of the procedure, and by simulation."""

import itertools

import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from made_up_studies import Climb, Flaky, Ladder, Weighing, study, table
from naslib_core.analysis import power, sign_flip, statistics
from naslib_core.analysis.comparisons import Hypotheses, Pair, judged


def judge(scores, **options):
    """Judge all pairs of methods in scores by benchmark, method and seed."""
    seeds = np.arange(scores.shape[2])
    pairs = [
        Pair("b", seeds, statistics.gaps(first, second, worst=np.nanmin(own)), 1.0)
        for own in scores
        for first, second in itertools.combinations(own, 2)
    ]
    return judged(pairs, Hypotheses(**options))


def findings(frame):
    """Return which rows are findings, once their intervals and p-values are seen to agree."""
    found = frame["verdict"].isin(["better", "worse"])
    assert found.tolist() == ((frame["verdict_low"] > 0) | (frame["verdict_high"] < 0)).tolist()
    assert found.tolist() == (frame["verdict_p"] <= 0.05).tolist()
    return found.to_numpy()


def max_t(gaps):
    return sign_flip.max_t([np.arange(len(own)) for own in gaps], gaps)


@pytest.mark.parametrize("seeds", [3, 8, 11])
def test_one_test_is_the_exact_permutation_test(seeds):
    gaps = np.random.default_rng(seeds).normal(0.6, size=seeds).round(1)
    expected = stats.permutation_test((gaps,), np.mean, permutation_type="samples").pvalue
    assert max_t([gaps]).p[0] == pytest.approx(expected)


def test_a_family_is_corrected_as_westfall_and_young_do_with_students_t():
    gaps = np.random.default_rng(0).normal(size=(6, 9)) + np.linspace(0, 2, 6)[:, None]
    signs = np.array(list(itertools.product((1, -1), repeat=9)))
    t = np.abs(stats.ttest_1samp(gaps[:, None] * signs, 0, axis=2).statistic)
    left, expected, least = list(np.argsort(-t[:, 0])), np.empty(6), 0.0
    while left:
        least = max(least, (t[left].max(axis=0) >= t[left[0], 0] - 1e-9).mean())
        expected[left.pop(0)] = least
    assert max_t(gaps).p == pytest.approx(expected)


def test_with_many_seeds_one_test_agrees_with_student():
    gaps = np.random.default_rng(1).normal(0.1, size=400)
    found, expected = max_t([gaps]), stats.ttest_1samp(gaps, 0)
    assert found.p[0] == pytest.approx(expected.pvalue, abs=0.015)
    assert (found.low[0], found.high[0]) == pytest.approx(expected.confidence_interval(), abs=0.004)


def test_a_pair_with_few_seeds_shows_nothing_and_hinders_no_other():
    clear = np.random.default_rng(2).normal(1.0, size=20)
    found = max_t([clear, np.ones(3), np.zeros(3)])
    assert (found.p <= 0.05).tolist() == [True, False, False]
    assert np.isinf(found.low[1:]).all()


def equal_methods(shape, rng, size):
    luck = rng.exponential(size=size[-1])  # rivals share a seed's noise
    return {
        "skewed": lambda: -rng.lognormal(size=size) - luck,
        "tied": lambda: -rng.choice([0.0, 0.1, 0.7], p=[0.7, 0.2, 0.1], size=size),
        "failing": lambda: np.where(rng.random(size) < 0.1, np.nan, rng.normal(size=size) - luck),
    }[shape]()


@pytest.mark.parametrize("shape", ["skewed", "tied", "failing"])
def test_equal_methods_rarely_give_any_finding(shape):
    rng, repeats = np.random.default_rng(3), 150
    studies = (equal_methods(shape, rng, (2, 3, 12)) for _ in range(repeats))
    false = sum(findings(judge(scores)).any() for scores in studies)
    assert false <= stats.binom.ppf(0.99, repeats, 0.05)


@pytest.mark.parametrize("seeds", [10, 30])
def test_it_finds_more_than_t_tests_with_holms_correction(seeds):
    rng, counts = np.random.default_rng(4), np.zeros(2)
    for _ in range(20):
        scores = -rng.exponential(size=(3, 4, seeds)) * np.array([[0.3], [0.6], [1], [2]])
        gaps = [a - b for own in scores for a, b in itertools.combinations(own, 2)]
        by_t = statistics.holm(stats.ttest_1samp(gaps, 0, axis=1).pvalue) <= 0.05
        counts += [findings(judge(scores)).sum(), by_t.sum()]
    assert counts[0] > counts[1] > 0


def test_methods_a_margin_apart_are_rarely_equivalent_and_equal_ones_mostly_are():
    rng, repeats, options = np.random.default_rng(5), 60, {"margins": {"b": 0.6}}
    apart, equal = (
        sum(
            judge(rng.normal(size=(1, 2, 14)) * noise + [[gap], [0]], **options)["verdict"][0]
            == "equivalent"
            for _ in range(repeats)
        )
        for gap, noise in ((0.6, 0.7), (0, 0.3))
    )
    assert apart <= 3
    assert equal >= 50


@pytest.mark.parametrize(("difference", "tests"), [(1.0, 1), (0.6, 12), (0.15, 3)])
def test_the_seeds_needed_find_the_difference_four_times_in_five(difference, tests):
    seeds = power.seeds_needed(difference, 1.0, tests=tests)
    gaps = np.random.default_rng(6).normal(difference, size=(seeds, 2000))
    assert 0.77 <= (stats.ttest_1samp(gaps, 0).pvalue <= 0.05 / tests).mean() <= 0.85


def test_the_fewest_seeds_are_just_enough_in_a_family_of_any_size():
    fewest = power.fewest_seeds(100)
    assert (max_t(np.ones((100, fewest))).p <= 0.05).all()
    assert (max_t(np.ones((1, fewest - 1))).p > 0.05).all()


@pytest.fixture(scope="module")
def results():
    methods = [Climb, Flaky, Weighing, nas.Method(Flaky, share=1.0, label="broken")]
    return study(methods, [table(), table("low", seed=1, maximize=False)], seeds=30)


@pytest.mark.parametrize("test", ["sign-flip", "sign"])
def test_a_studys_verdicts_agree_with_their_intervals_in_either_direction(results, test):
    compared = results.comparisons(test=test)
    assert findings(compared).any()
    better = compared[compared["verdict"] == "better"]
    assert ((better["verdict_low"] > 0) == (better["benchmark"] == "toy")).all()
    assert "broken" not in set(better["method"])


def test_the_sign_test_stays_in_its_columns_and_can_give_the_verdicts(results):
    default, signs = results.comparisons(), results.comparisons(test="sign")
    assert default["p_holm"].tolist() == signs["verdict_p"].tolist()
    row = default.iloc[0]
    assert row["p"] == pytest.approx(stats.binomtest(row.wins, row.wins + row.losses).pvalue)


def test_a_focus_tests_one_method_against_each_rival_and_so_more_sharply(results):
    focused = results.comparisons(focus="Climb")
    every = results.comparisons().query("method == 'Climb'").reset_index(drop=True)
    assert focused.loc[:, :"p"].equals(every.loc[:, :"p"])
    assert (focused["verdict_p"] <= every["verdict_p"]).all()
    assert (focused["verdict_p"] < every["verdict_p"]).any()


def test_an_unrelated_rival_changes_a_focused_comparison_little():
    before, after = (
        study(m, seeds=40).comparisons(focus="Climb") for m in ([Climb], [Climb, Ladder])
    )
    after = after.query("rival != 'Ladder'")
    assert after["verdict"].tolist() == before["verdict"].tolist()
    np.testing.assert_allclose(after["verdict_low"], before["verdict_low"], atol=0.1)


def test_a_margin_gives_equivalence_where_it_is_named_and_no_run_failed(results):
    compared = results.comparisons(focus="Weighing", margin={"toy": 100.0})
    verdicts = compared.set_index(["benchmark", "rival"])["verdict"]
    assert verdicts["toy", "random-search"] == "equivalent"
    assert verdicts["low", "random-search"] == "no evidence"
    assert verdicts["toy", "random-sampling"] == "better"
    assert verdicts["toy", "Flaky"] != "equivalent"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"focus": "Clim"}, "did you mean 'Climb'"),
        ({"margin": {"tyo": 0.1}}, "unknown benchmark 'tyo'"),
        ({"margin": 0}, "above 0"),
        ({"margin": "0.1"}, "finite number"),
        ({"margin": 0.1, "test": "sign"}, "sign test does not judge"),
        ({"test": "t"}, "Known: sign-flip, sign"),
    ],
)
def test_a_wrong_option_is_refused(results, options, message):
    with pytest.raises(nas.InputError, match=message):
        results.comparisons(**options)
