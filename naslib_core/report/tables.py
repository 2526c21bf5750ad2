"""The report's tables as plain text in cells. HTML and LaTeX are both made from these."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from naslib_core.analysis.effect_sizes import improvements
from naslib_core.analysis.fronts import Fronts
from naslib_core.analysis.power import seeds_needed
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report.conditions import in_brief
from naslib_core.report.wording import (
    NONE,
    SPLITS,
    Digits,
    amount,
    digits,
    listed,
    measure_name,
    metric_line,
    metric_name,
    p_value,
)
from naslib_core.store.shard import PHASES

_BENCHMARKS_ACROSS = 4
MARKS = {"better": "△", "worse": "▽", "equivalent": "≈"}


@dataclass(frozen=True)
class Cell:
    """Text with a tone: ``best``, ``better``, ``worse``, or a shade from ``s0`` to ``s4``.

    A ``mark`` follows the text, and stands for a verdict.
    """

    text: str
    tone: str = ""
    mark: str = ""


@dataclass(frozen=True)
class ReportTable:
    """A table. Its first ``labels`` columns hold words, and the rest figures.

    ``units`` is a second line of the header, and ``footer`` has the rows below a rule.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    labels: int = 1
    units: Sequence[str] = ()
    footer: Sequence[Sequence[Cell]] = ()


def table(caption: str, rows: Sequence[dict[str, Cell | str]], labels: int = 1) -> ReportTable:
    """Make a table from rows by heading, leaving out columns that are empty throughout."""
    cells = [{k: Cell(v) if isinstance(v, str) else v for k, v in row.items()} for row in rows]
    names = dict.fromkeys(name for row in cells for name in row)
    blank = Cell(NONE)
    kept = [name for name in names if any(row.get(name, blank) != blank for row in cells)]
    return ReportTable(
        caption, kept, [[row.get(name, blank) for name in kept] for row in cells], labels
    )


def _records(frame: pd.DataFrame) -> list[Any]:
    return list(frame.itertuples(index=False))


def mean_cell(row: Any, write: Digits, best: float) -> Cell:
    """Write a summary's row as its mean and deviation, stressed if its rank is the best."""
    if math.isnan(row.mean):
        return Cell("all failed", "worse")
    spread = "" if math.isnan(row.std) else f" ± {write(row.std)}"
    return Cell(f"{write(row.mean)}{spread}{'†' * bool(row.failed)}", "best" * (row.rank == best))


def _dagger(rows: Sequence[Any]) -> str:
    marked = any(0 < row.failed < row.runs for row in rows)
    return " † Failed runs count as the worst score of any run on the benchmark." * marked


def _ranked(summary: pd.DataFrame, bench: BenchmarkScores) -> list[Any]:
    return _records(summary[summary["benchmark"] == bench.name].sort_values("rank", kind="stable"))


def scores(analysis: Analysis, bench: BenchmarkScores) -> ReportTable:
    """Return the final scores on one benchmark, best first."""
    write, rows = digits(bench), _ranked(analysis.summary, bench)
    return table(
        f"{bench.name}: {metric_line(bench)}.{_dagger(rows)}",
        [
            {
                "method": row.method,
                "mean ± deviation": mean_cell(row, write, rows[0].rank),
                "95% interval": write.interval(row.low, row.high),
                "median": write(row.median),
                "quartiles": write.interval(row.q1, row.q3) if row.runs > 1 else NONE,
                "regret": write(row.regret),
                "runs": f"{row.runs:,}",
                "failed": Cell(f"{row.failed:,}", "worse") if row.failed else NONE,
                "collapsed": Cell(f"{row.collapsed:,}", "worse") if row.collapsed else NONE,
            }
            for row in rows
        ],
    )


def side_by_side(analysis: Analysis) -> list[ReportTable]:
    """Return the table of a paper, methods by benchmarks, in as many parts as fit a page."""
    compared, tables = analysis.comparisons, []
    marks = {
        (row.benchmark, row.method): MARKS.get(row.verdict, "")
        for row in _records(compared[compared["rival"] == analysis.reference])
    }
    for start in range(0, len(analysis.benchmarks), _BENCHMARKS_ACROSS):
        benchmarks = analysis.benchmarks[start : start + _BENCHMARKS_ACROSS]
        columns, seen = [], []
        for bench in benchmarks:
            write, rows = digits(bench), _ranked(analysis.summary, bench)
            cells = {row.method: mean_cell(row, write, rows[0].rank) for row in rows}
            columns.append(
                {m: replace(c, mark=marks.get((bench.name, m), "")) for m, c in cells.items()}
            )
            seen += rows
        body = [
            [Cell(method), *(column.get(method, Cell(NONE)) for column in columns)]
            for method in analysis.order
        ]
        used = {cell.mark for row in body for cell in row}
        keys = [f"{mark} {verdict}" for verdict, mark in MARKS.items() if mark in used]
        runs = sorted({row.runs for row in seen})
        seeds = str(runs[0]) if len(runs) == 1 else f"{runs[0]} to {runs[-1]}"
        caption = (
            f"Mean ± standard deviation over {seeds} seed{'s' * (seeds != '1')}, with a budget "
            f"of {analysis.protocol.budget}{in_brief(analysis.protocol)}. The best mean is bold."
            + f" Against {analysis.reference}, in corrected tests at 5%: {', '.join(keys)}."
            * bool(keys)
            + _dagger(seen)
        )
        optimum = [Cell("feasible " * bool(analysis.protocol.limits) + "optimum")]
        optimum += [Cell(digits(bench)(bench.best)) for bench in benchmarks]
        tables.append(
            ReportTable(
                caption,
                ["method", *(bench.name for bench in benchmarks)],
                body,
                units=["", *(f"{metric_name(b)} {'↑' if b.maximize else '↓'}" for b in benchmarks)],
                footer=[optimum] * any(math.isfinite(bench.best) for bench in benchmarks),
            )
        )
    return tables


def paired_cells(row: Any, write: Digits) -> dict[str, Cell | str]:
    """Write a comparison's row, by heading."""
    return {
        "difference": write(row.difference, signed=True),
        "corrected interval": write.around_zero(row.verdict_low, row.verdict_high),
        "won/tied/lost": f"{row.wins}/{row.ties}/{row.losses}",
        "corrected p": p_value(row.verdict_p),
        "verdict": Cell(row.verdict, "" if row.verdict == "no evidence" else row.verdict),
    }


def _versus(compared: pd.DataFrame, bench: BenchmarkScores, rival: str) -> list[Any]:
    chosen = (compared["benchmark"] == bench.name) & (compared["rival"] == rival)
    rows = _records(compared[chosen & (compared["seeds"] > 0)])
    return sorted(rows, key=lambda row: bench.ranks[row.method])


def against(
    analysis: Analysis, bench: BenchmarkScores, rival: str, speedups: pd.DataFrame
) -> ReportTable:
    """Return each method's paired difference from one rival, and any speed-up over it."""
    chosen = (speedups["benchmark"] == bench.name) & (speedups["rival"] == rival)
    ratios = {
        row.method: f"{row.speedup:.2f}"
        + ("" if math.isnan(row.low) else f" [{row.low:.2f}, {row.high:.2f}]")
        for row in _records(speedups[chosen])
    }
    write = digits(bench)
    rows = [
        {"method": row.method, **paired_cells(row, write), "speed-up": ratios.get(row.method, NONE)}
        for row in _versus(analysis.comparisons, bench, rival)
    ]
    caption = f"{bench.name}: each method minus {rival} in {metric_name(bench)}, paired by seed."
    if ratios and analysis.protocol.sources:
        caption += (
            " A speed-up leaves out the cost of the sources, with which a method may reach the"
            " rival's score in its first trial."
        )
    return table(caption, rows)


def effects(analysis: Analysis) -> ReportTable:
    """Return the effect of each setting that two of the study's methods isolate."""
    writers = {bench.name: digits(bench) for bench in analysis.benchmarks}
    rows = [
        {"benchmark": row.benchmark, "method": NONE, "change": row.change, "in": NONE}
        | paired_cells(row, writers[row.benchmark])
        for row in _records(analysis.effects)
    ]
    metrics = dict.fromkeys(metric_name(contrast.before[0]) for contrast in analysis.contrasts)
    labels = dict.fromkeys(contrast.before[1] for contrast in analysis.contrasts)
    for row, (_, (bench, label), _) in zip(rows, analysis.contrasts, strict=True):
        row["method"] = label if len(labels) > 1 else NONE
        row["in"] = metric_name(bench) if len(metrics) > 1 else NONE
    of = f" of {listed(labels)}" * (len(labels) == 1)
    on = f" on {listed(metrics)}" * (len(metrics) == 1)
    caption = (
        f"The effect{on} of changing one setting{of}, with a budget of {analysis.protocol.budget}. "
        "Runs are paired by seed, and the tests are corrected over these rows."
    )
    return table(caption, rows, labels=2 + (len(labels) > 1) + (len(metrics) > 1))


def effect_sizes(analysis: Analysis) -> ReportTable:
    """Return how far apart the ranked methods are, over all of the ranking's benchmarks."""
    ranking, reference, regrets = analysis.ranking, analysis.reference, analysis.regrets
    if ranking is None:
        return table("", [])
    rivals = [method for method in ranking.ranks if method != reference]
    found = improvements(regrets.benchmarks, [(method, reference or "") for method in rivals])
    chances = {row.method: row for row in _records(found)}
    write, rows = Digits(2), []
    for row in _records(regrets.means()):
        cells: dict[str, Cell | str] = {
            "method": row.method,
            "average rank": write(ranking.ranks[row.method]),
            "normalised regret": write(row.normalised_regret),
            "its interval": write.interval(row.low, row.high),
        }
        if chance := chances.get(row.method):
            cells[f"chance to beat {reference}"] = write(chance.probability)
            cells["the chance's interval"] = write.interval(chance.low, chance.high)
        rows.append(cells)
    caption = (
        f"Means over {len(ranking.benchmarks)} benchmarks, with 95% intervals over seeds. "
        "Normalised regret is 0 at the optimum, or at the best run where that is unknown, and 1 at "
        "the mean of the worst searching method."
    )
    return table(caption, rows)


def places(analysis: Analysis) -> ReportTable:
    """Return each method's place on each benchmark. The columns are the methods' numbers."""
    header = ["benchmark", *(str(i) for i in range(1, len(analysis.order) + 1))]
    rows = []
    for bench in analysis.benchmarks:
        ranks, last = bench.ranks, max(len(bench.entries) - 1, 1)
        cells = [
            Cell(f"{ranks[m]:g}", f"s{round(4 * (ranks[m] - 1) / last)}") if m in ranks else None
            for m in analysis.order
        ]
        rows.append([Cell(bench.name), *(cell or Cell(NONE) for cell in cells)])
    return ReportTable(
        "Each method's place by mean score, with methods numbered as above.", header, rows
    )


def wins(analysis: Analysis) -> ReportTable:
    """Return on how many benchmarks each method beats each other one, and loses to it."""
    compared = analysis.comparisons[analysis.comparisons["seeds"] > 0]
    count = Counter(zip(compared["method"], compared["rival"], compared["verdict"], strict=True))
    ranks = analysis.ranking.ranks if analysis.ranking else {}
    rows: list[dict[str, Cell | str]] = []
    for number, method in enumerate(analysis.order, 1):
        row: dict[str, Cell | str] = {"method": f"{number}. {method}"}
        row["average rank"] = f"{ranks[method]:.2f}" if method in ranks else NONE
        for column, rival in enumerate(analysis.order, 1):
            won, lost = count[method, rival, "better"], count[method, rival, "worse"]
            met = count[method, rival, "no evidence"] + count[method, rival, "equivalent"]
            tone = "better" if won > lost else "worse" if lost > won else ""
            row[str(column)] = Cell(f"{won}:{lost}" if won or lost else "." * bool(met), tone)
        rows.append(row)
    caption = "Benchmarks won:lost by the row's method against the column's. A dot is 0:0."
    return table(caption, rows)


def costs(analysis: Analysis, bench: BenchmarkScores) -> ReportTable:
    """Return a run's mean costs by phase."""
    own = analysis.costs[analysis.costs["benchmark"] == bench.name]
    ledger = {(row.method, row.phase): row for row in _records(own)}
    phases = [
        p
        for p in ("sources", *PHASES)
        if p == "search" or (own["evaluations"][own["phase"] == p] > 0).any()
    ]
    rows = []
    for row in _ranked(analysis.summary, bench):
        parts = {phase: ledger[row.method, phase] for phase in phases}
        cells: dict[str, Cell | str] = {"method": row.method}
        cells |= {f"{phase} evaluations": amount(p.evaluations) for phase, p in parts.items()}
        cells |= {f"{phase} train seconds": amount(p.train_seconds) for phase, p in parts.items()}
        if analysis.protocol.workers > 1:
            cells["elapsed seconds"] = amount(row.elapsed_seconds)
        cells["own seconds"] = amount(row.overhead_seconds)
        cells |= {"trials": amount(row.trials), "distinct architectures": amount(row.distinct)}
        rows.append(cells)
    return table(f"{bench.name}: the mean cost of one run.", rows)


def power(analysis: Analysis) -> ReportTable:
    """Return, for each benchmark, the seeds that three round differences would need."""
    compared, rows = analysis.comparisons, []
    sampled = compared[["method", "rival"]].eq(analysis.random_sampling or "").any(axis=1)
    spreads = compared[~sampled & (compared["deviation"] > 0)].groupby("benchmark")["deviation"]
    medians = spreads.median().to_dict()
    for bench in analysis.benchmarks:
        if deviation := medians.get(bench.name):
            decade = 10.0 ** math.floor(math.log10(deviation))
            sizes = [decade * step for step in (5, 2, 1, 0.5, 0.2) if decade * step <= deviation]
            row: dict[str, Cell | str] = {"benchmark": bench.name}
            row["deviation of paired differences"] = digits(bench)(deviation)
            for name, size in zip(("large", "medium", "small"), sizes, strict=False):
                needed = seeds_needed(
                    size, deviation, tests=analysis.tests, test=analysis.hypotheses.test
                )
                row[f"{name} difference"] = f"{amount(needed)} seeds to find {size:g}"
            rows.append(row)
    return table("Seeds with which this study would find a true difference 4 times in 5.", rows)


def volumes(analysis: Analysis, found: Fronts) -> ReportTable:
    """Return the hypervolumes on one benchmark."""
    bench, rival, by_volume = found.volumes, analysis.reference, analysis.by_volume
    write, rows = digits(bench), _ranked(by_volume.summary, bench)
    versus = {r.method: r for r in _versus(by_volume.comparisons, bench, rival or "")}
    record = analysis.manifest.benchmark(bench.name)
    names = [record.metric.name, *(measure_name(n, record) for n in analysis.protocol.objectives)]
    point = listed(f"{n} {value:.6g}" for n, value in zip(names, found.reference, strict=True))
    whose = "the benchmark's" if found.fixed else "this study's worst, so not comparable elsewhere"
    caption = (
        f"{bench.name}: hypervolume of {SPLITS[bench.split]} {listed(names)}. "
        f"The reference point is {whose}: {point}.{_dagger(rows)}"
    )
    body = []
    for row in rows:
        cells: dict[str, Cell | str] = {"method": row.method}
        cells["mean ± deviation"] = mean_cell(row, write, rows[0].rank)
        cells["95% interval"] = write.interval(row.low, row.high)
        if row.method in versus:
            cells[f"vs {rival}"] = paired_cells(versus[row.method], write)["verdict"]
        body.append(cells)
    return table(caption, body)


def best_runs(bench: BenchmarkScores) -> dict[str, Any]:
    """Return each method's run whose result is best on validation, leading method first."""
    found = {}
    for method in sorted(bench.entries, key=bench.ranks.__getitem__):
        entry = bench.entries[method]
        merit = np.where(entry.failed, np.nan, bench.sign * entry.runs["valid"].to_numpy())
        if not np.isnan(merit).all():
            found[method] = entry.runs.iloc[int(np.nanargmax(merit))]
    return found


def architectures(bench: BenchmarkScores) -> ReportTable:
    """Return each method's best architecture."""
    write = digits(bench)
    rows: list[dict[str, Cell | str]] = [
        {
            "method": method,
            "architecture": Cell(run["architecture"], "code"),
            "seed": str(run["seed"]),
            "validation": write(run["valid"]),
            "test": write(run["test"]),
            "cell": Cell("collapsed", "worse") if run["collapsed"] else NONE,
        }
        for method, run in best_runs(bench).items()
    ]
    return table(f"{bench.name}: each method's best result, chosen on validation.", rows, labels=2)
