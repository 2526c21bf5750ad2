"""The driver of a real search: it asks, has workers train, and tells."""

from __future__ import annotations

import contextlib
import math
import os
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

import filelock

from naslib_core.benchmark import Budget
from naslib_core.errors import InputError
from naslib_core.execution.executors import Executor, InProcess, executor_for
from naslib_core.execution.portable import Portable
from naslib_core.execution.worker import Crashed
from naslib_core.registry.method import MethodLike
from naslib_core.report.wording import counted
from naslib_core.searching import work
from naslib_core.searching.retiming import measure_again
from naslib_core.searching.search import Search
from naslib_core.searching.setup import DEFAULT_METHOD, Options, Setup
from naslib_core.searching.training import (
    Failures,
    Measures,
    Training,
    checked_failures,
    checked_function,
)
from naslib_core.searching.trial import Result, SearchTrial
from naslib_core.space import Space
from naslib_core.store.search_events import Tell
from naslib_core.store.search_log import DRIVER, RUNNING, SearchLog
from naslib_core.study import arguments

if TYPE_CHECKING:
    from distributed import Client

MOST_CRASHES, MOST_KILLS = 2, 5
"""A training fails once its process has ended so often. SIGKILL may be no fault of its own."""

_MOST_OF = 0.8


def search(
    train: Callable[[SearchTrial], Any] | arguments.BenchmarkLike,
    space: Space | Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str],
    budget: Budget,
    maximize: bool | None = None,
    method: MethodLike = DEFAULT_METHOD,
    epochs: int | None = None,
    seed: int = 1,
    workers: int | None = None,
    scheduler: str | Client | None = None,
    threads: int | None = None,
    failures: Failures = (),
    measures: Measures | None = None,
    limits: Mapping[str, float | str] | None = None,
    objectives: Iterable[str] = (),
    start_from: Iterable[Mapping[str, Any] | str] = (),
    keep: Literal["all", "best"] = "all",
    progress: bool = True,
) -> Search:
    """Search a space for the best model, by training what a method proposes.

    The same call again goes on where the search was stopped, and a higher budget extends it.

    Args:
        train: A function that gets a ``SearchTrial`` and returns the validation result: a number,
            or a dict that has it as ``"value"`` beside further measures. NaN is a failed training.
            Or a benchmark, or a benchmark's name, which brings its own space and direction.
        space: A space, or a dict of settings.
        out: The search's folder.
        budget: What the search may spend. With a budget in seconds, no training starts once it is
            used up, and those under way finish.
        maximize: Whether higher results are better. A function has no default.
        method: A registered name with settings, an ``Optimizer`` class, a function of
            ``(problem, evaluate)``, or a ``Method``.
        epochs: The length of a full training: by default 1, or a benchmark's longest schedule.
            Above 1, methods may train in stages, and stop poor trainings early.
        seed: Seeds the method and, through ``trial.seed``, the trainings.
        workers: How many trainings run at once, each in a process and with a GPU of its own where
            there are some. By default one, in this process, or as many as a cluster has threads.
        scheduler: The address of a Dask scheduler, or a ``distributed.Client``, to train on. Its
            workers must see ``out`` under the same path.
        threads: The threads that numerical libraries may use in each worker process. By default
            its share of this machine's cores, or 1 on a cluster.
        failures: Exceptions that count as a failed training. Any other stops the search.
        measures: Functions by name that get a configuration and return a cost, before it is
            trained and only once. ``None`` marks a measure that ``train`` returns.
        limits: The highest value allowed of each measure. A proposal that a function finds over a
            limit is not trained, and costs nothing.
        objectives: Measures to minimise beside the value. See ``Search.front``.
        start_from: Configurations to train in full before any other.
        keep: ``"best"`` deletes each trial's folder once it can neither be the best, nor be on the
            front, nor be continued.
        progress: Show a progress bar.

    Returns:
        The search, with its ``best`` trial.

    Raises:
        InputError: For a wrong call, before anything is trained.

    Examples:
        >>> search = nas.search(
        ...     lambda trial: (trial.config["x"] - 0.3) ** 2, {"x": nas.Float(0, 1)},
        ...     maximize=False, budget=nas.Budget(evaluations=20), out="runs/mine", progress=False,
        ... )
        >>> round(search.best.config["x"], 1)
        0.3
    """
    found = Search.__new__(Search)
    found._attach(out)
    found._log.refuse_foreign()
    options = Options(
        maximize=maximize,
        budget=budget,
        method=method,
        epochs=epochs,
        seed=seed,
        workers=1 if workers is None else workers,
        measures=measures,
        limits=limits,
        objectives=objectives,
        start_from=start_from,
        keep=keep,
    )
    setup, training = _prepared(train, space, options, checked_failures(failures))
    if scheduler is None:
        setup.testbed.benchmark.require_device()
    jobs = 1 if scheduler else arguments.whole("workers", options.workers, arguments.MOST_JOBS)
    if threads is not None:
        arguments.whole("threads", threads, arguments.MOST_JOBS)
    with contextlib.ExitStack() as stack:
        executor = executor_for(
            [training],
            jobs=jobs,
            scheduler=scheduler,
            threads=threads or (1 if scheduler else max(_cores() // jobs, 1)),
            apart=threads is not None,
        )
        stack.enter_context(executor)
        stack.enter_context(_sole_driver(found._log))
        stack.callback(found._close)
        found._open(setup, may_replace=_is_void(found._log))
        file = found.path / RUNNING / "trainer"
        stack.callback(file.unlink, missing_ok=True)
        here = isinstance(executor, InProcess)
        sent = training if here else work.StoredTraining.write(training, file)
        _Driver(found, executor, sent, workers).run(progress)
        measure_again(found._log, setup.testbed)
    _warn(found._log)
    return found


def _cores() -> int:
    import loky

    return int(loky.cpu_count())


def _prepared(
    train: Any, space: Any, options: Options, failures: tuple[type[Exception], ...]
) -> tuple[Setup, Portable[work.AnyTraining]]:
    training: work.AnyTraining
    if callable(train):
        if space is None:
            raise InputError("a training function needs a space: nas.search(train, space, ...)")
        function, setup = checked_function("train", train), Setup(space, options, driven=True)
        benchmark = setup.testbed.benchmark
        training = Training(
            function, failures, benchmark.measures, tuple(benchmark.costly_measures)
        )
        return setup, Portable(training, "train", instead="workers=1")
    if space is not None:
        raise InputError(
            "the first argument is no function; call nas.search(train, space, ...), or give a "
            "benchmark without a space"
        )
    benchmark = arguments.open_benchmark(train)
    training = work.BenchmarkTraining(benchmark, failures)
    code = (type(benchmark), type(benchmark.space.unrestricted))
    portable = Portable[work.AnyTraining](training, benchmark.name, code, instead="workers=1")
    return Setup(benchmark, options, driven=True), portable


@contextlib.contextmanager
def _sole_driver(log: SearchLog) -> Iterator[None]:
    try:
        held = filelock.FileLock(log.path / DRIVER).acquire(timeout=0.5)
    except filelock.Timeout:
        raise InputError(
            f"another process is running the search in {log.path}; to train more at once, stop it "
            "and raise workers"
        ) from None
    with held:
        yield


def _is_void(log: SearchLog) -> bool:
    """Say whether an earlier call ended before any training did, so that nothing can be lost."""
    log.read()
    told = bool(log.events) and (len(log.pending) < len(log.entries) or not log.begin.driven)
    return not told and not any((log.path / RUNNING).glob("*.json"))


class _Driver:
    def __init__(
        self,
        search: Search,
        executor: Executor,
        training: Portable[work.AnyTraining] | work.StoredTraining,
        workers: int | None,
    ) -> None:
        self._search, self._log, self._executor = search, search._log, executor
        self._training, self._workers = training, workers
        self._waiting = deque(search.pending())
        self._running = 0
        self._deaths: Counter[int] = Counter()
        self._began = time.monotonic() - self._log.elapsed

    def run(self, progress: bool) -> None:
        from tqdm.auto import tqdm

        log, budget = self._log, self._log.plan.budget
        unit = budget.axis.replace("_", " ")
        layout = "{l_bar}{bar}| {n:.8g}/{total:.8g} " + unit + " [{elapsed}<{remaining}{postfix}]"
        spent, synced = min(round(log.spent, 1), budget.limit), log.synced
        log.synced = (Tell,)  # no training outlives a power cut to tell of a trial that is lost
        try:
            with tqdm(
                total=budget.limit, initial=spent, bar_format=layout, disable=not progress
            ) as bar:
                log.on_append = lambda: _show(log, bar)
                _show(log, bar)
                while self._start():
                    for done, result in self._executor.collect():
                        self._running -= 1
                        self._take(done, result)
        finally:
            log.on_append, log.synced = None, synced

    def _start(self) -> bool:
        """Give every free worker a trial, and say whether any is at work."""
        search, log = self._search, self._log
        workers = self._workers or self._executor.slots
        if workers != log.plan.workers:
            with search._writing():
                search._replan(log.plan.model_copy(update={"workers": workers}))
        while self._running < workers:
            trial = self._waiting.popleft() if self._waiting else search.ask()
            if trial is None:
                break
            ask = log.entries[trial.id].ask
            parent = None if ask.parent is None else log.folder(ask.parent)
            # The time tells this trial from its namesake in a log that was cut short.
            receipt = log.path / RUNNING / f"{ask.id}-{ask.time * 1e6:.0f}.json"
            self._submit(work.TrialWork(trial, ask.architecture, parent, receipt, self._training))
        return self._running > 0

    def _submit(self, job: work.TrialWork) -> None:
        self._executor.submit(job)
        self._running += 1

    def _take(self, job: work.TrialWork, result: Result | Crashed | None) -> None:
        number = job.trial.id
        if isinstance(result, Crashed):
            self._deaths[number] += 1
            most = MOST_KILLS if "SIGKILL" in result.detail else MOST_CRASHES
            error = f"its process ended {self._deaths[number]} times ({result.detail})"
            failure = Result(math.nan, {}, result.seconds, error)
            result = job.left() or (failure if self._deaths[number] >= most else None)
        if result is None:
            self._submit(job)
            return
        self._search._record(number, result, time.monotonic() - self._began)
        job.receipt.unlink(missing_ok=True)
        job.trial.folder.with_suffix(work.INHERITED).unlink(missing_ok=True)
        job.receipt.with_suffix(".lock").unlink(missing_ok=True)


def _show(log: SearchLog, bar: Any) -> None:
    if log.best is not None:
        bar.set_postfix_str(f"best {log.best.value:.6g}", refresh=False)
    bar.update(min(round(log.spent, 1), bar.total) - bar.n)


def _warn(log: SearchLog) -> None:
    entries = log.entries.values()
    failed = [entry for entry in entries if entry.status == "failed"]
    messages = []
    if failed:
        reason = next((f" ({e.tell.error})" for e in failed if e.tell and e.tell.error), "")
        messages.append(f"{len(failed):,} of {len(entries):,} trainings failed{reason}")
    if log.best is None and len(failed) < len(entries):
        messages.append(f"no training met the limits {log.begin.limits}, so there is no best")
    if log.best is not None and log.best.ask.stop < log.begin.epochs:
        messages.append(
            f"the best model has had only {log.best.ask.stop} of {log.begin.epochs} epochs; "
            "a higher budget would let the method finish a training"
        )
    if log.ended == "stalled":
        messages.append("the search ended early, since no further proposal met the limits")
    unspent = log.spent < _MOST_OF * log.plan.budget.limit and not log.begin.method.uses_trainer
    if log.ended == "finished" and unspent:
        messages.append(f"the method had no more to propose after {counted(len(entries), 'trial')}")
    if untrained := len(log.given - {entry.ask.architecture for entry in entries}):
        messages.append(f"the budget left {untrained:,} of start_from untrained")
    for message in messages:
        warnings.warn(message, stacklevel=3)
