"""SMAC under the protocol, against SMAC on its own."""

import logging
import math
import tempfile
import threading

import numpy as np
import pytest

import naslib_core as nas
from naslib_core.space import as_space
from toy_tables import run

smac = pytest.importorskip("smac")

import ConfigSpace  # noqa: E402
from smac.runhistory import StatusType  # noqa: E402

from naslib_bridges.smac_facade import SmacFacade  # noqa: E402

SPACE = as_space(
    {
        "lr": nas.Float(1e-4, 1e-1, log=True),
        "optimizer": ["sgd", "adam"],
        "momentum": nas.When({"optimizer": "sgd"}, nas.Float(0.0, 0.99)),
        "width": nas.Int(16, 256, step=16),
        "one": [1],
    }
)


def loss(config):
    return (math.log10(config["lr"]) + 2) ** 2 + config.get("momentum", 0.5)


def started(space=SPACE, evaluations=100, fidelities=(1,), objectives=(), **settings):
    problem = nas.Problem(
        space=space,
        metric=nas.Metric("loss", maximize=False),
        budget=nas.Budget(evaluations=evaluations),
        rng=np.random.default_rng(1),
        fidelities=fidelities,
        resumable=False,
        final_fidelity=fidelities[-1],
        objectives=objectives,
    )
    method = SmacFacade(problem, SmacFacade.Config(**settings))
    method.setup()
    return method


def test_the_bridge_gives_what_smac_gives_alone(tmp_path):
    lr, optimizer, momentum, width = (f"choice00000{i}" for i in range(4))
    settings = ConfigSpace.ConfigurationSpace()
    settings.add(
        ConfigSpace.Float(lr, (1e-4, 1e-1), log=True),
        ConfigSpace.Categorical(optimizer, [0, 1]),
        ConfigSpace.Float(momentum, (0.0, 0.99)),
        ConfigSpace.Integer(width, (0, 15)),
    )
    settings.add(ConfigSpace.EqualsCondition(settings[momentum], settings[optimizer], 0))
    theirs = []

    def objective(chosen, seed):
        config = {"lr": chosen[lr], "optimizer": ["sgd", "adam"][chosen[optimizer]], "one": 1}
        config |= {"momentum": chosen[momentum]} if not chosen[optimizer] else {}
        theirs.append(SPACE.from_values({**config, "width": 16 * (int(chosen[width]) + 1)}))
        return loss(SPACE.values(theirs[-1]))

    seed = int(np.random.default_rng(1).integers(2**31 - 1))
    scenario = smac.Scenario(
        settings, output_directory=tmp_path, deterministic=True, n_trials=8, seed=seed
    )
    smac.HyperparameterOptimizationFacade(scenario, objective, logging_level=False).optimize()
    method, ours = started(evaluations=8), []
    for _ in range(8):
        trial = method.ask()
        ours.append(trial.architecture)
        value = loss(SPACE.values(trial.architecture))
        method.tell(trial, nas.Observation(value, value, fidelity=1))
    assert ours == theirs


@pytest.mark.parametrize("method", ["smac", "smac:deterministic=false"])
def test_it_runs_with_workers_and_leaves_no_trace(method, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    level = logging.getLogger("smac").level
    results = run(method, evaluations=5, workers=2)
    assert (results.final().status[0], len(results.trials())) == ("ok", 5)
    assert (capfd.readouterr(), logging.getLogger("smac").level) == (("", ""), level)
    assert not list(tmp_path.iterdir())


def test_its_forest_works_in_the_calling_thread(monkeypatch):
    from sklearn.tree import DecisionTreeRegressor

    threads, predict = set(), DecisionTreeRegressor.predict

    def watched(*arguments, **options):
        threads.add(threading.current_thread())
        return predict(*arguments, **options)

    monkeypatch.setattr(DecisionTreeRegressor, "predict", watched)
    run("smac", evaluations=3)
    assert threads == {threading.current_thread()}


def test_a_failure_is_a_crash_with_the_worst_costs_so_far():
    method = started(objectives=("size",))
    failure = nas.Observation(math.inf, math.nan, True)
    results = [
        nas.Observation(x, x, measures={"size": size}) for x, size in ((1.0, 9.0), (3.0, 2.0))
    ]
    for observation in (failure, *results, failure):
        method.tell(method.ask(), observation)
    told = [(value.status, value.cost) for value in method.facade.runhistory.values()]
    crash, success = StatusType.CRASHED, StatusType.SUCCESS
    assert told == [(crash, [1, 9]), (success, [1, 9]), (success, [3, 2]), (crash, [3, 9])]


def test_given_results_reach_smac_and_short_ones_are_trained_first():
    method = started(fidelities=(1, 9))
    full, poor, good = (SPACE.sample(np.random.default_rng(seed)) for seed in range(3))
    for architecture, value, fidelity in ((full, 0.5, 9), (poor, 0.7, 1), (good, 0.2, 1)):
        method.observe(architecture, nas.Observation(value, value, fidelity=fidelity))
    assert list(map(method.architecture_of, method.facade.runhistory.get_configs())) == [full]
    assert [method.ask().architecture for _ in range(2)] == [good, poor]


@pytest.mark.parametrize("values", [[0], [0, 1, 2]])
def test_a_small_space_is_tried_whole_and_the_run_ends(values):
    benchmark = nas.from_function({"x": values}, lambda a, *_: a[0], maximize=False)
    results = run("smac", benchmark, evaluations=12, workers=4)
    assert results.final().status[0] == "ok"
    assert results.trials().architecture.nunique() == len(values)
