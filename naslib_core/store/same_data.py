"""Whether two sets of runs on one benchmark met the same limits, sources and side tables."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from naslib_core.benchmark.zero_cost import scores_in
from naslib_core.errors import InputError
from naslib_core.store.manifest import BenchmarkRecord, Experiment, Manifest, MethodRecord


def methods_on(manifest: Manifest, benchmark: str) -> list[MethodRecord]:
    """Return the methods that have runs on a benchmark."""
    labels = {e.method for e in manifest.experiments if e.benchmark == benchmark}
    return [method for method in manifest.methods if method.label in labels]


def scores_used(manifest: Manifest, experiment: Experiment) -> tuple[list[str], list[str]]:
    """Return the zero-cost scores that an experiment read from records, and those it computed."""
    sides = manifest.benchmark(experiment.benchmark).side_tables
    recorded = {score for side in sides for score in side.scores}
    scores = scores_in(manifest.method(experiment.method).needs)
    return [s for s in scores if s in recorded], [s for s in scores if s not in recorded]


def united(
    old: BenchmarkRecord,
    new: BenchmarkRecord,
    earlier: Collection[MethodRecord],
    later: Collection[MethodRecord],
) -> BenchmarkRecord:
    """Return the record of a benchmark for two sets of methods' runs, or refuse to mix them."""
    sides = {side.name: side for side in (*new.side_tables, *old.side_tables)}
    was, now = ({s.name: (s.fingerprint, s.evaluations) for s in r.sources} for r in (old, new))
    if (old.limits, old.feasible) != (new.limits, new.feasible):
        change = "their limits leave other architectures"
    elif was != now:
        change = f"their sources differ: {was} against {now}, by fingerprint and sample size"
    elif other := [s.name for s in new.side_tables if s.fingerprint != sides[s.name].fingerprint]:
        change = f"the side table {other[0]} has another fingerprint in each"
    elif both := _computed(old, earlier, new) | _computed(new, later, old):
        change = (
            f"zero-cost scores are computed in one, and read from {min(both)} in the other, "
            "as happens when that side table is installed for only one"
        )
    else:
        return old.model_copy(update={"side_tables": tuple(sides.values())})
    raise InputError(f"two sets of runs on {old.name} cannot form one study: {change}")


def _computed(
    own: BenchmarkRecord, methods: Iterable[MethodRecord], other: BenchmarkRecord
) -> set[str]:
    """Name the other's side tables that record a score which these methods computed."""
    present = {side.name for side in own.side_tables}
    return {
        side.name
        for side in other.side_tables
        if side.name not in present
        for method in methods
        if set(side.scores) & set(scores_in(method.needs))
        # In 0.1.0 a method that read scores declared only a trainer.
        or (side.scores and set(method.needs) & {"trainer", "supernet"} == {"trainer"})
    }
