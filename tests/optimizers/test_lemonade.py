"""LEMONADE's population, and its choice of parents and children."""

import gc
import math

import numpy as np
import pytest
from scipy.stats import gaussian_kde

import naslib_core as nas
import tiny_live
from naslib_optimizers.inheritance import lemonade
from naslib_optimizers.inheritance.lemonade import inverse_density
from naslib_spaces.growing import decode

SPACE = nas.get_space("growing")


def size(architecture):
    return {"parameters": float(sum(layer.width * layer.kernel for layer in decode(architecture)))}


class Lineage(nas.Benchmark):
    """Larger is better, and so is each generation of inherited weights."""

    name, space, fingerprint, metric = "lineage", SPACE, "1", nas.Metric("error", maximize=False)
    inherits, measures = True, ("parameters",)

    def __init__(self):
        self.queries, self.points = [], []

    def train(self, query):
        age, measures = (query.parent or (0,))[0] + 1, size(query.architecture)
        value = math.nan if query.draw % 7 == 0 else 1 / age + 1 / measures["parameters"]
        self.queries.append(query)
        self.points.append((value, measures["parameters"]))
        return nas.Outcome(value, measures=measures, state=(age, query.architecture))

    def score(self, architecture, seed):
        return nas.Score()

    def measurer(self):
        return size


def searched(method, **protocol):
    benchmark = Lineage()
    run = tiny_live.played(
        method, benchmark, objectives=("parameters",), evaluations=60, **protocol
    )
    return run, benchmark


@pytest.mark.parametrize("workers", [1, 3])
def test_the_population_is_the_pareto_front_and_children_are_morphisms_of_it(workers):
    run, benchmark = searched("lemonade", workers=workers)
    points = {point for point in benchmark.points[: run.ledger.count] if math.isfinite(point[0])}
    front = {p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)}
    assert sorted(member.objectives for member in run.optimizer.front) == sorted(front)
    assert run.failures
    for query in benchmark.queries[4:]:
        assert query.architecture in SPACE.neighbors(query.parent[1])


def test_each_component_switches_off_what_it_names():
    assert {q.parent for q in searched("lemonade:inheritance=false")[1].queries} == {None}
    for query in searched("lemonade:shrinking=false")[1].queries[4:]:
        assert query.architecture in [m.child for m in SPACE.morphisms(query.parent[1]) if m.exact]


def test_parents_and_children_are_drawn_by_the_density(monkeypatch):
    def favour_the_largest(points, front):
        odds = np.exp(30 * (points[:, 0] - points.max()))
        return odds / odds.sum()

    monkeypatch.setattr(lemonade, "inverse_density", favour_the_largest)
    led, even = (searched(f"lemonade:density={on}")[1].points for on in ("true", "false"))
    assert min(point[1] for point in led[-8:]) > max(point[1] for point in even)


def test_chances_are_the_inverse_of_a_gaussian_kernel_density():
    front, points = np.array([[1.0], [1.2], [1.3], [4.0]]), np.linspace(0, 5, 7)[:, None]
    scott = 4 ** (-1 / 5) * math.sqrt(3 / 4)  # scipy's deviation divides by n - 1
    odds = 1 / gaussian_kde(front.T, scott)(points.T)
    np.testing.assert_allclose(inverse_density(points, front), odds / odds.sum())
    assert inverse_density(np.array([[1.0], [900.0]]), front[:1]).min() > 0
    assert inverse_density(np.zeros((4, 0)), np.zeros((2, 0))).tolist() == [0.25] * 4


def test_a_live_search_repeats_and_keeps_only_the_fronts_weights():
    runs = [
        tiny_live.played(
            "lemonade", tiny_live.growing(seed), objectives=("parameters",), evaluations=12
        )
        for seed in (2, 3)
    ]
    for name in ("architecture", "value", "parent"):
        assert tiny_live.column(runs[0], name) == tiny_live.column(runs[1], name)
    assert all(tiny_live.column(runs[0], "parent")[4:])
    gc.collect()
    assert len(runs[0]._finished) <= len(runs[0].optimizer.front) + len(runs[0].changes)


def test_a_benchmark_without_morphisms_is_refused_with_one_that_has_them():
    with pytest.raises(nas.InputError, match=r"needs morphisms.*growing/mnist1d"):
        nas.compare("lemonade", tiny_live.needle(), seeds=1, budget=nas.Budget(evaluations=1))


def test_a_failed_training_needs_no_measures():
    optimizer = searched("lemonade")[0].optimizer
    front = list(optimizer.front)
    optimizer.observe(SPACE.starts()[0], nas.Observation(math.inf, math.nan, failed=True))
    assert optimizer.front == front
