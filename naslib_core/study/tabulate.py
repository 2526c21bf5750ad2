"""Turning a live benchmark into a table."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import filelock
import numpy as np
from tqdm import tqdm

from naslib_core.benchmark import Benchmark, Card, Recording, Schedule, Table
from naslib_core.benchmark.trainable import KnowsEquivalents
from naslib_core.errors import InputError, one_line, quoted
from naslib_core.execution.executors import executor_for
from naslib_core.execution.portable import Portable
from naslib_core.execution.provenance import environment
from naslib_core.registry.lookup import get_benchmark, opener
from naslib_core.space import Architecture, Space
from naslib_core.store.table_file import SUFFIX, read_header, write_table
from naslib_core.study.arguments import whole
from naslib_core.study.trainings import Curves, Training, TrainingLog, run_trainings

if TYPE_CHECKING:
    from distributed import Client

MOST_TRAININGS = 5_000_000

_MOST_REPEATED_DRAWS = 10_000


def tabulate(
    benchmark: str | Benchmark,
    out: str | os.PathLike[str],
    *,
    seeds: int = 3,
    sample: int | None = None,
    fidelity: int | None = None,
    name: str | None = None,
    jobs: int = 1,
    scheduler: str | Client | None = None,
    progress: bool = True,
) -> Table:
    """Train a live benchmark's architectures, and write the results to a table file.

    Each training is kept at once in a journal beside ``out``, so calling again does only what is
    missing, also with more seeds or a larger sample.

    Args:
        benchmark: A live benchmark, or its registered name.
        out: The file to write. Its name ends in ``.arrow``.
        seeds: Train each architecture with the seeds 1 to this number.
        sample: Train only so many random architectures. The default is all.
        fidelity: Train only on the schedule of this length. The default is every schedule.
        name: The table's name. The default is the benchmark's, ending in ``/table``.
        jobs: How many trainings run at once.
        scheduler: The address of a Dask scheduler, or a ``distributed.Client``, to train on.
        progress: Show a progress bar.

    Returns:
        The table that was written. ``compare`` takes it, or its file, as a benchmark.

    Examples:
        >>> live = nas.from_training(
        ...     lambda trial: 1 / trial.config["width"], {"width": [16, 32, 64]}, maximize=False
        ... )
        >>> table = nas.tabulate(live, "widths.arrow", seeds=2, progress=False)
        >>> table.kind, table.space.size
        ('table', 3)
    """
    _check_counts({"seeds": seeds, "sample": sample, "fidelity": fidelity, "jobs": jobs})
    path = _checked_path(out)
    name = None if name is None else one_line("name", name)
    live = get_benchmark(benchmark) if isinstance(benchmark, str) else benchmark
    if live.kind != "live":
        raise InputError(
            f"{live.name!r} is a {live.kind} already; only a benchmark that trains can be "
            "tabulated. See: naslib list benchmarks"
        )
    schedules = [s for s in live.schedules if fidelity in (None, s.length)]
    if not schedules:
        lengths = ", ".join(str(s.length) for s in live.schedules)
        raise InputError(f"fidelity={fidelity} is no schedule of {live.name!r}; it has {lengths}")
    rows = _architectures(live.space, sample, MOST_TRAININGS // (seeds * len(schedules)))
    trained = list(map(live.representative, rows)) if isinstance(live, KnowsEquivalents) else rows
    wanted = [
        Training(architecture, schedule.length, seed)
        for seed in range(1, seeds + 1)
        for architecture in dict.fromkeys(trained)
        for schedule in schedules
    ]
    done = _completed(live, wanted, path, jobs, scheduler, progress)
    measured = [done[Training(a, schedules[-1].length, 1)].measures for a in trained]
    registered = live.name if live.origin == {"name": live.name} else None
    table = Table(
        name or f"{live.name.partition(':')[0].removesuffix('/live')}/table",
        live.space,
        rows,
        [_recording(schedule, trained, seeds, done) for schedule in schedules],
        metric=live.metric,
        measures={key: np.array([m.get(key, math.nan) for m in measured]) for key in live.measures},
        card=_card(live, seeds, len(rows), len(set(trained))),
        pipeline=registered,
    )
    write_table(table, path, compress=True)
    if registered:
        table.open_pipeline = opener(registered)
    return table


def _check_counts(counts: Mapping[str, object]) -> None:
    for key, count in counts.items():
        if count is not None or key not in ("sample", "fidelity"):
            whole(key, count, MOST_TRAININGS)


def _checked_path(out: str | os.PathLike[str]) -> Path:
    path = Path(out).expanduser()
    if path.suffix != SUFFIX or path.is_dir():
        raise InputError(f"{quoted(str(out))} must name a file that ends in {SUFFIX}")
    if path.exists() and not _journal_path(path).exists():
        try:
            holds = f"the table {read_header(path)['name']!r}"
        except InputError:
            holds = "something else"
        raise InputError(
            f"{path} holds {holds}, and has no journal beside it to go on from; "
            "move it away, or choose another output file"
        )
    return path


def _journal_path(table: Path) -> Path:
    return table.with_suffix(".journal")


def _architectures(space: Space, sample: int | None, most: int) -> list[Architecture]:
    """Return all architectures, or a sample that every larger sample starts with."""
    size = space.size
    count = min(filter(None, (size, sample)), default=None)
    if count is None or count > most:
        amount = "too many" if count is None else f"{count:,}"
        raise InputError(
            f"{amount} architectures of {space.name!r} would be more than {MOST_TRAININGS:,} "
            "trainings; give a smaller sample"
        )
    if count == size:
        return list(space.architectures())
    rng, repeats = np.random.default_rng(0), 0
    found: dict[Architecture, None] = {}
    while len(found) < count and repeats < _MOST_REPEATED_DRAWS:
        architecture = space.sample(rng)
        repeats = repeats + 1 if architecture in found else 0
        found[architecture] = None
    if len(found) < count:
        raise InputError(
            f"sampling {space.name!r} finds only {len(found):,} different architectures; "
            f"give a sample of at most that many, not {count:,}"
        )
    return list(found)


def _completed(
    live: Benchmark,
    wanted: Sequence[Training],
    path: Path,
    jobs: int,
    scheduler: str | Client | None,
    progress: bool,
) -> Mapping[Training, Curves]:
    portable = Portable(live, f"benchmark {live.name}")
    with executor_for([portable], jobs=jobs, scheduler=scheduler) as executor:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(path.with_name(f".{path.name}.lock")).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another process is tabulating into {path}; wait for it") from None
        with lock:
            log = TrainingLog(_journal_path(path), live)
            missing = [training for training in wanted if training not in log.done]
            for training, curves in tqdm(
                run_trainings(portable, missing, executor),
                total=len(wanted),
                initial=len(wanted) - len(missing),
                unit="training",
                disable=None if progress else True,
            ):
                log.add(training, curves)
    return log.done


def _recording(
    schedule: Schedule, trained: Sequence[Architecture], seeds: int, done: Mapping[Training, Curves]
) -> Recording:
    curves = [
        done[Training(a, schedule.length, s)][:3] for a in trained for s in range(1, seeds + 1)
    ]
    by_row = np.array(curves).reshape(len(trained), seeds, 3, -1)
    valid, test, seconds = np.moveaxis(by_row, 2, 0).copy()
    return Recording(
        schedule.checkpoints,
        valid,
        test=test if np.isfinite(test).any() else None,
        seconds=seconds if np.isfinite(seconds).any() else None,
    )


def _card(live: Benchmark, seeds: int, rows: int, networks: int) -> Card:
    notes = [f"Trainings of {live.name}, with the seeds 1 to {seeds}."]
    if rows != live.space.size:
        notes.append(f"The table is a sample of {rows:,} architectures of the space.")
    if networks < rows:
        notes.append(
            f"Its {rows:,} architectures are {networks:,} different networks; "
            "equivalent ones share their trainings."
        )
    made_with = {
        "benchmark": live.name,
        "fingerprint": live.fingerprint,
        "seeds": list(range(1, seeds + 1)),
        "environment": environment().model_dump(mode="json"),
    }
    return replace(live.card, notes=(*notes, *live.card.notes), made_with=json.dumps(made_with))
