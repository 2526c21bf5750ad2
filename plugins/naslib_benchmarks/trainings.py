"""Gathering single trainings, in a file's order, into the arrays of a table."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from naslib_core import Card, Metric, Recording, Table
from naslib_core.errors import InputError
from naslib_core.space import Architecture, Space
from naslib_core.typing import Floats

MOST_TRAININGS = 32


class Trainings:
    """The trainings of one schedule. Each has ``points`` values of every kind."""

    def __init__(self, points: int = 1) -> None:
        self.points = points
        self.rows = array("q")
        self.valid, self.test, self.seconds = array("d"), array("d"), array("d")

    def add(
        self, row: int, valid: Sequence[float], test: Sequence[float], seconds: Sequence[float]
    ) -> None:
        """Add the next training of the architecture in a row. ``seconds`` are cumulative."""
        if not len(valid) == len(test) == len(seconds) == self.points:
            raise InputError(f"a training's curves do not all have {self.points} points")
        self.rows.append(row)
        self.valid.extend(valid)
        self.test.extend(test)
        self.seconds.extend(seconds)

    def recording(
        self, size: int, checkpoints: Sequence[int], *, test_mean: Floats | None = None
    ) -> Recording:
        """Return ``size`` rows. Of whole curves, only the points at ``checkpoints`` are kept."""
        rows = np.asarray(self.rows)
        count = np.bincount(rows, minlength=size)
        if count.max() > MOST_TRAININGS:
            raise InputError(f"an architecture has more than {MOST_TRAININGS} trainings")
        order = np.argsort(rows, kind="stable")
        places = np.empty_like(rows)
        places[order] = np.arange(len(rows)) - (np.cumsum(count) - count)[rows[order]]
        kept = np.array(checkpoints) - 1 if self.points > 1 else [0]

        def spread(values: array[float]) -> Floats:
            result = np.full((size, count.max(), len(checkpoints)), np.nan)
            result[rows, places] = np.asarray(values).reshape(-1, self.points)[:, kept]
            return result

        test = spread(self.test)
        return Recording(
            checkpoints,
            spread(self.valid),
            count=count,
            seconds=spread(self.seconds),
            test=test[:, :, -1].copy() if np.isnan(test[:, :, :-1]).all() else test,
            test_mean=test_mean,
        )


def table_of_trained(
    name: str,
    space: Space,
    architectures: np.typing.NDArray[np.integer],
    recordings: Mapping[int, Recording],
    *,
    final: int,
    metric: Metric,
    measures: Mapping[str, Floats],
    card: Card,
    pipeline: str,
) -> Table:
    """Return the architectures that have the ``final`` schedule, and the schedules that all have.

    A training that was never run must not pass for one that failed.
    """
    if final not in recordings or not recordings[final].count.any():
        raise InputError(f"it holds no training of {final} epochs for {name}")
    rows = np.flatnonzero(recordings[final].count)
    whole = {length: r for length, r in recordings.items() if r.count[rows].all()}
    notes = tuple(
        f"The {length}-epoch schedule is left out, since only some architectures have it."
        for length in sorted(recordings.keys() - whole.keys())
    )
    return Table(
        name,
        space,
        architectures[rows],
        [r if len(rows) == len(architectures) else r.take(rows) for r in whole.values()],
        metric=metric,
        measures={key: column[rows] for key, column in measures.items()},
        card=replace(card, notes=card.notes + notes),
        pipeline=pipeline,
    )


class Training(NamedTuple):
    """One validation result. A measure that was not recorded is NaN."""

    architecture: Architecture
    value: float
    measures: Mapping[str, float]
    seconds: float | None = None


def table_of(
    name: str,
    space: Space,
    trainings: Iterable[Training],
    *,
    metric: Metric,
    card: Card,
    epochs: int = 1,
) -> Table:
    """Return the table of trainings that have no curve and no test value, and the same measures.

    An architecture keeps all its trainings, and the first recorded value of each measure.
    """
    rows: dict[Architecture, list[Training]] = {}
    for training in trainings:
        rows.setdefault(training.architecture, []).append(training)
    count = np.array([len(row) for row in rows.values()])
    valid, seconds = np.full((2, len(rows), count.max()), np.nan)
    first = next(iter(rows.values()))[0]
    measures = {key: np.full(len(rows), np.nan) for key in first.measures}
    for i, row in enumerate(rows.values()):
        for j, (_, value, measured, time) in enumerate(row):
            valid[i, j], seconds[i, j] = value, time
            for key, column in measures.items():
                if np.isnan(column[i]):
                    column[i] = measured[key]
    timed = None if np.isnan(seconds).all() else seconds
    recording = Recording([epochs], valid[:, :, None], count=count, seconds=timed)
    return Table(name, space, list(rows), [recording], metric=metric, measures=measures, card=card)
