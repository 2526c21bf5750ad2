"""Tuning that a run pays for (Lindauer and Hutter, JMLR 2020, practice 12)."""

from __future__ import annotations

import math
from typing import Annotated

from pydantic import Field

import naslib_core as nas
from naslib_optimizers.wrappers.best_of import BestOf
from naslib_optimizers.wrappers.inner_run import UNSEEN, Answer, InnerRun


class Tuned(nas.Optimizer):
    """Tries settings of a method in short pilot searches, then searches afresh with the best.

    The pilots divide ``share`` of the budget equally, in phase ``tuning``. The first has the
    method's own settings, and the others are drawn from its ``tunable`` ranges; settings that were
    given stay fixed. A pilot is judged by the observed loss of its incumbent at the top of the
    ladder. If it has none, one more trial of phase ``tuning`` gets it. The answer is the search's,
    unless a pilot's was observed to be better. With nothing to tune, nothing is spent on tuning.
    """

    class Config(nas.Config):
        method: nas.Method = Field("random-search", validate_default=True)
        configurations: Annotated[int, Field(ge=1, le=10_000)] = nas.component(4, off=1)
        share: Annotated[float, Field(gt=0, lt=1)] = 0.5

    config: Config

    revision = 1

    bibtex = BestOf.bibtex

    def setup(self) -> None:
        config = self.config
        self.untried = config.method.variants(config.configurations, self.rng)
        self.pilot_budget = config.share * self.problem.budget.limit / len(self.untried)
        if len(self.untried) == 1:
            self.untried.clear()
        self.chosen = config.method
        """The best settings so far."""
        self.best: Answer | None = None
        self.check: nas.Trial | None = None
        self.advance()

    def advance(self) -> None:
        """Start the next pilot or, after the last, the search."""
        problem = self.problem
        left = problem.budget.limit - problem.spent
        self.pilot = self.untried.pop(0) if self.untried else None
        self.inner: InnerRun | None = None
        if self.pilot is not None:
            self.inner = InnerRun(self.pilot, problem, self.pilot_budget, phase="tuning")
        elif left > 0:
            self.inner = InnerRun(self.chosen, problem, left)
            self.inner.limit = math.inf  # the harness ends it, as it does any search

    def judge(self, pilot: nas.Method, answer: Answer | None) -> None:
        """Keep a pilot's settings if its answer is the best so far, and go on."""
        if answer is not None and (self.best is None or answer.quality > self.best.quality):
            self.best, self.chosen = answer, pilot
        self.advance()

    def ask(self) -> nas.Trial | nas.Step | None:
        while (inner := self.inner) is not None and self.check is None:
            request = inner.ask()
            if self.pilot is None or not inner.finished:
                return request
            answer = inner.answer()
            if answer is not None and answer.quality[0] < self.problem.fidelities[-1]:
                self.check = nas.Trial(answer.architecture, phase="tuning")
                return self.check
            self.judge(self.pilot, answer)
        return None

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        if trial is self.check and self.pilot is not None:
            self.check = None
            answer = Answer(trial.architecture, observation.quality)
            self.judge(self.pilot, None if observation.failed else answer)
        elif self.inner is not None:
            self.inner.tell(trial, observation)

    def incumbent(self) -> nas.Architecture | None:
        best = self.best
        if self.inner is not None and (current := self.inner.answer()) is not None:
            # A search that trains nothing apart, as with shared weights, is taken at its word.
            trusted = self.pilot is None and self.inner.started and current.quality == UNSEEN
            if best is None or trusted or current.quality > best.quality:
                best = current
        return None if best is None else best.architecture
