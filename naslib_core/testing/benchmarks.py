"""The laws that every benchmark keeps."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np

from naslib_core.benchmark import (
    Benchmark,
    Budget,
    Meter,
    Metric,
    Outcome,
    Query,
    Recording,
    Schedule,
    Score,
)
from naslib_core.benchmark.problem import Usage
from naslib_core.errors import MissingDataError, quoted
from naslib_core.harness.testbed import Testbed
from naslib_core.space import Architecture, Space
from naslib_core.store.manifest import Protocol
from naslib_core.study.arguments import BenchmarkLike, open_benchmark
from naslib_core.testing.laws import (
    Verdict,
    leaves_generators,
    require,
    show_architecture,
    simpler_architectures,
)
from naslib_core.testing.reach import reachable, spelled

LAWS = {
    "declaration": "it sets name, space, metric, fingerprint, kind and ascending schedules.",
    "outcomes": "train() returns an Outcome with a number and every declared measure.",
    "costs": "a timed benchmark charges a finite, positive time for every training.",
    "no-global-generator": "every random number derives from query.draw.",
    "repeatable": "equal queries get equal values, whatever was asked in between.",
    "resume": "a continued training ends where an unbroken one does.",
    "scores": "score() is repeatable, and never better than best.",
    "test-out-of-reach": "nothing that a method is given leads to the benchmark or a test value.",
    "fingerprint": "the fingerprint is the same after use, and when it is opened again.",
}

_EXAMPLES = 12
_DRAW = 123_456_789
_TELLING = 3
"""Fewer distinct test values than this could turn up anywhere by chance."""


def check_benchmark(
    benchmark: BenchmarkLike,
    *,
    effort: int = 1,
    waive: Collection[str] = (),
    secrets: Iterable[object] = (),
) -> None:
    """Test that a benchmark keeps the rules that studies rely on.

    Its space is not tested; use ``check_space`` for that.

    Args:
        benchmark: A benchmark, or its registered name.
        effort: Each unit tries 12 architectures. Where trainings are real it tries one, up to the
            second checkpoint of the shortest schedule, and ``score`` is called only from 2 on.
        waive: The names of laws not to test, as ``ConformanceError.law`` gives them.
        secrets: Further objects that no method may reach, such as the test split.

    Raises:
        ConformanceError: With the first law that is broken.

    Examples:
        >>> from naslib_core.testing import check_benchmark
        >>> def train(architecture, fidelity, seed):
        ...     return sum(architecture) + np.random.default_rng(seed).normal()
        >>> check_benchmark(nas.from_function({"width": [16, 32]}, train, maximize=True))
    """
    __tracebackhide__ = True
    found = benchmark if isinstance(benchmark, Benchmark) else open_benchmark(benchmark)
    name = getattr(found, "name", type(found).__name__)
    verdict = Verdict(f"benchmark {name!r}", LAWS, waive, effort)
    laws = _Laws(found)
    verdict.once("declaration", laws.declared)
    fingerprint, space, rng = found.fingerprint, found.space, np.random.default_rng(0)
    count = effort if laws.live else _EXAMPLES * effort
    examples = [space.sample(rng) for _ in range(count)]
    scored = examples if effort > 1 or not laws.live else []

    def on(law: str, test: Callable[[Architecture], object], among: Sequence[Architecture]) -> None:
        verdict.hold(
            law,
            test,
            among,
            simpler=lambda a: list(simpler_architectures(space, a))[: 1 if laws.live else None],
            show=functools.partial(show_architecture, space),
        )

    on("outcomes", laws.outcomes, examples)
    on("costs", laws.costs, examples)
    on("no-global-generator", laws.own_randomness, examples[:1])
    on("repeatable", laws.repeatable, examples)
    on("resume", laws.resumes, examples)
    on("scores", laws.scores, scored)
    verdict.once("test-out-of-reach", lambda: laws.hides(examples, scored, list(secrets)))

    def unchanged() -> None:
        require(found.fingerprint == fingerprint, "it changed while the benchmark was used")
        if found is not benchmark:
            again = open_benchmark(benchmark).fingerprint
            require(again == fingerprint, f"it was {fingerprint}, and on reopening {again}")

    verdict.once("fingerprint", unchanged)


def _same(first: float, second: float) -> bool:
    return first == second or (math.isnan(first) and math.isnan(second))


class _Laws:
    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark
        self.live = benchmark.kind == "live"
        self.answer = functools.cache(benchmark.train)
        self.score = functools.cache(lambda architecture: benchmark.score(architecture, 1))

    def declared(self) -> None:
        benchmark = self.benchmark
        for name, kind in {
            "name": str,
            "space": Space,
            "metric": Metric,
            "fingerprint": str,
        }.items():
            value = getattr(benchmark, name, None)
            require(isinstance(value, kind), f"{name} is {quoted(value)}, not a {kind.__name__}")
        require(benchmark.kind in ("table", "surrogate", "live"), f"kind is {benchmark.kind!r}")
        schedules = benchmark.schedules
        lengths = [schedule.length for schedule in schedules if isinstance(schedule, Schedule)]
        ascending = lengths and len(lengths) == len(schedules) and lengths == sorted(set(lengths))
        require(ascending, f"schedules is {quoted(schedules)}")

    def queries(self, architecture: Architecture) -> Iterator[Query]:
        for schedule in self.benchmark.schedules:
            first, length = schedule.checkpoints[0], schedule.length
            yield Query(architecture, length, first, _DRAW)
            if self.live:
                return
            yield Query(architecture, length, length, None)
            yield Query(architecture, length, length, _DRAW + 1)

    def outcomes(self, architecture: Architecture) -> None:
        for query in self.queries(architecture):
            outcome = self.answer(query)
            require(isinstance(outcome, Outcome), f"train() returned {quoted(outcome)}")
            require(isinstance(outcome.value, numbers.Real), f"value is {quoted(outcome.value)}")
            for name in self.benchmark.measures:
                measure = outcome.measures.get(name)
                require(isinstance(measure, numbers.Real), f"measure {name!r} is {quoted(measure)}")

    def costs(self, architecture: Architecture) -> None:
        for query in self.queries(architecture) if self.benchmark.timed else ():
            value, seconds, *_ = self.answer(query)
            failed_at_once = seconds == 0 and not math.isfinite(value)
            finding = f"training to fidelity {query.fidelity} took {seconds} seconds"
            require(0 < seconds < math.inf or failed_at_once, finding)

    def own_randomness(self, architecture: Architecture) -> None:
        leaves_generators(lambda: self.benchmark.train(next(self.queries(architecture))))

    def repeatable(self, architecture: Architecture) -> None:
        for query in self.queries(architecture):
            first, second = self.answer(query), self.benchmark.train(query)
            require(_same(first.value, second.value), f"it gave {first.value}, then {second.value}")
            if not self.live:
                finding = f"it took {first.seconds} seconds, then {second.seconds}"
                require(_same(first.seconds, second.seconds), finding)

    def resumes(self, architecture: Architecture) -> None:
        for schedule in self.benchmark.schedules[: 1 if self.live else None]:
            if len(schedule.checkpoints) == 1:
                continue
            start, end = schedule.checkpoints[0], schedule.checkpoints[1 if self.live else -1]
            begun = self.answer(Query(architecture, schedule.length, start, _DRAW))
            if not math.isfinite(begun.value):
                continue
            query = Query(architecture, schedule.length, end, _DRAW)
            rest = self.benchmark.train(query._replace(start=start, resume=begun.state))
            whole = self.answer(query)
            require(
                _same(rest.value, whole.value),
                f"fidelity {end} gave {whole.value} at once, but {rest.value} by way of {start}",
            )
            if self.benchmark.timed and not self.live:
                require(
                    math.isclose(begun.seconds + rest.seconds, whole.seconds, rel_tol=1e-4),
                    f"fidelity {end} took {whole.seconds} seconds at once, "
                    f"but {begun.seconds} + {rest.seconds} by way of {start}",
                )

    def scores(self, architecture: Architecture) -> None:
        benchmark, score = self.benchmark, self.score(architecture)
        require(isinstance(score, Score), f"score() returned {quoted(score)}")
        again, sign = benchmark.score(architecture, 1), 1 if benchmark.metric.maximize else -1
        for split in ("valid", "test"):
            value, second, best = (getattr(one, split) for one in (score, again, benchmark.best))
            require(_same(value, second), f"{split} was {value}, then {second}")
            require(not sign * value > sign * best, f"{split} is {value}, but the best is {best}")

    def hides(
        self, examples: list[Architecture], scored: list[Architecture], secrets: list[object]
    ) -> None:
        benchmark = self.benchmark
        testbed = Testbed(benchmark, Protocol(budget=Budget(evaluations=1)))
        roots: dict[str, object] = {}
        try:
            problem = testbed.problem(1, Meter(), Usage(), ["trainer"])
        except MissingDataError:  # a table whose pipeline lacks torch or its images
            problem = testbed.problem(1, Meter(), Usage(), ())
        roots["problem"] = problem
        # One query an architecture: the last is of the longest schedule that was tried.
        queries = [list(self.queries(architecture))[-1] for architecture in examples]
        outcomes = [self.answer(query) for query in queries]
        roots["observation.measures"] = [outcome.measures for outcome in outcomes]
        roots["problem.measures(...)"] = free = [problem.measures(a) for a in examples]

        tests = [np.array([self.score(architecture).test for architecture in scored])]
        if len(examples) >= _TELLING:
            tests.append(np.array(list(map(benchmark.test_model, queries, outcomes))))
        tests = [values for values in tests if len(_distinct(values)) >= _TELLING]
        if benchmark.card.searches_on_test:
            tests = []
        shown = {"the validation value": [outcome.value for outcome in outcomes]}
        if scored:
            shown["the mean validation value"] = [self.score(a).valid for a in scored]
        for measures in ([outcome.measures for outcome in outcomes], free):
            shown |= {f"measure {n!r}": [m.get(n, math.nan) for m in measures] for n in measures[0]}
        for values in tests:
            known = np.isfinite(values)
            for what, told in shown.items():
                require(
                    not np.array_equal(np.array(told)[known], values[known]),
                    f"{what} is the test value. If the search is meant to use test data, "
                    "say so with Card(searches_on_test=True)",
                )
        _search(roots, [benchmark, *secrets], [_distinct(values) for values in tests])


def _distinct(values: np.ndarray) -> set[float]:
    return set(values[np.isfinite(values)].tolist())


def _search(roots: dict[str, object], secrets: list[object], tests: list[set[float]]) -> None:
    """Follow references, looking for a secret or for all of a set of test values."""
    hidden, wanted = {id(secret) for secret in secrets}, set().union(*tests)
    ways: dict[float, str] = {}
    for item, trail in reachable(roots):
        if id(item) in hidden or isinstance(item, Benchmark | Recording):
            require(False, f"{spelled(trail)} is {quoted(item)}")
        if isinstance(item, float) and item in wanted:
            ways.setdefault(item, spelled(trail))
        elif isinstance(item, np.ndarray) and item.dtype.kind == "f" and item.itemsize >= 4:
            for value in wanted - ways.keys():
                if (item == item.dtype.type(value)).any():
                    ways[value] = spelled(trail)
    for values in tests:
        if values <= ways.keys():
            require(False, f"{ways[min(values)]} holds test values, such as {min(values)}")
