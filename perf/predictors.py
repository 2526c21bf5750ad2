"""How well the predictors rank, as docs/search-quality.md and reproduction.md report it.

    python perf/predictors.py cells       NAS-Bench-201's cells without dead branches
    python perf/predictors.py held-out    the suite ``recommended``
    python perf/predictors.py rivals      our rivals' defaults beside their authors' settings
    python perf/predictors.py scores      computed zero-cost scores beside the recorded ones

Studies go into runs/predictors/, and a repeated call goes on where it stopped. They need the data
of the suites and ``nasbench201-zero-cost``; ``rivals`` needs xgboost, and ``scores`` torch.
"""

import sys
import warnings

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import spearmanr

import naslib_core as nas
from naslib_core.benchmark import Meter
from naslib_core.space.encodings import OneHot
from naslib_spaces.nasbench201 import without_dead_branches

TABLE = "nasbench201/cifar10"


def study(name, predictors, benchmarks, seeds_by_size, **options):
    for size, seeds in seeds_by_size.items():
        out = f"runs/predictors/{name}"
        found = nas.compare_predictors(
            predictors, benchmarks, sizes=size, seeds=seeds, out=out, progress=False, **options
        )
    print(found, flush=True)
    return found


def live_cells(space):
    return [cell for cell in space.architectures() if without_dead_branches(cell) == cell]


def cells():
    table = nas.get_benchmark(TABLE)
    settings = (":measures=false", "", ":scores=suite-zero")
    rivals = [name + each for name in ("graf", "graph-ensemble") for each in settings]
    options = {"architectures": live_cells(table.space), "test_size": 2000, "noise": "mean"}
    study("cells", rivals, table, {32: 20, 128: 10, 1024: 2}, **options)


def held_out():
    rivals = [
        "graph-ensemble",
        "graf",
        "gcn",
        "boosted-trees",
        "forest",
        "ensemble",
        "network",
        "gp",
    ]
    found = study("held-out", rivals, "recommended", {32: 10, 128: 2, 1024: 1}, skip_unmet=True)
    summary = found.summary()
    for name in ("rank", "mean", "fit_cpu_seconds"):
        print(name, summary.pivot_table(name, "predictor", "size").round(3), sep="\n")


class Xgboost(nas.Predictor):
    """With NASLib's defaults, or with the settings that GRAF's authors tuned."""

    class Config(nas.Config):
        tuned: bool = False

    def fit(self, architectures, losses):
        from xgboost import XGBRegressor

        trees, rate, rows = (10_000, 0.01, 0.9) if self.config.tuned else (500, 0.3, 1.0)
        self.model = XGBRegressor(n_estimators=trees, learning_rate=rate, subsample=rows, n_jobs=1)
        self.model.fit(OneHot(self.space)(architectures), (losses - losses.mean()) / losses.std())

    def predict(self, architectures):
        return self.model.predict(OneHot(self.space)(architectures))


class BestFits(nas.Predictor):
    """The mean of the best fits of NASLib's four families, where its chain starts and stays."""

    class Config(nas.Config):
        epochs: int = 3

    needs = ("curves",)

    def predict(self, architectures):
        epochs = self.problem.fidelities[: self.config.epochs]
        seen = [self.evaluate(architectures, e, resume=e > epochs[0]) for e in epochs]
        curves = np.array([[each.value / 100 for each in row] for row in seen]).T
        return [-self.end(np.array(epochs, dtype=float), curve) for curve in curves]

    def end(self, times, curve):
        ends = []
        for family, count, least in (
            (lambda t, a, b: np.log(a * np.log(t) + b), 2, 1e-9),
            (lambda t, a, b, c: a / (1 + (t / np.exp(b)) ** c), 3, -np.inf),
            (lambda t, a, b, d, k: a - (a - b) / (1 + abs(k * t) ** d), 4, -np.inf),
            (lambda t, a, h, k: a * t**h / (k**h + t**h), 3, 1e-9),
        ):
            with warnings.catch_warnings(action="ignore"):
                error = lambda p, f=family: f(times, *p) - curve  # noqa: E731
                fit = least_squares(error, np.ones(count), bounds=(least, np.inf), max_nfev=50)
            ends.append(family(float(self.problem.fidelities[-1]), *fit.x))
        return np.mean(ends)


def rivals():
    tables = [TABLE, "nasbench-graph/arxiv", "nas-hpo/protein"]
    theirs = [nas.PredictorSpec(Xgboost, tuned=tuned) for tuned in (False, True)]
    study("trees", ["boosted-trees", *theirs], tables, {32: 3, 128: 3})
    for size, seeds in ((32, 5), (128, 3)):
        theirs = f"gcn:width=144,batch=10,rate=0.0001,steps={300 * (size // 10)}"
        study(f"gcn-{size}", ["gcn", theirs], tables[:2], {size: seeds})
    for epochs in (3, 5):
        ours = [
            f"{name}:share={(epochs + 0.5) / 9:.2f}"
            for name in ("early-validation", "extrapolation")
        ]
        theirs = nas.PredictorSpec(BestFits, epochs=epochs)
        study(f"curves-{epochs}", [*ours, theirs], "minibench/mnist1d", {2: 2}, test_size=100)


def scores():
    import naslib_torch as nt

    table, rng = nas.get_benchmark(TABLE), np.random.default_rng(0)
    every = live_cells(table.space)
    rows = [table.space.row(every[i]) for i in rng.permutation(len(every))[:60]]
    sample = [table.space.architecture(row) for row in rows]
    # The scores below read only the shape of the images.
    images = [(rng.normal(size=(n, 3, 32, 32)).astype("f"), np.arange(n) % 10) for n in (10,) * 3]
    live = nt.live_benchmark("nasbench201", nt.from_tensors(*images), epochs=1)
    trainer, (side,) = (
        live.trainer_factory(1)(Meter(), 1),
        (s for s in table.side_tables if s.scores),
    )
    for name in ("params", "flops", "l2-norm", "synflow", "zen"):
        if name == "params":
            ours = [live.measurer()(cell)["parameters"] for cell in sample]
        else:
            ours = [trainer.proxy(name, cell) for cell in sample]
        recorded = side.scores[name][rows]
        print(
            f"{name:8} Spearman {spearmanr(ours, recorded).statistic:.3f}, "
            f"Pearson {np.corrcoef(ours, recorded)[0, 1]:.3f} on {len(sample)} cells",
            flush=True,
        )


if __name__ == "__main__":
    {"cells": cells, "held-out": held_out, "rivals": rivals, "scores": scores}[sys.argv[1]]()
