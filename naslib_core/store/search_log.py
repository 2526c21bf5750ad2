"""A search's folder, and all that its log says. Reading it needs no method and no space."""

from __future__ import annotations

import contextlib
import math
import os
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock
import numpy as np

from naslib_core.benchmark.pareto import undominated
from naslib_core.errors import InputError, quoted
from naslib_core.store import search_events as events
from naslib_core.store.json_log import JsonLog
from naslib_core.store.study_store import MANIFEST

if TYPE_CHECKING:
    import pandas as pd

LOG = "search.jsonl"
TRIALS = "trials"
RUNNING = ".running"
"""The folder of the driver's lock, and of results that workers have left for it."""

DRIVER = f"{RUNNING}/driver"
COLUMNS = ("id", "status", "value", "epochs", "seconds", "previous", "folder", "error")
"""The columns of ``SearchLog.frame`` that are neither measures nor settings."""


@dataclass(eq=False)
class LoggedTrial:
    """A trial, with its result once it has one. ``spent`` is the budget used by then."""

    ask: events.Ask
    measures: dict[str, float]
    tell: events.Tell | None = None
    status: str = "pending"
    spent: float = math.nan
    checked: bool = False

    @property
    def value(self) -> float:
        """The result, or NaN."""
        return math.nan if self.tell is None else self.tell.value


class SearchLog:
    """The events so far, and their sums. Anyone may ``read``; ``append`` is for ``writing``."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not (isinstance(path, str | os.PathLike) and str(path).strip()):
            raise InputError(f"out={quoted(path)} must name a folder, such as 'runs/mine'")
        self.path = Path(path).expanduser().absolute()
        self._file = JsonLog(self.path / LOG)
        self._lines = 0
        self._refusal: InputError | None = None
        self.synced: tuple[type[events.Event], ...] = (events.Begin, events.Ask, events.Tell)
        """What waits for the disk. The rest can be made again after a power cut."""
        self.on_append: Callable[[], None] | None = None
        self.events: list[events.Event] = []
        """From the latest ``Begin`` on. Empty if there is no search yet."""

    def _reset(self, begin: events.Begin) -> None:
        self.events, self.begin, self.plan = [], begin, begin.plan
        self.entries: dict[int, LoggedTrial] = {}
        self.pending: dict[int, LoggedTrial] = {}
        self.given: set[str] = set()
        self.measured: dict[str, dict[str, float]] = {}
        self.timed: set[str] = set()
        self.leaders: list[LoggedTrial] = []
        """Each trial that was the best when it ended."""
        self.epochs, self.seconds, self.elapsed = 0, 0.0, 0.0
        self.waiting = False
        """Whether the method had nothing to propose, and nothing has happened since."""
        self._ended, self._stepped, self._ticked = "", 0.0, 0.0

    def read(self) -> None:
        """Take in what has been appended since the last call."""
        if self._refusal is not None:
            raise self._refusal
        try:
            for line in self._file.read():
                version = line.get("format_version") if isinstance(line, dict) else None
                if isinstance(version, int) and version > events.FORMAT_VERSION:
                    self._refusal = InputError(
                        f"{self._file.path} has format {version}, and this release reads up to "
                        f"{events.FORMAT_VERSION}; upgrade naslib-core"
                    )
                    break
                self._take(events.from_json(line))
        except (ValueError, KeyError, RecursionError):
            self._refusal = InputError(
                f"line {self._lines + 1} of {self._file.path} is damaged. Restore the file, or "
                "delete that line and all after it to go on from there"
            )
        except BaseException:
            self._rewind()
            raise
        if self._refusal is not None:
            raise self._refusal

    def _rewind(self) -> None:
        """Read it all again next time, since Ctrl-C may come between the file and the sums."""
        self._file, self._lines = JsonLog(self._file.path), 0

    def require(self) -> None:
        """Catch up with a search that must exist."""
        self.read()
        if not self.events:
            raise InputError(
                f"there is no search in {self.path}; give the folder that holds {LOG}, or make "
                "one with nas.Search(folder, space, maximize=..., budget=...)"
            )

    def refuse_foreign(self) -> None:
        """Refuse to begin in a place where a search would overwrite other files."""
        nearest = next(path for path in (self.path, *self.path.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file; a search needs a folder")
        for name in () if self._file.path.exists() else (TRIALS, MANIFEST, "report.html"):
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path} holds {name} but is not a search; choose another folder"
                )

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Wait to be the only writer, and catch up. The system frees a dead process's lock."""
        with filelock.FileLock(self.path / ".lock").acquire(poll_interval=0.005):
            self.read()
            yield

    def append(self, event: events.Event) -> None:
        """Put an event on the disk. Every process then sees it as JSON gives it back."""
        line = events.to_json(event) | {"time": round(time.time(), 6)}
        checked = events.from_json(line)
        try:
            self._file.append(line, sync=isinstance(event, self.synced))
            self._take(checked)
        except BaseException:
            self._rewind()
            raise
        if self.on_append is not None:
            self.on_append()

    def _take(self, event: events.Event) -> None:
        if isinstance(event, events.Begin):
            self._reset(event)
        elif not self.events:
            raise ValueError(event)
        elif isinstance(event, events.Ask):
            if event.id != len(self.entries) + 1:
                raise ValueError(event.id)
            self._ticked = self._ticked if self.pending else event.time
            known = dict(self.measured.get(event.architecture, {}))
            self.entries[event.id] = self.pending[event.id] = LoggedTrial(event, known)
            self._ended = event.ended
        elif isinstance(event, events.Tell):
            self._finish(self.pending.pop(event.id), event)
        elif isinstance(event, events.Wait):
            self._ended = event.ended
        elif isinstance(event, events.Replan):
            self._ended *= event.plan.budget == self.plan.budget
            self.plan = event.plan
        elif isinstance(event, events.Given):
            self.given.add(event.architecture)
            self._ended = ""
        elif isinstance(event, events.Measured):
            self.measured |= event.measures
            self.timed.update(event.timed)
        elif isinstance(event, events.Spent):
            self._stepped = max(self._stepped, event.spent - self._trained)
        elif isinstance(event, events.Checked):
            self._check(self.entries[event.id], event.measures)
        self.waiting = isinstance(event, events.Wait)
        self.events.append(event)
        self._lines += 1

    def _finish(self, entry: LoggedTrial, tell: events.Tell) -> None:
        if entry.ask.origin != "answer":
            self.epochs += entry.ask.stop - entry.ask.start
            self.seconds += tell.seconds
            self.elapsed = max(self.elapsed, tell.elapsed)
        entry.tell, entry.spent, self._ticked = tell, self.spent, tell.time
        entry.measures |= tell.measures
        if math.isnan(tell.value):
            entry.status = "failed"
        elif not self.allows(entry.measures):
            entry.status = "infeasible"
        else:
            entry.status = "ok"
            self._lead(entry)

    def _lead(self, entry: LoggedTrial) -> None:
        if self.best is None or self._quality(entry) > self._quality(self.best):
            self.leaders.append(entry)

    def _check(self, checked: LoggedTrial, measures: dict[str, float]) -> None:
        """Give new measures to every trial of an architecture, and find the leaders again."""
        self.leaders = []
        for entry in (self.entries[e.id] for e in self.events if isinstance(e, events.Tell)):
            if entry.ask.architecture == checked.ask.architecture:
                entry.measures, entry.checked = entry.measures | measures, True
            if entry.status == "ok" and not self.allows(entry.measures):
                entry.status = "infeasible"
            if entry.status == "ok":
                self._lead(entry)

    def allows(self, measures: dict[str, float]) -> bool:
        """Say whether measures are within the limits."""
        return _within(measures, self.begin.limits)

    def _quality(self, entry: LoggedTrial) -> tuple[int, float]:
        return entry.ask.stop, entry.value if self.begin.metric.maximize else -entry.value

    @property
    def _trained(self) -> float:
        totals = {"train_seconds": self.seconds, "elapsed_seconds": self.elapsed}
        return totals.get(self.plan.budget.axis, self.epochs / self.begin.epochs)

    @property
    def spent(self) -> float:
        """How much of the budget finished work has used."""
        return self._trained + self._stepped

    def clock(self) -> float:
        """Return the seconds so far during which some trial was pending."""
        return self.elapsed + max(time.time() - self._ticked, 0.0) * bool(self.pending)

    @property
    def done(self) -> bool:
        """Whether the search has ended, and no result is outstanding."""
        return bool(self.ended) and not self.pending

    @property
    def refused(self) -> int:
        """How many proposals were over a limit before training."""
        known = {n: most for n, most in self.begin.limits.items() if n in self.begin.functions}
        return sum(not _within(each, known) for each in self.measured.values())

    @property
    def ended(self) -> str:
        """Why no further trial starts: ``budget``, ``finished`` or ``stalled``. Else empty."""
        used_up = self.spent >= self.plan.budget.limit and not self.begin.method.uses_trainer
        return self._ended or "budget" * used_up

    @property
    def best(self) -> LoggedTrial | None:
        """Of the longest trainings within the limits, the one with the best result."""
        return self.leaders[-1] if self.leaders else None

    def front(self) -> list[LoggedTrial]:
        """Return the trainings, as long as the best, that no other beats in every objective."""
        best, objectives = self.best, self.begin.objectives
        if best is None or not objectives:
            return [best] if best else []
        rivals = [
            e for e in self.entries.values() if e.status == "ok" and e.ask.stop == best.ask.stop
        ]
        points = [[-self._quality(e)[1], *map(e.measures.get, objectives)] for e in rivals]
        return [rivals[row] for row in undominated(np.array(points, dtype=float))]

    def folder(self, number: int) -> Path:
        """Return the place of a trial's own files."""
        return self.path / TRIALS / str(number)

    def discard_folders(self) -> None:
        """Delete the folders of trials that cannot be the answer, nor be continued any more."""
        if self.plan.keep == "all":
            return
        kept = {entry.ask.id for entry in (*self.front(), *self.leaders[-1:])}
        for entry in self.pending.values():
            kept |= {entry.ask.id, entry.ask.previous or 0, entry.ask.parent or 0}
        unchecked = self.begin.driven and self.timed & self.begin.limits.keys()
        if unchecked and not (self.done and self.best and self.best.checked):
            # The best is yet to be timed again, and any other may then take its place.
            kept |= {number for number, entry in self.entries.items() if entry.status == "ok"}
        if not self.done:
            continued = {entry.ask.previous for entry in self.entries.values()}
            kept |= {
                number
                for number, entry in self.entries.items()
                if entry.status == "ok"
                and number not in continued
                and (entry.ask.stop < entry.ask.epochs or self.begin.method.inherits)
            }
        for folder in (self.path / TRIALS).glob("*"):
            if folder.name.isdecimal() and int(folder.name) not in kept:
                # A folder that is half gone must not pass for a checkpoint.
                folder = folder.rename(folder.with_suffix(".discarded"))
            if folder.suffix == ".discarded":
                shutil.rmtree(folder)

    def frame(self, entries: list[LoggedTrial]) -> pd.DataFrame:
        """Return trials as rows: the results, then the measures, the settings and the rest."""
        import pandas as pd

        begin, everything = self.begin, self.entries.values()
        measures = [*begin.functions, *begin.limits, *begin.objectives]
        measures += [name for entry in everything for name in entry.measures]
        settings = dict.fromkeys(name for entry in everything for name in entry.ask.config)
        columns: dict[str, Any] = {
            "id": np.array([entry.ask.id for entry in entries], dtype=int),
            "status": [entry.status for entry in entries],
            "value": np.array([entry.value for entry in entries]),
            "epochs": np.array([entry.ask.stop for entry in entries], dtype=int),
        }
        for name in dict.fromkeys(measures):
            columns[name] = np.array([entry.measures.get(name, math.nan) for entry in entries])
        for name in settings:
            columns[f"config.{name}"] = [entry.ask.config.get(name) for entry in entries]
        columns["seconds"] = np.array([e.tell.seconds if e.tell else math.nan for e in entries])
        columns["previous"] = pd.array([entry.ask.previous for entry in entries], dtype="Int64")
        columns["folder"] = [str(self.folder(entry.ask.id)) for entry in entries]
        columns["error"] = [entry.tell.error if entry.tell else "" for entry in entries]
        return pd.DataFrame(columns)


def _within(measures: dict[str, float], limits: dict[str, float]) -> bool:
    return all(measures.get(name, math.nan) <= most for name, most in limits.items())
