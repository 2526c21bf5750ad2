"""Side tables: further measures, and zero-cost scores that are read and charged."""

import math

import numpy as np
import pytest

import naslib_core as nas
from tiny_live import needle
from toy_tables import run, scripted, toy_table

CELLS = list(toy_table().space.architectures())[::-1]


def joined(factor=1.0):
    table, sizes = toy_table(), np.array([float(sum(cell)) for cell in CELLS])
    table.join(nas.SideTable("phone", CELLS[8:], measures={"latency/phone": factor * sizes[8:]}))
    scores = {"size": np.where(sizes == 9, np.nan, sizes)}
    table.join(nas.SideTable("scores", CELLS, scores=scores, score_epochs=0.5625))
    return table


def test_a_side_table_is_joined_by_architecture_and_leaves_the_table_as_it_was(tmp_path):
    table = joined()
    column = table.columns["latency/phone"]
    assert [column[table.space.row(cell)] for cell in CELLS[8:]] == list(map(sum, CELLS[8:]))
    assert np.isnan(column).sum() == 8
    assert table.fingerprint == toy_table().fingerprint
    assert nas.read_table(nas.write_table(table, tmp_path / "t.arrow")).measures == (
        "parameters",
        "latency",
    )
    assert joined(2).side_tables[0].fingerprint != table.side_tables[0].fingerprint


def test_a_study_keeps_only_the_side_tables_that_it_uses(tmp_path):
    run("graph-bo", toy_table(), evaluations=14, out=tmp_path)
    extended = run("graph-bo", joined(), seeds=2, evaluations=14, out=tmp_path)
    assert extended.trials().equals(run("graph-bo", seeds=2, evaluations=14).trials())
    assert extended._study.manifest.benchmarks[0].side_tables == ()


def test_runs_on_another_edition_of_a_side_table_are_not_mixed(tmp_path):
    options = {"objectives": ["latency/phone"]}
    first = run("random-search", joined(), out=tmp_path, **options)
    with pytest.raises(nas.InputError, match="phone has another fingerprint"):
        run("tpe", joined(2), out=tmp_path, **options)
    with pytest.raises(nas.InputError, match="phone has another fingerprint"):
        first.merge(run("tpe", joined(2), **options))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"architectures": CELLS, "measures": {"a": [1.0]}}, "a value for every one"),
        ({"architectures": CELLS[:1] * 2, "measures": {"a": [1, 2]}}, "an architecture twice"),
        ({"architectures": CELLS[:1], "measures": {"latency": [1]}}, "'latency' already"),
        ({"architectures": CELLS[:1], "scores": {"a": [1]}}, "what a score costs"),
        ({"architectures": CELLS[:1], "scores": {"a": [1]}, "score_epochs": 1}, "scores of 63"),
    ],
)
def test_a_side_table_that_cannot_apply_is_refused(arguments, message):
    with pytest.raises(nas.InputError, match=message):
        toy_table().join(nas.SideTable("side", **arguments))


def test_a_recorded_score_is_charged_each_time_and_needs_no_trainer():
    def script(self):
        assert self.problem.trainer is None
        assert self.problem.zero_cost("size", (3, 3, 3)) == -math.inf
        assert [self.problem.zero_cost("size", (1, 2, 0)) for _ in range(3)] == [3, 3, 3]
        yield nas.Trial((0, 0, 0))

    method = scripted(script)
    method.needs = ("zero-cost:size",)
    assert run(method, joined()).final()["evaluations"].tolist() == [1 + 4 * 0.5625 / 9]


def test_an_undeclared_score_fails_the_run_and_says_what_to_declare():
    def peek(problem, evaluate):
        problem.zero_cost("size", (0, 0, 0))

    assert "needs = ('zero-cost:size',)" in run(peek, joined()).final()["error"][0]


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_zero_cost_method_stops_scoring_within_its_budget(jobs):
    [whole] = run("zero-cost:score=size", joined(), jobs=jobs).final().itertuples()
    assert (sum(joined().space.parse(whole.architecture)), whole.evaluations) == (8, 4)
    assert 0.5 < run("zero-cost:score=size", joined(), evaluations=1).final()["evaluations"][0] <= 1


def test_a_score_is_computed_where_it_is_not_recorded_and_the_two_are_never_mixed(tmp_path):
    def table(*scores):
        live = needle()
        cells = list(live.space.architectures())
        values = nas.Recording([live.final_fidelity], np.ones((len(cells), 1, 1)))
        made = nas.Table("tiny", live.space, cells, [values], metric=live.metric)
        made.open_pipeline = needle
        if scores:
            columns = {name: np.arange(len(cells)) for name in scores}
            made.join(nas.SideTable("scores", cells, scores=columns, score_epochs=1e-3))
        return made

    methods = ["zero-cost:samples=3", "zero-cost:samples=3,score=snip"]
    results = run(methods, table("snip"))
    assert (results.final()["evaluations"] > 0).all()
    text = results.report(out=tmp_path / "paper").read_text()
    assert "used computed values of synflow" in text
    assert "used recorded values of snip" in text
    run(methods[1], table(), out=tmp_path / "study")
    with pytest.raises(nas.InputError, match="computed in one, and read from scores"):
        run(methods[1], table("snip"), seeds=2, out=tmp_path / "study")


def test_an_unknown_score_is_refused_before_any_run():
    with pytest.raises(nas.InputError, match="no trainer to compute it; did you mean 'size'"):
        run("zero-cost:score=siez", joined())
