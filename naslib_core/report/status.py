"""How far a search or a study has come, as text. Reading it disturbs no process that writes."""

from __future__ import annotations

import contextlib
import json
import math
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from naslib_core.report.wording import amount, counted
from naslib_core.store import shard
from naslib_core.store.frames import StoredStudy
from naslib_core.store.json_log import JsonLog
from naslib_core.store.manifest import BenchmarkRecord
from naslib_core.store.predictor_store import PredictorStore
from naslib_core.store.search_log import DRIVER, SearchLog
from naslib_core.store.study_store import JOURNALS, StudyStore

_MOST_LISTED = 20
_STOPPED = "stopped; the same call goes on with it"
_ENDINGS = {
    "budget": "done",
    "finished": "done, since the method has nothing more to propose",
    "stalled": "done, since no further proposal met the limits",
}


def _is_held(lock: Path) -> bool:
    if not lock.exists():
        return False
    try:
        with contextlib.suppress(PermissionError), filelock.FileLock(lock).acquire(blocking=False):
            pass
    except filelock.Timeout:
        return True
    return False


def search_state(log: SearchLog) -> str:
    """Say in a few words whether a search is at work."""
    if log.done:
        return _ENDINGS[log.ended]
    if _is_held(log.path / DRIVER):
        return "running"
    return _STOPPED if log.begin.driven else "open"


def search_summary(log: SearchLog) -> list[str]:
    """Return what a search is, and what it has spent on which trials."""
    begin, tally = log.begin, Counter(entry.status for entry in log.entries.values())
    goal = f"{'maximises' if begin.metric.maximize else 'minimises'} {begin.metric.name}"
    goal += f" on {begin.name}" * bool(begin.fingerprint)
    goal += f", and minimises {', '.join(begin.objectives)}" * bool(begin.objectives)
    goal += "".join(f", with {name} at most {most:g}" for name, most in begin.limits.items())
    kinds = ", ".join(f"{count:,} {status}" for status, count in tally.most_common())
    spent = f"spent {amount(log.spent)} of {log.plan.budget} on "
    spent += counted(len(log.entries), "trial") + f" ({kinds})" * bool(kinds)
    if log.refused:
        spent += f"; {log.refused:,} more proposed, over a limit and not trained"
    return [f"{begin.method.label} {goal}", spent]


def search_status(log: SearchLog) -> str:
    """Return a search's progress, its best trial and those that are pending."""
    lines = [f"search {log.path}: {search_state(log)}", *search_summary(log)]
    staged = log.begin.epochs > 1
    if (best := log.best) is not None:
        length = f" after {counted(best.ask.stop, 'epoch')}" * staged
        measures = "".join(f", {name} {number:g}" for name, number in best.measures.items())
        lines += [
            f"best: {best.value:.6g}{length}{measures}, in {log.folder(best.ask.id)}",
            f"  {json.dumps(best.ask.config, ensure_ascii=False)}",
        ]
    for entry in list(log.pending.values())[:_MOST_LISTED]:
        ask = entry.ask
        span = f", epochs {ask.start} to {ask.stop}" * staged
        lines.append(f"pending: trial {ask.id}{span}, asked {amount(time.time() - ask.time)} s ago")
    return "\n".join(lines)


def study_status(folder: Path) -> str:
    """Return how many runs each method has made, and how far the unfinished live runs are."""
    study = StoredStudy(StudyStore(folder))
    manifest, lines, made, wanted = study.manifest, [], 0, 0
    for experiment in manifest.experiments:
        benchmark, seeds, failed = manifest.benchmark(experiment.benchmark), set(), 0
        for content in study.shard_contents(experiment):
            runs = shard.decode(content, ["seed", "valid", "test"])
            seeds.update(runs["seed"].to_pylist())
            failed += int(shard.unscored(runs, benchmark.best_test).sum())
        total = len(experiment.seeds)
        made, wanted = made + len(seeds), wanted + total
        lines.append(
            f"{experiment.method} on {experiment.benchmark}: {len(seeds):,} of "
            + counted(total, "run")
            + f", {failed:,} failed" * bool(failed)
        )
        journals = (folder / JOURNALS).glob(f"{experiment.key}-*.jsonl")
        for seed, path in sorted((int(p.stem.rpartition("-")[2]), p) for p in journals):
            if seed not in seeds:
                lines.append(f"  seed {seed}: {', '.join(_progress(path, benchmark))}")
    head = f"{made:,} of {counted(wanted, 'run')}, each with {manifest.protocol.budget}"
    return "\n".join([f"study {study.store.path}: {_state(folder, made, wanted)}", head, *lines])


def predictors_status(folder: Path) -> str:
    """Return how many runs a study of predictors has made."""
    store = PredictorStore(folder)
    manifest = store.read_manifest()
    assert manifest is not None
    runs = store.runs(manifest).values()
    wanted = sum(len(request.seeds) for request in manifest.requests)
    failed = sum(run.error is not None for run in runs)
    return (
        f"study of predictors {store.path}: {_state(folder, len(runs), wanted)}\n"
        f"{len(runs):,} of {counted(wanted, 'run')}{f', {failed:,} failed' if failed else ''}"
    )


def _state(folder: Path, made: int, wanted: int) -> str:
    if _is_held(folder / ".lock"):
        return "running"
    return "done" if made >= wanted else _STOPPED


def _progress(journal: Path, benchmark: BenchmarkRecord) -> Iterator[str]:
    """Yield what a live run's trainings have cost, and the best of the longest."""
    entries: list[Any] = []
    with contextlib.suppress(ValueError, FileNotFoundError):  # the run may end at any moment
        entries.extend(JsonLog(journal).read())
    reached: dict[object, int] = {}
    epochs, seconds, results = 0, 0.0, []
    sign = 1 if benchmark.metric.maximize else -1
    for (architecture, schedule, fidelity, draw), (value, took, *_) in entries:
        training = (tuple(architecture), schedule, draw)  # a training that goes on keeps its draw
        before = reached.get(training, 0)
        epochs += fidelity - before * (before < fidelity)
        reached[training], seconds = fidelity, seconds + took
        results += [(fidelity, sign * value)] * math.isfinite(value)
    yield counted(len(entries), "training")
    yield f"{amount(epochs / benchmark.fidelities[-1])} evaluations"
    if math.isfinite(seconds):
        yield f"{amount(seconds)} train seconds"
    if results:
        yield f"best {sign * max(results)[1]:.6g}"
