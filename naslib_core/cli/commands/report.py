"""``naslib report``: the report of a stored study."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from naslib_core.cli import options
from naslib_core.errors import InputError, quoted


def _repeatable(*flags: str, metavar: str, does: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=f"{does} Repeatable.")


def report(
    folder: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="A study's folder, or several to merge.")
    ],
    methods: Annotated[
        list[str] | None, _repeatable("--method", "-m", metavar="LABEL", does="Keep only these.")
    ] = None,
    benchmarks: Annotated[
        list[str] | None, _repeatable("--benchmark", "-b", metavar="NAME", does="Keep only these.")
    ] = None,
    drop: Annotated[
        list[str] | None, _repeatable(metavar="NAME", does="Leave out a method or a benchmark.")
    ] = None,
    rename: Annotated[
        list[str] | None, _repeatable(metavar="OLD=NEW", does="Rename a method or a benchmark.")
    ] = None,
    focus: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Compare this method with each rival.")
    ] = None,
    margin: options.Margins = None,
    test: options.TestName = "sign-flip",
    ablation: Annotated[
        list[Path] | None, _repeatable(metavar="DIR", does="Attach what naslib ablate wrote.")
    ] = None,
    tuning: options.TuningFiles = None,
    score: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For predictors: [top_]kendall or [top_]spearman."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. Default: the study's folder."),
    ] = None,
) -> None:
    """Print a study's results, and write its report.

    It writes report.html, and figures and tables for a paper into paper/.

    Given a search's folder, print its status and write its report.html.
    """
    from naslib_core.report.terminal import as_text
    from naslib_core.searching.search import Search
    from naslib_core.store.search_log import LOG
    from naslib_core.store.study_store import PREDICTORS
    from naslib_core.study.results import load

    if (folder[0].expanduser() / PREDICTORS).is_file():
        if folder[1:] or methods or benchmarks or drop or rename or ablation or tuning:
            raise InputError(
                "a study of predictors is reported alone and whole; it takes only --score, "
                "--focus, --margin, --test and --out"
            )
        _report_predictors(folder[0], out, score or "kendall", focus, options.margins(margin), test)
        return
    if score is not None:
        raise InputError("--score is for a study of predictors")
    if (folder[0].expanduser() / LOG).is_file():
        asked_for = (methods, benchmarks, drop, rename, focus, margin, ablation, tuning, out)
        if folder[1:] or any(asked_for) or test != "sign-flip":
            raise InputError(f"{folder[0]} is a search, whose report takes its folder alone")
        search = Search(folder[0])
        typer.echo(f"{search}\n\nreport: {search.report()}")
        return
    if out is None and (len(folder) > 1 or methods or benchmarks or drop):
        raise InputError(
            "the report of a merge or a selection needs a folder of its own; give --out DIR"
        )
    results = load(*folder)
    labels, known = results._study.stored_labels, results._study.stored_names
    if methods or benchmarks:
        results = results.select(methods or None, benchmarks or None)
    if drop:
        results = results.drop([n for n in drop if n not in known], [n for n in drop if n in known])
    if ablation or tuning:
        results = results.attach(ablation=ablation or (), tuning=tuning or ())
    names = dict(_renaming(word, [*labels, *known]) for word in rename or ())
    if names:
        results = results.rename(names)
    sizes = options.margins(margin)
    asked: dict[str, Any] = {
        "focus": names.get(focus, focus) if focus and focus not in names.values() else focus,
        "margin": {names.get(k, k): v for k, v in sizes.items()}
        if isinstance(sizes, dict)
        else sizes,
        "test": test,
    }
    typer.echo(as_text(results._asking(**asked)))
    typer.echo(f"\nreport: {results.report(out=out or folder[0], **asked)}")


def _report_predictors(
    folder: Path, out: Path | None, score: Any, focus: str | None, margin: Any, test: Any
) -> None:
    from naslib_core.report.predictor_text import as_text
    from naslib_core.study.predictors.results import load_predictors

    results = load_predictors(folder)
    typer.echo(as_text(results._asking(score, focus, margin, test)))
    typer.echo(f"\nreport: {results.report(score, out=out, focus=focus, margin=margin, test=test)}")


def _renaming(word: str, known: list[str]) -> tuple[str, str]:
    """Split OLD=NEW. A label may hold "=" itself, so the longest known name decides."""
    starts = [name for name in known if word.startswith(f"{name}=")]
    old = max(starts, key=len, default=word.rpartition("=")[0])
    if not old:
        raise InputError(f"cannot read --rename {quoted(word)}; write OLD=NEW")
    return old.strip(), word[len(old) + 1 :].strip()


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(report)
