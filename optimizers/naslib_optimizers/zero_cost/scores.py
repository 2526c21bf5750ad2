"""Scoring random architectures, as far as a budget goes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Literal

from naslib_core import Architecture, Problem
from naslib_optimizers.budget_guard import BudgetGuard

Score = Literal["synflow", "naswot", "jacov", "snip", "grad-norm", "parameters"]

_MOST_REPEATS = 10_000


def needs_of(score: Score) -> tuple[str, ...]:
    """Return what a benchmark must offer for a score."""
    if score == "parameters":
        return ("parameters",)
    return ("trainer",) if score in ("snip", "grad-norm") else ("trainer", "vectors")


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
            assert problem.trainer is not None
            value = problem.trainer.proxy(score, architecture)
        yield (-math.inf if math.isnan(value) else value), architecture
