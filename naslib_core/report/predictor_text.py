"""A study of predictors in words and tables."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

from naslib_core.analysis import provenance
from naslib_core.analysis.comparisons import family_size
from naslib_core.analysis.predictor_analysis import BASELINE, SCORES, PredictorAnalysis
from naslib_core.benchmark.zero_cost import scores_in
from naslib_core.report import disclosures, setup, terminal
from naslib_core.report.findings import too_few_seeds
from naslib_core.report.tables import MARKS, Cell, ReportTable, mean_cell, paired_cells, table
from naslib_core.report.wording import (
    NONE,
    TEST_NAMES,
    Digits,
    amount,
    counted,
    duration,
    listed,
    seed_text,
    some,
    spaced,
)
from naslib_core.store.manifest import seed_ranges

_WRITE = Digits(3)


def overview(analysis: PredictorAnalysis) -> str:
    """Say in one line how large the study is."""
    runs = analysis.runs
    sizes = listed(f"{size:,}" for size in sorted(set(runs["size"]))) or "no"
    counts = [counted(runs[name].nunique(), name) for name in ("predictor", "benchmark")]
    counts.append(_seeds(analysis.summary["runs"].tolist()))
    return f"{', '.join(counts)}, {sizes} labels; {SCORES[analysis.score]}"


def _seeds(counts: list[int]) -> str:
    most = counted(max(counts, default=0), "seed")
    return f"{min(counts):,} to {most}" if len(set(counts)) > 1 else most


def _rows(analysis: PredictorAnalysis, name: str) -> list[Any]:
    return list(analysis.summary[analysis.summary["benchmark"] == name].itertuples(index=False))


def scores(analysis: PredictorAnalysis, name: str) -> ReportTable:
    """Return one benchmark's correlations, predictors by sizes, the best at the largest first."""
    compared, rows = analysis.comparisons, _rows(analysis, name)
    versus = compared[(compared["benchmark"] == name) & (compared["rival"] == analysis.reference)]
    marks = dict(
        zip(zip(versus["predictor"], versus["size"], strict=True), versus["verdict"], strict=True)
    )
    lines: dict[str, dict[str, Cell | str]] = {
        row.predictor: {"predictor": row.predictor}
        for row in sorted(rows, key=lambda row: (-row.size, row.rank))
    }
    for row in rows:
        cell = mean_cell(row, _WRITE, min(analysis.cells[name, row.size].ranks.values()))
        mark = MARKS.get(marks.get((row.predictor, row.size), ""), "")
        lines[row.predictor][f"{row.size:,} labels"] = Cell(cell.text, cell.tone, mark)
    keys = [f"{mark} {verdict}" for verdict, mark in MARKS.items() if verdict in marks.values()]
    seeds = _seeds([row.runs for row in rows])
    caption = f"{name}: {SCORES[analysis.score]}, mean ± standard deviation over {seeds}."
    caption += f" Against {analysis.reference}: {', '.join(keys)}." * bool(keys)
    caption += " † Failed runs count as the worst score." * any(0 < r.failed < r.runs for r in rows)
    found = table(caption, list(lines.values()))
    header = ["predictor", *dict.fromkeys(f"{row.size:,} labels" for row in rows)]
    places = [list(found.header).index(heading) for heading in header]
    return ReportTable(caption, header, [[row[i] for i in places] for row in found.rows])


def against(analysis: PredictorAnalysis, name: str) -> ReportTable:
    """Return each predictor's paired difference from the reference."""
    compared, reference = analysis.comparisons, analysis.reference
    chosen = (compared["benchmark"] == name) & (compared["rival"] == reference)
    rows: list[Any] = list(compared[chosen & (compared["seeds"] > 0)].itertuples(index=False))
    return table(
        f"{name}: each predictor minus {reference} in {SCORES[analysis.score]}, paired by seed.",
        [
            {"predictor": r.predictor, "labels": f"{r.size:,}", **paired_cells(r, _WRITE)}
            for r in rows
        ],
    )


def costs(analysis: PredictorAnalysis, name: str) -> ReportTable:
    """Return what labels, fitting and one query cost in a mean run."""

    def paid(evaluations: float, seconds: float) -> str:
        clock = f" ({duration(seconds)})" if math.isfinite(seconds) else ""
        return amount(evaluations) + clock if evaluations > 0 else NONE

    return table(
        f"{name}: mean costs in evaluations, with the benchmark's training time in brackets, and "
        "the predictor's own CPU time.",
        [
            {
                "predictor": row.predictor,
                "size": f"{row.size:,}",
                "labels": paid(row.label_evaluations, row.label_seconds),
                "fitting": paid(row.fit_evaluations, row.fit_seconds),
                "one query": paid(row.query_evaluations, row.query_seconds),
                "CPU to fit": duration(row.fit_cpu_seconds),
                "CPU for a query": duration(row.query_cpu_seconds),
            }
            for row in sorted(
                _rows(analysis, name), key=lambda r: analysis.labels.index(r.predictor)
            )
        ],
    )


def findings(analysis: PredictorAnalysis) -> list[str]:
    """Say who leads at each size, and from whom the tests can tell it."""
    lines = []
    for size, ranking in analysis.rankings.items():
        first = min(ranking.ranks.values())
        leaders = [label for label, rank in ranking.ranks.items() if rank == first]
        close = [p for p in ranking.ranks if p not in leaders and not ranking.differ(leaders[0], p)]
        lines.append(
            f"With {size:,} labels, {listed(leaders)} {'have' if leaders[1:] else 'has'} the best "
            f"average rank over {len(ranking.benchmarks)} benchmarks, {first:.2f}."
            + f" The ranks give no evidence of a lead over {some(close)}."
            * bool(close)
        )
    compared = analysis.comparisons
    for (name, size), cell in analysis.cells.items():
        leader = min(cell.ranks, key=cell.ranks.__getitem__)
        if size in analysis.rankings or len(cell.ranks) < 2 or cell.entries[leader].failed.all():
            continue
        own = compared[(compared["benchmark"] == name) & (compared["size"] == size)]
        own = own[own["predictor"] == leader]
        beaten, rest = (own["rival"][(own["verdict"] == "better") == won] for won in (True, False))
        tied = [label for label, rank in cell.ranks.items() if rank == cell.ranks[leader]]
        lines.append(
            f"With {size:,} labels on {name}, {listed(tied)} {'have' if tied[1:] else 'has'} the "
            f"highest mean, {_WRITE(cell.filled(leader).mean())}."
            + f" It is better than {some(beaten)}." * (len(beaten) > 0 and not tied[1:])
            + f" There is no evidence of a lead over {some(rest)}."
            * (len(rest) > 0 and not tied[1:])
        )
    return lines + too_few_seeds(compared, analysis.hypotheses.test)


def alerts(analysis: PredictorAnalysis) -> list[str]:
    """Return what could overturn the findings."""
    manifest, runs, lines = analysis.manifest, analysis.runs, _disclosures(analysis)
    used = [e for key, e in manifest.environments.items() if key in set(runs["environment"])]
    if differing := provenance.differences(used):
        lines.append(f"Runs differ in {some(f'{k} ({listed(v)})' for k, v in differing.items())}.")
    return lines + _left_out(analysis)


def _disclosures(analysis: PredictorAnalysis) -> list[str]:
    """Return what both the findings and a paper's paragraph must admit."""
    manifest, runs, lines = analysis.manifest, analysis.runs, []
    if analysis.missing:
        lines.append(f"The study is unfinished: it lacks {counted(analysis.missing, 'run')}.")
    if failed := runs["predictor"][runs["status"] == "failed"].tolist():
        lines.append(
            f"{counted(len(failed), 'run')} failed, of {some(dict.fromkeys(failed))}. A failed run "
            "counts as the worst score at its size."
        )
    if leaky := [b.name for b in manifest.benchmarks if b.card.searches_on_test]:
        lines.append(f"On {listed(leaky)}, labels and truths come from test data.")
    for record in manifest.predictors:
        own = runs[runs["predictor"] == record.label]
        tuned = {name for part in record.with_inner() for name in part.tuned_on}
        if met := [name for name in own["benchmark"].unique() if name.partition(":")[0] in tuned]:
            lines.append(f"{record.label} was tuned on {listed(met)}, which favours it there.")
        if own["opened_benchmark"].any():
            lines.append(f"{record.label} opened a benchmark, so it may have seen the truths.")
    return lines


def _left_out(analysis: PredictorAnalysis) -> list[str]:
    manifest, absent = analysis.manifest, defaultdict[tuple[str, ...], list[str]](list)
    asked = {(request.predictor, request.benchmark) for request in manifest.requests}
    for label in analysis.labels:
        absent[tuple(b.name for b in manifest.benchmarks if (label, b.name) not in asked)] += [
            label
        ]
    lines = [f"{some(who)} did not run on {some(where)}." for where, who in absent.items() if where]
    if out := [
        p for p in analysis.labels if any(p not in r.ranks for r in analysis.rankings.values())
    ]:
        lines.append(f"Average ranks leave out {some(out)}: not every predictor ran everywhere.")
    if uneven := dict.fromkeys(
        name
        for (name, _), cell in analysis.cells.items()
        if len({entry.seeds.tobytes() for entry in cell.entries.values()}) > 1
    ):
        lines.append(
            f"Predictors ran different seeds on {some(uneven)}. A mean is over the predictor's own "
            "seeds, and a comparison over those that both ran."
        )
    return lines


def paragraph(analysis: PredictorAnalysis) -> str:
    """Describe the study in the words of a paper."""
    manifest, runs, design = analysis.manifest, analysis.runs, analysis.manifest.design
    tests = listed(f"{count:,}" for count in sorted(set(runs["tests"]) - {0}))
    drawn = {
        "uniform": "Both were drawn at random",
        "mutation": "The tests were up to three mutations from the best five of ten random "
        "architectures, and the labels one mutation from a test, as far as there were enough,",
    }
    by_seeds = defaultdict(list)
    for size, own in runs.groupby("size"):
        by_seeds[seed_text(seed_ranges(own["seed"].tolist()))].append(f"{size:,}")
    seeds = [f"{text} with {listed(sizes)} labels" for text, sizes in by_seeds.items()]
    among = f"{design.population_size:,} listed architectures" if design.population else "the space"
    sentences = [
        f"We ran {listed(analysis.labels)} on {listed(b.name for b in manifest.benchmarks)} with "
        f"{setup.library(manifest.environments.values())}, under the seeds {'; '.join(seeds)}.",
        f"For a seed, all predictors got the same labels and ranked the same {tests} other "
        f"architectures. {drawn[design.sampling]} from {among}.",
        f"A label was {'one training' if design.noise == 'run' else 'the mean of all trainings'}. "
        f"We report {SCORES[analysis.score]} with the mean validation result, or with one "
        f"training's where trainings are real. "
        f"The baseline {BASELINE} ranks larger networks higher.",
    ]
    for record in manifest.predictors:
        texts = runs["free_measures"][runs["predictor"] == record.label]
        if read := sorted({spaced(name) for text in texts for name in text.split(",") if name}):
            sentences.append(f"{record.label} read {listed(read)} for free.")
        if tuned := disclosures.by_authors(record.tuned_on, record.tuning_evaluations):
            sentences.append(f"The defaults of {record.label} were tuned {tuned}.")
    for b in manifest.benchmarks:
        ran = {request.predictor for request in manifest.requests if request.benchmark == b.name}
        used = {s for p in manifest.predictors if p.label in ran for s in scores_in(p.needs)}
        recorded = used & {score for side in b.side_tables for score in side.scores}
        sentences += [
            f"On {b.name}, the values of {listed(sorted(names))} were {how}, and charged."
            for how, names in (("recorded ones", recorded), ("computed", used - recorded))
            if names
        ]
    sentences += disclosures.note_sentences(manifest.predictors)
    sentences += _disclosures(analysis)
    if count := family_size(analysis.comparisons):
        focus = analysis.hypotheses.focus
        who = f"{focus} is compared with each rival" if focus else "Predictors are compared"
        sentences.append(
            f"{who} by two-sided {TEST_NAMES[analysis.hypotheses.test]} over "
            f"{counted(count, 'test')}, at the 5% level."
        )
    return " ".join(sentences)


def as_text(analysis: PredictorAnalysis) -> str:
    """Return a table for each benchmark, then the findings."""
    lines = terminal.wrapped(overview(analysis))
    for name in dict.fromkeys(name for name, _ in analysis.cells):
        shown = scores(analysis, name)
        texts = [
            [f"{cell.text}{f' {cell.mark:1}' * bool(i)}" for i, cell in enumerate(row)]
            for row in shown.rows
        ]
        header = [name + "  " * bool(i) for i, name in enumerate(shown.header)]
        aligned = terminal.aligned(list(zip(header, *texts, strict=True)))
        lines += ["", *terminal.wrapped(shown.caption), *map(str.rstrip, aligned)]
    notes = [*findings(analysis), *(f"Note: {alert}" for alert in alerts(analysis))]
    return "\n".join([*lines, "", *(line for note in notes for line in terminal.wrapped(note))])
