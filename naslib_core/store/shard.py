"""A shard: many runs of one method on one benchmark as a Parquet file, a row a run."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

PHASES = ("tuning", "search", "validation", "final")
COSTS = ("evaluations", "train_seconds", "elapsed_seconds", "overhead_seconds")

_TEXT, _REAL, _WHOLE = pa.string(), pa.float64(), pa.int32()

NESTED: dict[str, dict[str, Any]] = {
    # A step of the method's own work is a trial with no architecture. Costs are cumulative.
    # `resume` and `parent` are trial numbers, which count from 1.
    "trials": {
        "phase": _TEXT,
        "architecture": _TEXT,
        "fidelity": _WHOLE,
        "value": _REAL,
        **dict.fromkeys(COSTS[:3], _REAL),
        "training": _WHOLE,
        "resume": _WHOLE,
        "parent": _WHOLE,
    },
    # A row whenever the incumbent, or the best trained model of it, changed: after `trial`
    # trials. `value` and `model_test` are that model's; `valid`, `test` and `final_seconds`
    # are the architecture's under the final pipeline.
    "incumbents": {
        "trial": _WHOLE,
        **dict.fromkeys(COSTS, _REAL),
        "architecture": _TEXT,
        "valid": _REAL,
        "test": _REAL,
        "final_seconds": _REAL,
        "model_trial": _WHOLE,
        "value": _REAL,
        "model_test": _REAL,
    },
    # The trials at the highest fidelity seen that no other beats on loss and every objective.
    "front": {
        "trial": _WHOLE,
        "architecture": _TEXT,
        "value": _REAL,
        "valid": _REAL,
        "test": _REAL,
        "objectives": pa.list_(_REAL),
    },
    "weights": {"trial": _WHOLE, "choice": _TEXT, "weights": pa.list_(_REAL)},
    # What the method logged with a trial or step: a row a name, with a number or a text.
    "log": {"trial": _WHOLE, "name": _TEXT, "number": _REAL, "text": _TEXT},
}

SCALARS: dict[str, Any] = {
    "seed": pa.int64(),
    "status": _TEXT,
    "architecture": _TEXT,
    "valid": _REAL,
    "test": _REAL,
    **dict.fromkeys(COSTS, _REAL),
    "trial_count": _WHOLE,
    "distinct_count": _WHOLE,
    "failed_count": _WHOLE,
    # Proposals that a costly measure kept from training, and trainings that broke a limit.
    "refused_count": _WHOLE,
    "over_limit_count": _WHOLE,
    "collapsed": pa.bool_(),
    "ended": _TEXT,
    "error": _TEXT,
    "environment": _TEXT,
    # The measures that the method looked up without paying, joined by commas.
    "free_measures": _TEXT,
    # Whether a benchmark, and so its test values, came within the method's reach.
    "opened_benchmark": pa.bool_(),
    # What the sources' results that the run was given had cost, and whether it read them.
    "source_evaluations": _WHOLE,
    "source_train_seconds": _REAL,
    "read_sources": pa.bool_(),
}

ANSWERS = "answers"
"""A live run's trainings in the order in which they started, as JSON. See ``Journal.answers``."""

TRIAL_NUMBERS = tuple(NESTED["trials"])[1:]

LEDGER = tuple(f"{phase}_{cost}" for phase in PHASES for cost in COSTS)


def without_times(log: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the rows of a log that a replay should repeat: all but those named as seconds."""
    return [row for row in log if not row["name"].endswith("seconds")]


class Trials:
    """A run's trials as the loop recorded them: row after row of ``TRIAL_NUMBERS``.

    An architecture is its place in ``texts``, evaluations are in epochs of which ``top`` make one,
    and a missing number is NaN, or 0 for a trial's. ``phases`` has each phase with its last trial.
    """

    def __init__(
        self,
        numbers: Sequence[float] = (),
        phases: Sequence[tuple[str, int]] = (),
        texts: Sequence[str] = (),
        top: int = 1,
    ) -> None:
        packed = struct.pack(f"{len(numbers)}d", *numbers)  # twice as fast as numpy
        self.rows = np.frombuffer(packed).reshape(-1, len(TRIAL_NUMBERS))
        self.phases, self.texts, self.top = phases, texts, top

    def counts(self) -> tuple[int, int]:
        """Return how many trainings there were, and of how many architectures."""
        trained = np.sort(self.rows[:, 0])
        count = int(trained.searchsorted(np.nan))
        return count, int(np.count_nonzero(trained[1:] > trained[:-1])) + bool(count)

    @cached_property
    def stored(self) -> list[dict[str, Any]]:
        """The trials as a shard gives them back."""
        rows: list[dict[str, Any]] = _trial_columns([self]).to_pylist()
        return rows


def _trial_columns(runs: Sequence[Trials]) -> Any:
    """Return the trials of runs that share their ``texts``, as one Arrow array."""
    numbers = dict(zip(TRIAL_NUMBERS, np.concatenate([run.rows for run in runs]).T, strict=True))
    numbers["evaluations"] /= max(run.top for run in runs)
    numbers["elapsed_seconds"][np.isnan(numbers["train_seconds"])] = np.nan
    phases, lengths = [], []
    for run in runs:
        done = 0
        for phase, last in run.phases:
            last = min(last, len(run.rows))  # a time limit may strike before a trial's row is in
            phases.append(PHASES.index(phase))
            lengths.append(last - done)
            done = last
    indices = np.repeat(np.array(phases, np.int32), np.array(lengths, np.intp))
    columns = {"phase": pa.DictionaryArray.from_arrays(indices, pa.array(PHASES))}
    for name, values in numbers.items():
        if NESTED["trials"][name] == _REAL:
            columns[name] = pa.array(values)
        else:
            missing = values == 0 if name in ("resume", "parent") else np.isnan(values)
            columns[name] = pa.array(np.where(missing, 0, values).astype(np.int32), mask=missing)
    texts = pa.array(max((run.texts for run in runs), key=len), _TEXT)
    used = columns["architecture"].dictionary_encode()
    columns["architecture"] = pa.DictionaryArray.from_arrays(
        used.indices, texts.take(used.dictionary)
    )
    return pa.StructArray.from_arrays(list(columns.values()), names=list(columns))


@dataclass(kw_only=True, slots=True)
class RunRecord:
    """One run, as stored.

    Each nested part but ``trials`` is one flat list, row after row in the order of ``NESTED``.
    ``ledger`` follows ``LEDGER``. ``ended`` is one of
    ``budget``, ``finished``, ``stalled``, ``error``, ``crash`` and ``time limit``.
    """

    seed: int
    ended: str
    error: str | None = None
    architecture: str | None = None
    valid: float = math.nan
    test: float = math.nan
    evaluations: float = math.nan
    train_seconds: float = math.nan
    elapsed_seconds: float = math.nan
    overhead_seconds: float = math.nan
    trial_count: int = 0
    distinct_count: int = 0
    failed_count: int = 0
    refused_count: int = 0
    over_limit_count: int = 0
    collapsed: bool = False
    environment: str = ""
    free_measures: str = ""
    opened_benchmark: bool = False
    source_evaluations: int = 0
    source_train_seconds: float = 0.0
    read_sources: bool = False
    answers: str | None = None
    ledger: Sequence[float] = (math.nan,) * len(LEDGER)
    trials: Trials = field(default_factory=Trials)
    incumbents: list[Any] = field(default_factory=list)
    front: list[Any] = field(default_factory=list)
    weights: list[Any] = field(default_factory=list)
    log: list[Any] = field(default_factory=list)

    @property
    def status(self) -> str:
        """``failed`` if the run ended in an error, else ``ok``. See also ``unscored``."""
        return "ok" if self.error is None else "failed"


def _table(runs: Sequence[RunRecord]) -> Any:
    columns = {
        name: pa.array([getattr(run, name) for run in runs], kind)
        for name, kind in {**SCALARS, ANSWERS: _TEXT}.items()
    }
    for name, values in zip(LEDGER, zip(*(run.ledger for run in runs), strict=True), strict=True):
        columns[name] = pa.array(values, _REAL)
    for name, fields in NESTED.items():
        parts, width = [getattr(run, name) for run in runs], len(fields)
        if name == "trials":
            rows, lengths = _trial_columns(parts), [len(part.rows) for part in parts]
        else:
            flat = list(chain.from_iterable(parts))
            members = [pa.array(flat[i::width], kind) for i, kind in enumerate(fields.values())]
            rows = pa.StructArray.from_arrays(members, names=list(fields))
            lengths = [len(part) // width for part in parts]
        columns[name] = pa.ListArray.from_arrays(pa.array([0, *accumulate(lengths)], _WHOLE), rows)
    return pa.table(columns)


def encode(runs: Sequence[RunRecord]) -> bytes:
    """Return the bytes of the shard that holds these runs."""
    return _written(_table(runs))


def _written(table: Any) -> bytes:
    sink = pa.BufferOutputStream()
    repetitive = [f"trials.list.element.{name}" for name in ("phase", "architecture", "fidelity")]
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=repetitive,
        write_statistics=False,
        store_schema=False,
    )
    return bytes(sink.getvalue())


def scored_split(runs: Any, best_test: float) -> str:
    """Return the column that scores one benchmark's runs: test if it has any, else valid."""
    return "test" if math.isfinite(best_test) or np.isfinite(runs["test"]).any() else "valid"


def unscored(runs: Any, best_test: float) -> NDArray[np.bool_]:
    """Return which of one benchmark's runs count as failed, whatever their stored ``status``."""
    scored: NDArray[np.bool_] = np.isfinite(np.asarray(runs[scored_split(runs, best_test)]))
    return ~scored


def without(content: bytes, seeds: Collection[int]) -> bytes:
    """Return a shard less the runs of these seeds."""
    runs = decode(content)
    return _written(runs.filter([seed not in seeds for seed in runs["seed"].to_pylist()]))


@functools.cache
def _schema() -> Any:
    return decode(encode([RunRecord(seed=0, ended="")])).schema


def decode(content: bytes, columns: Sequence[str] | None = None) -> Any:
    """Return some or all columns of a shard as an Arrow table.

    A column that was asked for, and that a shard of format 1 lacks, is null or has empty lists.
    """
    table = pq.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)
    if columns is None or table.num_columns == len(columns):
        return table
    for name in set(columns) - set(table.column_names):
        kind = _schema().field(name).type
        table = table.append_column(
            name, pa.array([[] if name in NESTED else None] * len(table), kind)
        )
    return table.select(columns)
