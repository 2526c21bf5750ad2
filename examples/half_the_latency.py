"""Take a hand-made CNN for Fashion-MNIST, and leave with an ONNX model of half its latency.

Needs the onnx extra and the data (on Debian: apt install dataset-fashion-mnist).
Usage: python examples/half_the_latency.py [FOLDER]
"""

import sys
import time
import timeit
from pathlib import Path

import onnxruntime
import torch
from torch import nn

import naslib_core as nas
import naslib_torch as nt
from naslib_torch.data.official import with_last_held_out

IMAGE = torch.zeros(1, 1, 28, 28)
HAND_MADE = {"width1": 32, "width2": 64, "width3": 0, "kernel": 3, "depth2": 1, "hidden": 128}
SPACE = {
    "width1": [8, 16, 24, 32],
    "width2": [16, 24, 32, 48, 64],
    "width3": [0, 16, 32, 48],  # a further convolution at 7x7, where one is cheap; 0 is none
    "kernel": [3, 5],
    "depth2": [1, 2],
    "hidden": [32, 64, 128],
}
SHARE = 0.45  # under half, since an exported model also standardises its input, at a fixed cost


def convolution(inputs, width, kernel):
    return [nn.Conv2d(inputs, width, kernel, padding=kernel // 2), nn.BatchNorm2d(width), nn.ReLU()]


def build(config):
    first, second, third, hidden = (config[key] for key in ("width1", "width2", "width3", "hidden"))
    layers = [*convolution(1, first, config["kernel"]), nn.MaxPool2d(2)]
    for inputs in [first, second][: config["depth2"]]:
        layers += convolution(inputs, second, 3)
    layers += [nn.MaxPool2d(2), *(convolution(second, third, 3) if third else []), nn.Flatten()]
    features = 7 * 7 * (third or second)
    head = [nn.Linear(features, hidden), nn.ReLU(), nn.Dropout(0.25), nn.Linear(hidden, 10)]
    return nn.Sequential(*layers, *head)


def latency(config):
    return nt.latency(build(config), IMAGE, runtime="onnxruntime", seconds=1)


def latency_of_file(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    inputs = {session.get_inputs()[0].name: IMAGE.numpy()}
    return min(timeit.repeat(lambda: session.run(None, inputs), number=1, repeat=2_000))


torch.set_num_threads(1)
folder = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/half-the-latency")
data = with_last_held_out("fashion-mnist", 0.1)
benchmark = nt.from_module(build, SPACE, data, learning_rate=0.002, epochs=3)

# Latency falls more slowly than the multiply-adds do, so limiting those too loses nothing. They are
# known without a timing, which lets spos train and score only paths that stand a chance.
limits = {
    "latency": SHARE * min(latency(HAND_MADE) for _ in range(3)),
    "multiply_adds": SHARE * nt.count_multiply_adds(build(HAND_MADE), data.task),
}
# Good paths differ by tenths of a point, so few are scored, on all validation data, and the best
# six that are fast enough are fine-tuned.
search = nas.search(
    benchmark,
    method="spos:sampler=uniform,epochs=5,candidates=80,population=20,trained=6",
    measures={"latency": latency},
    limits=limits,
    budget=nas.Budget(evaluations=6),
    out=folder / "search",
)
print(search.trials().drop(columns=["previous", "folder", "error"]).to_string())

# Both are trained anew, with the same data, schedule and seed.
configs = {"hand-made": HAND_MADE, "found": search.best.config}
scores = {name: benchmark.train_and_save(c, folder / f"{name}.onnx") for name, c in configs.items()}
rounds = [[latency_of_file(folder / f"{name}.onnx") for name in configs] for _ in range(5)]
times = dict(zip(configs, map(min, *rounds), strict=True))
for name, config in configs.items():
    print(f"{name}: {config}\n  {scores[name].test:.2f}% test accuracy, {1e6 * times[name]:.0f} µs")
ratio, gap = times["found"] / times["hand-made"], scores["hand-made"].test - scores["found"].test
verdict = "met" if ratio <= 0.5 and gap <= 0.5 else "missed"
print(f"{ratio:.2f} of the latency, for {gap:.2f} points: the aim of 0.5 for each is {verdict}")
print(f"{folder / 'found.onnx'} took {time.process_time() / 60:.1f} CPU minutes in all")
