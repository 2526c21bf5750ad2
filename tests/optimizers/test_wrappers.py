"""What best-of and tuned charge, and what they choose."""

import itertools
from typing import Annotated

import numpy as np
import pydantic
import pytest

import naslib_core as nas
from toy_tables import run, toy_table

TWO_SCHEDULES = toy_table(schedules=((3,), (12,)))


def phases(trials):
    return [phase for phase, _ in itertools.groupby(trials.phase)]


@pytest.mark.parametrize("workers", [1, 3])
def test_best_of_costs_k_times_search_and_validation(workers):
    method = "best-of:k=3,validations=2"
    results = run(method, TWO_SCHEDULES, evaluations=3 * (10 + 8), fidelity=3, workers=workers)
    final, trials = results.final().iloc[0], results.trials()
    costs = final[[f"{phase}_evaluations" for phase in ("tuning", "search", "validation", "final")]]
    assert costs.tolist() == [0, 3 * 10, 3 * 2 * 4, 4]
    assert final.evaluations == 54
    assert final.search_train_seconds + final.validation_train_seconds == final.train_seconds
    assert trials.fidelity.tolist() == [3] * 30 + [12] * 6

    winners = [trials.architecture[trials.value[i : i + 10].idxmax()] for i in (0, 10, 20)]
    validated = trials[trials.phase == "validation"]
    assert sorted(validated.architecture) == sorted(winners * 2)
    assert final.architecture == validated.groupby("architecture").value.mean().idxmax()


def test_best_of_runs_independent_searches():
    trials = run("best-of:k=2,validations=0", evaluations=20).trials()
    assert phases(trials) == ["search"]
    assert trials.architecture[:10].tolist() != trials.architecture[10:].tolist()


@pytest.mark.parametrize("workers", [1, 4])
def test_inner_trials_resume_their_own_earlier_ones(workers):
    results = run("best-of:k=2,method=asha", evaluations=22, workers=workers)
    final, trials = results.final().iloc[0], results.trials().set_index("trial")
    resumed = trials[trials.resume.notna()]
    assert len(resumed) > 5
    assert resumed.architecture.tolist() == trials.architecture[resumed.resume].tolist()
    epochs = trials.fidelity.sum() - trials.fidelity[resumed.resume].sum()
    assert final.evaluations == epochs / 9
    assert 18 < final.search_evaluations <= 20
    assert final.validation_evaluations == pytest.approx(2)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("axis", ["train_seconds", "elapsed_seconds"])
def test_a_budget_in_seconds_leaves_room_for_validation(axis, workers):
    results = run("best-of:k=3", seeds=30, budget=nas.Budget(**{axis: 2000}), workers=workers)
    final = results.final()
    assert (final.validation_evaluations.round(9) == 3).mean() >= 0.9
    assert final[axis].between(1750, 2000).all()


def test_a_budget_too_small_for_validation_is_named():
    error = run("best-of", TWO_SCHEDULES, evaluations=16, fidelity=3).final().error[0]
    assert "does not pay for 4 validations at fidelity 12" in error


class Stepper(nas.Optimizer):
    """Does metered work for ever, and names the architecture that its setting gives."""

    class Config(nas.Config):
        index: int = nas.tunable(0, low=0, high=3)

    def ask(self):
        self.problem._meter.book(0.75, 0.0)
        return nas.Step()

    def incumbent(self):
        return (self.config.index, 0, 0)


def test_best_of_validates_a_method_of_steps_that_ignores_its_budget():
    final = run(nas.Method("best-of", k=3, method=Stepper), evaluations=33).final().iloc[0]
    assert final.validation_evaluations == 3
    assert 28.5 <= final.search_evaluations <= 30


def test_tuned_pays_a_trial_to_judge_a_pilot_that_observed_nothing():
    table = toy_table()
    results = run(nas.Method("tuned", method=Stepper), table, evaluations=24, noise="mean")
    final, trials = results.final().iloc[0], results.trials()
    assert (final.tuning_evaluations, final.search_evaluations) == (4 * (3 + 1), 7.5)
    assert phases(trials) == ["tuning", "search"]
    best = max(((index, 0, 0) for index in range(4)), key=lambda a: table.score(a).valid)
    assert final.architecture == table.space.format(best)


class Stubborn(Stepper):
    """Draws at random, but for the first choice."""

    incumbent = nas.Optimizer.incumbent

    def ask(self):
        return nas.Trial((self.config.index, *self.space.sample(self.rng)[1:]))


@pytest.mark.parametrize("workers", [1, 3])
def test_tuned_searches_with_the_settings_of_the_best_pilot(workers):
    results = run(nas.Method("tuned", method=Stubborn), seeds=5, evaluations=40, workers=workers)
    for final in results.final().itertuples():
        trials = results.trials(seed=final.seed)
        first = trials.architecture.str[:3]
        assert (final.tuning_evaluations, final.search_evaluations) == (20, 20)
        assert first[:20].value_counts().tolist() == [5] * 4
        assert set(first[20:]) == {first[trials.value[:20].idxmax()]}
        assert final.architecture == trials.architecture[trials.value.idxmax()]


@pytest.mark.parametrize("axis", ["evaluations", "train_seconds", "elapsed_seconds"])
def test_tuning_takes_its_share_on_every_axis_and_sees_no_test_value(axis):
    budget = nas.Budget(**{axis: 80 if axis == "evaluations" else 2000})
    one, other = (
        run("tuned:method=hyperband", toy_table(shuffle_test=shuffled), budget=budget, workers=2)
        for shuffled in (False, True)
    )
    assert one.trials().equals(other.trials())
    assert 0.4 < one.final()[f"tuning_{axis}"][0] / budget.limit <= 0.5


def test_with_nothing_to_tune_nothing_is_charged():
    final = run("tuned", evaluations=10).final().iloc[0]
    assert (final.tuning_evaluations, final.search_evaluations) == (0, 10)


class Knobs(Stubborn):
    class Config(nas.Config):
        count: pydantic.PositiveInt = nas.tunable(2, low=1, high=4, log=True)
        rate: float = nas.tunable(1, low=0, high=2)
        decay: float = nas.tunable(0.1, low=1e-6, high=1.0, log=True)
        kind: str = nas.tunable("a", values=("a", "b"))
        small: Annotated[int, pydantic.Field(le=5)] = nas.tunable(1, low=1, high=10)


def test_variants_cover_the_ranges_and_keep_what_was_given():
    method = nas.Method(Knobs, kind="b")
    drawn = method.variants(200, np.random.default_rng(1))
    assert drawn[0] is method
    assert len({str(variant) for variant in drawn}) == 200
    values = {name: [m.settings[name] for m in drawn] for name in method.settings}
    assert set(values["count"]) == {1, 2, 3, 4}
    assert set(values["small"]) == {1, 2, 3, 4, 5}
    assert set(values["kind"]) == {"b"}
    assert len(set(values["rate"])) > 100
    assert 1e-4 < np.median(values["decay"]) < 1e-2
    assert len(nas.Method(Stubborn).variants(50, np.random.default_rng(1))) == 4
