"""Scoring random architectures, as far as a budget goes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from naslib_core import Architecture, InputError, PredictorSpec, Problem
from naslib_core.typing import Floats
from naslib_optimizers.budget_guard import BudgetGuard
from naslib_optimizers.predictors import SCORES, choice
from naslib_optimizers.predictors.scores import Scores, need_of


def _parsed(given: Any) -> str | PredictorSpec:
    if isinstance(given, str) and given in (*SCORES, "parameters"):
        return given
    try:
        spec = PredictorSpec.of(given)
    except InputError:
        if isinstance(given, str) and ":" not in given:  # a benchmark may record it
            return given
        raise
    if spec.learns or spec.trains:
        raise InputError(f"{spec.label} needs trainings, so it is no zero-cost score")
    return spec


ScoreChoice = Annotated[str | PredictorSpec, choice.parsed_by(_parsed)]
"""A score that the benchmark records or computes, or any predictor that needs no trainings."""

_MOST_REPEATS = 10_000


def needs_of(score: ScoreChoice) -> tuple[str, ...]:
    """Return what a benchmark must offer for a score."""
    return (need_of(score),) if isinstance(score, str) else tuple(score.needs)


def scored(
    problem: Problem, score: ScoreChoice, samples: int, share: float, *, batch: int
) -> Iterator[dict[Architecture, float]]:
    """Score distinct samples until ``share`` of the budget is nearly gone. Higher is better.

    After each ``batch`` of them, it yields all scores so far.
    """
    read = _reader(problem, score)
    relative = not isinstance(score, str) and getattr(score.optimizer, "relative", False)
    stream, scores = _samples(problem, samples, share), dict[Architecture, float]()
    while some := {a: read([a]).item() for a in itertools.islice(stream, batch)}:
        scores |= some
        if relative:  # such a score is a rank among the samples, so new ones move the old
            scores = dict(zip(scores, read(list(scores)).tolist(), strict=True))
        yield scores


def _reader(problem: Problem, score: ScoreChoice) -> Callable[[list[Architecture]], Floats]:
    if isinstance(score, str):
        return Scores(problem, [score])
    predictor = score.build(problem)
    return lambda architectures: -predictor.predict(architectures)


def _samples(problem: Problem, samples: int, share: float) -> Iterator[Architecture]:
    guard, seen, repeats = BudgetGuard(problem), set[Architecture](), 0
    wanted = problem.space.size_up_to(samples) or samples
    while len(seen) < wanted and repeats < _MOST_REPEATS:
        architecture = problem.space.sample(problem.rng)
        if architecture in seen:
            repeats += 1
            continue
        if seen and not guard.affords(share):
            return
        seen.add(architecture)
        repeats = 0
        yield architecture
