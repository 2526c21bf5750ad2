"""The driver of a study's runs: trainings one after another, on a simulated clock."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable

from naslib_core.benchmark import Outcome, Query
from naslib_core.harness.session import Job, Session


def simulate(session: Session, train: Callable[[Query], Outcome]) -> None:
    """Drive a session to its end, as if the protocol's workers trained side by side.

    A job is trained as soon as it is asked for, and told when the clock reaches its end. So its
    seconds are known at its start, and a budget of train seconds can reserve them.
    """
    ledger, workers = session.ledger, session.testbed.protocol.workers
    ask, tell, timed = session.ask, session.tell, ledger.timed
    running: list[tuple[float, int, Job, Outcome]] = []
    order = itertools.count()
    try:
        session.start()
        while running or not ledger.ended:
            job = ask() if len(running) < workers else None
            if type(job) is Job:
                query = job[0]
                outcome = train(query)
                end = ledger.now + (outcome[1] if timed else query.fidelity - query.start)
                if not ledger.now <= end < math.inf:
                    name = session.testbed.benchmark.name
                    raise ValueError(f"{name} says that {job.identity.text} took {outcome[1]} s")
                if ledger.by_train_seconds and not ledger.reserve(outcome[1]):
                    continue
                if workers == 1 and ledger.by_evaluations:  # the queue would hand it straight back
                    tell(job, outcome, end)
                else:
                    heapq.heappush(running, (end, next(order), job, outcome))
                continue
            # Every job that is over by then is told, so that the next ask knows all that it could.
            moment = max(ledger.now, running[0][0]) if running and job is None else ledger.now
            while running and running[0][0] <= moment:
                end, _, job, outcome = heapq.heappop(running)
                if ledger.in_time(end):
                    tell(job, outcome, end)
    finally:
        session.close()
