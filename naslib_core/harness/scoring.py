"""After a run: judging its incumbents, and closing its ledger. Only here are test values read."""

from __future__ import annotations

import math
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from naslib_core.benchmark import Benchmark, Score
from naslib_core.benchmark.pareto import undominated
from naslib_core.benchmark.zero_cost import scores_in
from naslib_core.harness.journal import Journal
from naslib_core.harness.seeds import derive
from naslib_core.harness.session import Session, TrainedModel
from naslib_core.harness.simulation import simulate
from naslib_core.harness.testbed import Identity, ProtocolError
from naslib_core.space.collapse import is_collapsed
from naslib_core.store.shard import COSTS, PHASES, RunRecord

_UNSCORED = Score()


class TimeUp(BaseException):
    """The run passed its time limit. Not an ``Exception``, so that a method cannot swallow it."""


def run_once(session: Session, journal: Journal | None = None) -> RunRecord:
    """Drive and score a run that has not begun. Whatever goes wrong in it fails that run alone."""
    record = RunRecord(seed=session.seed, ended="error")
    trainings = journal or session.testbed.benchmark
    try:
        simulate(session, trainings.train)
        record.ended, record.opened_benchmark = session.ledger.ended, session.usage.opened_benchmark
        if session.changes:
            _score(session, trainings, record)
        else:
            record.error = _no_incumbent(session)
    except ProtocolError as error:
        record.error = str(error)
    except TimeUp as error:
        record.ended, record.error = "time limit", f"{traceback.format_exc()}{error}"
    except (Exception, SystemExit):
        record.ended, record.error = "error", traceback.format_exc()
    if record.error is not None:
        record.error = record.error.encode(errors="backslashreplace").decode()
        record.architecture, record.valid, record.test = None, math.nan, math.nan
    _close(session, record)
    return record


def _no_incumbent(session: Session) -> str:
    ledger = session.ledger
    if ledger.ended == "budget" and not ledger.count:
        budget = session.testbed.protocol.budget
        cause = (
            f"its first trial, or the work before it, would have ended past the budget of {budget}"
        )
    elif session.gate is not None and session.testbed.limits.open:
        cause = f"of {ledger.count} trials and steps, none met the limits with a result"
    elif session.failures and session.failures == ledger.count:
        cause = "every training failed"
    else:
        cause = f"it ended ({ledger.ended}) after {ledger.count} trials and steps"
    return f"the method named no incumbent: {cause}"


def _score(session: Session, trainings: Benchmark | Journal, record: RunRecord) -> None:
    benchmark = session.testbed.benchmark
    seed = derive(session.seed, benchmark.name, "final") >> 32
    last = session.changes[-1].identity
    scores = {last.text: benchmark.score(last.canonical, seed)}

    def score(identity: Identity) -> Score:
        if identity.text not in scores and benchmark.scores_every_incumbent:
            scores[identity.text] = benchmark.score(identity.canonical, seed)
        return scores.get(identity.text, _UNSCORED)

    for trials, costs, identity, model in session.changes:
        record.incumbents += (trials, *costs, identity.text, *score(identity))
        if model is None:
            record.incumbents += (None, math.nan, math.nan)
        else:
            tested = trainings.test_model(model.query, model.outcome)
            record.incumbents += (model.number, model.outcome.value, tested)
    gate = session.gate
    if kept := [c for c in session.candidates if not (gate and gate.bars(c[0].identity.text))]:
        record.front = _front(kept, score)
    record.architecture = last.text
    record.valid, record.test, _ = scores[last.text]
    # A table stands for one training of the answer. A live benchmark has trained for each score.
    trained = list(scores.values()) if benchmark.kind == "live" else [scores[last.text]]
    seconds = sum(each.seconds for each in trained)
    evaluations = len(trained) * benchmark.final_fidelity / session.ledger.top
    record.ledger = (evaluations, seconds, seconds, 0.0)
    if "trainer" in session.method.needs or scores_in(session.method.needs):
        record.collapsed = is_collapsed(benchmark.space.graph(last.canonical))


def _front(
    candidates: list[tuple[TrainedModel, list[float]]], score: Callable[[Identity], Score]
) -> list[Any]:
    highest = max(model.query.fidelity for model, _ in candidates)
    candidates = [pair for pair in candidates if pair[0].query.fidelity == highest]
    points = np.array([[-model.quality[1], *point] for model, point in candidates])
    rows: list[Any] = []
    for index in undominated(points):
        model, _ = candidates[index]
        valid, test, _ = score(model.identity)
        measured = points[index, 1:].tolist()
        rows += (model.number, model.identity.text, model.outcome.value, valid, test, measured)
    return rows


def _close(session: Session, record: RunRecord) -> None:
    ledger = session.ledger
    totals = ledger.costs()
    record.evaluations, record.train_seconds, record.elapsed_seconds = totals[:3]
    record.overhead_seconds = totals[3]
    nothing = [total * 0.0 for total in totals]  # NaN for a cost that the benchmark lacks
    by_phase, before = dict.fromkeys(PHASES[:-1], nothing), nothing
    for phase, _, mark in ledger.phases():
        by_phase[phase] = [s + m - b for s, m, b in zip(by_phase[phase], mark, before, strict=True)]
        before = list(mark)
    final = record.ledger[: len(COSTS)]
    record.ledger = [*(cost for costs in by_phase.values() for cost in costs), *final]
    record.trials = session.recorded()
    record.trial_count, record.distinct_count = record.trials.counts()
    record.weights, record.log, record.failed_count = session.weights, session.log, session.failures
    if session.gate is not None:
        record.refused_count, record.over_limit_count = session.gate.refused, session.gate.over
    usage = session.usage
    record.free_measures, record.read_sources = ",".join(sorted(usage.measures)), usage.read_sources
    record.source_evaluations = usage.source_evaluations
    record.source_train_seconds = usage.source_seconds
