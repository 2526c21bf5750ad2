"""Running predictors on a split. Each run is a session, so that all that it trains is charged."""

from __future__ import annotations

import math
import time
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import threadpoolctl

from naslib_core.benchmark import Outcome, Problem, Query
from naslib_core.execution import provenance
from naslib_core.execution.portable import Portable
from naslib_core.harness.session import Session
from naslib_core.harness.shared_state import SharedState
from naslib_core.harness.simulation import simulate
from naslib_core.harness.testbed import Testbed
from naslib_core.optimizer.predictor import Evaluate
from naslib_core.registry.method import Method
from naslib_core.registry.predictor import PredictorSpec
from naslib_core.space import Architecture
from naslib_core.store.manifest import Environment
from naslib_core.store.predictor_store import Design, Run
from naslib_core.study.predictors.splits import Split
from naslib_core.typing import Floats


@dataclass(frozen=True)
class Assignment:
    """A predictor, and the numbers of labels with which it has yet to run."""

    spec: Portable[PredictorSpec]
    sizes: tuple[int, ...]
    generation: int


@dataclass(frozen=True)
class Finished:
    """What ``SplitWork`` returns."""

    runs: list[Run]
    environment: Environment
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class SplitWork:
    """Some predictors on one seed's split of one benchmark. They share its real trainings."""

    testbed: Portable[Testbed]
    design: Design
    population: Sequence[Architecture] | None
    seed: int
    assignments: tuple[Assignment, ...]
    trains: bool

    def __call__(self) -> Finished:
        whole, runs, said = self.testbed.get(), list[Run](), list[str]()
        with threadpoolctl.threadpool_limits(1):
            split = Split(whole.benchmark, self.design, self.seed, self.population)
            trainings = _Trainings(whole)
            for assignment in self.assignments:
                spec = assignment.spec.get()
                shared = SharedState(spec, generators=whole.benchmark.kind != "live")
                testbed = whole.serving(spec.label if shared.has_user_code else None)
                found: dict[str, Any] = {}
                for size in assignment.sizes:
                    if spec.learns or not found:
                        labels = split.labels(size if spec.learns else 0)
                        found = _run_predictor(spec, testbed, self.seed, labels, split, trainings)
                        found["opened_benchmark"] |= shared.holds_benchmark
                    runs.append(self._run(assignment, size, **found))
                said += shared.warnings()
        return Finished(runs, provenance.environment(1), said)

    def crashed(self, error: str) -> Finished:
        """Return its runs as failed."""
        runs = [self._run(e, size, error=error) for e in self.assignments for size in e.sizes]
        return Finished(runs, provenance.environment(1), [])

    def _run(self, assignment: Assignment, size: int, **found: Any) -> Run:
        return Run(
            benchmark=self.testbed.get().benchmark.name,
            predictor=assignment.spec.get().label,
            size=size,
            seed=self.seed,
            generation=assignment.generation,
            environment=provenance.environment_key(provenance.environment(1)),
            **found,
        )


class _Trainings:
    """Answers queries, makes a whole training only once, and counts their CPU time."""

    def __init__(self, testbed: Testbed) -> None:
        self._benchmark, self.cpu_seconds = testbed.benchmark, 0.0
        self._whole: dict[Query, Outcome] = {}

    def __call__(self, query: Query) -> Outcome:
        began = time.process_time()
        if query.start or query.fidelity < query.schedule:
            outcome = self._benchmark.train(query)
        elif (outcome := self._whole.get(query)) is None:  # type: ignore[assignment]
            outcome = self._whole[query] = self._benchmark.train(query)._replace(state=None)
        self.cpu_seconds += time.process_time() - began
        return outcome


def _run_predictor(
    spec: PredictorSpec,
    testbed: Testbed,
    seed: int,
    labels: list[Architecture],
    split: Split,
    trainings: _Trainings,
) -> dict[str, Any]:
    """Return the fields of a ``Run``. Whatever goes wrong in the predictor fails that run alone."""
    marks, answers, tests = list[Floats](), list[Floats](), split.tests

    def mark() -> None:
        ledger, meter = session.ledger, session.ledger.meter
        evaluations, seconds, *_ = ledger.costs()
        if meter.evaluations or meter.seconds:
            seconds += testbed.benchmark.seconds_of(meter.evaluations, meter.seconds, ledger.top)
        cpu = time.process_time() - trainings.cpu_seconds
        marks.append(np.array([evaluations + meter.evaluations, seconds, cpu]))

    def fit_and_predict(problem: Problem, evaluate: Evaluate) -> None:
        losses = np.array([observation.loss for observation in evaluate(labels)])
        mark()
        predictor = spec.build(problem, evaluate=evaluate)
        if labels:
            predictor.fit(labels, losses)
        mark()
        answers.append(predictor.predict(tests))
        mark()

    vars(fit_and_predict)["needs"] = tuple(spec.needs)
    session = Session(testbed, Method(fit_and_predict), seed)
    found: dict[str, Any] = {"tests": len(tests)}
    try:
        simulate(session, trainings)
        found |= correlations(answers[0], split.truths)
    except (Exception, SystemExit):
        found["error"] = traceback.format_exc().encode(errors="backslashreplace").decode()
    else:
        fit, query = marks[1] - marks[0], (marks[2] - marks[1]) / len(tests)
        for phase, costs in (("label", marks[0][:2]), ("fit", fit), ("query", query)):
            names = (f"{phase}_{unit}" for unit in ("evaluations", "seconds", "cpu_seconds"))
            found |= dict(zip(names, costs.tolist(), strict=False))
    found["free_measures"] = ",".join(sorted(session.usage.measures))
    return found | {"opened_benchmark": session.usage.opened_benchmark}


def correlations(predictions: Floats, truths: Floats) -> dict[str, float]:
    """Return Kendall's tau-b and Spearman's rho, also within the truly best tenth.

    Where either side is constant there is no order to agree with, and they are 0.
    """
    from scipy.stats import kendalltau, spearmanr

    best = np.argsort(truths, kind="stable")[: max(math.ceil(len(truths) / 10), 2)]
    found = {}
    for prefix, rows in (("", slice(None)), ("top_", best)):
        for name, correlation in (("kendall", kendalltau), ("spearman", spearmanr)):
            with warnings.catch_warnings(action="ignore"):
                value = correlation(predictions[rows], truths[rows]).statistic
            found[prefix + name] = float(np.nan_to_num(value))
    return found
