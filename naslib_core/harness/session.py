"""The one run loop: a method behind ``ask`` and ``tell``. It never trains and never waits.

This is the hot path. A trial is recorded as a few numbers, from which columns are built afterwards.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

from naslib_core.benchmark import Outcome, Query
from naslib_core.benchmark.gate import Gate
from naslib_core.benchmark.problem import Usage
from naslib_core.benchmark.trainer import Inherited
from naslib_core.errors import quoted
from naslib_core.harness.ledger import Costs, Ledger
from naslib_core.harness.testbed import Identity, ProtocolError, Testbed
from naslib_core.optimizer import Observation, Optimizer, Step, Trial
from naslib_core.optimizer.messages import logged, quality
from naslib_core.registry.method import Method
from naslib_core.store.shard import Trials

_STEP_GRAIN = 2**20  # steps cost whole multiples of one part in this many, so that sums are exact
_NAN, _INF = math.nan, math.inf
_new = tuple.__new__


@dataclass(slots=True, init=False, eq=False)
class Job:
    """A trial that may start. ``resume`` and ``parent`` are trial numbers, or 0.

    Once told, it has its own ``number`` and its training's ``state``, and lets go of its trial.
    """

    trial: Trial
    phase: str
    identity: Identity
    schedule: int
    fidelity: int
    draw: int | None
    start: int
    resume: int
    parent: int
    number: int
    state: Any

    @property
    def query(self) -> Query:
        """What to ask of the benchmark."""
        states = (None, self.state) if self.parent else (self.state, None)
        asked = (self.identity.canonical, self.schedule, self.fidelity, self.draw, self.start)
        return Query(*asked, *states)


class TrainedModel(NamedTuple):
    """A finished training. It refers to no earlier one, whose weights may therefore go."""

    quality: tuple[int, float]
    number: int
    identity: Identity
    query: Query
    outcome: Outcome


class IncumbentChange(NamedTuple):
    """A new incumbent, or a better model of it, with the trials and costs until then."""

    trials: int
    costs: Costs
    identity: Identity
    model: TrainedModel | None


class Session:
    """One method on one benchmark under one seed. It never reads a test value.

    A driver calls ``start``, then ``ask`` and ``tell`` until ``done``, then ``close``. Whatever
    the method raises passes through.
    """

    def __init__(self, testbed: Testbed, method: Method, seed: int) -> None:
        self.testbed, self.method, self.seed = testbed, method, seed
        self.ledger = ledger = Ledger(testbed, seed)
        self.usage = Usage()
        self.pending = self.failures = 0
        self.trials: list[Any] = []
        """Row after row of ``shard.TRIAL_NUMBERS``."""
        self.weights: list[Any] = []
        self.log = log = list[Any]()
        self.changes: list[IncumbentChange] = []
        self.candidates: list[tuple[TrainedModel, list[float]]] = []
        """The models that may be on the front, with their objectives."""
        self.gate = Gate.of(testbed.limits, lambda *row: log.extend((ledger.count, *row)))
        self._sign = -1.0 if testbed.benchmark.metric.maximize else 1.0
        self._averaged = testbed.protocol.noise == "mean"
        self._objectives = testbed.protocol.objectives
        self._live = testbed.benchmark.kind == "live"
        self._models: dict[int, TrainedModel] | None = None
        self._identities = testbed.identities
        self._unpaid: Trial | None = None
        self._overdrawn = False
        # Weak where trainings are real, so that weights go once the method lets go of their trial.
        self._finished: MutableMapping[Trial, Job] = (
            weakref.WeakKeyDictionary() if self._live else {}
        )

    @property
    def done(self) -> bool:
        """Whether the run has ended, and no result is outstanding."""
        return bool(self.ledger.ended) and not self.pending

    def start(self) -> None:
        """Set the method up."""
        method, ledger = self.method, self.ledger
        problem = self.testbed.problem(self.seed, ledger.meter, self.usage, method.needs)
        self.usage.watch()
        began = perf_counter()
        self.optimizer = optimizer = method.start(problem).optimizer
        ledger.overhead += perf_counter() - began
        if type(optimizer).incumbent is not Optimizer.incumbent or (self.gate and self.gate.after):
            self._models = {}
        self._listens = type(optimizer).tell is not Optimizer.tell
        self._review()

    def close(self) -> None:
        """Let the method, and those that it started, clean up."""
        while self.usage.teardowns:
            self.usage.teardowns.pop()()

    def recorded(self) -> Trials:
        """Return the trials and steps so far."""
        phases = [end[:2] for end in self.ledger.phases()]
        return Trials(self.trials, phases, self.testbed.texts, self.ledger.top)

    def ask(self) -> Job | Step | None:
        """Return the next job, or a step that was charged. ``None`` means to wait, or ``done``."""
        ledger = self.ledger
        if ledger.ended:
            return None
        trial: object = self._unpaid
        if trial is None:
            began = perf_counter()
            trial = self.optimizer.ask()
            ledger.overhead += perf_counter() - began
        if not isinstance(trial, Trial):
            return self._other_request(trial)
        if ledger.meter.evaluations and (not self._charge_step(trial.phase) or ledger.ended):
            return None
        job = Job()
        job.trial, job.phase = trial, trial.phase
        try:
            job.identity = self._identities[trial.architecture]
        except (KeyError, TypeError):
            job.identity = self.testbed.identify(trial.architecture)
        if trial.fidelity is None:
            job.fidelity = job.schedule = ledger.top
        else:
            job.fidelity, job.schedule = self.testbed.rung(trial)
        job.start = job.resume = job.parent = 0
        job.draw = job.state = None
        if trial.resume is not None:
            self._resume(job)
        if trial.parent is not None:
            self._inherit(job)
        if self.gate is not None and self.gate.refuses(job.identity.canonical, job.identity.text):
            job.start, self.pending = job.fidelity, self.pending + 1  # so that it costs nothing
            self.tell(job, Outcome(_NAN, 0.0), ledger.now)
            return Step()
        if ledger.by_evaluations and not ledger.reserve(job.fidelity - job.start):
            self._unpaid = trial  # it comes first if the budget is raised
            return None
        self._unpaid = None
        if job.draw is None and not self._averaged:
            job.draw = ledger.draw(job.identity, job.schedule)
        self.pending += 1
        return job

    def tell(self, job: Job, outcome: Outcome, end: float) -> None:
        """Charge and record a job that ended at this time, and tell the method."""
        ledger, optimizer, trial, fidelity = self.ledger, self.optimizer, job.trial, job.fidelity
        over = False
        if self.gate is not None:
            outcome, over = self.gate.judged(job.identity.text, Outcome._make(outcome))
        value, seconds, training, measures, job.state = outcome
        ledger.charge(job.phase, fidelity - job.start, seconds, end)
        self.pending -= 1
        job.number = ledger.count
        self._finished[trial] = job
        del job.trial
        loss = self._sign * value
        failed = not -_INF < loss < _INF
        if over:
            loss, failed = _INF, True
        elif failed:
            loss, value = _INF, _NAN
            self.failures += 1
        else:
            reached = quality(fidelity, loss)
            leads = optimizer._consider(job.identity.canonical, reached)
            if leads or self._models is not None or self._objectives:
                self._keep(job, outcome, reached, leads)
        self.trials += (
            job.identity.number,
            fidelity,
            value,
            ledger.epochs,
            ledger.seconds,
            ledger.now,
            _NAN if training is None else training,
            job.resume,
            job.parent,
        )
        if self._listens:
            if self._live:
                measures = dict(measures)  # the benchmark may hand its own to other runs too
            share = (fidelity - job.start) / ledger.top
            seen = _new(Observation, (loss, value, failed, measures, fidelity, share, seconds))
            began = perf_counter()
            optimizer.tell(trial, seen)
            ledger.overhead += perf_counter() - began
        if trial.log is not None:
            self._keep_log(trial.log)
        if self._models is not None or ledger.meter.evaluations:
            self._review()

    def _resume(self, job: Job) -> None:
        """Make a job go on from an earlier one, or start anew if that had another schedule."""
        given = job.trial.resume
        earlier = self._finished.get(given) if isinstance(given, Trial) else None
        if earlier is None:
            raise ProtocolError(f"resume={quoted(given)} is not a finished trial of this run")
        if earlier.identity is not job.identity:
            raise ProtocolError(
                f"a trial of {job.identity.text} cannot resume one of {earlier.identity.text}"
            )
        if earlier.fidelity >= job.fidelity:
            raise ProtocolError(
                f"a trial that reached fidelity {earlier.fidelity} cannot go on to {job.fidelity}"
            )
        job.resume = earlier.number
        if earlier.schedule == job.schedule:
            job.start, job.draw, job.state = earlier.fidelity, earlier.draw, earlier.state

    def _inherit(self, job: Job) -> None:
        """Give a job its parent's weights."""
        parent = job.trial.parent
        if isinstance(parent, Inherited):
            own = self.testbed.identify(parent.architecture) is job.identity
            if job.resume or not (self._live and own and parent.epochs >= 1):
                raise ProtocolError("a supernet's weights start a live trial of their architecture")
            job.start, job.state = max(job.fidelity - parent.epochs, 0), parent.state
            return
        if not self.testbed.benchmark.inherits:
            raise ProtocolError(
                f"networks of {self.testbed.benchmark.name} cannot inherit weights; "
                "a method that uses parent= declares needs = ('morphisms',)"
            )
        if job.resume or parent is None or parent not in self._finished:
            raise ProtocolError("parent= takes a finished trial of this run, and excludes resume=")
        job.parent, job.state = self._finished[parent].number, self._finished[parent].state

    def _keep(self, job: Job, outcome: Outcome, reached: tuple[int, float], leads: bool) -> None:
        """Keep a model that leads the run, is its architecture's best, or may be on the front."""
        ledger, identity, outcome = self.ledger, job.identity, Outcome._make(outcome)
        query = Query(identity.canonical, job.schedule, job.fidelity, job.draw, job.start)
        model = TrainedModel(reached, ledger.count, identity, query, outcome)
        if self._objectives:
            point = [outcome.measures[name] for name in self._objectives]
            bare = model._replace(outcome=outcome._replace(state=None)) if self._live else model
            self.candidates.append((bare, point))
        if self._models is not None:
            known = self._models.get(identity.number)
            if known is None or reached > known.quality:
                self._models[identity.number] = model
        elif leads:
            self.changes.append(IncumbentChange(ledger.count, ledger.costs(), identity, model))

    def _keep_log(self, values: Mapping[str, object]) -> None:
        for name, number, text in logged(values):
            self.log += (self.ledger.count, name, number, text)

    def _other_request(self, request: object) -> Step | None:
        if request is None:
            if not self.pending:
                self._review()
                self.ledger.ended = self.ledger.ended or "finished"
            return None
        if not isinstance(request, Step):
            raise ProtocolError(f"ask() returned {quoted(request)}, not a Trial, a Step or None")
        if self._charge_step(request.phase):
            for choice, weights in (request.weights or {}).items():
                self.weights += (self.ledger.count, str(choice), [float(w) for w in weights])
            self._keep_log(request.log or {})
            self._review()
        return request

    def _charge_step(self, phase: str) -> bool:
        """Charge what the trainer has metered, whether or not the method reported a step."""
        ledger, meter, top = self.ledger, self.ledger.meter, self.ledger.top
        epochs = math.ceil(meter.evaluations * top * _STEP_GRAIN) / _STEP_GRAIN
        seconds = self.testbed.benchmark.seconds_of(epochs / top, meter.seconds, top)
        ledger.overhead = max(ledger.overhead - meter.wall, 0.0)
        meter.evaluations = meter.seconds = meter.wall = 0.0
        end = ledger.now + (seconds if ledger.timed else epochs)
        if ledger.by_evaluations or ledger.by_train_seconds:
            paid = ledger.reserve(epochs if ledger.by_evaluations else seconds)
        else:
            paid = ledger.in_time(end)
        if paid:
            ledger.charge(phase, epochs, seconds, end)
            self.trials += (_NAN, _NAN, _NAN, ledger.epochs, ledger.seconds, ledger.now, _NAN, 0, 0)
        self._overdrawn |= not paid
        return paid

    def _review(self) -> None:
        """Ask for the incumbent. It counts only while all work behind it is paid for."""
        ledger, models, named = self.ledger, self._models, None
        if models is not None:
            began = perf_counter()
            named = self.optimizer.incumbent()
            ledger.overhead += perf_counter() - began
        if ledger.meter.evaluations:
            self._charge_step(ledger.phase)
        if models is None or self._overdrawn:
            return
        identity = None if named is None else self.testbed.identify(named, "incumbent")
        if self.gate is not None and self.testbed.limits.open:
            identity = self._within_limits(self.gate, identity, models)
        if identity is not None:
            model = models.get(identity.number)
            last = self.changes[-1] if self.changes else None
            if last is None or last.identity is not identity or last.model is not model:
                self.changes.append(IncumbentChange(ledger.count, ledger.costs(), identity, model))

    def _within_limits(
        self, gate: Gate, named: Identity | None, models: dict[int, TrainedModel]
    ) -> Identity | None:
        """Return the answer that was named if it is feasible, and else the best one that is."""
        if named is not None and gate.allows(named.canonical, named.text):
            return named
        if self.changes and gate.bars(self.changes[-1].identity.text):
            self.changes = [c for c in self.changes if not gate.bars(c.identity.text)]
        feasible = [model for model in models.values() if not gate.bars(model.identity.text)]
        return max(feasible, key=lambda model: model.quality).identity if feasible else None
