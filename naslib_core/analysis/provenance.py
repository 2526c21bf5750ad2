"""How a study came about: its ablations, its tuning, and the machines that it ran on."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from naslib_core.store.manifest import Environment, Manifest, MethodRecord
from naslib_core.store.tuning import TuningRecord


def changed_settings(record: MethodRecord) -> list[str]:
    """Return the settings that differ from their defaults. An inner method is not one."""
    roles = {inner.role for inner in record.wraps}
    return [
        name
        for name, value in record.settings.items()
        if name not in roles and (name not in record.defaults or record.defaults[name] != value)
    ]


@dataclass(frozen=True)
class Variation:
    """Two methods of one class that differ in one setting. ``base`` comes first in the study."""

    base: MethodRecord
    variant: MethodRecord
    setting: str


def variations(manifest: Manifest) -> list[Variation]:
    """Return every pair of methods that isolates a setting."""
    found = []
    for base, variant in itertools.combinations(manifest.methods, 2):
        if (base.reference, base.source_hash) == (variant.reference, variant.source_hash):
            names = [n for n, value in base.settings.items() if variant.settings.get(n) != value]
            found += [Variation(base, variant, names[0])] if len(names) == 1 else []
    return found


def pipeline_variants(manifest: Manifest) -> list[str]:
    """Return the live benchmarks that the study has with more than one set of settings."""
    stems = [b.name.partition(":")[0] for b in manifest.benchmarks if b.card.pipeline]
    return [stem for stem in dict.fromkeys(stems) if stems.count(stem) > 1]


@dataclass(frozen=True, kw_only=True)
class Tuned:
    """What is known of one method's tuning.

    ``overlap`` names the benchmarks that it was both tuned and run on. ``unexplained`` names the
    settings that are neither defaults nor the result of a recorded tuning.
    """

    method: MethodRecord
    records: tuple[TuningRecord, ...]
    by_authors: tuple[str, ...]
    overlap: tuple[str, ...]
    unexplained: tuple[str, ...]


def tuning_records(manifest: Manifest) -> list[TuningRecord]:
    """Return the tuning records that are attached to a study."""
    return [
        TuningRecord.model_validate(fields) for fields in manifest.attachments.get("tuning", ())
    ]


def tunings(manifest: Manifest) -> list[Tuned]:
    """Match each method, and those that it wraps, to the records by optimizer and settings."""
    attached, varied = tuning_records(manifest), variations(manifest)
    found = []
    for method in manifest.methods:
        records: list[TuningRecord] = []
        unexplained: list[str] = []
        for part in method.with_inner():
            own = [
                record
                for record in attached
                if record.optimizer in (part.name, re.split("[:.]", part.reference)[-1])
                and record.settings.items() <= part.settings.items()
            ]
            records += own
            unexplained += [] if own else changed_settings(part)
        # A part that an ablation switches off was not chosen for its results.
        switched = {
            v.setting
            for v in varied
            if method is v.variant and v.setting in (*v.base.components, *method.components)
        }
        by_authors = tuple(dict.fromkeys(b for p in method.with_inner() for b in p.tuned_on))
        names = {*by_authors, *(name for record in records for name in record.benchmarks)}
        prints = {fingerprint for record in records for fingerprint in record.fingerprints}
        ran_on = {p.benchmark for p in manifest.experiments if p.method == method.label}
        overlap = tuple(
            b.name
            for b in manifest.benchmarks
            if b.name in ran_on and (b.name in names or b.fingerprint in prints)
        )
        found.append(
            Tuned(
                method=method,
                records=tuple(records),
                by_authors=by_authors,
                overlap=overlap,
                unexplained=tuple(name for name in unexplained if name not in switched),
            )
        )
    return found


def differences(environments: Iterable[Environment]) -> dict[str, list[str]]:
    """Return what is not the same in all environments, with the values that it takes."""
    described = [
        {
            "CPU": environment.cpu,
            "GPU": ", ".join(environment.gpus) or "none",
            "system": environment.os,
            "Python": environment.python,
            "threads": str(environment.threads),
            **environment.libraries,
            **environment.plugins,
        }
        for environment in environments
    ]
    values: dict[str, set[str]] = defaultdict(set)
    for name in dict.fromkeys(name for facts in described for name in facts):
        values[name].update(facts.get(name, "absent") for facts in described)
    return {name: sorted(seen) for name, seen in values.items() if len(seen) > 1}
