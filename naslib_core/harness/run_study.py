"""Carrying a plan out: one writer, each batch stored as it ends."""

from __future__ import annotations

import contextlib
import datetime
import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from naslib_core.benchmark import fingerprint_of
from naslib_core.errors import InputError
from naslib_core.execution import provenance
from naslib_core.execution.executors import Executor, InProcess, executor_for
from naslib_core.harness.batch import Batch, BatchOptions, FinishedBatch
from naslib_core.harness.dispatch import dispatch
from naslib_core.harness.plan import Plan
from naslib_core.registry import catalog
from naslib_core.store import shard
from naslib_core.store.manifest import Invocation, Manifest
from naslib_core.store.study_store import JOURNALS, StudyStore

if TYPE_CHECKING:
    from distributed import Client


def run_study(
    plan: Plan,
    store: StudyStore,
    *,
    jobs: int,
    scheduler: str | Client | None,
    threads: int,
    time_limit: float | None,
    progress: bool,
) -> None:
    """Make the plan's missing runs. Whatever can be refused is, before the folder is touched."""
    for testbed in plan.testbeds.values() if scheduler is None else ():
        testbed.get().benchmark.require_device()
    stored = store.read_manifest()
    manifest = plan.extend(store, stored)
    journals = None if store.path is None else store.path / JOURNALS
    if journals is not None and scheduler is not None:
        journals = Path(JOURNALS, fingerprint_of(str(store.path)))
    options = BatchOptions(threads=threads, time_limit=time_limit, journals=journals)
    parts: list[Any] = [*plan.methods.values(), *plan.testbeds.values()]
    with contextlib.ExitStack() as stack:
        apart = time_limit is not None
        executor = executor_for(parts, jobs=jobs, scheduler=scheduler, threads=threads, apart=apart)
        stack.enter_context(executor)
        stack.enter_context(store.writing())
        if _text(store.read_manifest()) != _text(stored):  # another call has written meanwhile
            manifest = plan.extend(store, stored := store.read_manifest())
        if _text(manifest) != _text(stored):
            store.write_manifest(manifest)
        if batches := plan.batches(manifest, store, options):
            if store.interrupted and isinstance(executor, InProcess):
                # The last writer died, and a method may have killed it: keep them apart if we can.
                with contextlib.suppress(InputError):
                    executor = stack.enter_context(executor_for(parts, threads=threads, apart=True))
            manifest = _run(batches, executor, store, manifest, progress)
        if any(manifest.method(label).rerunning for label in plan.methods):
            done = {"rerunning": False}
            methods = [
                m.model_copy(update=done) if m.label in plan.methods else m
                for m in manifest.methods
            ]
            store.write_manifest(manifest.model_copy(update={"methods": tuple(methods)}))
        store.tidy_journals({experiment.key for experiment in manifest.experiments})


def _text(manifest: Manifest | None) -> str | None:
    return None if manifest is None else manifest.model_dump_json()


def _run(
    batches: Sequence[Batch],
    executor: Executor,
    store: StudyStore,
    manifest: Manifest,
    progress: bool,
) -> Manifest:
    from tqdm.auto import tqdm

    commit, dirty = provenance.git_state()
    invocation = Invocation(
        started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        jobs=executor.slots,
        executor=executor.name,
        time_limit=batches[0].options.time_limit,
        git_commit=commit,
        git_dirty=dirty,
    )
    manifest = manifest.model_copy(update={"invocations": (*manifest.invocations, invocation)})
    recorded, scores, said = False, defaultdict[str, list[Any]](list), set[str]()
    total = sum(len(batch.seeds) for batch in batches)
    with tqdm(total=total, unit="run", disable=not progress, mininterval=0.5) as bar:
        for batch, result in dispatch(batches, executor):
            key = provenance.environment_key(result.environment)
            if not recorded or key not in manifest.environments:
                environments = {**manifest.environments, key: result.environment}
                manifest = manifest.model_copy(update={"environments": environments})
                store.write_manifest(manifest)
                recorded = True
            store.add_shard(batch.key, result.seeds[0], result.content)
            batch.discard_journals(result)
            if catalog().observed:
                _announce(batch, result, manifest)
            for message in set(result.warnings) - said:
                warnings.warn(message, stacklevel=4)
                said.add(message)
            bar.update(len(result.seeds))
            name = batch.testbed.get().benchmark.name
            scores[name].append(shard.decode(result.content, ["valid", "test"]))
    failed = sum(
        int(shard.unscored(pa.concat_tables(own), manifest.benchmark(name).best_test).sum())
        for name, own in scores.items()
    )
    if failed:  # since pandas would leave their NaN out of a mean without a word
        message = f"{failed:,} of {total:,} runs failed; see status and error in final()"
        warnings.warn(message, stacklevel=4)
    return manifest


def _announce(batch: Batch, result: FinishedBatch, manifest: Manifest) -> None:
    benchmark = manifest.benchmark(batch.testbed.get().benchmark.name)
    label, bests = batch.method.get().label, (benchmark.best_valid, benchmark.best_test)
    sign = 1 if benchmark.metric.maximize else -1
    runs = shard.decode(result.content, [*shard.SCALARS, *shard.LEDGER])
    for stored, failed in zip(
        runs.to_pylist(), shard.unscored(runs, benchmark.best_test), strict=True
    ):
        run: dict[str, Any] = {"benchmark": benchmark.name, "method": label, **stored}
        run["status"] = "failed" if failed else "ok"
        for split, best in zip(("valid", "test"), bests, strict=True):
            run[f"{split}_regret"] = math.nan if run[split] is None else sign * (best - run[split])
        catalog().announce(run)
