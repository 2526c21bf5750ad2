"""The supernet that is made from ``build``: what it shares, and what it refuses."""

import functools

import numpy as np
import pytest
import torch
from torch import nn
from torch.func import functional_call

import naslib_core as nas
import naslib_torch as nt
import own_models
import toy_training
from naslib_core.benchmark.trainer import Meter, SupernetSettings
from own_models import counting, pictures, splits


def supernet_of(benchmark, steps=4):
    trainer = benchmark.trainer_factory(benchmark.schedules[-1].length)(Meter(), 1)
    supernet, rng = trainer.supernet(SupernetSettings()), np.random.default_rng(0)
    for _ in range(steps):
        supernet.train(supernet.batch("train"), benchmark.space.sample(rng), 0.0)
    return supernet


def weights_of(supernet, benchmark, **config):
    state = supernet.inherited(benchmark.space.from_values(config)).state
    return {name.removeprefix("module."): w for name, w in state.weights.items()}


def shared(build, space, draw, *configs):
    benchmark = nt.from_module(build, space, splits(draw, 8))
    supernet = supernet_of(benchmark)
    return [weights_of(supernet, benchmark, **config) for config in configs]


def vectors(count, seed, shape=(3,)):
    x = torch.randn(count, *shape, generator=torch.Generator().manual_seed(seed))
    return x, (x.flatten(1).sum(dim=1) > 0).long()


@pytest.mark.parametrize("model", own_models.MODELS)
def test_every_extracted_module_computes_what_the_supernet_does(model):
    build, _, draw = own_models.MODELS[model]
    benchmark, (x, y) = own_models.benchmark(model), draw(32, 1)
    supernet = supernet_of(benchmark, steps=10)
    for path in benchmark.space.architectures():
        config = benchmark.space.values(path)
        module = build(config).eval()
        module.load_state_dict(weights_of(supernet, benchmark, **config))
        with torch.no_grad():
            assert torch.equal(module(x), supernet._ready(path, None).eval()(x))
            accuracy = 100 * (module(x).argmax(dim=-1) == y).double().mean()
        assert supernet.validate(path) == pytest.approx(float(accuracy))


def test_a_step_is_gradient_descent_on_prefixes_of_channels_and_centres_of_kernels():
    def build(config):
        width, kernel = config["width"], config["kernel"]
        layers = nn.Conv1d(2, width, kernel, padding="same"), nn.Tanh(), nn.Flatten()
        return nn.Sequential(*layers, nn.Linear(4 * width, 2))

    data = splits(functools.partial(vectors, shape=(2, 4)), 8)
    plain = {"optimizer": "sgd", "momentum": 0, "learning_rate": 0.5}
    benchmark = nt.from_module(build, {"width": [2, 3], "kernel": [3, 5]}, data, **plain)
    supernet = supernet_of(benchmark, steps=0)
    whole = weights_of(supernet, benchmark, width=3, kernel=5)
    whole = {name: weights.requires_grad_() for name, weights in whole.items()}
    slices = {"0.weight": whole["0.weight"][:2, :, 1:4], "0.bias": whole["0.bias"][:2]}
    slices |= {"3.weight": whole["3.weight"][:, :8], "3.bias": whole["3.bias"]}
    outputs = functional_call(build({"width": 2, "kernel": 3}), slices, data[0][0])
    nn.functional.cross_entropy(outputs, data[0][1]).backward()
    supernet.train(supernet.batch("train"), (0, 0), 0.0)
    for name, after in weights_of(supernet, benchmark, width=3, kernel=5).items():
        torch.testing.assert_close(after, whole[name] - 0.5 * whole[name].grad)


@pytest.mark.parametrize("kind", [nn.Conv3d, nn.ConvTranspose3d])
def test_kernels_of_three_dimensions_share_their_centres(kind):
    def build(config):
        return nn.Sequential(kind(1, 2, config["k"]), nn.AdaptiveAvgPool3d(1), nn.Flatten())

    draw = functools.partial(vectors, shape=(1, 3, 3, 3))
    small, large = shared(build, {"k": [1, 3]}, draw, {"k": 1}, {"k": 3})
    assert torch.equal(small["0.weight"], large["0.weight"][..., 1:2, 1:2, 1:2])


def test_a_head_stays_the_head_at_every_depth():
    def build(config):
        sizes = [3, *[4] * config["depth"], 2]
        pairs = [(nn.Linear(a, b), nn.ReLU()) for a, b in zip(sizes, sizes[1:], strict=False)]  # noqa: RUF007
        return nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])

    one, two, three = shared(
        build, {"depth": [1, 2, 3]}, vectors, *({"depth": d} for d in (1, 2, 3))
    )
    assert torch.equal(one["2.weight"], three["6.weight"])
    assert torch.equal(two["2.weight"], three["2.weight"])
    assert torch.equal(one["0.weight"], three["0.weight"])
    assert not torch.equal(one["2.weight"], two["2.weight"][:2])


def test_a_stage_keeps_its_blocks_whatever_the_depth_of_the_one_before():
    benchmark = own_models.benchmark("cnn")
    supernet, rest = supernet_of(benchmark), {"width1": 4, "width2": 4, "depth2": 2, "kernel": 3}
    short, long = (weights_of(supernet, benchmark, depth1=depth, **rest) for depth in (1, 2))
    for early, late in ((3, 3), (4, 5), (5, 6)):
        assert torch.equal(short[f"{early}.conv1.weight"], long[f"{late}.conv1.weight"])


def test_each_gate_and_each_head_has_its_own_prefix():
    benchmark = own_models.benchmark("lstm")
    supernet = supernet_of(benchmark)
    small, large = (weights_of(supernet, benchmark, embedding=4, width=w, depth=2) for w in (4, 8))
    gates = large["lstm.weight_hh_l1"].view(4, 8, 8)[:, :4, :4]
    assert torch.equal(small["lstm.weight_hh_l1"], gates.flatten(0, 1))
    benchmark, rest = own_models.benchmark("transformer"), {"heads": 2, "hidden": 4, "depth": 1}
    supernet, name = supernet_of(benchmark), "encoder.layers.0.self_attn.in_proj_weight"
    small, large = (weights_of(supernet, benchmark, width=w, **rest) for w in (4, 8))
    assert torch.equal(small[name], large[name].view(3, 2, 4, 8)[:, :, :2, :4].flatten(0, 2))


class Branches(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.left, self.right = nn.Conv2d(1, config["left"], 1), nn.Conv2d(1, 2, 3, padding=1)
        self.norm = nn.BatchNorm2d(config["left"] + 2)
        self.head = nn.Linear(4 * (config["left"] + 2), 2)

    def forward(self, x):
        joined = self.norm(torch.cat([self.left(x), self.right(x)], dim=1)).relu()
        return self.head(nn.functional.max_pool2d(joined, 4).flatten(1))


def test_the_parts_of_a_concatenation_keep_their_weights():
    small, large = shared(Branches, {"left": [1, 3]}, pictures, {"left": 1}, {"left": 3})
    assert torch.equal(small["norm.weight"], large["norm.weight"][[0, 3, 4]])
    assert torch.equal(
        small["head.weight"], large["head.weight"].view(2, 5, 4)[:, [0, 3, 4]].flatten(1)
    )


class Handwritten(nn.Module):
    def __init__(self, config):
        super().__init__()
        width = config["width"]
        self.tokens = nn.Embedding(own_models.WORDS, width)
        self.both = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.qkv = nn.Linear(2 * width, 3 * width)
        self.head = nn.Linear(width, own_models.WORDS, bias=False)
        self.head.weight = self.tokens.weight
        self.register_buffer("mask", torch.ones(own_models.LENGTH, own_models.LENGTH).tril().bool())

    def forward(self, tokens):
        q, k, v = self.qkv(self.both(self.tokens(tokens))[0].tanh()).chunk(3, dim=-1)
        return self.head(nn.functional.scaled_dot_product_attention(q, k, v, self.mask))


def test_fused_layers_written_by_hand_are_cut_at_their_seams_and_ties_hold():
    small, large = shared(Handwritten, {"width": [2, 3]}, counting, {"width": 2}, {"width": 3})
    parts = large["qkv.weight"].view(3, 3, 2, 3)[:, :2, :, :2]
    assert torch.equal(small["qkv.weight"], parts.reshape(6, 4))
    assert torch.equal(small["head.weight"], small["tokens.weight"])
    assert torch.equal(small["mask"], Handwritten({"width": 2}).mask)


def test_norm_statistics_are_those_of_the_path_whatever_came_before():
    benchmark = nt.from_module(Branches, {"left": [1, 3]}, splits(pictures))
    supernet, x = supernet_of(benchmark), pictures(32, 0)[0]
    first = supernet.validate((0,))
    supernet.validate((1,), batches=1)
    assert supernet.validate((0,)) == first
    module = Branches({"left": 1})
    module.load_state_dict(weights_of(supernet, benchmark, left=1))
    features = torch.cat([module.left(x), module.right(x)], dim=1)
    torch.testing.assert_close(module.norm.running_mean, features.mean(dim=(0, 2, 3)))
    torch.testing.assert_close(module.norm.running_var, features.var(dim=(0, 2, 3)))


def rarely_wide(**settings):
    def build(config):
        width = (
            9 if config["a"] == config["b"] == 17 else 2 + (config["a"] > 20) + (config["b"] > 20)
        )
        return nn.Sequential(nn.Linear(3, width), nn.Tanh(), nn.Linear(width, 2))

    space = {"a": nas.Int(0, 40), "b": nas.Int(0, 40)}
    return nt.from_module(build, space, splits(vectors), **settings)


def test_the_shared_tensors_grow_for_a_network_that_no_sample_met():
    benchmark = rarely_wide()
    supernet = supernet_of(benchmark)
    before = weights_of(supernet, benchmark, a=40, b=40)["0.weight"]
    rare = weights_of(supernet, benchmark, a=17, b=17)["0.weight"]
    assert torch.equal(rare[:4], before)
    supernet.train(supernet.batch("train"), (17, 17), 0.0)
    assert (weights_of(supernet, benchmark, a=17, b=17)["0.weight"] != rare).all()


def test_growing_leaves_the_rate_of_a_users_optimizer_as_fine_tuning_set_it():
    made = []

    def descent(weights, config):
        made.append(torch.optim.SGD(weights, 0.5))
        return made[-1]

    supernet = supernet_of(rarely_wide(optimizer=descent), steps=0)
    supernet.fine_tune(0.1)
    supernet.train(supernet.batch("train"), (17, 17), 0.0)
    assert made[-1].param_groups[0]["lr"] == pytest.approx(0.05)


class Faulty(nn.Module):
    def __init__(self, config, fault):
        super().__init__()
        self.first, self.head = nn.Linear(3, config["width"]), nn.Linear(config["width"], 2)
        self.layers = [nn.Linear(3, 3)] * (fault == "list")
        self.noise = torch.randn(3) * (fault == "random")
        self.register_buffer("seen", torch.zeros(()))
        self.counts = fault == "state"

    def forward(self, x):
        self.seen += self.counts and self.training
        for layer in self.layers:
            x = layer(x)
        return self.head(self.first(x + self.noise).tanh())


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("list", r"'layers\[0\].weight' is not registered"),
        ("random", "'noise' is not in the state_dict"),
    ],
)
def test_a_model_that_its_saved_weights_would_not_restore_is_refused(fault, message):
    with pytest.raises(nas.InputError, match=message):
        nt.from_module(lambda c: Faulty(c, fault), {"width": [2, 4]}, splits(vectors))


def test_a_model_that_cannot_be_shared_is_refused_with_the_tensor_named(tmp_path):
    benchmark = nt.from_module(lambda c: Faulty(c, "state"), {"width": [2, 4]}, splits(vectors))
    budget = nas.Budget(evaluations=2)
    with pytest.raises(nas.InputError, match="'seen' changes in training"):
        nas.compare("spos", benchmark, seeds=1, budget=budget, progress=False)
    with pytest.raises(nas.InputError, match="'seen' changes in training"):
        nas.search(benchmark, method="spos", budget=budget, out=tmp_path)


@pytest.mark.parametrize("method", ["darts", "gdas", "pc-darts"])
def test_methods_that_blend_are_refused_with_the_reason(method):
    benchmark = own_models.benchmark("lstm")
    with pytest.raises(nas.InputError, match=r"needs mixtures \(a supernet that can blend"):
        nas.compare(method, benchmark, seeds=1, budget=nas.Budget(evaluations=2), progress=False)
    with pytest.raises(nas.InputError, match="cannot blend"):
        supernet_of(benchmark).gradients(None, np.ones(7))


@pytest.mark.parametrize(("space", "shape"), [("nats-size", (1, 4, 4)), ("nas-hpo", (5,))])
def test_built_in_spaces_of_widths_share_every_weight_of_their_smallest_network(space, shape):
    benchmark = nt.live_benchmark(space, toy_training.images(shape), epochs=1, train_examples=4)
    supernet = supernet_of(benchmark, steps=1)
    large, small = (supernet.inherited(path).state.weights for path in supernet.extremes())
    for name in (name for name in small if name.endswith(("weight", "bias")) and name in large):
        assert torch.equal(small[name], large[name][tuple(map(slice, small[name].shape))])
    assert sum(map(torch.numel, small.values())) < sum(map(torch.numel, large.values())) / 20
    names = {benchmark.space.choices[position].name for position in supernet.settled()}
    training = {"dropout_1", "dropout_2", "init_lr", "lr_schedule", "batch_size"}
    assert names == (training if space == "nas-hpo" else set())


def test_a_sandwich_step_descends_the_mean_loss_and_pupils_learn_the_teachers_outputs():
    def build(config):
        return nn.Sequential(nn.Linear(3, config["w"]), nn.Tanh(), nn.Linear(config["w"], 2))

    data, plain = splits(vectors, 8), {"optimizer": "sgd", "momentum": 0, "learning_rate": 1.0}
    benchmark, (x, y) = nt.from_module(build, {"w": [2, 4]}, data, **plain), data[0]
    for distil in (False, True):
        supernet = supernet_of(benchmark, steps=0)
        w = {n: t.requires_grad_() for n, t in weights_of(supernet, benchmark, w=4).items()}
        hidden = (x @ w["0.weight"].T + w["0.bias"]).tanh()
        large, small = (hidden[:, :n] @ w["2.weight"][:, :n].T + w["2.bias"] for n in (4, 2))
        aim = large.detach().softmax(dim=1) if distil else y
        (
            (nn.functional.cross_entropy(large, y) + nn.functional.cross_entropy(small, aim)) / 2
        ).backward()
        supernet.train_together(supernet.batch("train"), supernet.extremes(), 0.0, distil=distil)
        for name, after in weights_of(supernet, benchmark, w=4).items():
            torch.testing.assert_close(after, w[name] - w[name].grad)
