"""Merging, selecting and renaming results, and attaching evidence to them."""

import pandas as pd
import pytest

import naslib_core as nas
from made_up_studies import Climb, Ladder, study, table

EVOLUTION = "regularized-evolution"
QUIET = {"seeds": 6, "budget": nas.Budget(evaluations=8), "progress": False}


def tables():
    return [table("a", timed=False), table("b", seed=1, timed=False)]


def words(results):
    return " ".join(str(results).split())


def item(results, number, **options):
    return results.checklist(**options).set_index("number").loc[number]


def by_run(frame):
    return frame.set_index(["benchmark", "method", "seed"])[["architecture", "test"]].sort_index()


@pytest.fixture(scope="module")
def whole():
    return study([Climb, Ladder], tables(), seeds=8)


def test_studies_run_apart_merge_into_the_study_run_at_once(whole, tmp_path):
    study([Climb], tables(), seeds=8, out=tmp_path / "one")
    study([Ladder], tables(), seeds=5, out=tmp_path / "two")
    rest = study([Ladder], tables(), seeds=range(4, 9))
    merged = nas.load(tmp_path / "one", tmp_path / "two").merge(rest)
    pd.testing.assert_frame_equal(by_run(merged.final()), by_run(whole.final()))
    assert len(merged.trials("Ladder")) == len(whole.trials("Ladder"))
    assert item(merged, 9)["status"] == "met"
    assert merged.path is None


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: study(budget=nas.Budget(evaluations=9), seeds=1), "8 evaluations against 9"),
        (lambda: study(noise="mean", seeds=1), "noise run against mean"),
        (lambda: study(benchmarks=[table("a", seed=5)], seeds=1), "'a' differ in their finger"),
        (lambda: study([nas.Method(Climb, greed=0.1, label="Climb")], seeds=1), "'Climb' differ"),
        (lambda: study([nas.Method(Ladder, label="Climb")], seeds=1), "'Climb' differ"),
    ],
)
def test_unlike_studies_are_not_merged(whole, other, message):
    with pytest.raises(nas.InputError, match=message):
        whole.merge(other())


def test_two_methods_of_one_label_merge_once_one_is_renamed(whole):
    other = study([nas.Method(Climb, greed=0.1, label="Climb")], tables(), seeds=8)
    merged = whole.merge(other.rename({"Climb": "timid"}))
    assert merged.trials("timid")["value"].equals(other.trials("Climb")["value"])
    assert merged.trials("Climb")["value"].equals(whole.trials("Climb")["value"])


def test_a_selection_is_judged_like_a_study_of_its_own_and_says_what_it_leaves_out(whole):
    alone = study([Climb], tables()[1:], seeds=8)
    for part in (
        whole.select(["Climb", "random-sampling", "random-search"], "b"),
        whole.drop("Ladder", benchmarks=["a"]),
    ):
        pd.testing.assert_frame_equal(part.comparisons(), alone.comparisons())
        assert "leaves out the method Ladder; the benchmark a." in words(part)
    assert "leaves out" not in words(whole)
    assert "leaves out" not in words(whole.drop("Ladder").merge(whole))


def test_renaming_changes_names_and_nothing_else(whole):
    names = {"Climb": "Ladder", "Ladder": "Climb", "random-search": "RS", "a": "First"}
    renamed = whole.rename(names)
    pd.testing.assert_frame_equal(renamed.summary(), whole.summary().replace(names))
    assert set(renamed.speedups()["rival"]) == {"RS"}
    assert set(renamed.incumbents("RS", "First")["method"]) == {"RS"}


def test_renaming_does_not_hide_that_a_method_was_tuned_on_a_benchmark():
    class Tuned(Ladder):
        tuned_on = ("toy",)

    renamed = study([Tuned], seeds=2).rename({"toy": "Fresh", "Tuned": "Ours"})
    assert "Ours was tuned and run on Fresh" in item(renamed, 12)["evidence"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.select(["Clim"]), "did you mean 'Climb'"),
        (lambda r: r.select(benchmarks=[]), "leaves no runs"),
        (lambda r: r.drop("a"), "unknown method 'a'"),
        (lambda r: r.rename({"Climb": "Ladder"}), "two methods would be called 'Ladder'"),
        (lambda r: r.rename({"Climb": " "}), "a line of text"),
        (lambda r: r.rename(["Climb"]), "must map old names to new"),
        (lambda r: r.drop("Ladder").rename({"Climb": "Ladder"}), "'Ladder' was left out"),
        (lambda r: r.attach(ablation=r), "varies no pipeline"),
        (lambda r: r.attach(tuning=3), "what tune returned"),
        (lambda r: r.report(out=""), "must name a folder"),
    ],
)
def test_a_wrong_request_is_refused(whole, call, message):
    with pytest.raises(nas.InputError, match=message):
        call(whole)


def test_an_attached_ablation_counts_for_the_method_that_it_varies(whole):
    ablation = nas.ablate(Climb, tables()[0], **QUIET)
    attached = whole.attach(ablation=ablation).rename({"Climb": "Ours"})
    assert item(whole, 5)["status"] == "not met"
    assert "An attached study varies greed and start of Ours" in item(attached, 5)["evidence"]
    assert item(attached, 5, focus="Ladder")["status"] == "author"
    shown = attached._analysis.ablations[0].effects
    pd.testing.assert_frame_equal(shown.loc[:, "split":], ablation.effects.loc[:, "split":])
    with pytest.raises(nas.InputError, match="same code and settings"):
        study([nas.Method(Climb, greed=0.3)], seeds=1).attach(ablation=ablation)


def test_a_tuning_is_evidence_for_a_finished_study_and_for_an_ablation(whole, tmp_path):
    tuning = nas.tune(EVOLUTION, tables()[1], configurations=2, out=tmp_path, **QUIET)
    results = study([tuning.method], tables(), seeds=2)
    assert "tuned and run on b." in item(results.attach(tuning=tuning), 12)["evidence"]
    ablation = nas.ablate(tuning.method, tables()[1], tuning=[tmp_path], **QUIET)
    variants = set(ablation.effects["after"])
    assert all(f"{v} was tuned and run" in item(ablation.results, 12)["evidence"] for v in variants)
    with pytest.raises(nas.InputError, match="which these results do not have"):
        whole.attach(tuning=tmp_path)


def test_the_command_merges_selects_and_renames_and_leaves_the_studies_alone(naslib, tmp_path):
    one, two, out = (tmp_path / name for name in ("one", "two", "out"))
    study([f"{EVOLUTION}:population=4", Ladder], tables(), seeds=8, out=one)
    study([Climb], tables(), seeds=8, out=two)
    nas.ablate(Climb, tables()[0], out=tmp_path / "ablation", **QUIET)
    before = sorted([*one.rglob("*"), *two.rglob("*")])
    flags = ["--drop", "Ladder", "-b", "a", "--focus", "Climb", "--margin", "a=50"]
    flags += ["--rename", f"{EVOLUTION}:population=4=RE", "--rename", "Climb=Ours"]
    flags += ["--ablation", tmp_path / "ablation"]
    assert "give --out" in naslib("report", one, two, *flags).err
    done = naslib("report", one, two, *flags, "--out", out)
    assert done.status == 0
    assert "vs Ours" in done.out
    assert "Ours is equivalent to" in done.out
    paragraph = (out / "paper" / "setup.txt").read_text()
    for fact in ("leaves out the method Ladder", f"RE stands for {EVOLUTION}:pop", "2 studies"):
        assert fact in paragraph
    assert "leaves out the method Ladder" in (out / "report.html").read_text()
    assert "one setting of Ours" in (out / "paper" / "effects.tex").read_text()
    assert sorted([*one.rglob("*"), *two.rglob("*")]) == before


def test_a_report_overwrites_no_file_of_the_users_own_paper(tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper" / "references.bib").write_text("mine")
    with pytest.raises(nas.InputError, match=r"references\.bib is not from a report"):
        study([], [table(timed=False)], seeds=1).report(out=tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]
