"""What defines TPE, BOHB's model and REINFORCE."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from naslib_optimizers.distributions.kernels import Grid, Kernel
from naslib_optimizers.multi_fidelity.samplers import DensitySampler

MIXED = nas.GraphSpace.from_choices(
    {"op": list("abc"), "width": [1, 2, 4, 8, 16], "norm": list("xy")}
)
PLAIN = nas.GraphSpace.from_choices({"p": list("abc"), "q": list("abcde"), "r": list("ab")})


def started(method, space, seed=1):
    problem = nas.Problem(
        space=space,
        metric=nas.Metric("loss", maximize=False),
        budget=nas.Budget(evaluations=1000),
        rng=np.random.default_rng(seed),
        fidelities=(1,),
        resumable=False,
        final_fidelity=1,
    )
    return nas.Method(method).start(problem).optimizer


def told(loss):
    return nas.Observation(loss, loss, failed=math.isinf(loss))


def after(count, method, space):
    optimizer = started(method, space)
    for _ in range(count):
        trial = optimizer.ask()
        optimizer.tell(trial, told(sum(trial.architecture) + optimizer.rng.random()))
    return optimizer


def everywhere(grid, space):
    vectors = np.array(list(space.architectures()))
    return vectors, grid.encode(vectors + grid.starts)


def test_a_kernel_is_the_product_of_its_choices_kernels():
    grid = Grid(MIXED)
    vectors, points = everywhere(grid, MIXED)
    found = Kernel(grid, np.array([0.3, 0.0, 0.5]), np.array([1.0, 0.8, 1.0])).at(points, points)
    for (i, point), (j, centre) in itertools.product(enumerate(vectors), repeat=2):
        bell = stats.norm.pdf(range(5), centre[1], 0.8)
        op, norm = 0.7 * (point[0] == centre[0]) + 0.1, 0.5 * (point[2] == centre[2]) + 0.25
        assert found[i, j] == pytest.approx(op * norm * bell[point[1]] / bell.sum())


def test_tpes_densities_are_optunas():
    optuna = pytest.importorskip("optuna")
    from optuna.samplers._tpe.parzen_estimator import _ParzenEstimator

    tpe = after(54, "tpe:skip_repeats=false", PLAIN)
    vectors, points = everywhere(tpe.grid, PLAIN)
    domains = {
        i: optuna.distributions.CategoricalDistribution(range(size))
        for i, size in enumerate((3, 5, 2))
    }
    good, bad = tpe.split()
    assert (len(good), len(bad)) == (6, 48)
    assert tpe.observed.losses[good].max() < tpe.observed.losses[bad].min()
    for rows in (good, bad):
        seen = dict(enumerate((tpe.observed.slots[rows] - tpe.grid.starts).T))
        settings = optuna.samplers.TPESampler()._parzen_estimator_parameters
        theirs = _ParzenEstimator(seen, domains, settings).log_pdf(dict(enumerate(vectors.T)))
        # The two ramps of forgetting start at 1 / 23 and at 1 / 48.
        tolerance = 1e-9 if len(rows) <= 25 else 0.2
        np.testing.assert_allclose(np.log(tpe.density(rows, points)), theirs, atol=tolerance)


@pytest.mark.parametrize("multivariate", ["true", "false"])
def test_tpe_draws_from_the_density_that_it_evaluates(multivariate):
    tpe = after(40, f"tpe:multivariate={multivariate},gamma=0.3,skip_repeats=false", MIXED)
    vectors, points = everywhere(tpe.grid, MIXED)
    for rows in tpe.split():
        density = tpe.density(rows, points)
        assert density.sum() == pytest.approx(1)
        drawn = tpe.draw(rows, 50_000) - tpe.grid.starts
        counts = (drawn[:, None] == vectors).all(axis=2).sum(axis=0)
        assert stats.chisquare(counts, 50_000 * density).pvalue > 0.001


def test_tpe_proposes_the_greatest_ratio():
    tpe = after(20, "tpe:candidates=3000,skip_repeats=false", MIXED)
    vectors, points = everywhere(tpe.grid, MIXED)
    good, bad = (tpe.density(rows, points) for rows in tpe.split())
    assert tpe.ask().architecture == tuple(vectors[(good / bad).argmax()])


def test_tpe_counts_pending_and_failed_trials_as_bad():
    tpe = started("tpe:initial=1,gamma=0.9", MIXED)
    trials = [tpe.ask() for _ in range(6)]
    for trial, loss in zip(trials[1:5], (math.inf, 3.0, math.inf, 1.0), strict=True):
        tpe.tell(trial, told(loss))
    assert [rows.tolist() for rows in tpe.split()] == [[2, 4], [0, 1, 3, 5]]
    assert len({trial.architecture for trial in trials}) == 6


def test_bohbs_density_is_that_of_statsmodels():
    nonparametric = pytest.importorskip("statsmodels.nonparametric.kernel_density")
    rng = np.random.default_rng(1)
    sampler = DensitySampler(PLAIN, rng)
    seen = np.array([PLAIN.sample(rng) for _ in range(4000)])
    for vector in seen:
        sampler.observe(tuple(vector), 1, 0.0)
    vectors, points = everywhere(sampler.grid, PLAIN)
    theirs = nonparametric.KDEMultivariate(seen, "uuu", bw="normal_reference").pdf(vectors)
    ours = sampler.density(seen + sampler.grid.starts, points)
    np.testing.assert_allclose(ours, theirs)


def test_bohb_models_the_highest_fidelity_that_has_enough_results():
    rng = np.random.default_rng(1)
    sampler = DensitySampler(PLAIN, rng, random_fraction=0)

    def show(count, fidelity, liked):
        for index in range(count):
            architecture = (index % 3, *PLAIN.sample(rng)[1:]) if index >= 4 else (liked, 0, 0)
            sampler.observe(architecture, fidelity, float(index))

    show(7, 1, liked=0)
    assert sampler.modelled is None
    show(8, 3, liked=2)
    show(20, 1, liked=0)
    assert sampler.modelled == 3
    assert {sampler.propose() for _ in range(10)} == {(2, 0, 0)}


def test_reinforce_takes_the_steps_of_autograd_and_adam():
    torch = pytest.importorskip("torch")
    policy = started("reinforce:learning_rate=0.1", PLAIN)
    logits = [torch.tensor(row[np.isfinite(row)], requires_grad=True) for row in policy.logits]
    adam, rewards = torch.optim.Adam(logits, lr=0.1), []
    for _ in range(30):
        trial = policy.ask()
        rewards.append(-float(sum(trial.architecture)))
        policy.tell(trial, told(-rewards[-1]))
        baseline = np.average(rewards, weights=0.9 ** np.arange(len(rewards))[::-1])
        chosen = sum(r.log_softmax(0)[i] for r, i in zip(logits, trial.architecture, strict=True))
        adam.zero_grad()
        (-chosen * (rewards[-1] - baseline)).backward()
        adam.step()
    ours = policy.logits[np.isfinite(policy.logits)]
    np.testing.assert_allclose(ours, torch.cat(logits).detach().numpy(), atol=1e-6)


def test_reinforce_draws_from_its_softmax():
    policy = after(15, "reinforce:learning_rate=0.1", PLAIN)
    drawn = [policy.ask().architecture[1] for _ in range(3000)]
    assert stats.chisquare(np.bincount(drawn), 3000 * policy.policy()[1]).pvalue > 0.001
