"""Choosing a method's settings on named benchmarks, and keeping the record of it."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from naslib_core.benchmark import Budget
from naslib_core.errors import InputError
from naslib_core.registry.method import Method, MethodLike
from naslib_core.registry.variants import open_ranges, range_text
from naslib_core.report.conditions import in_brief
from naslib_core.report.wording import amount, counted, duration
from naslib_core.store.tuning import TuningRecord, write_tuning
from naslib_core.study import arguments
from naslib_core.study.arguments import BenchmarkLike
from naslib_core.study.compare import compare
from naslib_core.study.results import Results

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client

_SHOWN = 10


@dataclass(frozen=True, kw_only=True, repr=False)
class Tuning:
    """What ``tune`` returns. Print it for the ranking and the cost.

    Attributes:
        method: The method with the chosen settings, ready for ``compare``.
        record: What was tried, on which benchmarks, and at what cost.
        ranking: A frame with a row a configuration, best first. It has the label as ``method``, its
            ``mean_rank``, and the number of ``failed`` runs.
        results: The study that was run.
        path: The record's file, or ``None`` without ``out``.
    """

    method: Method
    record: TuningRecord
    ranking: pd.DataFrame
    results: Results
    path: Path | None

    def __str__(self) -> str:
        record = self.record
        costs = [f"{amount(record.evaluations)} evaluations"]
        if record.train_seconds is not None:
            costs.append(f"{amount(record.train_seconds)} train seconds")
        lines = ["mean rank  failed  configuration"]
        for method, rank, failed in self.ranking.head(_SHOWN).to_numpy().tolist():
            lines.append(f"{rank:9.2f}  {failed:6,}  {method}")
        if len(self.ranking) > _SHOWN:
            lines.append(f"{'':19}and {len(self.ranking) - _SHOWN:,} more")
        return "\n".join(
            [
                *lines,
                "",
                f"Chosen: {record.method}",
                f"Cost: {', '.join(costs)}, {duration(record.cpu_seconds)} in the method itself.",
                "The best of many looks better than it is here: report on other benchmarks.",
            ]
        )

    __repr__ = __str__


def tune(
    method: MethodLike,
    benchmarks: BenchmarkLike | Iterable[BenchmarkLike],
    *,
    seeds: int | Iterable[int],
    budget: Budget,
    configurations: int = 20,
    out: str | os.PathLike[str] | None = None,
    noise: Literal["run", "mean"] = "run",
    fidelity: int | None = None,
    objectives: Iterable[str] = (),
    limits: Mapping[str, float | str] | None = None,
    sources: BenchmarkLike | Iterable[BenchmarkLike] = (),
    source_evaluations: int | None = None,
    workers: int = 1,
    jobs: int = 1,
    progress: bool = True,
    rerun: bool = False,
    scheduler: str | Client | None = None,
) -> Tuning:
    """Choose a method's ``tunable`` settings by random search, on validation scores alone.

    The first configuration is the method as given, and settings that were given stay fixed. All are
    run as an ordinary study, and the best mean rank over benchmarks and seeds wins.

    Args:
        method: The method to tune, given as to ``compare``.
        benchmarks: The benchmarks to tune on, given as to ``compare``. Report on others.
        seeds: A number N for the seeds 1..N, or the seeds themselves.
        budget: What each run may spend.
        configurations: How many to try. The same call with more of them extends the study.
        out: The folder for the study and for ``tuning.json``, which ``compare(tuning=...)`` takes.
            ``None`` keeps the study in memory.
        noise: ``"run"`` answers a query with one recorded training, ``"mean"`` with their mean.
        fidelity: The length of the schedule that a search may use. The default is the longest.
        objectives: Further measures to minimise, such as ``"parameters"``. Configurations are
            still ranked by the metric alone.
        limits: The highest value allowed of each measure; see ``compare``.
        sources: Benchmarks of the same space to transfer from; see ``compare``.
        source_evaluations: How many results a run gets from each source; by default 200.
        workers: How many parallel trainers each run simulates.
        jobs: How many runs execute at once. It never changes a result.
        progress: Show a progress bar.
        rerun: Run all configurations afresh.
        scheduler: The address of a Dask scheduler, or a ``distributed.Client``, to run on.

    Returns:
        The chosen method, the ranking of all configurations, and the record of the tuning.

    Raises:
        InputError: If there is nothing to tune, or no run has a validation score.

    Examples:
        >>> tuning = nas.tune(
        ...     "regularized-evolution", "minibench/mnist1d", seeds=3,
        ...     budget=nas.Budget(evaluations=30), configurations=4, progress=False,
        ... )
        >>> tuning.method.name, len(tuning.ranking)
        ('regularized-evolution', 4)
    """
    given = Method.of(method)
    ranges = open_ranges(given.config, given.given)
    if not ranges:
        declared = ", ".join(given.config.tunables())
        why = f"{declared} are all given" if declared else "it declares no setting with tunable()"
        raise InputError(
            f"method {given.label!r} has nothing to tune: {why}. "
            "Tuning varies the tunable settings that are not given"
        )
    count = arguments.whole("configurations", configurations, arguments.MOST_METHODS, least=2)
    chosen_seeds = arguments.seed_list(seeds)
    named = arguments.benchmark_list(benchmarks)
    opened = [arguments.open_benchmark(benchmark) for benchmark in named]
    # A fixed seed, so that the same call finds its runs in the folder again.
    tried = {m.label: m for m in given.variants(count, np.random.default_rng(1))}
    results = compare(
        tried.values(),
        opened,
        seeds=chosen_seeds,
        budget=budget,
        out=out,
        baselines=False,
        noise=noise,
        fidelity=fidelity,
        objectives=objectives,
        limits=limits,
        sources=sources,
        source_evaluations=source_evaluations,
        workers=workers,
        jobs=jobs,
        progress=progress,
        rerun=tried if rerun else (),
        scheduler=scheduler,
    )
    signs = {benchmark.name: 1 if benchmark.metric.maximize else -1 for benchmark in opened}
    runs = results.final()
    runs = runs[runs["method"].isin(tried) & runs["benchmark"].isin(signs)]
    runs = runs[runs["seed"].isin(chosen_seeds)]
    ranking = _ranking(runs, runs["valid"] * runs["benchmark"].map(signs), list(tried))
    best = tried[ranking["method"].iloc[0]]
    # Each run is judged by its incumbent's final training, so tuning owes that one too.
    seconds = runs["train_seconds"] + runs["final_train_seconds"].fillna(0.0)
    record = TuningRecord(
        method=str(best.replace().label),
        optimizer=best.name or best.optimizer.__name__,
        settings=best.settings,
        ranges={name: range_text(mark) for name, mark in ranges.items()},
        procedure=(
            f"The starting settings and {counted(len(tried) - 1, 'random configuration')} were "
            f"each run with {counted(len(chosen_seeds), 'seed')} and a budget of {budget}"
            f"{'' if fidelity is None else f' at fidelity {fidelity}'}"
            f"{in_brief(results._study.manifest.protocol)}, and the best mean rank by the "
            "incumbent's validation score was chosen."
        ),
        benchmarks=tuple(signs),
        fingerprints=tuple(benchmark.fingerprint for benchmark in opened),
        seeds=len(chosen_seeds),
        configurations=len(tried),
        evaluations=runs["evaluations"].sum() + runs["final_evaluations"].sum(),
        train_seconds=None if seconds.isna().any() else seconds.sum(),
        cpu_seconds=runs["overhead_seconds"].sum(),
    )
    path = None if results.path is None else write_tuning(record, results.path)
    return Tuning(method=best, record=record, ranking=ranking, results=results, path=path)


def _ranking(runs: pd.DataFrame, merits: pd.Series[float], labels: list[str]) -> pd.DataFrame:
    """Rank the configurations within each benchmark and seed. Of equals the earlier is first."""
    failed = ~np.isfinite(merits)
    if failed.all():
        errors = runs["error"].dropna()
        cause = errors.iloc[0].strip().splitlines()[-1] if len(errors) else "no validation score"
        raise InputError(f"no configuration can be chosen, since every run failed: {cause}")
    by_seed = merits.mask(failed, -math.inf).groupby([runs["benchmark"], runs["seed"]])
    scored = runs[["method"]].assign(mean_rank=by_seed.rank(ascending=False), failed=failed)
    ranking = scored.groupby("method").agg({"mean_rank": "mean", "failed": "sum"}).loc[labels]
    return ranking.sort_values("mean_rank", kind="stable").reset_index()
