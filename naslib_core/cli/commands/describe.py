"""``naslib describe``: the properties of a benchmark or a space."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer


def describe(
    benchmark: Annotated[
        list[str],
        typer.Argument(
            metavar="BENCHMARK...",
            help="A name, a table file or a space. Several, a pattern or a suite give a row each.",
        ),
    ],
    architecture: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Look up and draw this one, in the space's notation."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the plot: .png, .pdf or .svg.")
    ] = None,
    drawing: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write a drawing of the architecture, by default the best: .png, .pdf or .svg.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed of the random samples.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what a benchmark or a space is like.

    It gives the size, the scores, the difficulty, the noise and the local optima, as far as they
    are known without training.
    """
    from naslib_core.errors import InputError
    from naslib_core.registry.suites import expand_benchmarks
    from naslib_core.study.describe import Description, describe, picture_path, write_picture
    from naslib_core.study.survey import survey

    names: list[str] = expand_benchmarks(benchmark)
    if len(benchmark) > 1 or names != benchmark:
        if architecture is not None or plot or drawing:
            raise InputError("--architecture, --plot and --drawing are for one benchmark's name")
        found = [describe(name, seed=seed) for name in names]
        objects = ",\n".join(description.to_json() for description in found)
        typer.echo(f"[{objects}]" if as_json else survey(found))
        return
    wanted = ((plot, Description.figure), (drawing, Description.drawing))
    pictures = [(picture_path(path), make) for path, make in wanted if path is not None]
    description = describe(names[0], architecture=architecture, seed=seed)
    typer.echo(description.to_json() if as_json else description)
    for path, make in pictures:
        write_picture(make(description), path)
        typer.echo(f"wrote {path}", err=True)
    if not pictures and not as_json:
        typer.echo("\nFor pictures, add --plot FILE.png or --drawing FILE.png.", err=True)


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(describe)
