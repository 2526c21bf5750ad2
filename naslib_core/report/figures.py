"""The report's other figures: ranks, profiles, architecture weights and architectures."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from naslib_core.analysis.rankings import Ranking
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.errors import InputError
from naslib_core.registry.lookup import get_space
from naslib_core.report import scales, style
from naslib_core.report.drawing import architecture_figure
from naslib_core.report.style import COLUMN, FAINT, INK, Look, shortened
from naslib_core.space import Space

MOST_CHOICES = 32


def ranks_figure(ranking: Ranking, looks: Mapping[str, Look]) -> Figure:
    """Draw a critical-difference diagram with a row a method, which stays legible with many."""
    labels = [shortened(method, 48) for method in ranking.ranks]
    height = 0.75 + 0.16 * (len(labels) + 1)
    left = max(style.text_width(labels) + 0.15, 1.0)
    width = COLUMN if left < COLUMN / 2 else style.TEXT_WIDTH
    figure, ax = style.panel("Average ranks", width=width, height=height, left=left)
    draw_ranks(ax, ranking, looks)
    return figure


def draw_ranks(ax: Axes, ranking: Ranking, looks: Mapping[str, Look]) -> None:
    """Draw the critical-difference diagram into axes."""
    methods = list(ranking.ranks)
    count, labels = len(methods), [style.settable(shortened(method, 48)) for method in methods]
    for row, (method, rank) in enumerate(ranking.ranks.items(), 1):
        look = looks[method]
        ax.plot([1, count], [row, row], color=FAINT, linewidth=0.5)
        dot = look.line(marker=look.marker or "o", linestyle="", clip_on=False, gid=look.key)
        ax.plot([rank], [row], **dot | {"markersize": 1.5 * dot["markersize"]})
    groups = ranking.groups()
    lane = min(0.025, 0.25 / max(len(groups), 1)) * count
    for i, group in enumerate(groups):
        rows = methods.index(group[0]) + 0.75, methods.index(group[-1]) + 1.25
        ax.plot([1.04 * count + lane * (i + 0.5)] * 2, rows, color=INK, linewidth=1.6)
    reach = ranking.critical_difference
    ends: dict[str, Any] = {
        "marker": "|",
        "markersize": 4,
        "markevery": [0] if 1 + reach > count else [0, 1],
    }
    ax.plot([1, min(1 + reach, count)], [0, 0], color=INK, linewidth=1, **ends)
    ax.text(1, -0.35, f"critical difference {reach:.2f}", fontsize="small", va="bottom")
    ax.set_xlim(1 - 0.04 * count, 1.05 * count + lane * len(groups))
    ax.set_ylim(count + 0.6, -0.9)
    ax.set_yticks(range(1, count + 1), labels)
    for method, label in zip(methods, ax.get_yticklabels(), strict=True):
        if looks[method].weight > 1:
            label.set_fontweight("bold")
    ax.set_xticks(range(1, count + 1, math.ceil(count / 8)))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.spines["bottom"].set_bounds(1, count)
    ax.set_xlabel(f"over {len(ranking.benchmarks)} benchmarks; 1 is best")


def draw_profile(ax: Axes, profile: pd.DataFrame, looks: Mapping[str, Look]) -> None:
    """Draw the share of each method's runs that end within each normalised regret."""
    x = scales.linear_scale("normalised regret, at most", 0, profile["normalised_regret"].max())
    scales.set_scales(ax, x, scales.linear_scale("share of runs", 0, 1))
    for i, (method, rows) in enumerate(profile.groupby("method", sort=False)):
        regrets, shares = rows[["normalised_regret", "share"]].to_numpy().T
        look = looks[str(method)]
        scales.add_steps(ax, regrets, shares, str(method), look, markevery=((5 * i) % 17, 17))


def registered_space(bench: BenchmarkScores) -> Space | None:
    """Return the benchmark's space, if a plugin here has it."""
    try:
        return get_space(bench.record.space)
    except InputError:
        return None


def drawn_architecture(space: Space, text: str) -> Figure | None:
    """Draw an architecture, unless its text is not of this space."""
    try:
        architecture = space.parse(text)
    except InputError:
        return None
    if space.format(architecture) != text:
        return None
    return architecture_figure(space.graph(architecture))


def weights_figure(title: str, weights: pd.DataFrame, space: Space | None) -> Figure:
    """Draw one run's weights over its steps, a small panel a choice."""
    choices = list(weights.groupby("choice", sort=False))[:MOST_CHOICES]
    known = {c.name: [str(value) for value in c.values] for c in getattr(space, "choices", ())}
    across = min(len(choices), 3 if len(choices) <= 9 else 4)
    down = math.ceil(len(choices) / across)
    height = 0.6 + 0.8 * down
    figure = Figure(figsize=(COLUMN, height))
    style.add_title(figure, title)
    figure.text(0.55, 0.04 / height, "step", ha="center")
    values = np.concatenate(weights["weights"].tolist())
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    margin = 0.06 * np.ptp(values) or 0.1
    limits = values.min() - margin, values.max() + margin
    names: dict[str, None] = {}
    panels: list[tuple[Any, ...]] = []
    for choice, rows in choices:
        lines = pd.DataFrame(rows["weights"].tolist()).to_numpy(dtype=float).T
        own = known.get(str(choice), [])
        own = own if len(own) == len(lines) else [f"value {i}" for i in range(len(lines))]
        names |= dict.fromkeys(own)
        panels.append((str(choice), rows["trial"].to_numpy(), dict(zip(own, lines, strict=True))))
    looks = style.looks(list(names), None, None)
    width = (COLUMN - 0.42) / across
    for i, (choice, steps, by_name) in enumerate(panels):
        row, column = divmod(i, across)
        corner = (0.42 + column * width) / COLUMN, 1 - (0.22 + 0.8 * (row + 1)) / height
        ax = figure.add_axes((*corner, (width - 0.1) / COLUMN, 0.6 / height))
        for name, line in by_name.items():
            ax.plot(steps, line, **looks[name].line(markevery=[-1], linewidth=0.9))
        ax.set_title(shortened(choice, int(width / 0.05)), fontsize=6, pad=2)
        ax.set_ylim(*limits)
        ax.xaxis.set_major_locator(MaxNLocator(2, integer=True))
        scales.plain_ticks(ax.yaxis, 3)
        ax.tick_params(labelleft=not column, labelbottom=i + across >= len(panels), labelsize=6)
    shown = list(looks.items())[:24]
    style.lengthen_with_legend(
        figure, {name: Line2D([], [], **look.line()) for name, look in shown}
    )
    return figure
