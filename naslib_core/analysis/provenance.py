"""How a study came about: its ablations, its tuning, and the machines that it ran on."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from naslib_core.errors import InputError
from naslib_core.registry import catalog
from naslib_core.store.frames import StudyReader
from naslib_core.store.manifest import OLD_HASH, Environment, Manifest, MethodRecord
from naslib_core.store.selection import code_of, same_method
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
        if code_of(base) == code_of(variant):
            names = [n for n, value in base.settings.items() if variant.settings.get(n) != value]
            found += [Variation(base, variant, names[0])] if len(names) == 1 else []
    return found


def pipeline_variants(study: StudyReader) -> dict[str, list[str]]:
    """Return the live benchmarks that the study has with several settings, and their names."""
    variants = defaultdict(list)
    for record in study.manifest.benchmarks:
        if record.card.pipeline:
            variants[study.stored_names[record.name].partition(":")[0]].append(record.name)
    return {stem: names for stem, names in variants.items() if len(names) > 1}


def ablated(manifest: Manifest, ablation: Manifest) -> dict[str, str]:
    """Return the labels of an ablation's methods that a study has too, with the study's labels."""
    varied = [side for each in variations(ablation) for side in (each.base, each.variant)]
    return {
        side.label: method.label
        for side in varied
        for method in manifest.methods
        if same_method(side, method)
    }


@dataclass(frozen=True, kw_only=True)
class Tuned:
    """What is known of one method's tuning.

    ``by_authors`` names the benchmarks on which its defaults were chosen, and
    ``authors_evaluations`` is what that cost, or 0 if it is not declared. ``overlap`` names the
    benchmarks that it was both tuned and run on. ``unexplained`` names the settings that are
    neither defaults nor the result of a recorded tuning.
    """

    method: MethodRecord
    records: tuple[TuningRecord, ...]
    by_authors: tuple[str, ...]
    authors_evaluations: int
    overlap: tuple[str, ...]
    unexplained: tuple[str, ...]


def tuning_records(manifest: Manifest) -> list[TuningRecord]:
    """Return the tuning records that are attached to a study."""
    return [
        TuningRecord.model_validate(fields) for fields in manifest.attachments.get("tuning", ())
    ]


def tunings(study: StudyReader) -> list[Tuned]:
    """Match each method, and those that it wraps, to the records by optimizer and settings."""
    manifest = study.manifest
    attached, varied = tuning_records(manifest), variations(manifest)
    found = []
    for method in manifest.methods:
        # A part that an ablation switches off was not chosen for its results.
        switched = {
            v.setting
            for v in varied
            if method is v.variant and v.setting in (*v.base.components, *method.components)
        }
        records: list[TuningRecord] = []
        unexplained: list[str] = []
        for part in method.with_inner():
            own = [record for record in attached if _explains(record, part, switched)]
            records += own
            unexplained += [] if own else changed_settings(part)
        # Parts that declare the very same were tuned together, which counts once.
        declared = dict.fromkeys(map(_declared, method.with_inner()))
        by_authors = tuple(dict.fromkeys(name for names, _ in declared for name in names))
        names = {*by_authors, *(name for record in records for name in record.benchmarks)}
        stems = {name.partition(":")[0] for name in names}
        prints = {fingerprint for record in records for fingerprint in record.fingerprints}
        ran_on = {p.benchmark for p in manifest.experiments if p.method == method.label}
        overlap = tuple(
            b.name
            for b in manifest.benchmarks
            if b.name in ran_on
            and (study.stored_names[b.name].partition(":")[0] in stems or b.fingerprint in prints)
        )
        found.append(
            Tuned(
                method=method,
                records=tuple(records),
                by_authors=by_authors,
                authors_evaluations=sum(evaluations for _, evaluations in declared),
                overlap=overlap,
                unexplained=tuple(name for name in unexplained if name not in switched),
            )
        )
    return found


def _explains(record: TuningRecord, method: MethodRecord, switched: set[str]) -> bool:
    chosen = {name: value for name, value in record.settings.items() if name not in switched}
    optimizers = method.name, re.split("[:.]", method.reference)[-1]
    return record.optimizer in optimizers and chosen.items() <= method.settings.items()


def _declared(method: MethodRecord) -> tuple[tuple[str, ...], int]:
    """Return where a method's authors tuned it, and with how many evaluations.

    Release 0.1.0 stored neither for its own methods, so they now say what that revision had.
    """
    if method.name and method.source_hash.startswith(OLD_HASH):
        with contextlib.suppress(InputError):
            installed = catalog().find("method", method.name).load()
            return getattr(installed, "_first_tuning", (method.tuned_on, 0))
    return method.tuned_on, method.tuning_evaluations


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
    # Releases record different libraries, so one that is not listed need not have been absent.
    one_release = len({facts.get("naslib-core") for facts in described}) == 1
    values = {
        name: {facts.get(name, "absent") for facts in described if one_release or name in facts}
        for name in dict.fromkeys(name for facts in described for name in facts)
    }
    return {name: sorted(seen) for name, seen in values.items() if len(seen) > 1}
