"""Tuning and ablation, from Python and from the command line."""

import json

import numpy as np
import pandas as pd
import pydantic
import pytest

import naslib_core as nas
from naslib_core.store.tuning import read_tuning
from naslib_core.study import arguments
from toy_tables import run, toy_table

QUIET = {"budget": nas.Budget(evaluations=4), "progress": False}
TABLE = "nasbench-graph/proteins"


def ramp(*, maximize=True, name="ramp", shift=0.0):
    """Validation is a + b / 10 + c / 100, plus the shift. Test is the reverse."""
    space = nas.GraphSpace.from_choices({"a": range(4), "b": range(4), "c": range(4)})
    cells = list(space.architectures())
    valid = (np.array(cells) @ [1, 0.1, 0.01] + shift)[:, None, None]
    recording = nas.Recording((1,), valid, test=-valid, seconds=np.full((64, 1), 10.0))
    return nas.Table(name, space, cells, [recording], metric=nas.Metric("x", maximize=maximize))


class Dial(nas.Optimizer):
    """Sets the first two choices by its settings, and draws the third."""

    class Config(nas.Config):
        a: int = nas.component(nas.tunable(2, low=0, high=3), off=0)
        b: int = nas.component(0, off=3)
        idle: bool = nas.component(True, off=False)
        crash: bool = False

        @pydantic.model_validator(mode="after")
        def _not_both(self):
            if (self.a, self.b) == (3, 1):
                raise ValueError("a=3 excludes b=1")
            return self

    def ask(self):
        if self.config.crash:
            raise RuntimeError("it broke")
        return nas.Trial((self.config.a, self.config.b, int(self.rng.integers(4))))


@pytest.mark.parametrize(("maximize", "chosen"), [(True, 3), (False, 0)])
def test_tuning_chooses_by_validation_and_counts_all_that_it_cost(tmp_path, maximize, chosen):
    table = ramp(maximize=maximize)
    tuning = nas.tune(Dial, table, seeds=3, out=tmp_path, **QUIET)
    fields = json.loads((tmp_path / "tuning.json").read_text())
    assert fields.pop("cpu_seconds") == pytest.approx(tuning.results.final().overhead_seconds.sum())
    assert "3 random configurations" in fields.pop("procedure")
    assert fields == {
        "method": f"Dial:a={chosen}",
        "optimizer": "Dial",
        "settings": {"a": chosen, "b": 0, "idle": True, "crash": False},
        "ranges": {"a": "0 to 3"},
        "benchmarks": ["ramp"],
        "fingerprints": [table.fingerprint],
        "seeds": 3,
        "configurations": 4,
        "evaluations": 4 * 3 * (4 + 1),
        "train_seconds": 4 * 3 * (4 + 1) * 10,
    }
    assert tuning.ranking.mean_rank.tolist() == [1, 2, 3, 4]
    assert read_tuning(tmp_path) == read_tuning(tuning.path) == tuning.record


def test_more_configurations_extend_a_tuning(tmp_path):
    few, more = (
        nas.tune("tpe", ramp(), seeds=2, configurations=count, out=tmp_path, **QUIET)
        for count in (3, 5)
    )
    assert set(few.ranking.method) < set(more.ranking.method)
    assert len(more.results.final()) == 10


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("random-search", "declares no setting with tunable"),
        (nas.Method(Dial, a=1), "a are all given"),
        (nas.Method(Dial, crash=True), "every run failed: RuntimeError: it broke"),
    ],
)
def test_a_tuning_that_cannot_choose_says_why(tmp_path, method, message):
    with pytest.raises(nas.InputError, match=message):
        nas.tune(method, ramp(), seeds=2, out=tmp_path, **QUIET)
    assert not (tmp_path / "tuning.json").exists()


def practice(results, number):
    return results.checklist().iloc[number - 1].tolist()


def test_a_later_study_takes_the_record_and_flags_the_same_benchmark(naslib, tmp_path):
    budget = ("--seeds", 2, "--evaluations", 15, "--configurations", 4, "--no-progress")
    status, out, _ = naslib("tune", "tpe:initial=3", "-b", TABLE, "--out", tmp_path, *budget)
    record = read_tuning(tmp_path)
    assert status == 0
    assert f"Chosen: {record.method}" in out
    assert (record.settings["initial"], record.train_seconds) == (3, None)
    assert nas.Method(record.method).settings == record.settings
    assert "not met" in practice(run(record.method, TABLE, tuning=[tmp_path]), 12)
    assert "met" in practice(run(record.method, tuning=[tmp_path]), 12)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"{", "Invalid JSON"),
        (b"\xff\xfe", "not UTF-8"),
        (b'{"method": "tpe"}', "'optimizer' is required"),
        (b"[" * 100_000, "Invalid JSON"),
        (b" " * 1_000_001, "over the limit"),
    ],
    ids=range(6),
)
def test_a_bad_record_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "tuning.json").write_bytes(content)
    with pytest.raises(nas.InputError, match=message):
        read_tuning(tmp_path)


def test_each_components_effect_is_exact_where_the_seeds_pair():
    ablation = nas.ablate(Dial, [ramp(), ramp(maximize=False, name="down")], seeds=12, **QUIET)
    effects = ablation.effects
    assert effects.change.tolist() == ["a: 2 to 0", "b: 0 to 3", "idle: true to false"] * 2
    for column in ("difference", "low", "high"):
        np.testing.assert_allclose(effects[column], [2, -0.3, 0] * 2, atol=1e-9)
    verdicts = ["better", "worse", "no evidence", "worse", "better", "no evidence"]
    assert effects.verdict.tolist() == verdicts
    assert effects.p_holm[0] == pytest.approx(6 * 2 / 2**12)
    assert "met" in practice(ablation.results, 5)


def test_a_walk_goes_round_refused_settings_and_its_effects_add_up():
    start, end = nas.Method(Dial, b=1), nas.Method(Dial, a=3, b=2, label="goal")
    effects = nas.ablate(start, ramp(), to=end, seeds=3, **QUIET).effects
    assert effects.change.tolist() == ["b: 1 to 2", "a: 2 to 3"]
    assert (effects.before[0], effects.after[0], effects.after[1]) == (
        start.label,
        effects.before[1],
        "goal",
    )
    assert effects.difference.sum() == pytest.approx(-1.1)


def test_a_walk_between_two_optimizers_ends_with_the_rest():
    effects = nas.ablate("hyperband", toy_table(), to="asha", seeds=2, **QUIET).effects
    assert effects.change.tolist() == ["eta: 3 to 4", "the rest of asha"]


def test_failed_runs_and_a_single_seed_give_plain_statements(tmp_path):
    method, table = nas.Method(Dial, crash=True), ramp(name="=1+1 $a_b$")
    ablation = nas.ablate(method, table, to=Dial, seeds=1, out=tmp_path, **QUIET)
    text = str(ablation)
    assert "nan" not in text.lower()
    assert "(1 run failed)" in text
    assert "No verdict is possible with fewer than 6 seeds" in text
    assert pd.read_csv(tmp_path / "ablation.csv").benchmark[0] == "'=1+1 $a_b$"


def test_a_pipeline_is_varied_through_its_name(monkeypatch):
    def opened(name):
        return ramp(name=name, shift=float(name.partition("shift=")[2] or 0))

    monkeypatch.setattr(arguments, "get_benchmark", opened)
    ablation = nas.ablate(Dial, "ramp", vary={"shift": [5, -5]}, seeds=10, **QUIET)
    assert ablation.effects.after.tolist() == ["ramp:shift=5", "ramp:shift=-5"]
    np.testing.assert_allclose(ablation.effects.difference, [-5, 5], atol=0.02)
    assert (ablation.effects.low < ablation.effects.high).all()
    assert "share no noise" in str(ablation)
    with pytest.raises(nas.InputError, match="shift=0 is what ramp has already"):
        nas.ablate(Dial, "ramp", vary={"shift": 0}, seeds=10, **QUIET)


def test_the_command_prints_the_effects_and_writes_the_plot(naslib, tmp_path):
    budget = ("--seeds", 20, "--evaluations", 60, "--no-report", "--no-progress")
    status, out, _ = naslib("ablate", "local-search", "-b", TABLE, "--out", tmp_path, *budget)
    assert status == 0
    assert "restarts: true to false" in out
    assert (tmp_path / "ablation.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "ablation.pdf").read_bytes().startswith(b"%PDF")
    assert len(nas.load(tmp_path).final()) == 4 * 20


def test_the_commands_report_judges_the_effects_as_was_asked(naslib, tmp_path):
    words = ("local-search", "-b", TABLE, "--seeds", 8, "--evaluations", 5, "--no-baselines")
    assert naslib("ablate", *words, "--margin", 10, "--out", tmp_path).status == 0
    printed, reported = (pd.read_csv(tmp_path / f) for f in ("ablation.csv", "paper/effects.csv"))
    assert set(printed["verdict"]) == set(reported["verdict"]) == {"equivalent"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["random-search"], "nothing to switch off"),
        (["tpe", "--to", "tpe:gamma=0.1"], "are the same"),
        (["tpe", "--to", "random-search"], "differ in no shared setting"),
        (["tpe", "--vary", "epochs"], "write KEY=VALUE"),
        (["tpe", "--vary", "epochs=1,2"], "repeat it for each value"),
        (["tpe", "--vary", "epochs=2"], "does not take the settings"),
        (["tpe", "--vary", "epochs=2", "--to", "tpe:gamma=0.2"], "give one"),
    ],
)
def test_a_wrong_ablation_is_refused_before_anything_is_written(naslib, tmp_path, words, message):
    budget = ("--seeds", 2, "--evaluations", 5)
    status, _, err = naslib("ablate", *words, "-b", TABLE, "--out", tmp_path / "new", *budget)
    assert status == 2
    assert message in " ".join(err.split())
    assert not (tmp_path / "new").exists()
