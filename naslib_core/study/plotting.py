"""Checking which plot a caller asks for, and drawing it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from naslib_core.benchmark.problem import AXES
from naslib_core.errors import InputError, quoted
from naslib_core.study import arguments
from naslib_core.study.arguments import choose, finite

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from naslib_core.analysis.scores import BenchmarkScores
    from naslib_core.analysis.study_analysis import Analysis
    from naslib_core.report.plots import Drawing

_BY_BENCHMARK, _ACROSS = ("curves", "front"), ("ranks", "profile")
_MOST_PANELS = 60
_TITLE_PLACES: tuple[Any, ...] = ("left", "center", "right")


class View(NamedTuple):
    """A kind of plot, with the options that say what it shows."""

    kind: str
    axis: str | None
    variant: str
    objective: str | None

    def check(self, kinds: tuple[str, ...]) -> None:
        """Refuse an unknown kind, and options that the kind would ignore."""
        choose("kind", self.kind, kinds)
        if self.kind != "curves" and (self.axis is not None or self.variant != "identification"):
            raise InputError(f"axis= and variant= apply to curves, not to kind={self.kind!r}")
        if self.kind != "front" and self.objective is not None:
            raise InputError("objective= applies to kind='front'")


def axes(given: Axes | None) -> Axes:
    """Return the caller's axes, or those of a new figure of ``pyplot``."""
    from matplotlib.axes import Axes

    if given is None:
        from matplotlib import pyplot

        return pyplot.subplots(layout="constrained")[1]
    if not isinstance(given, Axes):
        raise InputError(f"ax= must be one Axes of matplotlib, not a {type(given).__name__}")
    return given


def plot(
    analysis: Analysis, view: View, benchmark: str | None, ax: Axes | None, *, legend: bool
) -> Axes:
    """Draw one plot."""
    from naslib_core.report import plots, style

    view.check((*_BY_BENCHMARK, *_ACROSS))
    scored = {bench.name: bench for bench in analysis.benchmarks}
    if view.kind in _ACROSS:
        if benchmark is not None:
            raise InputError(f"kind={view.kind!r} spans the benchmarks; choose them with select()")
        draw = _across(analysis, view.kind)
    else:
        if benchmark is None and len(scored) != 1:
            raise InputError(
                f"name one of the benchmarks with benchmark=, or draw all with figure(): "
                f"{', '.join(scored) or 'none has runs'}"
            )
        benchmark = next(iter(scored)) if benchmark is None else benchmark
        choose("benchmark", benchmark, scored)
        draw = _on(analysis, view, scored[benchmark])
    ax = axes(ax)
    draw(ax)
    if benchmark is not None and not any(map(ax.get_title, _TITLE_PLACES)):
        ax.set_title(style.settable(benchmark))
    if legend and (lines := plots.legend_lines([ax])):
        style.add_legend(ax, lines, None)
    return ax


def figure(
    analysis: Analysis, view: View, columns: int | None, size: tuple[float, float] | None
) -> Figure:
    """Draw a panel for each benchmark."""
    from naslib_core.report import plots

    view.check(_BY_BENCHMARK)
    if not 0 < len(analysis.benchmarks) <= _MOST_PANELS:
        raise InputError(f"a figure has 1 to {_MOST_PANELS} benchmarks; choose them with select()")
    if columns is not None:
        columns = arguments.whole("columns", columns, _MOST_PANELS)
    inches = None
    if size is not None:
        inches = [finite("size", side) for side in arguments.listed("size", size, 2)]
        if len(inches) != 2 or not 0 < min(inches) <= max(inches) <= 100:
            raise InputError(
                f"size={quoted(size)} must be a width and a height in inches, up to 100"
            )
    return plots.panels(
        {b.name: _on(analysis, view, b) for b in analysis.benchmarks}, columns, inches
    )


def _across(analysis: Analysis, kind: str) -> Drawing:
    from naslib_core.report import figures, plots

    looks = plots.study_looks(analysis)
    if kind == "profile" and analysis.regrets.methods:
        return partial(figures.draw_profile, profile=analysis.regrets.profile(), looks=looks)
    if analysis.ranking is None:
        raise InputError(f"kind={kind!r} needs two methods that ran on the same two benchmarks")
    return partial(figures.draw_ranks, ranking=analysis.ranking, looks=looks)


def _on(analysis: Analysis, view: View, bench: BenchmarkScores) -> Drawing:
    from naslib_core.analysis.curves import VARIANTS, curves
    from naslib_core.report import plots
    from naslib_core.report.curve_figure import curve_panel, draw_curves
    from naslib_core.report.front_figure import draw_front

    looks, objectives = plots.study_looks(analysis), analysis.protocol.objectives
    if view.kind == "front":
        if not objectives:
            raise InputError(
                "the study has no objectives, so no fronts; run one with objectives=('parameters',)"
            )
        objective = objectives[0] if view.objective is None else view.objective
        choose("objective", objective, objectives)
        found = next(own for own in analysis.fronts if own.volumes.name == bench.name)
        column = found.objectives[objectives.index(objective)]
        return partial(draw_front, found=found, objective=column, bench=bench, looks=looks)
    axis = analysis.protocol.budget.axis if view.axis is None else view.axis
    choose("axis", axis, AXES)
    choose("variant", view.variant, VARIANTS)
    if axis not in analysis.axes(bench):
        raise InputError(f"{bench.name} records no times; use axis='evaluations'")
    paths = analysis.trajectories(bench, axis, view.variant)
    panel = curve_panel(paths, curves(paths), analysis.random_sampling)
    return partial(draw_curves, panel=panel, looks=looks)
