import math
import shutil

import numpy as np
import pytest

import naslib_core as nas
import naslib_torch as nt
import tiny_live
from toy_search import SPACE, START, accuracy, course, search, train


def test_the_best_is_the_best_trial_with_its_model(tmp_path):
    found = search(tmp_path, 12, method="graph-bo")
    trials, best = found.trials(), found.best
    assert found.done
    assert list(trials.id) == list(range(1, 13))
    assert list(trials.columns[:4]) == ["id", "status", "value", "epochs"]
    assert best.value == trials.value.max() == accuracy(best.config)
    assert best.config["lr"] == trials["config.lr"][best.id - 1]
    assert (best.folder / "model").read_text() == "0 "
    assert search(tmp_path / "low", maximize=False).best.value < best.value
    assert nas.Search(tmp_path).best == best


@pytest.mark.parametrize("method", ["regularized-evolution", "asha", "hyperband", "graph-bo"])
def test_a_search_makes_the_trials_of_a_study(tmp_path, method):
    mine = nas.from_training(train, SPACE, maximize=True, epochs=9)
    budget = nas.Budget(evaluations=9)
    study = nas.compare([method], mine, seeds=[3], budget=budget, baselines=False, progress=False)
    trials = search(tmp_path, 9, method=method, epochs=9, seed=3).trials()
    assert list(trials.value) == list(study.trials().value)
    assert list(trials.epochs) == list(study.trials().fidelity)


def test_a_table_is_searched_by_name_as_a_study_would(tmp_path):
    name, budget = "nasbench-graph/proteins", nas.Budget(evaluations=8)
    options = {"budget": budget, "limits": {"parameters": "q30"}, "progress": False}
    study = nas.compare("local-search", name, seeds=1, baselines=False, **options)
    found = nas.search(name, method="local-search", out=tmp_path, **options)
    assert list(found.trials().value) == list(study.trials().value)
    assert found.best.architecture == study.final().architecture[0]


def paid(trials):
    before = trials.previous.map(dict(zip(trials.id, trials.epochs, strict=True))).fillna(0)
    return (trials.epochs - before).sum()


def test_early_stopping_goes_on_from_checkpoints_and_pays_the_difference(tmp_path):
    seeds = {}

    def noting(trial):
        assert seeds.setdefault(str(trial.config), trial.seed) == trial.seed
        return train(trial)

    trials = search(tmp_path, 8, noting, method="asha:eta=3", epochs=9).trials()
    assert trials.previous.notna().sum() > 5
    assert 72 - 6 < paid(trials) <= 72 < trials.epochs.sum()


def test_without_a_checkpoint_a_trial_starts_anew_and_pays_in_full(tmp_path):
    def forgetful(trial):
        assert (trial.start, trial.previous) == (0, None)
        return accuracy(trial.config, trial.stop)

    trials = search(tmp_path, 12, forgetful, method="asha:eta=3", epochs=9).trials()
    assert set(trials.epochs) == {1, 3, 9}
    assert 108 - 9 < trials.epochs.sum() <= 108


def test_ignoring_the_checkpoint_is_an_error(tmp_path):
    def ignoring(trial):
        (trial.folder / "model").write_text(" ".join(map(str, range(trial.stop))) + " ")
        return accuracy(trial.config, trial.stop)

    with pytest.raises(nas.InputError, match=r"trial\.previous was never read"):
        search(tmp_path, 8, ignoring, method="asha:eta=3", epochs=9)
    assert search(tmp_path, 8, method="asha:eta=3", epochs=9).best.epochs == 9


def test_an_exception_leaves_its_trial_pending_and_the_same_call_goes_on(tmp_path):
    seen = []

    def fragile(trial):
        seen.append((trial.id, trial.seed))
        if len(seen) == 4:
            (trial.folder / "half a model").touch()
            raise KeyError("oops")
        return train(trial)

    with pytest.raises(KeyError, match="oops") as raised:
        search(tmp_path / "a", 10, fragile)
    assert "trial 4" in raised.value.__notes__[0]
    assert [trial.id for trial in nas.Search(tmp_path / "a").pending()] == [4]
    assert course(search(tmp_path / "a", 10, fragile)) == course(search(tmp_path / "b"))
    assert seen[3] == seen[4]
    assert len(seen) == 11


def test_failures_are_charged_and_never_the_best(tmp_path):
    def failing(trial):
        if trial.id == 2:
            raise MemoryError("too large")
        return {3: math.nan, 4: math.inf}.get(trial.id) or train(trial)

    with pytest.warns(UserWarning, match=r"3 of 6 trainings failed \(MemoryError: too large\)"):
        found = search(tmp_path, 6, failing, failures=MemoryError)
    assert list(found.trials().status) == ["ok", "failed", "failed", "failed", "ok", "ok"]
    assert found.best.id in (1, 5, 6)


@pytest.mark.parametrize(("method", "epochs"), [("tpe", 1), ("asha:eta=3", 3)])
def test_a_raised_budget_extends_the_search(tmp_path, method, epochs):
    options = {"method": method, "epochs": epochs}
    for budget in (3.5, 7, 5):
        found = search(tmp_path / "a", budget, **options)
    assert course(found) == course(search(tmp_path / "b", 7, **options))
    with pytest.raises(nas.InputError, match="cannot change its unit"):
        search(tmp_path / "a", budget=nas.Budget(train_seconds=9), **options)


def test_no_training_starts_once_the_seconds_are_used_up(tmp_path):
    def timed(trial):
        return {"value": train(trial), "seconds": 4}

    for limit, count in ((10, 3), (5, 3), (13, 4)):
        found = search(tmp_path / "a", function=timed, budget=nas.Budget(train_seconds=limit))
        assert len(found.trials()) == count
    found = search(tmp_path / "b", budget=nas.Budget(elapsed_seconds=0.05))
    assert found.done
    assert 0 < found.trials().seconds[:-1].sum() < 0.05 or len(found.trials()) == 1


def test_start_from_comes_first_once_and_the_method_builds_on_it(tmp_path):
    options = {"method": "regularized-evolution:population=1,tournament=1", "start_from": [START]}
    search(tmp_path, 2, **options)
    trials = search(tmp_path, 3, **options).trials()
    first, second = (trials.filter(like="config.").iloc[i].dropna().to_dict() for i in (0, 1))
    assert first == {f"config.{name}": value for name, value in START.items()} != second
    assert sum(second[name] == value for name, value in first.items()) == 2


def test_a_limit_is_checked_before_training_and_each_config_is_measured_once(tmp_path):
    measured = []

    def size(config):
        measured.append(str(config))
        return config["width"] * 100

    options = {"measures": {"size": size}, "limits": {"size": 4000}, "method": "random-search"}
    search(tmp_path, 6, **options)
    trials = search(tmp_path, 12, **options).trials()
    assert len(trials) == 12 < len(measured) == len(set(measured))
    assert list(trials["size"]) == list(trials["config.width"] * 100)
    assert trials["size"].max() <= 4000


def test_a_limit_on_what_training_returns_binds_the_best(tmp_path):
    def costly(trial):
        return {"value": np.float32(trial.config["width"]), "memory": trial.config["width"]}

    found = search(tmp_path, 15, costly, limits={"memory": 64}, method="random-search")
    trials = found.trials()
    assert list(trials.status == "infeasible") == list(trials.memory > 64)
    assert found.best.value == trials.value[trials.memory <= 64].max() < trials.value.max()
    with pytest.warns(UserWarning, match="no training met the limits"):
        assert search(tmp_path / "b", 2, costly, limits={"memory": 1}).best is None


def test_the_front_is_what_nothing_beats_and_only_its_folders_are_kept(tmp_path):
    options = {"measures": {"size": lambda config: config["width"]}, "objectives": ["size"]}
    found = search(tmp_path, 30, method="nsga2", keep="best", **options)
    points = {row.id: (-row.value, row.size) for row in found.trials().itertuples()}
    beaten = {
        number
        for number, point in points.items()
        for rival, other in points.items()
        if other[0] <= point[0] and other[1] <= point[1] and (other, rival) < (point, number)
    }
    assert set(found.front().id) == points.keys() - beaten
    assert len(found.front()) > 1
    assert {int(path.name) for path in (tmp_path / "trials").iterdir()} == set(found.front().id)


def test_keeping_only_the_best_changes_no_trial(tmp_path):
    options, most = {"method": "hyperband", "epochs": 9}, []

    def counting(trial):
        most.append(len(list(trial.folder.parent.iterdir())))
        return train(trial)

    found = search(tmp_path / "a", 10, counting, keep="best", **options)
    assert course(found) == course(search(tmp_path / "b", 10, **options))
    assert max(most) < len(most)
    assert list((tmp_path / "a" / "trials").iterdir()) == [found.best.folder]


def test_a_trial_that_the_budget_held_back_starts_anew_if_its_checkpoint_is_gone(tmp_path):
    options = {"method": "asha:eta=3", "epochs": 3, "keep": "best"}
    with pytest.warns(UserWarning, match="only 1 of 3 epochs"):
        search(tmp_path, 1.5, **options)
    shutil.rmtree(tmp_path / "trials")
    trials = search(tmp_path, 2, **options).trials()
    assert list(trials.epochs) == [1, 1, 1, 3]
    assert trials.previous.isna().all()
    assert paid(search(tmp_path, 3, **options).trials()) <= 9


def test_a_method_that_leaves_the_budget_unspent_is_named(tmp_path):
    with pytest.warns(UserWarning, match="no more to propose after 1 trial"):
        found = search(tmp_path, 10, method="random-sampling")
    assert "done, since the method has nothing more" in str(found)


def test_progress_shows_the_best(tmp_path, capsys):
    found = search(tmp_path, 3, progress=True)
    shown = capsys.readouterr().err
    assert "3/3 evaluations" in shown
    assert f"best {found.best.value:.6g}" in shown


def test_a_space_without_choices_gives_the_architecture_as_text(tmp_path):
    space = nas.get_space("growing")
    options = {"measures": {"letters": lambda config: len(config["architecture"])}}
    found = search(tmp_path, 4, lambda trial: len(trial.config["architecture"]), space, **options)
    assert found.best.value == len(found.best.architecture) == found.best.measures["letters"]


def valid_accuracy(folder):
    import torch

    points, labels = tiny_live.crossed(32, 1)
    model = nt.load_model(folder / "model.pt", space=tiny_live.needle_space())
    return 100 * float((model(torch.from_numpy(points)).argmax(1).numpy() == labels).mean())


@pytest.mark.parametrize("method", ["asha:eta=2", "darts", "zero-cost"])
def test_a_live_benchmark_leaves_the_very_model_that_was_best(tmp_path, method):
    options = {"budget": nas.Budget(evaluations=4), "method": method, "progress": False}
    found = nas.search(tiny_live.needle(), out=tmp_path, **options)
    assert found.done
    assert found.best.epochs == 2
    assert valid_accuracy(found.best.folder) == pytest.approx(found.best.value)
    assert course(nas.search(tiny_live.needle(), out=tmp_path, **options)) == course(found)
    with pytest.raises(nas.InputError, match="holds another search: it trains by the benchmark"):
        nas.search(tiny_live.needle(examples=48), out=tmp_path, **options)


def test_children_inherit_weights_as_in_a_study(tmp_path):
    options = {"budget": nas.Budget(evaluations=7), "objectives": ["parameters"]}
    found = nas.search(
        tiny_live.growing(), method="lemonade", out=tmp_path, progress=False, **options
    )
    run = tiny_live.played(
        "lemonade", tiny_live.growing(), evaluations=7, objectives=("parameters",)
    )
    assert any(tiny_live.column(run, "parent"))
    assert list(found.trials().value) == tiny_live.column(run, "value")


def test_a_study_refuses_to_resume_what_left_no_checkpoint():
    def forgetful(trial):
        return accuracy(trial.config, trial.stop)

    def study(**options):
        mine = nas.from_training(forgetful, SPACE, maximize=True, epochs=4, **options)
        budget = nas.Budget(evaluations=6)
        return nas.compare("asha", mine, seeds=1, budget=budget, baselines=False, progress=False)

    assert "give checkpoints=False" in study().final().error[0]
    results = study(checkpoints=False, test=lambda trial: trial.stop)
    assert 20 < results.trials().fidelity.sum() <= 24
    assert results.final().test[0] == 4
