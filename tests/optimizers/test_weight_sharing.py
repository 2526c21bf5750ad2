"""Whole searches with the metered trainer: weight sharing, zero-cost scores and warm starts."""

import importlib
import math
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import naslib_core as nas
import naslib_torch as nt
import tiny_live
import toy_training
from naslib_core.harness.scoring import run_once
from naslib_core.harness.session import Session
from naslib_core.registry.lookup import opener
from naslib_core.testing.reach import reachable, spelled
from naslib_optimizers.weight_sharing.stopping import EarlyStopping
from tiny_live import NEEDLE, answer, played

SHARING = (*tiny_live.SHARING, "beta-darts", "darts-pt", "pc-darts")
SPACES = (
    *("minibench", "nasbench201", "darts", "darts-rnn", "nasbench101", "nasbench-macro"),
    *(f"nasbench1shot1-{number}" for number in (1, 2, 3)),
    *(f"robustdarts-s{number}" for number in (1, 2, 3, 4)),
)
TRAINING = (*SHARING, "zero-cost", "regularized-evolution:warm_start=snip")
ONE = {"seeds": 1, "budget": nas.Budget(evaluations=3), "baselines": False, "progress": False}
ASKED = ("phase", "architecture", "fidelity", "value", "evaluations")


def course(run):
    """Return all that a run did, but for measured times."""
    changes = [(change.trials, change.identity.text) for change in run.changes]
    return repr([[tiny_live.column(run, name) for name in ASKED], run.weights, changes])


def table_of(live, rows=None):
    """Return a table with made-up results, that has the live benchmark as its pipeline."""
    rows = rows or list(live.space.architectures())
    values = np.linspace(50, 60, len(rows)).reshape(-1, 1, 1)
    recording = nas.Recording([2], valid=values, test=values - 1, seconds=values)
    table = nas.Table("table", live.space, rows, [recording], metric=live.metric)
    table.open_pipeline = lambda: live
    return table


# Over so few steps, the full penalty of beta-darts hides the loss from Adam.
@pytest.mark.parametrize(
    "method",
    [*(m for m in SHARING if m != "beta-darts"), "beta-darts:regularization=1", "darts:order=2"],
)
def test_it_finds_the_only_op_that_can_learn_the_task(method):
    benchmark = tiny_live.needle(512, batch_size=64)
    assert [answer(played(method, benchmark, s, evaluations=20)) for s in (1, 2)] == [NEEDLE] * 2


def test_naswot_finds_that_op_too_given_features_enough_to_tell_examples_apart():
    benchmark = tiny_live.needle(features=16, width=64)
    assert answer(played("zero-cost:score=naswot", benchmark, evaluations=99)) == NEEDLE


@pytest.mark.parametrize("space", SPACES)
def test_each_method_completes_a_search_and_repeats_it(space):
    benchmark = tiny_live.scaled_down(space)
    for number, name in enumerate(SHARING):
        if (name, space) == ("pc-darts", "darts-rnn"):
            continue
        method = nas.Method(name, epochs=1, candidates=2, batch_size=8)
        budget = 60 if name == "darts-pt" else 1000  # which would tune after each of many edges
        run = played(method, benchmark, evaluations=budget)
        assert run.ledger.ended == "finished"
        assert run.ledger.epochs > 0
        assert benchmark.space.is_valid(run.changes[-1].identity.canonical)
        if number == SPACES.index(space) % len(SHARING):
            assert course(played(method, benchmark, evaluations=budget)) == course(run)


@pytest.mark.parametrize("method", TRAINING)
def test_test_data_are_out_of_reach_and_change_nothing(method):
    benchmark = tiny_live.needle()
    table, state = table_of(benchmark), torch.get_rng_state()
    secrets = {id(benchmark), id(table), id(table.final), id(benchmark._data)}
    storage = benchmark._data.test.inputs.untyped_storage().data_ptr()
    for host in (benchmark, table):
        optimizer = played(method, host, evaluations=3).optimizer
        found = list(reachable({"optimizer": optimizer}))
        assert any(item is benchmark._data.search.valid for item, _ in found)
        for item, trail in found:
            assert id(item) not in secrets, spelled(trail)
            if type(item) is torch.Tensor:
                assert item.untyped_storage().data_ptr() != storage, spelled(trail)
    runs = [played(method, tiny_live.needle(test_seed=seed), evaluations=3) for seed in (2, 3)]
    assert course(runs[0]) == course(runs[1]) != course(played(method, benchmark, 2, evaluations=3))
    assert torch.equal(state, torch.get_rng_state())


def test_results_do_not_depend_on_jobs():
    def outcome(jobs):
        methods, settings = ["darts", "enas", "zero-cost"], ONE | {"seeds": 2, "jobs": jobs}
        results = nas.compare(methods, toy_training.toy(), **settings)
        final = results.final()[["method", "seed", "architecture", "valid", "evaluations"]]
        return final.to_numpy().tolist(), np.concatenate(results.weights()["weights"]).tolist()

    assert outcome(1) == outcome(2)


@pytest.mark.parametrize("method", SHARING)
def test_it_uses_up_a_budget_on_any_axis_without_passing_it(method):
    live = tiny_live.needle(128)
    table = table_of(live)
    for benchmark, budget, axis in (
        (live, {"evaluations": 5}, 0),
        (table, {"train_seconds": 275}, 1),
        (table, {"elapsed_seconds": 275, "workers": 4}, 2),
    ):
        run = played(method, benchmark, **budget)
        assert run.ledger.ended == "finished"
        assert 0.75 < run.ledger.costs()[axis] / run.ledger.limit <= 1
        assert run.optimizer.progress > 0.7
        phases = tiny_live.column(run, "phase")
        selections = {"enas": 1, "random-weight-sharing": 1, "darts-pt": 2}
        assert phases.count("validation") == selections.get(method, 0)
        if method != "darts-pt":
            assert phases.count("search") == math.ceil(run.optimizer.steps / 8)
        assert run.changes[0].trials == 1


def test_measured_seconds_bind_too(monkeypatch):
    monkeypatch.setattr("naslib_torch.stopwatch.Stopwatch.seconds", lambda _: 0.01)
    run = played("gdas", tiny_live.needle(), train_seconds=1)
    assert run.ledger.ended == "finished"
    assert 0.9 < run.ledger.seconds <= 1


@pytest.mark.parametrize("method", [*SHARING, "zero-cost"])
def test_on_a_partial_table_the_answer_is_a_row(method):
    rows = [(0, 0), (1, 1), (3, 0)]
    run = played(method, table_of(tiny_live.needle(), rows), evaluations=3)
    assert {change.identity.canonical for change in run.changes} <= set(rows)


def test_early_stopping_ends_the_search_with_an_earlier_architecture(monkeypatch):
    seen = []

    def verdict(self, progress, eigenvalue, architecture):
        seen.append(eigenvalue)
        return (3, 0) if len(seen) == 2 else None

    monkeypatch.setattr(EarlyStopping, "verdict", verdict)
    run = played("darts-es", tiny_live.needle(), evaluations=100)
    assert (run.ledger.count, run.changes[-1].identity.canonical) == (2, (3, 0))
    assert all(eigenvalue > 0 for eigenvalue in seen)


def test_weights_are_recorded_each_epoch_and_a_collapsed_cell_is_flagged():
    live = tiny_live.needle()
    for rows, collapsed in (([(1, 1)], True), ([(2, 1)], False)):
        run = played("darts:epochs=3", table_of(live, rows), evaluations=100)
        assert run.weights[::3] == [1, 1, 2, 2, 3, 3]
        assert [sum(weights) for weights in run.weights[2::3]] == pytest.approx([1] * 6)
        assert run_once(Session(run.testbed, run.method, 1)).collapsed is collapsed


def test_regularisers_keep_the_weights_near_even():
    def spread(regularizer):
        settings = {"regularizer": regularizer, "regularization": 10, "architecture_rate": 0.05}
        run = played(nas.Method("darts", epochs=10, **settings), tiny_live.needle(), evaluations=99)
        return np.ptp(run.weights[-4])

    assert 3 * max(spread("l2"), spread("entropy")) < spread("none")


def test_a_diverged_supernet_fails_its_run():
    method = "darts:learning_rate=1e30"
    final = nas.compare(method, toy_training.toy(), **ONE | {"budget": nas.Budget(evaluations=50)})
    assert final.final()["status"].tolist() == ["failed"]


@pytest.mark.parametrize("score", ["synflow", "naswot", "jacov", "snip", "grad-norm", "parameters"])
def test_zero_cost_answers_with_the_highest_score_and_pays_for_its_passes(score):
    benchmark = toy_training.toy()
    run = played(f"zero-cost:score={score}", benchmark, evaluations=10)
    assert (run.ledger.epochs > 0) == (score != "parameters")
    problem = run.optimizer.problem

    def value(cell):
        return (
            problem.measures(cell)[score]
            if not run.ledger.epochs
            else problem.trainer.proxy(score, cell)
        )

    assert run.changes[-1].identity.canonical == max(benchmark.space.architectures(), key=value)


def test_the_best_scores_are_trained_first_by_zero_cost_and_by_warm_evolution():
    benchmark = toy_training.toy()
    cells = benchmark.space.architectures()
    sizes = {benchmark.space.format(a): benchmark.measurer()(a)["parameters"] for a in cells}
    for method, phase in (
        ("zero-cost:score=parameters,trained=4", "validation"),
        ("regularized-evolution:warm_start=parameters", "search"),
    ):
        run = played(method, benchmark, evaluations=4)
        assert [sizes[text] for text in tiny_live.column(run, "architecture") if text] == sorted(
            sizes.values()
        )[::-1]
        assert tiny_live.column(run, "phase")[-1] == phase
    assert nas.Method("regularized-evolution").needs == set()
    warm = played("regularized-evolution:warm_start=snip", benchmark, evaluations=2)
    assert tiny_live.column(warm, "architecture")[0] is None
    assert 0 < tiny_live.column(warm, "evaluations")[0] < 0.5


def test_what_cannot_run_is_refused_at_planning_with_the_remedy(tmp_path, monkeypatch):
    def refusal(method, benchmark):
        with pytest.raises(nas.InputError) as caught:
            nas.compare(method, benchmark, out=tmp_path / "study", **ONE)
        assert not (tmp_path / "study").exists()
        return str(caught.value)

    table = table_of(tiny_live.needle())
    table.open_pipeline = None
    for method in TRAINING:
        assert "minibench/mnist1d" in refusal(method, table)
    sized = nt.live_benchmark("nats-size", toy_training.images(), epochs=1)
    assert "nats-size" not in refusal("darts", sized).partition("Benchmarks that offer it")[2]
    assert "not tokens" in refusal("zero-cost", tiny_live.scaled_down("darts-rnn"))
    assert "not tokens" in refusal("pc-darts", tiny_live.scaled_down("darts-rnn"))
    assert "parameter counts" in refusal("zero-cost:score=parameters", table)
    assert "set order=1" in refusal("enas:order=2", table)
    assert "discretization=validation" in refusal("darts:sampler=uniform", table)

    monkeypatch.setenv("NASLIB_DATA", str(tmp_path))
    table.open_pipeline = opener("nasbench201/cifar10/live")
    assert "naslib data" in refusal("darts", table)
    monkeypatch.setitem(sys.modules, "torch", None)
    for name in [name for name in sys.modules if name.startswith("naslib_torch.")]:
        monkeypatch.delitem(sys.modules, name)
    assert 'pip install ".[torch]"' in refusal("darts", table)


def example(name):
    """Return the manual's block of code that defines a class."""
    page = (Path(__file__).parents[2] / "docs/weight-sharing.md").read_text(encoding="utf-8")
    blocks = (block.partition("```")[0] for block in page.split("```python")[1:])
    return next(block for block in blocks if f"class {name}(" in block)


@pytest.mark.parametrize("name", ["Duel", "Fair"])
def test_the_manuals_method_runs(name):
    names = {"__name__": __name__}
    exec(example(name), names)
    assert answer(played(names[name], tiny_live.needle(256), evaluations=10)) == NEEDLE


def test_a_study_notices_an_edit_to_a_part(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def study(source, seeds):
        (tmp_path / "fair.py").write_text(source)
        importlib.invalidate_caches()
        method = importlib.import_module("fair").Fair
        try:
            options = ONE | {"seeds": seeds, "out": tmp_path / "study"}
            return nas.compare(method, tiny_live.needle(), **options).final()
        finally:
            del sys.modules["fair"]

    assert study(example("Fair"), 1)["status"].tolist() == ["ok"]
    with pytest.raises(nas.InputError, match="Fair"):
        study(example("Fair").replace("np.sign(logits)", "logits"), 2)
