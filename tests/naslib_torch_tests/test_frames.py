"""``from_frame``, and predictions on new rows."""

import io

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import naslib_core as nas
import naslib_torch as nt


def customers(count=200, seed=0):
    rng = np.random.default_rng(seed)
    plan, age = rng.choice(["basic", "plus", "pro"], count), rng.normal(40, 10, count)
    frame = pd.DataFrame(
        {"age": age, "plan": plan, "area": pd.Categorical(rng.integers(3, size=count))}
    )
    frame["left"] = np.where((plan == "basic") | (age > 52), "yes", "no")
    frame.loc[::10, "age"] = np.nan
    return frame.assign(member=rng.random(count) < 0.5)


def fitted(frame, target, path, **options):
    data = nt.from_frame(frame, target, **options)

    def build(config):
        layers = nn.Linear(data.task.shape[0], config["width"]), nn.ReLU()
        return nn.Sequential(*layers, nn.Linear(config["width"], data.task.outputs))

    benchmark = nt.from_module(build, {"width": [4, 16]}, data, learning_rate=0.05, epochs=20)
    benchmark.train_and_save({"width": 16}, path, progress=False)
    return benchmark.load_model({"width": 16}, path)


def test_a_model_of_a_frame_gives_labels_for_new_rows(tmp_path):
    model, new = fitted(customers(), "left", tmp_path / "m.pt"), customers(seed=1)
    predicted = model.predict(new)
    assert (predicted == new["left"]).mean() > 0.9
    typed = pd.read_csv(io.StringIO(new[new.columns[::-1]].drop(columns="left").to_csv()))
    assert (model.predict(typed.assign(plan=" " + typed.plan)) == predicted).all()
    odd = pd.DataFrame({"age": [None], "plan": ["gold"], "area": [2.0], "member": [True]})
    median = model.task.columns[0][1]
    with pytest.warns(UserWarning, match="'gold'.*never seen"):
        assert model.encode(odd)[0].tolist() == pytest.approx([median, 1, 0, 0, 0, 0, 0, 1, 1])
    with pytest.raises(nas.InputError, match="lack the column 'plan'"):
        model.predict(new.drop(columns="plan"))


def test_a_regression_predicts_in_its_own_unit(tmp_path):
    frame = customers().dropna().assign(price=lambda rows: 1000 + 50 * rows.age)
    errors = fitted(frame, "price", tmp_path / "m.pt").predict(frame) - frame.price
    assert errors.abs().mean() < 0.15 * frame.price.std()


def test_a_built_in_network_keeps_the_encoding_in_its_file(tmp_path):
    space, frame = {"width": [8, 16]}, customers()
    benchmark = nt.live_benchmark(space, nt.from_frame(frame, "left"))
    benchmark.train_and_save((1,), tmp_path / "m.pt", progress=False)
    assert (
        nt.load_model(tmp_path / "m.pt", space=space).predict(frame) == frame.left
    ).mean() > 0.85


def test_the_split_keeps_each_class_in_its_share_and_encodes_by_training_rows_alone():
    frame = pd.DataFrame({"row": np.arange(100.0), "label": ["rare"] * 10 + ["usual"] * 90})
    data = nt.from_frame(frame, "label")
    parts = (data.search.train, data.search.valid, data.test)
    assert [part.targets.bincount().tolist() for part in parts] == [[6, 54], [2, 18], [2, 18]]
    assert torch.cat([part.inputs for part in parts]).flatten().sort()[0].tolist() == [*range(100)]
    frame.loc[data.test.inputs.flatten().long().tolist(), "row"] = 1e6
    assert nt.from_frame(frame, "label").task == data.task


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.rename(columns={"left": "Left"}), "did you mean 'Left'"),
        (lambda f: f.assign(left=f.left.mask(f.index < 3)), "3 rows have no target"),
        (
            lambda f: f.assign(age=f.age.map(str).replace("nan", "?")),
            r"numbers as text, such as '\?'",
        ),
        (lambda f: f.assign(age=f.age.map("{:.2f}".format).str.replace(".", ",")), "as text"),
        (lambda f: f.assign(age=f.age.fillna(np.inf)), "holds inf"),
        (lambda f: f.assign(name=[f"c{row}" for row in f.index]), "'name' has 12. different texts"),
        (lambda f: f.assign(day=pd.Timestamp("2020-01-01")), "turn it into numbers"),
        (lambda f: f.rename(columns={"plan": "age"}), "several columns named 'age'"),
        (lambda f: f.head(3), "too few"),
    ],
)
def test_an_ambiguous_frame_is_refused_with_the_cause(change, message):
    with pytest.raises(nas.InputError, match=message):
        nt.from_frame(change(customers()), "left")
