"""Running the trainings of a table, and keeping each one as soon as it is done."""

from __future__ import annotations

import json
import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from naslib_core.benchmark import Benchmark, Query, Schedule
from naslib_core.benchmark.trainable import TestsTrainings
from naslib_core.errors import InputError
from naslib_core.execution.executors import Executor
from naslib_core.execution.portable import Portable
from naslib_core.execution.worker import Crashed
from naslib_core.space import Architecture
from naslib_core.store.json_log import JsonLog


class Training(NamedTuple):
    """One training."""

    architecture: Architecture
    schedule: int
    seed: int


class Curves(NamedTuple):
    """A training's results at each checkpoint. ``seconds`` are cumulative."""

    valid: list[float]
    test: list[float]
    seconds: list[float]
    measures: dict[str, float]


def train_curves(benchmark: Benchmark, training: Training) -> Curves:
    """Train from checkpoint to checkpoint. After a failure, the rest of the curves is NaN."""
    schedule: Schedule = next(s for s in benchmark.schedules if s.length == training.schedule)
    curves = Curves([], [], [], {})
    start, state, seconds, failed = 0, None, 0.0, False
    for checkpoint in schedule.checkpoints:
        valid = test = math.nan
        if not failed:
            query = Query(
                training.architecture, training.schedule, checkpoint, training.seed, start, state
            )
            outcome = benchmark.train(query)
            start, state, seconds = checkpoint, outcome.state, seconds + outcome.seconds
            curves.measures.update({key: float(v) for key, v in outcome.measures.items()})
            failed = not math.isfinite(outcome.value)
            if not failed:
                valid, test = outcome.value, benchmark.test_model(query, outcome)
                if isinstance(benchmark, TestsTrainings):
                    test = benchmark.test_training(query)
        curves.valid.append(float(valid))
        curves.test.append(float(test))
        curves.seconds.append(float(seconds))
    return curves


@dataclass(frozen=True)
class _Work:
    benchmark: Portable[Benchmark]
    training: Training
    trains = True

    def __call__(self) -> Curves:
        return train_curves(self.benchmark.get(), self.training)


def run_trainings(
    benchmark: Portable[Benchmark], trainings: Sequence[Training], executor: Executor
) -> Iterator[tuple[Training, Curves]]:
    """Yield each training with its curves, as it ends. One whose process dies gets a second try."""
    waiting, deaths = deque(_Work(benchmark, each) for each in trainings), Counter[Training]()
    for work, result in executor.drain(waiting):
        if isinstance(result, Curves):
            yield work.training, result
            continue
        deaths[work.training] += isinstance(result, Crashed)
        if deaths[work.training] > 1:
            text = benchmark.get().space.format(work.training.architecture)
            raise ChildProcessError(f"training {text} ended its process twice ({result.detail})")
        waiting.appendleft(work)


class TrainingLog:
    """The finished trainings of one benchmark: a line of JSON each, after a header."""

    def __init__(self, path: Path, benchmark: Benchmark) -> None:
        self._log = JsonLog(path)
        self.done: dict[Training, Curves] = {}
        header = {"benchmark": benchmark.name, "fingerprint": benchmark.fingerprint}
        if json.dumps(header).encode().startswith(path.read_bytes() if path.exists() else b""):
            self._log.append(header)  # it is new, or a kill has cut its first line
        else:
            self._read(header)

    def _read(self, header: dict[str, str]) -> None:
        try:
            found, *records = self._log.read()
            name, fingerprint = found["benchmark"], found["fingerprint"]
            for (architecture, schedule, seed), curves in records:
                self.done[Training(tuple(architecture), schedule, seed)] = Curves(*curves)
        except (ValueError, TypeError, KeyError):
            raise InputError(
                f"{self._log.path} is damaged, or is not a journal of trainings; "
                "move it away, or choose another output file"
            ) from None
        if fingerprint != header["fingerprint"]:
            raise InputError(
                f"{self._log.path} holds trainings of {name!r} with fingerprint {fingerprint}, but "
                f"{header['benchmark']!r} has {header['fingerprint']}: the data or the pipeline "
                "differ. Choose another output file"
            )

    def add(self, training: Training, curves: Curves) -> None:
        """Keep a training."""
        self._log.append(
            [[list(map(int, training.architecture)), training.schedule, training.seed], curves]
        )
        self.done[training] = curves
