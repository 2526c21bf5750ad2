"""Pareto fronts: what each method's runs attain, beside the benchmark's true front."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from naslib_core.analysis.fronts import Fronts, attainment
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.benchmark.pareto import undominated
from naslib_core.report import scales, style
from naslib_core.report.scales import Scale
from naslib_core.report.style import Look
from naslib_core.report.wording import SPLITS, measure_name
from naslib_core.typing import Floats

TRUE_FRONT = "true front"

_POINTS = 160
_TRUE_LOOK = Look("", "#000000", (), "", weight=0.7)


def draw_front(
    ax: Axes, found: Fronts, objective: str, bench: BenchmarkScores, looks: Mapping[str, Look]
) -> None:
    """Draw what half of each method's runs attain against one objective, and the quartiles."""
    members, metric = found.members, bench.record.metric
    true = np.array(bench.record.true_front, dtype=float)
    # The true front is of validation means, and test scores may lie on another level.
    split = "valid" if len(true) and found.volumes.split == "test" else found.volumes.split
    points = members[[split, objective]].dropna().to_numpy(dtype=float)
    if not len(points):
        ax.set_axis_off()
        ax.text(0.5, 0.5, "no front: nothing was trained", ha="center", transform=ax.transAxes)
        return
    true = true[:, [0, 1 + found.objectives.index(objective)]] if len(true) else points[:0]
    true = true[undominated(true[:, ::-1] * (1, -bench.sign))]  # the smallest first
    sizes = _sizes(np.concatenate([points, true])[:, 1])
    present = set(members["method"])
    attained = {
        method: attainment(members, bench, method, (objective, split), sizes)
        for method in bench.entries
        if method in present
    }
    unit = f" ({metric.unit})" if metric.unit else ""
    labels = (
        f"{measure_name(objective, bench.record)}, at most",
        style.shortened(f"{SPLITS[split]} {metric.name}{unit}", 34),
    )
    merits = bench.sign * np.array(list(attained.values()))
    x, y = _zoomed(labels, points, true, sizes, merits, bench.sign)
    scales.set_scales(ax, x, y)
    sizes = np.append(sizes, max(x.high, sizes[-1]))
    for i, (method, reached) in enumerate(attained.items()):
        most, half, fewest = np.append(reached, reached[:, -1:], axis=1)
        # Where under three quarters of the runs have anything, the band has no lower edge.
        most = np.where(np.isnan(most), y.low if bench.maximize else y.high, most)
        scales.add_band(ax, sizes, most, fewest, looks[method], 0.15 if len(attained) < 8 else 0.05)
        scales.add_steps(ax, sizes, half, method, looks[method], markevery=((5 * i) % 17, 17))
    if len(true):
        scores, own = np.append(true, [[true[-1, 0], sizes[-1]]], axis=0).T
        scales.add_steps(ax, own, scores, TRUE_FRONT, _TRUE_LOOK)


def _sizes(measured: Floats) -> Floats:
    """Return the sizes at which fronts change, thinned evenly if they are many."""
    return np.unique(np.quantile(np.unique(measured), np.linspace(0, 1, _POINTS), method="nearest"))


def _zoomed(
    labels: tuple[str, str],
    points: Floats,
    true: Floats,
    sizes: Floats,
    merits: Floats,
    sign: float,
) -> tuple[Scale, Scale]:
    """Frame the knee. The smallest architectures hardly work, and would flatten all the rest."""
    seen = np.concatenate([merits[:, 1:].ravel(), sign * true[:, 0]])
    top = np.fmax.reduce(seen) if np.isfinite(seen).any() else (sign * points[:, 0]).max()
    worst, lower, middle = np.quantile(sign * points[:, 0], (0, 0.25, 0.5))
    floor = np.fmin.reduce(merits[:, 1, -1], initial=max(worst, min(lower, 2 * middle - top)))
    rising = (np.diff(np.nan_to_num(merits, nan=worst - 1), prepend=worst - 1) > 0) & (
        merits >= floor
    )
    inside = np.concatenate([sizes[rising.any(axis=(0, 1))], true[sign * true[:, 0] >= floor, 1]])
    low, high = (inside.min(), inside.max()) if len(inside) else (sizes[0], sizes[-1])
    if low > 0 and high / low > 20:
        x = scales.log_scale(labels[0], low / 1.15, high * 1.15)
    else:
        x = scales.linear_scale(labels[0], low, high)
    return x, scales.linear_scale(labels[1], *sorted((sign * floor, sign * top)))
