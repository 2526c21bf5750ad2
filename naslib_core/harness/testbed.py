"""A testbed: a benchmark under a protocol, with all that its runs share."""

from __future__ import annotations

import contextlib
import copy
import functools
import math
import weakref
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from naslib_core.benchmark import Benchmark, Meter, Problem, side_table, zero_cost
from naslib_core.benchmark.limits import Limits
from naslib_core.benchmark.problem import Usage
from naslib_core.benchmark.transfer import SourceBenchmark, Sources
from naslib_core.errors import InputError, quoted
from naslib_core.harness import seeds
from naslib_core.optimizer import Trial
from naslib_core.registry.lookup import get_benchmark
from naslib_core.space import Architecture
from naslib_core.space.rows import RowSpace
from naslib_core.store.manifest import BenchmarkRecord, Protocol

_MOST_REMEMBERED = 250_000
_serving: weakref.WeakKeyDictionary[Testbed, tuple[Testbed, str | None]] = (
    weakref.WeakKeyDictionary()
)


class ProtocolError(Exception):
    """A method broke a rule of the protocol, which fails its run."""


@dataclass(slots=True, eq=False)
class Identity:
    """An architecture as the harness knows it. ``key`` enters its noise; ``row`` is its table's."""

    canonical: Architecture
    text: str
    key: int
    number: int
    row: int


class Testbed:
    """Settles the ladder, and refuses a protocol that the benchmark cannot serve.

    ``by_name`` says that the study itself opened the benchmark by its registered name, so that
    nobody can have changed it since, and a worker may open its own.
    """

    __test__ = False  # for pytest, which collects by name

    def __init__(
        self,
        benchmark: Benchmark,
        protocol: Protocol,
        sources: Sequence[SourceBenchmark] = (),
        *,
        by_name: bool = False,
    ) -> None:
        self.by_name = by_name and benchmark.origin == {"name": benchmark.name}
        self.benchmark = benchmark
        self.protocol = protocol
        schedules = {schedule.length: schedule for schedule in benchmark.schedules}
        self.top = protocol.fidelity or max(schedules)
        self._refuse_mismatch(list(schedules))
        self.limits = Limits(benchmark, protocol.limits, protocol.objectives)
        self.space = self.limits.space
        """The space that methods get."""
        self.side_tables = benchmark.side_tables
        """Those that runs may use. A study keeps only the ones that it needs."""
        size, averaged = protocol.source_evaluations, protocol.noise == "mean"
        self.sources = Sources(benchmark, self.space, sources, size, averaged=averaged)
        self.resumable = len(schedules[self.top].checkpoints) > 1
        if self.resumable:
            self.ladder = dict.fromkeys(schedules[self.top].checkpoints, self.top)
        else:
            self.ladder = {length: length for length in sorted(schedules) if length <= self.top}
        """The schedule behind each fidelity that a search may ask for."""
        self.identities: dict[Architecture, Identity] = {}
        self.texts: list[str] = []
        """The text of each identity, by its number."""

    def __reduce__(self) -> tuple[Any, ...]:
        sent = self.benchmark.name if self.by_name else self.benchmark
        sides = side_table.records(self.side_tables)
        return _reopened, (
            sent,
            self.benchmark.fingerprint,
            self.protocol,
            self.sources.each,
            sides,
        )

    def serving(self, experiment: str | None) -> Testbed:
        """Return the testbed for a batch. Only the latest is kept with the architectures it met.

        An experiment that is named gets a copy of the space, since its method is the user's own
        and might change what its rivals rely on.
        """
        twin, its_experiment = _serving.get(self, (self, ""))
        if its_experiment != experiment or len(twin.texts) > _MOST_REMEMBERED:
            twin = object.__new__(Testbed)
            vars(twin).update(vars(self), identities={}, texts=[])
            vars(twin).pop("_shared", None)
            with contextlib.suppress(TypeError):  # it holds what cannot be copied, such as a lock
                twin.space = copy.deepcopy(self.space) if experiment else self.space
            _serving.clear()
            _serving[self] = twin, experiment
        return twin

    def _refuse_mismatch(self, lengths: list[int]) -> None:
        benchmark, protocol = self.benchmark, self.protocol
        if self.top not in lengths:
            raise InputError(
                f"fidelity={self.top} is no schedule of {benchmark.name}; "
                f"choose from {', '.join(map(str, lengths))}"
            )
        if protocol.budget.axis != "evaluations" and not benchmark.timed:
            raise InputError(
                f"{benchmark.name} has no training times, so a budget of {protocol.budget} "
                "cannot bind; give the budget in evaluations"
            )
        if protocol.noise == "mean" and benchmark.kind == "live":
            raise InputError(
                f"{benchmark.name} trains for each query and has no means; use noise='run'"
            )

    def identify(self, architecture: Architecture, role: str = "trial") -> Identity:
        """Return an architecture's identity, or fail the run if it is not in the space."""
        space, cut = self.benchmark.space, self.limits.space
        if not isinstance(architecture, tuple):
            raise ProtocolError(
                f"the {role} {quoted(architecture)} is a {type(architecture).__name__}; "
                "an architecture is a tuple of integers"
            )
        if architecture in self.identities:
            return self.identities[architecture]
        if cut is not space and space.is_valid(architecture) and not cut.is_valid(architecture):
            raise ProtocolError(
                f"the {role} {space.format(architecture)} is not within the limits; "
                "space.repair() gives one that is"
            )
        if isinstance(space, RowSpace) and (row := space.find(architecture)) is not None:
            canonical = space.architecture(row)
        elif space.is_valid(architecture):
            # Numpy's integers would print and hash their own way.
            canonical, row = tuple(map(int, space.canonical(architecture))), 0
        else:
            raise ProtocolError(
                f"the {role} {quoted(architecture)} is not an architecture of "
                f"{self.benchmark.name}; space.repair() gives a valid one"
            )
        identity = self.identities.get(canonical)
        if identity is None:
            text = space.format(canonical)
            identity = Identity(canonical, text, seeds.architecture_key(text), len(self.texts), row)
            self.texts.append(text)
        self.identities[canonical] = self.identities[architecture] = identity
        return identity

    def rung(self, trial: Trial) -> tuple[int, int]:
        """Return the fidelity that a trial names, and the schedule that answers it."""
        if trial.fidelity in self.ladder:
            return int(trial.fidelity), self.ladder[trial.fidelity]
        final = self.benchmark.final_fidelity
        if trial.fidelity == final and trial.phase == "validation":
            return final, final
        raise ProtocolError(
            f"fidelity {quoted(trial.fidelity)} is not on the ladder {quoted(tuple(self.ladder))}; "
            "choose from problem.fidelities"
        )

    @functools.cached_property
    def _shared(self) -> functools.partial[Problem]:
        benchmark, protocol = self.benchmark, self.protocol
        cost = 1.0
        if protocol.budget.axis != "evaluations":
            cost = benchmark.seconds_of(1.0, math.nan, self.top)
            cost /= protocol.workers if protocol.budget.axis == "elapsed_seconds" else 1
        return functools.partial(
            Problem,
            space=self.space,
            metric=benchmark.metric,
            budget=protocol.budget,
            fidelities=tuple(self.ladder),
            resumable=self.resumable,
            final_fidelity=benchmark.final_fidelity,
            objectives=protocol.objectives,
            open_limits=tuple(self.limits.open),
            live=benchmark.kind == "live",
            workers=protocol.workers,
            evaluation_cost=cost,
            _measurer=self.limits.measurer(),
        )

    @functools.cached_property
    def _recorded_scores(self) -> dict[str, zero_cost.RecordedScore]:
        return zero_cost.recorded_scores(self.benchmark, self.side_tables, self.top)

    def problem(self, seed: int, meter: Meter, usage: Usage, needs: Collection[str]) -> Problem:
        """Return what a method with these needs gets in one run."""
        name, own = self.benchmark.name, dict[str, Any]()
        scores = {s: self._recorded_scores.get(s) for s in zero_cost.scores_in(needs)}
        trains = "trainer" in needs or "morphisms" in needs or None in scores.values()
        if trains and (factory := self.benchmark.trainer_factory(self.top)):
            trainer_seed = seeds.derive(seed, name, "trainer") >> 32
            own["_trainer"] = functools.cache(functools.partial(factory, meter, trainer_seed))
        if self.sources.each:
            own["_sources"] = self.sources.sample(seeds.derive(seed, name, "sources"), usage)
        rng, limits = seeds.generator(seed, name, "method"), dict(self.limits.bounds)
        return self._shared(
            rng=rng, limits=limits, _meter=meter, _usage=usage, _scores=scores, **own
        )

    def record(self) -> BenchmarkRecord:
        """Return what the study keeps about the benchmark."""
        benchmark, objectives = self.benchmark, self.protocol.objectives
        averaged = self.protocol.noise == "mean"
        return BenchmarkRecord(
            name=benchmark.name,
            fingerprint=benchmark.fingerprint,
            kind=benchmark.kind,
            space=benchmark.space.name,
            size=benchmark.space.known_size,
            metric=benchmark.metric,
            card=benchmark.card,
            fidelities=tuple(self.ladder),
            resumable=self.resumable,
            final_fidelity=benchmark.final_fidelity,
            noise="none: each query gets the mean" if averaged else benchmark.noise(self.top),
            timed=benchmark.timed,
            scores_every_incumbent=benchmark.scores_every_incumbent,
            best_valid=self.limits.best.valid,
            best_test=self.limits.best.test,
            reference_point=tuple(map(benchmark.worst, (None, *objectives))) if objectives else (),
            true_front=self.limits.true_front(objectives) if objectives else (),
            origin=None if benchmark.origin is None else dict(benchmark.origin),
            limits=self.limits.each,
            feasible=self.limits.feasible,
            pooled=self.limits.pooled,
            side_tables=side_table.records(self.side_tables),
            sources=self.sources.records(),
        )


def _reopened(
    sent: str | Benchmark, fingerprint: str, protocol: Protocol, sources: Any, sides: Any
) -> Testbed:
    benchmark = get_benchmark(sent) if isinstance(sent, str) else sent
    if benchmark.fingerprint != fingerprint:
        raise InputError(
            f"the worker has other data for {benchmark.name}: fingerprint "
            f"{benchmark.fingerprint}, not {fingerprint}"
        )
    used, testbed = side_table.matching(benchmark, sides), Testbed(benchmark, protocol, sources)
    testbed.side_tables = used
    return testbed
