"""``from_tensors``: labels, targets, layouts and subsets are read rightly, or refused."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from sklearn.datasets import load_diabetes, load_digits
from sklearn.linear_model import LinearRegression

import naslib_core as nas
import naslib_torch as nt
from toy_training import labelled

X = np.random.default_rng(0).normal(size=(60, 3))
THREE = np.arange(60) % 3
MLP = nas.GraphSpace.from_choices({"width": [4, 32, 256], "depth": [1, 2, 3]})


def thirds(x, y, **options):
    cuts = [0, len(y) * 6 // 10, len(y) * 8 // 10, len(y)]
    rows = (slice(cuts[i], cuts[i + 1]) for i in range(3))
    return nt.from_tensors(*((x[part], y[part]) for part in rows), **options)


def test_tensors_and_datasets_give_the_same_data_standardised_by_the_training_split():
    splits = [labelled(count, seed=count) for count in (30, 10, 12)]
    data = nt.from_tensors(*splits)
    sets = (torch.utils.data.TensorDataset(*map(torch.from_numpy, split)) for split in splits)
    assert nt.from_tensors(*sets).fingerprint == data.fingerprint
    normalised = data.search.task.normalised(data.search.train.inputs)
    assert normalised.mean((0, 2, 3)).tolist() == pytest.approx([0] * 3, abs=1e-5)
    assert normalised.std((0, 2, 3)).tolist() == pytest.approx([1] * 3, abs=1e-5)


def test_slices_of_one_tensor_are_copied_so_that_training_data_hide_no_test_data():
    x, y = torch.randn(12, 3), torch.randn(12)
    data = nt.from_tensors(*((x[i : i + 4], y[i : i + 4]) for i in (0, 4, 8)))
    assert data.search.task.kind == "regression"
    assert data.search.train.inputs.untyped_storage().nbytes() == 4 * 3 * 4
    assert data.search.train.targets.untyped_storage().nbytes() == 4 * 4


NAMES = np.array(["cat", "dog", "eel"])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (THREE, (0, 1, 2)),
        (THREE.astype(np.uint8)[:, None], (0, 1, 2)),
        (NAMES[THREE], tuple(NAMES)),
        (NAMES[THREE].tolist(), tuple(NAMES)),
        (NAMES[THREE].astype("S"), tuple(NAMES)),
        (pd.Series(NAMES[THREE]), tuple(NAMES)),
        (pd.DataFrame({"kind": NAMES[THREE]}), tuple(NAMES)),
        (pd.Series(THREE, dtype="Int64"), (0, 1, 2)),
        (pd.Series(THREE * 500 - 7, dtype="category"), (-7, 493, 993)),
        (THREE > 0, (False, True)),
        (pd.Series(THREE > 0, dtype="boolean"), (False, True)),
        (torch.from_numpy(THREE > 0), (False, True)),
    ],
)
def test_plain_labels_are_classes(labels, classes):
    data = thirds(X, labels)
    task = data.search.task
    assert (task.kind, task.outputs, task.classes) == ("classification", len(classes), classes)
    assert data.test.targets.tolist() == np.minimum(THREE[48:], len(classes) - 1).tolist()


@pytest.mark.parametrize(
    ("targets", "classes"),
    [
        (THREE.astype(float), (0.0, 1.0, 2.0)),
        (THREE + 1, (1, 2, 3)),
        (THREE - 1, (-1, 0, 1)),
        (THREE * 35_000, (0, 35_000, 70_000)),
        (THREE * 10.0 - 10, (-10.0, 0.0, 10.0)),
        (np.eye(3)[THREE], (0, 1, 2)),
        (np.eye(3, dtype=bool)[THREE], (0, 1, 2)),
    ],
)
def test_unclear_targets_are_asked_about_and_then_read_as_told(targets, classes):
    with pytest.raises(nas.InputError, match="task='classification' or task='regression'"):
        thirds(X, targets)
    data = thirds(X, targets, task="classification")
    assert data.search.task.classes == classes
    assert data.test.targets.tolist() == THREE[48:].tolist()
    data = thirds(X, targets, task="regression")
    assert np.array_equal(data.test.targets, targets[48:].reshape(12, -1))


def test_counts_are_never_taken_for_classes():
    for counts in (np.arange(60), np.random.default_rng(0).integers(0, 70_001, 60)):
        with pytest.raises(nas.InputError, match="classes or quantities"):
            thirds(X, counts)


def test_sparse_matrices_frames_and_datasets_of_texts_give_the_same_data():
    class Pairs(torch.utils.data.Dataset):
        def __len__(self):
            return 60

        def __getitem__(self, row):
            return X[row], str(NAMES[THREE[row]])

    plain = nt.from_tensors(*[(X, THREE)] * 3).fingerprint
    sparse = scipy.sparse.csr_array(X), scipy.sparse.csr_array(np.eye(3)[THREE])
    frame = pd.DataFrame(X, dtype=object), pd.Series(NAMES[THREE])
    for split in (sparse, frame, Pairs(), (torch.tensor(X).to_sparse(), THREE)):
        assert nt.from_tensors(*[split] * 3, task="classification").fingerprint == plain


GOOD = pd.DataFrame(np.eye(4)[:, :3], columns=list("abc"), index=[7, 3, 5, 1]), [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        ("folder", {}, "must be a pair"),
        ((np.ones((4, 3)), ["a"] * 4), {}, "make them alike"),
        ((np.ones((4, 3)), [0] * 5), {}, "a row each"),
        ((np.ones((4, 2)), [0] * 4), {}, "make them alike"),
        ((np.ones((4, 3), np.uint8), [0] * 4), {}, "make them alike"),
        ((np.ones((4, 3)), [0.5] * 4), {}, "has the class 0.5"),
        ((np.ones((4, 3)), [-1] * 4), {}, "has the class -1"),
        ((np.full((4, 3), np.nan), [0] * 4), {}, "NaN"),
        ((np.full((4, 3), np.inf), [0] * 4), {}, "infinity"),
        ((np.full((4, 3), 1e300), [0] * 4), {}, "too large"),
        ((np.ma.masked_equal(np.eye(4, 3), 1), [0] * 4), {}, "missing"),
        ((np.ones((4, 3)), ["a", None, "b", "a"]), {}, "missing"),
        ((np.ones((4, 3)), ["a", np.nan, "b", "a"]), {}, "missing"),
        ((np.ones((4, 3)), pd.array([0, 1, None, 1])), {}, "missing"),
        ((np.ones((4, 3), complex), [0] * 4), {}, "real numbers"),
        ((GOOD[0].assign(c="red"), [0] * 4), {}, "text such as 'red'"),
        ((GOOD[0][list("bac")], [0] * 4), {}, "the column 'b'"),
        ((GOOD[0], pd.Series(GOOD[1], [1, 3, 5, 7])), {}, "different orders"),
        (GOOD, {"task": "classes"}, "task='classes' is unknown"),
        (GOOD, {"layout": "NHWC"}, "layout='NHWC' is unknown"),
    ],
)
def test_bad_tensors_are_refused(test, options, message):
    with pytest.raises(nas.InputError, match=message):
        nt.from_tensors(GOOD, GOOD, test, **options)


def test_targets_that_do_not_fit_the_stated_task_are_refused():
    with pytest.raises(nas.InputError, match="cannot take text"):
        thirds(X, NAMES[THREE], task="regression")
    with pytest.raises(nas.InputError, match="not one-hot"):
        thirds(X, X > 0, task="classification")
    with pytest.raises(nas.InputError, match="takes 2 to"):
        thirds(X, THREE * 0)


@pytest.mark.parametrize("width", [16, 256])
def test_a_regression_in_natural_units_comes_near_least_squares(width):
    x, y = load_diabetes(return_X_y=True)
    least = np.mean((LinearRegression().fit(x[:300], y[:300]).predict(x[370:]) - y[370:]) ** 2)
    assert round(least) == 2_467
    data = nt.from_tensors((x[:300], y[:300]), (x[300:370], y[300:370]), (x[370:], y[370:]))
    space = nas.GraphSpace.from_choices(
        {"layers": nas.Repeat({"op": ["relu", "tanh", "linear"]}, 2, 2)}
    )
    benchmark = nt.live_benchmark(space, data, width=width)
    errors = [benchmark.score(network, 1).test for network in space.architectures()]
    assert errors == pytest.approx([least] * 9, rel=0.15)


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e6, 0), (1e-9, 0), (1, 1e10), (1e35, 0), (1e-40, 1e-38)]
)
def test_the_scale_and_offset_of_numbers_change_only_the_unit_of_the_error(scale, offset):
    y = X @ [[1, 0], [-2, 1], [0.5, 3]]
    plain, scaled = (
        nt.live_benchmark(MLP, thirds(X * a + b, y * a + b, task="regression"), epochs=40).score(
            (1, 0), 1
        )
        for a, b in ((1, 0), (scale, offset))
    )
    assert plain.test < 0.1 * y.var()
    assert scaled.test / scale**2 == pytest.approx(plain.test, rel=0.02)


@pytest.mark.parametrize(
    ("shape", "stated", "expected"),
    [
        ((16, 16, 1), None, (1, 16, 16)),
        ((8, 8, 3), None, (3, 8, 8)),
        ((8, 8, 4), None, (4, 8, 8)),
        ((3, 4, 4), None, (3, 4, 4)),
        ((16, 8, 8), None, (16, 8, 8)),
        ((6, 40), None, (6, 40)),
        ((8, 12, 3), "channels-last", (3, 8, 12)),
        ((3, 3, 3), "channels_last", (3, 3, 3)),
        ((40, 1), "channels-last", (1, 40)),
        ((40, 6), "channels-last", (6, 40)),
        ((40, 6), "channels-first", (40, 6)),
        ((8, 8), "no-channels", (1, 8, 8)),
    ],
)
def test_the_layout_is_plain_or_asked_for(shape, stated, expected):
    x, y = labelled(20, shape)
    if stated:
        with pytest.raises(nas.InputError, match="layout='channels-last'"):
            thirds(x, y)
    data = thirds(x, y, layout=stated)
    assert data.search.task.shape == expected
    last = data.search.task.layout == "channels-last"
    by_hand = np.moveaxis(x, -1, 1) if last else x.reshape(20, *expected)
    assert data.fingerprint == thirds(by_hand, y, layout="channels-first").fingerprint


def test_rows_of_samples_may_be_signals():
    assert thirds(X, THREE, layout="no-channels").search.task.shape == (1, 3)


def test_a_subset_of_sorted_examples_has_every_class_in_its_share():
    x, y = load_digits(return_X_y=True)
    splits = [(x[i::3][y[i::3].argsort()], np.sort(y[i::3])) for i in range(3)]
    few = {"train_examples": 200, "valid_examples": 100}
    benchmark = nt.live_benchmark(MLP, nt.from_tensors(*splits), **few)
    data = benchmark.recipe(10).data
    for part, (_, labels) in zip((data.train, data.valid), splits, strict=False):
        shares = np.bincount(labels) * len(part) / len(labels)
        assert part.targets.bincount().tolist() == pytest.approx(shares, abs=1.2)
    score = benchmark.score((1, 0), 1)
    assert min(score.valid, score.test) > 75
    assert abs(score.valid - score.test) < 8
    final = nt.live_benchmark(MLP, nt.from_tensors(*splits), trains_on_validation=True, **few)
    assert final.score((1, 0), 1).test > 75


def test_a_subset_of_sorted_quantities_spans_them():
    y = np.linspace(0, 1, 1000)
    data = nt.from_tensors(*[(y[:, None], y)] * 3).search
    small, large = data.limited(100, 100), data.limited(200, None)
    assert float(small.valid.targets.mean()) == pytest.approx(0.5, abs=0.08)
    assert torch.equal(small.train.inputs, large.train.inputs[:100])


def test_nas_hpo_takes_classes_and_asks_where_they_are_unclear(tmp_path):
    def opened(y, **settings):
        np.savez(tmp_path / "mine.npz", x=X + 5 * np.eye(3)[THREE], y=y)
        return nas.get_benchmark("nas-hpo/live", data=str(tmp_path / "mine.npz"), **settings)

    for y in (THREE, NAMES[THREE]):
        assert opened(y, epochs=5).score((1, 1, 0, 0, 0, 1, 3, 0, 0), 1).test == 100
    with pytest.raises(nas.InputError, match="classes or quantities"):
        opened(THREE * 1.0)
    assert opened(THREE * 1.0, task="classification").metric.name == "accuracy"
    assert opened(THREE, task="regression").metric.name == "mean squared error"
