"""What it costs to get somewhere: to a target, or to where random search gets."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from naslib_core.analysis import statistics
from naslib_core.analysis.curves import BAND_RESAMPLES, Trajectories
from naslib_core.typing import Floats

_MOST_COSTS = 256
_ROUNDING = 1e-12


def cost_to_target(paths: Trajectories, method: str, target: float) -> Floats:
    """Return the cost at which each run first had an incumbent that good, or infinity."""
    steps, sign = paths.steps[method], paths.bench.sign
    costs = np.full(len(paths.bench.entries[method].seeds), np.inf)
    there = sign * (steps.score - target) >= -_ROUNDING * abs(target)
    np.minimum.at(costs, steps.run[there], steps.cost[there])
    return costs


@dataclass(frozen=True, kw_only=True)
class SpeedUp:
    """How many times less a method spends than a rival until its mean first meets ``target``.

    The target is the worse of the two final mean scores, so both reach it. It need not hold it: a
    test curve can fall back, and a rival's dip would otherwise pass for a speed-up.
    """

    target: float
    cost: float
    rival_cost: float
    speedup: float
    low: float
    high: float


def speed_up(paths: Trajectories, method: str, rival: str) -> SpeedUp | None:
    """Compare two mean curves on the seeds that both ran. ``None`` if there is no ratio."""
    bench = paths.bench
    ours, theirs = bench.shared(method, rival)
    count = len(ours)
    costs = np.unique(np.concatenate([paths.steps[method].cost, paths.steps[rival].cost]))
    if not (count and len(costs) and bench.record.scores_every_incumbent):
        return None
    if len(costs) > _MOST_COSTS:
        costs = costs[np.linspace(0, len(costs) - 1, _MOST_COSTS).round().astype(int)]
    merits = [bench.sign * paths.at(m, costs)[r] for m, r in ((method, ours), (rival, theirs))]
    if any(np.isnan(merit[:, -1]).any() for merit in merits):
        return None
    started = [~np.isnan(merit).any(axis=0) for merit in merits]
    merits = [np.nan_to_num(merit, copy=False) for merit in merits]

    def arrivals(weights: Floats) -> Floats:
        """Return the target and both costs, for each row of weights on the seeds."""
        means = [weights @ merit / count for merit in merits]
        target = np.minimum(means[0][:, -1], means[1][:, -1])
        found = [target]
        for mean, begun in zip(means, started, strict=True):
            there = begun & (mean >= (target - _ROUNDING * np.abs(target))[:, None])
            found.append(costs[there.argmax(axis=1)])
        return np.array(found)

    target, cost, rival_cost = arrivals(np.ones((1, count)))[:, 0].tolist()
    if not (cost and rival_cost):
        return None
    low = high = math.nan
    if count > 1:
        chunks = statistics.resamplings(count, BAND_RESAMPLES)
        _, own, other = np.concatenate([arrivals(weights) for weights in chunks], axis=1)
        ratios = np.divide(other, own, out=np.full(len(own), np.inf), where=own > 0)
        tail = statistics.expanded_tail(count)
        low, high = np.quantile(ratios, (tail, 1 - tail), method="nearest").tolist()
    return SpeedUp(
        target=bench.sign * target,
        cost=cost,
        rival_cost=rival_cost,
        speedup=rival_cost / cost,
        low=low,
        high=high,
    )
