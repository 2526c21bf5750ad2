"""Planning: refusing what cannot run or be mixed, and finding the runs that are missing."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from naslib_core.benchmark import Meter, fingerprint_of, side_table, zero_cost
from naslib_core.benchmark.trainer import meets
from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.execution.portable import Portable
from naslib_core.harness import extension
from naslib_core.harness.batch import Batch, BatchOptions
from naslib_core.harness.method_record import method_record, uses_trainer
from naslib_core.harness.testbed import Testbed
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
from naslib_core.store.same_data import methods_on, united
from naslib_core.store.study_store import SET_ASIDE, DamagedShardError, StudyStore

MOST_RUNS = 10_000_000


def offers(testbed: Testbed, need: str) -> bool:
    """Say whether a benchmark, under its protocol, meets one need of a method."""
    benchmark = testbed.benchmark
    match need:
        case "choices":
            return bool(benchmark.space.choices)
        case "fidelities":
            return len(testbed.ladder) > 1
        case "curves":
            return testbed.resumable
        case "objectives":
            return bool(testbed.protocol.objectives)
        case "trainer":
            return benchmark.trainer_factory(testbed.top) is not None
        case "supernet" | "mixtures" | "vectors":
            factory = benchmark.trainer_factory(testbed.top)
            return factory is not None and meets(factory(Meter(), 0), need)
        case "parameters":
            return need in benchmark.measures and benchmark.measurer() is not None
        case "sources":
            return bool(testbed.sources.each)
        case _ if scores := zero_cost.scores_in([need]):
            return zero_cost.why_not(benchmark, testbed.top, *scores) is None
        case _:
            return benchmark.inherits


def fits(method: Method, testbed: Testbed) -> bool:
    """Say whether a benchmark meets all of a method's needs."""
    return all(offers(testbed, need) for need in method.needs)


def refuse_unmet(method: Method, testbed: Testbed) -> None:
    """Raise ``InputError`` for the first need that a benchmark does not meet."""
    for need in sorted(method.needs):
        if offers(testbed, need):
            continue
        name, scores = testbed.benchmark.name, zero_cost.scores_in([need])
        offer = "trainer" if scores else need
        able = [e.name for e in catalog().entries("benchmark") if offer in e.offers]
        remedy = f"Benchmarks that offer it: {', '.join(able)}" if able else "Drop one of the two"
        if scores:
            reason = zero_cost.why_not(testbed.benchmark, testbed.top, *scores)
            remedy = f". Benchmarks with a trainer: {', '.join(able)}" * (name not in able)
            raise InputError(f"{method.kind} {method.label!r} needs a score, but {reason}{remedy}")
        if need == "sources":
            remedy = "Name benchmarks of the same space in sources=, or with --source"
        if need == "objectives":
            remedy = f"The measures of {name}: {', '.join(testbed.benchmark.measures) or 'none'}"
        remedy = testbed.benchmark.obstacle(need) or remedy
        raise InputError(
            f"{method.kind} {method.label!r} needs {need} ({NEEDS[need]}), "
            f"which {name} does not offer in this study. {remedy}"
        )


class Plan:
    """Methods, benchmarks and seeds that have been checked against each other."""

    def __init__(
        self,
        protocol: Protocol,
        methods: Sequence[Method],
        testbeds: Sequence[Testbed],
        seeds: Sequence[int],
        *,
        rerun: Collection[str] = (),
        retry_failed: bool = False,
        skip_unmet: bool = False,
        attachments: Mapping[str, Sequence[Mapping[str, Any]]] | None = None,
    ) -> None:
        labels = [method.label for method in methods]
        names = [testbed.benchmark.name for testbed in testbeds]
        for kind, listed in (("method label", labels), ("benchmark", names)):
            for name, count in Counter(listed).items():
                if count > 1:
                    raise InputError(
                        f"the {kind} {name!r} is given {count} times; give it once or, "
                        "if they differ, name them apart"
                    )
        runs = len(methods) * len(testbeds) * len(seeds)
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
            fitting = [testbed for testbed in testbeds if fits(method, testbed)]
            for testbed in () if fitting and skip_unmet else testbeds:
                refuse_unmet(method, testbed)
            self.pairs |= dict.fromkeys(
                (method.label, testbed.benchmark.name) for testbed in fitting
            )
        measures = (*protocol.objectives, *protocol.limits)
        scores = zero_cost.scores_in(need for method in methods for need in method.needs)
        for testbed in testbeds:
            testbed.side_tables = side_table.holding(testbed.benchmark, measures, scores)
        self.protocol = protocol
        self.methods = {m.label: Portable(m, f"method {m.label!r}") for m in methods}
        self.testbeds = {
            name: Portable(
                t, f"benchmark {name}", also=(type(t.benchmark), type(t.space.unrestricted))
            )
            for name, t in zip(names, testbeds, strict=True)
        }
        self.seeds = seeds
        self.rerun, self.retry_failed = rerun, retry_failed
        self._attachments = attachments or {}
        self._methods = [method_record(method) for method in methods]
        self._benchmarks = [testbed.record() for testbed in testbeds]

    def extend(self, store: StudyStore, stored: Manifest | None) -> Manifest:
        """Return the manifest with this plan added, or refuse a study that it does not fit."""
        stored = stored or Manifest(protocol=self.protocol)
        extension.refuse_other_protocol(stored.protocol, self.protocol)
        benchmarks = {record.name: record for record in stored.benchmarks}
        for new in self._benchmarks:
            extension.refuse_other_data(known_before := benchmarks.get(new.name, new), new)
            earlier = methods_on(stored, new.name)
            benchmarks[new.name] = united(known_before, new, earlier, self._methods)
        methods, afresh = {record.label: record for record in stored.methods}, set()
        for record in self._methods:
            label, known = record.label, methods.get(record.label)
            if known is not None and self._starts_afresh(store, stored, record):
                afresh.add(label)
                known = known.model_copy(
                    update={"generation": known.generation + 1, "rerunning": True}
                )
            counted = {} if known is None else known.model_dump(include={"generation", "rerunning"})
            methods[label] = record.model_copy(update=counted)
        experiments = {
            (e.method, e.benchmark): e for e in stored.experiments if e.method not in afresh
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

    def _starts_afresh(self, store: StudyStore, stored: Manifest, record: MethodRecord) -> bool:
        """Say whether a stored method's runs are replaced. A rerun that was stopped goes on."""
        label = record.label
        if label in self.rerun and not stored.method(label).rerunning:
            return True
        testbeds = {name: testbed.get() for name, testbed in self.testbeds.items()}
        changes = extension.method_changes(
            store, stored, self.methods[label].get(), record, testbeds, retrying=self.retry_failed
        )
        if changes and label not in self.rerun:
            raise InputError(
                f"the folder holds runs of another {label!r}: {'; '.join(changes)}. Give it a "
                f"new label, or run it afresh with --rerun {label!r} (in Python, rerun=[...])"
            )
        return bool(changes)

    def _key(self, method: MethodRecord, benchmark: BenchmarkRecord) -> str:
        revisions = [part.revision for part in method.with_inner()]
        return fingerprint_of(
            [method.label, method.settings, revisions, method.generation],
            [benchmark.name, benchmark.fingerprint],
            self.protocol.model_dump(mode="json"),
        )

    def batches(self, manifest: Manifest, store: StudyStore, options: BatchOptions) -> list[Batch]:
        """Return what is missing, after setting aside what is damaged, superseded or retried."""
        shards, found = store.shards(), {name: list[Batch]() for name in self.testbeds}
        for key in shards.keys() - {experiment.key for experiment in manifest.experiments}:
            for name in shards[key]:
                store.set_aside(name)
        for experiment in manifest.experiments:
            asked = (experiment.method, experiment.benchmark) in self.pairs
            retried = set(self.seeds) if asked and self.retry_failed else set()
            names = shards.get(experiment.key, ())
            best_test = manifest.benchmark(experiment.benchmark).best_test
            done = _stored_seeds(store, experiment, names, retried, best_test)
            if asked and (missing := tuple(seed for seed in self.seeds if seed not in done)):
                method, testbed = (
                    self.methods[experiment.method],
                    self.testbeds[experiment.benchmark],
                )
                trains = testbed.get().benchmark.kind == "live" or uses_trainer(method.get())
                batch = Batch(experiment.key, method, testbed, missing, options, trains)
                found[experiment.benchmark].append(batch)
        return [batch for batches in found.values() for batch in batches]


def _stored_seeds(
    store: StudyStore,
    experiment: Experiment,
    names: Sequence[str],
    retried: set[int],
    best_test: float,
) -> set[int]:
    seeds = set()
    for name in names:
        try:
            content = store.read_shard(name)
        except DamagedShardError:
            store.set_aside(name)
            warnings.warn(
                f"shard {name} ({experiment.method} on {experiment.benchmark}) is damaged; "
                f"it was moved to {SET_ASIDE}/ and its runs count as missing",
                stacklevel=2,
            )
            continue
        runs = shard.decode(content, ["seed", "valid", "test"])
        stored = runs["seed"].to_numpy()
        again = set(stored[shard.unscored(runs, best_test)].tolist()) & retried
        kept = set(stored.tolist()) - again
        if again:
            if kept:
                store.add_shard(experiment.key, min(kept), shard.without(content, again))
            store.set_aside(name)
        seeds |= kept
    return seeds
