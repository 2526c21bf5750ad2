"""The laws that every method keeps. The real harness plays the runs."""

from __future__ import annotations

import contextlib
import math
import signal
import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from naslib_core.benchmark import Benchmark, Budget, Metric
from naslib_core.benchmark.transfer import SourceBenchmark
from naslib_core.errors import InputError
from naslib_core.harness.plan import offers
from naslib_core.harness.scoring import TimeUp, run_once
from naslib_core.harness.session import Session
from naslib_core.harness.simulation import simulate
from naslib_core.harness.testbed import Testbed
from naslib_core.optimizer import NEEDS
from naslib_core.registry.method import Method, MethodLike
from naslib_core.space import Space
from naslib_core.store.manifest import Protocol
from naslib_core.store.shard import RunRecord
from naslib_core.study.arguments import BenchmarkLike, listed, open_benchmark
from naslib_core.testing.laws import Verdict, lowered, smallest, touched_generators
from naslib_core.testing.random_spaces import chain_of, settings_of, space_of
from naslib_core.testing.synthetic import Chains, Landscape, Synthetic, as_rows

LAWS = {
    "valid-proposals": "it runs to the end on any space, and proposes only what the space holds.",
    "no-global-generator": "every random number comes from self.rng.",
    "same-seed": "the same seed gives the same trials.",
    "seeds-differ": "another seed gives other trials, or its runs would not be independent.",
    "direction": "it minimises observation.loss, whichever way the metric points.",
    "failed-trainings": "it survives failed trainings, and does not answer with one.",
    "ties": "it survives equal results.",
    "tiny-spaces": "it survives a space of one architecture, and of six.",
    "pending-trials": "it survives several trials at once, told in another order than asked.",
}

_MADE_UP_OFFERS = {"choices", "fidelities", "objectives", "parameters", "sources"}
_SOURCE_EVALUATIONS = 20
_SHRINKING_RUNS = 40
_RANGED_PICKS = (2, 1, 0, 3, 0, 0, 5, 0, 1)
"""For ``settings_of``: a list, a logarithmic ``Float``, and an ``Int`` under a condition."""


@dataclass(frozen=True, kw_only=True)
class Scene:
    """One run. ``space`` is a space, or the numbers that describe a random one."""

    space: Space | tuple[int, ...] = ()
    ranges: bool = False
    given: Benchmark | None = None
    rows: int | None = None
    landscape: Landscape = field(default_factory=Landscape)
    evaluations: float
    by_seconds: bool = False
    workers: int = 1
    seed: int = 1

    def whole_space(self) -> Space:
        """Return the space, before it is cut down to rows."""
        build = settings_of if self.ranges else space_of
        return build(self.space) if isinstance(self.space, tuple) else self.space

    def testbed(self, method: Method) -> Testbed:
        """Return the benchmark under its protocol."""
        benchmark = self.given
        if benchmark is None:
            space = self.whole_space()
            benchmark = Synthetic(as_rows(space, self.rows) if self.rows else space, self.landscape)
        budget = Budget(**{"train_seconds" if self.by_seconds else "evaluations": self.evaluations})
        objectives = benchmark.measures[:1] if "objectives" in method.needs else ()
        protocol = Protocol(budget=budget, workers=self.workers, objectives=objectives)
        if "sources" not in method.needs:
            return Testbed(benchmark, protocol)
        source = Synthetic(benchmark.space, replace(self.landscape, mirrored=False))
        source.name = source.fingerprint = "synthetic source"
        protocol = protocol.model_copy(update={"source_evaluations": _SOURCE_EVALUATIONS})
        return Testbed(benchmark, protocol, [SourceBenchmark(source)])

    def simpler(self) -> Iterator[Scene]:
        """Yield scenes with less in them."""
        if self.given is not None:
            return
        for budget in sorted({1, self.evaluations // 2, self.evaluations - 1}):
            if 1 <= budget < self.evaluations:
                yield replace(self, evaluations=budget)
        if self.workers > 1:
            yield replace(self, workers=self.workers - 1)
        if self.rows:
            yield replace(self, rows=None)
        if isinstance(self.space, tuple) and self.space:
            for picks in ((), self.space[: len(self.space) // 2], *lowered(self.space)):
                yield replace(self, space=picks)

    def __str__(self) -> str:
        landscape, unit = self.landscape, "train seconds" if self.by_seconds else "evaluations"
        where = self.given or self.whole_space()
        parts = [
            f"seed {self.seed} with {self.evaluations:g} {unit} on {where}",
            self.ranges and f"whose settings are:\n{self.whole_space().describe()}\n",
            self.rows and f"a table of at most {self.rows} rows",
            self.workers > 1 and f"{self.workers} workers",
            landscape.failing and f"{landscape.failing:.0%} of trainings fail",
            landscape.tied and "all results are equal",
            landscape.mirrored and "the metric is maximised",
            landscape.ladder == "curve" and "fidelities 1, 3, 9 of one training",
            landscape.ladder == "separate" and "fidelities 1, 3, 9 as separate trainings",
        ]
        return ", ".join(str(part) for part in parts if part)


class Violation(NamedTuple):
    """A broken law and what was seen. ``kind`` stays the same as the example shrinks."""

    law: str
    finding: str
    kind: str


def check_optimizer(
    method: MethodLike,
    *,
    benchmarks: BenchmarkLike | Iterable[BenchmarkLike] = (),
    evaluations: float | None = None,
    effort: int = 1,
    ranges: bool = False,
    waive: Collection[str] = (),
    cpu_seconds: float = 60.0,
) -> None:
    """Test that a method keeps the rules that studies rely on.

    It plays about a dozen short runs on made-up benchmarks that meet the method's ``needs``.

    Args:
        method: A registered name, an ``Optimizer`` class, a function or a ``Method``.
        benchmarks: Further benchmarks, on each of which it plays three runs. A method that needs a
            trainer or morphisms runs on these alone.
        evaluations: Each run's budget: by default 24, or 3 where trainings are real. Raise it until
            the method gets past its random start.
        effort: How often to do it all, with other seeds and spaces.
        ranges: Give the made-up spaces ranges, conditions and repeats.
        waive: The names of laws not to test, as ``ConformanceError.law`` gives them.
        cpu_seconds: A run that takes longer counts as stuck, except on Windows.

    Raises:
        ConformanceError: With the first law that is broken.

    Examples:
        >>> from naslib_core.testing import check_optimizer
        >>> class Guess(nas.Optimizer):
        ...     def ask(self):
        ...         return nas.Trial(self.space.sample(self.rng))
        >>> check_optimizer(Guess)
    """
    __tracebackhide__ = True
    method = Method.of(method)
    verdict = Verdict(f"method {method.label!r}", LAWS, waive, effort)
    given = [open_benchmark(benchmark) for benchmark in listed("benchmarks", benchmarks, 1000)]
    live = sorted(method.needs - _MADE_UP_OFFERS)
    if live and not given:
        raise InputError(
            f"method {method.label!r} needs {NEEDS.get(live[0], live[0])}, which no made-up "
            "benchmark has; "
            "give a small live one as benchmarks=[...]"
        )
    if evaluations is not None:
        Budget(evaluations=evaluations)
    examiner = _Examiner(method, verdict, cpu_seconds)
    for seed in range(1, effort + 1):
        if not live:
            examiner.on_made_up(Scene(evaluations=evaluations or 24, seed=seed, ranges=ranges))
        for benchmark in given:
            budget = evaluations or (3 if live or benchmark.kind == "live" else 24)
            examiner.on_given(Scene(given=benchmark, evaluations=budget, seed=seed))


class _Examiner:
    def __init__(self, method: Method, verdict: Verdict, cpu_seconds: float) -> None:
        self.method = method
        self.verdict = verdict
        self.cpu_seconds = cpu_seconds

    def on_made_up(self, scene: Scene) -> None:
        __tracebackhide__ = True
        needs, rng = self.method.needs, np.random.default_rng(scene.seed)
        ladder = "curve" if "fidelities" in needs else "none"

        def changed(*, space: Any = None, **odd: Any) -> Scene:
            picks = (
                1 + int(rng.integers(3)),
                *rng.integers(60, size=200 if scene.ranges else 40).tolist(),
            )
            landscape = Landscape(**{"ladder": ladder, **odd})
            return replace(scene, space=picks if space is None else space, landscape=landscape)

        plain = changed(space=_RANGED_PICKS if scene.ranges else chain_of(4, 5, 3, 4))
        first = self.survive("valid-proposals", plain)
        self.survive("valid-proposals", changed(ladder="curve", mirrored=True))
        partial = replace(changed(ladder="separate"), rows=40, by_seconds=True)
        self.survive("valid-proposals", partial)
        if "choices" not in needs:
            self.survive("valid-proposals", changed(space=Chains()))
        self.survive("tiny-spaces", changed(space=chain_of(1)))
        self.survive("tiny-spaces", replace(changed(space=chain_of(2, 3)), rows=6))
        self.survive("ties", changed(tied=True))
        self.survive("failed-trainings", changed(failing=0.4))
        self.survive("failed-trainings", changed(failing=1.0))
        self.survive("pending-trials", replace(changed(), workers=4))
        self.survive("pending-trials", replace(changed(space=chain_of(2, 3)), workers=8))
        if first is None:
            return
        if self.method.replays:
            # One run tries two laws: the mirror image gives the method the very same losses.
            mirror = replace(plain, landscape=replace(plain.landscape, mirrored=True))
            if _trials(self.play(mirror)) != _trials(first):
                self.replay(plain, first)
                self.direction(mirror)
        self.vary(plain, first)

    def on_given(self, scene: Scene) -> None:
        __tracebackhide__ = True
        testbed = scene.testbed(self.method)
        for need in sorted(self.method.needs):
            if not offers(testbed, need):
                raise InputError(
                    f"method {self.method.label!r} needs {NEEDS.get(need, need)}, which "
                    f"{testbed.benchmark.name} does not offer; give another benchmark"
                )
        first = self.survive("valid-proposals", scene)
        if first is not None and self.method.replays:
            self.replay(scene, first)
        self.survive("pending-trials", replace(scene, workers=2))

    def play(self, scene: Scene) -> RunRecord:
        testbed = scene.testbed(self.method)
        with _cpu_limit(self.cpu_seconds):
            return run_once(Session(testbed, self.method, scene.seed))

    def attempt(self, law: str, scene: Scene) -> tuple[RunRecord, Violation | None]:
        records: list[RunRecord] = []

        def play() -> None:
            records.append(self.play(scene))

        # Twice, since a library that the method imports may draw a number as it loads.
        touched = touched_generators(play) and touched_generators(play)
        if touched and "no-global-generator" not in self.verdict.waived:
            finding = f"it drew from, or seeded, {' and '.join(touched)}"
            return records[0], Violation("no-global-generator", finding, "")
        fault = _fault(records[0])
        # Only the start of the last line: the rest names an architecture or a number.
        return records[0], Violation(law, fault, fault.splitlines()[-1][:10]) if fault else None

    def survive(self, law: str, scene: Scene) -> RunRecord | None:
        __tracebackhide__ = True
        if law in self.verdict.waived:
            return None
        record, found = self.attempt(law, scene)
        if found is None:
            return record
        wanted = found.law, found.kind

        def alike(simpler: Scene) -> Violation | None:
            _, again = self.attempt(law, simpler)
            return again if again is not None and (again.law, again.kind) == wanted else None

        tries = 0 if record.ended == "time limit" else _SHRINKING_RUNS
        scene, found = smallest(scene, found, Scene.simpler, alike, tries)
        raise self.verdict.broken(found.law, found.finding, str(scene))

    def replay(self, scene: Scene, first: RunRecord) -> None:
        __tracebackhide__ = True
        if "same-seed" not in self.verdict.waived and (
            found := _difference(first, self.play(scene))
        ):
            scene, found = smallest(
                scene,
                found,
                Scene.simpler,
                lambda simpler: _difference(self.play(simpler), self.play(simpler)),
                _SHRINKING_RUNS,
            )
            hint = "Look for a generator without a seed, a clock, or state kept on the class."
            raise self.verdict.broken("same-seed", f"{found}. {hint}", str(scene))

    def direction(self, mirror: Scene) -> None:
        """Blame a method that told the mirror image apart without asking which way is up."""
        __tracebackhide__ = True
        if self.verdict.waived & {"direction", "same-seed"}:
            return
        testbed, reads = mirror.testbed(self.method), []

        class Watched(Metric):
            def __getattribute__(self, name: str) -> Any:
                reads.append(name)
                return super().__getattribute__(name)

        session = Session(testbed, self.method, mirror.seed)
        testbed.benchmark.metric = Watched("result", maximize=True)
        with contextlib.suppress(Exception, TimeUp), _cpu_limit(self.cpu_seconds):
            simulate(session, testbed.benchmark.train)
        if "maximize" not in reads:
            finding = (
                "the same losses gave other trials once the metric was negated and maximised; "
                "it seems to read observation.value without problem.metric.maximize"
            )
            raise self.verdict.broken("direction", finding, str(mirror))

    def vary(self, scene: Scene, first: RunRecord) -> None:
        __tracebackhide__ = True
        if "seeds-differ" in self.verdict.waived:
            return
        others = (self.play(replace(scene, seed=scene.seed + step)) for step in (1, 2, 3))
        if all(_trials(other)[:-1] == _trials(first)[:-1] for other in others) and (
            first.trial_count
        ):
            finding = "four seeds gave the same trials. Waive this law if that is by design."
            raise self.verdict.broken("seeds-differ", finding, str(scene))


def _column(record: RunRecord, name: str) -> list[Any]:
    return [trial[name] for trial in record.trials.stored]


def _trials(record: RunRecord) -> list[str]:
    """Return what the method did, and last what it answered."""
    asked = zip(_column(record, "architecture"), _column(record, "fidelity"), strict=True)
    done = [f"{text} at fidelity {fidelity}" if text else "a step" for text, fidelity in asked]
    return [*done, f"the answer {record.architecture}"]


def _difference(first: RunRecord, second: RunRecord) -> str | None:
    pairs = zip(_trials(first), _trials(second), strict=False)
    for number, (one, other) in enumerate(pairs, start=1):
        if one != other:
            return f"request {number} was {one} in one run, and {other} in the next"
    return None


def _fault(record: RunRecord) -> str | None:
    if record.ended == "stalled":
        return "it kept reporting steps that cost nothing"
    results = list(zip(_column(record, "architecture"), _column(record, "value"), strict=True))
    succeeded = {text for text, value in results if math.isfinite(value)}
    if record.error is not None:
        hopeless = record.failed_count and not succeeded
        excused = hopeless and record.error.startswith("the method named no incumbent")
        return None if excused else record.error.strip()
    if succeeded and record.architecture in {text for text, _ in results} - succeeded:
        return f"its answer is {record.architecture}, whose trainings all failed"
    return None


@contextlib.contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise TimeUp(f"It was still at work after {seconds:g} CPU seconds; see cpu_seconds=")

    # CPU time, so that a busy machine fails nobody, and a test runner's own alarm stays set.
    previous = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
