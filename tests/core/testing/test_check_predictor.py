"""``check_predictor`` finds each fault, and names its law."""

import random

import numpy as np
import pytest

import naslib_core as nas
from naslib_core.testing import ConformanceError, check_predictor


class Sound(nas.Predictor):
    def fit(self, architectures, losses):
        self.known, self.mean = dict(zip(architectures, losses, strict=True)), losses.mean()

    def predict(self, architectures):
        return np.array([self.known.get(a, self.mean + 1e-3 * sum(a)) for a in architectures])


def faulty(change):
    return type("Faulty", (Sound,), {"predict": lambda s, a: change(Sound.predict(s, a), s)})


class Hoarding(Sound):
    def fit(self, architectures, losses):
        before = getattr(self, "known", {})
        super().fit(architectures, losses)
        self.known |= before


class Dividing(Sound):
    def fit(self, architectures, losses):
        super().fit(architectures, losses)
        self.mean /= 1.0 if losses.std() else np.nan


class Negative(Sound):
    def spread(self, architectures):
        return -np.ones(len(architectures))


def test_a_sound_predictor_passes():
    check_predictor(Sound, effort=2, benchmarks="minibench/mnist1d")


@pytest.mark.parametrize(
    ("law", "predictor"),
    [
        ("numbers", faulty(lambda found, _: found.mean())),
        ("numbers", faulty(lambda found, _: found * np.nan)),
        ("numbers", Negative),
        ("no-global-generator", faulty(lambda found, _: found + 0 * random.random())),
        ("same-seed", faulty(lambda found, _: found + np.random.default_rng().random())),
        ("any-order", faulty(lambda found, _: np.sort(found))),
        ("direction", faulty(lambda found, _: -found)),
        ("forgets", Hoarding),
        ("odd-labels", Dividing),
    ],
)
def test_a_fault_breaks_its_law(law, predictor):
    with pytest.raises(ConformanceError) as raised:
        check_predictor(predictor)
    assert raised.value.law == law


def test_a_predictor_that_needs_a_trainer_needs_a_benchmark():
    with pytest.raises(nas.InputError, match="give a small one as benchmarks"):
        check_predictor("synflow")
