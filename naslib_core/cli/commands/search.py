"""``naslib ask``, ``tell`` and ``status``: a search from a shell script, and watching one."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from naslib_core.errors import InputError, quoted

if TYPE_CHECKING:
    from naslib_core.searching.trial import SearchTrial

DONE, WAITING = 3, 4
_POLL_SECONDS = 0.5

SearchFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A search's folder.")]


def _described(trial: SearchTrial) -> dict[str, Any]:
    from naslib_core.searching.trial import as_json

    names = ("id", "config", "folder", "seed", "start", "stop", "epochs", "previous")
    return {name: as_json(getattr(trial, name)) for name in names}


def ask(
    folder: SearchFolder,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait while the method needs pending results.")
    ] = False,
) -> None:
    """Print a search's next trial as one line of JSON.

    Without a trial it prints null. The exit status is then 3 if no further trial will start, and
    4 if the method waits for results.
    """
    from naslib_core.searching.search import Search

    search = Search(folder)
    while (trial := search.ask()) is None and wait and not search._log.ended:
        time.sleep(_POLL_SECONDS)
    typer.echo(json.dumps(trial and _described(trial)))
    if trial is None:
        raise typer.Exit(DONE if search._log.ended else WAITING)


def tell(
    folder: SearchFolder,
    number: Annotated[int, typer.Argument(metavar="ID", help="The trial's id.")],
    value: Annotated[
        str,
        typer.Argument(
            metavar="VALUE",
            help='A number; nan for a failed training; or JSON such as {"value": 0.9, "size": 3}.',
        ),
    ],
) -> None:
    """Give a search the result of a trial."""
    from naslib_core.searching.search import Search

    result: Any
    try:
        result = json.loads(value) if value.strip().startswith(("{", "null")) else float(value)
    except (ValueError, RecursionError):
        raise InputError(
            f"cannot read the result {quoted(value)}; give a number such as 0.93, nan for a failed "
            'training, or JSON such as \'{"value": 0.93, "memory": 2e9}\''
        ) from None
    Search(folder).tell(number, result)


def status(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A search's or a study's folder.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a search's best and pending trials as JSON.")
    ] = False,
) -> None:
    """Show how far a search or a study has come.

    It may be running or finished.
    """
    from naslib_core.report.status import predictors_status, study_status
    from naslib_core.searching import trial
    from naslib_core.searching.search import Search
    from naslib_core.store.search_log import LOG
    from naslib_core.store.study_store import MANIFEST, PREDICTORS

    folder = folder.expanduser()
    if (folder / LOG).is_file():
        search = Search(folder)
        best, pending = search.best, list(map(_described, search.pending()))
        described = {
            "done": search.done,
            "spent": search._log.spent,
            "best": best and trial.as_json(vars(best)),
            "pending": pending,
        }
        typer.echo(json.dumps(described) if as_json else str(search))
    elif not any((folder / name).is_file() for name in (MANIFEST, PREDICTORS)):
        raise InputError(f"{folder} holds no search ({LOG}) and no study ({MANIFEST})")
    elif as_json:
        raise InputError(
            "--json is for searches; read a study with nas.load or nas.load_predictors"
        )
    elif (folder / PREDICTORS).is_file():
        typer.echo(predictors_status(folder))
    else:
        typer.echo(study_status(folder))


def register(app: typer.Typer) -> None:
    """Add the commands."""
    app.command()(ask)
    app.command(context_settings={"ignore_unknown_options": True})(tell)  # for negative values
    app.command()(status)
