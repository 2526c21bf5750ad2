"""A live run's finished trainings on disk, so that a stopped or failed run need not repeat them.

A run is a function of its seed and of the answers that it gets. Started again, it asks the same
questions, and the journal answers them until it reaches the point where it was stopped.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from naslib_core.benchmark import Benchmark, Outcome, Query
from naslib_core.benchmark.problem import unwatched
from naslib_core.store import states
from naslib_core.store.json_log import JsonLog


class JournalFailure(BaseException):
    """The journal cannot be written. It stops the study, since the method is not to blame."""


class _Stored:
    """Stands for a training's state, which is in a file or, with a ``query``, is lost."""

    def __init__(self, path: Path, query: Query | None) -> None:
        self.path, self.query = path, query


class Journal:
    """Trains through a benchmark, and keeps the results in ``FOLDER/KEY-SEED.jsonl``.

    States, such as weights, are files beside it. Each is deleted once the run lets go of it.
    """

    def __init__(self, benchmark: Benchmark, path: Path, *, resumable: bool) -> None:
        self._benchmark, self._path = benchmark, path
        self._log = JsonLog(path)
        self._tests = type(benchmark).test_model is not Benchmark.test_model
        self._keeps_states = resumable or benchmark.inherits or self._tests
        self._entries: list[Any] = []
        with contextlib.suppress(ValueError):  # what follows a damaged line is trained again
            self._entries.extend(self._log.read())
        self._cleanups: list[weakref.finalize[Any, Any]] = []
        self.answers: list[Any] = []
        """Each training so far: architecture, fidelity, value, seconds, training and measures."""

    def train(self, query: Query) -> Outcome:
        """Answer a query from the journal, or else by training."""
        number = len(self.answers)
        question = [list(query.architecture), query.schedule, query.fidelity, query.draw]
        file = self._path.with_suffix(f".{number}.state")
        if [entry[0] for entry in self._entries[number : number + 1]] == [question]:
            answer = self._entries[number][1]
            state = self._handle(file, query) if self._keeps_states else None
        else:
            value, seconds, training, measures, state = self._trained(query)
            measures = {name: float(value) for name, value in measures.items()}
            answer = [
                float(value),
                float(seconds),
                None if training is None else int(training),
                measures,
            ]
            with _failing():
                if number < len(self._entries):  # they are of another course of the run
                    self._log.replace(self._entries[:number])
                    self._entries = []
                if not self._keeps_states:
                    state = None
                elif states.save(state, file):
                    state = self._handle(file, None)
                self._log.append([question, answer])
        self.answers.append(
            [self._benchmark.space.format(query.architecture), query.fidelity, *answer]
        )
        return Outcome(*answer, state)  # type: ignore[call-arg]

    def test_model(self, query: Query, outcome: Outcome) -> float:
        """Return the test result of a model that ``train`` gave."""
        state = self._loaded(outcome.state) if self._tests else None
        return self._benchmark.test_model(query, outcome._replace(state=state))

    def close(self) -> None:
        """Keep the states that the run still holds, for its next attempt."""
        for cleanup in self._cleanups:
            cleanup.detach()

    def _handle(self, file: Path, query: Query | None) -> _Stored:
        stored = _Stored(file, query if query and not states.is_intact(file) else None)
        self._cleanups.append(weakref.finalize(stored, file.unlink, missing_ok=True))
        return stored

    def _trained(self, query: Query) -> Outcome:
        resume, parent = self._loaded(query.resume), self._loaded(query.parent)
        with unwatched():
            return self._benchmark.train(query._replace(resume=resume, parent=parent))

    def _loaded(self, state: Any) -> Any:
        if not isinstance(state, _Stored):
            return state
        if state.query is None:
            return states.load(state.path)
        again = self._trained(state.query).state
        with _failing():
            if states.save(again, state.path):
                state.query = None
        return again


@contextlib.contextmanager
def _failing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JournalFailure(error) from error


def discard(path: Path) -> None:
    """Delete a journal with its states."""
    for file in path.parent.glob(f"{path.stem}.*"):
        file.unlink(missing_ok=True)
