"""A study of predictors: its splits, its figures, its costs and its folder."""

import itertools
import json
import os

import numpy as np
import pandas as pd
import pytest

import naslib_core as nas
from naslib_core.store.predictor_store import Design
from naslib_core.study.predictors.splits import Split
from toy_tables import run, snapshot, toy_table

CPU = ["fit_cpu_seconds", "query_cpu_seconds", "environment"]


class First(nas.Predictor):
    class Config(nas.Config):
        sign: float = 1.0

    def fit(self, architectures, losses):
        self.shift = self.rng.random()

    def predict(self, architectures):
        return [self.config.sign * a[0] + self.shift * a[1] for a in architectures]


def study(predictors=First, benchmarks=None, **options):
    options = {"sizes": [4, 8], "seeds": 3, "progress": False} | options
    return nas.compare_predictors(predictors, benchmarks or toy_table(), **options)


def spy(seen):
    class Spy(nas.Predictor):
        def fit(self, architectures, losses):
            self.labels = architectures, losses.copy()

        def predict(self, architectures):
            seen.append((*self.labels, list(architectures)))
            found = [sum(a) + a[0] / 8 for a in architectures]
            architectures.clear()  # which must not reach a rival
            return found

    return Spy


@pytest.mark.parametrize("sampling", ["uniform", "mutation"])
def test_rivals_get_the_same_labels_and_tests_which_never_overlap(sampling):
    first, second = [], []
    rivals = [nas.PredictorSpec(spy(first), label="a"), nas.PredictorSpec(spy(second), label="b")]
    study(rivals, sizes=[5, 43], seeds=2, sampling=sampling)
    assert repr(first) == repr(second)
    for labels, _, tests in first:
        assert len({*labels, *tests}) == len(labels) + len(tests) == len(labels) + 21
    (few, few_losses, tests), (many, losses, same_tests), (_, _, other_tests), _ = first
    assert (few, few_losses.tolist(), tests) == (many[:5], losses[:5].tolist(), same_tests)
    assert tests != other_tests


def test_mutation_stays_near_the_best_of_a_few():
    table = nas.get_benchmark("nasbench-graph/cora")
    splits = [Split(table, Design(sampling="mutation", test_size=60), s, None) for s in range(8)]
    random = [Split(table, Design(test_size=60), s, None) for s in range(8)]
    assert np.mean([s.truths[:5] for s in splits]) < np.mean([s.truths for s in random])
    near = {a for test in splits[0].tests for a in table.space.neighbors(test)}
    assert set(splits[0].labels(100)) <= near


def tau(first, second):
    pairs = list(itertools.combinations(range(len(first)), 2))
    x, y = (np.sign([v[i] - v[j] for i, j in pairs]) for v in (first, second))
    return x @ y / np.sqrt((x @ x) * (y @ y))


@pytest.mark.parametrize("maximize", [True, False])
def test_correlations_and_costs_are_those_of_the_table(maximize):
    seen, table, sign = [], toy_table(maximize=maximize), -1 if maximize else 1
    rivals = [spy(seen), "early-validation:share=0.4"]
    rows = study(rivals, table, sizes=6, seeds=1, test_size=50, noise="mean").scores()
    own, early, baseline = rows.itertuples()
    ((labels, losses, tests),) = seen
    truths = np.array([sign * table.score(a).valid for a in tests])
    guesses, best = np.array([sum(a) + a[0] / 8 for a in tests]), np.argsort(truths)[:5]
    assert losses == pytest.approx([sign * table.score(a).valid for a in labels])
    assert own.kendall == pytest.approx(tau(guesses, truths))
    assert own.top_kendall == pytest.approx(tau(guesses[best], truths[best]))
    ranks = pd.DataFrame([guesses, truths]).T.rank()
    assert own.spearman == pytest.approx(np.corrcoef(ranks.T)[0, 1])
    sizes = [-table.measurer()(a)["parameters"] for a in tests]
    assert (baseline.predictor, baseline.kendall) == (
        "parameters",
        pytest.approx(tau(sizes, truths)),
    )
    assert (own.label_evaluations, own.query_evaluations, early.label_evaluations) == (6, 0, 0)
    assert own.label_seconds == pytest.approx(sum(table.score(a).seconds for a in labels))
    assert early.query_evaluations == pytest.approx(3 / 9)
    assert early.query_seconds == pytest.approx(
        np.mean([table.score(a).seconds for a in tests]) / 3
    )


def test_test_values_have_no_effect():
    found = (study("forest", toy_table(shuffle_test=s)).scores() for s in (False, True))
    pd.testing.assert_frame_equal(*(frame.drop(columns=CPU) for frame in found))


def test_failed_trainings_are_the_worst_labels_and_the_worst_truths():
    seen, trained = [], []
    space = nas.GraphSpace.from_choices({"a": range(6), "b": range(6)})

    def train(architecture, fidelity, seed):
        trained.append(architecture)
        return np.nan if sum(architecture) > 6 else sum(architecture)

    benchmark = nas.from_function(space, train, maximize=False, name="sum")
    found = study([spy(seen), "forest"], benchmark, sizes=[10, 20], seeds=1)
    labels, losses, _ = seen[1]
    assert losses.tolist() == [min(sum(a), 6) for a in labels]
    assert max(map(sum, labels)) > 6
    assert found.scores().kendall[0] > 0.8
    assert len(trained) == 12 + 20  # rivals and sizes share the real trainings
    assert "parameters did not run on sum" in str(found)


def test_an_extended_study_equals_one_made_at_once(tmp_path):
    tables = [toy_table(), toy_table(name="other", maximize=False)]
    study(First, tables[0], sizes=8, seeds=2, out=tmp_path)
    before = (tmp_path / "scores.jsonl").read_bytes()
    with (tmp_path / "scores.jsonl").open("ab") as log:
        log.write(b'[{"torn')
    study([First, "forest"], tables, out=tmp_path, jobs=2)
    assert (tmp_path / "scores.jsonl").read_bytes().startswith(before)
    frames = nas.load_predictors(tmp_path).scores(), study([First, "forest"], tables).scores()
    keys = ["benchmark", "predictor", "size", "seed"]
    pd.testing.assert_frame_equal(
        *(f.set_index(keys).sort_index().drop(columns=CPU) for f in frames)
    )
    whole = (tmp_path / "scores.jsonl").read_bytes()
    study([First, "forest"], tables, out=tmp_path)
    assert (tmp_path / "scores.jsonl").read_bytes() == whole
    (tmp_path / "scores.jsonl").write_bytes(before)
    with pytest.warns(UserWarning, match="32 runs .* are missing"):
        assert "unfinished" in str(nas.load_predictors(tmp_path))


class Edited(First):
    def fit(self, architectures, losses):
        self.shift = 0.0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampling": "mutation"}, "sampling was uniform and is now mutation"),
        ({"sampling": "mutate"}, "did you mean 'mutation'"),
        ({"predictors": nas.PredictorSpec(First, sign=-1, label="First")}, "sign was 1.0"),
        ({"predictors": nas.PredictorSpec(Edited, label="First")}, "its code has changed"),
        ({"predictors": nas.PredictorSpec(First, label="parameters")}, "is the baseline's"),
        ({"predictors": [First, First]}, "given 2 times"),
        ({"predictors": "random-search"}, "unknown predictor"),
        ({"predictors": lambda network: 0}, r"takes \(network, batch\)"),
        ({"predictors": "synflow"}, "predictor 'synflow' needs a score"),
        ({"benchmarks": toy_table(maximize=False)}, "other data"),
        ({"sizes": 44}, "too few architectures for 44 labels beside 21 tests"),
        ({"sizes": [1]}, "size=1 must be a whole number from 2"),
        ({"architectures": [(9, 9, 9)]}, "is not one of"),
        ({"rerun": "Firts"}, "did you mean 'First'"),
    ],
)
def test_what_does_not_fit_is_refused_and_changes_nothing(tmp_path, options, message):
    study(out=tmp_path, seeds=1)
    before = snapshot(tmp_path)
    with pytest.raises(nas.InputError, match=message):
        study(out=tmp_path, **options)
    assert snapshot(tmp_path) == before


def test_a_rerun_replaces_a_predictors_runs(tmp_path):
    before = study(nas.PredictorSpec(Edited, label="mine"), out=tmp_path).scores()
    turned = nas.PredictorSpec(Edited, sign=-1, label="mine")
    after = study(turned, out=tmp_path, sizes=4, rerun="mine").scores().query("predictor == 'mine'")
    assert after.kendall.tolist() == (-before.kendall[:3]).tolist()


def test_the_two_kinds_of_study_keep_out_of_each_others_folders(tmp_path):
    run("random-search", out=tmp_path / "methods")
    study(out=tmp_path / "predictors", seeds=1)
    with pytest.raises(nas.InputError, match=r"holds study\.json"):
        study(out=tmp_path / "methods")
    with pytest.raises(nas.InputError, match="open it with load_predictors"):
        nas.load(tmp_path / "predictors")
    manifest = tmp_path / "predictors/predictors.json"
    manifest.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(nas.InputError, match="upgrade naslib-core"):
        nas.load_predictors(manifest.parent)
    manifest.write_text("{")
    with pytest.raises(nas.InputError, match="is damaged"):
        nas.load_predictors(manifest.parent)


class Fragile(First):
    def predict(self, architectures):
        if os.environ.get("FRAGILE") == "exit":
            os._exit(3)
        return [0.0] if os.environ.get("FRAGILE") else super().predict(architectures)


@pytest.mark.parametrize(
    ("fault", "jobs", "message"), [("short", 1, "one number for each"), ("exit", 2, "twice")]
)
def test_a_failure_is_its_predictors_alone_and_can_be_retried(
    tmp_path, monkeypatch, fault, jobs, message
):
    monkeypatch.setenv("FRAGILE", fault)
    options = {"out": tmp_path, "seeds": 1, "sizes": 4}
    with pytest.warns(UserWarning, match="1 of 2 runs failed"):
        found = study(Fragile, jobs=jobs, **options)
    assert found.scores().status.tolist() == ["failed", "ok"]
    assert message in found.scores().error[0]
    assert found.summary()["rank"].tolist() == [2, 1]
    monkeypatch.delenv("FRAGILE")
    assert set(study(Fragile, retry_failed=True, **options).scores().status) == {"ok"}


def test_the_report_has_verdicts_ranks_and_names_as_text(tmp_path):
    label, tables = "<b>=mine_1 & 50%", ["minibench/mnist1d", "nasbench-graph/proteins"]
    rivals = [nas.PredictorSpec(First, sign=0, label=label), "graph-ensemble:trees=2"]
    found = study(rivals, tables, sizes=[16, 600], seeds=1, skip_unmet=True, test_size=200)
    assert found.ranks()["size"].tolist() == [16] * 3
    found = study(rivals[:1], tables, sizes=[4, 8], seeds=12, test_size=100)
    compared = found.comparisons(focus="parameters").query("predictor == 'parameters'")
    assert compared.verdict.tolist()[:2] == ["better"] * 2
    assert compared["size"].tolist() == [4, 8, 4, 8]
    page = found.report(out=tmp_path).read_text()
    assert "&lt;b&gt;=mine_1" in page
    assert label not in page
    assert r"mine\_1 \& 50\%" in (tmp_path / "paper/results.tex").read_text()
    assert {"labels-1.pdf", "ranks-8.pdf", "scores.csv"} <= {
        p.name for p in tmp_path.glob("paper/*")
    }
    lines = found.plot("top_spearman", benchmark=tables[0]).get_lines()
    assert lines[0].get_ydata().tolist() == found.summary("top_spearman")["mean"][[0, 2]].tolist()


def test_the_paragraph_for_a_paper_admits_tuning_failures_and_the_focus(tmp_path):
    class Tuned(First):
        tuned_on = ("toy",)

        def fit(self, architectures, losses):
            self.shift = 1 / (len(architectures) - 4)

    study(Tuned).report(out=tmp_path, focus="Tuned")
    paragraph = (tmp_path / "paper/setup.txt").read_text()
    assert "Tuned was tuned on toy, which favours it there" in paragraph
    assert "3 runs failed, of Tuned" in paragraph
    assert "Tuned is compared with each rival" in paragraph


def test_the_commands_run_extend_and_report(naslib, tmp_path):
    words = ("compare-predictors", "-p", "gp", "-b", "minibench/mnist1d", "--out", tmp_path)
    assert naslib(*words, "--size", 8, "--seeds", 1, "--no-report").status == 0
    done = naslib(*words, "--size", 8, "--size", 16, "--seeds", 2, "--no-report")
    assert (done.status, "2 seeds, 8 and 16 labels" in done.out) == (0, True)
    assert naslib("status", tmp_path).out.endswith(": done\n8 of 8 runs\n")
    assert "Spearman's rho" in naslib("report", tmp_path, "--score", "spearman").out
    assert (tmp_path / "report.html").is_file()
    assert naslib("report", tmp_path, "--drop", "gp").status == 2
    assert "graph-ensemble" in naslib("list", "predictors").out


def test_a_study_says_when_its_seeds_are_too_few_for_a_verdict():
    rivals = [First, nas.PredictorSpec(First, label="other", sign=-1)]
    assert "With 3 seeds no difference can be shown" in " ".join(str(study(rivals)).split())
    assert "can be shown" not in " ".join(str(study(rivals, seeds=12)).split())
