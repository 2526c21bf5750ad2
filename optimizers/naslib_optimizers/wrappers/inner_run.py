"""An inner method at work on its share of a wrapper's budget."""

from __future__ import annotations

import dataclasses
import math
import weakref
from typing import NamedTuple

import naslib_core as nas

UNSEEN = (0, -math.inf)
_ROUNDING = 1e-9


class Answer(NamedTuple):
    """An inner method's incumbent.

    ``quality`` is that of its best observation.
    ``seconds`` is what one evaluation of it takes, or NaN.
    """

    architecture: nas.Architecture
    quality: tuple[int, float] = UNSEEN
    seconds: float = math.nan


class InnerRun:
    """Hands an inner method's requests on until ``limit``, in the budget's unit, is used.

    On the axis of evaluations a trial's cost is known beforehand, and no trial passes the
    limit. In seconds a trial is expected to be as slow as the slowest so far. A step is done
    by the time that it is reported, so the last one may overdraw, and is paid all the same. The
    first request is always let through.

    With ``phase``, all that the method does is booked to that phase, on the search's own ladder.
    """

    def __init__(
        self, method: nas.Method, outer: nas.Problem, limit: float, *, phase: str | None = None
    ) -> None:
        self.axis, self.top = outer.budget.axis, outer.fidelities[-1]
        self.problem = dataclasses.replace(
            outer.child(1.0),
            budget=nas.Budget(**{self.axis: limit}),  # a share would round it
            final_fidelity=outer.final_fidelity if phase is None else self.top,
        )
        self.limit = limit
        self.phase = phase
        self.closed = False
        self.started = False
        self.pending: dict[nas.Trial, tuple[nas.Trial, float]] = {}
        self.committed = 0.0
        parallel = outer.workers if self.axis == "elapsed_seconds" else 1
        self.slowest = outer.evaluation_cost * parallel
        """The most seconds that an evaluation took, from the average on; NaN until one is known."""
        self.before_last = 0.0
        self.seen: dict[nas.Architecture, Answer] = {}
        self.twins: weakref.WeakKeyDictionary[nas.Trial, nas.Trial] = weakref.WeakKeyDictionary()
        self.search = method.start(self.problem)

    @property
    def finished(self) -> bool:
        """Whether nothing is pending and nothing more will be asked."""
        return self.closed and not self.pending

    @property
    def overdraft(self) -> float:
        """What the last request cost if it ended past the limit, and otherwise nothing."""
        spent = self.problem.spent
        return spent - self.before_last if spent > self.limit * (1 + _ROUNDING) else 0.0

    def fits(self, cost: float) -> bool:
        """Say whether the limit has room for this much more. An unknown cost counts as none."""
        spent = self.problem.spent + self.problem.unbilled
        ahead = cost if self.axis == "elapsed_seconds" else cost + self.committed
        if not ahead > 0:
            return spent < self.limit * (1 - _ROUNDING)
        return spent + ahead <= self.limit * (1 + _ROUNDING)

    def cost(self, trial: nas.Trial) -> float:
        """Return what a trial is expected to take from the budget."""
        fidelity = trial.fidelity or self.top
        if trial.resume is not None and self.problem.resumable and fidelity <= self.top:
            fidelity -= trial.resume.fidelity or self.top
        rate = 1.0 if self.axis == "evaluations" else self.slowest
        return 0.0 if math.isnan(rate) else rate * fidelity / self.top

    def ask(self) -> nas.Trial | nas.Step | None:
        """Return the inner method's next request, or ``None`` to wait or once it has finished."""
        if self.closed or (self.started and not self.fits(0.0)):
            self.closed = True
            return None
        self.before_last = self.problem.spent
        request = self.search.ask()
        first, self.started = not self.started, True
        if isinstance(request, nas.Step):
            return dataclasses.replace(request, phase=self.phase or request.phase)
        if not isinstance(request, nas.Trial):
            self.closed = request is None and not self.pending
            return request
        cost = self.cost(request)
        if not (first or self.fits(cost)):
            self.closed = True
            return None
        parent = request.parent
        twin = nas.Trial(
            request.architecture,
            fidelity=request.fidelity,
            resume=request.resume and self.twins.get(request.resume, request.resume),
            parent=self.twins.get(parent, parent) if isinstance(parent, nas.Trial) else parent,
            phase=self.phase or request.phase,
            log=request.log,
        )
        self.twins[request] = twin
        self.pending[twin] = (request, cost)
        self.committed += cost
        return twin

    def tell(self, twin: nas.Trial, observation: nas.Observation) -> None:
        """Hand on the result of a trial that ``ask`` returned."""
        trial, cost = self.pending.pop(twin)
        self.committed = self.committed - cost if self.pending else 0.0
        seconds = observation.seconds / (observation.evaluations or math.nan)
        if seconds > self.slowest or math.isnan(self.slowest):
            self.slowest = seconds
        if not observation.failed:
            architecture = self.problem.space.canonical(trial.architecture)
            quality = observation.quality
            if architecture not in self.seen or quality > self.seen[architecture].quality:
                self.seen[architecture] = Answer(architecture, quality, seconds)
        self.search.tell(trial, observation)
        twin.log = trial.log

    def answer(self) -> Answer | None:
        """Return the inner method's incumbent, with what was observed of it."""
        named = self.search.incumbent()
        if named is None:
            return None
        architecture = self.problem.space.canonical(named)
        return self.seen.get(architecture) or Answer(architecture)
