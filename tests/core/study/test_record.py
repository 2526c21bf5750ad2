"""A method leaves its rivals alone, and the record claims only what is so."""

import contextlib
import math
import types

import numpy as np
import pytest

import naslib_core as nas
from toy_tables import run, scripted, toy_table

TABLE = "nasbench-graph/proteins"
SPACE = {"a": range(40), "b": range(40)}


@pytest.mark.parametrize(
    "meddle",
    [
        lambda space: np.random.default_rng(0).shuffle(space.rows),
        lambda space: setattr(space, "sample", lambda rng: (0, 0, 0)),
    ],
)
def test_a_method_cannot_change_its_rivals_space(meddle):
    def script(self):
        with contextlib.suppress(ValueError):
            meddle(self.space)
        yield nas.Trial((1, 1, 1))

    beside = run([scripted(script), "random-search"], seeds=3).trials("random-search")
    assert beside.equals(run("random-search", seeds=3).trials())


@pytest.mark.parametrize("live", [False, True])
def test_a_method_cannot_rewrite_the_front_through_its_observations(live):
    def method(rewrites):
        def script(self):
            while True:
                seen = yield nas.Trial(self.space.sample(self.rng))
                with contextlib.suppress(TypeError):
                    seen.measures["latency"] = 0.0 if rewrites else seen.measures["latency"]

        return scripted(script)

    def benchmark():
        def train(architecture, fidelity, seed):
            return nas.Outcome(sum(architecture), measures={"latency": architecture[0]})

        options = {"maximize": True, "measures": ["latency"]}
        return nas.from_function(SPACE, train, **options) if live else toy_table()

    honest, rewritten = (
        run(method(rewrites), benchmark(), evaluations=30, objectives=["latency"]).front()
        for rewrites in (False, True)
    )
    assert honest.latency.max() > 0
    assert rewritten.equals(honest)


@pytest.mark.parametrize(
    ("memory", "remember"),
    [
        ({"runs": {"seen": {}}}, lambda memory, found: memory["runs"]["seen"].update({found: 1})),
        (types.SimpleNamespace(best=None), lambda memory, found: setattr(memory, "best", found)),
        ([np.zeros(3)], lambda memory, found: np.add(memory[0], found, out=memory[0])),
    ],
)
def test_state_in_a_nested_value_or_an_object_is_warned_of(memory, remember):
    class Remembers(nas.Optimizer):
        kept = memory

        def ask(self):
            remember(self.kept, found := self.space.sample(self.rng))
            return nas.Trial(found)

    with pytest.warns(UserWarning, match="which all of its runs share"):
        run(Remembers, seeds=2)


class Peeks(nas.Optimizer):
    def ask(self):
        table = nas.get_benchmark(TABLE)
        candidates = [self.space.sample(self.rng) for _ in range(5)]
        return nas.Trial(max(candidates, key=lambda found: table.score(found, 1).test))


def holding(table):
    class Holds(nas.Optimizer):
        def ask(self):
            candidates = [self.space.sample(self.rng) for _ in range(5)]
            return nas.Trial(max(candidates, key=lambda found: table.score(found, 1).test))

    return Holds


@pytest.mark.parametrize("opens", [True, False])
def test_a_method_with_a_benchmark_in_reach_is_named_in_the_checklist(tmp_path, opens):
    method = Peeks if opens else holding(nas.get_benchmark(TABLE))
    results = run([method, "random-search"], TABLE, seeds=2, evaluations=2, out=tmp_path)
    page = results.report().read_text()
    assert results.checklist().set_index("number").status[6] == "not met"
    assert f"{method.__name__} opened a benchmark in 2 runs" in page
    assert "random-search opened" not in page


class Unscored(nas.Benchmark):
    """Every training succeeds but the final one."""

    name, fingerprint, metric = "unscored", "1", nas.Metric("score")
    space = nas.GraphSpace.from_choices(SPACE)
    schedules = (nas.Schedule(1),)

    def train(self, query):
        return nas.Outcome(float(sum(query.architecture)))

    def score(self, architecture, seed):
        return nas.Score(math.nan, math.nan)


def test_a_run_whose_answer_has_no_score_has_failed(tmp_path):
    with pytest.warns(UserWarning, match="2 of 2 runs failed"):
        final = run("random-search", Unscored(), seeds=2, out=tmp_path).final()
    assert list(final.status) == ["failed"] * 2
    assert "no valid score" in final.error[0]


def test_the_command_fails_where_no_answer_has_a_score(tmp_path, naslib, monkeypatch):
    monkeypatch.setattr(nas.Table, "score", lambda *_: nas.Score(math.nan, math.nan))
    options = ["--seeds", 2, "--evaluations", 2, "--no-report", "--out", tmp_path]
    status, out, _ = naslib("compare", "-m", "local-search", "-b", TABLE, *options)
    assert "all failed" in out
    assert status == 1


@pytest.mark.parametrize("every", [None, True])
def test_final_evaluations_count_each_training_after_the_run(every):
    scored = []

    class Counting(Unscored):
        def score(self, architecture, seed):
            scored.append(architecture)
            return nas.Score(1.0, 1.0)

    if every is not None:
        Counting.scores_every_incumbent = every
    final = run("random-search", Counting(), evaluations=30).final()
    assert final.final_evaluations[0] == len(scored)
    assert every is None or len(scored) > 1


def test_a_rare_constraint_of_a_live_space_is_not_mixed_with_another(tmp_path):
    def benchmark(forbidden):
        space = nas.GraphSpace.from_choices(SPACE, constraints=[lambda values: values != forbidden])
        return nas.from_function(space, lambda a, fidelity, seed: sum(a), maximize=True)

    trials = run("random-search", benchmark(None), evaluations=50, out=tmp_path).trials()
    last = dict(zip("ab", benchmark(None).space.parse(trials.architecture.iloc[-1]), strict=True))
    with pytest.raises(nas.InputError, match=r"constraints have changed|other data"):
        run("random-search", benchmark(last), seeds=2, evaluations=50, out=tmp_path)


def test_a_table_that_was_edited_after_the_study_is_not_bundled(tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text("a,accuracy\n1,0.5\n2,0.6\n3,0.7\n")
    run("random-search", nas.load_table(file, choices=["a"], valid="accuracy"), out=tmp_path / "s")
    file.write_text("a,accuracy\n1,0.5\n2,0.9\n3,0.7\n")
    with pytest.raises(nas.InputError, match=r"mine\.csv has changed since the study"):
        nas.bundle(tmp_path / "s")
    assert not (tmp_path / "s/bundle.zip").exists()
