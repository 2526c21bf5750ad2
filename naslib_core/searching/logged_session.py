"""A session that follows a search's log. It replays what others wrote, and writes what it asks."""

from __future__ import annotations

import shutil
import threading
import time
import warnings

from naslib_core.benchmark import Outcome
from naslib_core.benchmark.trainer import Inherited
from naslib_core.errors import InputError
from naslib_core.harness import seeds
from naslib_core.harness.method_record import with_inner
from naslib_core.harness.session import Job, Session
from naslib_core.harness.testbed import ProtocolError
from naslib_core.optimizer import Step, Trial
from naslib_core.optimizer.function import FunctionOptimizer
from naslib_core.registry.method import Method
from naslib_core.searching.search_optimizer import SearchOptimizer
from naslib_core.searching.setup import Setup
from naslib_core.searching.trial import as_json, config_of
from naslib_core.searching.work import INHERITED
from naslib_core.space import Architecture
from naslib_core.store import search_events as events
from naslib_core.store import states
from naslib_core.store.search_log import SearchLog

MOST_REPLAY_SECONDS = 2.0
"""A method that has thought for longer is given the results instead, if it can take them."""

_FEWEST_UNREPLAYED = 50


class _DivergedError(InputError):
    """The method does not ask for what the log holds."""


class LoggedSession:
    """A method's state, as far as the log had come. Use it only while holding the log's lock."""

    def __init__(self, setup: Setup, log: SearchLog) -> None:
        self._setup, self._log, self._events = setup, log, log.events
        self._thread = threading.get_ident()
        self._restarts = [i for i, e in enumerate(log.events) if isinstance(e, events.Restart)]
        self._beginning = max(self._restarts, default=0)
        """Where this instance of the method begins. The trials before are forced on the session."""
        self._position = 0
        self._jobs: dict[int, Job] = {}
        self._trials: dict[int, Trial] = {}
        self._numbers: dict[Trial, int] = {}
        self._lost: set[int] = set()
        self._replaying = True
        self._thought = 0.0
        wrapped = Method(SearchOptimizer, label=setup.method.label, method=setup.method)
        self._session = Session(setup.testbed, wrapped, log.begin.seed)
        self._session.start()
        assert isinstance(self._session.optimizer, SearchOptimizer)
        self._optimizer = self._session.optimizer
        self._optimizer.has_checkpoint = self._has_checkpoint

    @staticmethod
    def caught_up(session: LoggedSession | None, setup: Setup, log: SearchLog) -> LoggedSession:
        """Return a session at the end of the log: this one if it can get there, or a new one."""
        can_restart = setup.observes and not log.begin.method.uses_trainer
        restart = events.Restart(revision=setup.method.revision, reason="replaying is too slow")
        if session is not None and session._is_outdated():
            session.close()
            session = None
        if session is None and can_restart and _is_slow_to_replay(log):
            log.append(restart)
        session = session or LoggedSession(setup, log)
        try:
            session._follow()
        except _DivergedError as error:
            session.close()
            problem = f"method {setup.method.label!r} does not replay {log.path}: {error}"
            if not can_restart:
                raise InputError(
                    f"{problem}. It cannot take over results, so restore the code that began the "
                    "search, or begin another in a new folder"
                ) from None
            session = LoggedSession._restarted(setup, log, restart, str(error))
            if setup.method.replays:
                warnings.warn(f"{problem}; it goes on from the results so far", stacklevel=2)
        return session

    @staticmethod
    def _restarted(
        setup: Setup, log: SearchLog, restart: events.Restart, reason: str
    ) -> LoggedSession:
        log.append(restart.model_copy(update={"reason": reason}))
        session = LoggedSession(setup, log)
        session._follow()
        return session

    def _is_outdated(self) -> bool:
        news = self._events[self._position :]
        restarted = any(isinstance(event, events.Restart) for event in news)
        return restarted or self._events is not self._log.events or self._is_elsewhere()

    def _is_elsewhere(self) -> bool:
        """Say whether the method is a function that is suspended in another thread."""
        return self._thread != threading.get_ident() and any(
            issubclass(part.optimizer, FunctionOptimizer) for part in with_inner(self._setup.method)
        )

    def close(self) -> None:
        """Let the method clean up."""
        if not self._is_elsewhere():
            self._session.close()

    def _follow(self) -> None:
        self._replaying = True
        self._setup.testbed.limits.taken.update(self._log.measured)
        while self._position < len(self._events):
            self._take(self._events[self._position])
            self._position += 1
        self._replaying = False

    def _take(self, event: events.Event) -> None:
        session, optimizer, forced = (
            self._session,
            self._optimizer,
            self._position < self._beginning,
        )
        if isinstance(event, events.Begin | events.Replan):
            self._budget = event.plan.budget
            optimizer.replan(event.plan)
        if isinstance(event, events.Begin | events.Replan | events.Given):
            session.ledger.limit_to(self._budget)
        if self._position == self._beginning:
            begin, count = self._log.begin, len(self._restarts)
            optimizer.begin(seeds.generator(begin.seed, begin.name, f"{count}") if count else None)
        elif isinstance(event, events.Given):
            optimizer.given.append(self._parsed(event.architecture))
        elif isinstance(event, events.Lost):
            self._lost.add(event.id)
        elif isinstance(event, events.Tell) and event.id in self._jobs:
            seed = self._log.entries[event.id].ask.seed
            outcome = Outcome(event.value, event.seconds, seed, event.measures, event.id)
            session.tell(self._jobs.pop(event.id), self._with_every_measure(outcome), event.elapsed)
        elif isinstance(event, events.Ask) and event.origin != "answer":
            self._ask_again(event, forced=forced)
        elif isinstance(event, events.Ask | events.Wait) and not forced and self._next():
            raise _DivergedError(f"it asks for a trial where line {self._position + 1} has none")
        if isinstance(event, events.Ask | events.Wait):
            self._thought = 0.0

    def _with_every_measure(self, outcome: Outcome) -> Outcome:
        absent = dict.fromkeys(self._setup.testbed.benchmark.measures, float("nan"))
        return outcome._replace(measures={**absent, **outcome.measures})

    def _parsed(self, text: str) -> Architecture:
        try:
            return self._setup.testbed.benchmark.space.parse(text)
        except InputError as error:
            raise InputError(f"{self._log.path} holds a search of another space: {error}") from None

    def _ask_again(self, ask: events.Ask, *, forced: bool) -> None:
        if forced:
            self._optimizer.forced = Trial(
                self._parsed(ask.architecture),
                fidelity=ask.stop,
                resume=self._trials.get(ask.previous or 0),
                phase=ask.phase,
            )
            if ask.origin == "given":
                self._optimizer.given.popleft()
        job = self._next()
        asked = job and (job.identity.text, job.start, job.fidelity, _source(job))
        logged = (ask.architecture, ask.start, ask.stop, ask.previous or ask.parent)
        if job is None or asked != logged:
            raise _DivergedError(f"it asks for another trial {ask.id}")
        self._hold(ask.id, job)

    def _hold(self, number: int, job: Job) -> None:
        self._jobs[number], self._trials[number], self._numbers[job.trial] = job, job.trial, number
        self._optimizer.latest = None

    def _has_checkpoint(self, trial: Trial) -> bool:
        number = self._numbers.get(trial)
        if number is None or number in self._jobs:
            return True  # the session will say what is wrong with it
        if not (self._replaying or number in self._lost):
            failed = self._log.entries[number].status == "failed"
            if failed or not any(self._log.folder(number).glob("*")):
                self._log.append(events.Lost(id=number))
                self._lost.add(number)
        return number not in self._lost

    def _next(self) -> Job | None:
        """Ask the session until it has a job or none. A step, or a refused proposal, is neither."""
        session = self._session
        self._optimizer.check_latest()
        began, overhead = time.thread_time(), session.ledger.overhead
        try:
            while isinstance(job := session.ask(), Step):
                self._optimizer.latest = None
                self._note_spending()
        except ProtocolError as error:
            raise InputError(f"method {self._setup.method.label!r}: {error}") from None
        self._note_spending()
        # The one counts the user's measures too, and the other counts waiting for a core.
        self._thought += min(time.thread_time() - began, session.ledger.overhead - overhead)
        return job

    def _note_spending(self) -> None:
        log, spent = self._log, self._session.ledger.meter.spent
        if not self._replaying and log.begin.method.uses_trainer and spent > log.spent:
            log.append(events.Spent(spent=spent))

    def ask(self) -> events.Ask | None:
        """Log and return the next trial, after making its folder. Or log that there is none."""
        session, log = self._session, self._log
        try:
            job = self._next()
        finally:
            log_measures(self._setup, log)
        trains = log.begin.method.uses_trainer
        ended = session.ledger.ended if session.done or not trains else ""
        only_named = ended == "finished" and not log.entries
        ask: events.Ask | None
        if job is not None:
            ask = self._ask_of(job, ended)
            self._hold(ask.id, job)
        else:
            ask = self._answer(ended) if ended and (trains or only_named) else None
        if ask is not None:
            shutil.rmtree(log.folder(ask.id), ignore_errors=True)
            log.folder(ask.id).mkdir(parents=True)
            if job is not None and isinstance(job.trial.parent, Inherited):
                states.save(job.state, log.folder(ask.id).with_suffix(INHERITED))
        log.append(ask or events.Wait(ended=ended))
        self._position, self._thought = len(self._events), 0.0
        return ask

    def _ask_of(self, job: Job, ended: str) -> events.Ask:
        previous = _source(job) if job.start else None
        return events.Ask(
            id=len(self._log.entries) + 1,
            architecture=job.identity.text,
            config=as_json(config_of(self._setup.testbed.benchmark.space, job.identity.canonical)),
            seed=self._log.entries[previous].ask.seed if previous else job.draw or 0,
            start=job.start,
            stop=job.fidelity,
            epochs=job.schedule,
            phase=job.phase,
            previous=previous,
            parent=job.state if job.parent else None,
            origin="method" if job.trial in self._optimizer.own else "given",
            thought=round(max(self._thought, 0.0), 4),
            ended=ended,
        )

    def _answer(self, ended: str) -> events.Ask | None:
        """Return a full training of the method's answer, unless there has been one."""
        session, log, top = self._session, self._log, self._setup.testbed.top
        if not session.changes:
            return None
        identity = session.changes[-1].identity
        asks = (entry.ask for entry in log.entries.values())
        if any(ask.architecture == identity.text and ask.stop >= top for ask in asks):
            return None
        return events.Ask(
            id=len(log.entries) + 1,
            architecture=identity.text,
            config=as_json(config_of(self._setup.testbed.benchmark.space, identity.canonical)),
            seed=seeds.derive(log.begin.seed, log.begin.name, "final") >> 32,
            stop=top,
            epochs=top,
            origin="answer",
            ended=ended,
        )


def _source(job: Job) -> int | None:
    """Return the trial whose weights a job starts from. A supernet's are no trial's."""
    return None if isinstance(job.trial.parent, Inherited) else job.state


def log_measures(setup: Setup, log: SearchLog) -> None:
    """Log what the user's functions have said since the last time."""
    taken, count = setup.testbed.limits.taken, len(log.begin.functions)
    if new := {t: m for t, m in taken.items() if t not in log.measured and len(m) == count > 0}:
        log.append(events.Measured(measures=new, timed=tuple(sorted(setup.testbed.limits.timed))))


def _is_slow_to_replay(log: SearchLog) -> bool:
    thoughts: list[float] = []
    for event in log.events:
        if isinstance(event, events.Restart):
            thoughts.clear()
        elif isinstance(event, events.Ask):
            thoughts.append(event.thought)
    # The longest is left out: it is the one that imported the method's libraries.
    slow = sum(thoughts) - max(thoughts, default=0) > MOST_REPLAY_SECONDS
    return slow and len(thoughts) >= _FEWEST_UNREPLAYED
