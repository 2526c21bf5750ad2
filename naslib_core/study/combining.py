"""Checking what a caller gives to select, rename or attach to results."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence

from naslib_core.errors import InputError, quoted
from naslib_core.store import selection
from naslib_core.store.frames import StudyReader
from naslib_core.store.tuning import TuningRecord, read_tuning
from naslib_core.study import arguments
from naslib_core.study.arguments import choose


def _names(kind: str, given: object, known: Collection[str]) -> list[str]:
    names = arguments.listed(f"{kind}s", given, arguments.MOST_METHODS)
    for name in names:
        choose(kind, name, known)
    return names


def select(study: StudyReader, methods: object, benchmarks: object) -> StudyReader:
    """Keep the methods and benchmarks that are named, or all where none are."""
    labels, names = list(study.stored_labels), list(study.stored_names)
    return selection.selected(
        study,
        labels if methods is None else _names("method", methods, labels),
        names if benchmarks is None else _names("benchmark", benchmarks, names),
    )


def drop(study: StudyReader, methods: object, benchmarks: object) -> StudyReader:
    """Leave out the methods and benchmarks that are named."""
    labels = _names("method", methods, study.stored_labels)
    names = _names("benchmark", benchmarks, study.stored_names)
    return selection.selected(
        study,
        [label for label in study.stored_labels if label not in labels],
        [name for name in study.stored_names if name not in names],
    )


def rename(study: StudyReader, names: object) -> StudyReader:
    """Rename methods and benchmarks."""
    if not isinstance(names, Mapping):
        raise InputError(f"{quoted(names)} must map old names to new, as {{'climb': 'Ours'}}")
    left_out = {name for experiment in study.left_out for name in experiment}
    known = study.stored_labels | study.stored_names
    for old, new in names.items():
        choose("method or benchmark", old, known)
        if not (isinstance(new, str) and new.strip() and new.isprintable()):
            raise InputError(
                f"the new name of {quoted(old)} must be a line of text, not {quoted(new)}"
            )
        if new in left_out and new not in known:
            raise InputError(
                f"{quoted(new)} was left out of these results, which their report must say; "
                f"choose another name for {quoted(old)}"
            )
    return selection.renamed(study, names)


def attach(
    study: StudyReader, ablations: Sequence[StudyReader], tunings: Sequence[object]
) -> StudyReader:
    """Attach ablations and tuning records, each of which must bear on the study."""
    from naslib_core.analysis import provenance

    for ablation in ablations:
        if not (
            provenance.ablated(study.manifest, ablation.manifest)
            or provenance.pipeline_variants(ablation)
        ):
            raise InputError(
                f"the study of {quoted(ablation.manifest.methods[0].label)} varies no pipeline, "
                "and no setting of a method that these results have with the same code and "
                "settings; ablate the method as it ran here"
            )
    records = list(map(_record, tunings))
    documents = {"tuning": [record.model_dump(mode="json") for record in records]}
    whole = selection.attached(study, documents, ablations)
    used = [record for tuned in provenance.tunings(whole) for record in tuned.records]
    for record, document in zip(records, documents["tuning"], strict=True):
        if TuningRecord.model_validate(document) not in used:
            raise InputError(
                f"the tuning chose {quoted(record.method)}, which these results do not have; "
                "compare the method with those settings"
            )
    return whole


def _record(given: object) -> TuningRecord:
    if isinstance(given, str | os.PathLike):
        return read_tuning(given)
    if isinstance(record := getattr(given, "record", None), TuningRecord):
        return record
    raise InputError(
        f"tuning={quoted(given)} must be what tune returned, or the file that it wrote"
    )
