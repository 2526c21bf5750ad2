"""Checking a stored study by running it again."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from naslib_core.benchmark import Benchmark, side_table
from naslib_core.benchmark.gate import recall
from naslib_core.benchmark.transfer import SourceBenchmark, SourceRecord
from naslib_core.errors import InputError, quoted
from naslib_core.execution.portable import Portable
from naslib_core.harness.batch import Batch, BatchOptions
from naslib_core.harness.method_record import method_record
from naslib_core.harness.testbed import Testbed
from naslib_core.registry.method import Method
from naslib_core.store import shard
from naslib_core.store.frames import StoredStudy
from naslib_core.store.manifest import (
    OLD_HASH,
    RULES_CHANGED,
    BenchmarkRecord,
    Experiment,
    MethodRecord,
)
from naslib_core.store.study_store import DamagedShardError, StudyStore
from naslib_core.study import arguments
from naslib_core.study.method_entry import entry_for
from naslib_core.study.study_file import located

_CHECKED_FACTS = (
    *("metric", "fidelities", "best_valid", "best_test", "reference_point"),
    *("limits", "feasible"),
)


@dataclass(frozen=True)
class Verification:
    """What ``verify`` found. Print it for the details, or read ``ok``.

    Attributes:
        replayed: How many runs were made again.
        stored: How many runs the study has.
        differences: A line for each thing that differs from what is stored.
        skipped: A line for each thing that could not be replayed, with the reason.
    """

    replayed: int
    stored: int
    differences: tuple[str, ...]
    skipped: tuple[str, ...]

    @property
    def ok(self) -> bool:
        """Whether some runs were replayed and nothing differed."""
        return self.replayed > 0 and not self.differences

    def __str__(self) -> str:
        lines = [f"differs: {line}" for line in self.differences]
        lines += [f"not replayed: {line}" for line in self.skipped]
        verdict = f"{len(self.differences)} differences" if self.differences else "no difference"
        if not (self.replayed or self.differences):
            verdict = "nothing is verified"
        return "\n".join(
            [*lines, f"Replayed {self.replayed:,} of {self.stored:,} runs: {verdict}."]
        )


def verify(
    path: str | os.PathLike[str],
    *,
    sample: int | None = 3,
    stored_code: bool = True,
    progress: bool = True,
) -> Verification:
    """Replay runs of a study, and compare them with what is stored, value by value.

    Every shard's checksum is checked, and all runs of a shard that fails are replayed. Measured
    times are not compared.

    Args:
        path: The study's folder.
        sample: How many runs of each method on each benchmark to replay. They are drawn afresh on
            every call. ``None`` replays all.
        stored_code: Rebuild a method that no package holds from the source in ``study.json``, which
            runs that code. ``False`` leaves such methods out.
        progress: Show a progress bar.

    Returns:
        What was replayed, what differed, and what was skipped.

    Examples:
        >>> results = nas.compare(
        ...     "local-search", "minibench/mnist1d", seeds=2, budget=nas.Budget(evaluations=5),
        ...     out="runs/first", progress=False,
        ... )
        >>> print(nas.verify("runs/first", progress=False))
        Replayed 6 of 6 runs: no difference.
    """
    from tqdm.auto import tqdm

    if sample is not None:
        arguments.whole("sample", sample, arguments.MOST_SEEDS)
    study = StoredStudy(StudyStore(path))
    with tempfile.TemporaryDirectory() as scratch:
        check = _Check(study, Path(path).expanduser(), Path(scratch), sample, stored_code)
        for experiment in tqdm(study.experiments(), unit="experiment", disable=not progress):
            check.experiment(experiment)
    return Verification(
        check.replayed, check.stored, tuple(check.differences), tuple(check.skipped)
    )


class _Check:
    def __init__(
        self, study: StoredStudy, folder: Path, scratch: Path, sample: int | None, stored_code: bool
    ) -> None:
        self.replayed = self.stored = 0
        self.differences: list[str] = []
        self.skipped: list[str] = []
        self._study, self._folder, self._scratch = study, folder, scratch
        self._sample, self._stored_code = sample, stored_code
        self._files: dict[str, str] = {}
        self._methods = {m.label: self._method(m.label) for m in study.manifest.methods}
        self._open: tuple[str, Testbed | None] | None = None

    def _method(self, label: str) -> Method | None:
        record = self._study.manifest.method(label)
        try:
            if not record.replays:
                raise InputError("it declares that a seed does not fix its trials")
            known = len(self._files)
            entry = entry_for(record, self._files)
            if not self._stored_code and (len(self._files) > known or record.name is None):
                raise InputError("it is no registered method, and stored code was not to be run")
            for name, text in self._files.items():
                (self._scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (self._scratch / name).write_text(text, encoding="utf-8")
            method = entry.method(self._scratch)
            for then, now in zip(
                record.with_inner(), method_record(method).with_inner(), strict=True
            ):
                if then.revision != now.revision and None not in (then.revision, now.revision):
                    raise InputError(
                        f"it ran at revision {then.revision} of {now.name or now.label}, which is "
                        f"now at {now.revision}; install {then.distribution} {then.version}"
                    )
        except InputError as error:
            self.skipped.append(f"method {label!r}: {error}")
            return None
        return method

    def _testbed(self, name: str) -> Testbed | None:
        if self._open is None or self._open[0] != name:
            try:
                self._open = name, self._reopen(self._study.manifest.benchmark(name))
            except InputError as error:
                self.skipped.append(f"benchmark {name}: {error}")
                self._open = name, None
        return self._open[1]

    def _reopen(self, record: BenchmarkRecord) -> Testbed:
        protocol = self._study.manifest.protocol
        if protocol != protocol.current():
            raise InputError(f"{RULES_CHANGED}; install that version to replay it")
        by_the_clock = protocol.budget.axis != "evaluations" or protocol.workers > 1
        if record.kind == "live" and record.timed and by_the_clock:
            raise InputError("measured training times decided which trials ran")
        benchmark = self._opened(record, "it")
        sides = side_table.matching(benchmark, record.side_tables)
        sources = [SourceBenchmark(self._opened(s, f"its source {s.name}")) for s in record.sources]
        testbed = Testbed(benchmark, protocol, sources)
        testbed.side_tables = sides
        now = testbed.record()
        self.differences += [
            f"benchmark {record.name}: {fact} is stored as {was} but is {getattr(now, fact)}"
            for fact in _CHECKED_FACTS
            if repr(was := getattr(record, fact)) != repr(getattr(now, fact))
        ]
        return testbed

    def _opened(self, record: BenchmarkRecord | SourceRecord, what: str) -> Benchmark:
        if record.origin is None:
            raise InputError(
                f"{what} was an object in a program, and the study cannot open it again"
            )
        benchmark = arguments.open_benchmark(located(record.origin, self._folder))
        if benchmark.fingerprint != record.fingerprint:
            raise InputError(
                f"the data of {record.name} here have fingerprint {benchmark.fingerprint}, "
                f"and the study's had {record.fingerprint} ({record.card.edition})"
            )
        benchmark.name = record.name
        return benchmark

    def experiment(self, experiment: Experiment) -> None:
        """Check the shards of one method on one benchmark, and replay some of their runs."""
        where = f"{experiment.method} on {experiment.benchmark}"
        intact, suspect = self._seeds(experiment, where)
        self.stored += len(intact) + len(suspect)
        if missing := sorted(set(experiment.seeds) - intact.keys() - suspect.keys()):
            self.differences.append(f"{where}: the seeds {quoted(missing)} are not stored")
        method, testbed = self._methods[experiment.method], self._testbed(experiment.benchmark)
        if method is None or testbed is None:
            return
        drawn = np.random.default_rng().permutation(list(intact))[: self._sample].tolist()
        chosen = {seed: intact[seed] for seed in drawn} | suspect
        for name in sorted(set(chosen.values())):
            runs = shard.decode(self._study.store.read_shard(name, check=False))
            for row, seed in enumerate(runs["seed"].to_pylist()):
                if chosen.get(seed) == name and self._methods[experiment.method]:
                    stored = runs.slice(row, 1).to_pylist()[0]
                    self._replay(f"{where}, seed {seed}", method, testbed, stored)

    def _seeds(self, experiment: Experiment, where: str) -> tuple[dict[int, str], dict[int, str]]:
        """Return the shard of each seed: in intact shards, and in damaged but readable ones."""
        intact: dict[int, str] = {}
        suspect: dict[int, str] = {}
        store = self._study.store
        for name in self._study.shards.get(experiment.key, ()):
            try:
                seeds = shard.decode(store.read_shard(name), ["seed"])["seed"].to_pylist()
                intact |= dict.fromkeys(seeds, name)
            except DamagedShardError:
                self.differences.append(f"{where}: shard {name} differs from its checksum")
                try:
                    runs = shard.decode(store.read_shard(name, check=False))
                    runs.validate(full=True)
                    seeds = set(runs["seed"].to_pylist()) & set(experiment.seeds)
                except (pa.ArrowException, OSError, KeyError, ValueError):
                    continue
                suspect |= dict.fromkeys(seeds, name)
        return intact, suspect

    def _replay(self, where: str, method: Method, testbed: Testbed, stored: dict[str, Any]) -> None:
        if stored.get("ended") in ("crash", "time limit"):
            self.skipped.append(f"{where}: it ended in a {stored['ended']}")
            return
        environment = self._study.manifest.environments.get(stored.get("environment", ""))
        recall(testbed.limits, stored.get("log", ()))
        options = BatchOptions(threads=environment.threads if environment else 1)
        batch = Batch("", Portable(method, ""), Portable(testbed, ""), (stored["seed"],), options)()
        unrepeatable = [
            "overhead_seconds",
            "environment",
            "error",
            "opened_benchmark",
            shard.ANSWERS,
        ]
        if testbed.benchmark.kind == "live":
            unrepeatable.append("_seconds")
            if shard.ANSWERS not in stored:  # format 1 charged one final training, however many ran
                unrepeatable.append("final_evaluations")
        again = {k: v for k, v in shard.decode(batch.content).to_pylist()[0].items() if k in stored}
        for run in (stored, again):
            run["log"] = shard.without_times(run.get("log", ()))
        difference = next(_differences(stored, again, "", tuple(unrepeatable)), None)
        record = self._study.manifest.method(method.label)
        edited = difference is not None and _edited(method, record)
        if edited and any(part.source for part in record.with_inner()):
            reason = "its stored source is not all of the code that ran"
            self.skipped.append(f"method {method.label!r}: {reason} ({where}: {difference})")
            self._methods[method.label] = None
            return
        self.replayed += 1
        if difference is not None:
            hint = " (the method's code has changed since)" if edited else ""
            self.differences.append(f"{where}: {difference}{hint}")


def _edited(method: Method, record: MethodRecord) -> bool:
    pairs = zip(record.with_inner(), method_record(method).with_inner(), strict=True)
    hashes = [(then.source_hash, now.source_hash) for then, now in pairs]
    return any(then != now for then, now in hashes if not then.startswith(OLD_HASH))


def _differences(stored: Any, again: Any, path: str, ignored: tuple[str, ...]) -> Iterator[str]:
    if isinstance(again, dict) and isinstance(stored, dict):
        # The first trial that differs says more than the result that followed from it.
        for key in sorted(again, key=lambda key: key != "trials"):
            if not key.endswith(ignored):
                yield from _differences(stored.get(key), again[key], f"{path} {key}", ignored)
    elif isinstance(again, list) and isinstance(stored, list):
        for number, (was, now) in enumerate(zip(stored, again, strict=False), start=1):
            yield from _differences(was, now, f"{path} row {number}", ignored)
        if len(stored) != len(again):
            yield f"{path.strip()} has {len(stored)} rows, and {len(again)} when replayed"
    elif stored != again and not (_lacking(stored) and _lacking(again)):
        yield f"{path.strip()} is stored as {quoted(stored)}, and is {quoted(again)} when replayed"


def _lacking(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))
