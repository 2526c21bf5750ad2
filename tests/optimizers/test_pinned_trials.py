"""A built-in method's ``revision`` is its identity in a study, so its trials are pinned to it.

After raising a revision or adding a case, store the new pins with

    python tests/optimizers/test_pinned_trials.py

That never changes a stored pin.
"""

import json
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import naslib_core as nas
from naslib_core.harness.method_record import uses_trainer
from naslib_core.registry.discovery import catalog
from naslib_optimizers.distributions.tpe import TreeParzenEstimator
from naslib_optimizers.model_based import acquisitions, targets
from naslib_optimizers.multi_fidelity.samplers import DensitySampler

PINS = Path(__file__).with_name("pinned_trials.json")

# Beside its defaults, each method is run with these.
SETTINGS = {
    "regularized-evolution": ["population=4,aging=false", "warm_start=parameters,warm_samples=30"],
    "local-search": ["initial=1,first_improvement=false", "initial=3,restarts=false"],
    "tpe": ["multivariate=false,initial=3", "skip_repeats=false,gamma=0.3"],
    "reinforce": ["learning_rate=0.3", "learning_rate=0.3,baseline=false"],
    "nsga2": ["population=4", "population=4,crossover=0,crowding=false"],
    "successive-halving": ["eta=2", "sampler=kde"],
    "hyperband": ["round_up=true", "minimum=3"],
    "asha": ["eta=2", "sampler=kde"],
    "bohb": ["candidates=4,random_fraction=0,least_bandwidth=0.3"],
    "dehb": ["parent_pool=false", "early_stopping=false"],
    "graph-bo": [
        "stopping=false",
        "stopping=false,scouting=0,repeat_after=6",
        "graph=false,targets=raw,acquisition=thompson",
    ],
    "forest-bo": ["batch=4,candidates=random,targets=rank"],
    "bananas": ["encoding=statistics,predictor=forest,batch=4"],
    "nasbowl": ["encoding=weisfeiler-lehman,candidates=mutation"],
    "weaknas": ["top=15,batch=4"],
    "zero-cost": ["score=parameters,samples=30,trained=3"],
    "quantile-transfer": ["residuals=false"],
    "lemonade": ["inheritance=false,density=false"],
    "best-of": ["k=2,method=regularized-evolution"],
    "tuned": ["method=hyperband"],
}


class Landscape(nas.Benchmark):
    """Errors made of checksums, so the same on every machine. One training in twenty fails."""

    name = fingerprint = "landscape"
    metric = nas.Metric("error", maximize=False)
    schedules = (nas.Schedule(9, (1, 3, 9)),)
    measures = ("parameters",)
    inherits = True

    def __init__(self, space):
        self.space = space

    def train(self, query):
        architecture, luck = query.architecture, unit(query.architecture, query.fidelity)
        error = additive("error", architecture) + (1 + luck) / (4 * query.fidelity)
        return nas.Outcome(np.nan if luck < 0.05 else error, measures=size(architecture), state=0)

    def score(self, architecture, seed):
        return nas.Score()

    def measurer(self):
        return size


class Source(Landscape):
    name = fingerprint = "source"
    kind = "surrogate"
    schedules = (nas.Schedule(2),)


def unit(*key):
    return np.random.SeedSequence(zlib.crc32(repr(key).encode())).generate_state(1).item() / 2**32


def additive(purpose, architecture):
    return sum(unit(purpose, *pair) for pair in enumerate(architecture))


def size(architecture):
    return {"parameters": 1 + additive("size", architecture)}


def spaces(method):
    if "morphisms" in method.needs:
        return {"growing": (nas.get_space("growing"), 1)}
    mixed = {"a": list("wxyz"), "b": list("xyz"), "c": range(6), "d": range(5)}
    return {
        "cells": (nas.get_space("nasbench201"), 1),
        "settings, 3 workers": (nas.GraphSpace.from_choices(mixed), 3),
    }


def rounded(function):
    """Return the function with results of 20 bits."""

    def rounding(*arguments):
        mantissas, exponents = np.frexp(function(*arguments))
        return np.ldexp(np.round(mantissas * 2**20), exponents - 20)

    return rounding


def all_rounded(functions):
    return mock.patch.dict(functions, {name: rounded(each) for name, each in functions.items()})


# The last bits depend on the CPU and on BLAS, and would decide between equally good candidates.
@all_rounded(targets.TARGETS)
@all_rounded(acquisitions.ACQUISITIONS)
@mock.patch.object(DensitySampler, "density", rounded(DensitySampler.density))
@mock.patch.object(TreeParzenEstimator, "density", rounded(TreeParzenEstimator.density))
def checksums(spec):
    """Return a checksum of a short run's trials and answer, for each space."""
    found, method = {}, nas.Method(spec)
    for label, (space, workers) in spaces(method).items():
        results = nas.compare(
            method,
            Landscape(space),
            seeds=1,
            budget=nas.Budget(evaluations=24),
            workers=workers,
            objectives=["parameters"] if "objectives" in method.needs else [],
            sources=Source(space) if "sources" in method.needs else [],
            baselines=False,
            progress=False,
        )
        assert results.final().status[0] != "error", results.final().iloc[0]
        # Where a run ends is the harness's rule, so the last trials are left out.
        trials = results.trials().query("evaluations <= 20")
        asked = trials[["architecture", "fidelity", "resume", "parent"]].to_csv(index=False)
        text = asked.split() if len(trials) else results.final().architecture[0]
        found[label] = f"{len(trials)} trials, {zlib.crc32(repr(text).encode()):08x}"
    return found


def cases():
    """Yield each built-in that runs without a trainer, with its defaults and its other settings."""
    for entry in catalog().entries("method"):
        if entry.reference.startswith("naslib_optimizers."):
            name = entry.name
            for spec in (name, *(f"{name}:{settings}" for settings in SETTINGS.get(name, ()))):
                trains = uses_trainer(nas.Method(spec)) and name != "lemonade"
                if "weight_sharing" not in entry.reference and not trains:
                    yield spec


def key_of(spec):
    method = nas.Method(spec)
    revision = vars(method.optimizer).get("revision")
    assert isinstance(revision, int), f"{method.name} must set `revision` in its own class body"
    return f"{method.name}, revision {revision}"


@pytest.mark.parametrize("spec", list(cases()))
def test_a_revision_keeps_its_trials(spec):
    key = key_of(spec)
    pinned = json.loads(PINS.read_text()).get(key, {}).get(spec)
    assert pinned, f"{spec} has no pin under {key!r}; store one with: python {__file__}"
    assert checksums(spec) == pinned, (
        f"{spec} no longer asks for the trials of {key!r}. If that is meant, raise the class's "
        f"`revision`, so that studies do not mix old and new runs, and run: python {__file__}"
    )


if __name__ == "__main__":
    pins = json.loads(PINS.read_text())
    for case in cases():
        key = key_of(case)
        if case not in pins.setdefault(key, {}):
            pins[key][case] = checksums(case)
    PINS.write_text(json.dumps(pins, indent=1, sort_keys=True) + "\n")
