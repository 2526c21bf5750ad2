"""The contract that every benchmark meets. Only the harness calls it."""

from __future__ import annotations

import functools
import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from naslib_core.benchmark.metric import Metric
from naslib_core.benchmark.trainer import TrainerFactory
from naslib_core.errors import InputError
from naslib_core.space import Architecture, Space

if TYPE_CHECKING:
    from naslib_core.benchmark.side_table import SideTable

NO_MEASURES: Mapping[str, float] = MappingProxyType({})

Measure = Callable[[Architecture], float]
Measurer = Callable[[Architecture], Mapping[str, float]]


@dataclass(frozen=True)
class Schedule:
    """A training of ``length`` epochs, and the epochs at which it can be validated."""

    length: int
    checkpoints: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        points = tuple(self.checkpoints) or (self.length,)
        whole = all(isinstance(point, int | np.integer) and point > 0 for point in points)
        if not whole or list(points) != sorted(set(points)) or points[-1] != self.length:
            raise InputError(
                f"checkpoints {points} must be positive whole numbers that ascend to {self.length}"
            )
        object.__setattr__(self, "length", int(self.length))
        object.__setattr__(self, "checkpoints", tuple(map(int, points)))


@dataclass(frozen=True, kw_only=True)
class Card:
    """What a report says about a benchmark.

    ``notes`` are caveats, a sentence each. ``searches_on_test`` marks a benchmark whose
    "validation" values come from test data. ``pipeline`` is the training pipeline's settings as
    JSON, where it is runnable, and ``made_with`` the provenance of a table made here, as JSON.
    """

    summary: str = ""
    edition: str = ""
    source: str = ""
    licence: str = ""
    citation: str = ""
    bibtex: str = ""
    notes: tuple[str, ...] = ()
    searches_on_test: bool = False
    pipeline: str = ""
    made_with: str = ""


class Query(NamedTuple):
    """Train a canonical architecture up to epoch ``fidelity`` of the schedule of that length.

    ``draw``, below 2**31, picks the recorded training or seeds a real one; ``None`` asks for the
    mean over trainings. A query that continues an earlier one has its ``draw``, its fidelity as
    ``start`` and its outcome's state as ``resume``. ``parent`` is the state of the training whose
    weights to inherit.
    """

    architecture: Architecture
    schedule: int
    fidelity: int
    draw: int | None
    start: int = 0
    resume: Any = None
    parent: Any = None


class Outcome(NamedTuple):
    """The answer to a query.

    ``value`` is the validation result, NaN if the training failed. ``seconds`` is the time from
    ``start`` to ``fidelity``. ``training`` identifies the training that was drawn. ``state`` is
    whatever continuing, inheriting from or testing this model needs; no method sees it.
    """

    value: float
    seconds: float = math.nan
    training: int | None = None
    measures: Mapping[str, float] = NO_MEASURES
    state: Any = None


class Score(NamedTuple):
    """An architecture under the final pipeline: its mean results, and one training's time."""

    valid: float = math.nan
    test: float = math.nan
    seconds: float = math.nan


class Benchmark(ABC):
    """A space, a data split, a training pipeline and a metric.

    A subclass sets ``name``, ``space``, ``metric`` and ``fingerprint``, and writes ``train`` and
    ``score``. What it does not know is NaN.
    """

    name: str
    space: Space
    metric: Metric

    fingerprint: str
    """Changes whenever the data or the pipeline do. See ``fingerprint_of``."""

    schedules: tuple[Schedule, ...] = (Schedule(1),)
    """The schedules that a search may use, shortest first."""

    card: Card = Card()

    kind: str = "live"
    """``"table"`` and ``"surrogate"`` look answers up and can average; ``"live"`` trains."""

    timed: bool = False
    """Whether outcomes have ``seconds``."""

    measures: tuple[str, ...] = ()
    """The names in each outcome's ``measures``, which a study may limit or make objectives."""

    costly_measures: Mapping[str, Measure] = MappingProxyType({})
    """Further measures by name: functions of an architecture that are timed, or slow to call.

    Each is taken once for a proposal, before training, and logged. Methods never get the functions.
    """

    side_tables: tuple[SideTable, ...] = ()
    """What ``Table.join`` has added."""

    absent_side_tables: tuple[str, ...] = ()
    """The data sources that would add measures or scores if they were installed, for messages."""

    inherits: bool = False
    """Whether a query may have a ``parent``."""

    scores_every_incumbent: bool = True
    """Turn off where ``score`` is too expensive for any but a run's last incumbent.

    On a live benchmark, each score is charged to the phase ``final`` as one training.
    """

    origin: Mapping[str, Any] | None = None
    """How to open it again, as an entry of a study file's ``benchmarks``. Set by what opened it."""

    @abstractmethod
    def train(self, query: Query) -> Outcome:
        """Answer a query without touching test data. Equal queries get equal values."""

    @abstractmethod
    def score(self, architecture: Architecture, seed: int) -> Score:
        """Judge an incumbent, after its run. ``seed`` is for benchmarks that train to do so."""

    def test_model(self, query: Query, outcome: Outcome) -> float:
        """Return the test result of the very model that a query trained, after its run."""
        return math.nan

    @property
    def final_fidelity(self) -> int:
        """The length of the final pipeline's schedule."""
        return self.schedules[-1].length

    @property
    def best(self) -> Score:
        """The best mean validation result and the best mean test result of any architecture."""
        return Score()

    def worst(self, measure: str | None = None) -> float:
        """Return the reference point's coordinate for a measure or, by default, the metric."""
        return math.nan

    def true_front(self, objectives: Sequence[str]) -> tuple[tuple[float, ...], ...]:
        """Return the Pareto front, if it is known: mean validation values with the objectives."""
        return ()

    def noise(self, schedule: int) -> str:
        """Say in a few words what differs between two queries of one architecture."""
        return "a new training for each query"

    def measurer(self) -> Measurer | None:
        """Return what gives an architecture's free measures, such as its parameter count.

        Methods get it, so it must hold no reference to the benchmark.
        """
        return None

    def recorded(self, measure: str) -> Measure | None:
        """Return what gives one of ``measures`` without training, cheaply and always alike.

        A limit on such a measure cuts the space. By default they are those of ``measurer``.
        Methods get it, so it must hold no reference to the benchmark.
        """
        free = self.measurer()
        if free is None or measure not in free(self.space.sample(np.random.default_rng(0))):
            return None
        return functools.partial(_one_of, free, measure)

    def trainer_factory(self, schedule: int) -> TrainerFactory | None:
        """Return what makes a run's trainer from a meter and a seed, if the pipeline can run.

        Methods get it, so it must hold no reference to the benchmark or to test data.
        """
        return None

    def seconds_of(self, evaluations: float, measured: float, schedule: int) -> float:
        """Return what work on the trainer costs on this benchmark's own clock."""
        return measured if self.timed else math.nan

    def __repr__(self) -> str:
        return f"<benchmark {self.name}>"


def _one_of(measurer: Measurer, name: str, architecture: Architecture) -> float:
    return measurer(architecture).get(name, math.nan)


def fingerprint_of(*parts: object) -> str:
    """Hash arrays and values that JSON can hold, alike on every machine."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.name}{part.shape}".encode())
            for start in range(0, len(part), 4096):
                block = part[start : start + 4096]
                if block.dtype.kind == "f":  # NaN has many bit patterns
                    block = np.where(np.isnan(block), block.dtype.type(np.nan), block)
                digest.update(block.astype(block.dtype.newbyteorder("<")).tobytes())
        else:
            digest.update(json.dumps(part, sort_keys=True).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]
