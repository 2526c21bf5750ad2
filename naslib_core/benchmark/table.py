"""A benchmark that answers from recorded trainings."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from naslib_core.benchmark.base import (
    Benchmark,
    Card,
    Measure,
    Measurer,
    Outcome,
    Query,
    Score,
    fingerprint_of,
)
from naslib_core.benchmark.metric import Metric
from naslib_core.benchmark.pareto import true_front
from naslib_core.benchmark.problem import note_opening
from naslib_core.benchmark.recording import Recording
from naslib_core.benchmark.side_table import SideTable
from naslib_core.benchmark.trainer import TrainerFactory
from naslib_core.errors import InputError
from naslib_core.space import Architecture, Space, signature_of
from naslib_core.space.rows import Packed, RowSpace, pack, sort_keys
from naslib_core.typing import Floats

__all__ = ["Recording", "Table"]

FREE_MEASURES = ("parameters", "multiply_adds")
"""The measures that follow from an architecture alone, so that methods get them for nothing."""


class RowMeasures:
    """Looks up measures by architecture. It holds copies, so nothing leads back to a table."""

    def __init__(self, space: RowSpace, columns: Mapping[str, Floats]) -> None:
        self._space = space
        self._columns = [(name, np.array(column)) for name, column in columns.items()]

    def __call__(self, architecture: Architecture) -> Mapping[str, float]:
        row = self._space.row(architecture)
        return {name: column.item(row) for name, column in self._columns}


class _OneRow(Mapping[str, float]):
    """A row's measures, read only when asked for: most methods never look."""

    __slots__ = ("_columns", "_row")
    _columns: Mapping[str, Floats]
    _row: int

    def __getitem__(self, name: str) -> float:
        return self._columns[name].item(self._row)

    def __iter__(self) -> Any:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return repr(dict(self))


class Table(Benchmark):
    """A benchmark that looks up recorded trainings.

    To make one from a CSV file or a data frame, use ``load_table``.

    Args:
        name: The benchmark's name in a study.
        space: The space that the architectures belong to. The table's own ``space`` holds only
            those that it has.
        architectures: Canonical architectures in any order, which the arrays of ``recordings`` and
            ``measures`` follow. In the table, all follow ``space.rows``.
        recordings: The results, one ``Recording`` for each schedule.
        metric: What the results mean.
        measures: An array for each further measure. ``parameters`` and ``multiply_adds`` are plain
            counts, not millions.
        card: What a report says about it.
        pipeline: The name of the registered live benchmark that can train these architectures.

    Examples:
        >>> space = nas.GraphSpace.from_choices({"width": [16, 32]})
        >>> valid = np.array([[[0.7], [0.8]], [[0.9], [1.0]]])  # two trainings of each
        >>> recordings = [nas.Recording([10], valid)]
        >>> table = nas.Table("mine", space, [(0,), (1,)], recordings, metric=nas.Metric("score"))
        >>> table.score("width=16").valid
        0.75
    """

    kind = "table"
    space: RowSpace

    _device: str | None = None

    open_pipeline: Callable[..., Benchmark] | None = None
    """Opens the live benchmark that ``pipeline`` names. Set by what read the table's file."""

    def __init__(
        self,
        name: str,
        space: Space,
        architectures: Sequence[Architecture] | NDArray[np.integer[Any]],
        recordings: Sequence[Recording],
        *,
        metric: Metric,
        measures: Mapping[str, Floats] | None = None,
        card: Card | None = None,
        pipeline: str | None = None,
    ) -> None:
        if not len(architectures) or not recordings:
            raise InputError(f"table {name!r} needs at least one architecture and one recording")
        columns = {key: np.asarray(c, dtype=np.float64) for key, c in (measures or {}).items()}
        lengths = {len(part) for part in (*columns.values(), *(r.valid for r in recordings))}
        if lengths != {len(architectures)}:
            raise InputError(
                f"table {name!r} has {len(architectures)} architectures "
                f"but arrays of {sorted(lengths)} rows"
            )
        note_opening()
        rows = pack(architectures)
        order = _sorting(name, rows)
        if order is not None:
            rows = rows[order]
            recordings = [recording.take(order) for recording in recordings]
            columns = {key: column[order] for key, column in columns.items()}
        self.name = name
        self.space = RowSpace(space, rows)
        self.metric = metric
        self.card = card or Card()
        self.pipeline = pipeline
        self.lineage = frozenset([pipeline] if pipeline else [])
        self.columns: Mapping[str, Floats] = columns
        self.measures = tuple(columns)
        self.recordings = {r.length: r for r in sorted(recordings, key=lambda r: r.length)}
        if len(self.recordings) < len(recordings):
            raise InputError(f"table {name!r} has two recordings of the same length")
        self.schedules = tuple(r.schedule for r in self.recordings.values())
        self.timed = all(r.seconds is not None for r in recordings)

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        choices = signature_of(self.space)
        parts: list[object] = [self.space.name, choices, asdict(self.metric), self.space.rows]
        parts += [self.card.pipeline]
        for recording in self.recordings.values():
            parts += [recording.checkpoints, recording.averaged]
            parts += [part for pair in recording.arrays().items() for part in pair]
        parts += [part for key in sorted(self._own_columns) for part in (key, self.columns[key])]
        return fingerprint_of(*parts)

    @property
    def _own_columns(self) -> dict[str, Floats]:
        joined = {name for side in self.side_tables for name in side.measures}
        return {name: column for name, column in self.columns.items() if name not in joined}

    def join(self, side: SideTable) -> None:
        """Add a side table's measures and zero-cost scores. The fingerprint stays as it is.

        ``write_table`` leaves them out.

        Args:
            side: Its measures are missing for the architectures that it lacks. If it has scores,
                it must lack none.
        """
        taken = {*self.columns} & side.measures.keys()
        for other in self.side_tables:
            taken |= {other.name} & {side.name} | other.scores.keys() & side.scores.keys()
        if taken:
            raise InputError(f"table {self.name!r} has {min(taken)!r} already; choose another name")
        self.columns = {**self.columns, **side._aligned(side.measures, self.space.rows)}
        self.measures, self.side_tables = tuple(self.columns), (*self.side_tables, side)
        vars(self).pop("_shown", None)

    @property
    def final(self) -> Recording:
        """The recording of the final pipeline."""
        return self.recordings[self.final_fidelity]

    @cached_property
    def _shown(self) -> Mapping[str, Floats]:
        # Copies, since a view of a mapped file leads to all of the file.
        copies = {name: np.array(column) for name, column in self.columns.items()}
        for column in copies.values():
            column.flags.writeable = False
        return copies

    def train(self, query: Query) -> Outcome:
        return Outcome._make(self.read(self.space.row(query.architecture), *query[1:5]))

    def read(
        self, row: int, schedule: int, fidelity: int, draw: int | None, start: int
    ) -> tuple[float, float, int | None, Mapping[str, float], None]:
        """Do what ``train`` does, without the named tuples, which cost more than the look-up."""
        measures = _OneRow()
        measures._columns = self._shown
        measures._row = row
        value, seconds, training = self.recordings[schedule].read(row, draw, start, fidelity)
        return value, seconds, training, measures, None

    def score(self, architecture: Architecture | str, seed: int = 0) -> Score:
        """Return the mean results of an architecture.

        Args:
            architecture: A tuple, or text in the space's notation.
            seed: It has no effect on a table.
        """
        if isinstance(architecture, str | int):
            architecture = self.space.parse(str(architecture))
        row, final = self.space.row(architecture), self.final
        return Score(
            final.mean_valid.item(row), final.mean_test.item(row), final.mean_seconds.item(row)
        )

    def test_model(self, query: Query, outcome: Outcome) -> float:
        row = self.space.row(query.architecture)
        return self.recordings[query.schedule].read_test(row, outcome.training, query.fidelity)

    def _extreme(self, values: Floats, highest: bool) -> float:
        known = values[np.isfinite(values)]
        return float(known.max() if highest else known.min()) if len(known) else math.nan

    @cached_property
    def best(self) -> Score:
        return Score(
            self._extreme(self.final.mean_valid, self.metric.maximize),
            self._extreme(self.final.mean_test, self.metric.maximize),
        )

    def worst(self, measure: str | None = None) -> float:
        if measure is None:
            return self._extreme(self.final.mean_valid, not self.metric.maximize)
        return self._extreme(self.columns[measure], highest=True)

    def _true_front(self, objectives: Sequence[str]) -> tuple[tuple[float, ...], ...]:
        costs = [self.columns[name] for name in objectives]
        return true_front(self.final.mean_valid, costs, maximize=self.metric.maximize)

    def noise(self, schedule: int) -> str:
        return self.recordings[schedule].noise()

    def measurer(self) -> Measurer | None:
        free = {name: self.columns[name] for name in FREE_MEASURES if name in self.columns}
        return RowMeasures(self.space, free) if free else None

    def recorded(self, measure: str) -> Measure:
        return partial(_in_row, self.space, np.array(self.columns[measure]))

    def training_on(self, device: str | None) -> Table:
        """Make the methods that train networks themselves use a device.

        Args:
            device: The device as torch names it, such as ``"cuda"``. ``None`` changes nothing.

        Returns:
            This table.
        """
        if device is not None:
            if self.open_pipeline is None:
                raise InputError(f"{self.name} has no pipeline to train by; leave device= out")
            self.open_pipeline = functools.partial(self.open_pipeline, device=device)
            self._device = device
        return self

    def require_device(self) -> None:
        if self._device is not None and self.open_pipeline is not None:
            self.open_pipeline().require_device()

    def trainer_factory(self, schedule: int) -> TrainerFactory | None:
        if self.open_pipeline is None:
            return None
        return self.open_pipeline().trainer_factory(schedule)

    def seconds_of(self, evaluations: float, measured: float, schedule: int) -> float:
        """Return that many average recorded trainings' time; measured time is another clock."""
        return evaluations * self.recordings[schedule].typical_seconds


def _in_row(space: RowSpace, column: Floats, architecture: Architecture) -> float:
    return float(column[space.row(architecture)])


def _sorting(name: str, rows: Packed) -> NDArray[np.intp] | None:
    """Return the order that sorts the rows, or ``None`` if they are sorted."""
    keys = sort_keys(rows)
    if np.all(keys[:-1] < keys[1:]):
        return None
    order = np.argsort(keys, kind="stable")
    twice = np.flatnonzero(keys[order][:-1] == keys[order][1:])
    if len(twice):
        first, second = order[twice[0] : twice[0] + 2]
        raise InputError(f"table {name!r} has one architecture in rows {first} and {second}")
    return order
