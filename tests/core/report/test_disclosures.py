"""The record claims no more than is known, and says what each method used."""

from pathlib import Path

import numpy as np
import pytest

import naslib_core as nas
from made_up_studies import Climb, Ladder, study, table
from naslib_core.report import setup

# Stored by 0.1.0: graph-bo with 2 workers, on a made-up table that is named as one of those it was
# tuned on, and in which every other architecture has no result.
OLD = Path(__file__).parents[2] / "release" / "format-1" / "graph-bo"


def practice(results, number):
    return results.checklist().set_index("number").loc[number]


def paragraph(results):
    return setup.paragraph(results._analysis)


def printed(results):
    return " ".join(str(results).split())


def smallest_of_two(problem, evaluate):
    while True:
        drawn = [problem.space.sample(problem.rng) for _ in range(2)]
        evaluate(min(drawn, key=lambda each: problem.measures(each)["parameters"]))


def test_each_methods_fidelities_and_free_measures_are_named():
    results = study([Ladder, smallest_of_two], seeds=2, budget=nas.Budget(evaluations=6))
    folder = results.report().parent
    for text in ((folder / name).read_text() for name in ("paper/setup.txt", "report.html")):
        # Ladder pays 2/4 + 3 * 2/4 for its first five trials, which leaves four whole ones.
        assert "Ladder made 2 of its 9 trials at 1 epoch, 3 at 2 and 4 at 4" in text
        assert "smallest_of_two and random-search made every trial at 4 epochs" in text
        assert "smallest_of_two read parameters for free. No other method read" in text


def test_graph_bo_is_not_held_out_where_it_was_tuned():
    options = {"seeds": 1, "budget": nas.Budget(evaluations=2), "baselines": False}
    tuned, other = (study(["graph-bo"], [table(n)], **options) for n in ("nas-hpo/protein", "new"))
    assert (practice(tuned, 12).status, practice(other, 12).status) == ("not met", "met")
    assert "graph-bo on nas-hpo/protein are therefore not held out" in paragraph(tuned)
    assert "with 1,400,000 evaluations" in paragraph(other)


def test_a_method_that_wraps_another_keeps_the_cost_of_its_own_tuning():
    class Wrapper(Ladder):
        tuning_evaluations = 500

        class Config(nas.Config):
            inner: nas.Method = nas.Method("random-search")

    assert "Wrapper were tuned with 500 evaluations" in paragraph(study([Wrapper], seeds=1))


def test_graph_bos_tuning_is_disclosed_in_a_study_that_did_not_record_it():
    results = nas.load(OLD).rename({"graph-bo": "Ours"})
    assert practice(results, 12).status == "not met"
    assert "Ours was tuned on nas-hpo/protein, which favours it there" in printed(results)
    assert "with 770,000 evaluations" in paragraph(results)
    assert "Which measures the methods read for free was not recorded" in paragraph(results)


def test_a_study_whose_started_work_went_uncharged_says_so():
    old, new, words = nas.load(OLD), study(seeds=2, workers=2), "trials started past the budget"
    assert words in printed(old)
    assert words in paragraph(old)
    assert (practice(old, 6).status, practice(new, 6).status) == ("not met", "met")
    assert words not in printed(new) + paragraph(new)


def peek(problem, evaluate):
    nas.get_benchmark("nasbench-graph/proteins")
    evaluate(problem.space.sample(problem.rng))


def test_a_method_that_opened_a_benchmark_is_not_cleared_of_seeing_test_values():
    results = study([Climb, peek], seeds=2)
    found = practice(results, 6)
    assert found.status == "not met"
    assert "no method" not in found.evidence
    for text in (found.evidence, printed(results), paragraph(results)):
        assert "peek opened a benchmark in 2 runs" in text
        assert "Climb opened" not in text


def test_a_study_that_did_not_record_openings_clears_nobody():
    assert practice(nas.load(OLD.parent / "study"), 6).status == "author"


def test_an_answer_without_a_score_is_a_failed_run_in_an_old_study():
    results = nas.load(OLD)
    runs = results.final()
    failed = runs["status"] == "failed"
    assert failed.any()
    assert failed.equals(runs["test"].isna())
    assert failed.equals(runs["error"].notna())
    assert results.summary()["failed"].sum() == failed.sum()


def test_an_answer_without_a_score_fails_in_the_frame_the_warning_and_the_exit(naslib, tmp_path):
    whole = table()
    recording = nas.Recording((4,), whole.final.valid[:, :, -1:], test=np.full((64, 3, 1), np.nan))
    recording.test[0] = 80.0
    rows = np.array(list(whole.space.architectures()))
    partly = nas.Table("partly", whole.space, rows, [recording], metric=whole.metric)
    with pytest.warns(UserWarning, match="^3 of 3 runs failed"):
        results = study(["random-sampling"], [partly], seeds=3, baselines=False)
    assert set(results.final()["status"]) == {"failed"}
    assert set(results.final()["error"]) == {"its last incumbent has no test score"}
    assert "all failed" in str(results)

    nas.write_table(partly, tmp_path / "partly.arrow")
    call = ["compare", "-m", "random-sampling", "-b", tmp_path / "partly.arrow", "--seeds", 3]
    call += ["--evaluations", 2, "--no-baselines", "--no-report", "--out", tmp_path / "out"]
    for more, calls in (((), 1), ((), 1), (("--retry-failed",), 2)):
        ended = naslib(*call, *more)
        assert ended.status == 1
        assert len(nas.load(tmp_path / "out")._study.manifest.invocations) == calls
