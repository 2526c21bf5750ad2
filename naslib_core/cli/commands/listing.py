"""``naslib list``: what is installed. It imports none of it, unless told to check."""

from __future__ import annotations

import json
from typing import Annotated, Any

import typer

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.registry import catalog

KINDS = ("methods", "predictors", "benchmarks", "suites", "spaces", "plugins")


def _rows(kind: str, check: bool) -> list[dict[str, Any]]:
    if kind != "plugins":
        return [
            {"name": e.name, "kind": e.kind, "summary": e.summary, "plugin": e.owner}
            | ({"benchmarks": list(e.members)} if e.kind == "suite" else {})
            for e in catalog().entries(kind.removesuffix("s"))
        ]
    return [
        {
            "name": plugin.name,
            "kind": "plugin",
            "distribution": plugin.distribution,
            "version": plugin.version,
            "status": "failed" if plugin.problems else "ok",
            "problems": list(plugin.problems),
        }
        for plugin in catalog().examined(load=check)
    ]


def _detail(row: dict[str, Any]) -> str:
    if row["kind"] != "plugin":
        return "\n    ".join([row["summary"], *row.get("benchmarks", ())])
    status = ": ".join([row["status"], *row["problems"]])
    return f"{row['distribution']} {row['version']}  {status}"


def listing(
    kind: Annotated[
        str | None,
        typer.Argument(metavar=f"[{'|'.join(KINDS)}]", help="What to list. The default is all."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Import what other plugins register, to find faults.")
    ] = False,
) -> None:
    """List the methods, benchmarks and more that are installed."""
    if kind is not None and kind not in KINDS:
        raise InputError(
            f"cannot list {quoted(kind)}{did_you_mean(kind, KINDS)} Choose from {', '.join(KINDS)}"
        )
    sections = {name: _rows(name, check) for name in KINDS if kind in (None, name)}
    if as_json:
        typer.echo(json.dumps([row for rows in sections.values() for row in rows], indent=2))
    else:
        for name, rows in sections.items():
            width = max((len(row["name"]) for row in rows), default=0)
            lines = [f"{row['name']:{width}}  {_detail(row)}".rstrip() for row in rows]
            typer.echo("\n".join(lines) if kind else "\n  ".join([f"{name}:", *lines]) + "\n")
    if "plugins" not in sections:
        for plugin in catalog().examined(load=check):
            for problem in plugin.problems:
                typer.echo(f"warning: plugin {plugin.owner}: {problem}", err=True)


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("list")(listing)
