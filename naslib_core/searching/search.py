"""A search by ask and tell, kept in a folder that several processes may share."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import numbers
import os
import threading
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from naslib_core.benchmark import Benchmark, Budget
from naslib_core.errors import InputError, quoted
from naslib_core.registry.method import MethodLike
from naslib_core.searching.logged_session import LoggedSession, log_measures
from naslib_core.searching.setup import DEFAULT_METHOD, Options, Setup, stored_setup, stored_space
from naslib_core.searching.training import Measures
from naslib_core.searching.trial import FinishedTrial, Result, SearchTrial, config_of, result_of
from naslib_core.space import Space
from naslib_core.store import search_events as events
from naslib_core.store.search_log import LoggedTrial, SearchLog

if TYPE_CHECKING:
    import pandas as pd


class Search:
    """A search whose trainings you run yourself: ``ask`` for a trial, and ``tell`` its result.

    The call makes the search in ``out``, or opens it again. Every change is on the disk when its
    call returns, and several processes may ask and tell at once. With the folder alone, or the
    folder and a new budget, it opens the search as it is stored; ``ask`` then works unless the
    space, the method or a measure is your own code.

    Args:
        out: The search's folder.
        space: A space, or a dict of settings.
        maximize: Whether higher results are better. It must be given with a space.
        budget: What the search may spend. A higher one extends a stored search.
        method: A registered name with settings, an ``Optimizer`` class, a function of
            ``(problem, evaluate)``, or a ``Method``.
        epochs: The length of a full training, by default 1. Above 1, methods may train in stages,
            and stop poor trainings early.
        seed: Seeds the method and, through ``trial.seed``, the trainings.
        workers: How many trials you mean to have pending at once. It only informs the method.
        measures: Functions by name that get a configuration and return a cost, before it is trained
            and only once. ``None`` marks a measure that you give to ``tell``.
        limits: The highest value allowed of each measure.
        objectives: Measures to minimise beside the value. See ``front``.
        start_from: Configurations to train in full before any other.
        keep: ``"best"`` deletes each trial's folder once it can neither be the best, nor be on the
            front, nor be continued.

    Examples:
        >>> search = nas.Search(
        ...     "runs/mine", {"x": nas.Float(0, 1)}, maximize=True, budget=nas.Budget(evaluations=5)
        ... )
        >>> while trial := search.ask():
        ...     search.tell(trial.id, trial.config["x"])
    """

    def __init__(
        self,
        out: str | os.PathLike[str],
        space: Space | Mapping[str, Any] | None = None,
        *,
        maximize: bool | None = None,
        budget: Budget | None = None,
        method: MethodLike = DEFAULT_METHOD,
        epochs: int | None = None,
        seed: int = 1,
        workers: int = 1,
        measures: Measures | None = None,
        limits: Mapping[str, float | str] | None = None,
        objectives: Iterable[str] = (),
        start_from: Iterable[Mapping[str, Any] | str] = (),
        keep: Literal["all", "best"] = "all",
    ) -> None:
        self._attach(out)
        options = Options(
            maximize=maximize,
            method=method,
            epochs=epochs,
            seed=seed,
            workers=workers,
            measures=measures,
            limits=limits,
            objectives=objectives,
            start_from=start_from,
            keep=keep,
        )
        if isinstance(space, Benchmark):
            raise InputError("a benchmark trains by itself; use nas.search(benchmark, ...)")
        if space is not None:
            self._log.read()
            if budget is None and self._log.events:
                budget = self._log.plan.budget
            self._open(Setup(space, dataclasses.replace(options, budget=budget)))
            return
        self._log.require()
        for name, value in vars(options).items():
            if value != getattr(Options, name) and value not in ([], {}):
                raise InputError(f"{name}= needs the space too; a folder alone takes only budget=")
        if budget is not None:
            with self._writing() as log:
                self._replan(log.plan.model_copy(update={"budget": budget}))

    def _attach(self, out: str | os.PathLike[str]) -> None:
        self._log = SearchLog(out)
        self._setup: Setup | None = None
        self._session: LoggedSession | None = None
        self._space: Space | None = None
        self._handed: dict[int, SearchTrial] = {}
        self._threads = threading.RLock()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[SearchLog]:
        with self._threads, self._log.writing():
            yield self._log

    @contextlib.contextmanager
    def _reading(self) -> Iterator[SearchLog]:
        with self._threads:
            self._log.require()
            yield self._log

    def _open(self, setup: Setup, *, may_replace: bool = False) -> None:
        """Begin the search, or take up the stored one if it is the same."""
        self._log.refuse_foreign()
        with self._writing() as log:
            differences = list(setup.differences(log.begin)) if log.events else []
            void = not log.events or (log.done and not log.entries)
            if void or (differences and may_replace):
                log.append(setup.begin)
            elif differences:
                raise InputError(
                    f"{log.path} holds another search: {'; '.join(differences)}. Give the same "
                    "arguments, or choose another folder and give its best as start_from"
                )
            self._replan(setup.begin.plan)
            self._setup, self._space = setup, setup.testbed.benchmark.space
            log_measures(setup, log)
            tried = {e.ask.architecture for e in log.entries.values() if e.ask.stop >= e.ask.epochs}
            for text in setup.given:
                if text not in log.given and text not in tried:
                    log.append(events.Given(architecture=text))

    def _replan(self, plan: events.SearchPlan) -> None:
        log = self._log
        if not isinstance(plan.budget, Budget):
            raise InputError(
                f"budget={quoted(plan.budget)} must be a Budget, such as Budget(evaluations=50)"
            )
        if plan.budget.axis != log.plan.budget.axis:
            raise InputError(
                f"{log.path} has a budget of {log.plan.budget}; it can be raised, as "
                f"Budget({log.plan.budget.axis}=...), but it cannot change its unit"
            )
        if plan != log.plan:
            log.append(events.Replan(plan=plan))
            log.discard_folders()

    def ask(self) -> SearchTrial | None:
        """Hand out the next trial. It stays pending until its result is told.

        Returns:
            The trial, or ``None`` while the method waits for results and once no more will come.
        """
        with self._writing() as log:
            log.require()
            if not (log.ended or log.waiting):
                setup = self._setup = self._setup or stored_setup(log)
                # A session that an error has interrupted is in no known state.
                session, self._session = self._session, None
                session = LoggedSession.caught_up(session, setup, log)
                try:
                    ask = session.ask()
                except BaseException:
                    session.close()
                    raise
                self._session = session
                if ask is not None:
                    return self._trial(ask)
                self._tidy()
            if log.done and not log.entries:
                raise InputError(_why_nothing_started(log))
            return None

    def _tidy(self) -> None:
        self._log.discard_folders()
        if self._log.done:
            self._close()

    def _close(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            session.close()

    def _config(self, ask: events.Ask) -> dict[str, Any]:
        space = self._space = self._space or stored_space(self._log.begin)
        return (
            dict(ask.config) if space is None else config_of(space, space.parse(ask.architecture))
        )

    def _trial(self, ask: events.Ask) -> SearchTrial:
        if ask.id not in self._handed:
            self._handed[ask.id] = SearchTrial(
                id=ask.id,
                config=self._config(ask),
                folder=self._log.folder(ask.id),
                seed=ask.seed,
                start=ask.start,
                stop=ask.stop,
                epochs=ask.epochs,
                previous=None if ask.previous is None else self._log.folder(ask.previous),
            )
        return self._handed[ask.id]

    def tell(self, id: int, value: float | Mapping[str, float] | None) -> None:
        """Give a trial's result. Telling the same result again is harmless, and another is refused.

        Args:
            id: The trial's ``id``.
            value: A number, or a dict that has it as ``"value"`` beside further measures. ``None``
                or NaN is a failed training. The key ``"seconds"`` gives the training's time, which
                is otherwise the time since ``ask``.
        """
        with self._reading() as log:
            if (
                isinstance(id, bool)
                or not isinstance(id, numbers.Integral)
                or id not in log.entries
            ):
                raise InputError(
                    f"{log.path} has no trial {quoted(id)}; give a trial's id. "
                    f"Pending are {quoted(list(log.pending))}"
                )
            begin = log.begin
            wanted = [n for n in (*begin.limits, *begin.objectives) if n not in begin.functions]
            result = result_of(value, wanted, begin.functions, f"trial {id} was told")
            if id in self._handed and not math.isnan(result.value):
                self._handed[id]._require_read()
        self._record(int(id), result)

    def _record(self, number: int, result: Result, elapsed: float | None = None) -> None:
        with self._writing() as log:
            entry = log.entries[number]
            if entry.tell is not None:
                told = {"value": entry.tell.value, **entry.tell.measures}
                if repr(sorted(told.items())) != repr(
                    sorted({"value": result.value, **result.measures}.items())
                ):
                    raise InputError(
                        f"trial {number} already has the result {told}, and keeps it; "
                        "is this another trial's?"
                    )
                return
            waited = max(time.time() - entry.ask.time, 0.0)
            log.append(
                events.Tell(
                    id=number,
                    value=result.value,
                    measures=result.measures,
                    seconds=waited if result.seconds is None else result.seconds,
                    elapsed=log.clock() if elapsed is None else elapsed,
                    error=result.error,
                )
            )
            self._handed.pop(number, None)
            self._tidy()

    def pending(self) -> list[SearchTrial]:
        """Return the trials that were asked for, by any process, and have no result yet.

        After a crash, train them again or tell that they failed. A folder may hold what the
        earlier attempt left.
        """
        with self._reading() as log:
            return [self._trial(entry.ask) for entry in log.pending.values()]

    @property
    def path(self) -> Path:
        """The search's folder."""
        return self._log.path

    @property
    def done(self) -> bool:
        """Whether no further trial will start, and none is pending."""
        with self._reading() as log:
            return log.done

    @property
    def best(self) -> FinishedTrial | None:
        """Of the longest trainings within the limits, the one with the best value, if any."""
        with self._reading() as log:
            return None if log.best is None else self._finished(log.best)

    def _finished(self, entry: LoggedTrial) -> FinishedTrial:
        ask = entry.ask
        return FinishedTrial(
            id=ask.id,
            value=entry.value,
            config=self._config(ask),
            measures=dict(entry.measures),
            epochs=ask.stop,
            seed=ask.seed,
            architecture=ask.architecture,
            folder=self._log.folder(ask.id),
        )

    def trials(self) -> pd.DataFrame:
        """Return every trial, in the order in which they were asked for.

        Returns:
            The columns ``id``, ``status`` (``ok``, ``failed``, ``infeasible`` or ``pending``),
            ``value``, ``epochs`` (the training's total), one for each measure, ``config.NAME`` for
            each setting, ``seconds``, ``previous`` (the trial that it continued), ``folder`` and
            ``error``.
        """
        with self._reading() as log:
            return log.frame(list(log.entries.values()))

    def front(self) -> pd.DataFrame:
        """Return the trials that no other beats in the value and in every objective at once.

        Returns:
            The columns of ``trials``, best value first. Only trainings that are within the limits,
            and as long as the best one, compete.
        """
        with self._reading() as log:
            return log.frame(log.front())

    def importance(self) -> pd.DataFrame:
        """Estimate which settings mattered, among the configurations that were tried.

        Returns:
            The columns ``setting`` and ``importance``: the share of the variance in the results'
            ranks that a forest no longer explains on held-out trials once the setting is shuffled.
            It is empty with fewer than ten results of one length. A warning says if the forest
            fits too poorly to be trusted.
        """
        from naslib_core.analysis.importance import importance_in

        with self._reading() as log:
            found = importance_in(log)
        if found.is_weak:
            warnings.warn(
                f"the forest explains only {max(found.explained, 0):.0%} of the variance on "
                "held-out trials, which is too little to tell which settings mattered",
                stacklevel=2,
            )
        return found.frame()

    def report(self) -> Path:
        """Write ``report.html`` into the search's folder, and return its path."""
        from naslib_core.report.search_report import write_search_report

        with self._reading() as log:
            return write_search_report(log)

    def __str__(self) -> str:
        from naslib_core.report.status import search_status

        with self._reading() as log:
            return search_status(log)

    def __repr__(self) -> str:
        return str(self)


def _why_nothing_started(log: SearchLog) -> str:
    if log.refused:
        least = {
            name: min((m[name] for m in log.measured.values() if m[name] == m[name]), default=None)
            for name in log.begin.limits
            if name in log.begin.functions
        }
        return (
            f"none of {log.refused:,} proposals met the limits {log.begin.limits}; the least "
            f"measured were {least}. Raise a limit, or give a configuration that meets them as "
            "start_from"
        )
    if log.ended == "budget":
        return f"the budget of {log.plan.budget} does not pay for a first training; raise it"
    return f"method {log.begin.method.label!r} has ended without asking for a training"
