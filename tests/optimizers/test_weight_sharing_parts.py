"""The numerical parts of the weight-sharing methods, against autograd and dense algebra."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.func import functional_call

import naslib_core as nas
import naslib_torch as nt
import toy_training
from naslib_core.benchmark import Meter
from naslib_core.benchmark.trainer import SupernetSettings
from naslib_core.space.relaxation import Relaxation
from naslib_optimizers.weight_sharing import derivatives
from naslib_optimizers.weight_sharing.adam import Adam
from naslib_optimizers.weight_sharing.controller import Controller
from naslib_optimizers.weight_sharing.samplers import Dirichlet, Gumbel, Softmax
from naslib_optimizers.weight_sharing.stopping import EarlyStopping
from naslib_spaces.nasbench201 import NasBench201

CELL = Relaxation(nas.get_space("minibench"))
LOGITS = np.random.default_rng(0).normal(size=CELL.width)
RATE, DECAY = 0.3, 0.01


@pytest.fixture
def supernet():
    """A smooth supernet in double precision, after a step that has given SGD some momentum."""
    settings = {"learning_rate": RATE, "l2": DECAY, "optimizer": "sgd", "activation": "swish"}
    space = NasBench201((toy_training.SKIP, toy_training.CONV, nas.Op("avg_pool_3")))
    benchmark = nt.live_benchmark(
        space, toy_training.images((1, 6)), pipeline=nt.Pipeline(width=2, batch_size=8, **settings)
    )
    supernet = benchmark.trainer_factory(10)(Meter(), 1).supernet(SupernetSettings())
    supernet.network.double().register_forward_pre_hook(lambda _, given: given[0].double())
    supernet.train(supernet.batch("train"), CELL.softmax(LOGITS), 0.0)
    return supernet


def loss_of(supernet, drawn, mixture, weights):
    supernet.select(mixture.detach().numpy(), leaf=mixture)
    outputs = functional_call(supernet.network, weights, drawn.batch.inputs)
    return torch.nn.functional.cross_entropy(outputs, drawn.batch.targets)


def test_the_second_order_gradient_matches_autograd_through_the_unrolled_step(supernet):
    train, valid, shares = supernet.batch("train"), supernet.batch("valid"), CELL.softmax(LOGITS)
    mixture = torch.tensor(shares, requires_grad=True)
    weights = dict(supernet.network.named_parameters())
    before = {name: w.detach().clone() for name, w in weights.items()}
    slopes = torch.autograd.grad(
        loss_of(supernet, train, mixture, weights), list(weights.values()), create_graph=True
    )
    state = supernet._descent.weight_optimizer.state
    ahead = {
        name: w - RATE * (slope + DECAY * w + 0.9 * state[w]["momentum_buffer"])
        for (name, w), slope in zip(weights.items(), slopes, strict=True)
    }
    (expected,) = torch.autograd.grad(loss_of(supernet, valid, mixture, ahead), mixture)

    def error(gradient):
        return np.linalg.norm(gradient - expected.numpy()) / expected.norm().item()

    arguments = supernet, train, valid, shares, 0.0
    assert error(derivatives.unrolled_gradient(*arguments, radius=1e-5)) < 1e-6
    assert error(derivatives.unrolled_gradient(*arguments)) < 1e-2
    assert error(supernet.gradients(valid, shares).mixture) > 0.1
    torch.testing.assert_close(dict(supernet.network.named_parameters()), before, atol=0, rtol=0)


def test_the_eigenvalue_matches_a_dense_hessian(supernet):
    valid = supernet.batch("valid")
    dense = torch.autograd.functional.hessian(
        lambda logits: loss_of(supernet, valid, logits.view(6, 3).softmax(1).flatten(), {}),
        torch.tensor(LOGITS),
    ).numpy()
    times, start = derivatives.hessian(supernet, valid, LOGITS), np.cos(np.arange(18.0))
    np.testing.assert_allclose(times(start), dense @ start, atol=1e-12)
    greatest = np.linalg.eigvalsh(dense)[-1]
    assert derivatives.dominant_eigenvalue(times, start, 18) == pytest.approx(greatest, rel=1e-6)
    assert derivatives.dominant_eigenvalue(times, start, 8) == pytest.approx(greatest, rel=1e-2)
    assert np.isnan(derivatives.dominant_eigenvalue(times, start, 8, lambda: False))


def test_early_stopping_returns_the_architecture_from_before_the_rise():
    def stop(eigenvalue):
        rule = EarlyStopping(1.3)
        for epoch in range(50):
            due = rule.is_due(epoch / 50, epoch + 1)
            assert due == (epoch % 2 == 0)
            if due and (found := rule.verdict(epoch / 50, eigenvalue(epoch), (epoch,))):
                return epoch, *found
        return None

    assert not EarlyStopping(1.3).is_due(0.2, 1)
    assert stop(lambda epoch: 1 + epoch / 100) is None
    assert stop(lambda epoch: min(epoch, 6) + 1) is None
    # At epoch 32 the window around epoch 28 has the mean 1.4, and that around epoch 20 has 1.
    assert stop(lambda epoch: 1 + (epoch >= 30)) == (32, 20)


def sampler_of(kind, seed):
    supernet, rng = SimpleNamespace(relaxation=CELL), np.random.default_rng(0)
    config = nas.Method("enas").config
    sampler = kind(SimpleNamespace(config=config, space=CELL.space, rng=rng, supernet=supernet))
    sampler.rng = np.random.default_rng(seed)
    return sampler


def numerical(function, point):
    steps = 1e-6 * np.eye(len(point))
    return np.array([function(point + step) - function(point - step) for step in steps]) / 2e-6


@pytest.mark.parametrize("kind", [Softmax, Dirichlet])
def test_a_samplers_gradient_is_that_of_its_draw_under_fixed_noise(kind):
    def draw(logits):
        return sampler_of(kind, 1).draw(logits, 0.5)

    slope = np.sin(np.arange(18.0))
    expected = numerical(lambda logits: draw(logits).mixture @ slope, LOGITS)
    np.testing.assert_allclose(draw(LOGITS).backward(slope), expected, atol=1e-7)


def test_gumbel_goes_forward_hard_and_backward_soft():
    slope, noise = np.sin(np.arange(18.0)), np.random.default_rng(1).gumbel(size=18)
    for progress, temperature in ((0, 10), (1, 0.1)):
        mixture, backward = sampler_of(Gumbel, 1).draw(LOGITS, progress)
        assert (
            mixture.reshape(6, 3).sum(axis=1).tolist() == [1] * 6 == mixture[mixture > 0].tolist()
        )
        expected = numerical(lambda x, t=temperature: CELL.softmax((x + noise) / t) @ slope, LOGITS)
        np.testing.assert_allclose(backward(slope), expected, atol=1e-7)


@pytest.mark.parametrize("kind", [Gumbel, Dirichlet])
def test_draws_average_to_the_expected_mixture(kind):
    sampler = sampler_of(kind, 2)
    draws = np.array([sampler.draw(LOGITS, 0.5).mixture for _ in range(3000)])
    mean = sampler.expected(LOGITS).mixture
    np.testing.assert_allclose(draws.mean(axis=0), mean, atol=0.03)
    if kind is Dirichlet:
        total = CELL.sums(torch.nn.functional.elu(torch.tensor(LOGITS)).numpy() + 1)
        np.testing.assert_allclose(draws.var(axis=0), mean * (1 - mean) / (total + 1), rtol=0.2)


def test_adam_equals_torchs():
    ours, theirs = LOGITS.copy(), torch.tensor(LOGITS, requires_grad=True)
    adam, reference = Adam(ours, 0.1, momentum=0.5), torch.optim.Adam([theirs], 0.1, (0.5, 0.999))
    for _ in range(5):
        adam.descend(np.cos(ours))
        theirs.grad = theirs.detach().cos()
        reference.step()
    np.testing.assert_allclose(ours, theirs.detach().numpy())


def test_the_controllers_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    controller = Controller(Relaxation(nas.get_space("darts-rnn")), rng)
    controller.weights *= 10
    rollout, start = controller.sample(), controller.weights.copy()
    assert len(rollout.turns) == 7 + 8  # the parents, and only their edges' ops
    gradient = controller.gradient(rollout, 0.7, 0.2)
    directions = rng.normal(size=(4, len(start)))

    def objective(along):
        controller.weights = start + along @ directions
        turns = controller.sample(rollout.vector).turns
        logs = [np.log(turn.chances) for turn in turns]
        return sum(
            0.7 * p[t.picked] - 0.2 * t.chances @ p for t, p in zip(turns, logs, strict=True)
        )

    np.testing.assert_allclose(directions @ gradient, numerical(objective, np.zeros(4)), rtol=1e-5)


def test_the_controller_samples_by_its_chances():
    controller = Controller(CELL, np.random.default_rng(0))
    controller.weights *= 30
    chances = controller.sample().turns[0].chances
    counts = Counter(controller.sample().vector[0] for _ in range(800))
    assert np.ptp(chances) > 0.2
    np.testing.assert_allclose([counts[i] / 800 for i in range(3)], chances, atol=0.05)
