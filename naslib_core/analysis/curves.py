"""The incumbent's quality against cost, in the identification and the AutoML variant."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from naslib_core.analysis import statistics
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.store.frames import StudyReader, unnest
from naslib_core.store.manifest import Protocol
from naslib_core.typing import Floats

VARIANTS = ("identification", "automl")
BAND_RESAMPLES = 600

_POINTS = 80
_COLUMNS = ("split", "runs", "failed", "waiting", "mean", "low", "high", "median")
_REGRETS = ("regret", "regret_low", "regret_high")

Incumbents = Mapping[str, NDArray[Any]]


def read_incumbents(study: StudyReader, bench: BenchmarkScores) -> dict[str, Incumbents]:
    """Return the numeric columns of each method's incumbents, without those of failed runs."""
    found: dict[str, Incumbents] = {}
    for experiment in study.experiments(benchmark=bench.name):
        if entry := bench.entries.get(experiment.method):
            table = unnest(study.read(experiment, ["incumbents"]), "incumbents")
            run = np.searchsorted(entry.seeds, table["seed"].to_numpy())
            kept = ~entry.failed[run]
            names = [name for name in table.column_names if name != "architecture"]
            columns = {"run": run} | {name: table[name].to_numpy() for name in names}
            found[experiment.method] = {name: column[kept] for name, column in columns.items()}
    return found


@dataclass(frozen=True)
class Steps:
    """From ``cost`` on, ``run`` shows ``score``. Rows are in each run's own order."""

    run: NDArray[np.intp]
    cost: Floats
    score: Floats


@dataclass(frozen=True)
class Trajectories:
    """Every run on one benchmark as a step function of one cost, in one variant."""

    bench: BenchmarkScores
    axis: str
    variant: str
    steps: Mapping[str, Steps]
    end: float

    def at(self, method: str, costs: Floats) -> Floats:
        """Return the score of each run (rows) at each of the ascending costs (columns).

        It is NaN while a run has no scored incumbent. A failed run counts, at each cost, as
        the worst of the benchmark's final scores and of its method's other runs at that cost.
        """
        bench, steps = self.bench, self.steps[method]
        entry = bench.entries[method]
        latest = np.full((len(entry.seeds), len(costs) + 1), -1, dtype=np.int32)
        where = (steps.run, np.searchsorted(costs, steps.cost))
        np.maximum.at(latest, where, np.arange(len(steps.run), dtype=np.int32))
        np.maximum.accumulate(latest, axis=1, out=latest)
        scores: Floats = np.append(steps.score, np.nan)[latest[:, :-1]]
        if entry.failed.any() and not entry.failed.all():
            least = np.fmin.reduce(bench.sign * scores, initial=bench.sign * bench.worst)
            scores[entry.failed] = bench.sign * least
        return scores

    def grid(self, points: int = _POINTS) -> Floats:
        """Return costs spaced evenly on a log scale, from the first incumbent paid for."""
        costs = np.concatenate([steps.cost for steps in self.steps.values()])
        costs = costs[costs > 0]
        if not self.end > 0:
            return np.zeros(1)
        grid = np.geomspace(costs.min() if len(costs) else self.end / 10, self.end, points)
        if len(costs) and self.axis == "evaluations":
            # Most methods move at whole evaluations, so a point just short of one would lag. Where
            # several points lie between two, the further ones go to the incumbents found there.
            whole, changes = np.floor(grid), np.sort(costs)
            latest = changes[(np.searchsorted(changes, grid, side="right") - 1).clip(min=0)]
            moved = np.where(np.diff(whole, prepend=0) > 0, whole, np.maximum(whole, latest))
            grid[1:-1] = np.where(grid >= 1, moved, grid)[1:-1].clip(min=grid[0])
        return np.unique(grid)


def trajectories(
    bench: BenchmarkScores,
    incumbents: Mapping[str, Incumbents],
    protocol: Protocol,
    axis: str,
    variant: str,
) -> Trajectories:
    """Lay the incumbents of one benchmark along a cost."""
    record, steps = bench.record, {}
    for method, rows in incumbents.items():
        cost, score = rows[axis], rows[bench.split]
        if variant == "automl":
            model = rows["model_test" if bench.split == "test" else "value"]
            final: Any = rows["final_seconds"]
            if axis == "evaluations":
                final = record.final_fidelity / record.fidelities[-1]
            elif np.isnan(final).any() and np.isfinite(final).any():
                final = np.where(np.isnan(final), np.nanmean(final), final)
            trained = np.isfinite(model)
            cost, score = np.where(trained, cost, cost + final), np.where(trained, model, score)
        score = np.where(np.isfinite(score), score, np.nan)
        if record.scores_every_incumbent:  # then an incumbent without a score failed to train
            least = np.fmin.reduce(bench.sign * score, initial=bench.sign * bench.worst)
            score = np.where(np.isnan(score), bench.sign * least, score)
        known = np.isfinite(cost)
        steps[method] = Steps(rows["run"][known], cost[known], score[known])
    ends = [protocol.budget.limit if axis == protocol.budget.axis else 0.0]
    ends += [np.fmax.reduce(e.runs[axis].to_numpy(), initial=0.0) for e in bench.entries.values()]
    ends += [own.cost.max(initial=0.0) for own in steps.values()]
    return Trajectories(bench, axis, variant, steps, float(max(ends)))


def curve_columns(axis: str) -> list[str]:
    """Return the columns of a frame of curves."""
    return ["benchmark", "method", "variant", axis, *_COLUMNS, *_REGRETS]


def curves(paths: Trajectories, costs: Floats | None = None) -> pd.DataFrame:
    """Return each method's mean curve with its pointwise band.

    There is no mean while any run is ``waiting`` for a scored incumbent: a mean of the others
    would favour a method whose runs start late. The median counts waiting runs as last.
    """
    bench, sign = paths.bench, paths.bench.sign
    costs = paths.grid() if costs is None else costs
    # One trained model can beat the best mean, so the AutoML variant has no regret.
    best = bench.best if paths.variant == "identification" else math.nan
    parts = []
    for method, entry in bench.entries.items():
        scores = paths.at(method, costs)
        absent = np.isnan(scores)
        mean = statistics.exact_mean(scores)
        low, high = statistics.mean_band(scores, resamples=BAND_RESAMPLES)
        median = sign * np.median(np.where(absent, -np.inf, sign * scores), axis=0)
        worse, better = (low, high) if bench.maximize else (high, low)
        parts.append(
            (
                *(bench.name, method, paths.variant, costs, bench.split, len(scores)),
                *(int(entry.failed.sum()), absent[~entry.failed].sum(axis=0), mean, low, high),
                np.where(np.isfinite(median), median, np.nan),
                *(np.maximum(sign * (best - score), 0.0) for score in (mean, better, worse)),
            )
        )
    columns = zip(curve_columns(paths.axis), zip(*parts, strict=True), strict=True)
    return pd.DataFrame(
        {
            name: np.concatenate([np.broadcast_to(part, costs.shape) for part in column])
            for name, column in columns
        }
    )
