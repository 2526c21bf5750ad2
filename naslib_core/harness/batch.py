"""A batch: some seeds of one experiment, run one after another and returned as a shard."""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import gc
import json
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import threadpoolctl

from naslib_core.execution import provenance
from naslib_core.execution.portable import Portable
from naslib_core.harness import journal
from naslib_core.harness.scoring import TimeUp, run_once
from naslib_core.harness.session import Session
from naslib_core.harness.shared_state import SharedState
from naslib_core.harness.testbed import Testbed
from naslib_core.registry.method import Method
from naslib_core.store import shard
from naslib_core.store.cache import data_folder
from naslib_core.store.manifest import Environment

SECONDS = 2.0
"""A batch returns with the first run that ends after this long, which bounds what a crash costs."""

MOST_TRIALS = 250_000
GRACE_SECONDS = 5.0


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    """How runs execute. None of it is part of the protocol.

    ``journals`` is a folder. A relative one lies in the data cache of the machine that runs them.
    """

    threads: int = 1
    time_limit: float | None = None
    journals: Path | None = None


@dataclass(frozen=True)
class FinishedBatch:
    """The runs of a batch that were made: always the first of its seeds, perhaps not all."""

    seeds: tuple[int, ...]
    content: bytes
    environment: Environment
    failed: tuple[int, ...]
    warnings: Sequence[str]

    @staticmethod
    def of(
        records: Sequence[shard.RunRecord], threads: int, warnings: Sequence[str] = ()
    ) -> FinishedBatch:
        """Stamp runs with this process's environment, and encode them."""
        environment = provenance.environment(threads)
        key = provenance.environment_key(environment)
        for record in records:
            record.environment = key
        seeds = tuple(record.seed for record in records)
        failed = tuple(record.seed for record in records if record.error is not None)
        return FinishedBatch(seeds, shard.encode(records), environment, failed, warnings)


@dataclass(frozen=True)
class Batch:
    """Calling it runs seeds until they, the batch's time or its room for trials are used up."""

    key: str
    method: Portable[Method]
    testbed: Portable[Testbed]
    seeds: tuple[int, ...]
    options: BatchOptions
    trains: bool = False

    def __call__(self) -> FinishedBatch:
        method, testbed = self.method.get(), self.testbed.get()
        # A live benchmark's own code may use the global generators.
        shared = SharedState(method, generators=testbed.benchmark.kind != "live")
        testbed = testbed.serving(self.key if shared.has_user_code else None)
        records: list[shard.RunRecord] = []
        deadline, trials, modules = time.monotonic() + SECONDS, 0, 0
        with contextlib.ExitStack() as limits:
            gc.freeze()  # or the collector would keep walking through every loaded library
            limits.callback(gc.unfreeze)
            for seed in self.seeds:
                if len(sys.modules) != modules:  # a new library has its own threads
                    modules = len(sys.modules)
                    limits.enter_context(_thread_pools(modules).limit(limits=self.options.threads))
                    shared.note_generators()
                record = self._run(Session(testbed, method, seed))
                record.opened_benchmark |= shared.holds_benchmark
                records.append(record)
                trials += record.trial_count
                if trials >= MOST_TRIALS or time.monotonic() > deadline:
                    break
        finished = FinishedBatch.of(records, self.options.threads, list(shared.warnings()))
        if self.options.journals is not None and not self.options.journals.is_absolute():
            self.discard_journals(finished)  # the caller cannot reach them
        return finished

    def discard_journals(self, finished: FinishedBatch) -> None:
        """Delete the journals of runs that are safe. Those of failed runs serve a retry."""
        if self.trains and self.options.journals is not None:
            for seed in set(finished.seeds) - set(finished.failed):
                journal.discard(data_folder() / self.options.journals / f"{self.key}-{seed}.jsonl")

    def _run(self, session: Session) -> shard.RunRecord:
        testbed, time_limit = session.testbed, self.options.time_limit
        if time_limit is None and testbed.benchmark.kind != "live":
            return run_once(session)
        try:
            with contextlib.ExitStack() as stack:
                log = None
                if testbed.benchmark.kind == "live":
                    folder = self.options.journals or stack.enter_context(
                        tempfile.TemporaryDirectory()
                    )
                    path = data_folder() / folder / f"{self.key}-{session.seed}.jsonl"
                    log = journal.Journal(testbed.benchmark, path, resumable=testbed.resumable)
                    stack.callback(log.close)
                if time_limit is not None:
                    stack.enter_context(_time_limit(time_limit))
                record = run_once(session, log)
        except TimeUp as error:  # it came just as the run was being closed
            return shard.RunRecord(seed=session.seed, ended="time limit", error=str(error))
        except journal.JournalFailure as failure:
            raise failure.args[0] from None
        record.answers = None if log is None else json.dumps(log.answers)
        return record


@functools.lru_cache(maxsize=1)
def _thread_pools(modules: int) -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController()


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
