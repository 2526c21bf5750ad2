"""What each method really used: fidelities, free measures, and benchmarks that it opened."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from naslib_core.store.frames import StudyReader


@dataclass(frozen=True)
class Fidelities:
    """The mean number of trials a run at each fidelity, by method, on benchmarks of one ladder."""

    benchmarks: tuple[str, ...]
    trials: Mapping[str, Mapping[int, float]]


def fidelities(study: StudyReader) -> list[Fidelities]:
    """Count the stored trials, wherever a benchmark has more than one epoch."""
    ladders = defaultdict(list)
    for record in study.manifest.benchmarks:
        if record.final_fidelity > 1:
            ladders[record.fidelities, record.final_fidelity].append(record.name)
    found = []
    for names in ladders.values():
        runs, trials = Counter[str](), defaultdict[str, Counter[int]](Counter)
        for experiment in study.experiments():
            if experiment.benchmark in names:
                count, by_fidelity = study.fidelity_counts(experiment)
                runs[experiment.method] += count
                trials[experiment.method].update(by_fidelity)
        means = {m: {f: n / runs[m] for f, n in sorted(trials[m].items())} for m in +runs}
        found += [Fidelities(tuple(names), means)] if means else []
    return found


@dataclass(frozen=True, kw_only=True)
class Access:
    """What one method read without paying.

    ``opened`` counts the runs in which it opened a benchmark, which holds test values.
    ``recorded`` is false if some run is from a release that kept neither.
    """

    measures: tuple[str, ...]
    opened: int
    recorded: bool
    read_sources: bool


def access(runs: pd.DataFrame) -> dict[str, Access]:
    """Return each method's access, from a frame with a row a run."""
    found = {}
    for method, own in runs.groupby("method", sort=False):
        texts = own["free_measures"].dropna().unique()
        found[str(method)] = Access(
            measures=tuple(sorted({name for text in texts for name in text.split(",") if name})),
            opened=int(own["opened_benchmark"].dropna().sum()),
            recorded=bool(own["opened_benchmark"].notna().all()),
            read_sources=bool(own["read_sources"].dropna().any()),
        )
    return found


def with_sources(costs: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """Put the phase ``sources`` before each experiment's costs: what it was given, unbudgeted."""
    names = {"source_evaluations": "evaluations", "source_train_seconds": "train_seconds"}
    keys = ["benchmark", "method"]
    given = runs.groupby(keys, sort=False)[list(names)].mean().rename(columns=names).reset_index()
    given = given.assign(phase="sources", elapsed_seconds=0.0, overhead_seconds=0.0)
    both = pd.concat([given, costs], ignore_index=True)[costs.columns]
    order = both.groupby(keys, sort=False).ngroup().argsort(kind="stable")
    return both.iloc[order].reset_index(drop=True)
