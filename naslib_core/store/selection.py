"""Studies merged, cut down or renamed. Nothing here writes: the folders stay as they are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from naslib_core.errors import InputError, quoted
from naslib_core.store.frames import StudyReader
from naslib_core.store.manifest import OLD_HASH, Experiment, Manifest, MethodRecord, seed_ranges
from naslib_core.store.same_data import methods_on, united

Key = tuple[str, str]
"""A method's label and a benchmark's name."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Selection(StudyReader):
    """A study that is read from others. ``sources`` says where each experiment's runs are."""

    manifest: Manifest
    sources: Mapping[Key, tuple[tuple[StudyReader, Experiment], ...]]
    studies: int = 1
    left_out: tuple[Key, ...] = ()
    ablations: tuple[StudyReader, ...] = ()

    def shard_contents(self, experiment: Experiment) -> Iterator[bytes]:
        """Yield the bytes of an experiment's shards, those of the first study first."""
        for study, stored in self.sources[_key(experiment)]:
            yield from study.shard_contents(stored)

    def stored_as(self, experiment: Experiment) -> Experiment:
        """Return an experiment under the names that it ran with."""
        return self.sources[_key(experiment)][0][1]


def _key(experiment: Experiment) -> Key:
    return experiment.method, experiment.benchmark


def _selection(study: StudyReader) -> Selection:
    if isinstance(study, Selection):
        return study
    sources = {_key(each): ((study, each),) for each in study.manifest.experiments}
    return Selection(manifest=study.manifest, sources=sources)


def code_of(method: MethodRecord) -> tuple[object, ...]:
    """Return what is equal for two methods that ran the same code, whatever their settings."""
    by_revision = method.revision is not None and method.source_hash.startswith(OLD_HASH)
    return (
        method.name or method.reference,
        method.revision,
        "" if by_revision else method.source_hash,
    )


def same_method(first: MethodRecord, second: MethodRecord) -> bool:
    """Say whether two records are of the same code with the same settings."""
    codes = [list(map(code_of, method.with_inner())) for method in (first, second)]
    return codes[0] == codes[1] and first.settings == second.settings


def selected(study: StudyReader, methods: Sequence[str], benchmarks: Sequence[str]) -> Selection:
    """Keep the runs of these methods on these benchmarks, in the order given."""
    whole, manifest = _selection(study), study.manifest
    kept = [e for e in manifest.experiments if e.method in methods and e.benchmark in benchmarks]
    if not kept:
        raise InputError(
            "the selection leaves no runs; keep a method and a benchmark that it ran on"
        )
    labels, names = {e.method for e in kept}, {e.benchmark for e in kept}
    sources = {_key(experiment): whole.sources[_key(experiment)] for experiment in kept}
    changes = {
        "methods": tuple(manifest.method(m) for m in dict.fromkeys(methods) if m in labels),
        "benchmarks": tuple(manifest.benchmark(b) for b in dict.fromkeys(benchmarks) if b in names),
        "experiments": tuple(kept),
    }
    return replace(
        whole,
        manifest=manifest.model_copy(update=changes),
        sources=sources,
        left_out=(*whole.left_out, *(key for key in whole.sources if key not in sources)),
    )


def renamed(study: StudyReader, names: Mapping[str, str]) -> Selection:
    """Give methods and benchmarks other names."""
    whole, manifest = _selection(study), study.manifest

    def new(name: str) -> str:
        return names.get(name, name)

    methods = tuple(m.model_copy(update={"label": new(m.label)}) for m in manifest.methods)
    benchmarks = tuple(b.model_copy(update={"name": new(b.name)}) for b in manifest.benchmarks)
    for kind, own in (
        ("method", [m.label for m in methods]),
        ("benchmark", [b.name for b in benchmarks]),
    ):
        if twice := [name for name, count in Counter(own).items() if count > 1]:
            raise InputError(f"two {kind}s would be called {quoted(twice[0])}; choose another name")
    experiments = tuple(
        each.model_copy(update={"method": new(each.method), "benchmark": new(each.benchmark)})
        for each in manifest.experiments
    )
    changes = {"methods": methods, "benchmarks": benchmarks, "experiments": experiments}
    return replace(
        whole,
        manifest=manifest.model_copy(update=changes),
        sources={(new(m), new(b)): source for (m, b), source in whole.sources.items()},
        left_out=tuple((new(m), new(b)) for m, b in whole.left_out),
    )


def merged(first: StudyReader, second: StudyReader) -> Selection:
    """Join two studies of one protocol. Of a run that both have, the first's counts."""
    ours, theirs = _selection(first), _selection(second)
    one, other = ours.manifest, theirs.manifest
    _refuse_unlike(one, other)
    experiments = {_key(experiment): experiment for experiment in one.experiments}
    sources = dict(ours.sources)
    for experiment in other.experiments:
        key = _key(experiment)
        seeds = seed_ranges([*experiments.get(key, experiment).seeds, *experiment.seeds])
        experiments[key] = experiment.model_copy(update={"seed_ranges": seeds})
        sources[key] = (*sources.get(key, ()), *theirs.sources[key])
    benchmarks = {record.name: record for record in one.benchmarks}
    for record in other.benchmarks:
        methods = (methods_on(manifest, record.name) for manifest in (one, other))
        benchmarks[record.name] = united(benchmarks.get(record.name, record), record, *methods)
    changes = {
        "methods": tuple({m.label: m for m in (*one.methods, *other.methods)}.values()),
        "benchmarks": tuple(benchmarks.values()),
        "experiments": tuple(experiments.values()),
        "environments": one.environments | other.environments,
        "invocations": (*one.invocations, *other.invocations),
    }
    whole = Selection(
        manifest=one.model_copy(update=changes),
        sources=sources,
        studies=ours.studies + theirs.studies,
        left_out=tuple(key for key in (*ours.left_out, *theirs.left_out) if key not in sources),
        ablations=ours.ablations,
    )
    return attached(whole, other.attachments, theirs.ablations)


def _refuse_unlike(one: Manifest, other: Manifest) -> None:
    differing = [
        f"{name} {ours} against {theirs}"
        for (name, ours), (_, theirs) in zip(one.protocol, other.protocol, strict=True)
        if ours != theirs
    ]
    if differing:
        raise InputError(
            f"studies of different protocols are not merged: {'; '.join(differing)}. "
            "Run the methods under one protocol"
        )
    remedy = "rename or drop one of them first, as in load(a).merge(load(b).rename({OLD: NEW}))"
    prints = {record.name: record.fingerprint for record in one.benchmarks}
    for record in other.benchmarks:
        if prints.get(record.name, record.fingerprint) != record.fingerprint:
            raise InputError(
                f"the studies' benchmarks named {quoted(record.name)} differ in their "
                f"fingerprints; {remedy}"
            )
    methods = {method.label: method for method in one.methods}
    for method in other.methods:
        if not same_method(methods.get(method.label, method), method):
            raise InputError(
                f"the studies' methods labelled {quoted(method.label)} differ in their code or "
                f"settings; {remedy}"
            )


def attached(
    study: StudyReader,
    documents: Mapping[str, Sequence[dict[str, Any]]],
    ablations: Sequence[StudyReader],
) -> Selection:
    """Add evidence: documents by kind, such as tuning records, and studies that are ablations."""
    whole = _selection(study)
    kept = {kind: list(own) for kind, own in whole.manifest.attachments.items()}
    for kind, given in documents.items():
        for document in given:
            if document not in kept.setdefault(kind, []):
                kept[kind].append(document)
    studies = list(whole.ablations)
    for ablation in ablations:
        if all(ablation.manifest.experiments != own.manifest.experiments for own in studies):
            studies.append(ablation)
    manifest = whole.manifest.model_copy(update={"attachments": kept})
    return replace(whole, manifest=manifest, ablations=tuple(studies))
