"""Sources: what a method gets of other benchmarks, and what the study says of it."""

import tomllib
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import naslib_core as nas
from naslib_core.testing.synthetic import Landscape, Synthetic
from naslib_optimizers.transfer.quantiles import normal_scores
from toy_tables import run, scripted, toy_table

SPACE = nas.GraphSpace.from_choices({name: list("pqrs") for name in "abcde"})
CELLS = list(SPACE.architectures())
WORTH = np.random.default_rng(0).normal(size=(5, 4))[np.arange(5), CELLS].sum(axis=1)
METHODS = ["sources-best", "quantile-transfer", "quantile-transfer:residuals=false"]


def task(name, values=WORTH, *, maximize=True, rows=slice(None), test=None):
    """A table with two trainings of each cell, which take ten seconds each."""
    noise = np.random.default_rng(len(name)).normal(0, 0.05, (len(CELLS), 2))
    valid, test = (values[:, None] + noise)[rows], values if test is None else test
    recording = nas.Recording(
        [5], valid[:, :, None], test_mean=test[rows], seconds=np.full(valid.shape, 10.0)
    )
    metric, costs = nas.Metric("result", maximize=maximize), {"size": np.sum(CELLS, axis=1)[rows]}
    return nas.Table(name, SPACE, CELLS[rows], [recording], metric=metric, measures=costs)


def given(benchmark, **options):
    """Return the sources of two rivals under two seeds."""
    seen = []

    def script(self):
        seen.append(self.problem.sources)
        yield nas.Trial(self.problem.sources[0].architectures[0])

    rivals = [nas.Method(scripted(script), label=label) for label in "xy"]
    assert set(run(rivals, benchmark, seeds=2, **options).final()["status"]) == {"ok"}
    return seen


def test_rivals_get_the_same_sample_of_single_validation_results():
    source = task("errors", -WORTH, maximize=False)
    [first], [second], [rival], _ = given(task("new"), sources=source, source_evaluations=30)
    assert first.architectures == rival.architectures != second.architectures
    assert first.values.tolist() == rival.values.tolist() == first.losses.tolist()
    assert len(set(first.architectures)) == 30
    recorded = source.final.valid[[source.space.row(a) for a in first.architectures], :, 0]
    assert set((recorded == first.values[:, None]).argmax(axis=1)) == {0, 1}
    assert (recorded == first.values[:, None]).any(axis=1).all()


def test_a_sample_holds_only_what_the_method_may_propose():
    options = {"sources": task("older", rows=slice(0, 300)), "limits": {"size": 4}}
    [source] = given(task("new", rows=slice(100, None)), **options)[0]
    assert set(source.architectures) == {cell for cell in CELLS[100:300] if sum(cell) <= 4}


@pytest.mark.parametrize("kind", ["table", "surrogate"])
def test_architectures_are_matched_by_their_values(kind):
    other = nas.GraphSpace.from_choices({name: list("zsr") for name in "edcba"})
    source, cells = Synthetic(other, Landscape()), list(other.architectures())
    results = np.array([source.score(cell, 0).valid for cell in cells])
    if kind == "table":
        recording = nas.Recording([1], results[:, None, None])
        source = nas.Table("source", other, cells, [recording], metric=source.metric)
    [sample] = given(task("new"), sources=source, noise="mean")[0]
    assert len(sample.architectures) == 2**5
    places = [cells.index(other.from_values(SPACE.values(a))) for a in sample.architectures]
    assert sample.values.tolist() == results[places].tolist()


def test_scrambling_the_sources_test_values_changes_no_trial():
    scrambled = np.random.default_rng(1).permutation(WORTH)
    one, other = (
        run(METHODS, task("new"), sources=task("source", test=test)).trials()
        for test in (WORTH, scrambled)
    )
    assert one.equals(other)


def test_a_benchmark_is_never_its_own_source():
    both = [task("one"), task("other")]
    records = run("sources-best", both, sources=both)._study.manifest.benchmarks
    assert [[source.name for source in r.sources] for r in records] == [["other"], ["one"]]
    with pytest.raises(nas.InputError, match="never its own source"):
        run("sources-best", task("one"), sources=task("two"))  # the same data under another name
    surrogate = Synthetic(SPACE, Landscape())
    surrogate.lineage = frozenset([task("one").fingerprint])
    with pytest.raises(nas.InputError, match="never its own source"):
        run("sources-best", task("one"), sources=surrogate)


def test_a_table_is_recognised_by_its_results_in_another_file(tmp_path):
    frame = pd.DataFrame(map(SPACE.values, CELLS)).assign(score=WORTH, accuracy=WORTH.round(9))
    whole = nas.load_table(frame, choices=list("abcde"), valid="score", name="whole")
    frame[500:].to_csv(tmp_path / "part.csv")
    part = nas.load_table(tmp_path / "part.csv", choices=list("edcba"), valid="accuracy")
    for benchmark, source in ((whole, part), (part, whole)):
        with pytest.raises(nas.InputError, match=f"{source.name} stands for the same trainings"):
            run("sources-best", benchmark, sources=source)


def test_tasks_that_agree_only_where_networks_learn_nothing_are_not_the_same():
    frame = pd.DataFrame(map(SPACE.values, CELLS))
    one, other = (
        nas.load_table(
            frame.assign(score=np.maximum(values, 0)), choices=list("abcde"), valid="score", name=n
        )
        for n, values in (("one", WORTH), ("other", 2 * WORTH))
    )
    assert given(one, sources=other)[0][0].name == "other"


def test_a_table_is_no_source_of_the_live_benchmark_that_it_was_made_of(tmp_path):
    def live(name):
        return nas.from_function({"a": [1, 2, 3]}, lambda *_: 1.0, maximize=True, name=name)

    nas.tabulate(live("one"), tmp_path / "one.arrow", seeds=1, progress=False)
    assert given(live("other"), sources=tmp_path / "one.arrow", evaluations=1)
    with pytest.raises(nas.InputError, match="never its own source"):
        run("sources-best", live("one"), sources=tmp_path / "one.arrow")


@pytest.mark.parametrize("live", ["minibench/mnist1d/live", "minibench/mnist1d/live:device=cpu"])
def test_a_table_is_no_source_of_its_pipeline(live):
    with pytest.raises(nas.InputError, match="never its own source"):
        run("sources-best", live, sources="minibench/mnist1d")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs sources"),
        ({"source_evaluations": 5}, "source_evaluations needs sources"),
        ({"sources": task("source"), "source_evaluations": 0}, "whole number from 1"),
        ({"sources": [task("source")] * 2}, "each benchmark once"),
        ({"sources": toy_table()}, "choices of the same names"),
        ({"sources": task("source", rows=slice(9, 20))}, "holds no architecture"),
        ({"sources": nas.from_function(SPACE, lambda *_: 1.0, maximize=True)}, "tabulate"),
    ],
)
def test_sources_that_cannot_apply_are_refused(options, message):
    with pytest.raises(nas.InputError, match=message):
        run("sources-best", task("new", rows=slice(9)), **options)


def test_the_baseline_trains_the_best_by_mean_quantile_and_then_random_ones():
    sources = [task("a", 100 * WORTH), task("ab", -WORTH, maximize=False)]
    options = {"sources": sources, "source_evaluations": 6, "noise": "mean"}
    cells = given(task("new"), **options)[0][0].architectures
    trials = run("sources-best", task("new"), **options).trials()["architecture"].tolist()
    assert trials[:6] == [
        SPACE.format(a) for a in sorted(cells, key=lambda a: -WORTH[CELLS.index(a)])
    ]
    assert len(trials) == 10


def test_normal_scores_are_the_papers():
    margin = 1 / (4 * 4**0.25 * np.sqrt(np.pi * np.log(4)))
    expected = norm.ppf([0.25, 0.75, margin, 0.5])
    assert normal_scores(np.array([2.0, np.inf, -7.0, 3.0])) == pytest.approx(expected)


def test_quantiles_use_a_good_source_and_the_residuals_recover_from_a_misleading_one():
    def regrets(source, evaluations):
        options = {"seeds": 4, "evaluations": evaluations, "sources": source}
        final = run([*METHODS[1:], "random-search"], task("new"), **options).final()
        return final.groupby("method", sort=False)["test_regret"].mean().tolist()

    corrected, fixed, random = regrets(task("source"), 8)
    assert max(corrected, fixed) < random / 3
    corrected, fixed, random = regrets(task("source", -WORTH), 40)
    assert corrected < fixed / 3
    assert random < fixed


def test_the_cost_of_sources_is_stated_verified_and_bundled(tmp_path, naslib):
    for name in ("new", "source"):
        nas.write_table(task(name), tmp_path / f"{name}.arrow")
    words = f"-b {tmp_path}/new.arrow --source {tmp_path}/source.arrow --source-evaluations 20"
    words += f" -m tpe --seeds 2 --evaluations 5 --jobs 2 --limit size=q50 --out {tmp_path}/study"
    status, out, _ = naslib("compare", *words.split(), "--no-report")
    assert status == 0
    assert "size at most q50, up to 20 results from source" in " ".join(out.split())
    results = nas.load(tmp_path / "study")
    final, costs = results.final(), results.costs().query("phase == 'sources'")
    assert final[final["read_sources"]]["method"].tolist() == ["sources-best"] * 2
    assert final["evaluations"].max() == 5
    assert costs[["evaluations", "train_seconds"]].to_numpy().tolist() == [[20, 200]] * 4

    bundle = tmp_path / "bundle"
    zipfile.ZipFile(nas.bundle(tmp_path / "study")).extractall(bundle)
    report = (bundle / "report.html").read_text()
    assert "had cost 20 full trainings (200 train seconds) beside the budget" in report
    assert "size to 7.5 (the 50% quantile), which left 512 of 1,024 architectures" in report
    assert "was free to look up" in report
    assert "A speed-up leaves out the cost of the sources" in report
    nas.write_table(task("source", -WORTH), tmp_path / "source.arrow")
    assert "source here have fingerprint" in str(nas.verify(tmp_path / "study", progress=False))
    assert naslib("compare", *words.split())[0] == 2
    assert nas.verify(bundle, progress=False).ok
    assert len(tomllib.loads((bundle / "study.toml").read_text())["sources"]) == 1
    assert naslib("run", bundle / "study.toml", "--no-report")[0] == 0
    assert nas.load(bundle / "rerun").trials().equals(results.trials())
