"""What graph-bo makes of curves, objectives, limits, sources and zero-cost scores."""

import gc
import weakref

import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from naslib_core.analysis.fronts import hypervolume
from naslib_core.benchmark.side_table import SideTable
from naslib_optimizers.model_based import goal
from naslib_optimizers.model_based.early_stopping import EarlyStopping
from naslib_optimizers.model_based.model import Model, Trend, fitted
from naslib_optimizers.model_based.targets import magnitude, raw
from naslib_optimizers.predictors.gaussian_process import KernelLearner
from toy_tables import run

SPACE = nas.GraphSpace.from_choices({f"c{i}": list("abcde") for i in range(5)})
ROWS = np.array(list(SPACE.architectures()))


def effects(seed):
    """Return a value for each row, to which each choice adds its own part."""
    parts = np.random.default_rng(seed).normal(size=(5, 5))
    return stats.zscore(parts[np.arange(5), ROWS].sum(axis=1))


MERIT = effects(0)


def table(*curve, name="t", ladder=(1,), **measures):
    recording = nas.Recording(ladder, np.stack(curve, axis=1)[:, None])
    return nas.Table(name, SPACE, ROWS, [recording], metric=nas.Metric("x"), measures=measures)


def mean_rank(results, method):
    found = results.final().query("method == @method").valid.to_numpy()
    return stats.gmean((found[:, None] - 1e-5 <= MERIT).sum(axis=1))


def test_with_telling_curves_most_trainings_stop_and_the_answer_is_better():
    curves = table(MERIT - 2, MERIT - 1, MERIT, ladder=(1, 3, 9))
    methods = ["graph-bo", "graph-bo:stopping=false"]
    results = run(methods, curves, seeds=5, evaluations=12)
    trials = results.trials("graph-bo")
    counts = trials.fidelity.value_counts()
    assert counts[1] > 3 * counts[9]
    assert trials.resume.notna().equals(trials.fidelity > 1)
    assert 2 * mean_rank(results, methods[0]) < mean_rank(results, methods[1])


@pytest.mark.parametrize(("telling", "low", "high"), [(1, 0.0, 0.4), (0, 0.6, 1), (-1, 0.9, 1)])
def test_the_share_that_goes_on_follows_what_the_curves_are_worth(telling, low, high):
    rng, passed = np.random.default_rng(0), []
    for _ in range(5):
        stopping = EarlyStopping([1, 3])
        for number, (final, other) in enumerate(rng.normal(size=(100, 2))):
            stopping.record((number,), 1, telling * final + (not telling) * other, None)
            passed.append(stopping.next_trial() is not None)
            if passed[-1]:
                stopping.record((number,), 3, final, None)
    assert low <= np.reshape(passed, (5, 100))[:, 50:].mean() <= high


def test_a_stopped_training_is_expected_to_change_as_the_median_one_did():
    stopping = EarlyStopping([1, 3, 9])
    for name, curve in {"a": [9, 6, 5], "b": [8, 7, np.inf], "c": [10, 8], "d": [20]}.items():
        for fidelity, loss in zip([1, 3, 9], curve, strict=False):
            stopping.record(name, fidelity, loss, None)
    assert stopping.expected() == {"c": 8 - 1, "d": 20 - 2 - 1}


def test_trainings_over_a_limit_keep_no_other_from_going_on():
    stopping = EarlyStopping([1, 3])
    for number in range(5):
        stopping.record((number,), 1, float(number), None)
    for number in range(3):
        stopping.bar((number,))
    assert [trial.architecture for trial in iter(stopping.next_trial, None)] == [(3,)]


def started(method="graph-bo"):
    problem = nas.Problem(
        space=SPACE,
        metric=nas.Metric("loss", maximize=False),
        budget=nas.Budget(evaluations=30),
        rng=np.random.default_rng(1),
        fidelities=(1, 3, 9),
        resumable=True,
        final_fidelity=9,
    )
    return nas.Method(method).start(problem).optimizer


def test_it_holds_on_to_no_training_that_has_stopped():
    optimizer, told = started(), []
    for _ in range(80):
        trial, loss = optimizer.ask(), optimizer.rng.random()
        optimizer.tell(trial, nas.Observation(loss, loss, fidelity=trial.fidelity))
        told.append(weakref.ref(trial))
    gc.collect()
    assert sum(reference() is not None for reference in told) <= 3


def test_of_given_short_trainings_only_the_good_unfinished_ones_go_on():
    optimizer = started("graph-bo:scouting=0")
    finished, poor, cut_off = [(i,) * 5 for i in range(3)]
    log = [(finished, 1, 3.0), (finished, 3, 2.0), (finished, 9, 1.0), (poor, 1, 4.0)]
    for architecture, fidelity, loss in [*log, (cut_off, 1, 2.5)]:
        optimizer.observe(architecture, nas.Observation(loss, loss, fidelity=fidelity))
    first, second = optimizer.ask(), optimizer.ask()
    assert (first.architecture, first.fidelity, first.resume) == (cut_off, 3, None)
    assert second.architecture not in (finished, poor, cut_off)
    assert optimizer.incumbent() == finished


@pytest.mark.parametrize("objectives", [1, 2])
def test_expected_gains_are_those_of_adding_each_outcome_to_the_front(objectives):
    rng = np.random.default_rng(objectives)
    points = rng.random((12, 1 + objectives))
    front, reference = points[goal.undominated(points)][:6], np.ones(1 + objectives)
    outcomes, costs = rng.random((9, 7)), rng.random((9, objectives))
    volumes = [
        [hypervolume(np.vstack([front, [loss, *cost]]), reference) for loss in losses]
        for losses, cost in zip(outcomes, costs, strict=True)
    ]
    expected = (np.array(volumes) - hypervolume(front, reference)) @ goal._CHANCES
    assert goal.expected_gains(outcomes, costs, front, reference) == pytest.approx(expected)


def test_the_front_has_each_undominated_point_once():
    points = np.array([[1, 3], [2, 3], [2, 2], [1, 3], [3, 1], [3, 2]])
    assert goal.undominated(points) == [0, 2, 4]


@pytest.mark.parametrize("name", ["parameters", "latency"])  # known beforehand, and not
def test_a_second_objective_widens_the_front(name):
    costs = np.exp(0.4 * MERIT + 0.3 * effects(1))
    methods = ["graph-bo", "graph-bo:objectives=false"]
    results = run(
        methods, table(MERIT, **{name: costs}), seeds=3, evaluations=40, objectives=[name]
    )
    reference = np.array([-MERIT.min(), costs.max()])
    whole = hypervolume(np.column_stack([-MERIT, costs]), reference)
    lacking = (
        results.front()
        .assign(valid=lambda frame: -frame.valid)
        .groupby(["method", "seed"])[["valid", name]]
        .apply(lambda front: whole - hypervolume(front.to_numpy(), reference))
        .groupby("method")
        .mean()
    )
    assert lacking[methods[0]] < 0.5 * lacking[methods[1]]


@pytest.mark.parametrize("before_training", [False, True])
def test_it_learns_a_limit_that_only_a_trial_shows(before_training):
    space = {name: nas.Float(0, 1) for name in "xyz"}
    values = nas.GraphSpace.from_choices(space).values

    def memory(config):
        return 1 + sum(config.values())

    def train(architecture, fidelity, seed):
        config = values(architecture)
        return nas.Outcome(np.prod(list(config.values())), measures={"memory": memory(config)})

    measures = {"memory": memory if before_training else None}
    benchmark = nas.from_function(space, train, maximize=True, measures=measures)
    methods = ["graph-bo", "graph-bo:limits=false"]
    results = run(methods, benchmark, seeds=3, evaluations=20, limits={"memory": 2.2})
    lacking = 0.4**3 - results.final().groupby("method").valid.median()
    assert 0 <= lacking[methods[0]] < min(0.005, lacking[methods[1]])


def test_a_model_with_hints_is_a_mixture_of_two_gaussian_processes():
    rng = np.random.default_rng(0)
    rows, values = rng.normal(size=(15, 5)), dict(enumerate(rng.normal(size=9)))
    learner = KernelLearner(np.full(3, 1 / 3), np.eye(3))
    trend = Trend(np.array([1.0, 0.2]), np.array([0.5, 2.0]))
    model = Model(values, raw, [learner], trend)
    model.refit(range(9), rows[:9], 0, 0)
    model.offer(rows[9:])

    kernel, hints = learner.kernel(), rows[:, 3:]
    scaled, parts = rows[:, :3] * kernel.scales, []
    for used in (0, 1):
        prior = used * hints @ trend.means
        joint = kernel.between(scaled, scaled) + used * hints * trend.variances @ hints.T
        joint += kernel.noise * np.eye(15)
        gain = joint[9:, :9] @ np.linalg.inv(joint[:9, :9])
        density = stats.multivariate_normal(prior[:9], joint[:9, :9]).pdf(model.targets)
        mean = prior[9:] + gain @ (model.targets - prior[:9])
        parts.append((density, mean, np.diag(joint[9:, 9:] - gain @ joint[:9, 9:]) + mean**2))
    densities, means, squares = map(np.array, zip(*parts, strict=True))
    chances = densities / densities.sum()
    found, spreads = model.beliefs()
    assert found == pytest.approx(chances @ means)
    assert spreads**2 + found**2 == pytest.approx(chances @ squares)


@pytest.mark.parametrize("column", [0, 1])
def test_the_prior_that_explains_the_results_is_chosen(column):
    features = np.random.default_rng(0).normal(size=(30, 2))
    learners = [KernelLearner(weights, np.zeros((2, 0))) for weights in np.eye(2)]
    posterior = fitted(learners, features, features[:, column], 0, 0)
    assert posterior.kernel.scales.argmax() == column


def test_targets_lead_back_to_values_within_their_range_and_beyond():
    values = dict(enumerate([1.0, 2.0, 2.0, 4.0, 8.0]))
    learner = KernelLearner(np.ones(1), np.ones((1, 1)))
    model = Model(values, magnitude, [learner], Trend(np.zeros(0), np.zeros(0)))
    model.refit(range(5), np.zeros((5, 1)), 0, 0)
    assert model.to_values(model.targets) == pytest.approx(list(values.values()))
    points = np.array([0.5, 3.0, 20.0])
    assert model.to_values(model.to_targets(points)) == pytest.approx(points)


def test_a_related_source_halves_the_evaluations():
    related = table(MERIT + 0.4 * effects(1), name="source")
    helped = run("graph-bo", table(MERIT), seeds=6, evaluations=10, sources=[related])
    alone = run("graph-bo", table(MERIT), seeds=6, evaluations=20)
    assert mean_rank(helped, "graph-bo") <= mean_rank(alone, "graph-bo")


@pytest.mark.parametrize("misleading", [-MERIT, effects(1)])
def test_a_misleading_source_is_overcome(misleading):
    source = table(misleading, name="source")
    results = run("graph-bo", table(MERIT), seeds=4, evaluations=36, sources=[source])
    assert mean_rank(results, "graph-bo") < 5  # random search has 50


def test_with_sources_switched_off_they_change_nothing():
    method, source = "graph-bo:sources=false", table(MERIT + effects(1), name="source")
    given, alone = run(method, table(MERIT), sources=[source]), run(method, table(MERIT))
    assert list(given.trials().architecture) == list(alone.trials().architecture)


def test_zero_cost_scores_help_and_take_a_small_part_of_the_budget():
    scores = {"good": np.exp(9 * (MERIT + 0.3 * effects(1))), "idle": effects(2)}
    scored = table(MERIT)
    scored.side_tables = (SideTable("scores", ROWS, scores=scores, score_epochs=0.001),)
    methods = ["graph-bo:scores=good+idle", "graph-bo"]
    results = run(methods, scored, seeds=6, evaluations=12)
    assert 2 * mean_rank(results, methods[0]) < mean_rank(results, methods[1])
    assert results.trials(methods[0]).evaluations.min() == pytest.approx(0.03 * 12, abs=0.003)
    with pytest.raises(nas.InputError, match="does not record 'god'"):
        run("graph-bo:scores=god", scored)


def test_it_does_not_list_the_neighbors_of_an_architecture_of_very_many_choices(monkeypatch):
    space = nas.GraphSpace.from_choices({f"c{i}": ["a", "b"] for i in range(120)})
    monkeypatch.setattr(nas.GraphSpace, "neighbors", None)
    benchmark = nas.from_function(space, lambda a, *_: sum(a), maximize=False)
    assert len(run("graph-bo", benchmark, evaluations=7).trials()) == 7
