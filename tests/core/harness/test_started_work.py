"""Work that has started is charged, so asking past the budget neither gains nor loses anything."""

import heapq

import numpy as np
import pytest

import naslib_core as nas
from toy_tables import run, toy_table


class Sampler(nas.Optimizer):
    """Random search that stops asking after ``most`` trials."""

    class Config(nas.Config):
        most: int = 10**9

    asked = 0

    def ask(self):
        self.asked += 1
        return nas.Trial(self.space.sample(self.rng)) if self.asked <= self.config.most else None


def test_on_nasbench201_stopping_at_the_budget_equals_asking_for_more(fetch):
    fetch("nasbench201")
    methods = [nas.Method(Sampler, label="stops", most=20), "random-search"]
    final = run(methods, "nasbench201/cifar10", seeds=200, evaluations=20, workers=64).final()
    stops, asks_on = (runs.test.to_numpy() for _, runs in final.groupby("method", sort=False))
    assert list(stops) == list(asks_on)
    assert asks_on.mean() == pytest.approx(93.3, abs=0.15)


@pytest.mark.parametrize("workers", [2, 7, 64])
def test_workers_change_the_order_of_trials_and_not_which_are_made(workers):
    alone, together = (run(Sampler, seeds=3, workers=n).trials() for n in (1, workers))
    columns = ["seed", "architecture", "value"]
    assert sorted(map(tuple, together[columns].values)) == sorted(map(tuple, alone[columns].values))


@pytest.mark.parametrize("workers", [2, 7, 64])
def test_a_budget_of_train_seconds_pays_for_the_trials_in_the_order_they_started(workers):
    budget = nas.Budget(train_seconds=300)
    alone, together = (run(Sampler, seeds=3, budget=budget, workers=n) for n in (1, workers))
    assert sorted(together.trials().value) == sorted(alone.trials().value)
    assert together.final().train_seconds.equals(alone.final().train_seconds)


def test_no_trial_starts_after_a_budget_of_elapsed_seconds_and_none_that_ends_after_it_counts():
    table, started = toy_table(), []
    train = table.train
    table.train = lambda query: started.append(train(query)) or started[-1]
    trials = run(Sampler, table, budget=nas.Budget(elapsed_seconds=100), workers=4).trials()
    free, counted = [0.0] * 4, []
    for outcome in started:
        start = heapq.heappop(free)
        assert start < 100
        heapq.heappush(free, start + outcome.seconds)
        counted += [outcome.value] if start + outcome.seconds <= 100 else []
    assert sorted(trials.value) == sorted(counted)


@pytest.mark.parametrize("method", ["random-search", "regularized-evolution", "asha"])
def test_a_live_run_trains_only_what_it_pays_for(method):
    epochs = []

    def train(architecture, fidelity, seed):
        epochs.append(fidelity)
        return nas.Outcome(sum(architecture), fidelity * (1.0 + seed % 7))

    space = {"a": range(30), "b": range(30)}
    benchmark = nas.from_function(space, train, maximize=True, fidelities=[1, 3, 9])
    results = run(method, benchmark, evaluations=20, workers=32)
    assert np.sum(epochs[:-1]) / 9 == results.final().evaluations[0] <= 20  # the last is the score
    assert len(epochs[:-1]) == len(results.trials())
