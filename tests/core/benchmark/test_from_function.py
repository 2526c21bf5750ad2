"""A user's training function as a benchmark."""

import math

import numpy as np
import pytest

import naslib_core as nas
from naslib_core.testing import check_benchmark
from toy_tables import run

SPACE = nas.GraphSpace.from_choices({"width": [16, 32, 64], "act": ["relu", "tanh"]})


def width(architecture, fidelity, seed):
    return SPACE.values(architecture)["width"] * fidelity + np.random.default_rng(seed).random()


@pytest.mark.parametrize(("maximize", "best"), [(True, 64), (False, 16)])
def test_a_search_follows_the_direction_and_ends_at_the_top_fidelity(maximize, best):
    benchmark = nas.from_function(SPACE, width, maximize=maximize, fidelities=[9, 1])
    [row] = run("random-search", benchmark, evaluations=30).final().itertuples()
    assert row.architecture.startswith(f"width={best}|")
    assert math.floor(row.valid) == 9 * best
    assert math.isnan(row.test)
    assert row.train_seconds > 0


def test_it_keeps_the_laws():
    check_benchmark(nas.from_function(SPACE, width, test=lambda *a: -width(*a)), effort=6)


def test_test_is_called_once_after_the_run_on_the_incumbent():
    calls = []

    def logged(role):
        return lambda *arguments: calls.append((role, *arguments)) or width(*arguments)

    benchmark = nas.from_function(SPACE, logged("train"), test=logged("test"), fidelities=[1, 4])
    [row] = run("random-search", benchmark, evaluations=5).final().itertuples()
    assert [role for role, *_ in calls] == ["train"] * 6 + ["test"]
    assert calls[-1][1:3] == (SPACE.parse(row.architecture), 4)
    assert calls[-1][1:] == calls[-2][1:]
    assert calls[-1][3] not in [seed for *_, seed in calls[:5]]


def widest_gives(result):
    def train(architecture, fidelity, seed):
        if architecture[0] < 2:
            return architecture[0]
        if isinstance(result, Exception):
            raise result
        return result

    return train


@pytest.mark.parametrize("result", [math.nan, math.inf, MemoryError()])
def test_a_failed_training_is_charged_and_the_search_goes_on(result):
    benchmark = nas.from_function(SPACE, widest_gives(result), failures=MemoryError)
    [row] = run("random-search", benchmark, evaluations=30).final().itertuples()
    assert (row.status, row.valid, row.evaluations) == ("ok", 1, 30)
    assert row.failed_count > 0


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (KeyError("typo"), "KeyError: 'typo'\nin train of mine: width=64|"),
        (None, "returned None; it must return one number"),
        ("0.9", "returned '0.9'"),
        ((0.9, 0.8), "returned (0.9, 0.8)"),
        (np.array([0.8, 0.9]), "it must return one number"),
    ],
)
def test_a_bug_fails_the_run_and_is_shown(result, message):
    benchmark = nas.from_function(SPACE, widest_gives(result), failures=MemoryError)
    [row] = run("random-search", benchmark, evaluations=30).final().itertuples()
    assert row.status == "failed"
    assert message in row.error


def test_an_outcome_gives_its_own_seconds_and_only_the_declared_measures():
    def train(architecture, fidelity, seed):
        return nas.Outcome(0.5, seconds=7, measures={"latency": 2, "test": 0.4})

    outcome = nas.from_function(SPACE, train, measures="latency").train(nas.Query((0, 0), 1, 1, 3))
    assert (outcome.seconds, outcome.measures) == (7, {"latency": 2})
    with pytest.raises(nas.InputError, match="gave no 'energy'"):
        nas.from_function(SPACE, train, measures=["energy"]).train(nas.Query((0, 0), 1, 1, 3))


def test_a_folder_refuses_another_version_or_another_constraint(tmp_path):
    narrower = nas.GraphSpace.from_choices(SPACE.choices, constraints=[lambda v: v["width"] < 64])
    for _ in range(2):
        run("random-search", nas.from_function(SPACE, width), out=tmp_path)
    for other in (nas.from_function(SPACE, width, version="2"), nas.from_function(narrower, width)):
        with pytest.raises(nas.InputError, match="fingerprint"):
            run("random-search", other, out=tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"space": ["width"]}, "space"),
        ({"train": lambda architecture: 1}, r"train must be a function of \(architecture, fid"),
        ({"test": 0.5}, "test must be a function"),
        ({"fidelities": [0.5, 1]}, "positive whole numbers"),
        ({"fidelities": 9}, "positive whole numbers"),
        ({"maximize": "false"}, "True or False"),
        ({"name": ""}, "not empty"),
        ({"failures": "oom"}, "exception classes"),
    ],
)
def test_wrong_arguments_are_named(changes, message):
    with pytest.raises(nas.InputError, match=message):
        nas.from_function(**{"space": SPACE, "train": width, **changes})


def test_maximising_a_loss_draws_a_warning():
    with pytest.warns(UserWarning, match="maximize=False"):
        nas.from_function(SPACE, width, metric="validation loss")
