"""Made-up losses over ranges and conditions, shaped like those of small machine-learning models.

No data set is behind them. Each family draws its optimum, the weights of its settings and its
roughness from a number, so that there are as many problems as one likes. They have what makes
real tuning awkward: settings that hardly matter, plateaus, cliffs, ridges, ties and best values at
bounds.
"""

import math
import zlib

import numpy as np

import naslib_core as nas
from naslib_core.space import as_space


def log(value, low, high):
    return math.log(value / low) / math.log(high / low)


class Draws:
    """Named random constants, and the shapes that are made of them."""

    def __init__(self, number):
        self.number, self.drawn = number, {}

    def unit(self, *name):
        if name not in self.drawn:
            seed = [self.number, zlib.crc32(repr(name).encode())]
            self.drawn[name] = np.random.default_rng(seed).random()
        return self.drawn[name]

    def weight(self, name):
        return 30 ** (self.unit(name, "weight") - 0.7)

    def bowl(self, name, x):
        """A minimum inside, with one side up to ten times as steep as the other."""
        gap = x - 0.12 - 0.76 * self.unit(name, "centre")
        side = 10 ** ((self.unit(name, "side") - 0.5) * math.copysign(1, gap))
        return 4 * self.weight(name) * side * gap * gap

    def wall(self, name, x):
        """Flat up to some point, then rising."""
        x = x if self.unit(name, "way") < 0.5 else 1 - x
        return 6 * self.weight(name) * max(x - 0.1 - 0.6 * self.unit(name, "centre"), 0) ** 2

    def slope(self, name, x):
        """Best at a bound, with diminishing returns."""
        x = x if self.unit(name, "way") < 0.5 else 1 - x
        return self.weight(name) * math.exp(-(1 + 4 * self.unit(name, "rate")) * x)

    def any(self, name, x):
        return (self.bowl, self.bowl, self.wall, self.slope)[int(4 * self.unit(name))](name, x)

    def offset(self, name, value):
        return 0.5 * self.weight(name) * self.unit(name, value)


def kernel_machine(d):
    space = {
        "c": nas.Float(1e-3, 1e3, log=True),
        "kernel": ["radial", "polynomial", "linear"],
        "gamma": nas.When({"kernel": ["radial", "polynomial"]}, nas.Float(1e-5, 10, log=True)),
        "degree": nas.When({"kernel": "polynomial"}, nas.Int(2, 5)),
        "shift": nas.When({"kernel": "polynomial"}, nas.Float(0, 1)),
    }

    def excess(v):
        c, kernel = log(v["c"], 1e-3, 1e3), v["kernel"]
        if kernel == "linear":
            return 0.05 + 0.2 * d.unit("linear") + 0.3 * d.bowl("c", c)
        gamma = log(v["gamma"], 1e-5, 10)
        total = 30 * max(0.7 + 0.4 * d.unit("ridge") - c - gamma, 0) ** 2 + 0.1 * d.bowl("c", c)
        edge = 0.45 + 0.35 * d.unit("edge")
        total += 0.15 * d.unit(kernel) + 0.3 * abs(gamma - edge)
        if kernel == "radial":
            return total + 60 * max(gamma - edge, 0) ** 2
        return total + 0.3 * (d.any("degree", (v["degree"] - 2) / 3) + d.any("shift", v["shift"]))

    return space, excess


def network(d):
    space = {
        "lr": nas.Float(1e-5, 1, log=True),
        "optimizer": ["sgd", "adam"],
        "momentum": nas.When({"optimizer": "sgd"}, nas.Float(0, 0.99)),
        "decay": nas.Float(1e-7, 1, log=True),
        "batch": [16, 32, 64, 128],
        "activation": ["a", "b", "c"],
        "layers": nas.Repeat(nas.Int(8, 256, log=True), 1, 4),
    }

    def excess(v):
        rate = v["lr"] * (10 if v["optimizer"] == "adam" else 1 / (1.01 - v["momentum"]))
        batch = log(v["batch"], 16, 128)
        gap = log(rate, 1e-5, 1) - 0.1 * batch - 0.5 - 0.3 * d.unit("lr")
        widths = [log(width, 8, 256) for width in v["layers"]]
        total = (25 if gap > 0 else 5) * gap * gap
        total += 8 * max(log(v["decay"], 1e-7, 1) - 0.5 - 0.3 * d.unit("decay"), 0) ** 2
        total += 0.3 * math.exp(-3 * min(widths)) + 0.2 * math.exp(-2 * sum(widths) / len(widths))
        small = d.any("depth", (len(widths) - 1) / 3) + d.any("batch", batch)
        small += d.offset("activation", v["activation"]) + d.offset("optimizer", v["optimizer"])
        return total + 0.2 * small

    return space, excess


def boosted_trees(d):
    space = {
        "rate": nas.Float(1e-3, 1, log=True),
        "trees": nas.Int(10, 300, log=True),
        "leaves": nas.Int(2, 128, log=True),
        "least": nas.Int(1, 100, log=True),
        "penalty": nas.Float(1e-6, 10, log=True),
        "sampled": [False, True],
        "share": nas.When({"sampled": True}, nas.Float(0.2, 1)),
    }

    def excess(v):
        rate, leaves = log(v["rate"], 1e-3, 1), log(v["leaves"], 2, 128)
        gap = rate + 0.5 * log(v["trees"], 10, 300) + 0.2 * leaves - 0.8 - 0.4 * d.unit("fit")
        total = (8 if gap < 0 else 2 * d.unit("overfit")) * gap * gap + 0.2 * rate**4
        small = d.any("leaves", leaves) + d.any("least", log(v["least"], 1, 100))
        small += 0.3 * d.wall("penalty", log(v["penalty"], 1e-6, 10))
        return total + 0.3 * (small + d.any("share", (v.get("share", 1) - 0.2) / 0.8))

    return space, excess


def model_selection(d):
    models = ["m0", "m1", "m2", "m3"][: 3 + (d.unit("models") < 0.5)]
    space = {"model": models, "scaler": ["a", "b", "c"]}
    for model in models:
        for i in range(1 + int(3 * d.unit(model, "settings"))):
            space[f"{model}_{i}"] = nas.When({"model": model}, nas.Float(0, 1))

    def excess(v):
        own = sum(d.any(name, x) for name, x in v.items() if "_" in name)
        scaler = 0.5 * d.offset(v["model"] + "scaler", v["scaler"])
        return own + 0.3 * d.unit(v["model"], "base") + scaler

    return space, excess


def many_settings(d):
    count = 3 + int(8 * d.unit("count"))
    space = {f"x{i}": nas.Float(0, 1) if i % 3 else nas.Int(0, 12) for i in range(count)}
    space |= {"kind": ["a", "b", "c", "d"], "flag": [False, True]}

    def excess(v):
        x = [v[f"x{i}"] / (1 if i % 3 else 12) for i in range(count)]
        total = sum(d.any(f"x{i}", x[i]) * 0.7**i for i in range(count))
        total += d.bowl("pair", (x[1] + x[2]) / 2)
        return total + 0.3 * (d.offset("kind", v["kind"]) + d.offset("flag", v["flag"]))

    return space, excess


def several_basins(d):
    count = 2 + int(4 * d.unit("count"))
    space = {f"x{i}": nas.Float(0, 1) for i in range(count)}

    def depth(v, basin):
        gaps = [
            (x - 0.05 - 0.9 * d.unit(basin, name)) ** 2 * 20 ** d.unit(basin, name, "width")
            for name, x in v.items()
        ]
        return (1 - 0.12 * basin) * math.exp(-sum(gaps))

    return space, lambda v: -math.log(max(depth(v, basin) for basin in range(4)) + 1e-9)


def stacked_blocks(d):
    block = {"op": ["a", "b", "c"], "width": nas.Int(8, 128, step=8), "drop": nas.Float(0, 0.6)}
    space = {"lr": nas.Float(1e-4, 1, log=True), "blocks": nas.Repeat(block, 1, 6)}

    def excess(v):
        blocks = v["blocks"]
        each = [
            d.offset("op", b["op"])
            + d.any("width", b["width"] / 128)
            + d.any("drop", b["drop"] / 0.6)
            for b in blocks
        ]
        total = d.bowl("lr", log(v["lr"], 1e-4, 1)) + 0.5 * d.any("depth", (len(blocks) - 1) / 5)
        return total + 0.5 * sum(each) / len(each) + 0.3 * d.offset("first", blocks[0]["op"])

    return space, excess


FAMILIES = (
    *(kernel_machine, network, boosted_trees, model_selection),
    *(many_settings, several_basins, stacked_blocks),
)


class Objective:
    """Problem ``number``. Its loss saturates, as an error rate does, in two problems of three.

    The loss is rough: each architecture has fixed noise of its own, and some losses are rounded.
    """

    def __init__(self, number):
        self.draws = d = Draws(number)
        self.family = FAMILIES[number % len(FAMILIES)]
        settings, self.excess = self.family(d)
        self.space = as_space(settings)
        rng = np.random.default_rng(number)
        sample = sorted((self.space.sample(rng) for _ in range(300)), key=self.smooth)
        self.best = min(map(self.climbed, sample[:4]))
        self.unit = self.smooth(sample[75]) - self.best
        self.noise = self.unit * (0, 0.02, 0.05, 0.1)[int(4 * d.unit("noise"))]

    def smooth(self, architecture):
        excess = self.excess(self.space.values(architecture))
        return 1 - math.exp(-excess) if self.draws.unit("saturates") < 2 / 3 else excess

    def climbed(self, architecture):
        while True:
            best = min(self.space.neighbors(architecture), key=self.smooth)
            if self.smooth(best) > self.smooth(architecture) - 1e-5:
                return self.smooth(architecture)
            architecture = best

    def __call__(self, architecture):
        rng = np.random.default_rng([self.draws.number, *architecture])
        loss = self.smooth(architecture) + self.noise * rng.normal()
        rounded = self.noise and self.draws.unit("rounded") < 0.5
        return round(loss / self.noise) * self.noise if rounded else loss

    def regret(self, architecture):
        """The loss without noise above the best, where the best quarter of a sample ends at 1."""
        return max(self.smooth(architecture) - self.best, 0) / self.unit
