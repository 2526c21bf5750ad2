"""Scoring random architectures, as far as a budget goes."""

from __future__ import annotations

import math
from collections.abc import Iterator

from naslib_core import Architecture, Problem
from naslib_optimizers.budget_guard import BudgetGuard

Score = str
"""A zero-cost score that the benchmark records or computes, or the free measure ``parameters``."""

_MOST_REPEATS = 10_000


def needs_of(score: Score) -> tuple[str, ...]:
    """Return what a benchmark must offer for a score."""
    return ("parameters",) if score == "parameters" else (f"zero-cost:{score}",)


def scored(
    problem: Problem, score: Score, samples: int, share: float
) -> Iterator[tuple[float, Architecture]]:
    """Yield distinct samples with their scores, until ``share`` of the budget is nearly gone."""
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
        if score == "parameters":
            value = problem.measures(architecture)["parameters"]
        else:
            value = problem.zero_cost(score, architecture)
        yield (-math.inf if math.isnan(value) else value), architecture
