"""Each weight-sharing method against its authors' code, on a supernet that records its calls."""

import inspect
import re

import numpy as np
import pytest
import torch

import naslib_core as nas
from naslib_optimizers import weight_sharing
from naslib_optimizers.weight_sharing import Regularizer, Settings, WeightSharing
from naslib_optimizers.weight_sharing.adam import Adam
from toy_supernet import TRAIN_BATCHES, VALID_BATCHES, ToyProblem

REVISIONS = {"drnas": 2, "enas": 2}
# The answer, the number of calls and a sum over the shared weights. For a method that 0.1.0 had and
# whose revision is 1, these are 0.1.0's with the same settings. If one changes, raise the revision.
PINNED = {
    ("darts", "nasbench201"): ("000004", 1196, 1.7411037),
    ("darts", "darts"): ("052205350044500050005205030640130100", 1196, 10.9746339),
    ("darts-es", "nasbench201"): ("000004", 1150, 1.0259318),
    ("darts-es", "darts"): ("052205350041500050004205003600130100", 1150, 5.2183641),
    ("gdas", "nasbench201"): ("000004", 1196, 0.4026527),
    ("gdas", "darts"): ("052205350041500050005205030540240020", 1196, 2.7112984),
    ("random-weight-sharing", "nasbench201"): ("013004", 1086, 0.5478881),
    ("random-weight-sharing", "darts"): ("056045001000230020041014050023606006", 1086, 3.4214184),
    ("drnas", "nasbench201"): ("000002", 1196, 1.8126896),
    ("drnas", "darts"): ("052043030350500050005205050021140100", 1117, 9.3272391),
    ("enas", "nasbench201"): ("100024", 1966, 0.4853817),
    ("enas", "darts"): ("052160050044700520026053040401340000", 1967, 3.2931533),
    ("beta-darts", "nasbench201"): ("441111", 1196, 1.9334068),
    ("beta-darts", "darts"): ("052205350044600001005205002500506020", 1196, 11.0458724),
    ("darts-pt", "nasbench201"): ("000024", 1063, 3.0493388),
    ("darts-pt", "darts"): ("052205321004320001005120002500900022", 1033, 8.4408731),
    ("pc-darts", "nasbench201"): ("000004", 1136, 2.0688147),
    ("pc-darts", "darts"): ("052160321004320001005120023000900022", 1136, 8.359054),
}


@pytest.mark.parametrize(("method", "space"), PINNED)
def test_a_revision_stands_for_one_run(method, space):
    problem = ToyProblem(space, 3000)
    optimizer = problem.solve(method)
    answer, calls, trace = PINNED[method, space]
    assert vars(type(optimizer))["revision"] == REVISIONS.get(method, 1)
    assert ("".join(map(str, optimizer.incumbent())), len(problem.calls)) == (answer, calls)
    assert problem.weights @ np.cos(np.arange(len(problem.weights))) == pytest.approx(trace)


@pytest.fixture
def updates(monkeypatch):
    """Every step of an architecture's Adam: the gradient, and the change that it made."""
    seen, descend = [], Adam.descend

    def watched(self, gradient):
        before = self._values.copy()
        descend(self, gradient)
        seen.append((gradient.copy(), self._values - before))

    monkeypatch.setattr(Adam, "descend", watched)
    return seen


@pytest.mark.parametrize(
    ("method", "space", "rate"),
    [
        ("darts", "darts", 3e-4),
        ("darts", "darts-rnn", 3e-3),
        ("darts-es", "darts-rnn", 3e-3),
        ("gdas", "darts", 3e-4),
        ("drnas", "nasbench201", 3e-4),
        ("drnas", "darts", 6e-4),
        ("drnas:architecture_rate=0.01", "darts", 0.01),
        ("pc-darts", "darts", 6e-4),
    ],
)
def test_the_architectures_rate_is_the_authors_for_the_kind_of_space(method, space, rate, updates):
    ToyProblem(space, 100, tokens=space == "darts-rnn").solve(method)
    # Adam's first step moves each weight by the rate.
    assert np.abs(updates[0][1]).max() == pytest.approx(rate, rel=1e-3)


def learning_epochs(problem):
    """Return the epochs in which the architecture was updated."""
    calls = np.array([call for call, _, _ in problem.calls])
    return set((np.cumsum(calls == "train")[calls == "gradients"] // TRAIN_BATCHES).tolist())


def test_drnas_warms_up_twice_and_prunes_to_four_ops_on_the_darts_space():
    problem = ToyProblem("darts", 1e9)
    optimizer = problem.solve("drnas:epochs=50")
    assert learning_epochs(problem) == {*range(10, 25), *range(35, 50)}
    mixtures = np.array(problem.called("train")).reshape(50, TRAIN_BATCHES, 28, 8)
    np.testing.assert_allclose(mixtures.sum(axis=-1), 1)
    assert not mixtures[..., 7].any()  # none
    assert mixtures[:25, ..., :7].all()
    halfway = np.array(list(problem.steps[24].weights.values()))
    strongest = halfway >= np.sort(halfway, axis=1)[:, [-4]]
    assert ((mixtures[25:, ..., :7] > 0) == strongest).all()
    for decision, kept in zip(problem.relaxation.decisions, strongest, strict=True):
        if problem.relaxation.matters(decision.position, optimizer.incumbent()):
            assert kept[optimizer.incumbent()[decision.position]]
    assert not problem.settings.extra_norms


@pytest.mark.parametrize(
    ("method", "space"), [("drnas:", "nasbench201"), ("drnas:warm_up=0,prune_to=0,", "darts")]
)
def test_drnas_has_one_stage_elsewhere_or_when_told_so(method, space):
    problem = ToyProblem(space, 1e9)
    problem.solve(f"{method}epochs=4")
    assert learning_epochs(problem) == {0, 1, 2, 3}
    assert np.count_nonzero(problem.called("train")[-1]) == (30 if space != "darts" else 28 * 7)


def test_enas_updates_on_the_mean_of_twenty_samples_as_often_as_nats_bench(updates, monkeypatch):
    from naslib_optimizers.weight_sharing.controller import Controller

    ascents, gradient = [], Controller.gradient
    monkeypatch.setattr(
        Controller, "gradient", lambda *given: ascents.append(gradient(*given)) or ascents[-1]
    )
    ToyProblem("nasbench201", 1e9).solve(f"enas:epochs={400 // TRAIN_BATCHES}")
    assert (len(ascents), len(updates)) == (1000, 50)
    means = -np.reshape(ascents, (50, 20, -1)).mean(axis=1)
    weights = torch.zeros(means.shape[1], dtype=torch.float64, requires_grad=True)
    adam = torch.optim.Adam([weights], lr=1e-3, betas=(0.5, 0.999), eps=1e-3)
    for mean in means:
        weights.grad = torch.tensor(mean)
        adam.step()
    np.testing.assert_allclose(sum(change for _, change in updates), weights.detach(), atol=1e-12)


def test_random_weight_sharing_screens_a_thousand_and_tries_ten_in_full():
    problem = ToyProblem("darts", 1e9)
    problem.solve("random-weight-sharing:epochs=1")
    spent = np.diff([at for _, _, at in problem.calls] + [problem.unbilled / 1e9]) * 1e9
    batches = np.rint(spent).tolist()
    assert (batches.count(10), batches.count(VALID_BATCHES)) == (1 + 1000, 10)


def test_beta_darts_descends_the_authors_loss(updates):
    problem = ToyProblem("nasbench201", 1e9)
    logits = problem.solve("beta-darts:epochs=1").sampler.logits
    oracle = ToyProblem("nasbench201", 1e9)
    alpha = torch.tensor(1e-3 * oracle.rng.standard_normal((6, 5)), requires_grad=True)
    adam = torch.optim.Adam([alpha], lr=3e-4, betas=(0.5, 0.999), weight_decay=1e-3)
    for step in range(TRAIN_BATCHES):
        train, valid, progress = oracle.batch("train"), oracle.batch("valid"), step / TRAIN_BATCHES
        error = torch.tensor(oracle.weights) * alpha.softmax(1).flatten() - torch.tensor(valid)
        adam.zero_grad()
        (error @ error / 2 + 50 * progress * alpha.logsumexp(1).mean()).backward()
        expected = (alpha.grad + 1e-3 * alpha.detach()).flatten()
        np.testing.assert_allclose(updates[step][0], expected, atol=1e-12)
        adam.step()
        oracle.train(train, alpha.detach().softmax(1).flatten().numpy(), progress)
    np.testing.assert_allclose(logits, alpha.detach().flatten(), atol=1e-12)


def test_pc_darts_warms_up_and_weights_the_edges_of_each_node():
    problem = ToyProblem("darts", 1e9)
    sampler = problem.solve("pc-darts:epochs=10").sampler
    assert learning_epochs(problem) == set(range(3, 10))
    assert problem.settings.partial_channels == 4
    logits = torch.tensor(np.random.default_rng(0).normal(size=28 * 9), requires_grad=True)
    alpha, beta = logits[:224].view(28, 8), logits[224:].split([2, 3, 4, 5] * 2)
    expected = (alpha.softmax(1) * torch.cat([b.softmax(0) for b in beta])[:, None]).flatten()
    mixture, backward = sampler.draw(logits.detach().numpy(), 0.5)
    np.testing.assert_allclose(mixture, expected.detach())
    (expected @ torch.tensor(problem.merits)).backward()
    np.testing.assert_allclose(backward(problem.merits), logits.grad, atol=1e-12)

    sampler.logits[:] = 0
    sampler.logits[224 + 9 : 224 + 14] = [0, 0, 0, 1, 1]  # the edges into the last normal node
    assert [s for _, s in problem.space.pairs(sampler.strongest(), "normal")[-2:]] == [3, 4]


def test_darts_pt_removes_each_op_in_turn_and_tunes_five_epochs_between_edges():
    problem = ToyProblem("nasbench201", 1e9)
    answer = problem.solve("darts-pt:epochs=1,architecture_rate=1e-9").incumbent()
    assert answer == tuple(problem.merits.reshape(6, 5).argmax(axis=1))
    assert problem.called("fine_tune") == [0.1]
    assert len(problem.called("train")) == (1 + 5 * 5) * TRAIN_BATCHES
    assert len(problem.called("gradients")) == len(problem.called("train"))
    tried = np.reshape(problem.called("validate"), (6, 6, 6, 5))[:, 1:]  # the first finds the cost
    edges = []
    for done, mixtures in enumerate(tried):
        assert (mixtures == 1).sum() == 5 * done
        (edge,) = np.flatnonzero(mixtures[0].sum(axis=1) < 0.9)
        np.testing.assert_allclose(mixtures[:, edge], 0.2 * (1 - np.eye(5)), atol=1e-3)
        edges.append(edge)
    assert edges != sorted(edges) == list(range(6))
    assert [step.phase for step in problem.steps] == ["search"] + ["validation"] * 6


def test_darts_pt_then_keeps_the_two_edges_of_a_node_that_are_missed_most():
    problem = ToyProblem("darts", 20_000)
    optimizer = problem.solve("darts-pt:architecture_rate=1e-9")
    (start,) = (at for call, _, at in problem.calls if call == "fine_tune")
    assert start == pytest.approx(0.3, abs=0.01)
    merits = problem.merits.reshape(28, 8)[:, :7]
    expected = np.zeros((28, 8))
    for edges in np.split(np.arange(28), np.cumsum([2, 3, 4, 5] * 2)[:-1]):
        kept = edges[merits[edges].max(axis=1).argsort()[-2:]]
        expected[kept, merits[kept].argmax(axis=1)] = 1
    np.testing.assert_array_equal(optimizer.sampler.mixture(), expected.flatten())
    assert optimizer.incumbent() == problem.space.repair(
        problem.relaxation.architecture(expected.flatten())
    )


@pytest.mark.parametrize("sampler", ["softmax", "gumbel", "dirichlet", "edge-softmax"])
def test_parts_combine_and_keep_within_any_budget(sampler):
    for budget in (12, 40, 150, 700):
        problem = ToyProblem("darts", budget)
        settings = "regularizer=beta,discretization=perturbation,prune_to=3,warm_up=0.2"
        answer = problem.solve(f"darts:sampler={sampler},{settings}").incumbent()
        assert problem.space.is_valid(answer)
        assert np.isfinite(problem.called("train")).all()


@pytest.mark.parametrize("method", ["beta-darts", "darts-pt", "pc-darts"])
def test_a_method_with_its_part_takes_under_sixty_lines_of_published_names(method):
    source = inspect.getsource(inspect.getmodule(nas.Method(method).optimizer))
    assert len(source.splitlines()) < 60
    assert re.findall(r"from (naslib_optimizers\S*) import", source) == [weight_sharing.__name__]
    assert not re.search(r"\._[a-z]", source)


def test_wrong_parts_are_refused_with_the_remedy():
    class Short(Regularizer):
        def gradient(self, logits, progress):
            return logits[:3]

    class Mine(WeightSharing):
        class Config(Settings):
            parts = {"short": Short}  # noqa: RUF012
            regularizer: str = "short"

    class Unnamed(WeightSharing):
        class Config(Settings):
            regularizer: str = Short

    class Odd(WeightSharing):
        class Config(Settings):
            parts = {"odd": len}  # noqa: RUF012

    for method, settings, message in (
        (Mine, {"regularizer": "shrot"}, "did you mean 'short'"),
        (Mine, {"sampler": "short"}, "Known: softmax"),
        (Mine, {"sampler": "uniform", "discretization": "validation"}, "set regularizer=none"),
        (Unnamed, {}, "parts = "),
        (Odd, {}, "a subclass of Sampler"),
        ("darts", {"regularizer": Short}, "parts = "),
        ("darts", {"regularizer": "short"}, "unknown"),
        ("enas", {"prune_to": 2}, "set prune_to=0"),
        ("darts-es", {"prune_to": 2}, "early_stopping needs"),
    ):
        with pytest.raises(nas.InputError, match=message):
            nas.Method(method, **settings)
    with pytest.raises(nas.InputError, match=r"Short gave a gradient of shape \(3,\)"):
        ToyProblem("minibench", 100).solve(Mine)
