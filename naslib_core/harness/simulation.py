"""The driver of a study's runs: trainings one after another, on a simulated clock."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable
from types import MethodType
from typing import Any

from naslib_core.benchmark import Outcome, Query, Table
from naslib_core.harness.session import Job, Session

_INF = math.inf


def simulate(session: Session, train: Callable[[Query], Outcome] | None = None) -> None:
    """Drive a session to its end, as if the protocol's workers trained side by side.

    A job is trained, by default by the benchmark, as soon as it is asked for. It is told when the
    clock reaches its end. So its seconds are known at its start, and a budget can reserve them.
    """
    ledger, workers = session.ledger, session.testbed.protocol.workers
    benchmark, ask, tell, timed = session.testbed.benchmark, session.ask, session.tell, ledger.timed
    train = train or benchmark.train
    read: Any = None
    if isinstance(benchmark, Table) and train == MethodType(Table.train, benchmark):
        read = benchmark.read
    at_once = workers == 1 and ledger.by_evaluations  # the queue would hand a job straight back
    running: list[tuple[float, int, Job, Outcome]] = []
    order = itertools.count()
    try:
        session.start()
        while running or not ledger.ended:
            job = ask() if at_once or len(running) < workers else None
            if type(job) is Job:
                if read is None:
                    outcome = train(job.query)
                else:
                    outcome = read(
                        job.identity.row, job.schedule, job.fidelity, job.draw, job.start
                    )
                took = outcome[1] if timed else job.fidelity - job.start
                if not 0.0 <= took < _INF:
                    raise ValueError(
                        f"{benchmark.name} says that {job.identity.text} took {took} s"
                    )
                if at_once:
                    tell(job, outcome, ledger.now + took)
                elif not ledger.by_train_seconds or ledger.reserve(took):
                    heapq.heappush(running, (ledger.now + took, next(order), job, outcome))
                continue
            # Every job that is over by then is told, so that the next ask knows all that it could.
            moment = max(ledger.now, running[0][0]) if running and job is None else ledger.now
            while running and running[0][0] <= moment:
                end, _, job, outcome = heapq.heappop(running)
                if ledger.in_time(end):
                    tell(job, outcome, end)
    finally:
        session.close()
