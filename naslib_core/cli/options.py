"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from naslib_core.errors import InputError, quoted

if TYPE_CHECKING:
    from naslib_core.benchmark import Budget

Methods = Annotated[
    list[str],
    typer.Option(
        "--method",
        "-m",
        metavar="METHOD",
        help="A name from 'naslib list methods', with any settings, as in tpe:gamma=0.2. "
        "Repeatable.",
    ),
]
Benchmarks = Annotated[
    list[str],
    typer.Option(
        "--benchmark",
        "-b",
        metavar="BENCHMARK",
        help="A name from 'naslib list benchmarks', a pattern such as 'nasbench-graph/*', a "
        "suite or a table file. Repeatable.",
    ),
]
Seeds = Annotated[int, typer.Option("--seeds", metavar="N", help="Run the seeds 1..N.")]
Evaluations = Annotated[
    float | None,
    typer.Option(
        "--evaluations",
        metavar="N",
        help="Each run's budget, in full trainings. Give this or one of the next two.",
    ),
]
TrainSeconds = Annotated[
    float | None,
    typer.Option(
        "--train-seconds",
        metavar="S",
        help="Each run's budget, in seconds of training on the benchmark's clock.",
    ),
]
ElapsedSeconds = Annotated[
    float | None,
    typer.Option(
        "--elapsed-seconds",
        metavar="S",
        help="Each run's budget, in seconds on that clock with --workers training in parallel.",
    ),
]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder that keeps the study.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder.")]
Jobs = Annotated[
    int,
    typer.Option(
        "--jobs", metavar="N", help="How many runs execute at once. It never changes a result."
    ),
]
Workers = Annotated[
    int,
    typer.Option(
        "--workers",
        metavar="K",
        help="How many parallel trainers each run simulates. To finish sooner, use --jobs.",
    ),
]
Fidelity = Annotated[
    int | None,
    typer.Option(
        "--fidelity",
        metavar="EPOCHS",
        help="The length of a full training during the search. The default is the "
        "benchmark's longest.",
    ),
]
Noise = Annotated[
    str,
    typer.Option(
        "--noise",
        metavar="run|mean",
        help="Answer each trial with one recorded training (run), or with the mean of all.",
    ),
]
Objectives = Annotated[
    list[str] | None,
    typer.Option(
        "--objective",
        metavar="MEASURE",
        help="A further measure to minimise, such as parameters. Repeatable.",
    ),
]
Limits = Annotated[
    list[str] | None,
    typer.Option(
        "--limit",
        metavar="MEASURE=MOST",
        help="The highest value allowed of a measure: a number, or a quantile of the space, "
        "as in parameters=q25. Repeatable.",
    ),
]
Sources = Annotated[
    list[str] | None,
    typer.Option(
        "--source",
        metavar="BENCHMARK",
        help="Another benchmark of the same space, of whose results every method gets a "
        "sample. Repeatable.",
    ),
]
SourceEvaluations = Annotated[
    int | None,
    typer.Option(
        "--source-evaluations",
        metavar="N",
        help="How many results a run gets from each source. The default is 200.",
    ),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
]
Rerun = Annotated[
    list[str] | None,
    typer.Option(
        "--rerun", metavar="LABEL", help="Make the runs with this label afresh. Repeatable."
    ),
]
Report = Annotated[bool, typer.Option("--report/--no-report", help="Write DIR/report.html.")]
Progress = Annotated[bool, typer.Option("--progress/--no-progress", help="Show a progress bar.")]
RetryFailed = Annotated[bool, typer.Option("--retry-failed", help="Make the failed runs again.")]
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


def limits(given: list[str] | None) -> dict[str, float | str]:
    """Return the limits that ``--limit`` describes."""
    found: dict[str, float | str] = {}
    for text in given or ():
        name, _, bound = map(str.strip, text.rpartition("="))
        name = name.removesuffix("<").strip()
        if not name or name in found:
            raise InputError(
                f"--limit {quoted(text)} must read MEASURE=MOST, as in latency=0.01 or "
                "parameters=q25, and name each measure once"
            )
        try:
            found[name] = float(bound)
        except ValueError:
            found[name] = bound
    return found


def budget(
    evaluations: float | None, train_seconds: float | None, elapsed_seconds: float | None = None
) -> Budget:
    """Return the budget that the three options describe."""
    from naslib_core.benchmark import Budget

    if [evaluations, train_seconds, elapsed_seconds].count(None) != 2:
        raise InputError("give exactly one of --evaluations, --train-seconds, --elapsed-seconds")
    return Budget(
        evaluations=evaluations, train_seconds=train_seconds, elapsed_seconds=elapsed_seconds
    )
