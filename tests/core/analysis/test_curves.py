"""Curves against a recomputation from the trials and the table, one run and one cost at a time."""

import math

import numpy as np
import pytest

import naslib_core as nas
from made_up_studies import Climb, Flaky, Ladder, LastOnly, Unbounded, study, table


def shown(trials, benchmark, axis, variant, cost):
    """Return what a run would hand over at a cost, from the definitions alone."""
    recording, sign = benchmark.final, 1 if benchmark.metric.maximize else -1
    tested = recording.test is not None or recording.test_mean is not None
    best, result = (0, -math.inf), math.nan
    for trial in trials:
        if (trial.fidelity, sign * trial.value) <= best:
            continue
        best = (trial.fidelity, sign * trial.value)
        row = benchmark.space.row(benchmark.space.parse(trial.architecture))
        ready, training = getattr(trial, axis), int(trial.training)
        if recording.test is None:
            score = recording.test_mean[row] if tested else recording.valid[row, :, -1].mean()
        else:
            score = recording.test[row].reshape(3, -1)[:, -1].mean()
        if variant == "automl":
            if not tested:
                score = trial.value
            elif recording.test is not None and recording.test.ndim == 3:
                score = recording.test[row, training, (1, 2, 4).index(trial.fidelity)]
            elif recording.test is not None and trial.fidelity == 4:
                score = recording.test[row, training]
            else:
                ready += 1 if axis == "evaluations" else recording.seconds[row].mean()
        if ready <= cost:
            result = score
    return result


@pytest.mark.parametrize("variant", ["identification", "automl"])
@pytest.mark.parametrize(
    ("test", "maximize", "workers"),
    [("curves", True, 1), ("last", False, 3), ("means", True, 2), (None, False, 1)],
)
def test_curves_equal_a_recomputation_from_the_trials(variant, test, maximize, workers):
    benchmark = table(test=test, maximize=maximize)
    results = study([Climb, Ladder], [benchmark], seeds=5, workers=workers, baselines=False)
    for axis in ("evaluations", "train_seconds", "elapsed_seconds"):
        for method, curve in results.curves(axis=axis, variant=variant).groupby("method"):
            runs = [list(run.itertuples()) for _, run in results.trials(method).groupby("seed")]
            scores = np.array(
                [[shown(run, benchmark, axis, variant, c) for c in curve[axis]] for run in runs]
            )
            np.testing.assert_allclose(curve["mean"], scores.mean(axis=0), rtol=1e-12)
            assert curve["waiting"].tolist() == np.isnan(scores).sum(axis=0).tolist()
            assert curve["waiting"].iloc[-1] == 0
            assert set(curve["split"]) == {"test" if test else "valid"}


def test_a_curve_ends_at_the_summary_even_with_failed_runs():
    results = study([Climb, Flaky], [table(maximize=False)], budget=nas.Budget(train_seconds=90))
    last = results.curves().groupby("method", sort=False).tail(1)
    summary = results.summary()
    assert summary["failed"].sum() > 0
    assert set(last["train_seconds"]) == {90}
    for name in ("mean", "median", "regret", "failed", "runs"):
        np.testing.assert_allclose(last[name], summary[name])


def test_there_is_no_mean_until_every_run_has_an_incumbent():
    curve = study().curves("Climb", axis="train_seconds")
    partly = curve[curve["waiting"].between(1, 11)]
    assert len(partly)
    assert partly["mean"].isna().all()
    assert partly["median"].notna().tolist() == (partly["waiting"] < 6).tolist()


def test_random_sampling_is_free_until_its_model_must_be_trained():
    results = study()
    free = results.curves("random-sampling", at=[0, 0.99, 1])
    paid = results.curves("random-sampling", at=[0, 0.99, 1], variant="automl")
    assert free["waiting"].tolist() == [0, 0, 0]
    assert paid["waiting"].tolist() == [12, 12, 0]
    assert paid["mean"].iloc[-1] == free["mean"].iloc[0]


def test_regret_is_only_ever_a_mean_against_a_known_best_mean():
    results = study(benchmarks=[table(), table("open", kind=Unbounded)])
    assert (results.curves(benchmark="toy")["regret_low"] >= 0).all()
    assert results.curves(benchmark="open")["regret"].isna().all()
    assert results.curves(variant="automl")["regret"].isna().all()


def test_unscored_incumbents_are_not_guessed():
    results = study(benchmarks=[table(kind=LastOnly)])
    curve, changes = results.curves("Climb"), results.incumbents("Climb")
    scored_from = changes.dropna(subset="test").groupby("seed")["evaluations"].min().max()
    assert curve["mean"].notna().tolist() == (curve["evaluations"] >= scored_from).tolist()
    assert results.speedups().empty
    with pytest.raises(nas.InputError, match="only a run's last incumbent"):
        results.cost_to_target(score=80)


def test_the_cost_to_a_target_is_that_of_the_first_incumbent_to_meet_it():
    benchmark = table(maximize=False)
    results = study([Climb, Flaky], [benchmark])
    found = results.cost_to_target(regret=0.8, axis="train_seconds").set_index(["method", "seed"])
    good = results.incumbents().query(f"test <= {benchmark.best.test + 0.8}")
    expected = good.groupby(["method", "seed"])["train_seconds"].min()
    assert found["train_seconds"].tolist() == expected.reindex(found.index).fillna(np.inf).tolist()
    assert 0 < found["reached"].sum() == len(expected) < len(found)


def test_a_speed_up_is_the_ratio_of_the_costs_at_which_the_mean_curves_reach_the_target():
    results = study(seeds=30, budget=nas.Budget(evaluations=20))
    (found,) = results.speedups().itertuples()
    curves = results.curves(at=range(1, 21)).pivot(
        index="evaluations", columns="method", values="mean"
    )
    target = curves[["Climb", "random-search"]].iloc[-1].min()
    costs = [curves.index[curves[m] >= target - 1e-9].min() for m in ("Climb", "random-search")]
    assert (found.target, found.cost, found.rival_cost) == pytest.approx((target, *costs))
    assert found.low <= found.speedup == costs[1] / costs[0] <= found.high


def test_a_curve_shows_incumbents_found_between_whole_evaluations():
    def quarters(problem, evaluate):
        for architecture in sorted(problem.space.architectures(), key=scores.get):
            evaluate(architecture, fidelity=1)

    whole = table()
    scores = dict(
        zip(whole.space.architectures(), whole.final.valid[:, :, 0].mean(axis=1), strict=True)
    )
    results = study([quarters], seeds=1, budget=nas.Budget(evaluations=3), noise="mean")
    assert {1.25, 1.5, 1.75, 2.0, 2.25, 2.5} <= set(results.curves("quarters")["evaluations"])
