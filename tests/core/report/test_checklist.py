"""Every practice that the library judges has a study that meets it and one that does not."""

import json
import shlex

import pytest

import naslib_core as nas
from made_up_studies import Climb, Ladder, LastOnly, study, table
from naslib_core.store.tuning import TuningRecord, write_tuning

EVOLUTION = "regularized-evolution"


def item(results, number):
    return results.checklist().set_index("number").loc[number]


def tuning(folder, benchmark, fingerprint="0", population=7):
    record = TuningRecord(
        method=f"{EVOLUTION}:population={population}",
        optimizer=EVOLUTION,
        settings=nas.Method(EVOLUTION, population=population).settings,
        ranges={"population": "5 to 50"},
        procedure="random search",
        benchmarks=(benchmark,),
        fingerprints=(fingerprint,),
        seeds=3,
        configurations=20,
        evaluations=1200,
        train_seconds=None,
        cpu_seconds=2.5,
    )
    return [write_tuning(record, folder)]


class Real(nas.Table):
    kind = "live"


class Loose(Ladder):
    @classmethod
    def replays_with(cls, config):
        return False


class AuthorTuned(Ladder):
    tuned_on = ("toy",)


def exemplary_table(name, **options):
    benchmark = table(name, source="a published release", **options)
    benchmark.origin = {"name": name}
    return benchmark


@pytest.fixture(scope="module")
def exemplary():
    methods = [EVOLUTION, f"{EVOLUTION}:aging=false", f"{EVOLUTION}:tournament=1"]
    return study(methods, [exemplary_table("a"), exemplary_table("b", kind=Real)])


def test_a_careful_study_meets_all_but_the_release_that_only_its_author_can_make(exemplary):
    checklist = exemplary.checklist()
    assert checklist["status"].tolist() == ["met", "met", "author", *["met"] * 11]
    assert checklist["remedy"].tolist() == ["", "", "naslib bundle .", *[""] * 11]


def on_different_benchmarks(folder):
    study([Climb], [table("a")], baselines=False, out=folder)
    return study([Ladder], [table("b", seed=1)], baselines=False, out=folder)


def on_different_machines(folder):
    study(seeds=2, out=folder)
    manifest = json.loads((folder / "study.json").read_text())
    study(seeds=4, out=folder, threads=2)
    extended = json.loads((folder / "study.json").read_text())
    extended["environments"][next(iter(manifest["environments"]))]["libraries"]["numpy"] = "1.0"
    (folder / "study.json").write_text(json.dumps(extended))
    return nas.load(folder)


def unfinished(folder):
    study(out=folder)
    next((folder / "shards").iterdir()).unlink()
    with pytest.warns(UserWarning, match="missing"):
        return nas.load(folder)


def tuned_on_a_renamed_copy(folder):
    record = tuning(folder, "another name", table().fingerprint)
    return study([f"{EVOLUTION}:population=7"], tuning=record)


def with_source(name, **card):
    return study(benchmarks=[exemplary_table("a")], sources=table(name, seed=1, **card), seeds=1)


FAULTS = [
    (1, "neither the pipeline nor a source of toy", lambda _: study()),
    (2, "source of Made could not", lambda _: study([type("Made", (Ladder,), {})])),
    (4, "Climb and Ladder share no benchmark", on_different_benchmarks),
    (5, "switches off no component", lambda _: study()),
    (5, "but not start", lambda _: study([Climb, nas.Method(Climb, greed=0.0)])),
    (6, "saw test data on toy", lambda _: study(benchmarks=[table(searches_on_test=True)])),
    (6, "from leaky are of test data", lambda _: with_source("leaky", searches_on_test=True)),
    (7, "last incumbent", lambda _: study(benchmarks=[table(test="means", kind=LastOnly)])),
    (8, "random-sampling did not run", lambda _: study(["random-search"], baselines=False)),
    (9, "has 3 seeds", lambda _: study(seeds=3)),
    (9, "not 1 to N", lambda _: study(seeds=range(42, 60))),
    (9, "The study lacks", unfinished),
    (10, "0 really trained", lambda _: study()),
    (11, "numpy (1.0 and", on_different_machines),
    (12, "tuned and run on toy", tuned_on_a_renamed_copy),
    (12, "tuned and run on toy", lambda _: study([AuthorTuned])),
    (13, "no times", lambda _: study(benchmarks=[table(timed=False)])),
    (14, "cannot reopen toy", lambda _: study()),
    (14, "cannot reopen made-up", lambda _: with_source("made-up")),
    (14, "trials of Loose", lambda _: study([Loose], [exemplary_table("a")])),
]


@pytest.mark.parametrize(("number", "evidence", "make"), FAULTS)
def test_a_fault_is_named_with_a_remedy(number, evidence, make, tmp_path):
    found = item(make(tmp_path), number)
    assert found["status"] == "not met"
    assert evidence in found["evidence"]
    assert found["remedy"]


def test_a_component_that_is_off_already_need_not_be_varied():
    results = study([f"{EVOLUTION}:aging=false", f"{EVOLUTION}:aging=false,tournament=1"])
    assert item(results, 5)["status"] == "met"


def test_settings_of_unknown_origin_are_for_the_author_until_their_tuning_is_attached(tmp_path):
    method, benchmarks = f"{EVOLUTION}:population=7", [table(timed=False)]
    assert item(study([method]), 12)["status"] == "author"
    other_settings = tuning(tmp_path, "elsewhere", population=8)
    assert item(study([method], tuning=other_settings), 12)["status"] == "author"
    results = study([method], benchmarks, tuning=tuning(tmp_path, "elsewhere"))
    assert item(results, 12)["status"] == "met"
    paragraph = (results.report().parent / "paper" / "setup.txt").read_text()
    for quoted in ("tuned on elsewhere", "5 to 50", "20 configurations", "1,200 evaluations"):
        assert quoted in paragraph


def test_the_commands_given_do_mend_the_study(naslib, tmp_path, monkeypatch):
    folder = tmp_path / "study"
    study([EVOLUTION], ["nasbench-graph/proteins"], seeds=2, baselines=False, out=folder)
    monkeypatch.chdir(folder)
    for number, where in ((8, "."), (9, "."), (5, "../ablation")):
        before = item(nas.load(folder), number)
        assert before["status"] == "not met"
        assert naslib(*shlex.split(before["remedy"])[1:], "--no-report").status == 0
        assert item(nas.load(where), number)["status"] == "met"
