"""A batch: some seeds of one experiment, run one after another and returned as a shard."""

from __future__ import annotations

import contextlib
import copy
import faulthandler
import functools
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import threadpoolctl

from naslib_core.harness import provenance
from naslib_core.harness.arena import Arena
from naslib_core.harness.journal import JournalFailure, journaled
from naslib_core.harness.leaks import Watch
from naslib_core.harness.loop import Run
from naslib_core.harness.scoring import TimeUp, played
from naslib_core.harness.table_run import Cells, TableRun
from naslib_core.registry.method import Method
from naslib_core.store import shard
from naslib_core.store.manifest import Environment

SECONDS = 2.0
"""A batch returns with the first run that ends after this long, which bounds what a crash costs."""

MOST_TRIALS = 250_000
GRACE_SECONDS = 5.0


@dataclass(frozen=True, kw_only=True)
class Options:
    """How runs execute. None of it is part of the protocol."""

    threads: int = 1
    time_limit: float | None = None
    journals: Path | None = None


@dataclass(frozen=True)
class Finished:
    """The runs of a batch that were made: always the first of its seeds, perhaps not all."""

    seeds: tuple[int, ...]
    content: bytes
    environment: Environment
    failed: int


@dataclass(frozen=True)
class Crashed:
    """The process died during the batch, after this many seconds."""

    seconds: float
    detail: str


def journal_path(options: Options, key: str, seed: int) -> Path | None:
    """Return where a live run logs its trainings."""
    return None if options.journals is None else options.journals / f"{key}-{seed}.jsonl"


def run_batch(
    key: str, method: Method, arena: Arena, seeds: Sequence[int], options: Options
) -> Finished:
    """Run seeds until they, the batch's time or its room for trials are used up."""
    records: list[shard.RunRecord] = []
    drawn: list[list[int]] = []
    deadline, trials, cells = time.monotonic() + SECONDS, 0, _cells(arena)
    # A live benchmark's own code may use the global generators.
    watch = Watch(method, generators=arena.benchmark.kind != "live")
    with contextlib.ExitStack() as limits:
        modules = 0
        for seed in seeds:
            if len(sys.modules) != modules:  # a library that was loaded since has its own threads
                modules = len(sys.modules)
                limits.enter_context(threadpoolctl.threadpool_limits(options.threads))
                watch.note_generators()
            if cells is None:
                run = Run(_journaled(arena, journal_path(options, key, seed)), method, seed)
            else:
                run = TableRun(arena, method, seed, cells)
            records.append(_played_in_time(run, options.time_limit))
            drawn.append(run.drawn if isinstance(run, TableRun) else [])
            trials += records[-1].trial_count
            if trials >= MOST_TRIALS or time.monotonic() > deadline:
                break
    watch.warn()
    if cells is not None and all(drawn):
        return finished(records, options, cells.trials(drawn))
    for record, its_cells in zip(records, drawn, strict=True):
        if cells is not None and its_cells:
            record.trials = cells.rows(its_cells)
    return finished(records, options)


_cells = functools.lru_cache(maxsize=1)(Cells.of)  # work comes benchmark by benchmark


def finished(records: Sequence[shard.RunRecord], options: Options, trials: Any = None) -> Finished:
    """Stamp runs with this process's environment, and encode them."""
    environment = provenance.environment(options.threads)
    key = provenance.environment_key(environment)
    for record in records:
        record.environment = key
    seeds, failed = tuple(r.seed for r in records), sum(r.error is not None for r in records)
    return Finished(seeds, shard.encode(records, trials), environment, failed)


def _journaled(arena: Arena, path: Path | None) -> Arena:
    if path is not None and arena.benchmark.kind == "live":
        arena = copy.copy(arena)
        arena.benchmark = journaled(arena.benchmark, path)
    return arena


def _played_in_time(run: Run, time_limit: float | None) -> shard.RunRecord:
    try:
        if time_limit is None:
            return played(run)
        with _time_limit(time_limit):
            return played(run)
    except TimeUp as error:  # it came just as the run was being closed
        if isinstance(run, TableRun):
            run.drawn = []
        return shard.RunRecord(seed=run.seed, ended="time limit", error=str(error))
    except JournalFailure as failure:
        raise failure.args[0] from None


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Interrupt the block in time, or else end the process. Only for a worker's main thread."""

    def interrupt(*_: object) -> None:
        raise TimeUp(f"the run passed its time limit of {seconds:g} seconds")

    alarm = hasattr(signal, "setitimer")
    if alarm:
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, seconds)
    faulthandler.dump_traceback_later(seconds + GRACE_SECONDS * alarm, exit=True)
    try:
        yield
    finally:
        if alarm:
            signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()
