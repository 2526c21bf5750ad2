"""``naslib compare-predictors``: a study of predictors."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from naslib_core.cli import options


def compare_predictors(
    predictors: Annotated[
        list[str],
        typer.Option(
            "--predictor",
            "-p",
            metavar="NAME",
            help="A name from 'naslib list predictors', with any settings, as in graf:trees=50. "
            "Repeatable.",
        ),
    ],
    benchmarks: options.Benchmarks,
    sizes: Annotated[
        list[int],
        typer.Option(
            "--size",
            metavar="N",
            help="How many trained architectures a predictor learns from. Repeatable.",
        ),
    ],
    seeds: options.Seeds,
    out: options.Out,
    sampling: Annotated[
        str,
        typer.Option(
            metavar="uniform|mutation",
            help="Draw architectures at random (uniform), or as the near relatives that a search"
            " must rank (mutation).",
        ),
    ] = "uniform",
    test_size: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="How many architectures each predictor ranks. The default is up to 1,000.",
        ),
    ] = None,
    noise: options.Noise = "run",
    skip_unmet: Annotated[
        bool,
        typer.Option(
            "--skip-unmet",
            help="Leave out the runs whose needs or size a benchmark cannot meet, and do not "
            "refuse.",
        ),
    ] = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    rerun: options.Rerun = None,
    retry_failed: options.RetryFailed = False,
    report: options.Report = True,
    progress: options.Progress = True,
) -> None:
    """Compare performance predictors on benchmarks.

    Repeat the command to finish or extend the study.
    """
    from naslib_core.study.predictors.compare import compare_predictors as run_study

    typed: Any = {"sampling": sampling, "noise": noise}
    results = run_study(
        predictors,
        benchmarks,
        sizes=sizes,
        seeds=seeds,
        out=out,
        test_size=test_size,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
        rerun=rerun or (),
        retry_failed=retry_failed,
        skip_unmet=skip_unmet,
        **typed,
    )
    typer.echo(str(results))
    if report:
        typer.echo(f"\nReport: {results.report()}")
    failed = results.scores().query("status == 'failed'")
    for (benchmark, label), own in failed.groupby(["benchmark", "predictor"], sort=False):
        cause = own["error"].iloc[0].strip().splitlines()[-1]
        typer.echo(f"failed: {len(own)} runs of {label} on {benchmark}: {cause}", err=True)
    if len(failed):
        typer.echo("Failed runs count as done; --retry-failed makes them again.", err=True)
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("compare-predictors")(compare_predictors)
