import re

import numpy as np
import pytest

import naslib_core as nas
from toy_search import SPACE, accuracy, opened, search, train


def test_the_status_of_a_running_search_has_its_best_and_its_pending_trial(tmp_path, naslib):
    shown = []

    def watched(trial):
        shown.append(naslib("status", tmp_path).out)
        return {"value": trial.id / 10, "memory": 7}

    found = search(tmp_path, 3, watched, limits={"memory": 8})
    assert f"search {tmp_path}: running" in shown[2]
    assert "maximises value, with memory at most 8" in shown[2]
    assert "spent 2 of 3 evaluations on 3 trials (2 ok, 1 pending)" in shown[2]
    assert f"best: 0.2, memory 7, in {tmp_path}/trials/2" in shown[2]
    assert "pending: trial 3, asked" in shown[2]
    assert naslib("status", tmp_path).out == f"{found}\n"
    assert f"search {tmp_path}: done\n" in str(found)
    assert "holds no search" in naslib("status", tmp_path / "trials").err


def test_the_status_of_a_study_has_the_progress_of_its_live_run(tmp_path, naslib):
    shown, seen = [], []

    def watched(trial):
        if len(seen) == 5:
            shown.append(naslib("status", tmp_path).out)
        seen.append((trial.stop, train(trial), trial.stop - trial.start))
        return seen[-1][1]

    mine = nas.from_training(watched, SPACE, maximize=True, epochs=2)
    options = {"budget": nas.Budget(evaluations=5), "baselines": False, "progress": False}
    nas.compare("asha:eta=2", mine, seeds=2, out=tmp_path, **options)
    assert f"study {tmp_path}: running\n0 of 2 runs, each with 5 evaluations" in shown[0]
    assert sum(paid for *_, paid in seen[:5]) < sum(stop for stop, *_ in seen[:5])
    assert f"seed 1: 5 trainings, {sum(paid for *_, paid in seen[:5]) / 2} eval" in shown[0]
    assert f"best {max(seen[:5])[1]:.6g}" in shown[0]
    after = naslib("status", tmp_path).out
    assert after.endswith(
        "done\n2 of 2 runs, each with 5 evaluations\nasha:eta=2 on mine: 2 of 2 runs\n"
    )


def test_importance_finds_the_shares_of_an_additive_result(tmp_path):
    space = {name: nas.Float(0, 1) for name in ("large", "small", "idle")}
    space["blocks"] = nas.Repeat({"op": ["a", "b"]}, 1, 2)

    def additive(trial):  # its variance is 4 parts to 1
        return 2 * trial.config["large"] + trial.config["small"]

    found = search(tmp_path, 120, additive, space, method="random-search").importance()
    assert list(found.setting[:2]) == ["large", "small"]
    assert list(found.importance) == pytest.approx([0.8, 0.2, 0, 0], abs=0.12)


def test_a_report_does_not_explain_noise(tmp_path):
    rng = np.random.default_rng(0)
    found = search(tmp_path, 40, lambda trial: rng.normal(), method="random-search")
    assert "too little to tell which settings mattered" in found.report().read_text()
    with pytest.warns(UserWarning, match="too little to tell"):
        found.importance()


def test_the_report_has_every_part_and_keeps_the_users_text_as_text(tmp_path):
    space = SPACE | {"<b>$kind": ["<script>a", "$b_"]}

    def costly(trial):
        if trial.id == 2:
            raise MemoryError("<i>too large")
        return {"value": train(trial), "<u>size": trial.config["width"]}

    options = {"method": "asha:eta=2", "epochs": 2, "objectives": ["<u>size"]}
    with pytest.warns(UserWarning, match="failed"):
        found = search(tmp_path, 12, costly, space, failures=MemoryError, **options)
    page = found.report().read_text()
    for part in ("Learning curves", "The trials on the front", "Importance", "&lt;i&gt;too large"):
        assert part in page
    assert f"The best value is {accuracy(found.best.config, 2):.6g} after 2 epochs" in page
    assert not re.search("<(script|b|i|u)>", page)


def test_a_search_without_results_reports(tmp_path, naslib):
    found = opened(tmp_path)
    assert (len(found.trials()), len(found.front()), len(found.importance())) == (0, 0, 0)
    found.tell(found.ask().id, None)
    assert naslib("report", tmp_path, "--focus", "x").status == 2
    assert naslib("report", tmp_path).status == 0
    assert "No training has a result" in (tmp_path / "report.html").read_text()
