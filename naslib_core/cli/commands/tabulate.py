"""``naslib tabulate``: turn a live benchmark into a table."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from naslib_core.cli import options


def tabulate(
    benchmark: Annotated[
        str, typer.Argument(metavar="BENCHMARK", help="A live benchmark, with any settings.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The table to write. Its name ends in .arrow.")
    ],
    seeds: Annotated[
        int, typer.Option(metavar="N", help="How often to train each architecture.")
    ] = 3,
    sample: Annotated[
        int | None,
        typer.Option(metavar="N", help="Train only this many architectures, drawn at random."),
    ] = None,
    fidelity: Annotated[
        int | None, typer.Option(metavar="EPOCHS", help="Record only the schedule of this length.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The table's name in reports.")] = None,
    jobs: Annotated[int, typer.Option(metavar="N", help="How many trainings run at once.")] = 1,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a live benchmark's architectures into a table.

    The same command again does only what is missing, also with more seeds or a larger sample.
    """
    from naslib_core.study.tabulate import tabulate

    table = tabulate(
        benchmark,
        out,
        seeds=seeds,
        sample=sample,
        fidelity=fidelity,
        name=name,
        jobs=jobs,
        scheduler=scheduler,
    )
    typer.echo(f"wrote {out}: {table.name}, {table.space.size:,} architectures x {seeds} seeds")


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("tabulate")(tabulate)
