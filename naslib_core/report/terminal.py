"""A study as plain text, for a terminal."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence

from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report import conditions
from naslib_core.report.caveats import alerts
from naslib_core.report.findings import findings
from naslib_core.report.wording import NONE, counted, digits, metric_line, schedule

_PROSE_WIDTH, _TABLE_WIDTH = 80, 100


def overview(analysis: Analysis) -> str:
    """Say in one line how large the study is."""
    counts = analysis.summary["runs"]
    seeds = counted(int(counts.max()), "seed") if len(counts) else "no runs"
    if counts.nunique() > 1:
        seeds = f"{counts.min():,} to {seeds}"
    return (
        f"{counted(len(analysis.methods), 'method')}, "
        f"{counted(len(analysis.benchmarks), 'benchmark')}, {seeds}, "
        f"a budget of {analysis.protocol.budget}{conditions.in_brief(analysis.protocol)}"
    )


def as_text(analysis: Analysis) -> str:
    """Return a table for each benchmark, then the findings, which stay in view at the end."""
    lines = wrapped(overview(analysis))
    for bench in analysis.benchmarks:
        lines += ["", *wrapped(f"{bench.name}: {metric_line(bench)}")]
        if bench.record.final_fidelity > 1:
            lines += wrapped(f"trainings up to {schedule(bench)}")
        lines += _table(analysis, bench)
    lines.append("")
    for finding in findings(analysis):
        lines += wrapped(finding)
    for alert in alerts(analysis):
        lines += wrapped(f"Note: {alert}")
    return "\n".join(lines)


def wrapped(text: str, indent: str = "") -> list[str]:
    """Break prose into lines."""
    return textwrap.wrap(
        text, _PROSE_WIDTH, initial_indent=indent, subsequent_indent="  ", break_on_hyphens=False
    )


def _table(analysis: Analysis, bench: BenchmarkScores) -> list[str]:
    rows = analysis.summary[analysis.summary["benchmark"] == bench.name]
    # With objectives, the order and the verdicts are by hypervolume.
    deciding = analysis.by_volume if analysis.fronts else analysis
    judged = next(own for own in deciding.benchmarks if own.name == bench.name)
    rows = rows.sort_values("method", key=lambda labels: labels.map(judged.ranks), kind="stable")
    write, baseline = digits(bench), analysis.reference
    columns = {
        "method": list(rows["method"]),
        "mean": ["all failed" if math.isnan(mean) else write(mean) for mean in rows["mean"]],
        "std": list(map(write, rows["std"])),
        "median": list(map(write, rows["median"])),
    }
    if math.isfinite(bench.best):
        columns["regret"] = list(map(write, rows["regret"]))
    if analysis.summary["runs"].nunique() > 1:
        columns["runs"] = list(map(str, rows["runs"]))
    for name in ("failed", "collapsed"):
        if rows[name].any():
            columns[name] = list(map(str, rows[name]))
    if analysis.fronts:
        means = (judged.filled(method).mean() for method in rows["method"])
        columns["hypervolume"] = list(map(digits(judged), means))
    if baseline in bench.entries and len(rows) > 1:
        compared = deciding.comparisons
        compared = compared[(compared["benchmark"] == bench.name) & (compared["seeds"] > 0)]
        verdicts = compared[compared["rival"] == baseline].set_index("method")["verdict"]
        columns[f"vs {baseline}"] = [verdicts.get(method, NONE) for method in rows["method"]]
    lines = aligned([[name, *cells] for name, cells in columns.items()])
    if analysis.fronts and len(rows) > 1:
        lines.append("  The order and the verdicts are by hypervolume.")
    if (rows["failed"] > 0).any() and math.isfinite(bench.worst):
        lines.append(f"  A failed run counts as the worst score here, {write(bench.worst)}.")
    return lines


def aligned(columns: Sequence[Sequence[str]]) -> list[str]:
    """Align the columns. A label too long for the first gets a line of its own."""
    widths = [max(map(len, column)) for column in columns[1:]]
    room = max(_TABLE_WIDTH - 2 - sum(widths) - 2 * len(widths), 16)
    first = max(len(label) for label in columns[0] if len(label) <= room)
    lines = []
    for label, *cells in zip(*columns, strict=True):
        if len(label) > room:
            lines += wrapped(label, "  ")
            label = ""
        figures = "".join(f"  {cell:>{width}}" for cell, width in zip(cells, widths, strict=True))
        lines.append(f"  {label:<{first}}{figures}")
    return lines
