"""What a reader must know before trusting the numbers, and the runs that failed."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from naslib_core.analysis import provenance
from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report import conditions, disclosures
from naslib_core.report.wording import counted, listed, seed_text, some
from naslib_core.store.manifest import seed_ranges

_LONGEST_ERROR = 4000


def alerts(analysis: Analysis) -> list[str]:
    """Return what could overturn the findings, and so stands beside them."""
    manifest, lines = analysis.manifest, disclosures.left_out(analysis)
    if missing := analysis.study.missing():
        lines.append(f"The study is unfinished: it lacks {counted(missing, 'run')}.")
    if leaky := [b.name for b in manifest.benchmarks if b.card.searches_on_test]:
        lines.append(f"The search saw test data on {some(leaky)}, so scores there are optimistic.")
    lines += conditions.leaky_sources(analysis)
    lines += disclosures.opening_sentences(analysis) + disclosures.rule_sentences(analysis)
    lines += [
        f"{tuned.method.label} was tuned on {some(tuned.overlap)}, which favours it there."
        for tuned in analysis.tunings
        if tuned.overlap
    ]
    if differing := provenance.differences(analysis.environments.values()):
        named = some(f"{name} ({listed(values)})" for name, values in differing.items())
        lines.append(f"Runs differ in {named}.")
    totals = analysis.summary.groupby("method", sort=False)[["collapsed", "runs"]].sum()
    lines += [
        f"{method} collapsed to parameter-free ops in {count:,} of {counted(runs, 'run')}."
        for method, count, runs in totals.itertuples()
        if count
    ]
    return lines


def caveats(analysis: Analysis) -> list[str]:
    """Return the lesser caveats. One that several benchmarks share is said once."""
    lines = [*_about_comparisons(analysis), *_about_methods(analysis)]
    notes = defaultdict(list)
    for bench in analysis.benchmarks:
        record, own = bench.record, list(bench.record.card.notes)
        own += [note for side in record.side_tables for note in side.card.notes]
        if bench.split != "test":
            own.append("There are no test values, so scores are of the split that the search saw.")
        if record.kind == "surrogate":
            own.append("Scores are a surrogate's predictions, not results of training.")
        if not record.scores_every_incumbent:
            own.append("Only a run's last incumbent is scored, so its curves start late.")
        for note in dict.fromkeys(own):
            notes[note].append(bench.name)
    grouped = defaultdict(list)
    for note, names in notes.items():
        grouped[tuple(names)].append(note)
    return lines + [f"{listed(names)}: {' '.join(own)}" for names, own in grouped.items()]


def _about_comparisons(analysis: Analysis) -> list[str]:
    lines = []
    if uneven := [
        bench.name
        for bench in analysis.benchmarks
        if len({entry.seeds.tobytes() for entry in bench.entries.values()}) > 1
    ]:
        lines.append(
            f"Methods ran different seeds on {some(uneven)}. A mean is over the method's own "
            "seeds, and a comparison over those that both ran."
        )
    if ranking := analysis.ranking:
        out = [m for m in analysis.methods if m not in ranking.ranks]
        out += [c.name for c in analysis.benchmarks if c.name not in ranking.benchmarks]
        if out:
            lines.append(f"Average ranks leave out {some(out)}: not every method ran everywhere.")
    signs = {bench.name: bench.sign for bench in analysis.benchmarks}
    won = analysis.comparisons.query("verdict == 'better'")
    odd = won[won["difference"] * won["benchmark"].map(signs).astype(float) < 0]
    if len(odd):
        names = zip(odd["method"], odd["rival"], odd["benchmark"], strict=True)
        cases = some(f"{method} against {rival} on {name}" for method, rival, name in names)
        lines.append(f"A method wins most seeds and yet has the worse mean: {cases}.")
    return lines


def _about_methods(analysis: Analysis) -> list[str]:
    runs, manifest, budget = analysis.runs, analysis.manifest, analysis.protocol.budget
    searching = runs[(runs["status"] == "ok") & (runs["method"] != analysis.random_sampling)]
    cases = {
        "stopped by itself with over half of its budget unspent": (
            searching["ended"].isin(["finished", "stalled"])
            & (searching[budget.axis] < budget.limit / 2)
        ),
        "met failed trainings, which were charged and never chosen,": searching["failed_count"] > 0,
        "proposed architectures over a limit, which were not trained,": (
            searching["refused_count"].fillna(0) > 0
        ),
        "paid for trainings that broke a limit": searching["over_limit_count"].fillna(0) > 0,
    }
    lines = []
    for what, rows in cases.items():
        counts = searching["method"][rows].value_counts(sort=False)
        if len(counts):
            lines.append(
                f"{some(map(str, counts.index))} {what} in {counted(counts.sum(), 'run')}."
            )
    if loose := [method.label for method in manifest.methods if not method.replays]:
        lines.append(f"Runs of {some(loose)} cannot be replayed exactly.")
    sharing = {method.label for method in manifest.methods if "trainer" in method.needs}
    if on_tables := dict.fromkeys(
        experiment.method
        for experiment in manifest.experiments
        if experiment.method in sharing and manifest.benchmark(experiment.benchmark).kind != "live"
    ):
        lines.append(
            f"{some(on_tables)} really trained during the search; a table only scored the result. "
            "That work is charged by its multiply-adds, in average recorded trainings."
        )
    used = [record for tuned in analysis.tunings for record in tuned.records]
    lines += [
        f"The attached tuning of {record.method} matches no method's optimizer and settings."
        for record in provenance.tuning_records(manifest)
        if record not in used
    ]
    return lines


@dataclass(frozen=True)
class Failure:
    """The failed runs of one method on one benchmark that ended in one way."""

    benchmark: str
    method: str
    count: int
    seeds: str
    cause: str
    error: str


def failures(analysis: Analysis) -> list[Failure]:
    """Group the failed runs. Each group has its first run's error in full."""
    found = []
    for bench in analysis.benchmarks:
        for method, entry in bench.entries.items():
            if not entry.failed.any():
                continue
            errors = entry.runs["error"][entry.failed].tolist()
            causes = [(error.strip().splitlines() or [""])[-1][:300] for error in errors]
            runs = pd.DataFrame(
                {"seed": entry.seeds[entry.failed], "error": errors, "cause": causes}
            )
            # Messages often hold a value of their run, so runs are grouped by the exception.
            for _, alike in runs.groupby([cause.partition(":")[0] for cause in causes], sort=False):
                seeds, (_, error, cause) = seed_text(seed_ranges(alike["seed"])), alike.iloc[0]
                error = error[-_LONGEST_ERROR:]
                found.append(Failure(bench.name, method, len(alike), seeds, cause, error))
    return found
