"""``naslib compare`` and ``naslib run``: a study from flags, or from a file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from naslib_core.cli import options

if TYPE_CHECKING:
    from naslib_core.study.results import Results


def compare(
    methods: options.Methods,
    benchmarks: options.Benchmarks,
    seeds: options.Seeds,
    out: options.Out,
    evaluations: options.Evaluations = None,
    train_seconds: options.TrainSeconds = None,
    elapsed_seconds: options.ElapsedSeconds = None,
    fidelity: options.Fidelity = None,
    noise: options.Noise = "run",
    objectives: options.Objectives = None,
    limits: options.Limits = None,
    sources: options.Sources = None,
    source_evaluations: options.SourceEvaluations = None,
    workers: options.Workers = 1,
    baselines: Annotated[bool, typer.Option(help="Add random sampling and random search.")] = True,
    skip_unmet: Annotated[
        bool,
        typer.Option(
            "--skip-unmet",
            help="Leave a method out on benchmarks that lack what it needs, and do not refuse.",
        ),
    ] = False,
    tuning: options.TuningFiles = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    threads: Annotated[
        int,
        typer.Option(metavar="N", help="How many threads numerical libraries may use in each run."),
    ] = 1,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            help="Stop a run after so many seconds of real time, and count it as failed.",
        ),
    ] = None,
    rerun: options.Rerun = None,
    retry_failed: options.RetryFailed = False,
    report: options.Report = True,
    progress: options.Progress = True,
) -> None:
    """Compare methods on benchmarks.

    Repeat the command to finish the study, or to extend it by seeds, methods or benchmarks. This
    example needs no download:

    naslib compare -m tpe -b minibench/mnist1d --seeds 10 --evaluations 50 --out runs/first
    """
    from naslib_core.study.compare import compare as run_study

    typed_noise: Any = noise
    results = run_study(
        methods,
        benchmarks,
        seeds=seeds,
        budget=options.budget(evaluations, train_seconds, elapsed_seconds),
        out=out,
        baselines=baselines,
        noise=typed_noise,
        fidelity=fidelity,
        objectives=objectives or (),
        limits=options.limits(limits),
        sources=sources or (),
        source_evaluations=source_evaluations,
        workers=workers,
        jobs=jobs,
        progress=progress,
        rerun=rerun or (),
        retry_failed=retry_failed,
        skip_unmet=skip_unmet,
        tuning=tuning or (),
        scheduler=scheduler,
        threads=threads,
        time_limit=time_limit,
    )
    _show(results, report)


def run(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The study's folder, in place of the one that the file names."
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="How many runs execute at once, in place of the file's number."
        ),
    ] = None,
    scheduler: options.Scheduler = None,
    rerun: options.Rerun = None,
    retry_failed: options.RetryFailed = False,
    report: options.Report = True,
    progress: options.Progress = True,
) -> None:
    """Run the study that a TOML file describes."""
    from naslib_core.study.study_file import run_study_file

    results = run_study_file(
        study,
        out=out,
        jobs=jobs,
        scheduler=scheduler,
        rerun=rerun or (),
        retry_failed=retry_failed,
        progress=progress,
    )
    _show(results, report)


def _show(results: Results, report: bool) -> None:
    typer.echo(str(results))
    if report:
        typer.echo(f"\nReport: {results.report()}")
    runs = results.final()
    failed = runs[runs["status"] == "failed"]
    for (benchmark, method), group in failed.groupby(["benchmark", "method"], sort=False):
        seed, error = group.iloc[0][["seed", "error"]]
        cause = error.strip().splitlines()[-1]
        typer.echo(
            f"failed: {len(group)} runs of {method} on {benchmark}; seed {seed}: {cause}", err=True
        )
    if len(failed):
        typer.echo(
            "The full errors are in the report, and in nas.load(DIR).final(). "
            "Failed runs count as done; --retry-failed makes them again.",
            err=True,
        )
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    """Add the commands."""
    app.command()(compare)
    app.command()(run)
