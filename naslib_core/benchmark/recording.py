"""The recorded trainings of one schedule."""

from __future__ import annotations

import math
from array import array as flat
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from naslib_core.benchmark.base import Schedule
from naslib_core.errors import InputError
from naslib_core.typing import Floats


class Recording:
    """A table's results on one schedule, by architecture (N), training (T) and checkpoint (C).

    A mean is over the trainings that did not fail. A training without a recorded time is charged
    the average time, since a free trial would be a way round the budget. Gaps in a curve of times
    are filled from that training's own.

    Args:
        checkpoints: The ascending epochs at which results were recorded. The last is the length of
            the schedule.
        valid: The validation results, of shape (N, T, C). NaN is a failed training.
        count: How many trainings each architecture has, of shape (N,). They come first along T. The
            default is T for all.
        seconds: Cumulative times of shape (N, T, C), or the times of whole trainings, of shape (N,
            T), which are spread evenly over the epochs.
        test: The test results, of shape (N, T, C), or (N, T) for the last checkpoint only.
        test_mean: The test results where they are known only as means, of shape (N,).
        averaged: Whether ``valid`` holds means and not single trainings.
    """

    def __init__(
        self,
        checkpoints: Sequence[int],
        valid: Floats,
        *,
        count: NDArray[np.integer[Any]] | None = None,
        seconds: Floats | None = None,
        test: Floats | None = None,
        test_mean: Floats | None = None,
        averaged: bool = False,
    ) -> None:
        self.schedule = Schedule(checkpoints[-1], tuple(checkpoints))
        self.length = self.schedule.length
        self.checkpoints = self.schedule.checkpoints
        shape = valid.shape
        if len(shape) != 3 or shape[2] != len(checkpoints):
            raise InputError(
                f"valid has shape {shape}, not (architectures, trainings, {len(checkpoints)})"
            )
        count = np.full(shape[0], shape[1]) if count is None else count
        for name, array, allowed in (
            ("count", count, [shape[:1]]),
            ("seconds", seconds, [shape, shape[:2]]),
            ("test", test, [shape, shape[:2]]),
            ("test_mean", test_mean, [shape[:1]]),
        ):
            if array is not None and array.shape not in allowed:
                raise InputError(f"{name} has shape {array.shape}, not one of {allowed}")
        if count.min() < 0 or count.max() > shape[1]:
            raise InputError(f"count must lie between 0 and {shape[1]}")
        self.valid = valid
        self.count = count.astype(np.min_scalar_type(shape[1]), copy=False)
        self.seconds = seconds
        self.test = test
        self.test_mean = test_mean
        self.averaged = averaged
        self._column = {checkpoint: i for i, checkpoint in enumerate(self.checkpoints)}
        self._width = shape[1]
        self._cells: dict[int, tuple[flat[int], flat[float], flat[float]]] = {}

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays that it was made from, by the names of the arguments."""
        names = ("valid", "count", "seconds", "test", "test_mean")
        return {name: array for name in names if (array := getattr(self, name)) is not None}

    def take(self, rows: NDArray[np.integer[Any]]) -> Recording:
        """Return the recording of these rows."""
        arrays: dict[str, Any] = {name: array[rows] for name, array in self.arrays().items()}
        return Recording(self.checkpoints, averaged=self.averaged, **arrays)

    def read(
        self, row: int, draw: int | None, start: int, fidelity: int
    ) -> tuple[float, float, int | None]:
        """Return the value at ``fidelity``, the seconds since ``start`` and the training drawn."""
        counts, values, seconds = self._cells.get(fidelity) or self._gather(fidelity)
        if draw is None or not counts[row]:
            return self._read_mean(row, counts[row], start, fidelity)
        training = draw % counts[row]
        cell = row * self._width + training
        if start:
            _, _, before = self._cells.get(start) or self._gather(start)
            return values[cell], max(seconds[cell] - before[cell], 0.0), training
        return values[cell], seconds[cell], training

    def _gather(self, fidelity: int) -> tuple[flat[int], flat[float], flat[float]]:
        """Copy one checkpoint's counts, values and seconds into flat arrays, which read fastest."""
        values = self.valid[:, :, self._column[fidelity]]
        code = "f" if values.dtype == np.float32 else "d"
        cells: Any = (
            flat("I", self.count.astype("I").tobytes()),
            flat(code, values.astype(code).tobytes()),
            flat("d", self._seconds_until(fidelity).tobytes()),
        )
        return self._cells.setdefault(fidelity, cells)

    def _seconds_until(self, fidelity: int) -> NDArray[np.float64]:
        """Return what each training is charged up to a checkpoint, shape (N, T)."""
        if self.seconds is None:
            return np.full(self.valid.shape[:2], np.nan)
        share = fidelity / self.length
        if self.seconds.ndim == 2:
            seconds = self.seconds.astype(float) * share
        else:
            seconds = self.seconds[:, :, self._column[fidelity]].astype(float)
            missing = np.argwhere(
                np.isnan(seconds) & (np.arange(self._width) < self.count[:, None])
            )
            begun = ~np.isnan(self.seconds[tuple(missing.T)]).all(axis=1)
            for row, training in missing[begun].tolist():
                seconds[row, training] = self._estimate(self.seconds[row, training], fidelity)
        return np.where(np.isnan(seconds), self.typical_seconds * share, seconds)

    def _estimate(self, curve: Floats, fidelity: int) -> float:
        """Return a missing time: between the training's own, and past them at the average pace."""
        known = ~np.isnan(curve)
        epochs, times = [0, *np.compress(known, self.checkpoints)], [0.0, *curve[known].tolist()]
        if fidelity < epochs[-1]:
            return float(np.interp(fidelity, epochs, times))
        return float(times[-1] + self.typical_seconds * ((fidelity - epochs[-1]) / self.length))

    def _read_mean(
        self, row: int, count: int, start: int, fidelity: int
    ) -> tuple[float, float, None]:
        if not count:
            return math.nan, self.typical_seconds * (fidelity - start) / self.length, None
        reads = [self.read(row, training, start, fidelity) for training in range(count)]
        values = [value for value, _, _ in reads if math.isfinite(value)]
        value = float(np.add.reduce(values)) / len(values) if values else math.nan
        return value, math.fsum(seconds for _, seconds, _ in reads) / count, None

    def read_test(self, row: int, training: int | None, fidelity: int) -> float:
        """Return the test result of one training at a checkpoint, or NaN if none is recorded."""
        if self.test is None or training is None or self.averaged:
            return math.nan
        if self.test.ndim == 3:
            return self.test.item(row, training, self._column[fidelity])
        return self.test.item(row, training) if fidelity == self.length else math.nan

    def mean(self, array: Floats | None, fidelity: int | None = None) -> NDArray[np.float64]:
        """Return each architecture's mean over its trainings.

        Args:
            array: One of this recording's arrays, such as ``valid``. ``None`` gives only NaN.
            fidelity: The checkpoint. The default is the last.
        """
        if array is None:
            return np.full(len(self.valid), np.nan)
        values = array[:, :, self._column[fidelity or self.length]] if array.ndim == 3 else array
        known = np.isfinite(values) & (np.arange(values.shape[1]) < self.count[:, None])
        totals = np.where(known, values, 0).sum(axis=1, dtype=np.float64)
        with np.errstate(invalid="ignore"):
            means: NDArray[np.float64] = totals / known.sum(axis=1)
        return means

    @cached_property
    def mean_valid(self) -> Floats:
        """Each architecture's mean validation result at the end of the schedule."""
        return self.mean(self.valid)

    @cached_property
    def mean_test(self) -> Floats:
        """Each architecture's mean test result at the end of the schedule."""
        return self.mean(self.test) if self.test_mean is None else self.test_mean

    @cached_property
    def mean_seconds(self) -> Floats:
        """Each architecture's mean time for the whole schedule."""
        return self.mean(self.seconds)

    @cached_property
    def typical_seconds(self) -> float:
        """The average architecture's time for the whole schedule."""
        known = self.mean_seconds[np.isfinite(self.mean_seconds)]
        return math.fsum(known.tolist()) / len(known) if len(known) else math.nan

    def noise(self) -> str:
        """Say what a query draws from."""
        fewest, most = int(self.count.min()), int(self.count.max())
        if self.averaged:
            return "none: the table holds only means over trainings"
        if most == 1:
            return "none: the table holds one training of each architecture"
        span = str(most) if fewest == most else f"{fewest} to {most}"
        return f"one of {span} recorded trainings for each query"
