import hashlib
import json
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

import naslib_core as nas
from naslib_benchmarks.surrogate import fit_surrogate, load_surrogate, save_surrogate
from naslib_benchmarks.surrogate.boosters import lightgbm_forest
from naslib_benchmarks.surrogate.features import ChoiceFeatures
from naslib_benchmarks.surrogate.fitting import _network, _scale
from naslib_benchmarks.surrogate.models import Forest, Networks, Tree
from naslib_benchmarks.surrogate.storage import _signature

LOSS = nas.Metric("loss", maximize=False)


def truth(architecture):
    return 1 + 0.2 * sum(architecture[:4]) + 0.3 * (architecture[0] == architecture[5])


def made_up(space, count, *, trainings=3):
    """A table whose noise is 2% of the value, and whose time grows with the first number."""
    rng = np.random.default_rng(0)
    rows = sorted({space.sample(rng) for _ in range(count)})
    means = np.array([truth(a) for a in rows])[:, None, None]
    valid = means * (1 + 0.02 * rng.normal(size=(len(rows), trainings, 1)))
    seconds = np.array([[100.0 * (1 + a[0])] * trainings for a in rows])
    recording = nas.Recording([10], valid, seconds=seconds, test_mean=means.ravel() + 1)
    return nas.Table("made-up", space, rows, [recording], metric=LOSS)


@pytest.fixture(scope="module")
def table():
    return made_up(nas.get_space("nasbench-macro"), 700)


@pytest.fixture(scope="module")
def surrogate(table):
    return fit_surrogate(table, fit_on=500, members=2)


def test_2000_cells_of_nasbench201_rank_the_rest_and_order_methods_as_the_table_does(fetch):
    from scipy.stats import kendalltau

    fetch("nasbench201")
    whole = nas.get_benchmark("nasbench201/cifar10")
    cells = list(whole.space.architectures())
    recording = nas.Recording([200], whole.final.valid, count=whole.final.count)
    table = nas.Table("valid-only", whole.space, cells, [recording], metric=whole.metric)
    fitted = fit_surrogate(table, fit_on=2_000, members=1)
    seen = set(map(tuple, (fitted.trained_on - 1).tolist()))
    rest = [a for a in cells if a not in seen]
    tau = kendalltau(fitted.predict(rest), [whole.score(a).valid for a in rest]).statistic
    assert len(rest) == fitted.validation[0].count == 13_625
    assert fitted.validation[0].kendall_tau == pytest.approx(tau)
    assert tau > 0.8

    budget = nas.Budget(evaluations=150)
    final = nas.compare(
        ["local-search"], [table, fitted], seeds=25, budget=budget, progress=False
    ).final()
    for _, runs in final.groupby("benchmark"):
        order = runs.groupby("method")["valid"].mean().sort_values().index
        assert list(order) == ["random-sampling", "random-search", "local-search"]
    assert final["valid_regret"].min() >= 0


def test_it_learns_results_and_times_beyond_the_table(surrogate, table):
    unseen = [a for a in surrogate.space.architectures() if not table.space.is_valid(a)][::10]
    expected = np.array([truth(a) for a in unseen])
    assert np.abs(surrogate.predict(unseen) - expected).mean() < 0.05
    assert np.abs(surrogate.predict(unseen, target="test") - 1 - expected).mean() < 0.05
    seconds = surrogate.predict(unseen, target="seconds")
    assert seconds == pytest.approx([100 * (1 + a[0]) for a in unseen], rel=0.05)
    assert [surrogate.score(a).valid for a in unseen] == pytest.approx(surrogate.predict(unseen))
    assert surrogate.best.valid == pytest.approx(
        surrogate.predict(list(surrogate.space.architectures())).min()
    )
    assert (surrogate.kind, surrogate.timed) == ("surrogate", True)


def test_held_out_figures_leave_out_the_training_rows_and_reach_the_card(surrogate, table):
    from sklearn.metrics import r2_score

    seen = set(map(tuple, (surrogate.trained_on - 1).tolist()))
    rest = [a for a in table.space.architectures() if a not in seen]
    figures = surrogate.validation[0]
    assert (figures.target, figures.count) == ("valid", table.space.size - 500)
    expected = r2_score([table.score(a).valid for a in rest], surrogate.predict(rest))
    assert figures.r_squared == pytest.approx(expected)
    assert str(figures) in " ".join(surrogate.card.notes)
    assert surrogate.data_fingerprint == table.fingerprint


def test_held_out_results_have_no_effect_on_the_models(table):
    options = {"fit_on": 100, "members": 1, "models": ["trees"]}
    first = fit_surrogate(table, **options)
    rows = list(table.space.architectures())
    seen = set(map(tuple, (first.trained_on - 1).tolist()))
    valid = np.where(np.array([a in seen for a in rows])[:, None, None], table.final.valid, 9.0)
    other = nas.Table("other", table.space, rows, [nas.Recording([10], valid)], metric=LOSS)
    second = fit_surrogate(other, **options)
    np.testing.assert_array_equal(first.predict(rows), second.predict(rows))
    assert first.fingerprint != second.fingerprint
    assert first.fingerprint == fit_surrogate(table, **options).fingerprint
    assert math.isnan(second.score(rows[0]).test)
    assert not second.timed


@pytest.mark.parametrize("architecture", [(0, 0, 1, 0, 0, 1, 0, 0), (2, 1, 2, 2, 0, 1, 0, 0)])
def test_noise_follows_the_repeated_trainings_and_the_draw(surrogate, architecture):
    def ask(draw):
        return surrogate.train(nas.Query(architecture, 10, 10, draw)).value

    values = np.array([ask(draw) for draw in range(2_000)])
    assert values.mean() == pytest.approx(ask(None), abs=0.005)
    assert values.std() == pytest.approx(0.02 * truth(architecture), rel=0.25)
    assert ask(5) == values[5]


def test_diverging_trainings_do_not_let_bad_architectures_look_good(table):
    rows, valid = list(table.space.architectures()), table.final.valid.copy()
    unstable = np.array([a[0] == a[1] == 2 for a in rows])
    valid[unstable, 0] *= np.random.default_rng(0).lognormal(3, 2, (unstable.sum(), 1))
    diverging = nas.Table("diverging", table.space, rows, [nas.Recording([10], valid)], metric=LOSS)
    fitted = fit_surrogate(diverging, members=1, models=["trees"])
    seen = [fitted.train(nas.Query((2,) * 8, 10, 10, draw)).value for draw in range(500)]
    assert min(seen) > np.quantile(valid, 0.25)


def test_values_stay_ordered_and_possible_beyond_the_data():
    scores = np.linspace(-3, 3, 50)
    scale = _scale(scores, np.linspace(0.1, 99.9, 50))
    values = scale(np.linspace(-20, 20, 400))
    assert np.all(np.diff(values) > 0)
    assert 0 < values[0] < values[-1] < 100


@pytest.mark.parametrize("name", ["nasbench-nlp", "nasbench101", "nas-hpo", "darts-rnn"])
def test_any_space_can_be_fitted_saved_and_searched(name, tmp_path):
    fitted = fit_surrogate(
        made_up(nas.get_space(name), 60, trainings=1), members=1, models=["trees"]
    )
    loaded = load_surrogate(save_surrogate(fitted, tmp_path / "model.npz"))
    probe = [loaded.space.sample(np.random.default_rng(seed)) for seed in range(5)]
    np.testing.assert_array_equal(loaded.predict(probe), fitted.predict(probe))
    assert loaded.noise(10).startswith("none")
    budget = nas.Budget(evaluations=10)
    results = nas.compare(["random-search"], [loaded], seeds=1, budget=budget, progress=False)
    assert set(results.final()["status"]) == {"ok"}


def test_a_saved_surrogate_is_the_same_benchmark(surrogate, tmp_path):
    path = save_surrogate(surrogate, tmp_path / "a, b" / "model.npz")
    query = nas.Query((1, 1, 1, 1, 1, 1, 1, 1), 10, 10, 3)
    by_name = nas.get_benchmark(load_surrogate(path).origin["name"])
    for loaded in (load_surrogate(path), by_name, pickle.loads(pickle.dumps(surrogate))):
        assert loaded.train(query) == surrogate.train(query)
        for attribute in ("fingerprint", "data_fingerprint", "version", "card", "validation"):
            assert getattr(loaded, attribute) == getattr(surrogate, attribute)
        assert loaded.best[:2] == surrogate.best[:2]


def test_damaged_newer_and_foreign_files_are_refused(surrogate, tmp_path):
    path = save_surrogate(surrogate, tmp_path / "model.npz")
    with pytest.raises(nas.InputError, match="other choices"):
        load_surrogate(path, space=nas.get_space("nasbench201"))
    whole = path.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes(255 - b for b in whole[middle:][:400]) + whole[middle + 400 :]
    for content in (b"", whole[:middle], flipped, pickle.dumps({})):
        path.write_bytes(content)
        with pytest.raises(nas.InputError, match="damaged"):
            load_surrogate(path)
    np.savez(path, header=np.frombuffer(json.dumps({"format_version": 2}).encode(), np.uint8))
    with pytest.raises(nas.InputError, match="upgrade"):
        load_surrogate(path)


@pytest.mark.parametrize(
    "options",
    [{"fit_on": 5}, {"fit_on": 10**6}, {"fit_on": math.nan}, {"members": 0}, {"models": ["gnn"]}],
)
def test_wrong_settings_are_named(table, options):
    with pytest.raises(nas.InputError, match=next(iter(options))):
        fit_surrogate(table, **options)


def test_failed_architectures_are_fitted_as_the_worst(table):
    rows = list(table.space.architectures())
    fails = np.array([a[7] == 2 for a in rows])
    recording = nas.Recording([10], np.where(fails[:, None, None], np.nan, table.final.valid))
    failing = nas.Table("failing", table.space, rows, [recording], metric=LOSS)
    fitted = fit_surrogate(failing, members=1, models=["trees"])
    predicted = fitted.predict(rows)
    assert np.median(predicted[fails]) > np.quantile(predicted[~fails], 0.95)
    assert any("Failed" in note for note in fitted.card.notes)
    with pytest.raises(nas.InputError, match="another space or metric"):
        fitted.validate(
            nas.Table("t", table.space, rows, [recording], metric=replace(LOSS, unit="%"))
        )


def test_flattened_trees_predict_as_lightgbm_does():
    import lightgbm

    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 5)).astype(np.float32)
    boosters = [
        lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(rows, target), 20)
        for target in (np.sin(rows).sum(axis=1), np.ones(400))
    ]
    forest = Forest.joined([lightgbm_forest(b.model_to_string(), width=5) for b in boosters])
    expected = np.transpose([booster.predict(rows) for booster in boosters])
    np.testing.assert_allclose(forest(rows), expected, atol=1e-12)
    np.testing.assert_allclose(forest(rows[7]), expected[7], atol=1e-12)


def test_networks_undo_the_scaling_of_their_inputs():
    rows = np.random.default_rng(0).integers(0, [2, 50], size=(300, 2)).astype(np.float32)
    targets = rows[:, 0] - rows[:, 1] / 25
    networks = Networks(*[part[None] for part in _network(rows, targets, 0)])
    assert np.abs(networks(rows)[:, 0] - targets).mean() < 0.05


def test_a_tree_with_a_loop_is_refused():
    zeros = np.zeros(2, dtype=int)
    with pytest.raises(nas.InputError, match="loop"):
        Forest.of_trees([Tree(zeros, zeros, zeros, zeros, zeros)], offset=0, width=1)


def test_an_unused_edge_sets_no_feature():
    space = nas.get_space("darts")
    row = ChoiceFeatures(space)(space.sample(np.random.default_rng(0)))
    columns = sum(len(choice.values) for choice in space.choices)
    assert row[:columns].sum() == 8 + 16
    assert row[-14:].reshape(2, 7).sum(axis=1).tolist() == [8, 8]


def test_ranges_and_conditions_are_read_on_their_scales_and_measures_are_kept(tmp_path):
    space = nas.GraphSpace.from_choices(
        {
            "lr": nas.Float(1e-5, 1, log=True),
            "sgd": [False, True],
            "momentum": nas.When({"sgd": True}, nas.Float(0, 1)),
        }
    )
    rng = np.random.default_rng(0)
    rows = sorted({space.sample(rng) for _ in range(500)})
    configs = list(map(space.values, rows))
    losses = [abs(math.log10(c["lr"]) + 3) + c.get("momentum", 0.7) for c in configs]
    recording = nas.Recording([1], np.array(losses)[:, None, None])
    costs = {"latency/cpu": np.array([2.0 + c["sgd"] for c in configs]), "zero": np.zeros(500)}
    table = nas.Table("ranges", space, rows, [recording], metric=LOSS, measures=costs)
    table.fingerprint = "made up"
    fitted = fit_surrogate(table, members=1, measures=["latency/cpu"])
    assert len(fitted.features(rows[0])) < 20
    assert fitted.validation[0].kendall_tau > 0.9
    loaded = load_surrogate(save_surrogate(fitted, tmp_path / "ranges.npz"), space=space)
    new = space.from_values({"lr": 1e-2, "sgd": True, "momentum": 0.5})
    outcome = loaded.train(nas.Query(new, 1, 1, None))
    assert outcome.value == pytest.approx(1.5, abs=0.15)
    assert dict(outcome.measures) == pytest.approx({"latency/cpu": 3}, rel=0.01)
    assert loaded.worst("latency/cpu") == pytest.approx(3, rel=0.01)
    for measure, cause in (("latency", "did you mean 'latency/cpu'"), ("zero", "be positive")):
        with pytest.raises(nas.InputError, match=cause):
            fit_surrogate(table, measures=[measure])


@pytest.mark.parametrize(
    ("name", "choices", "features"),
    [
        ("darts", "998475bf091a8340", "07b92d905156cce72227ea00be75703f"),
        ("nasbench101", "35560d963e78cd47", "e98b68b1a3e6c99638adafe4e594a6f9"),
        ("nas-hpo", "1b968d8798d9e38c", "42b5d15d917089289cc69b352ed7a08c"),
    ],
)
def test_a_model_stored_by_the_first_release_is_given_the_same_columns(name, choices, features):
    space, rng = nas.get_space(name), np.random.default_rng(0)
    rows = np.array(list(map(ChoiceFeatures(space), (space.sample(rng) for _ in range(50)))))
    assert (_signature(space), hashlib.md5(rows.tobytes()).hexdigest()) == (choices, features)
