"""The laws that every predictor keeps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from naslib_core.benchmark import Benchmark, Budget, Problem
from naslib_core.errors import InputError
from naslib_core.harness.plan import fits, refuse_unmet
from naslib_core.harness.session import Session
from naslib_core.harness.simulation import simulate
from naslib_core.harness.testbed import Testbed
from naslib_core.optimizer.predictor import Evaluate, Predictor
from naslib_core.registry.method import Method
from naslib_core.registry.predictor import PredictorLike, PredictorSpec
from naslib_core.space import Architecture
from naslib_core.store.manifest import Protocol
from naslib_core.study.arguments import BenchmarkLike, listed, open_benchmark, whole
from naslib_core.testing.laws import Verdict, leaves_generators, require
from naslib_core.testing.random_spaces import chain_of, settings_of, space_of
from naslib_core.testing.synthetic import Chains, Landscape, Synthetic, as_rows
from naslib_core.typing import Floats

LAWS = {
    "numbers": "on any space it gives each architecture a number, and no spread below 0.",
    "no-global-generator": "every random number comes from self.rng.",
    "same-seed": "the same seed gives the same predictions.",
    "any-order": "a prediction belongs to its architecture, wherever that stands in the list.",
    "direction": "lower is better: it ranks its own best labels before its worst.",
    "forgets": "a second fit replaces the first.",
    "odd-labels": "it survives two labels, equal losses, repeats and a huge loss.",
}

Labels = tuple[list[Architecture], Floats]


@dataclass(frozen=True)
class _Scene:
    """A predictor on one benchmark, with labels and other architectures to ask about."""

    spec: PredictorSpec
    testbed: Testbed
    seed: int
    count: int

    def play(self, script: Callable[[Predictor, Labels, list[Architecture]], Floats]) -> Floats:
        """Run a script in a session of its own, and return what it returns."""
        answers = []

        def method(problem: Problem, evaluate: Evaluate) -> None:
            rng = np.random.default_rng(self.seed)
            drawn = list(dict.fromkeys(problem.space.sample(rng) for _ in range(2 * self.count)))
            known = (drawn * 2)[: min(self.count, max(len(drawn) - 2, 2))]
            asked = drawn[len(known) :][: max(self.count // 3, 2)] or drawn
            losses = [each.loss for each in evaluate(known)] if self.spec.learns else []
            predictor = self.spec.build(problem, evaluate=evaluate)
            answers.append(script(predictor, (known, np.array(losses)), asked))

        vars(method)["needs"] = tuple(self.spec.needs)
        simulate(Session(self.testbed, Method(method), self.seed))
        return answers[0]

    def fitted(self, predictor: Predictor, labels: Labels) -> Predictor:
        """Fit a predictor if it takes labels."""
        if self.spec.learns:
            predictor.fit(*labels)
        return predictor

    def predictions(self) -> Floats:
        """Return the predictions of one plain run."""
        return self.play(lambda p, labels, asked: self.fitted(p, labels).predict(asked))

    def __str__(self) -> str:
        return f"seed {self.seed} with {self.count} labels on {self.testbed.space.unrestricted!r}"


def check_predictor(
    predictor: PredictorLike,
    *,
    benchmarks: BenchmarkLike | Iterable[BenchmarkLike] = (),
    labels: int = 24,
    effort: int = 1,
    waive: Collection[str] = (),
) -> None:
    """Test that a predictor keeps the rules that studies and methods rely on.

    Args:
        predictor: A registered name, a class, a zero-cost score or a ``PredictorSpec``.
        benchmarks: Tried beside the made-up ones that meet its ``needs``. A predictor that needs
            a trainer or a zero-cost score runs on these alone.
        labels: How many labels it gets.
        effort: Repeats all with other seeds and spaces.
        waive: The names of laws not to test, as ``ConformanceError.law`` gives them.

    Raises:
        ConformanceError: With the first law that is broken.
    """
    __tracebackhide__ = True
    spec = PredictorSpec.of(predictor)
    verdict = Verdict(f"predictor {spec.label!r}", LAWS, waive, effort)
    protocol, count = Protocol(budget=Budget(evaluations=1e15)), whole("labels", labels, 10_000, 6)
    given = [Testbed(open_benchmark(b), protocol) for b in listed("benchmarks", benchmarks, 1000)]
    for testbed in given:
        refuse_unmet(spec, testbed)
    scenes = []
    for seed in range(1, effort + 1):
        made_up = [Testbed(benchmark, protocol) for benchmark in _made_up(seed)]
        scenes += [_Scene(spec, t, seed, count) for t in (*made_up, *given) if fits(spec, t)]
    if not scenes:
        raise InputError(
            f"predictor {spec.label!r} needs {', '.join(sorted(spec.needs))}, which no made-up "
            "benchmark has; give a small one as benchmarks=[...]"
        )
    firsts = [scene for scene in scenes if scene.testbed in given] or scenes[
        :: len(scenes) // effort
    ]

    def fewer(scene: _Scene) -> list[_Scene]:
        return [replace(scene, count=scene.count // 2)] if scene.count >= 4 else []

    verdict.hold("numbers", _numbers, scenes, simpler=fewer, show=str)
    verdict.hold(
        "no-global-generator", lambda s: leaves_generators(s.predictions), firsts, show=str
    )
    if spec.replays:
        verdict.hold("same-seed", _same_seed, firsts, show=str)
        verdict.hold("any-order", _any_order, firsts, show=str)
    if spec.learns:
        verdict.hold("direction", _direction, firsts, show=str)
        verdict.hold("forgets", _forgets, firsts, show=str)
        verdict.hold("odd-labels", _odd_labels, firsts, show=str)


def _made_up(seed: int) -> list[Benchmark]:
    rng, curve = np.random.default_rng(seed), Landscape(ladder="curve")
    picks = tuple(rng.integers(8, size=40).tolist())
    return [
        Synthetic(chain_of(4, 5, 3, 4), replace(curve, mirrored=True)),
        Synthetic(as_rows(space_of(picks), 200), replace(curve, failing=0.2)),
        Synthetic(settings_of(picks), curve),
        Synthetic(Chains(), curve),
    ]


def _numbers(scene: _Scene) -> None:
    def script(predictor: Predictor, labels: Labels, asked: list[Architecture]) -> Floats:
        found = scene.fitted(predictor, labels).predict(asked)
        predictor.predict(asked[:1])
        if scene.spec.has_spread:
            predictor.spread(asked)
        return found

    found = scene.play(script)
    require(not scene.spec.learns or np.isfinite(found).all(), f"it predicted {found}")


def _same_seed(scene: _Scene) -> None:
    first, second = scene.predictions(), scene.predictions()
    require(np.array_equal(first, second), f"it predicted {first[:3]}, and then {second[:3]}")


def _any_order(scene: _Scene) -> None:
    def script(predictor: Predictor, labels: Labels, asked: list[Architecture]) -> Floats:
        scene.fitted(predictor, labels)
        return np.array([predictor.predict(asked), predictor.predict(asked[::-1])[::-1]])

    there, back = scene.play(script)
    alike = np.allclose(
        there, back, rtol=1e-4, atol=1e-4 * np.abs(there[np.isfinite(there)]).max(initial=0)
    )
    require(alike, f"it predicted {there[:3]}, and {back[:3]} when asked from the end")


def _lead(predictor: Predictor, labels: Labels) -> float:
    """Return by how much the worst third of the labels is predicted above the best third."""
    predicted = predictor.predict(labels[0])[np.argsort(labels[1])]
    third = max(len(predicted) // 3, 1)
    return float(predicted[-third:].mean() - predicted[:third].mean())


def _direction(scene: _Scene) -> None:
    lead = scene.play(lambda p, labels, _: np.array(_lead(scene.fitted(p, labels), labels)))
    require(lead > 0, f"its best labels are predicted {-lead:.3g} above its worst")


def _forgets(scene: _Scene) -> None:
    def script(predictor: Predictor, labels: Labels, _: list[Architecture]) -> Floats:
        turned = labels[0], -np.where(np.isfinite(labels[1]), labels[1], 0.0)
        for _fit in range(2):
            predictor.fit(*turned)
        predictor.predict(labels[0])
        return np.array(_lead(scene.fitted(predictor, labels), labels))

    require(scene.play(script) > 0, "after fits to the opposite losses, it still ranks by those")


def _odd_labels(scene: _Scene) -> None:
    def script(predictor: Predictor, labels: Labels, asked: list[Architecture]) -> Floats:
        known = labels[0][:6]
        for what, odd in {
            "two labels": (known[:2], np.array([1.0, 2.0])),
            "equal losses": (known, np.ones(len(known))),
            "one architecture twice": ([known[0]] * 2, np.array([1.0, 2.0])),
            "a loss of 1e30": (known, np.append(np.arange(len(known) - 1.0), 1e30)),
        }.items():
            found = scene.fitted(predictor, odd).predict(asked)
            require(np.isfinite(found).all(), f"with {what} it predicted {found[:3]}")
        return np.zeros(0)

    scene.play(script)
