"""Effect sizes across benchmarks, against their definitions and by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from made_up_studies import Climb, Flaky, study, table
from naslib_core.analysis.effect_sizes import Regrets, improvements
from naslib_core.analysis.scores import BenchmarkScores, MethodScores
from naslib_core.store.manifest import BenchmarkRecord


@pytest.fixture(scope="module")
def results():
    return study([Climb, Flaky], [table("a"), table("b", seed=1, maximize=False)], seeds=20)


def test_normalised_regret_is_regret_over_that_of_the_worst_search(results):
    regrets = results.summary().pivot_table("regret", "method", "benchmark")
    expected = (regrets / regrets.drop("random-sampling").max()).mean(axis=1)
    found = results.normalised_regret().set_index("method")
    assert found["normalised_regret"].to_dict() == pytest.approx(expected.to_dict())
    assert (found["low"] <= found["high"]).all()


def test_the_profile_is_the_share_of_runs_within_each_regret(results):
    scales = results.summary().query("method != 'random-sampling'").groupby("benchmark")["regret"]
    runs = results.final()
    within = runs["test_regret"] / runs["benchmark"].map(scales.max()) <= 0.5
    found = results.performance_profile().query("normalised_regret == 0.5").set_index("method")
    assert found["share"].to_dict() == pytest.approx(
        within.groupby(runs["method"]).mean().to_dict()
    )


def test_the_probability_of_improvement_is_mann_and_whitneys(results):
    runs = results.final()
    runs["merit"] = (runs["test"] * runs["benchmark"].map({"a": 1, "b": -1})).fillna(-1e9)
    merits = runs.set_index(["benchmark", "method"])["merit"].sort_index()
    found = results.probability_of_improvement(focus="Climb")
    assert len(found) == 3
    for row in found.itertuples():
        wins = [stats.mannwhitneyu(merits[b, "Climb"], merits[b, row.rival])[0] for b in "ab"]
        assert row.probability == pytest.approx(np.mean(wins) / 400)


def test_the_intervals_cover_the_true_effects():
    rng, repeats, misses = np.random.default_rng(0), 150, np.zeros(2)
    runs, bad = pd.DataFrame({"seed": np.arange(20)}), ["bad", "as bad", "no better"]
    for _ in range(repeats):
        benchmarks = [
            BenchmarkScores(
                record=BenchmarkRecord.model_construct(name=str(unit)),
                split="test",
                maximize=False,
                best=0.0,
                entries={
                    name: MethodScores(runs, rng.exponential(mean * unit, 20))
                    for name, mean in {"good": 1, **dict.fromkeys(bad, 3)}.items()
                },
            )
            for unit in (0.01, 1, 50)
        ]
        regret = Regrets(benchmarks, ["good", *bad], None).means().iloc[0]
        true = np.mean(
            [float(b.name) / max(b.entries[m].scores.mean() for m in bad) for b in benchmarks]
        )
        chance = improvements(benchmarks, [("good", "bad")]).iloc[0]
        misses += [not regret.low < true < regret.high, not chance.low < 3 / 4 < chance.high]
    assert (misses > 0).all()
    assert (misses <= stats.binom.ppf(0.995, repeats, 0.05)).all()
