"""The set-up: as a paragraph for a paper, as tables, and as references."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report import conditions, disclosures
from naslib_core.report.tables import Cell, ReportTable, table
from naslib_core.report.wording import (
    NONE,
    TEST_NAMES,
    counted,
    duration,
    listed,
    metric_name,
    noise,
    schedule,
    seed_text,
    spaced,
)
from naslib_core.store.manifest import BenchmarkRecord, Environment, MethodRecord

_PRACTICES = """@article{lindauer2020best,
  title = {Best Practices for Scientific Research on Neural Architecture Search},
  author = {Lindauer, Marius and Hutter, Frank},
  journal = {Journal of Machine Learning Research},
  volume = {21},
  year = {2020},
}"""
_ENTRY = re.compile(r"^\s*@\w+\s*\{\s*([\w:./+-]+)\s*,", re.MULTILINE)


def _entries(bibtex: str) -> dict[str, str]:
    found = list(_ENTRY.finditer(bibtex))
    ends = [*(match.start() for match in found[1:]), len(bibtex)]
    return {m[1]: bibtex[m.start() : end].strip() for m, end in zip(found, ends, strict=False)}


def _bibtex(method: MethodRecord) -> str:
    return "\n".join(part.bibtex for part in method.with_inner())


def references(analysis: Analysis) -> str:
    """Return BibTeX for the methods, the benchmarks and the practices, each key once."""
    return bibliography(analysis.manifest.methods, analysis.manifest.benchmarks)


def bibliography(methods: Sequence[MethodRecord], benchmarks: Sequence[BenchmarkRecord]) -> str:
    """Return BibTeX for these and for the practices."""
    texts = [*map(_bibtex, methods), *(b.card.bibtex for b in benchmarks)]
    texts += [card.bibtex for b in benchmarks for card in conditions.further_cards(b)]
    return "\n\n".join(_entries("\n".join([*texts, _PRACTICES])).values()) + "\n"


def library(environments: Iterable[Environment]) -> str:
    """Name the library, with each version that a study was run with."""
    versions = {environment.libraries.get("naslib-core", "") for environment in environments}
    return f"naslib-core {listed(sorted(versions - {''}))}".strip()


def paragraph(
    analysis: Analysis,
    escape: Callable[[str], str] = str,
    cite: Callable[[Sequence[str]], str] = lambda keys: "",
) -> str:
    """Describe the experiment in the words of a paper."""
    manifest, protocol = analysis.manifest, analysis.protocol
    cited: set[str] = set()

    def named(name: str, bibtex: str) -> str:
        keys = [key for key in _entries(bibtex) if key not in cited]
        cited.update(keys)
        return escape(name) + (cite(keys) if keys else "")

    methods = listed(named(method.label, _bibtex(method)) for method in manifest.methods)
    benchmarks = listed(named(b.name, b.card.bibtex) for b in manifest.benchmarks)
    sides = {side.name: side.card for b in manifest.benchmarks for side in b.side_tables}
    if sides:
        names = listed(named(name, card.bibtex) for name, card in sides.items())
        benchmarks += f", joined with {names},"
    version = library(manifest.environments.values())
    opening = (
        f"We ran {methods} on {benchmarks} with {escape(version)}, under one protocol after "
        f"{named('Lindauer and Hutter', _PRACTICES)}."
    )
    workers = f" on {protocol.workers} simulated workers" if protocol.workers > 1 else ""
    sentences = [f"Each run had a budget of {protocol.budget}{workers}; repeats were charged."]
    sentences += conditions.source_sentences(analysis) + conditions.limit_sentences(analysis)
    sentences += disclosures.rule_sentences(analysis)
    seeds = {p.method: seed_text(p.seed_ranges) for p in manifest.experiments}
    if len({experiment.seed_ranges for experiment in manifest.experiments}) == 1:
        sentences.append(f"Every method ran the seeds {next(iter(seeds.values()))}.")
    else:
        counts = [len(experiment.seeds) for experiment in manifest.experiments]
        sentences.append(f"Methods ran different seeds, {min(counts)} to {max(counts)} of them.")
    if missing := analysis.study.missing():
        sentences.append(f"The study is unfinished: it lacks {counted(missing, 'run')} of those.")
    scored = analysis.benchmarks
    sentences += _for_each(
        "Trainings went up to {}",
        {c.name: schedule(c) for c in scored if c.record.final_fidelity > 1},
        len(scored),
    )
    sentences += disclosures.fidelity_sentences(analysis)
    sentences += conditions.score_sentences(analysis)
    sentences += disclosures.measure_sentences(analysis)
    sentences += disclosures.note_sentences(manifest.methods)
    sentences += _for_each("Training noise: {}", {c.name: noise(c) for c in scored})
    sentences += _for_each("We report the incumbent's {}", {c.name: metric_name(c) for c in scored})
    if leaky := [b.name for b in manifest.benchmarks if b.card.searches_on_test]:
        sentences.append(f"On {listed(leaky)} the search saw test data.")
    sentences += disclosures.opening_sentences(analysis)
    if protocol.objectives:
        costs = listed(map(spaced, protocol.objectives))
        sentences.append(
            f"Methods also minimised {costs}; a trial that lacked one was on no front."
        )
    sentences += disclosures.tuning_sentences(analysis)
    sentences += disclosures.origin_sentences(analysis)
    sentences += test_sentences(analysis)
    if failed := int(analysis.summary["failed"].sum()):
        sentences.append(
            f"Of {counted(len(analysis.runs), 'run')}, {failed:,} failed; a failed run ranks last "
            "and counts as the worst score on its benchmark."
        )
    if machines := dict.fromkeys(
        f"{listed([e.cpu, *dict.fromkeys(e.gpus)], 'with')} (Python {e.python})"
        for e in analysis.environments.values()
    ):
        sentences.append(f"The study ran on {listed(machines)}.")
    return " ".join([opening, *map(escape, sentences)])


def test_sentences(analysis: Analysis) -> list[str]:
    """Say what was tested, how, and what the intervals are."""
    if not analysis.tests:
        return []
    asked = analysis.hypotheses
    who = f"{asked.focus} is compared with each rival" if asked.focus else "Methods are compared"
    of = ", and is of the median difference without ties" * (asked.test == "sign")
    sentences = [
        f"{who} at the final budget by two-sided {TEST_NAMES[asked.test]} over "
        f"{counted(analysis.tests, 'test')}, at the 5% level.",
        f"An interval beside a verdict has the same correction{of}; the others are 95% "
        "studentised bootstrap intervals over seeds.",
    ]
    if analysis.protocol.objectives:
        sentences.append("Hypervolumes and scores are each tested so, as separate families.")
    if asked.margins:
        sizes = {name: f"{size:g}" for name, size in asked.margins.items()}
        unnamed = {b.name: "no margin" for b in analysis.benchmarks if b.name not in sizes}
        frame = "Methods count as equivalent if that interval lies within a margin: {}"
        sentences += _for_each(frame, sizes | unnamed)
    return sentences


def _for_each(frame: str, facts: Mapping[str, str], of: int = 0) -> list[str]:
    """Say a fact about benchmarks, naming them only if it differs or they are few ``of`` all."""
    alike = defaultdict(list)
    for name, fact in facts.items():
        alike[fact].append(name)
    parts = [f"{fact} on {listed(names)}" for fact, names in alike.items()]
    return (
        [frame.format("; ".join(parts if len(alike) > 1 or len(facts) < of else alike)) + "."]
        if alike
        else []
    )


def _settings(settings: Mapping[str, Any]) -> str:
    words = (f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in settings.items())
    return ", ".join(words) or NONE


def benchmark_row(record: BenchmarkRecord, longest: str = NONE) -> dict[str, Cell | str]:
    """Describe a benchmark, with the longest schedule that the study could use."""
    return {
        "benchmark": record.name,
        "kind": ", ".join(filter(None, [record.kind, record.card.edition])),
        "architectures": NONE if record.size is None else f"{record.size:,}",
        "longest schedule": longest,
        "noise": record.noise,
        "source": "; ".join(filter(None, [record.card.source, record.card.licence])) or NONE,
        "fingerprint": Cell(record.fingerprint, "hash"),
    }


def method_row(record: MethodRecord, seeds: str = NONE) -> dict[str, Cell | str]:
    """Describe a method or a predictor, with the seeds that it ran."""
    return {
        record.kind: record.label,
        "settings": _settings(record.settings),
        "seeds": seeds,
        "from": f"{record.distribution} {record.version}" if record.distribution else "no package",
        "class": Cell(record.reference, "code"),
        "revision": NONE if record.revision is None else str(record.revision),
        "source hash": Cell(record.source_hash, "hash") if record.source_hash else NONE,
        "run afresh": counted(record.generation, "time") if record.generation else NONE,
    }


def setup_tables(analysis: Analysis) -> list[ReportTable]:
    """Return the benchmarks, the methods, the environments and the calls that made the study."""
    manifest = analysis.manifest
    benchmarks = [benchmark_row(bench.record, schedule(bench)) for bench in analysis.benchmarks]
    methods = []
    for method in manifest.methods:
        own = (each for each in manifest.experiments if each.method == method.label)
        seeds = "; ".join(dict.fromkeys(seed_text(each.seed_ranges) for each in own))
        methods.append(method_row(method, seeds))
    calls: list[dict[str, Cell | str]] = [
        {
            "started": call.started,
            "executor": f"{call.executor}, {counted(call.jobs, 'job')}",
            "time limit": NONE if call.time_limit is None else duration(call.time_limit),
            "git commit": f"{call.git_commit or NONE}{', with changes' * call.git_dirty}",
        }
        for call in manifest.invocations
    ]
    tables = {
        "Benchmarks": benchmarks,
        "Side tables and sources": _further(analysis),
        "Methods": methods,
        "What each method used": _used(analysis),
        "Environments": environment_rows(analysis.environments, analysis.runs),
        "Calls": calls,
    }
    return [table(name, rows, labels=9) for name, rows in tables.items() if rows]


def _further(analysis: Analysis) -> list[dict[str, Cell | str]]:
    rows: list[dict[str, Cell | str]] = []
    for b in analysis.manifest.benchmarks:
        for role, each in (("side table", b.side_tables), ("source", b.sources)):
            rows += [
                {
                    "benchmark": b.name,
                    "role": role,
                    "name": part.name,
                    "from": "; ".join(filter(None, [part.card.source, part.card.licence])) or NONE,
                    "fingerprint": Cell(part.fingerprint, "hash"),
                }
                for part in each
            ]
    return rows


def environment_rows(
    environments: Mapping[str, Environment], runs: pd.DataFrame
) -> list[dict[str, Cell | str]]:
    """Describe the environments that some of the runs met."""
    used = runs["environment"].value_counts().to_dict()
    return [
        {
            "runs": f"{used[key]:,}",
            "hardware": listed([f"{e.cpu}, {counted(e.cores, 'core')}", *e.gpus]),
            "threads": str(e.threads),
            "system": f"{e.os}, Python {e.python}",
            "libraries": ", ".join(f"{k} {v}" for k, v in (e.libraries | e.plugins).items()),
        }
        for key, e in environments.items()
        if key in used
    ]


def _used(analysis: Analysis) -> list[dict[str, Cell | str]]:
    rows: list[dict[str, Cell | str]] = []
    for tuned in analysis.tunings:
        label = tuned.method.label
        if access := analysis.access.get(label):
            trials = [
                disclosures.fidelity_text(used.trials[label])
                + f" on {listed(used.benchmarks, most=2)}" * (len(analysis.fidelities) > 1)
                for used in analysis.fidelities
                if label in used.trials
            ]
            measures = [*map(spaced, access.measures), *["not recorded"] * (not access.recorded)]
            declared = disclosures.by_authors(tuned.by_authors, tuned.authors_evaluations)
            rows.append(
                {
                    "method": label,
                    "fidelities in a mean run": "; ".join(trials) or NONE,
                    "free measures": ", ".join(measures) or "none",
                    "defaults tuned": declared or NONE,
                }
            )
    return rows
