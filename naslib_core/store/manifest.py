"""The contents of ``study.json``."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import pydantic

from naslib_core.benchmark import Budget, Card, Metric
from naslib_core.benchmark.limits import Limit
from naslib_core.benchmark.side_table import SideRecord
from naslib_core.benchmark.transfer import SourceRecord
from naslib_core.errors import InputError, explain

FORMAT_VERSION = 2

# JSON has no NaN, so it is written as null.
Number = Annotated[float, pydantic.BeforeValidator(lambda v: math.nan if v is None else v)]


class Record(pydantic.BaseModel):
    """A frozen part of the manifest."""

    model_config = pydantic.ConfigDict(frozen=True, defer_build=True)


class Protocol(Record):
    """The rules that every run of a study shares."""

    budget: Budget
    noise: Literal["run", "mean"] = "run"
    fidelity: int | None = None
    objectives: tuple[str, ...] = ()
    limits: dict[str, float | str] = {}
    sources: tuple[str, ...] = ()
    source_evaluations: int = 0
    workers: int = 1
    semantics: int = 1
    """The version of the harness's rules. It rises when the same study would give other trials.

    Version 2 reserves the cost of trials that are under way. That changes nothing for one worker,
    nor for a budget of elapsed seconds, so such protocols still have version 1.
    """

    @pydantic.model_serializer(mode="wrap")
    def _without_unused(self, fields_of: pydantic.SerializerFunctionWrapHandler) -> Any:
        """Leave out what 0.1.0 lacked unless it is used, since the keys of runs hash the rest."""
        newer = ("limits", "sources", "source_evaluations")
        return {k: v for k, v in fields_of(self).items() if v or k not in newer}

    def current(self) -> Protocol:
        """Return this protocol under today's rules."""
        reserves = self.workers > 1 and self.budget.axis != "elapsed_seconds"
        return self.model_copy(update={"semantics": 2 if reserves else 1})


RULES_CHANGED = (
    "it ran with several workers under the rules of naslib-core 0.1.0, in which trials started "
    "past the budget and only the fastest were charged"
)


class MethodRecord(Record):
    """A method as it ran.

    ``name`` is its registered name and ``reference`` its class, as ``module:name``. ``source``
    maps module names to text, for a method that no distribution holds. ``wraps`` are its inner
    methods, each with the setting that holds it as its ``role``. ``tuned_on`` names the benchmarks
    on which its authors chose its defaults. ``generation`` counts how often it was run afresh,
    and ``rerunning`` says that the latest such call has not ended. ``components`` are those that
    are switched on. ``source_hash`` is empty where a declared ``revision`` identifies the code.
    A predictor has such a record too, of the ``kind`` ``"predictor"``.
    """

    label: str
    kind: str = "method"
    name: str | None
    reference: str
    settings: dict[str, Any]
    defaults: dict[str, Any] = {}
    components: tuple[str, ...] = ()
    tunables: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    revision: int | None = None
    source_hash: str
    distribution: str | None = None
    version: str | None = None
    source: dict[str, str] = {}
    bibtex: str = ""
    notes: tuple[str, ...] = ()
    replays: bool = True
    tuned_on: tuple[str, ...] = ()
    tuning_evaluations: int = 0
    wraps: tuple[MethodRecord, ...] = ()
    role: str | None = None
    generation: int = 0
    rerunning: bool = False

    def with_inner(self) -> list[MethodRecord]:
        """Return this method, then those that it wraps, depth first."""
        return [self, *(part for inner in self.wraps for part in inner.with_inner())]


class BenchmarkRecord(Record):
    """A benchmark as it ran, under the study's protocol.

    ``noise`` says what queries really drew from. ``reference_point`` has the worst value of the
    metric, then of each objective, and ``true_front`` the Pareto front in that order, if it is
    known. ``origin`` is how to open it again, if that is known.

    Under ``limits``, the best results and the front are those of the feasible architectures.
    ``feasible`` counts those in the cut space, if it can be listed, and ``pooled`` says that they
    were too rare to sample by rejection. ``side_tables`` are those that the study uses.
    """

    name: str
    fingerprint: str
    kind: str
    space: str
    size: int | None
    metric: Metric
    card: Card
    fidelities: tuple[int, ...]
    resumable: bool
    final_fidelity: int
    noise: str
    timed: bool
    scores_every_incumbent: bool = True
    best_valid: Number
    best_test: Number
    reference_point: tuple[Number, ...] = ()
    true_front: tuple[tuple[float, ...], ...] = ()
    origin: dict[str, Any] | None = None
    limits: tuple[Limit, ...] = ()
    feasible: int | None = None
    pooled: bool = False
    side_tables: tuple[SideRecord, ...] = ()
    sources: tuple[SourceRecord, ...] = ()


class Experiment(Record):
    """One method on one benchmark: the seeds asked for, and the key that names its shards."""

    method: str
    benchmark: str
    key: str
    seed_ranges: tuple[tuple[int, int], ...]

    @property
    def seeds(self) -> list[int]:
        """The seeds, ascending."""
        return [seed for first, last in self.seed_ranges for seed in range(first, last + 1)]


def seed_ranges(seeds: Iterable[int]) -> tuple[tuple[int, int], ...]:
    """Return the seeds as inclusive ranges."""
    ranges: list[tuple[int, int]] = []
    for seed in sorted(set(seeds)):
        if ranges and ranges[-1][1] == seed - 1:
            ranges[-1] = (ranges[-1][0], seed)
        else:
            ranges.append((seed, seed))
    return tuple(ranges)


class Environment(Record):
    """The hardware and software that some runs met. Each run names one by its key."""

    cpu: str
    cores: int
    gpus: tuple[str, ...]
    os: str
    python: str
    libraries: dict[str, str]
    plugins: dict[str, str]
    threads: int


class Invocation(Record):
    """One call that added runs. The commit is that of the working directory, if it has one."""

    started: str
    jobs: int
    executor: str
    time_limit: float | None = None
    git_commit: str | None = None
    git_dirty: bool = False


class Manifest(Record):
    """What a study consists of, and where its runs came from.

    ``attachments`` are JSON documents by kind, such as how a method's settings were tuned.
    """

    format_version: int = FORMAT_VERSION
    protocol: Protocol
    methods: tuple[MethodRecord, ...] = ()
    benchmarks: tuple[BenchmarkRecord, ...] = ()
    experiments: tuple[Experiment, ...] = ()
    environments: dict[str, Environment] = {}
    invocations: tuple[Invocation, ...] = ()
    attachments: dict[str, list[dict[str, Any]]] = {}

    def method(self, label: str) -> MethodRecord:
        """Return the method with this label."""
        return {method.label: method for method in self.methods}[label]

    def benchmark(self, name: str) -> BenchmarkRecord:
        """Return the benchmark with this name."""
        return {benchmark.name: benchmark for benchmark in self.benchmarks}[name]


OLD_HASH = "0.1.0:"
"""Starts a ``source_hash`` of format 1, which cannot be compared with one of today's."""


def _upgraded(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a manifest of format 1 in today's format."""

    def method(old: dict[str, Any]) -> dict[str, Any]:
        return old | {
            "revision": 1 if old.get("distribution") == "naslib-core" else None,
            "source_hash": OLD_HASH + old["source_hash"],
            "wraps": list(map(method, old.get("wraps", ()))),
        }

    if fields["format_version"] > 1:
        return fields
    return fields | {
        "format_version": FORMAT_VERSION,
        "experiments": fields.get("pairings", ()),
        "methods": list(map(method, fields.get("methods", ()))),
    }


def parse_manifest(content: bytes, where: str) -> Manifest:
    """Read a manifest, refusing a newer format before anything in it is interpreted."""
    try:
        fields = json.loads(content)
        newer = fields["format_version"] > FORMAT_VERSION
        if not newer:
            return Manifest.model_validate(_upgraded(fields))
    except pydantic.ValidationError as error:
        reason = explain(error, (), "field")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        reason = f"{type(error).__name__}: {error}"
    else:
        raise InputError(
            f"{where} has study format version {fields['format_version']}, and this naslib-core "
            f"reads up to version {FORMAT_VERSION}; upgrade naslib-core"
        )
    raise InputError(
        f"{where} is damaged or is not a study of naslib-core ({reason}); "
        "restore it, or choose another folder"
    )
