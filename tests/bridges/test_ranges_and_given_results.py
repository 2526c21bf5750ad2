"""The peers get their own kinds of range, and results that they did not ask for."""

import math

import numpy as np
import pandas as pd
import pytest

import naslib_core as nas
from naslib_core.space import as_space

optuna = pytest.importorskip("optuna")
pytest.importorskip("syne_tune")

from naslib_bridges.optuna_study import OptunaStudy  # noqa: E402
from naslib_bridges.syne_tune_searcher import SyneTuneSearcher  # noqa: E402

SPACE = as_space(
    {
        "lr": nas.Float(1e-4, 1e-1, log=True),
        "width": nas.Int(16, 256, step=16),
        "leaves": nas.Int(2, 2000, log=True),
        "optimizer": ["sgd", "adam"],
        "momentum": nas.When({"optimizer": "sgd"}, nas.Float(0.0, 0.99)),
        "blocks": nas.Repeat({"drop": nas.Float(0, 0.5, step=0.25)}, 1, 3),
    }
)
ODD = as_space({"n": nas.Int(-9, 0), "w": nas.Int(8, 64, step=8, log=True), "one": nas.Int(2, 2)})


def loss(config):
    return (math.log10(config["lr"]) + 2) ** 2 + config.get("momentum", 0.5) + len(config["blocks"])


def started(kind, space=SPACE, fidelities=(1,), **settings):
    problem = nas.Problem(
        space=space,
        metric=nas.Metric("loss", maximize=False),
        budget=nas.Budget(evaluations=100),
        rng=np.random.default_rng(1),
        fidelities=fidelities,
        resumable=False,
        final_fidelity=fidelities[-1],
    )
    method = kind(problem, kind.Config(**settings))
    method.setup()
    return method


def played(method, count, loss=loss):
    log = []
    for _ in range(count):
        trial = method.ask()
        assert method.space.is_valid(trial.architecture)
        value = loss(method.space.values(trial.architecture))
        log.append((trial.architecture, nas.Observation(value, value)))
        method.tell(trial, log[-1][1])
    return log


def test_optuna_gives_what_a_define_by_run_objective_gets():
    configs = []

    def objective(trial):
        config = {
            "lr": trial.suggest_float("lr", 1e-4, 1e-1, log=True),
            "width": trial.suggest_int("width", 16, 256, step=16),
            "leaves": trial.suggest_int("leaves", 2, 2000, log=True),
            "optimizer": trial.suggest_categorical("optimizer", ["sgd", "adam"]),
        }
        if config["optimizer"] == "sgd":
            config["momentum"] = trial.suggest_float("momentum", 0.0, 0.99)
        config["blocks"] = [
            {"drop": trial.suggest_float(f"blocks.{i}.drop", 0, 0.5, step=0.25)}
            for i in range(trial.suggest_int("blocks", 1, 3))
        ]
        configs.append(SPACE.from_values(config))
        return loss(SPACE.values(configs[-1]))

    sampler = optuna.samplers.TPESampler(seed=int(np.random.default_rng(1).integers(2**32)))
    optuna.create_study(sampler=sampler).optimize(objective, 20)
    assert [architecture for architecture, _ in played(started(OptunaStudy), 20)] == configs


def test_syne_tune_gets_its_own_domains():
    from syne_tune.config_space import lograndint, loguniform, randint, to_dict, uniform

    domains = started(SyneTuneSearcher).searcher.config_space
    expected = {
        "lr": loguniform(1e-4, 1e-1),
        "leaves": lograndint(2, 2000),
        "width": randint(0, 15),
        "momentum": uniform(0.0, 0.99),
    }
    assert [to_dict(domains[name]) for name in expected] == list(map(to_dict, expected.values()))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(OptunaStudy, {"sampler": "random"}), (SyneTuneSearcher, {"searcher": "random_search"})],
)
def test_ranges_that_a_peer_lacks_are_covered_to_their_bounds(kind, settings):
    log = played(started(kind, ODD, **settings), 100, loss=lambda config: 0.0)
    for position, choice in enumerate(ODD.choices):
        assert {0, len(choice.values) - 1} <= {architecture[position] for architecture, _ in log}


@pytest.mark.parametrize(
    ("kind", "settings", "given"),
    [
        (OptunaStudy, {"sampler": "tpe"}, 40),
        (OptunaStudy, {"sampler": "nsga2"}, 110),
        (SyneTuneSearcher, {"searcher": "regularized_evolution"}, 110),
    ],
)
def test_given_results_steer_the_search(kind, settings, given):
    rng, means = np.random.default_rng(0), []
    architectures = [SPACE.sample(rng) for _ in range(given)]
    for sign in (1, -1):
        method = started(kind, **settings)
        for architecture in architectures:
            value = sign * math.log10(SPACE.values(architecture)["lr"])
            method.observe(architecture, nas.Observation(value, value))
        asked = [SPACE.values(method.ask().architecture) for _ in range(25)]
        means.append(np.mean([math.log10(config["lr"]) for config in asked]))
    assert means[0] + 0.7 < means[1]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(OptunaStudy, {"sampler": "random"}), (SyneTuneSearcher, {"searcher": "random_search"})],
)
def test_a_search_that_is_given_its_own_log_does_not_repeat_it(kind, settings):
    log, method = played(started(kind, **settings), 5), started(kind, **settings)
    for entry in log:
        method.observe(*entry)
    assert not dict(played(method, 5)).keys() & dict(log).keys()


def test_results_of_short_trainings_are_not_set_against_full_ones():
    first, second = (SPACE.sample(np.random.default_rng(seed)) for seed in (1, 2))
    ours, theirs = (started(kind, fidelities=(1, 9)) for kind in (OptunaStudy, SyneTuneSearcher))
    for method in (ours, theirs):
        method.observe(first, nas.Observation(0.7, 0.7, fidelity=1))
        method.observe(second, nas.Observation(0.2, 0.2, fidelity=1))
    assert [(t.state.name, t.intermediate_values) for t in ours.study.trials] == [
        ("PRUNED", {1: 0.7}),
        ("PRUNED", {1: 0.2}),
    ]
    assert [theirs.ask().architecture for _ in range(2)] == [second, first]


def test_cqr_learns_an_ordered_list_as_one_column():
    pytest.importorskip("huggingface_hub")
    from syne_tune.blackbox_repository.blackbox_surrogate import BlackboxSurrogate

    width = nas.Choice("width", (16, 32, 64, 128), ordered=True)
    space = nas.GraphSpace.from_choices([width, nas.Choice("op", ("a", "b", "c"))])
    method = started(SyneTuneSearcher, space, searcher="cqr")
    encoder = BlackboxSurrogate.make_model_pipeline(method.domains, {}, "passthrough")
    rows = encoder.fit_transform(pd.DataFrame(map(method.configuration, space.architectures())))
    assert rows.shape == (12, 1 + 3)
