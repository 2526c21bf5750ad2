"""Anytime curves with their bands."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from naslib_core.analysis.curves import Trajectories
from naslib_core.report.style import Look, log_ticks, panel, plain_ticks, shortened
from naslib_core.report.wording import digits, metric_name, spaced

_CROWD = 7


def curve_figure(
    paths: Trajectories, frame: pd.DataFrame, looks: Mapping[str, Look], sampling: str | None
) -> Figure:
    """Draw regret on a log scale where the optimum is known, and otherwise the scores."""
    bench = paths.bench
    figure, ax = panel(bench.name)
    regret = bool(frame["regret"].notna().any())
    names = ("regret", "regret_low", "regret_high") if regret else ("mean", "low", "high")
    shape = (len(bench.entries), -1)
    costs = frame[paths.axis].to_numpy().reshape(shape)[0]
    means, lows, highs = (frame[name].to_numpy().reshape(shape) for name in names)
    drawn = np.isfinite(means).any(axis=0) & (costs > 0)
    if not drawn.any():
        ax.set_axis_off()
        ax.text(0.5, 0.5, "no curve: no cost, or no scored incumbent", ha="center")
        return figure

    searching = np.array([method != sampling for method in bench.entries])
    if not np.isfinite(means[searching]).any():
        searching[:] = True
    first = costs[np.isfinite(means[searching]).any(axis=0) & drawn][0]
    span = min(first, costs[-1] / 2), costs[-1] * 1.08
    ax.set_xscale("log")
    ax.set_xlim(*span)
    log_ticks(ax.xaxis, *span)
    if regret and (means[searching] > 0).any():
        # Many curves need the room more than their common start does.
        late = costs >= (first**3 * costs[-1]) ** 0.25 * (len(means) > _CROWD)
        late |= not (means[searching][:, late] > 0).any()
        _regret_scale(ax, means[searching][:, late], lows[searching])
    else:
        # The first few incumbents are as bad as random sampling, and would flatten the rest.
        late = costs >= min((first * costs[-1]) ** 0.5, costs[-1])
        _score_scale(ax, means[searching][:, late], lows[searching, -1], highs[searching, -1])

    opacity = 0.18 if len(means) <= _CROWD else 0.05
    for i, method in enumerate(bench.entries):
        look, known = looks[method], np.flatnonzero(np.isfinite(means[i]))
        band: dict[str, Any] = {
            "color": look.colour,
            "alpha": opacity,
            "linewidth": 0,
            "gid": f"{look.key} band",
        }
        if method == sampling:
            band["alpha"] = 0.05
        ax.fill_between(costs, lows[i], highs[i], step="post", **band)
        marked = [*known[(3 * i) % 11 :: 11], *known[-1:]]
        ax.plot(costs, means[i], drawstyle="steps-post", gid=look.key, **look.line(marker=""))
        dots = {"linestyle": "", "marker": look.marker or ("." if len(known) == 1 else "")}
        ax.plot(costs[marked], means[i, marked], gid=look.key, **look.line(**dots))
        bottom, top = ax.get_ylim()
        if method == sampling and len(known) and not bottom <= means[i, -1] <= top:
            above = means[i, -1] > top
            note = f"{shortened(method, 24)}: {digits(bench)(means[i, -1])} {'↑' if above else '↓'}"
            place: Any = {
                "ha": "right",
                "va": "top" if above else "bottom",
                "transform": ax.transAxes,
            }
            ax.text(0.99, 0.99 if above else 0.02, note, color="#666666", fontsize=6, **place)
    ax.grid(True)
    automl = paths.variant == "automl"
    ax.set_xlabel(spaced(paths.axis) + (", with the returned model's training" if automl else ""))
    ax.set_ylabel(shortened(metric_name(bench, regret=regret), 34))
    return figure


def _regret_scale(ax: Axes, means: np.ndarray, lows: np.ndarray) -> None:
    positive = means[means > 0]
    least, top = float(positive.min()), float(positive.max()) * 1.2
    if (means == 0).any():
        ax.set_yscale("symlog", linthresh=least, linscale=0.4)
        ax.set_ylim(-0.15 * least, top)
        log_ticks(ax.yaxis, least, top, zero=True)
    else:
        bottom = max(np.fmin.reduce(lows[:, -1], initial=least), least / 2) / 1.1
        ax.set_yscale("log")
        ax.set_ylim(bottom, top)
        log_ticks(ax.yaxis, bottom, top)


def _score_scale(ax: Axes, means: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> None:
    if not np.isfinite(means).any():
        return
    bottom, top = float(np.nanmin(means)), float(np.nanmax(means))
    reach = (top - bottom) or np.inf  # one very wide band must not flatten the curves either
    bottom = max(np.fmin.reduce(lows, initial=bottom), bottom - reach)
    top = min(np.fmax.reduce(highs, initial=top), top + reach)
    margin = 0.06 * (top - bottom) or 0.01 * abs(top) or 1.0
    ax.set_ylim(bottom - margin, top + margin)
    plain_ticks(ax.yaxis)
