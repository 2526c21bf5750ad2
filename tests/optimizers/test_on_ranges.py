"""Methods on ranges, conditions and very long lists, against Optuna, scipy and brute force."""

import math
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from naslib_core.space import as_space
from naslib_core.testing import check_optimizer
from naslib_optimizers.distributions.kernels import Grid, Kernel
from naslib_optimizers.distributions.wide_kernels import WideKernel
from naslib_optimizers.multi_fidelity.samplers import DensitySampler
from toy_tables import run

NET = as_space(
    {
        "lr": nas.Float(1e-5, 1, log=True),
        "width": nas.Int(4, 4096, log=True),
        "optimizer": ["sgd", "adam"],
        "momentum": nas.When({"optimizer": "sgd"}, nas.Float(0, 1)),
    }
)


def distance(config):
    """From the optimum, which lies inside every range and under the condition."""
    gaps = [math.log10(config["lr"] / 3e-4) / 5, math.log10(config["width"] / 20) / 3]
    return math.hypot(*gaps, config.get("momentum", 0.6) - 0.8)


def benchmark(space, loss, **options):
    return nas.from_function(space, lambda a, *_: loss(space.values(a)), maximize=False, **options)


def started(method, space):
    problem = nas.Problem(
        space=space,
        metric=nas.Metric("loss", maximize=False),
        budget=nas.Budget(evaluations=1000),
        rng=np.random.default_rng(1),
        fidelities=(1,),
        resumable=False,
        final_fidelity=1,
    )
    return nas.Method(method).start(problem).optimizer


def after(count, method, space):
    optimizer = started(method, space)
    for _ in range(count):
        trial, loss = optimizer.ask(), optimizer.rng.random()
        optimizer.tell(trial, nas.Observation(loss, loss))
    return optimizer


@pytest.mark.parametrize(
    ("method", "evaluations"),
    [
        ("graph-bo", 25),
        ("tpe", 50),
        ("forest-bo:pool=60", 40),
        ("nasbowl", 40),
        ("weaknas:pool=500,top=20", 50),
        ("bananas", 50),
        ("regularized-evolution", 100),
        ("local-search", 100),
        ("reinforce:learning_rate=0.05", 200),
        ("bohb", 30),
        ("dehb", 100),
    ],
)
def test_the_late_trials_gather_at_an_optimum_inside_the_ranges(method, evaluations):
    rng = np.random.default_rng(0)
    typical = np.median([distance(NET.values(NET.sample(rng))) for _ in range(500)])
    trials = run(method, benchmark(NET, distance, fidelities=[1, 3]), evaluations=evaluations)
    late = trials.trials().value.tail(evaluations // 3)
    assert late.median() < 0.6 * typical


@pytest.mark.parametrize(
    "method",
    [
        *("random-search", "regularized-evolution", "local-search", "reinforce", "tpe"),
        *("nsga2:population=6", "successive-halving", "hyperband", "asha", "dehb"),
        *("bohb:candidates=8", "graph-bo:pool=40", "forest-bo:pool=20,batch=4"),
        *("bananas:pool=20", "nasbowl:pool=20", "weaknas:pool=50"),
        *("random-sampling", "best-of", "tuned", "sources-best", "quantile-transfer"),
    ],
)
def test_it_keeps_the_laws_on_random_ranges_conditions_and_repeats(method):
    check_optimizer(method, ranges=True, evaluations=14)


def test_graph_bo_closes_in_on_the_optimum_in_thirty_trials():
    best = run("graph-bo", benchmark(NET, distance), seeds=3, evaluations=30).trials()
    assert best.groupby("seed").value.min().median() < 0.03  # 1 random trial in 18,000 is so close


def test_graph_bo_learns_ops_and_a_range_together():
    template = nx.DiGraph(lr=nas.Float(0, 1))
    for edge in [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)]:
        template.add_edge(*edge, op=nas.Choice(f"op{edge}", ["conv", "pool", "skip"]))

    def loss(config):
        return 4 * abs(config["lr"] - 0.3) + sum(v in ("pool", "skip") for v in config.values())

    found = run("graph-bo", benchmark(nas.GraphSpace(template), loss), evaluations=30).trials()
    assert found.value.min() < 0.2  # 1 random trial in 2,430


def test_graph_bo_presses_against_a_constraint_and_keeps_it():
    settings = {"x": nas.Float(0, 1), "y": nas.Float(0, 1)}
    space = nas.GraphSpace.from_choices(settings, constraints=[lambda v: v["x"] + v["y"] <= 0.5])
    found = run("graph-bo", benchmark(space, lambda v: -v["x"] * v["y"]), evaluations=25).trials()
    assert -0.0625 <= found.value.min() < -0.061


@pytest.mark.parametrize(
    "method", ["graph-bo", "forest-bo", "bananas", "nasbowl", "weaknas", "tpe"]
)
def test_a_method_does_not_try_a_constraint_on_the_whole_space(method):
    calls, settings = [], {name: range(10) for name in "abcde"}
    space = nas.GraphSpace.from_choices(settings, constraints=[lambda v: not calls.append(None)])
    after(3, method, space)
    assert len(calls) < 1000


def test_computed_kernels_equal_the_tables():
    space = as_space({"op": list("abc"), "width": [1, 2, 4, 8, 16], "norm": list("xy"), "one": [0]})
    grid, rng = Grid(space), np.random.default_rng(0)
    bandwidths = np.array([0.3, 0.1, 0.9, 0.5]), np.array([1.0, 0.8, 1.0, 0.5])
    table, wide = Kernel(grid, *bandwidths), WideKernel(grid, *bandwidths)
    slots = np.array(list(space.architectures())) + grid.starts
    hot, weights = grid.encode(slots), rng.dirichlet(np.ones(31))
    assert wide.at(slots, slots) == pytest.approx(30 * table.at(hot, hot))
    mixture = weights[1:], weights[0]
    assert wide.marginals(slots, slots, *mixture) == pytest.approx(
        30 * table.marginals(hot, hot, *mixture)
    )
    for columns in (1, 4):
        picks = rng.integers(31, size=(2000, columns))
        drawn = [kernel.draw(slots, picks, np.random.default_rng(1)) for kernel in (table, wide)]
        assert np.array_equal(*drawn)


def test_tpes_kernels_on_ranges_are_optunas():
    optuna = pytest.importorskip("optuna")
    from optuna.samplers._tpe.parzen_estimator import _ParzenEstimator

    space = as_space({"lr": nas.Float(1e-4, 1, log=True), "n": nas.Int(1, 500, log=True)})
    domains = {
        "lr": optuna.distributions.FloatDistribution(1e-4, 1, log=True),
        "n": optuna.distributions.IntDistribution(1, 500, log=True),
    }

    def columns(vectors):
        return {key: np.array([space.values(v)[key] for v in vectors], float) for key in domains}

    tpe = after(12, "tpe:initial=12,prior_weight=1e-12", space)
    seen, rng = tpe.observed.slots[:12] - tpe.grid.starts, np.random.default_rng(0)
    points = np.array([space.mutate(tuple(vector), rng) for vector in seen.tolist() * 3])
    settings = optuna.samplers.TPESampler()._parzen_estimator_parameters._replace(
        prior_weight=1e-12
    )
    theirs = _ParzenEstimator(columns(seen), domains, settings).log_pdf(columns(points))
    n = columns(points)["n"]
    uniform = np.log((n + 0.5) / (n - 0.5)) / math.log(500.5 / 0.5) / math.log(1e4)
    ours = tpe.density(np.arange(12), points + tpe.grid.starts) * uniform
    np.testing.assert_allclose(np.log(ours), theirs, atol=1e-3)


@pytest.mark.parametrize("multivariate", ["true", "false"])
def test_tpe_draws_from_its_density_under_conditions(multivariate):
    space = as_space({"op": ["a", "b"], "n": nas.When({"op": "a"}, nas.Int(1, 9, log=True))})
    tpe = after(14, f"tpe:multivariate={multivariate},skip_repeats=false", space)
    grid, rows, every = tpe.grid, np.arange(14), np.array(list(space.architectures()))
    cells = np.diff(stats.loguniform(0.5, 9.5).cdf(np.arange(0.5, 10)))
    chances = tpe.density(rows, grid.masked(every + grid.starts)) * np.r_[cells, 1] / 2
    assert chances.sum() == pytest.approx(1)
    drawn = [space.canonical(tuple(v)) for v in (tpe.draw(rows, 8000) - grid.starts).tolist()]
    counts = [drawn.count(architecture) for architecture in space.architectures()]
    assert stats.chisquare(counts, 8000 * chances).pvalue > 0.001


def test_bohb_does_not_read_an_inactive_setting_as_its_lower_bound():
    rng = np.random.default_rng(0)
    sampler = DensitySampler(NET, rng, random_fraction=0)
    for _ in range(100):
        config = NET.values(NET.sample(rng))
        config |= {"momentum": rng.uniform(0.7, 0.8)} if "momentum" in config else {}
        sampler.observe(NET.from_values(config), 1, config["lr"])
    momenta = [NET.values(sampler.propose()).get("momentum", 0.75) for _ in range(30)]
    assert min(momenta) > 0.5
    assert len(set(momenta)) > 3


def test_reinforce_follows_the_gradient_of_a_cell_s_chance():
    space = as_space({"on": [False, True], "n": nas.When({"on": True}, nas.Int(1, 9, log=True))})
    reinforce = started("reinforce", space)
    reinforce.logits[1] = 0.4, -0.3
    edges = stats.norm.ppf(stats.loguniform(0.5, 9.5).cdf(np.arange(0.5, 10)))

    def logs(mean, log_deviation):
        return np.log(np.diff(stats.norm(mean, math.exp(log_deviation)).cdf(edges)))

    slopes = [(logs(0.4 + a, b - 0.3) - logs(0.4, -0.3)) / 1e-6 for a, b in np.eye(2) * 1e-6]
    found = [reinforce.gradient([1, index])[1] for index in range(9)]
    np.testing.assert_allclose(found, np.transpose(slopes), atol=1e-4)
    assert not reinforce.gradient([0, 0])[1].any()
    counts = np.bincount([reinforce.draw()[1] for _ in range(3000)])
    assert stats.chisquare(counts, 3000 * np.exp(logs(0.4, -0.3))).pvalue > 0.001


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("tpe", {"n": range(10_000), "op": [f"op{i}" for i in range(10_000)]}),
        ("bohb", {name: [f"op{i}" for i in range(200)] for name in "abcdefghij"}),
        ("weaknas:pool=6000", {name: [f"op{i}" for i in range(200)] for name in "abcdefghij"}),
    ],
)
def test_long_lists_need_little_memory(method, settings):
    long = benchmark(as_space(settings), lambda v: len(str(v)), fidelities=[1, 3])
    run(method, long, evaluations=2)
    tracemalloc.start()
    trials = run(method, long, evaluations=20).trials()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(trials) >= 20
    assert peak < 40e6
