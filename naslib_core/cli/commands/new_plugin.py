"""``naslib new-plugin``: an installable package to start from."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from naslib_core import __version__
from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.registry import catalog

PARTS = {
    "method": ("method",),
    "predictor": ("predictor",),
    "space": ("space",),
    "benchmark": ("space", "benchmark"),
}
"""What each kind of plugin registers. Each part has a template and a module of its name."""

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_MOST_CHARACTERS = 60
_TAKEN = ("core", "spaces", "optimizers", "benchmarks", "torch", "bridges")
_BUDGET = "--seeds 20 --evaluations 50 --out runs/first"


def new_plugin(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    kind: Annotated[
        str,
        typer.Option(
            metavar="|".join(PARTS), help="What it holds. A benchmark comes with a space."
        ),
    ] = "method",
    name: Annotated[
        str | None, typer.Option(help="The name to register. The default is the folder's.")
    ] = None,
) -> None:
    """Write a working plugin to start from.

    It is a package with a method, a predictor, a space or a benchmark, and its tests.
    """
    if kind not in PARTS:
        raise InputError(
            f"unknown kind {quoted(kind)}{did_you_mean(kind, PARTS)} Choose from {', '.join(PARTS)}"
        )
    if folder.exists() and (not folder.is_dir() or {p.name for p in folder.iterdir()} - {".git"}):
        raise InputError(f"{folder} is not empty; name a new or empty folder")
    if name is None:
        words = re.findall(r"[^\W_]+", folder.resolve().name.lower())
        name = "-".join(words).removeprefix("naslib-")
    _check_name(name, kind)
    steps = {
        "method": f"naslib compare -m {name} -b nasbench-graph/cora {_BUDGET}",
        "predictor": f"naslib compare-predictors -p {name} -p graf -b nasbench-graph/cora "
        "--size 32 --size 128 --seeds 10 --out runs/first",
        "space": f"naslib describe {name}",
        "benchmark": f"naslib compare -m regularized-evolution -b {name} {_BUDGET}",
    }
    commands = ['pip install -e ".[test]"', "pytest", steps[kind]]
    try:
        for path, text in _files(kind, name, commands).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    typer.echo(f"Wrote the {kind} {name!r} to {folder}. Next:\n")
    typer.echo("\n".join(f"  {step}" for step in (f"cd {shlex.quote(str(folder))}", *commands)))


def _check_name(name: str, kind: str) -> None:
    if not _NAME.fullmatch(name) or len(name) > _MOST_CHARACTERS:
        raise InputError(
            f"{quoted(name)} cannot name a plugin; give --name with up to {_MOST_CHARACTERS} "
            "of a to z, 0 to 9 and hyphens between them"
        )
    if name in _TAKEN:
        raise InputError(f"naslib_{name} is a package of naslib-core; choose another with --name")
    for entry in (entry for part in PARTS[kind] for entry in catalog().entries(part)):
        if entry.name == name and f"(naslib-{name} " not in entry.owner:
            raise InputError(
                f"plugin {entry.owner} has a {entry.kind} {name!r}; choose another with --name"
            )


def _files(kind: str, name: str, steps: list[str]) -> dict[str, str]:
    import jinja2

    # No escaping: these are not HTML, and the name has only letters, digits and hyphens.
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("naslib_core.cli", "plugin_template"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    package = f"naslib_{name.replace('-', '_')}"
    class_name = name.title().replace("-", "")
    if not class_name[0].isalpha() or class_name in ("None", "True", "False"):
        class_name = kind.title() + class_name
    fields = {
        "kind": kind,
        "name": name,
        "distribution": f"naslib-{name}",
        "package": package,
        "class_name": class_name,
        "version": __version__,
        "steps": steps,
    }
    sources = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"tests/test_{package}.py": "test.py",
        **{f"src/{package}/{part}.py": f"{part}.py" for part in ("plugin", *PARTS[kind])},
    }
    files = {
        path: templates.get_template(f"{s}.jinja").render(fields) for path, s in sources.items()
    }
    return {**files, f"src/{package}/__init__.py": f'"""The {kind} {name}."""\n'}


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("new-plugin")(new_plugin)
