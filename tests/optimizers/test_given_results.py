"""``observe``: each method uses results that it did not ask for."""

import math
from collections import Counter

import numpy as np
import pytest

import naslib_core as nas
from naslib_core.space import Morphable

SPACE = nas.GraphSpace.from_choices({name: list("vwxyz") for name in "abcdef"})
BEST = (2,) * 6
LADDER = (1, 3, 9, 27)

LEARNERS = [
    *("regularized-evolution", "local-search", "tpe", "reinforce:learning_rate=0.1", "nsga2"),
    *("graph-bo:objectives=false", "forest-bo", "bananas", "nasbowl", "weaknas:pool=500"),
]
SCHEDULERS = ["successive-halving", "hyperband", "asha:eta=3", "bohb", "dehb"]


def distance(architecture):
    return sum(value != 2 for value in architecture)


def result(architecture, fidelity=27):
    loss = distance(architecture) + np.random.default_rng(architecture).random() / 2 + 9 / fidelity
    return nas.Observation(loss, loss, measures={"size": loss}, fidelity=fidelity)


def failure(fidelity):
    return nas.Observation(math.inf, math.nan, True, {"size": 1.0}, fidelity)


def start(method, given=(), *, seed=0, space=SPACE):
    problem = nas.Problem(
        space=space,
        metric=nas.Metric("loss", maximize=False),
        budget=nas.Budget(evaluations=100),
        rng=np.random.default_rng(seed),
        fidelities=LADDER,
        resumable=True,
        final_fidelity=27,
        objectives=("size",),
        _measurer=lambda architecture: {"parameters": 1.0 + sum(architecture)},
    )
    method = nas.Method(method)
    optimizer = method.optimizer(problem, method.config)
    optimizer.setup()
    for architecture, observation in given:
        optimizer.observe(architecture, observation)
    return optimizer


def go_on(optimizer, count, earlier=()):
    """Return the log of so many more trials. Only the optimizer's own may be resumed."""
    log, own = [], [None, *earlier]
    for _ in range(count):
        trial = optimizer.ask()
        assert trial.resume in own
        own.append(trial)
        log.append((trial.architecture, result(trial.architecture, trial.fidelity or 27)))
        optimizer.tell(trial, log[-1][1])
    return log


def near_the_best(count, fidelity=27):
    """Return results of which the last is the best, and the others are ever closer to it."""
    rng = np.random.default_rng(1)
    found = {
        tuple(np.where(rng.random(6) < 0.5, 2, rng.integers(5, size=6)).tolist())
        for _ in range(count)
    }
    return [(a, result(a, fidelity)) for a in sorted(found - {BEST}, key=distance, reverse=True)]


@pytest.mark.parametrize("method", LEARNERS)
def test_given_results_steer_the_next_trials(method):
    def mean_distance(given):
        logs = [go_on(start(method, given, seed=seed), 10) for seed in range(3)]
        return np.mean([distance(architecture) for log in logs for architecture, _ in log])

    assert mean_distance(near_the_best(80)) < mean_distance(()) - 0.7


@pytest.mark.parametrize("method", ["bohb", "asha:sampler=kde"])
def test_full_results_feed_the_density_model(method):
    log = go_on(start(method, near_the_best(80)), 40)
    assert np.mean([distance(architecture) for architecture, _ in log]) < 4  # 4.8 at random


def test_dehb_breeds_from_given_results():
    given = [pair for fidelity in LADDER for pair in near_the_best(80, fidelity)]
    log = go_on(start("dehb", given), 40)
    assert np.mean([distance(architecture) for architecture, _ in log]) < 3.5


@pytest.mark.parametrize("method", ["regularized-evolution", "local-search"])
def test_one_good_start_is_built_on(method):
    near = set(SPACE.neighbors(BEST))
    logs = [go_on(start(method, [(BEST, result(BEST))], seed=seed), 19) for seed in range(20)]
    assert sum(not near.isdisjoint(dict(log)) for log in logs) >= 17


@pytest.mark.parametrize("method", LEARNERS + SCHEDULERS)
def test_the_best_of_results_at_another_fidelity_is_tried_first(method):
    given = near_the_best(30, fidelity=5)
    best = min(given, key=lambda pair: pair[1].loss)[0]
    assert start(method, given).ask().architecture == best


@pytest.mark.parametrize("method", LEARNERS)
def test_a_short_result_is_not_mistaken_for_a_full_one(method):
    """Two runs differ only by a constant in the losses at a low fidelity."""
    low = near_the_best(20, fidelity=5)
    lower = [(a, observation._replace(loss=observation.loss - 100)) for a, observation in low]
    first, second = (
        go_on(start(method, [*near_the_best(4), *given]), 25) for given in (low, lower)
    )
    assert first == second


@pytest.mark.parametrize("method", ["random-search", *LEARNERS, *SCHEDULERS])
@pytest.mark.parametrize("length", [6, 25])
def test_going_on_from_its_own_log_does_not_repeat_the_log(method, length):
    log = go_on(start(method), length)
    done = {(architecture, observation.fidelity) for architecture, observation in log}
    more = go_on(start(method, log), 10)
    assert sum((a, observation.fidelity) in done for a, observation in more) <= 2


@pytest.mark.parametrize("method", SCHEDULERS)
@pytest.mark.parametrize("length", [20, 30, 38, 75])
def test_a_scheduler_goes_on_at_the_rung_where_its_log_ended(method, length):
    whole = go_on(start(method), length + 1)
    trial, (architecture, observation) = start(method, whole[:-1]).ask(), whole[-1]
    assert trial.fidelity == observation.fidelity
    if any(a == architecture and o.fidelity < trial.fidelity for a, o in whole[:-1]):
        assert (trial.architecture, trial.resume) == (architecture, None)


def test_a_full_result_takes_no_survivors_place():
    log = go_on(start("successive-halving"), 27)
    more = go_on(start("successive-halving", [*log, (BEST, result(BEST, 3))]), 13)
    assert Counter(observation.fidelity for _, observation in more) == {3: 9, 9: 3, 27: 1}


def test_graph_bo_takes_cheap_results_as_its_scouting():
    given = [(a, result(a, 1)) for a, _ in go_on(start("random-search", seed=7), 100)]
    trial = start("graph-bo:stopping=false", given).ask()
    assert trial.fidelity is None
    assert distance(trial.architecture) <= min(map(distance, dict(given))) + 1


def test_graph_bo_averages_given_repeats():
    lucky, steady = (0,) * 6, (1,) * 6
    losses = [(lucky, 0.5), (steady, 1.0), (lucky, 2.5), (steady, 1.0)]
    given = [(a, nas.Observation(loss, loss, fidelity=27)) for a, loss in losses]
    assert start("graph-bo", given).incumbent() == steady


@pytest.mark.parametrize("method", ["random-search", *LEARNERS, *SCHEDULERS])
def test_results_may_arrive_at_any_time_and_fidelity_and_may_have_failed(method):
    optimizer, rng, asked = start(method), np.random.default_rng(3), []
    for _ in range(8):
        asked.append(trial := optimizer.ask())
        for fidelity in (*LADDER, 5, 200):
            other = trial.architecture if rng.random() < 0.2 else SPACE.sample(rng)
            failed = rng.random() < 0.3
            optimizer.observe(other, failure(fidelity) if failed else result(other, fidelity))
        optimizer.tell(trial, result(trial.architecture, trial.fidelity or 27))
    assert all(SPACE.repair(a) == a for a, _ in go_on(optimizer, 5, asked))


def test_zero_cost_does_not_train_a_given_architecture_again():
    def trained(given):
        optimizer = start("zero-cost:score=parameters,samples=20,trained=3", given)
        return [r.architecture for r in iter(optimizer.ask, None) if isinstance(r, nas.Trial)]

    first, *others = trained(())
    assert trained([(first, result(first))]) == others


def test_lemonade_grows_a_given_network_from_scratch():
    space = nas.get_space("growing")
    assert isinstance(space, Morphable)
    given = space.sample(np.random.default_rng(1))
    trial = start("lemonade", [(given, result(given))], space=space).ask()
    assert trial.architecture in [morphism.child for morphism in space.morphisms(given)]
    assert trial.parent is None
