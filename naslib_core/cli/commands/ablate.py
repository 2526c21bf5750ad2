"""``naslib ablate``: what each part of a method, or of a pipeline, contributes."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from naslib_core.cli import options
from naslib_core.errors import InputError, quoted


def ablate(
    method: Annotated[
        str,
        typer.Argument(
            metavar="METHOD",
            help="A name from 'naslib list methods', with any settings, as in tpe:gamma=0.2.",
        ),
    ],
    benchmarks: options.Benchmarks,
    seeds: options.Seeds,
    out: options.Out,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="METHOD",
            help="The same method with other settings. They are changed one at a time.",
        ),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="Leave the method alone and change a setting of the benchmarks, as in epochs=8."
            " Repeatable.",
        ),
    ] = None,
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
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    rerun: Annotated[bool, typer.Option("--rerun", help="Run all variants afresh.")] = False,
    tuning: options.TuningFiles = None,
    margin: options.Margins = None,
    test: options.TestName = "sign-flip",
    report: options.Report = True,
    progress: options.Progress = True,
) -> None:
    """Measure what each part of a method contributes.

    Each of the method's components is switched off in turn, unless --to or --vary names other
    changes. The effects are printed, and written to DIR/ablation.csv.
    """
    from naslib_core.study.ablate import ablate as run_ablation

    typed_noise: Any = noise
    typed_test: Any = test
    sizes = options.margins(margin)
    ablation = run_ablation(
        method,
        benchmarks,
        seeds=seeds,
        budget=options.budget(evaluations, train_seconds, elapsed_seconds),
        to=to,
        vary=_values(vary) if vary else None,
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
        rerun=rerun,
        scheduler=scheduler,
        tuning=tuning or (),
        margin=sizes,
        test=typed_test,
    )
    typer.echo(f"{ablation}\n\nPlot: {out / 'ablation.png'}")
    if report:
        typer.echo(f"Report: {ablation.results.report(margin=sizes, test=typed_test)}")
    errors = ablation.results.final()["error"].dropna()
    if len(errors):
        cause = errors.iloc[0].strip().splitlines()[-1]
        typer.echo(f"failed: {len(errors):,} runs; the first: {cause}", err=True)
        raise typer.Exit(1)


def _values(pairs: list[str]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        key, _, value = (part.strip() for part in pair.partition("="))
        if not (key and value) or "," in value:
            raise InputError(
                f"cannot read --vary {quoted(pair)}; write KEY=VALUE, and repeat it for each value"
            )
        values.setdefault(key, []).append(value)
    return values


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(ablate)
