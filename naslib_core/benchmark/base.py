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
    """A training of one planned length, and the epochs at which it can be validated.

    Args:
        length: The number of epochs.
        checkpoints: Ascending epochs that end with ``length``. The default is only the last.
    """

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

    Args:
        summary: What the benchmark is, in one line.
        edition: Which release or version of the data it is.
        source: Where the data come from.
        licence: The licence of the data.
        citation: The paper to cite, as plain text.
        bibtex: The same paper, for the report's references.
        notes: Caveats, a sentence each.
        searches_on_test: Whether its "validation" values come from test data.
        pipeline: The settings of the training pipeline as JSON, where it is runnable.
        made_with: How a table was made by ``tabulate``, as JSON.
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
    """What a benchmark's ``train`` is asked to do.

    Attributes:
        architecture: The architecture to train, in its canonical form.
        schedule: The planned length of the training.
        fidelity: The epoch of that schedule to train up to.
        draw: A number below 2**31 that picks the recorded training, or seeds a real one. ``None``
            asks for the mean over trainings. A query that continues another has the same one.
        start: The fidelity of the query that this one continues, or 0.
        resume: The ``state`` of that query's outcome.
        parent: The ``state`` of the training whose weights to inherit.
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

    Attributes:
        value: The validation result, or NaN if the training failed.
        seconds: The training time from the query's ``start`` to its ``fidelity``.
        training: A number that identifies the training that was drawn.
        measures: Further numbers by name, such as the parameter count.
        state: Whatever is needed to continue, inherit from or test this model. No method sees it.
    """

    value: float
    seconds: float = math.nan
    training: int | None = None
    measures: Mapping[str, float] = NO_MEASURES
    state: Any = None


class Score(NamedTuple):
    """How good an architecture is under the final pipeline. What is not known is NaN.

    Attributes:
        valid: Its mean validation result.
        test: Its mean test result.
        seconds: The time of one training.
    """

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

    lineage: frozenset[str] = frozenset()
    """The names or fingerprints of the benchmarks whose trainings it holds, or has learned.

    Benchmarks that share one of them are never each other's transfer source.
    """

    @abstractmethod
    def train(self, query: Query) -> Outcome:
        """Answer a query without touching test data. Equal queries get equal values.

        Args:
            query: The architecture, and how far to train it.

        Returns:
            The validation result, with its time and its measures.
        """

    @abstractmethod
    def score(self, architecture: Architecture, seed: int) -> Score:
        """Return the final results of an incumbent. It is called only after a run.

        Args:
            architecture: The incumbent, in its canonical form.
            seed: The seed of the training, for a benchmark that trains to find out.
        """

    def test_model(self, query: Query, outcome: Outcome) -> float:
        """Return the test result of the very model that a query trained, after its run.

        Args:
            query: The query that trained the model.
            outcome: What ``train`` returned for it.
        """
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
        """Return the worst value that can occur, or NaN. Hypervolumes are measured from it.

        Args:
            measure: The name of a measure. The default is the metric.
        """
        return math.nan

    def _true_front(self, objectives: Sequence[str]) -> tuple[tuple[float, ...], ...]:
        """Return the Pareto front, if it is known: mean validation values with the objectives."""
        return ()

    def noise(self, schedule: int) -> str:
        """Return a few words on what differs between two queries of one architecture.

        Args:
            schedule: The length of the schedule that is queried.
        """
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

        Args:
            measure: The measure's name.

        Returns:
            A function of an architecture, or ``None`` if the measure takes a training. It may have
            a method ``many``, which gives the same numbers for a list of architectures, faster.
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

    def obstacle(self, need: str) -> str:
        """Return why a method's need is not met, or ``""`` if there is no more to say than that.

        Args:
            need: One of the method's ``needs``.
        """
        return ""

    def require_device(self) -> None:  # noqa: B027 - optional, so not abstract
        """Raise ``InputError`` if this machine, which is about to train, lacks the device."""

    def seconds_of(self, evaluations: float, measured: float, schedule: int) -> float:
        """Return what work on the trainer costs on this benchmark's own clock."""
        return measured if self.timed else math.nan

    def __repr__(self) -> str:
        return f"<benchmark {self.name}>"


def _one_of(measurer: Measurer, name: str, architecture: Architecture) -> float:
    return measurer(architecture).get(name, math.nan)


def fingerprint_of(*parts: object) -> str:
    """Hash arrays and values that JSON can hold, alike on every machine.

    Args:
        *parts: NumPy arrays, and values that JSON can hold. Their order matters.

    Returns:
        Sixteen hexadecimal digits.
    """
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
