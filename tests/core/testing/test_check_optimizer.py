"""Each law catches a method that was written to break it."""

import itertools
import math
import random

import numpy as np
import pytest

import naslib_core as nas
from naslib_core.testing import ConformanceError, check_optimizer
from naslib_core.testing.optimizers import LAWS
from toy_tables import toy_table


class Climb(nas.Optimizer):
    def setup(self):
        self.best, self.loss = self.space.sample(self.rng), math.inf

    def ask(self):
        return nas.Trial(self.space.mutate(self.best, self.generator()))

    def generator(self):
        return self.rng

    def tell(self, trial, observation):
        if observation.loss < self.loss:
            self.best, self.loss = trial.architecture, observation.loss


class PythonsGenerator(Climb):
    def generator(self):
        return np.random.default_rng(random.getrandbits(32))


class SeedsNumpy(Climb):
    def setup(self):
        np.random.seed(0)  # noqa: NPY002
        super().setup()


class Unseeded(Climb):
    def generator(self):
        return np.random.default_rng()


class RemembersRuns(Climb):
    counter = itertools.count()

    def generator(self):
        return np.random.default_rng(next(self.counter))


class FixedSeed(nas.Optimizer):
    def setup(self):
        self.own = np.random.default_rng(0)

    def ask(self):
        return nas.Trial(self.space.sample(self.own))


class IgnoresConstraints(nas.Optimizer):
    needs = ("choices",)

    def ask(self):
        return nas.Trial(tuple(int(self.rng.integers(len(c.values))) for c in self.space.choices))


class ForgetsItsNeeds(nas.Optimizer):
    def ask(self):
        parents = self.space.sample(self.rng), self.space.sample(self.rng)
        return nas.Trial(self.space.crossover(*parents, self.rng))


class MaximisesAnyMetric(Climb):
    def tell(self, trial, observation):
        super().tell(trial, observation._replace(loss=-observation.value))


class RoundsLosses(Climb):
    def tell(self, trial, observation):
        super().tell(trial, observation._replace(loss=round(observation.loss * 1e6)))


class AnswersWithAFailure(Climb):
    failed = None

    def tell(self, trial, observation):
        self.failed = trial.architecture if observation.failed else self.failed

    def incumbent(self):
        return self.failed or super().incumbent()

    def ask(self):
        return nas.Trial(self.space.sample(self.rng))


class SortsTrials(Climb):
    def tell(self, trial, observation):
        if not observation.failed and self.space.size != 1 and observation.loss == 0.5:
            sorted([(observation.loss, trial), (0.5, nas.Trial(self.best))])


class NeedsANeighbour(Climb):
    def ask(self):
        return nas.Trial(self.space.neighbors(self.best)[self.rng.integers(1)])


class OneAtATime(Climb):
    def ask(self):
        self.last = super().ask()
        return self.last

    def tell(self, trial, observation):
        assert trial is self.last


class Stalls(Climb):
    def ask(self):
        return nas.Step()


FAULTY = {
    PythonsGenerator: "no-global-generator",
    SeedsNumpy: "no-global-generator",
    Unseeded: "same-seed",
    RemembersRuns: "same-seed",
    FixedSeed: "seeds-differ",
    IgnoresConstraints: "valid-proposals",
    ForgetsItsNeeds: "valid-proposals",
    Stalls: "valid-proposals",
    MaximisesAnyMetric: "direction",
    RoundsLosses: "failed-trainings",
    AnswersWithAFailure: "failed-trainings",
    SortsTrials: "ties",
    NeedsANeighbour: "tiny-spaces",
    OneAtATime: "pending-trials",
}


def violation(method, **options):
    with pytest.raises(ConformanceError) as caught:
        check_optimizer(method, **options)
    return caught.value


@pytest.mark.parametrize("method", FAULTY)
def test_a_faulty_method_breaks_its_law(method):
    error = violation(method)
    assert error.law == FAULTY[method]
    assert f"{method.__name__!r} breaks the law {error.law!r}" in str(error)
    assert "Smallest example: seed 1" in str(error)


def test_every_law_has_a_faulty_method():
    assert set(FAULTY.values()) == set(LAWS)


def test_the_example_shrinks_to_two_workers_and_two_architectures():
    assert violation(OneAtATime).example == (
        "seed 1 with 2 evaluations on <space with op0-1 in {conv, skip}>, 2 workers"
    )


def test_a_sound_method_passes_and_the_global_generators_are_left_as_they_were():
    before = random.getstate()
    check_optimizer(Climb, benchmarks=[toy_table()], effort=2)
    assert random.getstate() == before


def test_a_method_may_read_values_if_it_reads_the_direction_too():
    class Rewarded(Climb):
        def tell(self, trial, observation):
            if not self.problem.metric.maximize or self.rng.random() < 0.5:
                super().tell(trial, observation)

    check_optimizer(Rewarded)


def test_a_wrapped_method_is_held_to_the_laws():
    assert violation(nas.Method("best-of", method=PythonsGenerator)).law == "no-global-generator"


def test_an_endless_search_for_a_new_architecture_is_stopped():
    class NeverRepeats(nas.Optimizer):
        def setup(self):
            self.seen = set()

        def ask(self):
            while (drawn := self.space.sample(self.rng)) in self.seen:
                pass
            self.seen.add(drawn)
            return nas.Trial(drawn)

    assert "still at work after 0.5 CPU seconds" in str(violation(NeverRepeats, cpu_seconds=0.5))


def test_needs_are_met():
    class Demanding(Climb):
        needs = ("choices", "fidelities", "objectives")

        def tell(self, trial, observation):
            assert self.space.choices
            assert len(self.problem.fidelities) > 1
            assert observation.measures[self.problem.objectives[0]] > 0

    check_optimizer(Demanding)


def test_a_law_can_be_waived():
    check_optimizer(FixedSeed, waive=["seeds-differ"])


def test_wrong_calls_are_not_blamed_on_the_method():
    class Trains(Climb):
        needs = ("trainer",)

    for method, options, message in (
        (Trains, {}, "benchmarks="),
        (Trains, {"benchmarks": toy_table()}, "toy does not offer"),
        (Climb, {"waive": ["tie"]}, "did you mean 'ties'"),
        (Climb, {"effort": 0}, "effort=0"),
    ):
        with pytest.raises(nas.InputError, match=message):
            check_optimizer(method, **options)
