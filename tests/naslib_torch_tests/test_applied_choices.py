"""Each choice of a space changes the network or its training, or is refused by name."""

import networkx as nx
import numpy as np
import pytest
from torch import nn

import naslib_core as nas
import naslib_torch as nt
from toy_training import CONV, SKIP, images, text

grid = nas.GraphSpace.from_choices


def features():
    return images((5,))


def test_width_and_depth_decide_a_multilayer_perceptron(tmp_path):
    space = grid({"width": [4, 256], "depth": [1, 8]})
    benchmark = nt.live_benchmark(space, features(), epochs=1)
    for architecture in space.architectures():
        width, depth = space.values(architecture).values()
        expected = 6 * width + (depth - 1) * (width + 1) * width + (width + 1) * 2
        assert benchmark.measurer()(architecture)["parameters"] == expected
        built = nt.build_network(space, architecture, benchmark.task)
        assert nt.count_parameters(built) == expected
    benchmark.train_and_save((0, 1), tmp_path / "model.pt")
    assert nt.count_parameters(nt.load_model(tmp_path / "model.pt", space=space)) == 174


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("learning_rate", [1e-9, 0.1]),
        ("width", np.array([2, 4])),
        ("depth", [1, 2]),
        ("batch_size", [8, 16]),
        ("dropout", [0, 0.5]),
        ("activation", ["relu", "swish"]),
        ("norm_momentum", [0.1, 0.5]),
        ("drop_path", [0, 0.5]),
        ("flip", [False, True]),
        ("optimizer", ["sgd", "adam"]),
    ],
)
def test_a_chosen_setting_trains_as_the_same_setting_does_when_fixed(name, values):
    def weights(space, index, **settings):
        pipeline = nt.Pipeline(**{"epochs": 2, "width": 2} | settings)
        family = nt.StackedCells(stages=1)
        benchmark = nt.live_benchmark(space, images(), pipeline=pipeline, family=family)
        state = benchmark.train(nas.Query((index,), 2, 2, 1)).state
        return [w.tolist() for w in state.weights.values()]

    chosen = [weights(grid({name: values}), index) for index in (0, 1)]
    assert chosen[0] != chosen[1]
    assert chosen[1] == weights(grid({"l1": [0]}), 0, **{name: values[1]})


@pytest.mark.parametrize(
    ("name", "values", "data", "kinds"),
    [
        ("activation", ["relu", "tanh"], features, [nn.ReLU, nn.Tanh]),
        ("op", ["swish", "tanh"], features, [nn.SiLU, nn.Tanh]),
        ("op", ["max_pool_3", "avg_pool_3"], images, [nn.MaxPool2d, nn.AvgPool2d]),
    ],
)
def test_a_space_of_only_settings_may_choose_its_op(name, values, data, kinds):
    benchmark = nt.live_benchmark({name: values}, data(), epochs=1)
    for index, kind in enumerate(kinds):
        network = nt.build_network(benchmark.space, (index,), benchmark.task)
        assert any(isinstance(module, kind) for module in network.modules())
    assert benchmark.score(f"{name}={values[1]}", 1)[:2] == benchmark.score((1,), 1)[:2]


def test_a_choice_on_a_templates_graph_is_a_setting_too():
    template = nx.DiGraph(width=nas.Choice("channels", [3, 5]))
    template.add_edge(0, 1, op=nas.Choice("op", ["relu", "tanh"]))
    benchmark = nt.live_benchmark(nas.GraphSpace(template), features())
    assert benchmark.measurer()((0, 1))["parameters"] == 6 * 5 + 6 * 2


@pytest.mark.parametrize(
    ("choices", "settings", "message"),
    [
        ({"lr": [0.1, 0.2]}, {}, "'lr' changes neither.*did you mean 'learning_rate'"),
        ({"width": [4, 8], "widht": [4]}, {}, "'widht'.*did you mean 'width'"),
        ({"epochs": [1, 2]}, {}, "'epochs'.*All candidates share it"),
        ({"train_examples": [8, 16]}, {}, "'train_examples'"),
        ({"norm_momentum": [0.1, 0.5]}, {}, "'norm_momentum'.*no place"),
        ({"op": ["relu", "tanh"], "activation": ["relu", "swish"]}, {}, "'activation'"),
        ({"crop": [0, 2]}, {}, "crop.*needs images"),
        ({"epsilon": [1e-8, 1]}, {}, "'epsilon'"),
        ({"nesterov": [False, True]}, {"momentum": 0}, "'nesterov'"),
        ({"min_learning_rate": [0, 0.01]}, {"annealing": "constant"}, "'min_learning_rate'"),
        ({"shake_shake": [False, True]}, {}, "'shake_shake'"),
        ({"drop_path": [0, 0.5]}, {"epochs": 1}, "'drop_path'"),
        ({"optimizer": ["sgd", "lion"]}, {}, "optimizer='lion'"),
        ({"width": [4, 8]}, {"final_width": 64}, "final_width would be ignored"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(choices, settings, message):
    with pytest.raises(nas.InputError, match=message):
        nt.live_benchmark(grid(choices), features(), **settings)


def test_a_setting_may_act_with_only_some_of_the_others():
    space = grid({"optimizer": ["sgd", "adam"], "epsilon": [1e-8, 1], "nesterov": [False, True]})
    recipe = nt.live_benchmark(space, features()).recipe(10)
    assert recipe.training((1, 1, 0), 1).descent.weight_optimizer.defaults["eps"] == 1


def test_a_dict_with_ranges_conditions_and_repeats_is_applied(tmp_path):
    layer = {"op": ["relu", "tanh"], "width": nas.Int(2, 9), "dropout": nas.Float(0, 0.5)}
    settings = {
        "learning_rate": nas.Float(1e-4, 1e-1, log=True),
        "batch_size": nas.Int(2, 5_000),
        "momentum": nas.When({"batch_size": 17}, nas.Float(0, 0.99)),
        "layers": nas.Repeat(layer, 0, 3),
    }
    benchmark = nt.live_benchmark(settings, features(), epochs=1)
    layers = [{"op": "relu", "width": width, "dropout": 0.0} for width in (3, 4)]
    chosen = {"learning_rate": 3e-4, "batch_size": 17, "momentum": 0.5}
    architecture = benchmark.space.from_values(chosen | {"layers": layers})
    pipeline = benchmark.recipe(1).training(architecture, 1).feed.pipeline
    assert pipeline.model_dump(include=set(chosen)) == chosen
    benchmark.train_and_save(architecture, tmp_path / "model.pt")
    model = nt.load_model(tmp_path / "model.pt", space=settings)
    assert nt.count_parameters(model) == 6 * 3 + 4 * 4 + 5 * 2
    other = settings | {"momentum": nas.When({"batch_size": 18}, nas.Float(0, 0.99))}
    assert nt.live_benchmark(other, features(), epochs=1).fingerprint != benchmark.fingerprint
    for unread, name in [
        ({"layers": nas.Repeat(layer | {"kernel": [3, 5]}, 1, 2)}, "kernel"),
        ({"width": [4, 8]}, "width"),
    ]:
        with pytest.raises(nas.InputError, match=f"{name}' changes neither"):
            nt.live_benchmark(settings | unread, features())


def test_choices_that_a_constraint_ties_together_are_applied():
    tied = [lambda v: v["width"] == 4 * v["depth"]]
    space = grid({"width": [4, 8], "depth": [1, 2]}, constraints=tied)
    assert nt.live_benchmark(space, features()).measurer()((1, 1))["parameters"] == 138


def test_what_a_constraint_rules_out_need_not_be_possible():
    rates = {"learning_rate": [0.01, 0.1], "min_learning_rate": [0.0, 0.05]}
    space = grid(rates, constraints=[lambda v: v["min_learning_rate"] < v["learning_rate"]])
    assert nt.live_benchmark(space, features()).space.size == 3
    with pytest.raises(nas.InputError, match="above learning_rate"):
        nt.live_benchmark(rates, features())

    def grouped(site):
        return site.style.conv(
            site.channels_in, site.channels_out, groups=site.attributes["groups"]
        )

    template = edge("grouped", groups=nas.Choice("groups", [2, 3]))
    template.graph["width"] = nas.Choice("width", [2, 3])
    space = nas.GraphSpace(template, constraints=[lambda v: v["width"] % v["groups"] == 0])
    assert nt.live_benchmark(space, images(), ops={"grouped": grouped}).space.size == 2


def edge(op, **attributes):
    template = nx.DiGraph()
    template.add_edge(0, 1, op=op, **attributes)
    return template


def unread_templates():
    values = nas.Choice("mine", [1, 2])
    yield edge(CONV, kernel=values), images()
    yield edge(CONV, dropout=nas.Choice("mine", [0, 0.5])), images()
    yield edge("relu", stride=values), features()
    bare, dead, whole = edge(CONV), edge(CONV), edge(CONV)
    bare.nodes[1]["width"] = values
    dead.add_edge(0, 2, op=nas.Choice("mine", [CONV, SKIP]))
    dead.graph["outputs"] = (1,)
    whole.graph["blocks"] = values
    yield from ((template, images()) for template in (bare, dead, whole))
    skipping = edge(SKIP)
    skipping.graph["depth"] = values
    yield skipping, images()


@pytest.mark.parametrize(("template", "data"), list(unread_templates()))
def test_an_attribute_that_no_op_reads_is_refused(template, data):
    with pytest.raises(nas.InputError, match="the choice 'mine' changes neither"):
        nt.live_benchmark(nas.GraphSpace(template), data, width=2)


class Scaled(nn.Module):
    def __init__(self, site):
        super().__init__()
        self.site = site

    def forward(self, x):
        return x * self.site.attributes["factor"]


def test_an_attribute_that_one_op_of_many_reads_as_it_runs_is_accepted():
    ops = nas.Choice("op", [CONV, SKIP, "max_pool_3", "avg_pool_3", "scaled"])
    template = edge(ops, factor=nas.Choice("factor", [1, 2]))
    template.add_edge(1, 2, op=nas.Choice("next", [nas.Op("none", zero=True), SKIP]))
    space = nas.GraphSpace(template)
    assert nt.live_benchmark(space, images(), ops={"scaled": Scaled}, width=2).space is space


def test_a_built_in_space_with_other_networks_is_checked_too():
    with pytest.raises(nas.InputError, match="'init_lr'"):
        nt.live_benchmark("nas-hpo", features(), family=nt.DenseCells())
    with pytest.raises(nas.InputError, match="'units'"):
        nt.build_network(grid({"units": [4, 8]}), (0,), features().search.task)
    with pytest.raises(nas.InputError, match="language task"):
        nt.live_benchmark(grid({"width": [4, 8]}), text())
