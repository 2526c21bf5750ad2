"""``naslib train``: train one architecture with a benchmark's final pipeline, and save it."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from naslib_core.errors import InputError


def train(
    benchmark: Annotated[
        str,
        typer.Argument(
            metavar="BENCHMARK",
            help="A live benchmark, with any settings (darts/cifar10:epochs=5), "
            "or a table that has a pipeline.",
        ),
    ],
    architecture: Annotated[
        str,
        typer.Argument(metavar="ARCHITECTURE", help="In its space's notation, as reports show."),
    ],
    out: Annotated[
        Path,
        typer.Option(
            help="The file: .pt for naslib_torch.load_model, .pt2 for torch.export.load, or .onnx."
        ),
    ],
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The seed of the training.")] = 1,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Train one architecture in full, and save the model."""
    from naslib_core.benchmark import Table
    from naslib_core.benchmark.trainable import SavesModels
    from naslib_core.study.arguments import open_benchmark

    out = out.expanduser()
    if out.is_file() and not overwrite:
        raise InputError(f"{out} exists; choose another file, or add --overwrite")
    live = open_benchmark(benchmark)
    if isinstance(live, Table) and live.open_pipeline is not None:
        live = live.open_pipeline()
    if not isinstance(live, SavesModels):
        raise InputError(
            f"{live.name!r} has no pipeline that can be run; choose a benchmark that trains. "
            "See: naslib list benchmarks"
        )
    chosen = live.space.canonical(live.space.parse(architecture))
    score = live.train_and_save(chosen, out, seed=seed, progress=True)
    if not math.isfinite(score.test):
        typer.echo("error: the training diverged, so no model was saved", err=True)
        raise typer.Exit(1)
    known = {name: value for name, value in score._asdict().items() if math.isfinite(value)}
    if as_json:
        typer.echo(json.dumps({"benchmark": live.name, "model": str(out), "seed": seed, **known}))
        return
    for split in ("valid", "test"):
        if split in known:
            typer.echo(f"{split} {live.metric.name}: {known[split]:.5g} {live.metric.unit}".strip())
    typer.echo(f"trained for {score.seconds:,.1f} s; wrote {out}")


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("train")(train)
