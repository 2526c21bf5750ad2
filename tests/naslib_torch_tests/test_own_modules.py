"""``from_module``: the user's own module, data, loss, metric and optimizer."""

import functools

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, WeightedRandomSampler

import naslib_core as nas
import naslib_torch as nt
import own_models
import tiny_live
from manual import blocks
from own_models import splits

WIDTHS = {"width": [2, 8]}


def mlp(config, outputs=2):
    width = config["width"]
    return nn.Sequential(nn.Linear(3, width), nn.Tanh(), nn.Linear(width, outputs))


def points(count, seed):
    x = torch.randn(count, 3, generator=torch.Generator().manual_seed(seed))
    return x, (x.sum(dim=1) > 0).long()


class Rows(Dataset):
    def __init__(self, *columns, names=None):
        self.columns, self.names = columns, names

    def __len__(self):
        return len(self.columns[0])

    def __getitem__(self, row):
        values = tuple(column[row] for column in self.columns)
        return dict(zip(self.names, values, strict=True)) if self.names else values


def trained(benchmark, architecture=(1,)):
    epochs = benchmark.final_fidelity
    return benchmark.train(nas.Query(architecture, epochs, epochs, 1))


@pytest.mark.parametrize("model", own_models.MODELS)
@pytest.mark.parametrize(
    "method", ["spos", "zero-cost:samples=4", "asha", "graph-bo", "enas:candidates=4"]
)
def test_methods_search_plain_models_unchanged(method, model):
    benchmark = own_models.benchmark(model)
    run = tiny_live.played(method, benchmark, evaluations=4)
    assert benchmark.space.is_valid(benchmark.space.parse(tiny_live.answer(run)))
    assert not run.failures
    assert 0 < run.ledger.costs()[0] <= 4


@pytest.mark.parametrize("model", own_models.MODELS)
@pytest.mark.parametrize("score", ["synflow", "naswot", "jacov", "snip", "grad-norm"])
def test_zero_cost_scores_are_defined_on_plain_models(score, model):
    benchmark = own_models.benchmark(model)
    trainer = benchmark.trainer_factory(3)(nas.benchmark.Meter(), 0)
    value = trainer.proxy(score, (1,) * len(benchmark.space.choices))
    # Both need examples that differ, of which these tokens have five, and naswot needs rectifiers.
    assert np.isfinite(value) or (score == "naswot" and model != "cnn")


def test_counts_are_those_of_the_module():
    measures = own_models.benchmark("lstm").measurer()((0, 0, 0))
    assert measures["parameters"] == 5 * 2 + 4 * 4 * (2 + 4 + 2) + 5 * (4 + 1)
    assert measures["multiply_adds"] == own_models.LENGTH * (4 * 4 * (2 + 4) + 4 * 5)


def test_tensors_arrays_data_sets_and_loaders_train_alike():
    data = splits(points)
    forms = [
        data,
        [(x.double().numpy(), y.numpy()) for x, y in data],
        [Rows(*split) for split in data],
        [DataLoader(Rows(*split), batch_size=64, shuffle=True) for split in data],
    ]
    first, *others = (trained(nt.from_module(mlp, WIDTHS, form, epochs=1)) for form in forms)
    for other in others:
        torch.testing.assert_close(other.state.weights, first.state.weights)
        assert other.value == first.value


class Pair(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.body = mlp(config)

    def forward(self, features, sign):
        return self.body(features * sign[:, None])


@pytest.mark.parametrize("names", [None, ("sign", "features", "labels")])
def test_batches_may_hold_several_inputs(names):
    def split(count, seed):
        (x, y), sign = points(count, seed), torch.arange(count) % 2 * 2.0 - 1
        inputs = (x * sign[:, None], sign)
        return Rows(*inputs[:: -1 if names else 1], y, names=names)

    benchmark = nt.from_module(Pair, WIDTHS, splits(split, 64), learning_rate=0.1)
    assert trained(benchmark).value > 85
    assert tiny_live.answer(tiny_live.played("spos", benchmark, evaluations=2))


def test_own_loss_metric_and_optimizer_give_what_a_loop_by_hand_does():
    def worst_error(outputs, targets):
        return (outputs - targets).abs().max()

    def build(config):
        torch.manual_seed(5)
        return mlp(config, outputs=3)

    data, space = [(x, 2 * x) for x, _ in splits(points)], {**WIDTHS, "rate": [0.1, 0.3]}
    benchmark = nt.from_module(
        build,
        space,
        data,
        loss=nn.HuberLoss(),
        metric=worst_error,
        maximize=False,
        optimizer=lambda weights, config: torch.optim.SGD(weights, config["rate"]),
        annealing="constant",
        epochs=4,
    )
    module = build({"width": 8})
    descent = torch.optim.SGD(module.parameters(), 0.3)
    for _ in range(4):
        descent.zero_grad()
        nn.HuberLoss()(module(data[0][0]), data[0][1]).backward()
        descent.step()
    expected = worst_error(module(data[1][0]), data[1][1]).item()
    assert trained(benchmark, (1, 1)).value == pytest.approx(expected, rel=1e-5)
    assert benchmark.metric == nas.Metric("worst_error", maximize=False)


def test_a_learning_rate_in_the_space_decides_the_training_and_not_the_shared_weights():
    space = {**WIDTHS, "learning_rate": [1e-6, 2e-3, 0.1]}
    benchmark = nt.from_module(mlp, space, splits(points, 64))
    assert trained(benchmark, (1, 2)).value > trained(benchmark, (1, 0)).value + 20
    for method in ("spos", "random-weight-sharing"):
        assert "learning_rate=0.002" in tiny_live.answer(
            tiny_live.played(method, benchmark, evaluations=2)
        )


def test_the_fingerprint_follows_the_code_and_the_data():
    def rectified(config):
        return nn.Sequential(*mlp(config), nn.ReLU())

    made = functools.partial(nt.from_module, space=WIDTHS, data=splits(points))
    changed = [made(rectified), made(mlp, data=splits(points, 30)), made(mlp, version="2")]
    assert made(mlp).fingerprint == made(lambda config: mlp(config)).fingerprint
    assert len({benchmark.fingerprint for benchmark in (made(mlp), *changed)}) == 4


def test_a_table_is_made_of_plain_modules(tmp_path):
    benchmark = nt.from_module(mlp, WIDTHS, splits(points), epochs=2)
    table = nas.tabulate(benchmark, tmp_path / "mine.arrow", seeds=1, progress=False)
    assert table.score((1,), 0).valid == pytest.approx(trained(benchmark).value)
    assert table.measurer()((1,))["parameters"] == 50


LAYER = nn.Linear(3, 2)
SAMPLED = DataLoader(Rows(*points(8, 0)), sampler=WeightedRandomSampler([1.0] * 8, 8))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"space": {**WIDTHS, "lr": [0.1, 0.2]}}, "did you mean 'learning_rate'"),
        ({"space": {**WIDTHS, "depth": [1, 2]}}, "'depth' changes neither"),
        ({"build": LAYER}, "give a function"),
        ({"build": lambda config: LAYER}, "returned the same layers"),
        ({"build": lambda config: None}, "not an nn.Module"),
        ({"build": functools.partial(mlp, outputs=1)}, "do not fit the targets"),
        ({"data": splits(points)[:2]}, "the three splits"),
        ({"data": (SAMPLED, *splits(points)[1:])}, "in a way of its own"),
        ({"metric": max}, "go together"),
        ({"dropout": 0.5}, "dropout=0.5 cannot be used"),
        ({"measures": {"parameters": len}}, "leave out parameters"),
    ],
)
def test_what_cannot_be_applied_is_refused(changes, message):
    with pytest.raises(nas.InputError, match=message):
        nt.from_module(**{"build": mlp, "space": WIDTHS, "data": splits(points), **changes})


def test_the_code_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(nt, "latency", functools.partial(nt.latency, seconds=0), raising=False)
    code, names = "\n".join(blocks("own-models", "python")), {}
    torch.manual_seed(0)
    exec(code.replace("epochs=10", "epochs=4"), names)
    assert nt.count_parameters(names["model"]) <= 2_000
    assert len(names["front"]) > 1
    assert names["fast"].best.measures["latency"] < 0.001
