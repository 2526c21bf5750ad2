"""The figure of ``describe``: a panel for each property that could be measured."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from naslib_core.report.drawing import draw_architecture, drawing_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from naslib_core.analysis.population import Population
    from naslib_core.analysis.properties import Agreement, Difficulty
    from naslib_core.benchmark import Metric
    from naslib_core.space import Graph
    from naslib_core.typing import Floats

_COLOURS = {"valid": "#0072b2", "test": "#d55e00"}
_NAMES = {"valid": "validation", "test": "test"}
_MOST_POINTS = 4_000
_STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def properties_figure(
    title: str,
    metric: Metric,
    people: Population,
    *,
    difficulty: Sequence[Difficulty],
    agreements: Sequence[Agreement],
    graph: Graph,
    caption: str,
) -> Figure:
    """Return the panels, with the drawing of ``graph`` to their right."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    label = f"{metric.name} ({metric.unit})" if metric.unit else metric.name
    panels: list[Callable[[Axes], None]] = [
        lambda ax: _distribution(ax, people, metric, label),
        lambda ax: _difficulty(ax, difficulty, label),
    ]
    if any(agreement.against == "test" for agreement in agreements):
        panels.append(lambda ax: _scatter(ax, people, metric, label))
    if len(agreements) > 1 or people.early:
        panels.append(lambda ax: _agreements(ax, agreements))
    columns = math.ceil(len(panels) / 2)
    drawing = min(max(drawing_size(graph)[0], 3.0), 8.0)
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(4.2 * columns + drawing, 6.4), layout="constrained")
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
        grid = figure.add_gridspec(2, columns + 1, width_ratios=[3.6] * columns + [drawing])
        for i, panel in enumerate(panels):
            panel(figure.add_subplot(grid[i % 2, i // 2]))
        ax = figure.add_subplot(grid[:, -1])
        ax.set_title(caption)
        ax.set_axis_off()
        # The drawing sizes its text to the axes, so they get their final place first.
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        draw_architecture(graph, ax)
    return figure


def _plain_logarithmic(ax: Axes, *axes: str) -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    for name in axes:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        low, high = sorted(axis.get_view_interval())
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.6g}"))
        axis.set_minor_formatter(NullFormatter())


def _bulk(values: Floats, metric: Metric) -> tuple[float, float]:
    """Return the range of all but the worst tenth, which would squeeze the rest into a corner."""
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, [0.1, 1] if metric.maximize else [0, 0.9]).tolist()
    margin = 0.03 * (high - low) or 1
    return low - margin, high + margin


def _distribution(ax: Axes, people: Population, metric: Metric, label: str) -> None:
    results = {k: v for k in _NAMES if np.isfinite(v := getattr(people, k)).any()}
    if len(results) == 2 and np.array_equal(people.valid, people.test, equal_nan=True):
        del results["valid"]
    ends = [end for values in results.values() for end in _bulk(values, metric)]
    for key, values in results.items():
        counts, edges = np.histogram(values[np.isfinite(values)], 50, (min(ends), max(ends)))
        shares = 100 * counts / len(values)
        ax.stairs(shares, edges, fill=True, alpha=0.5, color=_COLOURS[key], label=_NAMES[key])
    ax.set(title="Scores (the worst lie off the axis)", xlabel=label, ylabel="architectures (%)")
    ax.locator_params(axis="x", nbins=6)
    ax.legend()


def _difficulty(ax: Axes, difficulty: Sequence[Difficulty], label: str) -> None:
    budgets = [point.evaluations for point in difficulty]
    regret = any(point.valid_regret > 0 for point in difficulty)
    for key, name in _NAMES.items():
        values = np.array([getattr(p, f"{key}_regret" if regret else key) for p in difficulty])
        if regret:
            values[values < 1e-6 * values[0]] = np.nan
        if np.isfinite(values).any():
            ax.plot(budgets, values, "o-", markersize=3, color=_COLOURS[key], label=name)
    _plain_logarithmic(ax, *("xy" if regret else "x"))
    shown = f"expected regret in {label}" if regret else f"expected {label}"
    ax.set(title="Random search", xlabel="evaluations", ylabel=shown)
    ax.legend()


def _scatter(ax: Axes, people: Population, metric: Metric, label: str) -> None:
    rows = np.random.default_rng(0).permutation(len(people.valid))[:_MOST_POINTS]
    size = 4 if len(rows) > 1_000 else 12
    ax.scatter(people.valid[rows], people.test[rows], size, "#444444", alpha=0.3, linewidths=0)
    ax.set(xlim=_bulk(people.valid, metric), ylim=_bulk(people.test, metric))
    ax.set(title="Validation against test", xlabel=f"validation {label}", ylabel=f"test {label}")
    ax.locator_params(axis="x", nbins=6)


def _agreements(ax: Axes, agreements: Sequence[Agreement]) -> None:
    places = np.arange(len(agreements))
    ax.bar(places - 0.2, [a.kendall_tau for a in agreements], 0.4, color="#0072b2", label="all")
    top = [a.kendall_tau_top for a in agreements]
    ax.bar(places + 0.2, top, 0.4, color="#9ecae1", label="best tenth")
    names = [
        str(a.fidelity) if a.fidelity == a.schedule else f"{a.fidelity}\nof {a.schedule}"
        for a in agreements
    ]
    ax.set_xticks(places, names, fontsize=9 if len(names) < 8 else 6)
    ax.set_ylim(top=1.15)
    ax.set_yticks([tick for tick in ax.get_yticks() if ax.get_ylim()[0] <= tick <= 1.001])
    title = f"How validation ranks the final {_NAMES[agreements[0].against]} results"
    ax.set(title=title, xlabel="fidelity", ylabel="Kendall's tau")
    ax.legend(loc="upper left", ncols=2, borderaxespad=0)
