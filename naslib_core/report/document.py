"""The report as one HTML file, the files for a paper beside it, and the view in a notebook."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.analysis.study_analysis import Analysis
from naslib_core.errors import InputError
from naslib_core.report import paper, setup, style, tables, wording
from naslib_core.report.caveats import alerts, caveats, failures
from naslib_core.report.checklist import AUTHOR, Item, checklist
from naslib_core.report.curve_svg import MARKER_PATHS
from naslib_core.report.findings import findings
from naslib_core.report.gallery import Gallery
from naslib_core.report.latex_text import latex
from naslib_core.report.tables import ReportTable
from naslib_core.report.terminal import overview
from naslib_core.store.atomic import replacing
from naslib_core.store.study_store import MANIFEST, PREDICTORS

REPORT, PAPER = "report.html", "paper"

_NOTEBOOK_BENCHMARKS = 6


@functools.cache
def templates() -> jinja2.Environment:
    """Return what loads the pages, and escapes all that goes into them."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("naslib_core.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=wording.counted, spaced=wording.spaced)
    environment.globals["markers"] = MARKER_PATHS
    return environment


def write_report(analysis: Analysis, folder: Path) -> Path:
    """Write ``report.html`` and ``paper/`` into a folder, and return the former's path."""
    speedups = analysis.speedups(analysis.protocol.budget.axis, analysis.reference)
    items = checklist(analysis)
    with style.styled():
        gallery = Gallery(analysis)
        pictures = {
            "ranks": gallery.ranks(),
            "profile": gallery.profile(),
            "ablations": gallery.ablations(),
        }
        parts = [_part(analysis, bench, gallery, speedups) for bench in analysis.benchmarks]
        gallery.side_by_side()
    whole = {
        "main": tables.side_by_side(analysis),
        "wins": [tables.wins(analysis)],
        "sizes": [tables.effect_sizes(analysis)],
        "places": [tables.places(analysis)],
        "effects": [
            tables.effects(own) for own in (*analysis.ablations, analysis) if own.contrasts
        ],
        "power": [tables.power(analysis)],
    }
    texts = _latex(analysis, parts, whole, items)
    texts["preview.tex"] = paper.preview([*texts, *gallery.files])
    texts["setup.txt"] = setup.paragraph(analysis) + "\n"
    texts["references.bib"] = setup.references(analysis)
    texts |= _csv(analysis, gallery, speedups, items)
    views = dict.fromkeys(picture.view[1] for part in parts for picture in part["curves"])
    page = templates().get_template("report.html.jinja")
    html = page.render(
        **_opening(analysis, gallery),
        **whole,
        parts=parts,
        **pictures,
        axes=list(views),
        protocol=analysis.protocol,
        tests=setup.test_sentences(analysis),
        failures=failures(analysis),
        caveats=caveats(analysis),
        checklist=items,
        tally=Counter(item.status for item in items),
        paragraph=texts["setup.txt"],
        setup=setup.setup_tables(analysis),
        references=texts["references.bib"],
    )
    return write_files(folder, html, {**texts, **gallery.files})


def write_files(folder: Path, html: str, made: Mapping[str, str | bytes]) -> Path:
    """Write a page and the files of ``paper/``. A file without content is removed."""
    for path in (folder / PAPER, folder, *folder.parents):
        if path.is_file():
            raise InputError(f"{path} is a file, but the report needs a folder; move it")
    # What an earlier report wrote and this one does not would show runs that are gone.
    preview = folder / PAPER / "preview.tex"
    earlier = paper.previewed(preview.read_text("utf-8", "replace")) if preview.is_file() else ()
    files: Mapping[str, str | bytes] = {**dict.fromkeys(earlier, ""), **made}
    # A study's folder is the report's own, but any other may hold the user's paper.
    if not (earlier or (folder / MANIFEST).is_file() or (folder / PREDICTORS).is_file()):
        for name in files:
            if (folder / PAPER / name).exists():
                raise InputError(
                    f"{folder / PAPER / name} is not from a report, and would be overwritten; "
                    "choose another folder"
                )
    try:
        (folder / PAPER).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    for name, content in sorted(files.items(), key=lambda file: bool(file[1])):
        if content:
            _write(folder / PAPER / name, content)
        else:
            (folder / PAPER / name).unlink(missing_ok=True)
    _write(folder / REPORT, html)
    return folder / REPORT


def notebook_html(analysis: Analysis) -> str:
    """Return the findings, the main table and the first benchmarks' curves, as a fragment."""
    axis = analysis.protocol.budget.axis
    with style.styled():
        gallery = Gallery(analysis, pdf=False)
        shown = analysis.benchmarks[:_NOTEBOOK_BENCHMARKS]
        pictures = [gallery.curve(bench, axis, "identification") for bench in shown]
    page = templates().get_template("notebook.html.jinja")
    main = tables.side_by_side(analysis)
    return page.render(**_opening(analysis, gallery), pictures=pictures, tables=main)


def _write(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def _opening(analysis: Analysis, gallery: Gallery) -> dict[str, Any]:
    # Labels hold commas, so a list of them is hard to read unless each stands out.
    longest_first = "|".join(map(re.escape, sorted(analysis.methods, key=len, reverse=True)))
    label = re.compile(rf"(?<!\S)({longest_first})(?=[,.]?(?:\s|$))")
    own_time = analysis.runs.groupby("method")["overhead_seconds"].mean()
    return {
        "overview": overview(analysis),
        "findings": [label.split(finding) for finding in findings(analysis)],
        "alerts": alerts(analysis),
        "legend": [(m, gallery.looks[m], wording.duration(own_time[m])) for m in analysis.order],
    }


def _part(
    analysis: Analysis, bench: BenchmarkScores, gallery: Gallery, speedups: pd.DataFrame
) -> dict[str, Any]:
    """Return all that the page shows of one benchmark."""
    leader = min(bench.ranks, key=bench.ranks.__getitem__)
    wanted = [analysis.focus] if analysis.focus else [analysis.random_search, leader]
    rivals = [method for method in dict.fromkeys(wanted) if method in bench.entries]
    found = next((f for f in analysis.fronts if f.volumes.name == bench.name), None)
    return {
        "name": bench.name,
        "note": f"Trainings went up to {wording.schedule(bench)}. Noise: {wording.noise(bench)}.",
        "pipeline": bench.record.card.pipeline,
        "curves": gallery.curves(bench),
        "scores": tables.scores(analysis, bench),
        "against": [tables.against(analysis, bench, m, speedups) for m in rivals if m],
        "costs": tables.costs(analysis, bench),
        "architectures": tables.architectures(bench),
        "drawings": gallery.architectures(bench),
        "weights": gallery.weights(bench),
        "fronts": gallery.fronts(found, bench) if found else [],
        "volumes": tables.volumes(analysis, found) if found else None,
    }


def _latex(
    analysis: Analysis,
    parts: Sequence[Mapping[str, Any]],
    whole: Mapping[str, list[ReportTable]],
    items: Sequence[Item],
) -> dict[str, str]:
    def cite(keys: Sequence[str]) -> str:
        return f"~\\cite{{{','.join(keys)}}}"

    files = {
        "results": whole["main"],
        "ranks": whole["wins"] if analysis.ranking else [],
        "effect-sizes": whole["sizes"],
        "scores": [part["scores"] for part in parts],
        "comparisons": [table for part in parts for table in part["against"][:1]],
        "effects": whole["effects"],
        "hypervolume": [part["volumes"] for part in parts if part["volumes"]],
        "costs": [part["costs"] for part in parts],
    }
    texts = {"setup.tex": paper.NOTICE + setup.paragraph(analysis, latex, cite) + "\n"}
    for name, own in files.items():
        if any(table.rows for table in own):
            texts[f"{name}.tex"] = paper.latex_tables(own, name)
    texts["checklist.tex"] = paper.latex_list(
        (f"{i.practice}: {'for the author' if i.status == AUTHOR else i.status}.", i.evidence)
        for i in items
    )
    return texts


def _csv(
    analysis: Analysis, gallery: Gallery, speedups: pd.DataFrame, items: Sequence[Item]
) -> dict[str, str]:
    frames = {
        "summary": analysis.summary,
        "comparisons": analysis.comparisons,
        "ranks": analysis.ranks,
        "speedups": speedups,
        "costs": analysis.costs,
        "hypervolume": analysis.by_volume.summary.loc[:, :"q3"],
        "effects": pd.concat([own.effects for own in (analysis, *analysis.ablations)]),
        "normalised-regret": analysis.regrets.means(),
        "curves": pd.concat(gallery.curve_frames or [pd.DataFrame()]),
        "checklist": pd.DataFrame(map(asdict, items)),
    }
    return {f"{name}.csv": paper.csv(frame) if len(frame) else "" for name, frame in frames.items()}
