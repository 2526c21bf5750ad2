"""Several searches and a choice among their results (Lindauer and Hutter, JMLR 2020)."""

from __future__ import annotations

import math
from collections import deque
from typing import Annotated, Literal

from pydantic import Field

import naslib_core as nas
from naslib_optimizers.wrappers.inner_run import Answer, InnerRun


class BestOf(nas.Optimizer):
    """Runs ``k`` independent searches, trains each one's result, and returns the best of those.

    Each result is trained ``validations`` times in phase ``validation``, with the final pipeline
    or with the search's own, and the least mean loss wins. That cost is set aside first, and the
    searches divide the rest equally, so a run costs ``k * (T_search + T_valid)``.

    Under a budget in seconds the cost of validation is an estimate, from the slowest result so far,
    and what one search leaves or overdraws is shared by the later ones. The results are validated
    best first, so that a budget which ends early cuts off the least promising.
    """

    class Config(nas.Config):
        method: nas.Method = Field("random-search", validate_default=True)
        k: Annotated[int, Field(ge=1, le=10_000)] = nas.component(
            nas.tunable(4, low=2, high=8), off=1
        )
        validations: Annotated[int, Field(ge=0, le=1_000)] = nas.component(1, off=0)
        pipeline: Literal["final", "search"] = "final"

    config: Config

    revision = 1

    bibtex = """@article{lindauer2020best,
  title = {Best Practices for Scientific Research on Neural Architecture Search},
  author = {Lindauer, Marius and Hutter, Frank},
  journal = {Journal of Machine Learning Research},
  volume = {21},
  year = {2020},
}"""

    def setup(self) -> None:
        problem, config = self.problem, self.config
        top = problem.fidelities[-1]
        self.fidelity = problem.final_fidelity if config.pipeline == "final" else top
        self.by_evaluations = problem.budget.axis == "evaluations"
        trainings = config.k * config.validations
        self.seconds = problem.evaluation_cost
        if problem.budget.axis == "elapsed_seconds":
            trainings = math.ceil(trainings / problem.workers)
            self.seconds *= problem.workers
        self.reserved = trainings * self.fidelity / top
        """The evaluations that validation takes, one after another where the clock is shared."""
        self.answers: list[Answer] = []
        self.searches = 0
        self.before = 0.0
        self.margin = 0.0
        """Room for one more step, once a search has shown that it does not watch its budget."""
        self.inner: InnerRun | None = None
        self.queue: deque[nas.Architecture] = deque()
        self.losses: dict[nas.Architecture, list[float]] = {}
        if self.search_budget() <= 0:
            raise nas.InputError(
                f"a budget of {problem.budget} does not pay for {config.k * config.validations} "
                f"validations at fidelity {self.fidelity} and any search; raise the budget, "
                "lower k or validations, or set pipeline=search"
            )
        self.advance()

    def search_budget(self, leader: Answer | None = None) -> float:
        """Return what the current search may spend."""
        limit, k = self.problem.budget.limit, self.config.k
        if self.by_evaluations and not self.margin:
            return (limit - self.reserved) / k
        rates = [self.seconds, *(answer.seconds for answer in (*self.answers, leader) if answer)]
        slowest = max((rate for rate in rates if not math.isnan(rate)), default=0.0)
        reserve = self.reserved * (1.0 if self.by_evaluations else slowest)
        return (limit - self.before - reserve) / (k - self.searches) - self.margin

    def advance(self) -> None:
        """Start the next search or, after the last, queue the validations."""
        self.before = self.problem.spent
        if self.searches < self.config.k and (limit := self.search_budget()) > 0:
            self.inner = InnerRun(self.config.method, self.problem, limit)
            return
        self.inner = None
        self.answers.sort(key=lambda answer: answer.quality, reverse=True)
        self.queue.extend(
            answer.architecture for answer in self.answers for _ in range(self.config.validations)
        )

    def ask(self) -> nas.Trial | nas.Step | None:
        while (inner := self.inner) is not None:
            request = inner.ask()
            if not inner.finished:
                return request
            if (answer := inner.answer()) is not None:
                self.answers.append(answer)
            self.searches += 1
            if self.by_evaluations:
                self.margin = max(self.margin, inner.overdraft)
            self.advance()
        if not self.queue:
            return None
        return nas.Trial(self.queue.popleft(), fidelity=self.fidelity, phase="validation")

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        if self.inner is None:
            self.losses.setdefault(trial.architecture, []).append(observation.loss)
        else:
            self.inner.tell(trial, observation)
            if not self.by_evaluations:
                self.inner.limit = self.search_budget(self.inner.answer())

    def incumbent(self) -> nas.Architecture | None:
        means = {a: sum(losses) / len(losses) for a, losses in self.losses.items()}
        if means and min(means.values()) < math.inf:
            return min(means, key=means.__getitem__)
        current = None if self.inner is None else self.inner.answer()
        answers = [answer for answer in (*self.answers, current) if answer is not None]
        best = max(answers, key=lambda a: (a.architecture not in means, a.quality), default=None)
        return None if best is None else best.architecture
