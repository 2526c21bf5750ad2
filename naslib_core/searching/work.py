"""One training of a search, as a worker does it."""

from __future__ import annotations

import functools
import hashlib
import json
import math
import pickle
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import filelock

from naslib_core.benchmark import Benchmark, Query
from naslib_core.benchmark.problem import unwatched
from naslib_core.benchmark.trainable import SavesTrainings
from naslib_core.errors import InputError
from naslib_core.execution.portable import Portable
from naslib_core.searching.training import Training, error_text
from naslib_core.searching.trial import Result, SearchTrial
from naslib_core.store import states

STATE = "training.state"
INHERITED = ".inherited"
"""Ends the name of the file, beside a pending trial's folder, of its weights from a supernet."""


@dataclass(frozen=True)
class BenchmarkTraining:
    """Trains through a benchmark, and leaves the model and the training's state in the folder."""

    benchmark: Benchmark
    failures: tuple[type[Exception], ...]

    def __call__(self, trial: SearchTrial, architecture: str, parent: Path | None) -> Result:
        benchmark, previous = self.benchmark, trial.previous
        query = Query(benchmark.space.parse(architecture), trial.epochs, trial.stop, trial.seed)
        # A state from another machine is never opened. The same seed trains the same model again.
        if previous is not None and states.is_intact(previous / STATE):
            query = query._replace(start=trial.start, resume=states.load(previous / STATE))
        elif states.is_intact(inherited := trial.folder.with_suffix(INHERITED)):
            query = query._replace(start=trial.start, resume=states.load(inherited))
        if parent is not None:
            query = query._replace(parent=states.load(parent / STATE))
        began = time.perf_counter()
        try:
            outcome = benchmark.train(query)
        except self.failures as error:
            return Result(math.nan, {}, time.perf_counter() - began, error_text(error))
        seconds = outcome.seconds if outcome.seconds >= 0 else time.perf_counter() - began
        value = float(outcome.value) if math.isfinite(outcome.value) else math.nan
        if not math.isnan(value):
            if trial.stop < trial.epochs or benchmark.inherits:
                states.save(outcome.state, trial.folder / STATE)
            if isinstance(benchmark, SavesTrainings):
                benchmark.save_training(query, outcome, trial.folder)
        measures = {name: float(number) for name, number in outcome.measures.items()}
        return Result(value, measures, float(seconds))


AnyTraining = Training | BenchmarkTraining


@dataclass(frozen=True)
class StoredTraining:
    """A pickled training. It may hold a data set, so it does not travel with each trial."""

    path: Path
    digest: str

    @staticmethod
    def write(training: Portable[AnyTraining], path: Path) -> StoredTraining:
        """Put a training where the workers find it."""
        content = pickle.dumps(training)
        path.write_bytes(content)
        return StoredTraining(path, hashlib.sha256(content).hexdigest())

    def get(self) -> AnyTraining:
        """Return the training. A process opens it once, and only if it is the one that was sent."""
        return _opened(self)


@functools.lru_cache(maxsize=1)
def _opened(stored: StoredTraining) -> AnyTraining:
    content = stored.path.read_bytes() if stored.path.exists() else b""
    if hashlib.sha256(content).hexdigest() != stored.digest:
        raise InputError(
            f"a worker does not find the search in {stored.path.parents[1]}; put that folder on a "
            "file system that all workers share, under the same path"
        )
    training: AnyTraining = pickle.loads(content).get()
    return training


@dataclass(frozen=True)
class TrialWork:
    """Trains in an emptied folder, unless an earlier attempt has left its result in ``receipt``."""

    trial: SearchTrial
    architecture: str
    parent: Path | None
    receipt: Path
    training: Portable[AnyTraining] | StoredTraining
    trains = True

    def __call__(self) -> Result:
        training = self.training.get()
        # The worker of a driver that was killed may still be at this trial.
        with filelock.FileLock(self.receipt.with_suffix(".lock")):
            if (result := self.left()) is None:
                result = self._train(training)
                # At once, with no wait for the disk: a kill before this line repeats the training.
                self.receipt.write_text(json.dumps(result), "utf-8")
        return result

    def left(self) -> Result | None:
        """Return the result that an earlier attempt has left, if it is whole."""
        try:
            return Result(*json.loads(self.receipt.read_text("utf-8")))
        except (FileNotFoundError, ValueError):
            return None

    def _train(self, training: AnyTraining) -> Result:
        trial = self.trial
        if trial._previous is not None and not any(trial._previous.glob("*")):
            raise InputError(
                f"trial {trial.id} continues the training in {trial._previous}, which has been "
                f"emptied; restore it, or give the trial up with search.tell({trial.id}, None)"
            )
        if any(trial.folder.glob("*")):
            shutil.rmtree(trial.folder)
        trial.folder.mkdir(parents=True, exist_ok=True)
        trial._unread = trial.start > 0
        with unwatched():
            if isinstance(training, Training):
                return training(trial)
            return training(trial, self.architecture, self.parent)
