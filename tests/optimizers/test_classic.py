"""What defines the baselines, regularized evolution and local search."""

import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from toy_tables import run, toy_table


def test_random_sampling_is_free_and_expects_the_mean_of_the_space(fetch):
    fetch("nasbench201")
    final = run("random-sampling", "nasbench201/cifar10", seeds=2000).final()
    assert set(final.evaluations) == {0}
    assert abs(final.test.mean() - 87.06) < 3 * final.test.sem()


def test_random_search_meets_the_order_statistics_of_the_table():
    table = nas.get_benchmark("nasbench-graph/proteins")
    values = np.sort(table.final.mean_valid)
    expected = np.diff((np.arange(len(values) + 1) / len(values)) ** 10) @ values
    found = run("random-search", table, seeds=1000).final().valid
    assert abs(found.mean() - expected) < 3 * found.sem()


@pytest.mark.parametrize("aging", [True, False])
def test_evolution_mutates_the_best_of_those_alive(aging):
    table = toy_table()
    method = nas.Method("regularized-evolution", population=4, tournament=200, aging=aging)
    trials = run(method, table, evaluations=100).trials()
    architectures = [table.space.parse(text) for text in trials.architecture]
    for child in range(4, 100):
        parent = trials.value[child - 4 if aging else 0 : child].idxmax()
        assert architectures[child] in table.space.neighbors(architectures[parent])


def test_local_search_moves_to_the_best_neighbour_and_stops_at_an_optimum():
    table = toy_table()
    space, value = table.space, lambda a: table.score(a).valid
    method = "local-search:initial=1,first_improvement=false,restarts=false"
    results = run(method, table, seeds=20, evaluations=99, noise="mean")
    for final in results.final().itertuples():
        here = space.parse(results.trials(seed=final.seed).architecture[0])
        seen = {here}
        while True:
            seen.update(space.neighbors(here))
            if value(best := max(space.neighbors(here), key=value)) < value(here):
                break
            here = best
        assert (final.architecture, final.trial_count) == (space.format(here), len(seen))


def test_local_search_leaves_the_best_of_ten_for_the_first_better_neighbour():
    table = toy_table()
    results = run("local-search:restarts=false", table, seeds=20, evaluations=99, noise="mean")
    for seed in results.final().seed:
        trials = results.trials(seed=seed)
        for index in range(10, len(trials)):
            here = table.space.parse(trials.architecture[trials.value[:index].idxmax()])
            assert table.space.parse(trials.architecture[index]) in table.space.neighbors(here)


def test_local_search_is_as_strong_as_its_authors_code(fetch):
    """With naszilla's settings the test regret is 0.20; from one start and by best moves, 0.36."""
    fetch("nasbench201")
    final = run("local-search", "nasbench201/cifar10", seeds=500, evaluations=100).final()
    assert final.test_regret.mean() == pytest.approx(0.20, abs=0.04)


@pytest.mark.parametrize(
    "method", ["local-search", "local-search:first_improvement=false,initial=1"]
)
def test_local_search_restarts_and_repeats_nothing(method):
    final = run(method, seeds=5, evaluations=500, workers=3).final()
    assert final.trial_count.equals(final.distinct_count)
    assert final.trial_count.min() >= 60


def test_evolution_and_local_search_beat_random_search_on_a_real_table(fetch):
    fetch("nasbench201")
    methods = ["random-search", "regularized-evolution", "local-search"]
    final = run(methods, "nasbench201/cifar10", seeds=60, evaluations=200).final()
    valid = final.pivot(index="seed", columns="method", values="valid")
    for method in methods[1:]:
        assert (
            stats.ttest_rel(valid[method], valid[methods[0]], alternative="greater").pvalue < 0.01
        )
