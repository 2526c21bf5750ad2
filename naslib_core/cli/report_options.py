"""The options that say how results are judged, which ``report`` and ``ablate`` share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from naslib_core.errors import InputError, quoted

Margins = Annotated[
    list[str] | None,
    typer.Option(
        "--margin",
        metavar="[BENCHMARK=]SIZE",
        help="The difference, in the metric's unit, below which methods count as equivalent."
        " Give one, or one for each benchmark.",
    ),
]
TestName = Annotated[
    str,
    typer.Option(
        "--test",
        metavar="sign-flip|sign",
        help="Test the mean difference (sign-flip), or count the seeds won (sign).",
    ),
]
TuningFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--tuning",
        metavar="FILE",
        help="A tuning.json from 'naslib tune', for the report to quote. Repeatable.",
    ),
]


def margins(words: list[str] | None) -> float | dict[str, float] | None:
    """Return the one margin, or the margins by benchmark, that ``--margin`` gave."""
    found: dict[str, float] = {}
    for word in words or ():
        name, _, size = (part.strip() for part in word.rpartition("="))
        if name in found or (found and (not name or "" in found)):
            raise InputError("give one --margin SIZE, or one --margin BENCHMARK=SIZE a benchmark")
        try:
            found[name] = float(size)
        except ValueError:
            raise InputError(
                f"cannot read --margin {quoted(word)}; write a number such as 0.1, or BENCHMARK=0.1"
            ) from None
    return found.get("", found) if found else None
