"""Transfer: validation results on other benchmarks, which every method of a study gets alike."""

from __future__ import annotations

import functools
import itertools
import json
import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from naslib_core.benchmark.base import Benchmark, Card, Query
from naslib_core.benchmark.metric import Metric
from naslib_core.benchmark.problem import Usage
from naslib_core.benchmark.table import Recording, Table
from naslib_core.errors import InputError
from naslib_core.space import Architecture, Space, signature_of
from naslib_core.space.rows import RowSpace
from naslib_core.typing import Floats

MOST_SOURCES = 100
MOST_EVALUATIONS = 1_000_000
DEFAULT_EVALUATIONS = 200
_MOST_IDLE_DRAWS = 2000
_FEWEST_TO_RECOGNISE = 5

_Pair = tuple[Architecture, Architecture]
"""One architecture, as the benchmark and as a source encode it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """A sample of another benchmark's validation results, as a method gets it.

    The best of the sample is ``source.architectures[source.losses.argmin()]``.

    Attributes:
        name: The benchmark's name.
        metric: What its values are. Each source has its own scale and direction.
        architectures: Distinct architectures in random order, all of which the method may propose.
        values: A full training's result for each, or NaN where it failed.
    """

    name: str
    metric: Metric
    architectures: tuple[Architecture, ...]
    values: Floats

    @property
    def losses(self) -> Floats:
        """The values, signed so that lower is better. A failed training's is infinite."""
        signed = -self.values if self.metric.maximize else self.values
        return np.where(np.isfinite(signed), signed, np.inf)


@dataclass(frozen=True, kw_only=True)
class SourceRecord:
    """What a study keeps about a source: how many results a run got, and of how many epochs."""

    name: str
    fingerprint: str
    card: Card
    origin: dict[str, Any] | None
    fidelity: int
    evaluations: int = 0


class SourceBenchmark:
    """A benchmark that serves as a source. Of a table it keeps only the final validation values."""

    def __init__(self, benchmark: Benchmark) -> None:
        if benchmark.kind == "live":
            raise InputError(
                f"the source {benchmark.name} would have to train its sample for every run; "
                "make a table of it with tabulate, and give that"
            )
        self.space, self.metric = benchmark.space, benchmark.metric
        self.record = SourceRecord(
            name=benchmark.name,
            fingerprint=benchmark.fingerprint,
            card=benchmark.card,
            origin=None if benchmark.origin is None else dict(benchmark.origin),
            fidelity=benchmark.final_fidelity,
        )
        self._lineage = _lineage(benchmark)
        self._answers: Benchmark | Recording = benchmark
        if isinstance(benchmark, Table):
            final = benchmark.final
            seconds = final._seconds_until(final.length) if benchmark.timed else None
            valid, count = np.array(final.valid[:, :, -1:]), np.array(final.count)
            self._answers = Recording([final.length], valid, count=count, seconds=seconds)

    def read(self, architecture: Architecture, draw: int | None) -> tuple[float, float]:
        """Return a full training's validation value and its seconds."""
        answers, length = self._answers, self.record.fidelity
        if isinstance(answers, Benchmark):
            return answers.train(Query(architecture, length, length, draw))[:2]
        assert isinstance(self.space, RowSpace)
        return answers.read(self.space.row(architecture), draw, 0, length)[:2]

    def is_same_as(self, benchmark: Benchmark) -> bool:
        """Say whether it is the benchmark in another form, and so would give its results away."""
        return (
            bool(self._lineage & _lineage(benchmark))
            or _tabulated_from(self.record.card) == benchmark.fingerprint
            or (isinstance(benchmark, Table) and self._has_results_of(benchmark))
        )

    def _has_results_of(self, table: Table) -> bool:
        """Say whether two tables agree on all that they share, and too much so for chance."""
        if not isinstance(self.space, RowSpace) or _names(self.space) != _names(table.space):
            return False
        translated, met = _translator(table.space, self.space), set[float]()
        for architecture, value in zip(
            table.space.architectures(), table.final.mean_valid.tolist(), strict=True
        ):
            if math.isfinite(value) and (own := translated(architecture)):
                if not math.isclose(self.read(own, None)[0], value, rel_tol=1e-6):
                    return False
                met.add(value)
        return len(met) >= _FEWEST_TO_RECOGNISE


class Sources:
    """The sources of one benchmark: those that the study gives, less the benchmark in any form.

    Samples hold only architectures of ``space``, which limits may have cut.
    """

    def __init__(
        self,
        benchmark: Benchmark,
        space: Space,
        given: Sequence[SourceBenchmark],
        evaluations: int,
        *,
        averaged: bool,
    ) -> None:
        self._space, self._evaluations, self._averaged = space, evaluations, averaged
        self.each = tuple(source for source in given if not source.is_same_as(benchmark))
        if given and not self.each:
            raise InputError(
                f"the source {given[0].record.name} stands for the same trainings as "
                f"{benchmark.name}, and a benchmark is never its own source; "
                "give another in sources"
            )
        for source in self.each:
            if _names(source.space) != _names(space):
                raise InputError(
                    f"the source {source.record.name} has other choices than {benchmark.name}; "
                    "transfer needs choices of the same names"
                )
        self._name = benchmark.name

    @functools.cached_property
    def _shared(self) -> list[list[_Pair] | None]:
        """For each source that lists its architectures, those that are in the space."""
        found = list[list[_Pair] | None]()
        for source in self.each:
            if isinstance(source.space, RowSpace):
                own = _translator(source.space, self._space)
                rows = {ours: a for a in source.space.architectures() if (ours := own(a))}
                found.append(list(rows.items()))
            else:
                found.append(None)
        return found

    def _drawn(self, source: Space, rng: np.random.Generator) -> Iterator[_Pair]:
        translated, seen, idle = _translator(self._space, source), set[Architecture](), 0
        while idle < _MOST_IDLE_DRAWS:
            ours, idle = self._space.canonical(self._space.sample(rng)), idle + 1
            if ours not in seen and (theirs := translated(ours)):
                seen.add(ours)
                idle = 0
                yield ours, theirs

    def sample(self, seed: int, usage: Usage) -> tuple[Source, ...]:
        """Return a run's sources, and note in ``usage`` what their trainings had cost.

        Sources that hold the same architectures give the same ones, so that they can be compared.
        """
        found = []
        for source, shared in zip(self.each, self._shared, strict=True):
            rng, name = np.random.default_rng(seed), source.record.name
            if shared is None:
                chosen = list(itertools.islice(self._drawn(source.space, rng), self._evaluations))
            else:
                chosen = [shared[i] for i in rng.permutation(len(shared))[: self._evaluations]]
            noise = np.random.default_rng([seed, zlib.crc32(name.encode())])
            draws = noise.integers(2**31, size=len(chosen)).tolist()
            results = [
                source.read(architecture, None if self._averaged else draw)
                for (_, architecture), draw in zip(chosen, draws, strict=True)
            ]
            usage.source_evaluations += len(results)
            usage.source_seconds += math.fsum(took for _, took in results)
            values = np.array([value for value, _ in results], dtype=np.float64)
            own = tuple(ours for ours, _ in chosen)
            found.append(Source(name=name, metric=source.metric, architectures=own, values=values))
        return tuple(found)

    def records(self) -> tuple[SourceRecord, ...]:
        """Return what the study keeps, or refuse a source that has nothing to give."""
        sizes = [len(source.architectures) for source in self.sample(0, Usage())]
        for source, size in zip(self.each, sizes, strict=True):
            if not size:
                raise InputError(
                    f"the source {source.record.name} holds no architecture that a search on "
                    f"{self._name} may propose; choose another"
                )
        pairs = zip(self.each, sizes, strict=True)
        return tuple(replace(source.record, evaluations=size) for source, size in pairs)


def _lineage(benchmark: Benchmark) -> set[str]:
    return {benchmark.name, benchmark.fingerprint, *benchmark.lineage}


def _tabulated_from(card: Card) -> object:
    """Return the fingerprint of the live benchmark that ``tabulate`` made a table of, if it did."""
    try:
        return json.loads(card.made_with)["fingerprint"]
    except (ValueError, KeyError, TypeError):
        return None


def _names(space: Space) -> object:
    return {choice.name for choice in space.choices} or space.name


def _translator(origin: Space, target: Space) -> Callable[[Architecture], Architecture | None]:
    """Return what finds an architecture in another space, whose choices may list other values."""
    alike = signature_of(origin) == signature_of(target)

    def translated(architecture: Architecture) -> Architecture | None:
        try:
            found = architecture if alike else target.from_values(origin.values(architecture))
        except InputError:
            return None
        return target.canonical(found) if target.is_valid(found) else None

    return translated
