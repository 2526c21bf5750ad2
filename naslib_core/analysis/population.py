"""The results of all of a benchmark's architectures, or of a sample, as arrays."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from naslib_core.benchmark import Benchmark, Query, Schedule, Table
from naslib_core.space import Architecture
from naslib_core.typing import Floats

SAMPLED = 3_000
_DRAWS = 3
_MOST_CHECKPOINTS = 6


@dataclass(frozen=True, kw_only=True, eq=False)
class Population:
    """A row an architecture. Each is as likely as any other under the space's ``sample``.

    ``trainings`` are single validation results under the final pipeline: a row's first ``count``
    are real, and NaN among them is a failure. ``early`` has the mean validation results at lower
    fidelities, by schedule and checkpoint. ``value`` gives any architecture's ``valid``.
    """

    complete: bool
    architecture: Callable[[int], Architecture]
    value: Callable[[Architecture], float]
    valid: Floats
    test: Floats
    seconds: Floats
    trainings: Floats
    count: NDArray[np.intp]
    early: Mapping[tuple[int, int], Floats]


def population_of(benchmark: Benchmark, rng: np.random.Generator) -> Population:
    """Read a table whole. Ask any other benchmark, which must not train, about a sample."""
    last = benchmark.final_fidelity
    rungs = [
        (schedule.length, checkpoint)
        for schedule in benchmark.schedules
        for checkpoint in _spaced(schedule)
        if checkpoint != last
    ]
    if isinstance(benchmark, Table):
        final, recordings, space = benchmark.final, benchmark.recordings, benchmark.space
        return Population(
            complete=True,
            architecture=space.architecture,
            value=lambda architecture: final.mean_valid.item(space.row(architecture)),
            valid=np.asarray(final.mean_valid, dtype=np.float64),
            test=np.asarray(final.mean_test, dtype=np.float64),
            seconds=np.asarray(final.mean_seconds, dtype=np.float64),
            trainings=np.asarray(final.valid[:, :, -1], dtype=np.float64),
            count=final.count.astype(np.intp),
            early={(n, at): recordings[n].mean(recordings[n].valid, at) for n, at in rungs},
        )
    drawn = [benchmark.space.sample(rng) for _ in range(SAMPLED)]

    def asked(architecture: Architecture, length: int, at: int, draw: int | None = None) -> float:
        return benchmark.train(Query(architecture, length, at, draw)).value

    valid, test, seconds = np.array([benchmark.score(a, 1) for a in drawn]).T
    draws = rng.integers(2**31, size=(SAMPLED, _DRAWS)).tolist()
    trainings = [
        [asked(a, last, last, d) for d in own] for a, own in zip(drawn, draws, strict=True)
    ]
    return Population(
        complete=False,
        architecture=drawn.__getitem__,
        value=functools.cache(lambda architecture: asked(architecture, last, last)),
        valid=valid,
        test=test,
        seconds=seconds,
        trainings=np.array(trainings),
        count=np.full(SAMPLED, _DRAWS),
        early={rung: np.array([asked(a, *rung) for a in drawn]) for rung in rungs},
    )


def _spaced(schedule: Schedule) -> list[int]:
    """Return a few checkpoints, evenly spread on a logarithmic scale."""
    points = schedule.checkpoints
    if len(points) <= _MOST_CHECKPOINTS:
        return list(points)
    wanted = np.geomspace(points[0], points[-1], _MOST_CHECKPOINTS)
    return sorted({min(points, key=lambda p: abs(math.log(p / w))) for w in wanted.tolist()})
