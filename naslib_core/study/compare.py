"""Running a study."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from naslib_core.benchmark import Budget
from naslib_core.errors import InputError, quoted
from naslib_core.harness.plan import Plan
from naslib_core.harness.run_study import run_study
from naslib_core.harness.testbed import Testbed
from naslib_core.registry.method import Method, MethodLike
from naslib_core.store.frames import StoredStudy
from naslib_core.store.study_store import StudyStore
from naslib_core.store.tuning import read_tuning
from naslib_core.study import arguments
from naslib_core.study.arguments import BenchmarkLike
from naslib_core.study.results import Results

if TYPE_CHECKING:
    from distributed import Client

BASELINES = ("random-sampling", "random-search")
TRANSFER_BASELINE = "sources-best"


def compare(
    methods: MethodLike | Iterable[MethodLike],
    benchmarks: BenchmarkLike | Iterable[BenchmarkLike],
    *,
    seeds: int | Iterable[int],
    budget: Budget,
    out: str | os.PathLike[str] | None = None,
    baselines: bool = True,
    noise: Literal["run", "mean"] = "run",
    fidelity: int | None = None,
    objectives: Iterable[str] = (),
    limits: Mapping[str, float | str] | None = None,
    sources: BenchmarkLike | Iterable[BenchmarkLike] = (),
    source_evaluations: int | None = None,
    workers: int = 1,
    jobs: int = 1,
    progress: bool = True,
    rerun: Iterable[str] = (),
    retry_failed: bool = False,
    skip_unmet: bool = False,
    tuning: Iterable[str | os.PathLike[str]] = (),
    scheduler: str | Client | None = None,
    threads: int = 1,
    time_limit: float | None = None,
) -> Results:
    """Run every method on every benchmark with every seed, under one protocol.

    The same call again makes only the runs that ``out`` lacks, and more seeds, methods or
    benchmarks extend the study. The results are those of the whole folder.

    Args:
        methods: Registered names with settings, ``Optimizer`` classes, functions of
            ``(problem, evaluate)``, or ``Method`` objects.
        benchmarks: Registered names, patterns such as ``"transnas-*/*"``, suites, paths of table
            files, or ``Benchmark`` objects.
        seeds: A number N for the seeds 1..N, or the seeds themselves.
        budget: What each run may spend.
        out: The study's folder. ``None`` keeps the study in memory.
        baselines: Add ``random-sampling`` and ``random-search``, and with sources ``sources-best``.
        noise: ``"run"`` answers a query with one recorded training, ``"mean"`` with their mean.
        fidelity: The length of the schedule that a search may use. The default is the longest.
        objectives: Further measures to minimise, such as ``"parameters"``.
        limits: The highest value allowed of each measure, as in ``{"latency/raspi4": 0.01}``.
            ``"q25"`` is the lower quartile of each benchmark's space.
        sources: Tables or surrogates of the same space. Every method gets the same sample of their
            validation results, as ``problem.sources``. A benchmark is never its own source.
        source_evaluations: How many results a run gets from each source; by default 200.
        workers: How many parallel trainers each run simulates. It is part of the protocol.
        jobs: How many runs execute at once. It never changes a result.
        progress: Show a progress bar.
        rerun: Labels of methods to run afresh. Their old runs are set aside.
        retry_failed: Make the failed runs again. A live run goes on from its last training.
        skip_unmet: Leave a method out on benchmarks that lack what it needs, and do not refuse.
        tuning: Files that ``tune`` wrote. The study keeps them, and its report quotes them.
        scheduler: The address of a Dask scheduler, or a ``distributed.Client``, to run on.
        threads: The threads that numerical libraries may use in each run.
        time_limit: Seconds of real time after which a run is stopped, and counts as failed.

    Returns:
        The results. Print them for a table, or call their ``report``.

    Raises:
        InputError: Before any run starts and before anything on disk changes.

    Examples:
        >>> results = nas.compare(
        ...     ["local-search", "regularized-evolution"], "minibench/mnist1d",
        ...     seeds=5, budget=nas.Budget(evaluations=30), out="runs/first", progress=False,
        ... )
        >>> results.summary()["method"].tolist()
        ['local-search', 'regularized-evolution', 'random-sampling', 'random-search']
    """
    protocol = arguments.protocol(budget, noise, fidelity, objectives, workers, limits)
    protocol, opened = arguments.with_sources(protocol, sources, source_evaluations)
    chosen_seeds = arguments.seed_list(seeds)
    jobs = arguments.whole("jobs", jobs, arguments.MOST_JOBS)
    threads = arguments.whole("threads", threads, arguments.MOST_JOBS)
    if time_limit is not None and not (
        isinstance(time_limit, int | float) and 0 < time_limit < 1e8
    ):
        raise InputError(f"time_limit={quoted(time_limit)} must be seconds, above 0 and below 1e8")
    out = arguments.folder(out)
    given = arguments.listed("methods", methods, arguments.MOST_METHODS)
    rivals = [Method.of(method) for method in given]
    if arguments.switch("baselines", baselines):
        rivals += _missing_baselines(rivals, [*BASELINES, *[TRANSFER_BASELINE] * bool(opened)])
    named = arguments.benchmark_list(benchmarks)
    if not rivals or not named:
        raise InputError("a study needs at least one method and one benchmark; see: naslib list")
    files = arguments.listed("tuning", () if tuning is None else tuning, arguments.MOST_METHODS)
    records = [read_tuning(file).model_dump(mode="json") for file in files]
    plan = Plan(
        protocol,
        rivals,
        [
            Testbed(arguments.open_benchmark(b), protocol, opened, by_name=isinstance(b, str))
            for b in named
        ],
        chosen_seeds,
        rerun=arguments.listed("rerun", () if rerun is None else rerun, arguments.MOST_METHODS),
        retry_failed=arguments.switch("retry_failed", retry_failed),
        skip_unmet=arguments.switch("skip_unmet", skip_unmet),
        attachments={"tuning": records} if records else None,
    )
    store = StudyStore(out)
    run_study(
        plan,
        store,
        jobs=jobs,
        scheduler=scheduler,
        threads=threads,
        time_limit=time_limit,
        progress=progress,
    )
    return Results(StoredStudy(store))


def _missing_baselines(rivals: Sequence[Method], names: Sequence[str]) -> list[Method]:
    labelled = {method.label: method for method in rivals}
    missing = []
    for baseline in map(Method, names):
        if baseline.label not in labelled:
            missing.append(baseline)
        elif labelled[baseline.label].optimizer is not baseline.optimizer:
            raise InputError(f"the label {baseline.label!r} is a baseline's; choose another")
    return missing
