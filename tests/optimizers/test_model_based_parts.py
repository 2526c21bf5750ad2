"""The numerical parts of the model-based methods, against textbook formulas and other libraries."""

import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import naslib_core as nas
from naslib_core.space.encodings import WeisfeilerLehman
from naslib_optimizers.model_based import acquisitions, targets
from naslib_optimizers.model_based.candidates import Candidates
from naslib_optimizers.model_based.history import History
from naslib_optimizers.model_based.repeats import Repeats
from naslib_optimizers.predictors.encoded import CosineProcess
from naslib_optimizers.predictors.features import Features
from naslib_optimizers.predictors.gaussian_process import KernelLearner, Posterior


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def reference(kernel, features, values):
    """The same Gaussian process in scikit-learn."""
    same = (
        kernel.amplitude * kernels.Matern(np.sqrt(5), nu=2.5)
        + kernel.linear * kernels.DotProduct(np.sqrt(1 / kernel.linear))
        + kernels.WhiteKernel(kernel.noise)
    )
    return GaussianProcessRegressor(same, optimizer=None).fit(features * kernel.scales, values)


def test_a_posterior_grown_row_by_row_equals_one_fitted_at_once(rng):
    kernel = KernelLearner(rng.random(4), np.zeros((4, 0))).kernel()
    rows, values = rng.normal(size=(30, 4)), rng.normal(size=8)
    posterior = Posterior(kernel, rows[:5], room=3)
    posterior.offer(rows[5:9])
    posterior.observe(0)
    posterior.observe(1)
    posterior.offer(rows[9:])
    posterior.observe(2)
    fitted = reference(kernel, rows[:8], values)
    expected = fitted.predict(rows[5:] * kernel.scales, return_std=True)
    assert np.allclose(posterior.beliefs(values), expected)
    assert np.allclose(posterior.means(rows[5:], values), expected[0])


def test_the_kernel_follows_the_gradient_of_the_log_posterior(rng):
    learner = KernelLearner(rng.random(4), rng.random((4, 3)))
    rows, values, theta = rng.normal(size=(12, 4)), rng.normal(size=12), rng.normal(size=6) / 2

    def log_posterior(theta):
        learner.theta = theta
        fitted = reference(learner.kernel(), rows, values)
        return fitted.log_marginal_likelihood_value_ - theta @ theta / 2

    slopes = [
        (log_posterior(theta + h) - log_posterior(theta - h)) / 2e-5 for h in np.eye(6) * 1e-5
    ]
    learner.theta = theta
    assert learner.gradient(rows, values) == pytest.approx(slopes, abs=1e-5)


def test_the_kernel_learns_which_feature_matters(rng):
    learner = KernelLearner(np.full(3, 1 / 3), np.eye(3))
    rows = rng.normal(size=(40, 3))
    learner.learn(rows, np.sin(2 * rows[:, 1]), 30)
    scales = learner.kernel().scales
    assert scales[1] > 3 * max(scales[0], scales[2])


def test_expected_improvement_is_the_integral(rng):
    found = acquisitions.improvement(np.array([0.3, -1.0]), np.array([0.8, 0.0]), -0.2, rng)
    exact, _ = integrate.quad(lambda y: (-0.2 - y) * stats.norm.pdf(y, 0.3, 0.8), -10, -0.2)
    assert found == pytest.approx([exact, 0.8])


def test_thompson_sampling_draws_each_candidate_on_its_own(rng):
    draws = acquisitions.thompson(np.full(2000, 1.0), np.full(2000, 0.5), 0.0, rng)
    assert stats.kstest(draws, stats.norm(-1, 0.5).cdf).pvalue > 0.01


@pytest.mark.parametrize("scale", targets.TARGETS.values())
@pytest.mark.parametrize(
    "losses", [[3, 1, np.inf, 1, 2], [np.inf, np.inf], [0, 0], [2, np.inf], [1e300, -1e300, 0], [7]]
)
def test_targets_are_finite_and_keep_the_order(scale, losses):
    losses = np.array(losses, dtype=float)
    scaled = scale(losses)
    assert np.isfinite(scaled).all()
    assert (np.diff(scaled[np.argsort(losses)]) >= 0).all()
    assert scaled[losses > losses.min()].min(initial=np.inf) > scaled.min()


def test_the_likelihood_picks_the_depth(rng):
    shallow, deep = rng.normal(size=(2, 60, 5))
    for decisive, heeded in ((shallow, False), (deep, True)):
        values = targets.raw(decisive[:, 0] / np.linalg.norm(decisive, axis=1))
        model = CosineProcess.model(None, [shallow, deep], values)
        assert np.allclose(model([shallow, deep])[0], model([shallow, -deep])[0]) != heeded


@pytest.mark.parametrize("encoding", ["paths", "weisfeiler-lehman", "statistics", "choices"])
def test_every_encoding_tells_settings_apart(encoding):
    space = nas.get_space("nas-hpo")
    start = (0,) * 9
    batch, features = [start, *space.neighbors(start)], Features(encoding, space)
    features.settle(batch)
    rows = np.hstack(features(batch))
    assert (rows[1:] != rows[0]).any(axis=1).all()


def test_the_dot_product_of_unary_counts_is_the_histogram_intersection(rng):
    space = nas.get_space("nasbench201")
    batch = [space.sample(rng) for _ in range(30)]
    features = Features("optimal-assignment", space, linear=True)
    features.settle(batch[:10])
    rows, counts = np.hstack(features(batch)), WeisfeilerLehman(space, depth=3)(batch)
    kernel = np.minimum(counts[:, None], counts).sum(axis=2)
    assert (rows[:10] @ rows.T == kernel[:10]).all()
    assert (rows * rows).sum(axis=1) == pytest.approx(kernel.diagonal())


def test_a_row_keeps_its_length_whatever_trees_have_columns(rng):
    space = nas.get_space("nasbench201")
    batch, features = (
        [space.sample(rng) for _ in range(30)],
        Features("weisfeiler-lehman", space, linear=True),
    )
    features.settle(batch[:1])
    lengths = np.linalg.norm(WeisfeilerLehman(space, depth=3)(batch), axis=1)
    assert np.linalg.norm(np.hstack(features(batch)), axis=1) == pytest.approx(lengths)


def test_local_search_climbs_beyond_the_first_candidates(rng):
    space = nas.GraphSpace.from_choices({f"c{i}": range(6) for i in range(12)})
    found, promise = Candidates(History(space, rng), "local", 5, 1)(
        lambda batch: np.array([float(sum(a)) for a in batch])
    )
    assert len(set(found)) == len(found)
    assert promise.max() >= promise[:5].max() + 10


def test_the_last_untried_architecture_is_found_however_rarely_it_is_drawn(rng):
    class Skewed(nas.GraphSpace):
        size = None

        def sample(self, rng):
            return (0,)

    history = History(Skewed(nas.GraphSpace.from_choices({"n": [1, 2]}).template), rng)
    history.tried[(0,)] = None
    assert history.fresh(3) == [(1,)]
    history.tried[(1,)] = None
    assert history.fresh(3) == []


def test_a_steady_result_beats_a_lucky_one_once_noise_is_seen():
    repeats = Repeats()
    for architecture, loss in (("lucky", 0.9), ("steady", 1.0), ("broken", np.inf)):
        repeats.record(architecture, loss)
    assert repeats.incumbent() == "lucky"
    for loss in (0.6, 1.4, np.inf, 1.0):
        repeats.record("steady", loss)
    assert repeats.means["steady"] == pytest.approx(1.0)
    assert (repeats.incumbent(), repeats.propose()) == ("steady", "lucky")
