"""The report of a study of predictors, and its figure."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from naslib_core.analysis.predictor_analysis import BASELINE, SCORES, PredictorAnalysis
from naslib_core.report import conditions, document, figures, paper, plots, scales, setup, style
from naslib_core.report import predictor_text as text
from naslib_core.report.gallery import Picture
from naslib_core.report.latex_text import latex
from naslib_core.report.style import Look
from naslib_core.report.tables import ReportTable, table

_PANELS = 12


def _looks(analysis: PredictorAnalysis) -> dict[str, Look]:
    return style.looks(analysis.labels, BASELINE, None, analysis.hypotheses.focus)


def draw_sizes(ax: Axes, analysis: PredictorAnalysis, name: str) -> None:
    """Draw each predictor's mean correlation against the number of labels, with its interval."""
    rows, looks = analysis.summary[analysis.summary["benchmark"] == name], _looks(analysis)
    sizes, means = sorted(set(rows["size"])), rows["mean"].dropna().tolist() or [0.0]
    low = max(np.fmin.reduce(rows["low"].to_numpy(), initial=min(means)), min(means) - 0.1)
    high = min(np.fmax.reduce(rows["high"].to_numpy(), initial=max(means)), max(means) + 0.1, 1)
    x = scales.log_scale("labels", sizes[0] / 1.2, sizes[-1] * 1.2)
    if len(sizes) <= 5:
        x = scales.Scale(x.label, x.low, x.high, tuple(sizes), log=True)
    scales.set_scales(ax, x, scales.linear_scale(SCORES[analysis.score], low, high))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    for label in analysis.labels:
        own, look = rows[rows["predictor"] == label], looks[label]
        if len(own):
            shade: Any = {"color": look.colour, "alpha": look.band_opacity(0.15), "linewidth": 0}
            ax.fill_between(own["size"], own["low"], own["high"], gid=f"{look.key} band", **shade)
            marker = look.marker or "o" * (len(own) == 1)
            ax.plot(own["size"], own["mean"], **look.line(gid=look.key, label=label, marker=marker))


def write_report(analysis: PredictorAnalysis, folder: Path) -> Path:
    """Write ``report.html`` and ``paper/`` into a folder, and return the former's path."""
    manifest, runs = analysis.manifest, analysis.runs
    names = list(dict.fromkeys(name for name, _ in analysis.cells))
    drawn: dict[str, Any] = {}
    with style.styled():
        for number, start in enumerate(range(0, len(names), _PANELS), start=1):
            shown = names[start : start + _PANELS]
            drawings = {name: partial(draw_sizes, analysis=analysis, name=name) for name in shown}
            width = style.PAGE_WIDTH if len(names) > 1 else 1.2 * style.COLUMN
            with mpl.rc_context({"axes.grid": True, "figure.figsize": (width, 1)}):
                drawn[f"labels-{number}.pdf"] = plots.panels(drawings), ""
        for size, ranking in analysis.rankings.items():
            figure = figures.ranks_figure(ranking, _looks(analysis))
            drawn[f"ranks-{size}.pdf"] = figure, f"With {size:,} labels."
        pictures = [Picture(Markup(style.as_svg(f)), n, said) for n, (f, said) in drawn.items()]
        pdfs = {name: style.as_pdf(figure) for name, (figure, _) in drawn.items()}
    tables = {
        title: [make(analysis, name) for name in names]
        for title, make in (
            ("results", text.scores),
            ("comparisons", text.against),
            ("costs", text.costs),
        )
    }
    paragraph = text.paragraph(analysis)
    texts = {"setup.tex": paper.NOTICE + latex(paragraph) + "\n"}
    for title, own in tables.items():
        texts[f"{title}.tex"] = paper.latex_tables(own, title) * any(each.rows for each in own)
    texts["preview.tex"] = paper.preview([*filter(texts.get, texts), *pdfs])
    texts["setup.txt"] = paragraph + "\n"
    texts["references.bib"] = setup.bibliography(manifest.predictors, manifest.benchmarks)
    frames = {
        "scores": runs,
        "summary": analysis.summary,
        "comparisons": analysis.comparisons,
        "ranks": analysis.ranks,
    }
    texts |= {f"{name}.csv": paper.csv(f) if len(f) else "" for name, f in frames.items()}
    failed = runs[runs["status"] == "failed"].groupby(["predictor", "benchmark"], sort=False)
    html = (
        document.templates()
        .get_template("predictors.html.jinja")
        .render(
            overview=text.overview(analysis),
            findings=text.findings(analysis),
            alerts=text.alerts(analysis),
            pictures=pictures,
            **tables,
            failures=[(*where, len(own), own["error"].iloc[0][-4000:]) for where, own in failed],
            notes=[
                (b.name, " ".join(card.notes))
                for b in manifest.benchmarks
                for card in (b.card, *conditions.further_cards(b))
                if card.notes
            ],
            paragraph=paragraph,
            setup=_setup(analysis),
            references=texts["references.bib"],
        )
    )
    return document.write_files(folder, html, {**texts, **pdfs})


def _setup(analysis: PredictorAnalysis) -> list[ReportTable]:
    manifest = analysis.manifest
    named = {
        "Predictors": list(map(setup.method_row, manifest.predictors)),
        "Benchmarks": list(map(setup.benchmark_row, manifest.benchmarks)),
        "Environments": setup.environment_rows(manifest.environments, analysis.runs),
    }
    return [table(name, rows, labels=9) for name, rows in named.items()]
