"""Very small live benchmarks, for the methods that train networks themselves."""

import functools

import networkx as nx
import numpy as np

import naslib_core as nas
import naslib_torch as nt
import toy_training
from naslib_core.harness.session import Session
from naslib_core.harness.simulation import simulate
from naslib_core.harness.testbed import Testbed
from naslib_core.store.manifest import Protocol

SHARING = ("darts", "darts-es", "gdas", "drnas", "enas", "random-weight-sharing")
RELU = nas.Op("relu", parametric=True)
USELESS = (nas.Op("none", zero=True), toy_training.SKIP, nas.Op("linear", parametric=True))


def needle_space():
    """Return eight cells. One has a non-linear layer, and reads its output."""
    template = nx.DiGraph()
    template.add_edge("in", "hidden", op=nas.Choice("op", [*USELESS[:2], RELU, USELESS[2]]))
    template.add_edge("in", "beside", op=USELESS[2])
    template.add_node("out", parents=nas.Choice.parents("reads", ["beside", "hidden"]))
    return nas.GraphSpace(template, name="needle")


NEEDLE = "op=relu|reads=('hidden',)"


def crossed(count, seed, features=2):
    """Return points whose class is the product of two signs, which no linear map can learn."""
    points = np.random.default_rng(seed).normal(size=(count, features)).astype(np.float32)
    return points, (points[:, :2].prod(axis=1) > 0).astype(int)


def needle(examples=32, test_seed=2, features=2, **settings):
    splits = ((examples, 0), (examples, 1), (32, test_seed))
    data = nt.from_tensors(*(crossed(count, seed, features) for count, seed in splits))
    pipeline = nt.Pipeline(epochs=2, batch_size=16, optimizer="adam", learning_rate=0.03)
    return nt.live_benchmark(needle_space(), data, pipeline=pipeline, **settings)


def growing(test_seed=2, **settings):
    data = toy_training.images((1, 8), test_seed)
    return nt.growing_benchmark(data, **{"epochs": 1, "batch_size": 16} | settings)


@functools.cache
def scaled_down(space):
    """Return a space with its published skeleton, at a tiny size. Only darts has every cell."""
    if space == "darts-rnn":
        sizes = {"width": 6, "batch_size": 4, "sequence_length": 5, "learning_rate": 1}
        few = {"train_examples": 24, "valid_examples": 24}
        return nt.live_benchmark(space, toy_training.text(), epochs=1, **sizes, **few)
    sizes = {"width": 4, "batch_size": 4, "train_examples": 8, "valid_examples": 8}
    if space != "nasbench-macro":
        sizes["depth"] = 3 if space == "darts" else 1
    if space.startswith(("nasbench1", "nasbench-")):
        sizes["width"] = 5
    return nt.live_benchmark(space, toy_training.images(), epochs=1, **sizes)


def played(method, benchmark, seed=1, *, objectives=(), workers=1, **budget):
    """Return a finished run, without the training that would score it."""
    protocol = Protocol(budget=nas.Budget(**budget), objectives=objectives, workers=workers)
    run = Session(Testbed(benchmark, protocol), nas.Method.of(method), seed)
    simulate(run, benchmark.train)
    return run


def column(run, name):
    return [trial[name] for trial in run.recorded().stored]


def answer(run):
    return run.changes[-1].identity.text


def benchmarks_for(method_name):
    """Return benchmarks on which ``check_optimizer`` takes about a second."""
    return [growing()] if "morphisms" in nas.Method(method_name).needs else [needle()]
