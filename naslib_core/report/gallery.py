"""Drawing all of a study's figures, each once, for the page and for the paper."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from naslib_core.analysis.curves import VARIANTS, curves
from naslib_core.analysis.fronts import Fronts
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report import figures, style
from naslib_core.report.curve_figure import curve_figure
from naslib_core.report.style import Look
from naslib_core.report.tables import best_runs

_DRAWINGS = 3  # spread over the benchmarks, each of which gets at least one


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
        labels = [method.label for method in analysis.manifest.methods]
        self.looks = style.looks(labels, analysis.random_search, analysis.random_sampling)
        self.files: dict[str, bytes] = {}
        self.curve_frames: list[pd.DataFrame] = []

    def _keep(self, figure: Figure, words: Iterable[str], legend: Iterable[str] = ()) -> Picture:
        """The page has one legend for all figures, and each PDF its own."""
        svg = Markup(style.as_svg(figure))
        if not self.pdf:
            return Picture(svg, "")
        stem = "-".join(re.sub(r"[^a-z0-9]+", "-", word.lower()).strip("-")[:50] for word in words)
        name, copy = f"{stem}.pdf", 1
        while name in self.files:
            copy += 1
            name = f"{stem}-{copy}.pdf"
        shown: Mapping[str, Look] = {method: self.looks[method] for method in legend}
        if shown:
            style.add_legend(figure, shown)
        self.files[name] = style.as_pdf(figure)
        return Picture(svg, name)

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
        figure = curve_figure(paths, frame, self.looks, self.analysis.random_sampling)
        kept = self._keep(figure, ("curves", bench.name, variant, axis), bench.entries)
        return Picture(kept.svg, kept.file, view=(variant, axis))

    def curves(self, bench: BenchmarkScores) -> list[Picture]:
        """Draw both variants along every cost."""
        return [self.curve(bench, a, variant) for variant in VARIANTS for a in self.axes(bench)]

    def ranks(self) -> Picture | None:
        """Draw the critical-difference diagram."""
        if ranking := self.analysis.ranking:
            return self._keep(figures.ranks_figure(ranking, self.looks), ["ranks"])
        return None

    def fronts(self, found: Fronts, bench: BenchmarkScores) -> list[Picture]:
        """Draw the fronts against each objective."""
        present = set(found.members["method"])
        return [
            self._keep(
                figures.front_figure(found, name, bench, self.looks),
                ("front", bench.name, name),
                [method for method in bench.entries if method in present],
            )
            for name in (found.objectives if present else ())
        ]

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
            run = entry.runs.iloc[first]
            weights = self.analysis.weights(bench, method, int(run["seed"]))
            if weights is None:
                continue
            figure = figures.weights_figure(method, weights, figures.registered_space(bench))
            kept = self._keep(figure, ("weights", bench.name, method))
            caption = f"{bench.name}, seed {run['seed']}"
            if (choices := weights["choice"].nunique()) > figures.MOST_CHOICES:
                caption += f", the first {figures.MOST_CHOICES} of {choices} choices"
            caption += ". This run collapsed." if run["collapsed"] else "."
            pictures.append(Picture(kept.svg, kept.file, caption))
        return pictures
