"""``naslib data``: list, download and import the files that benchmarks need."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from naslib_core.errors import InputError
from naslib_core.registry import catalog

if TYPE_CHECKING:
    from naslib_core.registry.catalog import Entry
    from naslib_core.store.cache import DataSource

Name = Annotated[str, typer.Argument(metavar="NAME", help="A name from 'naslib data list'.")]


def _source(entry: Entry) -> DataSource:
    from naslib_core.store.cache import DataSource

    kind = entry.load()
    if not (isinstance(kind, type) and issubclass(kind, DataSource)):
        raise InputError(
            f"data {entry.name!r} of plugin {entry.owner} is not a subclass of DataSource. "
            "Mend or remove the plugin"
        )
    return kind()


def list_sources(
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
) -> None:
    """List the data sources, and which are installed.

    Each comes with its origin, licence, citation and size.
    """
    from naslib_core.store.cache import data_folder

    rows = []
    for entry in catalog().entries("data"):
        try:
            source = _source(entry)
            edition = source.installed()
        except InputError as error:
            typer.echo(f"warning: {error}", err=True)
            continue
        fields = ("source", "licence", "citation", "size", "by_hand")
        rows.append(
            {"name": entry.name, "summary": entry.summary, "edition": edition}
            | {field: getattr(source, field) for field in fields}
        )
    if as_json:
        typer.echo(json.dumps(rows, indent=2))
        return
    for row in rows:
        typer.echo(f"{row.pop('name')}: {row.pop('summary')}")
        for field, text in (row | {"edition": row["edition"] or "not installed"}).items():
            if text:
                typer.echo(f"  {field.replace('_', ' '):9} {text}")
        typer.echo()
    typer.echo(f"The data cache is {data_folder()}; NASLIB_DATA moves it.")


def fetch(
    name: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="Names from 'naslib data list', or all.")
    ],
) -> None:
    """Download, check and install data sources.

    "all" stands for those that are not installed yet and need no download by hand.
    """
    named = {word: catalog().find("data", word) for word in name if word != "all"}
    entries = {e.name: e for e in catalog().entries("data") if "all" in name} | named
    failed = []
    for entry in entries.values():
        try:
            source = _source(entry)
            if entry.name not in named and (reason := _reason_to_skip(source)):
                typer.echo(f"skipped {entry.name}: {reason}")
            else:
                _tell(source, source.fetch(progress=sys.stderr.isatty()))
        except InputError as error:
            if len(entries) == 1:
                raise
            typer.echo(f"failed {entry.name}: {error}", err=True)
            failed.append(entry.name)
    if failed:
        raise InputError(
            f"could not fetch {', '.join(failed)}; the other sources are unaffected. "
            f"To try again, run: naslib data fetch {' '.join(failed)}"
        )


def _reason_to_skip(source: DataSource) -> str | None:
    from naslib_core.store.cache import DataSource

    if source.complete():
        return f"it is installed. Edition: {source.installed()}"
    if type(source).fetch is DataSource.fetch:
        return "it must be downloaded by hand; see: naslib data list"
    if source.on_request:
        return f"it is fetched only by name. Licence: {source.licence}"
    return None


def import_path(
    name: Name,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A release file or folder.")],
) -> None:
    """Install release files that you have downloaded yourself."""
    source = _source(catalog().find("data", name))
    _tell(source, source.import_path(path.expanduser(), progress=sys.stderr.isatty()))


def _tell(source: DataSource, written: list[Path]) -> None:
    for path in written:
        typer.echo(f"wrote {path}")
    typer.echo(f"{source.name} is installed. Edition: {source.installed()}")
    typer.echo(f"Licence: {source.licence}. Cite: {source.citation}")


def register(app: typer.Typer) -> None:
    """Add the commands."""
    data = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    data.command("list")(list_sources)
    data.command("fetch")(fetch)
    data.command("import")(import_path)
    app.add_typer(data, name="data", help="List, download and import benchmark data.")
