"""Anytime curves with their bands: what a panel shows, and drawing it with matplotlib."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from naslib_core.analysis.curves import Trajectories
from naslib_core.report import scales, style
from naslib_core.report.scales import Scale
from naslib_core.report.style import Look, shortened
from naslib_core.report.wording import digits, metric_name, spaced
from naslib_core.typing import Floats

NO_CURVE = "no curve: no cost, or no scored incumbent"

_CROWD = 7


@dataclass(frozen=True)
class Curve:
    """One method's step function, and the band round it. ``marked`` are the points with markers."""

    method: str
    mean: Floats
    low: Floats
    high: Floats
    marked: NDArray[np.intp]
    opacity: float


@dataclass(frozen=True, kw_only=True)
class CurvePanel:
    """One benchmark's curves. ``note`` says where random sampling is, if it is out of view."""

    costs: Floats
    curves: list[Curve]
    x: Scale
    y: Scale
    note: str = ""
    above: bool = True


def curve_panel(
    paths: Trajectories, frame: pd.DataFrame, sampling: str | None
) -> CurvePanel | None:
    """Lay out regret on a log scale where the optimum is known, and otherwise the scores."""
    bench = paths.bench
    regret = bool(frame["regret"].notna().any())
    names = ("regret", "regret_low", "regret_high") if regret else ("mean", "low", "high")
    shape = (len(bench.entries), -1)
    costs = frame[paths.axis].to_numpy().reshape(shape)[0]
    means, lows, highs = (frame[name].to_numpy().reshape(shape) for name in names)
    drawn = np.isfinite(means).any(axis=0) & (costs > 0)
    if not drawn.any():
        return None

    searching = np.array([method != sampling for method in bench.entries])
    if not np.isfinite(means[searching]).any():
        searching[:] = True
    first = costs[np.isfinite(means[searching]).any(axis=0) & drawn][0]
    charged = ", with the returned model's training" * (paths.variant == "automl")
    x = scales.log_scale(spaced(paths.axis) + charged, min(first, costs[-1] / 2), costs[-1] * 1.08)
    label = shortened(metric_name(bench, regret=regret), 34)
    if regret and (means[searching] > 0).any():
        # Many curves need the room more than their common start does.
        late = costs >= (first**3 * costs[-1]) ** 0.25 * (len(means) > _CROWD)
        late |= not (means[searching][:, late] > 0).any()
        y = _regret_scale(label, means[searching][:, late], lows[searching])
    else:
        # The first few incumbents are as bad as random sampling, and would flatten the rest.
        late = costs >= min((first * costs[-1]) ** 0.5, costs[-1])
        y = _score_scale(
            label, means[searching][:, late], lows[searching, -1], highs[searching, -1]
        )

    curves, note, above = [], "", True
    for i, method in enumerate(bench.entries):
        known = np.flatnonzero(np.isfinite(means[i]))
        marked = np.append(known[(3 * i) % 11 :: 11], known[-1:])
        opacity = 0.18 if len(means) <= _CROWD and method != sampling else 0.05
        curves.append(Curve(method, means[i], lows[i], highs[i], marked, opacity))
        if method == sampling and len(known) and not y.low <= means[i, -1] <= y.high:
            above = bool(means[i, -1] > y.high)
            note = f"{shortened(method, 24)}: {digits(bench)(means[i, -1])} {'↑' if above else '↓'}"
    return CurvePanel(costs=costs, curves=curves, x=x, y=y, note=note, above=above)


def _regret_scale(label: str, means: Floats, lows: Floats) -> Scale:
    positive = means[means > 0]
    least, top = float(positive.min()), float(positive.max()) * 1.2
    if (means == 0).any():
        return scales.log_scale(label, least, top, zero=True)
    bottom = max(np.fmin.reduce(lows[:, -1], initial=least), least / 2) / 1.1
    return scales.log_scale(label, bottom, top)


def _score_scale(label: str, means: Floats, lows: Floats, highs: Floats) -> Scale:
    if not np.isfinite(means).any():
        return scales.linear_scale(label, 0.0, 1.0)
    bottom, top = float(np.nanmin(means)), float(np.nanmax(means))
    reach = (top - bottom) or np.inf  # one very wide band must not flatten the curves either
    bottom = max(np.fmin.reduce(lows, initial=bottom), bottom - reach)
    top = min(np.fmax.reduce(highs, initial=top), top + reach)
    return scales.linear_scale(label, bottom, top)


def draw_curves(ax: Axes, panel: CurvePanel | None, looks: Mapping[str, Look]) -> None:
    """Draw a panel into axes."""
    if panel is None:
        ax.set_axis_off()
        ax.text(0.5, 0.5, NO_CURVE, ha="center", transform=ax.transAxes)
        return
    scales.set_scales(ax, panel.x, panel.y)
    for curve in panel.curves:
        look = looks[curve.method]
        scales.add_band(ax, panel.costs, curve.low, curve.high, look, curve.opacity)
        alone = {"marker": "o"} if np.isfinite(curve.mean).sum() == 1 and not look.marker else {}
        marks = curve.marked.tolist()
        scales.add_steps(ax, panel.costs, curve.mean, curve.method, look, markevery=marks, **alone)
    if panel.note:
        ax.text(
            0.99,
            0.99 if panel.above else 0.02,
            style.settable(panel.note),
            color=style.MUTED,
            fontsize="small",
            ha="right",
            va="top" if panel.above else "bottom",
            transform=ax.transAxes,
        )
