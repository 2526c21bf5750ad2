"""The zero-cost scores, against published values and their definitions."""

import copy
import dataclasses
import functools
import math
import os

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import rankdata, spearmanr
from torch import nn

import naslib_core as nas
import naslib_torch as nt
import tiny_live
import toy_training
from naslib_core.benchmark import Meter
from naslib_core.testing import check_predictor
from naslib_optimizers.predictors import SCORES
from naslib_optimizers.zero_cost.search import ZeroCost
from naslib_torch.trainer import az_nas, proxies
from naslib_torch.training.feed import Batch, Feed


def batch_of(shape, classes=3, count=12, dtype=torch.float64):
    task, generator = nt.Task("classification", shape, classes), torch.Generator().manual_seed(0)
    feed = Feed(task, nt.Pipeline(), torch.device("cpu"))
    inputs = torch.randn(2, count, *shape, generator=generator, dtype=dtype)
    labels = torch.arange(count) % 3
    return proxies.ScoredBatch(inputs[0], labels, task, feed, lambda: Batch(inputs[1], labels))


class Small(nn.Sequential):
    def with_auxiliary(self, inputs):
        return self(inputs), None


@pytest.fixture
def network():
    torch.manual_seed(0)
    features = (nn.Conv1d(2, 3, 3), nn.ReLU(inplace=True), nn.AdaptiveAvgPool1d(1), nn.Flatten())
    return Small(*features, nn.Linear(3, 3)).double()


@pytest.fixture
def batch():
    return batch_of((2, 20))


def slopes(network, batch, step=1e-6):
    """Return the weights and the loss's gradient by them, from finite differences, by layer."""
    found = []
    for weights in (network[0].weight.data, network[-1].weight.data):
        gradient = torch.zeros(weights.numel(), dtype=weights.dtype)
        for i, sign in ((i, sign) for i in range(weights.numel()) for sign in (1, -1)):
            weights.view(-1)[i] += sign * step
            gradient[i] += sign * batch.loss(network).item() / (2 * step)
            weights.view(-1)[i] -= sign * step
        found.append((weights.flatten().numpy().copy(), gradient.numpy()))
    return found


@pytest.mark.parametrize(
    ("name", "least"), [("synflow", 0.95), ("l2_norm", 0.9), ("flops", 0.95), ("zen", 0.9)]
)
def test_scores_without_data_rank_nasbench201_as_the_published_ones_do(real_data, name, least):
    published = pd.read_csv(real_data / "reference/nasbench201_zero_cost.csv.gz")
    sample = published.sample(16 * int(os.environ.get("NASLIB_TEST_EFFORT", "1")), random_state=0)
    batch = batch_of((3, 32, 32), 10, count=4, dtype=torch.float32)
    torch.manual_seed(0)
    networks = (nt.build_network("nasbench201", cell, batch.task) for cell in sample["net_str"])
    ours = [getattr(proxies, name)(network, batch) for network in networks]
    assert spearmanr(ours, sample[name]).statistic >= least
    assert name != "synflow" or np.median(abs(ours - sample[name])) < 1


def test_synflow_is_the_flow_through_each_layer():
    network = nn.Sequential(
        nn.Linear(4, 5, bias=False), nn.BatchNorm1d(5), nn.Linear(5, 3, bias=False)
    )
    flow = (network[2].weight.abs() @ network[0].weight.abs()).sum().item()
    assert proxies.synflow(network, batch_of((4,))) == pytest.approx(math.log(2 * flow), rel=1e-5)


def test_naswot_is_the_log_determinant_of_the_hamming_kernel(network, batch):
    codes = (network[0](batch.inputs) > 0).flatten(1).numpy()
    kernel = [[(one == other).sum() for other in codes] for one in codes]
    assert proxies.naswot(network, batch) == pytest.approx(np.linalg.slogdet(kernel)[1])


@pytest.mark.parametrize("classes", [3, 101])
def test_jacov_and_epe_nas_score_the_correlations_of_the_jacobian(classes):
    network, batch = nn.Sequential(nn.Linear(30, 40), nn.Tanh()).double(), batch_of((30,), classes)
    jacobian = ((1 - network(batch.inputs) ** 2) @ network[0].weight).detach().numpy()
    spectrum = np.linalg.eigvalsh(np.corrcoef(jacobian)) + 1e-5
    assert proxies.jacov(network, batch) == pytest.approx(-(np.log(spectrum) + 1 / spectrum).sum())
    sums = np.array([np.log(abs(np.corrcoef(jacobian[c::3])) + 1e-5).sum() for c in range(3)])
    expected = abs(sums).sum() if classes <= 100 else abs(sums[:, None] - sums).sum() / 4 / 3
    assert proxies.epe_nas(network, batch) == pytest.approx(expected)


def test_the_scores_of_the_gradient_follow_finite_differences(network, batch):
    pairs, others = slopes(network, batch), slopes(network, batch.another())
    both = [np.array([g, h]) for (_, g), (_, h) in zip(pairs, others, strict=True)]
    ratios = [(abs(g).mean(0)[g.std(0) > 0] / g.std(0)[g.std(0) > 0]).sum() for g in both]
    for score, expected in (
        (proxies.snip, sum(abs(w * g).sum() for w, g in pairs)),
        (proxies.plain, sum(w @ g for w, g in pairs)),
        (proxies.grad_norm, sum(np.linalg.norm(g) for _, g in pairs)),
        (proxies.l2_norm, sum(np.linalg.norm(w) for w, _ in pairs)),
        (proxies.zico, np.log(ratios).sum()),
    ):
        assert score(network, batch) == pytest.approx(expected, rel=1e-4), score.__name__


def test_grasp_is_minus_the_weights_times_the_hessian_times_the_gradient(network, batch):
    pairs, moved, step = slopes(network, batch), copy.deepcopy(network), 1e-4
    for layer, (_, gradient) in zip((moved[0], moved[-1]), pairs, strict=True):
        layer.weight.data += step * torch.from_numpy(gradient).view_as(layer.weight)
    changes = zip(pairs, slopes(moved, batch), strict=True)
    expected = -sum(w @ (after - g) / step for (w, g), (_, after) in changes)
    assert proxies.grasp(network, batch) == pytest.approx(expected, rel=1e-2)


def test_fisher_is_the_squared_slope_of_a_gate_on_each_examples_channel(network, batch):
    gates = torch.ones(2, 12, 3, dtype=torch.float64, requires_grad=True)
    hidden = (network[0](batch.inputs) * gates[0, :, :, None]).relu().mean(dim=2)
    nn.functional.cross_entropy(network[-1](hidden) * gates[1], batch.targets).backward()
    first, last = (gates.grad.square().mean(dim=1).sum(dim=1) / 2).tolist()
    assert proxies.fisher(network, batch) == pytest.approx(2 * 3 * first + 3 * last)


def test_zen_is_the_change_before_pooling_with_the_scales_of_the_norms(network, batch):
    network.insert(1, nn.BatchNorm1d(3).double())
    twin, inputs = copy.deepcopy(network), []
    network.register_forward_pre_hook(lambda _, given: inputs.append(given[0]))
    found = proxies.zen(network, batch)
    assert (inputs[1] - inputs[0]).std() == pytest.approx(0.01, rel=0.2)
    assert network[0].weight.std() > 0.6
    twin[0].load_state_dict(network[0].state_dict())
    change = (twin[:3](inputs[0]) - twin[:3](inputs[1])).abs().sum(dim=(1, 2)).mean()
    assert found == pytest.approx((change * twin[1].running_var.mean().sqrt()).log().item())


def test_az_nas_is_entropies_and_spectral_norms_of_the_blocks():
    torch.manual_seed(0)
    blocks = nn.Conv1d(2, 4, 1), nn.Conv1d(4, 3, 2, stride=2), nn.Conv1d(3, 5, 1)
    network, inputs = nn.Sequential(*blocks, nn.Flatten(), nn.Linear(2000, 3)).double(), []
    network.register_forward_pre_hook(lambda _, given: inputs.append(given[0]))
    found = az_nas.az_nas(network, batch_of((2, 800), count=50))
    entropies, feature = [], inputs[0]
    for block in blocks:
        feature = nn.functional.conv1d(feature, block.weight, stride=block.stride).detach()
        spectrum = abs(np.linalg.eigvalsh(np.cov(feature.transpose(0, 1).flatten(1))))
        entropies.append(-(spectrum / spectrum.sum()) @ np.log(spectrum / spectrum.sum() + 1e-8))
    norms = np.array([np.linalg.norm(b.weight.detach().flatten(1), 2) for b in blocks[1:]])
    assert found["expressivity"] == pytest.approx(sum(entropies))
    assert found["progressivity"] == pytest.approx(min(np.diff(entropies)))
    assert found["trainability"] == pytest.approx(np.mean(2 - norms - 1 / norms), abs=0.03)


@functools.cache
def cells():
    return nt.live_benchmark("nasbench201", toy_training.images(), depth=1, width=4, epochs=1)


def test_a_network_that_passes_nothing_on_scores_lowest_and_never_nan():
    meter = Meter()
    trainer = cells().trainer_factory(1)(meter, 1)
    for name in (*SCORES, *az_nas.PARTS):
        empty, full = trainer.proxy(name, (0,) * 6), trainer.proxy(name, (3,) * 6)
        assert empty < math.inf
        assert math.isfinite(full)
        assert empty < full or name in ("plain", "grasp")
    paid = meter.evaluations
    trainer.proxy("expressivity", (3,) * 6)
    assert meter.evaluations == paid  # one pass has given all three
    assert trainer.proxy("trainability", (0, 0, 0, 1, 0, 0)) == -math.inf  # an identity
    with pytest.raises(nas.InputError, match="choose from epe-nas"):
        trainer.proxy("fischer", (0,) * 6)


@pytest.mark.parametrize("space", ["darts", "darts-rnn", "nasbench101"])
def test_every_score_that_a_trainer_offers_is_computed(space):
    benchmark = tiny_live.scaled_down(space)
    trainer = benchmark.trainer_factory(1)(Meter(), 1)
    architecture = benchmark.space.sample(np.random.default_rng(1))
    names = [need.partition(":")[2] for need in trainer.offers if ":" in need]
    assert len(names) == (8 if space == "darts-rnn" else 16)
    assert [name for name in names if not math.isfinite(trainer.proxy(name, architecture))] == []


def own_snip(network, batch):
    inputs, targets = batch
    nn.functional.cross_entropy(network(inputs), targets).backward()
    inputs.zero_()  # which must not reach the next network
    weights = [w for w in network.parameters() if w.dim() > 1 and w.grad is not None]
    return sum((w * w.grad).abs().sum() for w in weights)


def test_a_users_score_is_charged_like_ours():
    rivals = [own_snip, "snip", "az-nas", "supernet"]
    found = nas.compare_predictors(rivals, cells(), sizes=2, seeds=1, test_size=6, progress=False)
    rows = found.scores().set_index("predictor")
    assert set(rows.status) == {"ok"}
    assert rows.query_evaluations["own_snip"] == rows.query_evaluations["snip"] > 0
    assert rows.kendall["own_snip"] == rows.kendall["snip"]
    assert rows.fit_evaluations["supernet"] == pytest.approx(1, rel=0.5)
    runs = [
        tiny_live.played(nas.Method("zero-cost", score=score, samples=5), cells(), evaluations=9)
        for score in (own_snip, "snip")
    ]
    assert runs[0].ledger.epochs == runs[1].ledger.epochs > 0
    assert tiny_live.answer(runs[0]) == tiny_live.answer(runs[1])


def test_a_search_by_az_nas_returns_the_best_product_of_ranks():
    run = tiny_live.played("zero-cost:score=az-nas,samples=6", cells(), evaluations=99)
    scored, trainer = run.optimizer._scores, run.optimizer.problem.trainer
    parts = [[trainer.proxy(name, a) for name in (*az_nas.PARTS, "flops")] for a in scored]
    assert list(scored.values()) == pytest.approx(np.log(rankdata(parts, axis=0) / 6).sum(axis=1))


def test_on_its_way_a_search_by_az_nas_names_the_best_of_the_samples_so_far():
    run = tiny_live.played("zero-cost:score=az-nas,samples=1", cells(), evaluations=99)
    problem, parts = dataclasses.replace(run.optimizer.problem, rng=np.random.default_rng(0)), []
    search = ZeroCost(problem, ZeroCost.Config(score="az-nas", samples=6))
    search.setup()
    for count in range(6):
        search.ask()
        seen = list(search._scores)
        parts.append([problem.trainer.proxy(n, seen[count]) for n in (*az_nas.PARTS, "flops")])
        assert search.incumbent() == seen[np.log(rankdata(parts, axis=0)).sum(axis=1).argmax()]
    assert search.incumbent() != seen[0]


@pytest.mark.parametrize("predictor", ["supernet", "az-nas", "fisher", own_snip])
def test_predictors_on_the_trainer_keep_the_laws(predictor):
    check_predictor(predictor, benchmarks=tiny_live.needle(), labels=6)
