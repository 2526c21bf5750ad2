"""Planning: refusing what cannot run or be mixed, and finding the runs that are missing."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from naslib_core.benchmark import Meter, fingerprint_of
from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.harness.arena import Arena
from naslib_core.harness.method_record import method_record, source_hashes
from naslib_core.optimizer import NEEDS
from naslib_core.registry import catalog
from naslib_core.registry.method import Method
from naslib_core.store import shard
from naslib_core.store.manifest import (
    BenchmarkRecord,
    Experiment,
    Manifest,
    MethodRecord,
    Protocol,
    seed_ranges,
)
from naslib_core.store.study_store import SET_ASIDE, DamagedShardError, StudyStore

MOST_RUNS = 10_000_000


@dataclass(frozen=True)
class Task:
    """The runs of one experiment that are still to do."""

    key: str
    method: Method
    arena: Arena
    seeds: tuple[int, ...]


def offers(arena: Arena, need: str) -> bool:
    """Say whether a benchmark, under its protocol, meets one need of a method."""
    benchmark = arena.benchmark
    match need:
        case "choices":
            return bool(benchmark.space.choices)
        case "fidelities":
            return len(arena.ladder) > 1
        case "objectives":
            return bool(arena.protocol.objectives)
        case "trainer":
            return benchmark.trainer_factory(arena.top) is not None
        case "supernet" | "vectors":
            factory = benchmark.trainer_factory(arena.top)
            return factory is not None and need in factory(Meter(), 0).offers
        case "parameters":
            return need in benchmark.measures and benchmark.measurer() is not None
        case _:
            return benchmark.inherits


def _fits(method: Method, arena: Arena) -> bool:
    return all(offers(arena, need) for need in method.needs)


def _refuse_unmet(method: Method, arena: Arena) -> None:
    for need in sorted(method.needs):
        if offers(arena, need):
            continue
        name = arena.benchmark.name
        able = [e.name for e in catalog().entries("benchmark") if need in e.offers]
        remedy = f"Benchmarks that offer it: {', '.join(able)}" if able else "Drop one of the two"
        if need == "objectives":
            remedy = f"The measures of {name}: {', '.join(arena.benchmark.measures) or 'none'}"
        raise InputError(
            f"method {method.label!r} needs {need} ({NEEDS[need]}), "
            f"which {name} does not offer in this study. {remedy}"
        )


class Plan:
    """Methods, benchmarks and seeds that have been checked against each other."""

    def __init__(
        self,
        protocol: Protocol,
        methods: Sequence[Method],
        arenas: Sequence[Arena],
        seeds: Sequence[int],
        *,
        rerun: Collection[str] = (),
        skip_unmet: bool = False,
        attachments: Mapping[str, Sequence[Mapping[str, Any]]] | None = None,
    ) -> None:
        labels = [method.label for method in methods]
        names = [arena.benchmark.name for arena in arenas]
        for kind, listed in (("method label", labels), ("benchmark", names)):
            for name, count in Counter(listed).items():
                if count > 1:
                    raise InputError(
                        f"the {kind} {name!r} is given {count} times; give it once or, "
                        "if they differ, name them apart"
                    )
        runs = len(methods) * len(arenas) * len(seeds)
        if runs > MOST_RUNS:
            raise InputError(f"the study has {runs:,} runs, over the limit of {MOST_RUNS:,}")
        for label in rerun:
            if label not in labels:
                raise InputError(
                    f"cannot rerun {quoted(label)}: it is not among this call's methods"
                    f"{did_you_mean(str(label), labels)} Their labels: {quoted(labels, 500)}"
                )
        self.pairs: dict[tuple[str, str], None] = {}
        for method in methods:
            fitting = [arena for arena in arenas if _fits(method, arena)]
            for arena in () if fitting and skip_unmet else arenas:
                _refuse_unmet(method, arena)
            self.pairs |= dict.fromkeys((method.label, arena.benchmark.name) for arena in fitting)
        self.protocol = protocol
        self.methods = dict(zip(labels, methods, strict=True))
        self.arenas = dict(zip(names, arenas, strict=True))
        self.seeds = seeds
        self.rerun = rerun
        self._attachments = attachments or {}
        self._methods = [method_record(method) for method in methods]
        self._benchmarks = [arena.record() for arena in arenas]

    def extend(self, stored: Manifest | None) -> Manifest:
        """Return the manifest with this plan added, or refuse a study that it does not fit."""
        stored = stored or Manifest(protocol=self.protocol)
        _refuse_other_protocol(stored.protocol, self.protocol)
        methods = {record.label: record for record in stored.methods}
        for record in self._methods:
            known = methods.setdefault(record.label, record)
            if record.label not in self.rerun:
                _refuse_other_method(known, record)
            elif known is not record:
                methods[record.label] = record.model_copy(
                    update={"generation": known.generation + 1}
                )
        benchmarks = {record.name: record for record in stored.benchmarks}
        for benchmark in self._benchmarks:
            _refuse_other_data(benchmarks.setdefault(benchmark.name, benchmark), benchmark)
        experiments = {
            (p.method, p.benchmark): p for p in stored.experiments if p.method not in self.rerun
        }
        ranges = seed_ranges(self.seeds)
        for label, name in self.pairs:
            old = experiments.get((label, name))
            experiments[label, name] = Experiment(
                method=label,
                benchmark=name,
                key=old.key if old else self._key(methods[label], benchmarks[name]),
                seed_ranges=seed_ranges([*old.seeds, *self.seeds]) if old else ranges,
            )
        attachments = {kind: list(documents) for kind, documents in stored.attachments.items()}
        for kind, documents in self._attachments.items():
            kept = attachments.setdefault(kind, [])
            kept += [dict(document) for document in documents if document not in kept]
        return stored.model_copy(
            update={
                "methods": tuple(methods.values()),
                "benchmarks": tuple(benchmarks.values()),
                "experiments": tuple(experiments.values()),
                "attachments": attachments,
            }
        )

    def _key(self, method: MethodRecord, benchmark: BenchmarkRecord) -> str:
        return fingerprint_of(
            [method.label, method.settings, source_hashes(method), method.generation],
            [benchmark.name, benchmark.fingerprint],
            self.protocol.model_dump(mode="json"),
        )

    def tasks(self, manifest: Manifest, store: StudyStore) -> list[Task]:
        """Return what is missing, after setting damaged and superseded shards aside."""
        shards = store.shards()
        for key in shards.keys() - {experiment.key for experiment in manifest.experiments}:
            for name in shards[key]:
                store.set_aside(name)
        tasks = []
        for experiment in manifest.experiments:
            done = _stored_seeds(store, experiment, shards.get(experiment.key, ()))
            if (experiment.method, experiment.benchmark) in self.pairs:
                missing = tuple(seed for seed in self.seeds if seed not in done)
                method, arena = self.methods[experiment.method], self.arenas[experiment.benchmark]
                tasks += [Task(experiment.key, method, arena, missing)] if missing else []
        order = list(self.arenas)
        return sorted(tasks, key=lambda task: order.index(task.arena.benchmark.name))


def _stored_seeds(store: StudyStore, experiment: Experiment, names: Sequence[str]) -> set[int]:
    seeds = set()
    for name in names:
        try:
            seeds.update(shard.decode(store.read_shard(name), ["seed"])["seed"].to_pylist())
        except DamagedShardError:
            store.set_aside(name)
            warnings.warn(
                f"shard {name} ({experiment.method} on {experiment.benchmark}) is damaged; "
                f"it was moved to {SET_ASIDE}/ and its runs count as missing",
                stacklevel=2,
            )
    return seeds


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} was {old.get(name)} and is now {new.get(name)}"
        for name in {**old, **new}
        if name not in old or name not in new or old[name] != new[name]
    ]


def _refuse_other_protocol(old: Protocol, new: Protocol) -> None:
    if old != new:
        raise InputError(
            "the folder holds a study with another protocol: "
            f"{'; '.join(_differences(dict(old), dict(new)))}. "
            "Repeat its protocol, or choose another folder"
        )


def _refuse_other_method(old: MethodRecord, new: MethodRecord) -> None:
    differences = _differences(old.settings, new.settings)
    if source_hashes(old) != source_hashes(new):
        differences.append("its source code has changed, or a value that the code names")
    if differences:
        raise InputError(
            f"the folder holds runs of another {old.label!r}: {'; '.join(differences)}. Give it a "
            f"new label, or run it afresh with --rerun {old.label!r} (in Python, rerun=[...])"
        )


def _refuse_other_data(old: BenchmarkRecord, new: BenchmarkRecord) -> None:
    if old.fingerprint != new.fingerprint:
        was, now = (f"{r.fingerprint} {r.card.edition}".strip() for r in (old, new))
        raise InputError(
            f"the folder holds runs on other data or another pipeline of {old.name}: its "
            f"fingerprint was {was} and is now {now}. Choose another folder"
        )
