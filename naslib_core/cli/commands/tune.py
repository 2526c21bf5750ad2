"""``naslib tune``: choosing a method's settings, with a record for later studies."""

from __future__ import annotations

import shlex
from typing import Annotated, Any

import typer

from naslib_core.cli import options


def tune(
    method: Annotated[
        str,
        typer.Argument(
            metavar="METHOD",
            help="The method to tune. Settings that follow its name, as in tpe:gamma=0.2, stay "
            "fixed.",
        ),
    ],
    benchmarks: options.Benchmarks,
    seeds: options.Seeds,
    out: options.Out,
    configurations: Annotated[
        int,
        typer.Option(
            metavar="N", help="How many configurations to try. The first is the method as given."
        ),
    ] = 20,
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
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    rerun: Annotated[bool, typer.Option("--rerun", help="Run all configurations afresh.")] = False,
    progress: options.Progress = True,
) -> None:
    """Choose a method's settings by random search.

    The ranges, the procedure and the cost go into DIR/tuning.json, which 'naslib compare --tuning'
    takes. Tune on other benchmarks than those that you report on.
    """
    from naslib_core.study.tune import tune as run_tuning

    typed_noise: Any = noise
    tuning = run_tuning(
        method,
        benchmarks,
        seeds=seeds,
        budget=options.budget(evaluations, train_seconds, elapsed_seconds),
        configurations=configurations,
        out=out,
        noise=typed_noise,
        fidelity=fidelity,
        objectives=objectives or (),
        limits=options.limits(limits),
        sources=sources or (),
        source_evaluations=source_evaluations,
        workers=workers,
        jobs=jobs,
        progress=progress,
        rerun=rerun,
        scheduler=scheduler,
    )
    words = ["naslib", "compare", "-m", tuning.record.method, "--tuning", str(tuning.path)]
    typer.echo(f"{tuning}\n\nNext: {shlex.join(words)} -b BENCHMARK ...")
    if failed := tuning.ranking["failed"].sum():
        typer.echo(f"failed: {failed:,} runs, which ranked last; see naslib report", err=True)
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(tune)
