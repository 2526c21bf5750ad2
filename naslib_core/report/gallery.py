"""Drawing all of a study's figures, each once, for the page and for the paper."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import matplotlib as mpl
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from naslib_core.analysis.curves import VARIANTS, curves
from naslib_core.analysis.fronts import Fronts
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report import figures, plots, style
from naslib_core.report.ablation_figure import ablation_figure
from naslib_core.report.curve_figure import CurvePanel, curve_panel, draw_curves
from naslib_core.report.curve_svg import curves_svg
from naslib_core.report.front_figure import draw_front
from naslib_core.report.tables import best_runs

_DRAWINGS = 3  # spread over the benchmarks, each of which gets at least one
_PANELS = 12  # the most in one figure. With more benchmarks, curves get no PDFs of their own


@dataclass(frozen=True)
class Picture:
    """A figure as markup, and the name of its PDF. ``view`` is a curve's variant and axis."""

    svg: Markup
    file: str
    caption: str = ""
    view: tuple[str, str] = ("", "")


class Gallery:
    """Draws figures and keeps their PDFs in ``files``. Use it within ``style.styled``."""

    def __init__(self, analysis: Analysis, *, pdf: bool = True) -> None:
        self.analysis = analysis
        self.pdf = pdf
        self.looks = plots.study_looks(analysis)
        self.files: dict[str, bytes] = {}
        self.curve_frames: list[pd.DataFrame] = []
        self._main: dict[str, CurvePanel | None] = {}

    def _keep(self, figure: Figure, words: Iterable[str], *, legend: bool = False) -> Picture:
        """The page has one legend for all figures, and each PDF its own."""
        return Picture(Markup(style.as_svg(figure)), self._save(figure, words, legend=legend))

    def _save(self, figure: Figure, words: Iterable[str], *, legend: bool = False) -> str:
        stem = "-".join(re.sub(r"[^a-z0-9]+", "-", word.lower()).strip("-")[:50] for word in words)
        name, copy = f"{stem}.pdf", 1
        while name in self.files:
            copy += 1
            name = f"{stem}-{copy}.pdf"
        if legend and (lines := plots.legend_lines(figure.axes)):
            style.lengthen_with_legend(figure, lines)
        self.files[name] = style.as_pdf(figure)
        return name

    def axes(self, bench: BenchmarkScores) -> list[str]:
        """Return the costs worth drawing: with one worker, the two clocks are the same."""
        axes = self.analysis.axes(bench)
        clocks = [axis for axis in axes if axis != "evaluations"]
        return [a for a in axes if self.analysis.protocol.workers > 1 or a not in clocks[1:]]

    def curve(self, bench: BenchmarkScores, axis: str, variant: str) -> Picture:
        """Draw one benchmark's curves."""
        paths = self.analysis.trajectories(bench, axis, variant)
        frame = curves(paths)
        self.curve_frames.append(frame.rename(columns={axis: "cost"}).assign(axis=axis))
        panel, file = curve_panel(paths, frame, self.analysis.random_sampling), ""
        if (variant, axis) == (VARIANTS[0], self.axes(bench)[0]):
            self._main[bench.name] = panel
        if self.pdf and len(self.analysis.benchmarks) <= _PANELS:
            figure = _single(bench.name, partial(draw_curves, panel=panel, looks=self.looks))
            file = self._save(figure, ("curves", bench.name, variant, axis), legend=True)
        return Picture(
            Markup(curves_svg(bench.name, panel, self.looks)), file, view=(variant, axis)
        )

    def side_by_side(self) -> None:
        """Save the main curves drawn so far as figures of several panels."""
        names = list(self._main)
        for start in range(0, len(names), _PANELS):
            drawings = {
                name: partial(draw_curves, panel=self._main[name], looks=self.looks)
                for name in names[start : start + _PANELS]
            }
            width = style.PAGE_WIDTH if len(names) > 1 else style.COLUMN
            with mpl.rc_context({"axes.grid": True, "figure.figsize": (width, 1)}):
                self._save(plots.panels(drawings), ["curves"])

    def curves(self, bench: BenchmarkScores) -> list[Picture]:
        """Draw both variants along every cost."""
        return [self.curve(bench, a, variant) for variant in VARIANTS for a in self.axes(bench)]

    def ranks(self) -> Picture | None:
        """Draw the critical-difference diagram."""
        if ranking := self.analysis.ranking:
            return self._keep(figures.ranks_figure(ranking, self.looks), ["ranks"])
        return None

    def profile(self) -> Picture | None:
        """Draw the performance profile, if there are several benchmarks to draw it over."""
        if not self.analysis.ranking:
            return None
        profile = self.analysis.regrets.profile()
        draw = partial(figures.draw_profile, profile=profile, looks=self.looks)
        return self._keep(_single("Performance profile", draw), ["profile"], legend=True)

    def ablations(self) -> list[Picture]:
        """Draw the effects in the study and in those attached, where a change names one row."""
        pictures = []
        for analysis in (self.analysis, *self.analysis.ablations):
            effects = analysis.effects
            shown = [b for b in analysis.benchmarks if (effects["benchmark"] == b.name).any()]
            if 0 < len(shown) <= _PANELS and not effects.duplicated(["benchmark", "change"]).any():
                pictures.append(self._keep(ablation_figure(effects, shown), ["ablation"]))
        return pictures

    def fronts(self, found: Fronts, bench: BenchmarkScores) -> list[Picture]:
        """Draw the fronts against each objective."""
        pictures = []
        for name in found.objectives if len(found.members) else ():
            draw = partial(draw_front, found=found, objective=name, bench=bench, looks=self.looks)
            words = "front", bench.name, name
            pictures.append(self._keep(_single(bench.name, draw), words, legend=True))
        return pictures

    def architectures(self, bench: BenchmarkScores) -> list[Picture]:
        """Draw the best architectures of the leading methods."""
        space = figures.registered_space(bench)
        finders: dict[str, list[str]] = {}
        for method, run in best_runs(bench).items():
            finders.setdefault(run["architecture"], []).append(method)
        pictures: list[Picture] = []
        for text in list(finders)[: max(_DRAWINGS // len(self.analysis.benchmarks), 1)]:
            if space is not None and (figure := figures.drawn_architecture(space, text)):
                kept = self._keep(figure, ("architecture", bench.name, f"{len(pictures) + 1}"))
                pictures.append(Picture(kept.svg, kept.file, ", ".join(finders[text])))
        return pictures

    def weights(self, bench: BenchmarkScores) -> list[Picture]:
        """Draw the architecture weights of each method's first finished run, if it has any."""
        pictures = []
        for method, entry in bench.entries.items():
            first = int(entry.failed.argmin())
            weights = self.analysis.weights(bench, method, int(entry.seeds[first]))
            if weights is None:
                continue
            run = entry.runs.iloc[first]
            figure = figures.weights_figure(method, weights, figures.registered_space(bench))
            kept = self._keep(figure, ("weights", bench.name, method))
            caption = f"{bench.name}, seed {run['seed']}"
            if (choices := weights["choice"].nunique()) > figures.MOST_CHOICES:
                caption += f", the first {figures.MOST_CHOICES} of {choices} choices"
            caption += ". This run collapsed." if run["collapsed"] else "."
            pictures.append(Picture(kept.svg, kept.file, caption))
        return pictures


def _single(title: str, draw: plots.Drawing) -> Figure:
    figure, ax = style.panel(title)
    draw(ax)
    ax.grid(True)
    return figure
