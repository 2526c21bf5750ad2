"""Scoring random architectures, as far as a budget goes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any

from naslib_core import Architecture, InputError, PredictorSpec, Problem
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


Score = Annotated[str | PredictorSpec, choice.parsed_by(_parsed)]
"""A score that the benchmark records or computes, or any predictor that needs no trainings."""

_MOST_REPEATS = 10_000


def needs_of(score: Score) -> tuple[str, ...]:
    """Return what a benchmark must offer for a score."""
    return (need_of(score),) if isinstance(score, str) else tuple(score.needs)


def scored(
    problem: Problem, score: Score, samples: int, share: float
) -> Iterator[tuple[float, Architecture]]:
    """Yield distinct samples with their scores, until ``share`` of the budget is nearly gone.

    Where scores are relative, all samples come again at the end, with their last scores.
    """
    if isinstance(score, str):
        read = Scores(problem, [score])
        yield from ((read([a]).item(), a) for a in _samples(problem, samples, share))
        return
    predictor, seen = score.build(problem), []
    for architecture in _samples(problem, samples, share):
        seen.append(architecture)
        yield -predictor.predict([architecture]).item(), architecture
    if getattr(score.optimizer, "relative", False):
        yield from zip((-predictor.predict(seen)).tolist(), seen, strict=True)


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
