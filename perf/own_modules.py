"""How well shared weights rank three plain PyTorch models, and what a supernet's step costs.

    python perf/own_modules.py [--models cnn transformer lstm] [--only ranks|steps]
                               [--epochs N] [--seed N]

It needs Fashion-MNIST and `naslib data fetch ptb`. The models are those of tests/own_models.py.
"""

import argparse
import functools
import gc
import sys
import time
from pathlib import Path

import numpy as np
import torch
from scipy.stats import spearmanr

import naslib_core as nas
import naslib_torch as nt
from naslib_core.benchmark.trainer import Meter, SupernetSettings
from naslib_torch.data import official

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from own_models import Lstm, Transformer, resnet

CONFIGURATIONS, EVALUATIONS, LENGTH = 30, 8, 32
EPOCHS = {"cnn": 8, "transformer": 2, "lstm": 2}
"""After two epochs, a CNN trained alone is still worse than the same one with shared weights."""
STEP, TIMED_STEPS = 0.020, 400


def clothes():
    """Return 8,000 training images of 14 by 14 pixels, and 4,000 for each other split."""
    examples = official.with_last_held_out("fashion-mnist", 0.2).search.train
    x, y = examples.inputs[:16_000] / 127.5 - 1, examples.targets[:16_000]
    x = torch.nn.functional.avg_pool2d(x, 2)
    return tuple(zip(*(part.split([8_000, 4_000, 4_000]) for part in (x, y)), strict=True))


@functools.cache
def letters():
    """Return 8,000 rows of the Penn Treebank's characters, and 1,000 each of the other splits."""
    data = official.ptb()
    text = " ".join(data.task.words[token] for token in data.search.train.inputs[:80_000].tolist())
    codes = torch.from_numpy(np.unique([*text], return_inverse=True)[1])
    rows = codes[: 10_000 * (LENGTH + 1)].view(-1, LENGTH + 1).split([8_000, 1_000, 1_000])
    return tuple((part[:, :-1], part[:, 1:]) for part in rows), int(codes.max()) + 1


def problem(model):
    """Return a model's build function, space, data and batch size."""
    if model == "cnn":
        widths = {"width1": [4, 8, 16, 24], "width2": [8, 16, 32, 48]}
        space = {**widths, "depth1": [1, 2], "depth2": [1, 2, 3], "kernel": [3, 5]}
        return resnet, space, clothes(), 64
    data, words = letters()
    if model == "lstm":
        space = {"embedding": [4, 8, 16, 32], "width": nas.Int(16, 128, step=16), "depth": [1, 2]}
        return functools.partial(Lstm, words=words), space, data, 32
    space = {
        "width": [16, 32, 48, 64],
        "hidden": [32, 64, 128],
        "heads": [2, 4],
        "depth": [1, 2, 3],
    }
    return functools.partial(Transformer, words=words, length=LENGTH), space, data, 32


def opened(model, epochs, seed, batch_size=None):
    """Return the benchmark, a new supernet, and distinct architectures drawn at random."""
    build, space, data, usual = problem(model)
    settings = {"epochs": epochs, "batch_size": batch_size or usual, "learning_rate": 0.005}
    benchmark = nt.from_module(build, space, data, **settings)
    rng, paths = np.random.default_rng(seed), {}
    while len(paths) < CONFIGURATIONS:
        paths[benchmark.space.sample(rng)] = None
    trainer = benchmark.trainer_factory(epochs)(Meter(), seed + 1)
    return benchmark, trainer.supernet(SupernetSettings()), [*paths]


def alone(benchmark, paths, epochs):
    return [benchmark.train(nas.Query(path, epochs, epochs, 1)).value for path in paths]


def ranks(model, epochs, seed):
    """Train a supernet for as many steps as eight stand-alone trainings have."""
    benchmark, supernet, paths = opened(model, epochs, seed)
    rng, steps = np.random.default_rng(seed + 1), EVALUATIONS * epochs * supernet.batches("train")
    for step in range(steps):
        supernet.train(supernet.batch("train"), benchmark.space.sample(rng), step / steps)
    shared, truth = [supernet.validate(path) for path in paths], alone(benchmark, paths, epochs)
    sizes = [benchmark.measurer()(path)["parameters"] for path in paths]
    print(
        f"{model}, {epochs} epochs: Spearman {spearmanr(shared, truth).statistic:.2f} over "
        f"{len(paths)} configurations (parameter count: {spearmanr(sizes, truth).statistic:.2f}); "
        f"accuracy {min(truth):.1f} to {max(truth):.1f} alone, "
        f"{min(shared):.1f} to {max(shared):.1f} shared"
    )


def seconds(call):
    began = time.process_time()
    call()
    return time.process_time() - began


def plain_step(module, data, batch_size):
    """Return a step as a user writes it, with torch's fastest Adam."""
    adam, (x, y) = torch.optim.Adam(module.parameters(), fused=True), data[0]

    def step():
        rows = torch.randint(len(x), (batch_size,))
        adam.zero_grad()
        torch.nn.functional.cross_entropy(
            module(x[rows]).flatten(0, -2), y[rows].flatten()
        ).backward()
        adam.step()

    step()
    return step


def steps(model, epochs, seed):
    """Time random paths at the batch size that makes the mean plain step take 20 ms."""
    build, _, data, size = problem(model)
    benchmark, _, paths = opened(model, epochs, seed)
    modules = [build(benchmark.space.values(path)) for path in paths]
    for _ in range(4):  # a step has a fixed cost too, so one correction falls short
        size = round(size * STEP / np.mean([seconds(plain_step(m, data, size)) for m in modules]))
    supernet, rng = opened(model, epochs, seed, size)[1], np.random.default_rng(seed + 1)
    plain, times = {}, {True: [], False: []}

    def shared(path):
        supernet.train(supernet.batch("train"), path, 0.0)

    gc.freeze()  # as a study does
    for _ in range(TIMED_STEPS):
        path = benchmark.space.sample(rng)
        if first := path not in plain:  # the supernet has yet to build this module
            plain[path] = plain_step(build(benchmark.space.values(path)), data, size)
        times[first].append([seconds(functools.partial(shared, path)), seconds(plain[path])])
    cold, warm, both = (np.mean(rows, axis=0) for rows in (*times.values(), times[1] + times[0]))
    print(
        f"{model}: a plain step of {size} examples takes {1e3 * both[1]:.1f} ms. A supernet's "
        f"takes {both[0] / both[1]:.2f} times that over its first {TIMED_STEPS} steps: "
        f"{cold[0] / cold[1]:.2f} on a path's first use, and {warm[0] / warm[1]:.2f} afterwards"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["cnn", "transformer", "lstm"])
    parser.add_argument("--only", choices=["ranks", "steps"])
    parser.add_argument("--epochs", type=int, help="of a stand-alone training, for every model")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    torch.set_num_threads(1)
    for name in given.models:
        for measure in (ranks, steps):
            if given.only in (None, measure.__name__):
                measure(name, given.epochs or EPOCHS[name], given.seed)
