"""The figure of an ablation: each effect with its corrected interval, a panel a benchmark."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.report import scales, style
from naslib_core.report.wording import metric_name

if TYPE_CHECKING:
    import pandas as pd

_LOOKS = {
    "better": (style.COLOURS[0], "^"),
    "worse": (style.COLOURS[1], "v"),
    "equivalent": (style.COLOURS[2], "s"),
    "no evidence": ("#777777", "o"),
}
_ROW, _ABOVE, _BELOW, _LEGEND = 0.19, 0.24, 0.46, 0.22  # inches
_MOST_DOWN = 5


def ablation_figure(effects: pd.DataFrame, benchmarks: Sequence[BenchmarkScores]) -> Figure:
    """Return the figure: one column of a paper wide, or two with more than five benchmarks."""
    across = 1 if len(benchmarks) <= _MOST_DOWN else 2
    down = -(-len(benchmarks) // across)
    inner = _ROW * (effects.groupby("benchmark").size().max() + 0.4)
    each = _ABOVE + inner + _BELOW
    width, height = across * style.COLUMN, down * each + _LEGEND
    labels = effects["change"].map(lambda text: style.shortened(text, 30))
    left = style.text_width(labels.tolist()) + 0.1
    with style.styled():
        figure = Figure(figsize=(width, height))
        for place, bench in enumerate(benchmarks):
            row, column = divmod(place, across)
            x, top = column * style.COLUMN, height - row * each
            box = (x + left, top - _ABOVE - inner, style.COLUMN - left - 0.15, inner)
            ax = figure.add_axes((box[0] / width, box[1] / height, box[2] / width, box[3] / height))
            _draw(ax, effects.assign(change=labels)[effects["benchmark"] == bench.name])
            title = style.shortened(bench.name, 48)
            figure.text((x + 0.03) / width, (top - 0.16) / height, title, size=8, weight="bold")
            # Under the whole panel, since long labels leave the axes too narrow for it.
            better = "higher" if bench.maximize else "lower"
            caption = style.shortened(f"Change in {metric_name(bench)}; {better} is better", 62)
            below = (box[1] - 0.33) / height
            figure.text((x + style.COLUMN - 0.1) / width, below, caption, ha="right")
        shown = [v for v in _LOOKS if v != "equivalent" or (effects["verdict"] == v).any()]
        handles = [
            Line2D([], [], color=colour, marker=marker, markersize=4, linewidth=1.1)
            for colour, marker in map(_LOOKS.__getitem__, shown)
        ]
        spacing: Any = {"borderaxespad": 0.1, "columnspacing": 1.0, "handlelength": 1.4}
        figure.legend(handles, shown, loc="lower center", ncols=len(shown), **spacing)
    return figure


def _draw(ax: Axes, effects: pd.DataFrame) -> None:
    ax.axvline(0, color=style.INK, linewidth=0.6)
    for y, row in enumerate(effects.to_dict("records")):
        colour, marker = _LOOKS[row["verdict"]]
        if math.isinf(row["verdict_low"]):
            ax.axhline(y, color=colour, linewidth=1.1)
        else:
            ax.plot([row["verdict_low"], row["verdict_high"]], [y, y], color=colour, linewidth=1.1)
        ax.plot(row["difference"], y, color=colour, marker=marker, markersize=4)
        if row["failed"]:
            note = f"{row['failed']:,} failed"
            ax.text(1, y - 0.1, note, transform=ax.get_yaxis_transform(), ha="right", size=6)
    ax.set_yticks(range(len(effects)), effects["change"].tolist())
    ax.set_ylim(len(effects) - 0.3, -0.7)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="y")
    scales.plain_ticks(ax.xaxis)
    ax.locator_params(axis="x", nbins=4)
