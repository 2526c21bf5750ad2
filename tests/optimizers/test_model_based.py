"""The model-based methods as a whole, under the harness."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from naslib_core.registry.suites import expand_benchmarks
from naslib_core.space.encodings import WeisfeilerLehman

METHODS = ["graph-bo", "forest-bo", "bananas", "nasbowl", "weaknas:pool=200"]


def study(methods, benchmark, evaluations, seeds=1, **options):
    budget = nas.Budget(evaluations=evaluations)
    results = nas.compare(
        methods, benchmark, seeds=seeds, budget=budget, baselines=False, progress=False, **options
    )
    assert set(results.final().status) == {"ok"}
    return results


class Sum(nas.Benchmark):
    """Scores an architecture of any space by the sum of its numbers."""

    name = fingerprint = "sum"
    metric = nas.Metric("sum")

    def __init__(self, space):
        self.space = space

    def train(self, query):
        return nas.Outcome(float(sum(query.architecture)))

    def score(self, architecture, seed):
        return nas.Score(float(sum(architecture)))


def grid(*sizes):
    return nas.GraphSpace.from_choices({f"c{i}": range(size) for i, size in enumerate(sizes)})


def bowl(*, noise=0.0, ladder=(1,), change=lambda values: values, parameters=None):
    """A table of 1,296 settings whose best is (2, 2, 2, 2), with four trainings of each."""
    space = grid(6, 6, 6, 6)
    rows = np.array(list(space.architectures()))
    values = -((rows - 2) ** 2 @ [1.0, 1.1, 1.2, 1.3])[:, None, None] * np.ones((4, len(ladder)))
    values += noise * np.random.default_rng(1).normal(size=values.shape)
    measures = None if parameters is None else {"parameters": parameters(rows)}
    values = change(values)
    recordings = [nas.Recording([n], values[:, :, i, None]) for i, n in enumerate(ladder)]
    return nas.Table("bowl", space, rows, recordings, metric=nas.Metric("x"), measures=measures)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sizes", [(1,), (2, 3), (4, 4)])
@pytest.mark.parametrize("workers", [1, 4])
def test_a_small_space_is_tried_whole_and_the_run_ends(method, sizes, workers):
    space = grid(*sizes)
    benchmark = Sum(space)
    results = study(method, benchmark, 1000, workers=workers)
    tried = results.trials().architecture
    assert tried.nunique() == space.size
    assert len(tried) <= space.size + (5 if method == "graph-bo" else 0)
    assert results.final().valid[0] == sum(sizes) - len(sizes)


@pytest.mark.parametrize("method", METHODS)
def test_failures_and_pending_trials_cause_no_repeats(method):
    def a_third_fails(values):
        values[::3] = np.nan
        return values

    results = study(method, bowl(change=a_third_fails), 35, workers=4)
    trials = results.trials()
    assert trials.architecture.nunique() == 35
    assert trials.value.isna().any()
    assert results.final().valid[0] == trials.value.max()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["darts", "nasbench-nlp"])
def test_huge_spaces_and_spaces_without_choices(method, name):
    space = nas.get_space(name)
    if not space.choices:  # its sampler is slow, and a partial table is the harder case anyway
        rng = np.random.default_rng(1)
        rows = list({space.sample(rng) for _ in range(40)})
        values = np.array([float(sum(row)) for row in rows])[:, None, None]
        benchmark = nas.Table(
            "t", space, rows, [nas.Recording([1], values)], metric=nas.Metric("x")
        )
    else:
        benchmark = Sum(space)
    assert study(method, benchmark, 15).trials().architecture.nunique() == 15


@pytest.mark.parametrize("method", METHODS)
def test_a_run_does_not_depend_on_the_runs_before_it(method):
    after = study(method, bowl(), 22, seeds=2).trials(seed=2)
    alone = study(method, bowl(), 22, seeds=[2]).trials()
    assert list(after.architecture) == list(alone.architecture)


@pytest.mark.parametrize(
    "method",
    [
        "nasbowl:encoding=statistics,predictor=forest,candidates=random,targets=rank,memory=4",
        "forest-bo:encoding=paths,predictor=gp,acquisition=bound,batch=5",
        "graph-bo:memory=6,pool=1,acquisition=thompson",
        *(
            f"graph-bo:{key}={c.off}"
            for key, c in nas.Method("graph-bo").config.components().items()
        ),
    ],
)
def test_parts_can_be_swapped_and_switched_off(method):
    benchmark = Sum(nas.get_space("nasbench201"))
    assert study(method, benchmark, 20).trials().architecture.nunique() == 20


def test_bananas_mutates_the_best_in_rounds_of_ten():
    space = grid(*[4] * 30)
    benchmark = Sum(space)
    trials = study("bananas", benchmark, 20).trials()
    rows = np.array([space.parse(text) for text in trials.architecture])
    parents = rows[np.argsort(-trials.value[:10], kind="stable")[:2]]
    edits = (rows[10:, None] != parents).sum(axis=2).min(axis=1)
    assert edits.max() <= 10


def test_weaknas_draws_from_the_predicted_top():
    table = bowl()
    medians = [
        study(f"weaknas:initial=60,top={top}", table, 80).trials().value[60:].median()
        for top in (30, 1296)
    ]
    assert medians[0] > np.quantile(table.final.mean_valid, 0.85) > medians[1]


def test_a_batch_of_nasbowl_has_no_two_isomorphic_cells():
    space = nas.get_space("nasbench201")
    trials = study("nasbowl", Sum(space), 50).trials()
    rows = WeisfeilerLehman(space, depth=3)([space.parse(text) for text in trials.architecture])
    assert [len(np.unique(batch, axis=0)) for batch in np.split(rows[10:], 8)] == [5] * 8


def test_graph_bo_names_the_tables_that_its_page_says_it_was_tuned_on():
    page = (Path(__file__).parents[2] / "docs/graph-bo.md").read_text()
    assert "were chosen on [the suite `tuning`]" in page
    optimizer = nas.Method("graph-bo").optimizer
    assert list(optimizer.tuned_on) == list(expand_benchmarks(["tuning"]))
    assert f"about {optimizer.tuning_evaluations:,} looked-up evaluations" in page


def test_graph_bo_sees_only_the_ranks():
    plain = study("graph-bo", bowl(), 25).trials()
    warped = study("graph-bo", bowl(change=lambda values: np.exp(values / 3)), 25).trials()
    assert list(plain.architecture) == list(warped.architecture)


def test_graph_bo_uses_the_order_of_ordered_choices():
    assert list(study("graph-bo", bowl(), 30, seeds=3).final().valid) == [0, 0, 0]


def test_graph_bo_stops_repeating_where_there_is_no_noise():
    trials = study("graph-bo:repeat_after=10", bowl(), 60).trials()
    assert trials.architecture.duplicated().sum() == 3


def test_graph_bo_repeats_a_quarter_of_the_time_under_noise_and_gains_by_it():
    methods = ["graph-bo:repeat_after=20", "graph-bo:repeats=0"]
    results = study(methods, bowl(noise=3.0), 60, seeds=8)
    repeated = [results.trials(m, seed=1).architecture.duplicated().sum() for m in methods]
    assert repeated == [10, 0]
    regret = results.final().groupby("method").valid_regret.mean()
    assert regret[methods[0]] < regret[methods[1]]


@pytest.mark.parametrize("workers", [1, 3])
def test_graph_bo_scouts_with_a_tenth_of_the_budget_and_starts_from_its_best_predictions(workers):
    trials = study("graph-bo", bowl(ladder=(1, 2, 8, 32)), 20, workers=workers).trials()
    assert list(trials.fidelity) == [2] * 32 + [32] * 18
    assert trials.value[32:36].max() == trials.value[:32].max()


def test_graph_bo_does_not_scout_where_that_is_expensive():
    assert set(study("graph-bo", bowl(ladder=(1, 4)), 30).trials().fidelity) == {4}


def test_graph_bo_is_the_same_for_fifty_evaluations_whatever_the_budget_beyond():
    short, long = (study("graph-bo", bowl(ladder=(1, 10)), n).trials() for n in (50, 60))
    assert list(short.architecture) == list(long.architecture[: len(short)])


def test_graph_bo_uses_a_measure_that_has_gaps():
    values = np.random.default_rng(2).normal(size=1296)
    sizes = np.where(np.arange(1296) % 7, np.exp(values), np.nan)
    table = bowl(change=lambda old: values[:, None, None] + 0 * old, parameters=lambda rows: sizes)
    found = study("graph-bo", table, 25, seeds=3).final().valid
    assert found.min() >= np.sort(values)[-5]


@pytest.mark.parametrize(
    ("method", "evaluations"),
    [("graph-bo", 20), ("forest-bo", 60), ("bananas", 60), ("nasbowl", 60), ("weaknas", 100)],
)
def test_it_beats_random_search_on_a_real_table(method, evaluations, fetch):
    fetch("nasbench201")
    ours = study(method, "nasbench201/cifar10", evaluations, seeds=8).final()
    random = study("random-search", "nasbench201/cifar10", evaluations, seeds=100).final()
    test = stats.mannwhitneyu(ours.valid_regret, random.valid_regret, alternative="less")
    assert test.pvalue < 0.01
