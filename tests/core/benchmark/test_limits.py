"""Limits: what each kind of measure binds, against answers found by brute force."""

import math
import tomllib
import zipfile

import numpy as np
import pytest

import naslib_core as nas
from naslib_core.space.limited import limited
from naslib_core.testing.synthetic import Landscape, Synthetic
from tiny_live import needle
from toy_tables import run, scripted, toy_table

GRID = nas.GraphSpace.from_choices({"width": range(1, 9), "depth": range(1, 9)})
WIDE = nas.GraphSpace.from_choices({f"layer{i}": range(5) for i in range(14)})
METHODS = ["random-search", "regularized-evolution", "local-search", "tpe", "reinforce", "graph-bo"]
METHODS += ["best-of:k=2", "random-sampling"]


def gappy():
    """The toy table, in which the five most accurate cells have no latency."""
    table = toy_table()
    table.columns["latency"][np.argsort(-table.final.mean_test)[:5]] = np.nan
    return table


def costs(table, texts, name="latency"):
    return table.columns[name][[table.space.row(text) for text in texts]]


@pytest.mark.parametrize("bound", [0.4, "q25", "q100"])
def test_a_recorded_limit_cuts_every_trial_and_regret_is_against_the_best_feasible(bound):
    table = gappy()
    latency = table.columns["latency"]
    most = bound if bound == 0.4 else np.nanquantile(latency, float(bound[1:]) / 100)
    results = run([*METHODS, "hyperband"], table, seeds=2, limits={"latency": bound})
    final = results.final()
    assert set(final["status"]) == {"ok"}
    assert (costs(table, results.trials()["architecture"]) <= most).all()
    assert (costs(table, final["architecture"]) <= most).all()
    best = table.final.mean_test[latency <= most].max()
    assert best < table.best.test
    assert np.allclose(final["test_regret"], best - final["test"])
    [record] = results._study.manifest.benchmarks
    assert (record.limits[0].at_most, record.feasible) == (most, (latency <= most).sum())


def test_a_plugin_sees_the_cost_and_fails_if_it_leaves_the_cut_space():
    table = toy_table()
    slowest = table.space.architecture(int(table.columns["latency"].argmax()))

    def script(self):
        cell = self.space.sample(self.rng)
        assert self.problem.measures(cell)["latency"] <= self.problem.limits["latency"] == 0.5
        yield nas.Trial(cell)
        yield nas.Trial(slowest)

    [row] = run(scripted(script), table, limits={"latency": 0.5}).final().itertuples()
    assert (row.status, row.trial_count, row.free_measures) == ("failed", 1, "latency,parameters")
    assert "within the limits" in row.error


def test_the_true_front_is_that_of_the_feasible_cells():
    table = toy_table()
    results = run("random-search", table, limits={"latency": 0.5}, objectives=["parameters"])
    columns = table.final.mean_valid, table.columns["parameters"], table.columns["latency"]
    points = [(valid, size) for valid, size, time in zip(*columns, strict=True) if time <= 0.5]
    front = {p for p in points if not any(q[0] > p[0] and q[1] < p[1] for q in points)}
    assert set(results._study.manifest.benchmarks[0].true_front) == front


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"latncy": 1}, "did you mean 'latency'"),
        ({"latency": "10ms"}, "without a unit"),
        ({"latency": "q101"}, "'q0' to 'q100'"),
        ({"latency": math.nan}, "finite number"),
        ({"latency": True}, "finite number"),
        (["latency"], "their highest values"),
        ({"parameters": 0.5}, "the least there is parameters 1. Raise"),
    ],
)
def test_a_limit_that_cannot_apply_is_refused(limits, message):
    with pytest.raises(nas.InputError, match=message):
        run("random-search", limits=limits)


def test_limits_are_stored_checked_verified_and_bundled(tmp_path, naslib):
    nas.write_table(toy_table(), tmp_path / "toy.arrow")
    words = f"compare -m tpe -b {tmp_path}/toy.arrow --seeds 2 --evaluations 5 --no-report"
    words = [*words.split(), "--out", str(tmp_path / "study"), "--limit"]
    assert naslib(*words, "latency=q50")[0] == 0
    with pytest.raises(nas.InputError, match=r"limits was .*q50.* and is now {}"):
        run("tpe", tmp_path / "toy.arrow", evaluations=5, out=tmp_path / "study")
    assert nas.verify(tmp_path / "study", sample=None, progress=False).ok
    zipfile.ZipFile(nas.bundle(tmp_path / "study")).extractall(tmp_path / "bundle")
    study = tmp_path / "bundle" / "study.toml"
    assert tomllib.loads(study.read_text())["limits"] == {"latency": "q50"}
    assert naslib("run", study, "--no-report")[0] == 0
    assert (
        nas.load(tmp_path / "bundle/rerun").trials().equals(nas.load(tmp_path / "study").trials())
    )


def test_a_small_surrogate_is_listed_so_that_its_best_feasible_result_is_known():
    benchmark = Synthetic(GRID, Landscape())
    sizes = {a: benchmark.measurer()(a)["parameters"] for a in GRID.architectures()}
    small = [a for a, size in sizes.items() if size <= np.median(list(sizes.values()))]
    results = run("random-search", benchmark, limits={"parameters": "q50"})
    assert results._study.manifest.benchmarks[0].best_valid == min(
        benchmark.score(a, 0).valid for a in small
    )


class Summed(nas.Benchmark):
    """Larger networks are better, in a space of six billion."""

    name, space, metric, fingerprint = "summed", WIDE, nas.Metric("size", maximize=True), "1"
    measures = ("parameters",)

    def train(self, query):
        return nas.Outcome(sum(query.architecture), measures=count(query.architecture))

    def score(self, architecture, seed):
        return nas.Score(sum(architecture))

    def measurer(self):
        return count


def count(architecture):
    return {"parameters": sum(architecture)}


@pytest.mark.parametrize(("most", "pooled"), [(26, False), (4, True)])
def test_a_large_space_is_cut_even_where_feasible_networks_are_rare(most, pooled):
    results = run(METHODS, Summed(), evaluations=14, limits={"parameters": most})
    assert set(results.final()["status"]) == {"ok"}
    trials = results.trials()
    assert trials["value"].max() == most
    assert trials[trials["method"] == "random-search"]["architecture"].nunique() > 10
    [record] = results._study.manifest.benchmarks
    assert (record.pooled, math.isnan(record.best_valid)) == (pooled, True)


def test_a_large_space_without_a_feasible_network_is_refused():
    with pytest.raises(nas.InputError, match="least in a sample"):
        run("random-search", Summed(), limits={"parameters": -1})


def over_24(architectures):
    return [max(sum(each) - 24, 0) for each in architectures]


def test_measuring_ahead_changes_no_sample_and_no_later_random_number():
    def walk(space):
        rng = np.random.default_rng(1)
        return [(space.sample(rng), rng.random(i % 3).tolist()) for i in range(60)]

    assert walk(limited(WIDE, over_24, batched=True)) == walk(limited(WIDE, over_24))


def test_repair_changes_no_more_than_the_limit_needs():
    space, rng = limited(WIDE, over_24), np.random.default_rng(1)
    for wanted in (WIDE.sample(rng) for _ in range(50)):
        found = space.repair(wanted)
        assert found == space.repair(wanted)
        assert sum(found) <= 24
        assert all(sum(found) - f + w > 24 for f, w in zip(found, wanted, strict=True) if f != w)


@pytest.mark.parametrize("method", ["darts", "random-weight-sharing"])
def test_weight_sharing_answers_within_a_limit_on_a_count(method):
    benchmark = needle()
    [row] = run(method, benchmark, evaluations=1, limits={"parameters": 50}).final().itertuples()
    assert benchmark.measurer()(benchmark.space.parse(row.architecture))["parameters"] <= 50


def area(config):
    return config["width"] * config["depth"]


def test_a_costly_measure_is_taken_once_on_proposals_before_training_and_logged():
    measured, trained = [], []

    def measure(config):
        measured.append(GRID.from_values(config))
        return None if config["width"] == 1 else area(config)

    def train(architecture, fidelity, seed):
        assert architecture in measured
        trained.append(GRID.values(architecture))
        return area(trained[-1])

    benchmark = nas.from_function(GRID, train, maximize=True, measures={"area": measure})
    results = run(METHODS, benchmark, seeds=2, evaluations=8, limits={"area": 20})
    final, trials = results.final(), results.trials()
    assert set(final["status"]) == {"ok"}
    assert all(area(config) <= 20 and config["width"] > 1 for config in trained)
    assert sorted(map(GRID.format, measured)) == sorted(set(trials["architecture"]))
    assert final["refused_count"].sum() == trials["value"].isna().sum() > 0
    assert final["failed_count"].sum() == 0
    assert (final["evaluations"] == final["trial_count"] - final["refused_count"]).all()
    assert set(final[final["method"] == "random-search"]["evaluations"]) == {8}


def test_a_method_gets_a_costly_measures_value_but_not_its_function():
    def script(self):
        assert self.problem.open_limits == ("area",)
        assert self.problem.measures((7, 7)) == {}
        refused = yield nas.Trial((7, 7))
        assert (refused.failed, refused.evaluations, refused.measures) == (True, 0, {"area": 64})
        assert (yield nas.Trial((1, 1))).measures == {"area": 4}

    benchmark = nas.from_function(GRID, lambda *_: 1.0, maximize=True, measures={"area": area})
    results = run(scripted(script), benchmark, limits={"area": 20}, objectives=["area"])
    assert results.final()["architecture"].tolist() == ["width=2|depth=2"]
    with pytest.raises(nas.InputError, match="only for proposals; give a number"):
        run("random-search", benchmark, limits={"area": "q50"})


class Mine(nas.Optimizer):
    def ask(self):
        return nas.Trial(self.space.sample(self.rng))


def test_a_study_with_a_timed_measure_is_extended_from_its_log(tmp_path):
    rng = np.random.default_rng(1)
    noisy = {"latency": lambda config: rng.random()}
    for seeds in (1, 2):
        benchmark = nas.from_function(GRID, lambda *_: 1.0, maximize=True, measures=noisy)
        results = run(Mine, benchmark, seeds=seeds, limits={"latency": 0.5}, out=tmp_path)
    assert results.final()["status"].tolist() == ["ok", "ok"]


def with_memory(architecture, fidelity, seed):
    size = area(GRID.values(architecture))
    return nas.Outcome(size, measures={"memory": size * fidelity})


class Stubborn(Mine):
    def incumbent(self):
        return (7, 7)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_measure_from_training_binds_every_methods_answer(workers):
    benchmark = nas.from_function(GRID, with_memory, maximize=True, measures=["memory"])
    options = {"evaluations": 16, "limits": {"memory": 20}, "workers": workers}
    results = run([*METHODS, Stubborn], benchmark, seeds=2, **options)
    final, trials = results.final(), results.trials()
    assert set(final["status"]) == {"ok"}
    assert final["valid"].max() <= 20 < trials["value"].max()
    assert final["over_limit_count"].sum() == (trials["value"] > 20).sum()
    best = trials[trials["value"] <= 20].groupby(["method", "seed"])["value"].max()
    for method in ("random-search", "Stubborn"):
        assert final[final["method"] == method]["valid"].tolist() == best[method].tolist()


def test_an_answer_is_withdrawn_when_longer_training_breaks_the_limit():
    def script(self):
        yield nas.Trial((0, 0), fidelity=1)
        yield nas.Trial((3, 3), fidelity=1)
        seen = yield nas.Trial((3, 3), fidelity=3)
        assert (seen.failed, seen.loss, seen.value) == (True, math.inf, 16)

    options = {"maximize": True, "measures": ["memory"], "fidelities": [1, 3]}
    benchmark = nas.from_function(GRID, with_memory, **options)
    results = run(scripted(script), benchmark, limits={"memory": 20}, objectives=["memory"])
    assert results.final()["valid"].tolist() == [1]
    assert results.front()["architecture"].tolist() == ["width=1|depth=1"]
    [row] = run("random-search", benchmark, limits={"memory": 0}).final().itertuples()
    assert row.status == "failed"
    assert "none met the limits" in row.error


@pytest.mark.parametrize(("bound", "said"), [(10, "times are in seconds"), ("q0.25", "is 'q25'")])
def test_a_limit_that_looks_like_a_slip_of_the_unit_draws_a_warning(bound, said):
    with pytest.warns(UserWarning, match=said):
        run("random-search", limits={"latency": bound})


def test_the_main_table_of_a_paper_states_the_limit(tmp_path):
    run("random-search", limits={"latency": 0.4}, out=tmp_path).report()
    table = (tmp_path / "paper/results.tex").read_text()
    assert "latency at most 0.4" in table
    assert "feasible optimum" in table


def test_an_objective_from_a_side_table_is_free_to_look_up():
    table = toy_table()
    cells = list(table.space.architectures())
    table.join(nas.SideTable("phone", cells, measures={"latency/phone": np.arange(64.0)}))

    def cheapest(problem, evaluate):
        evaluate(min(cells, key=lambda cell: problem.measures(cell)["latency/phone"]))

    final = run(cheapest, table, objectives=["latency/phone"]).final().iloc[0]
    assert final.architecture == "a=0|b=0|c=0"
    assert "latency/phone" in final.free_measures
