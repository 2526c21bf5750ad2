"""``naslib verify`` and ``naslib bundle``: letting others check a study."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from naslib_core.cli import options


def verify(
    folder: options.Folder,
    sample: Annotated[
        int, typer.Option(metavar="N", help="Runs to replay of each method on each benchmark.")
    ] = 3,
    every: Annotated[bool, typer.Option("--all", help="Replay every run.")] = False,
    stored_code: Annotated[
        bool,
        typer.Option(
            help="Replay methods that no package holds, by running the source stored in the study."
        ),
    ] = True,
    progress: options.Progress = True,
) -> None:
    """Replay runs of a study, and compare them with what is stored."""
    from naslib_core.study.verify import verify as replay

    found = replay(
        folder, sample=None if every else sample, stored_code=stored_code, progress=progress
    )
    typer.echo(str(found))
    if not found.ok:
        raise typer.Exit(1)


def bundle(
    folder: options.Folder,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.zip", help="The archive to write. The default is DIR/bundle.zip."
        ),
    ] = None,
) -> None:
    """Pack a study into an archive that others can check.

    The archive holds the results, the report, the code and the pinned requirements.
    """
    from naslib_core.study.bundle import bundle as pack

    typer.echo(f"Bundle: {pack(folder, out=out)}")


def register(app: typer.Typer) -> None:
    """Add the commands."""
    app.command()(verify)
    app.command()(bundle)
