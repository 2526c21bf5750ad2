"""All that a method gets to see of a benchmark."""

from __future__ import annotations

import contextlib
import math
import numbers
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from naslib_core.benchmark.base import Measurer
from naslib_core.benchmark.metric import Metric
from naslib_core.benchmark.trainer import Meter, Trainer
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Space

if TYPE_CHECKING:
    import numpy as np

    from naslib_core.benchmark.transfer import Source
    from naslib_core.benchmark.zero_cost import RecordedScore

AXES = ("evaluations", "train_seconds", "elapsed_seconds")


@dataclass(frozen=True, kw_only=True)
class Budget:
    """What a run may spend. Give exactly one of the three costs.

    Args:
        evaluations: Full trainings of the schedule that the search uses. A training of half the
            length counts half.
        train_seconds: Seconds of training on the benchmark's own clock, summed over all workers.
        elapsed_seconds: Seconds on that clock from the start of the run, with workers in parallel.

    Examples:
        >>> print(nas.Budget(train_seconds=12_000))
        12,000 train seconds
    """

    evaluations: float | None = None
    train_seconds: float | None = None
    elapsed_seconds: float | None = None

    def __post_init__(self) -> None:
        given = [axis for axis in AXES if getattr(self, axis) is not None]
        if len(given) != 1:
            raise InputError(
                f"a budget needs exactly one of {', '.join(AXES)}, "
                f"but got {' and '.join(given) or 'none'}"
            )
        limit: object = getattr(self, given[0])
        number = isinstance(limit, numbers.Real) and not isinstance(limit, bool)
        if not (number and 0 < getattr(self, given[0]) <= 1e15):
            raise InputError(
                f"{given[0]}={limit!r} is no budget; give a number above 0 (and at most 1e15)"
            )
        object.__setattr__(self, given[0], float(getattr(self, given[0])))

    @property
    def axis(self) -> str:
        """The name of the cost that the budget limits."""
        return next(axis for axis in AXES if getattr(self, axis) is not None)

    @property
    def limit(self) -> float:
        """How much of that cost a run may spend."""
        return float(getattr(self, self.axis))

    def __str__(self) -> str:
        unit = self.axis.replace("_", " ")
        return f"{self.limit:,.12g} {unit.removesuffix('s') if self.limit == 1 else unit}"


class Usage:
    """What a run's method used beside its budget, for the report, and what it has to clean up."""

    def __init__(self) -> None:
        self.measures: set[str] = set()
        self.opened_benchmark = self.read_sources = False
        self.source_evaluations, self.source_seconds = 0, 0.0
        self.teardowns: list[Callable[[], None]] = []

    def watch(self) -> None:
        """From now on, take a benchmark that this thread opens for the method's doing."""
        _watched.set(self)


_watched: ContextVar[Usage | None] = ContextVar("watched", default=None)


def note_opening() -> None:
    """Record that a benchmark, and so its test values, came within reach of the running method."""
    if (usage := _watched.get()) is not None:
        usage.opened_benchmark = True


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """Run code that is not the method's."""
    token = _watched.set(None)
    try:
        yield
    finally:
        _watched.reset(token)


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """A benchmark as a method sees it. No reference leads from here to a table or a test value.

    Attributes:
        space: The architectures that the method may propose.
        metric: What the values of observations mean.
        budget: What the run may spend.
        rng: The run's source of random numbers.
        fidelities: The fidelities that a trial may ask for, ascending. A trial at the last one
            costs one evaluation.
        resumable: Whether those are points of one training, so that resuming pays only the
            difference.
        final_fidelity: The final pipeline's fidelity, open to trials of phase ``validation``.
        objectives: Measures to minimise beside the loss. Each observation has them.
        limits: The highest value allowed of each measure that the study limits.
        open_limits: The limited measures that ``space`` does not keep to, since only a trial shows
            them. A trial that is over such a limit comes back as failed, with its measures.
        live: Whether trials really train, and so can start from a supernet's weights.
        workers: How many trials may be pending at once.
        evaluation_cost: What an average evaluation takes from the budget, in its unit. It is NaN if
            that is not known.
    """

    space: Space
    metric: Metric
    budget: Budget
    rng: np.random.Generator

    fidelities: tuple[int, ...]
    resumable: bool
    final_fidelity: int
    objectives: tuple[str, ...] = ()
    limits: Mapping[str, float] = field(default_factory=dict)
    open_limits: tuple[str, ...] = ()
    live: bool = False
    workers: int = 1
    evaluation_cost: float = 1.0

    _meter: Meter = field(default_factory=Meter, repr=False)
    _usage: Usage = field(default_factory=Usage, repr=False)
    _measurer: Measurer | None = field(default=None, repr=False)
    _trainer: Callable[[], Trainer] | None = field(default=None, repr=False)
    _scores: Mapping[str, RecordedScore | None] = field(default_factory=dict, repr=False)
    _sources: tuple[Source, ...] = field(default=(), repr=False)
    _spent_before: float = field(default=0.0, repr=False)

    @property
    def spent(self) -> float:
        """How much of ``budget`` finished trials and steps have used."""
        return self._meter.spent - self._spent_before

    @property
    def unbilled(self) -> float:
        """What the trainer's work since the last trial or step will take from ``budget``."""
        if math.isnan(self.evaluation_cost):
            return self._meter.seconds
        # The trainer is one worker, however many share the trials.
        alone = self.workers if self.budget.elapsed_seconds else 1
        return self._meter.evaluations * self.evaluation_cost * alone

    @property
    def trainer(self) -> Trainer | None:
        """The metered trainer, for a method that has ``"trainer"`` among its ``needs``."""
        return None if self._trainer is None else self._trainer()

    @property
    def sources(self) -> tuple[Source, ...]:
        """Validation results on other benchmarks, if the study has ``sources``.

        Every method gets the same for a seed. They take nothing from the budget.
        """
        self._usage.read_sources |= bool(self._sources)
        return self._sources

    def zero_cost(self, name: str, architecture: Architecture) -> float:
        """Return a zero-cost score: recorded if the benchmark has it, and computed otherwise.

        Every call is charged to the budget, with the method's next trial or step.

        Args:
            name: A score such as ``"synflow"``, for which the method has declared the need
                ``"zero-cost:synflow"``.
            architecture: An architecture of the space.

        Returns:
            The score, of which higher is better. An undefined one is ``-inf``.
        """
        if name not in self._scores:
            raise InputError(
                f"a method that reads the score {quoted(name)} must declare it, as in "
                f"needs = ({quoted(f'zero-cost:{name}')},)"
            )
        if (recorded := self._scores[name]) is not None:
            return recorded.read(architecture, self._meter)
        trainer: Any = self.trainer
        return float(trainer.proxy(name, architecture))

    def measures(self, architecture: Architecture) -> Mapping[str, float]:
        """Return what is known without training, such as ``parameters``. It costs nothing.

        Recorded costs that the study limits are among them, as are objectives from a side table.
        The report says which measures a method looked up.

        Args:
            architecture: An architecture of the space.
        """
        known = {} if self._measurer is None else self._measurer(architecture)
        found = {name: float(value) for name, value in known.items()}
        self._usage.measures.update(found)
        return found

    def child(self, share: float) -> Problem:
        """Return the problem for an inner method, with its own random stream.

        Args:
            share: The part of this problem's budget that it gets, above 0 and at most 1. Its
                ``spent`` counts from now.
        """
        if not 0 < share <= 1:
            raise InputError(f"share={share!r} must be above 0 and at most 1")
        return replace(
            self,
            budget=Budget(**{self.budget.axis: self.budget.limit * share}),
            rng=self.rng.spawn(1)[0],
            _spent_before=self._meter.spent,
        )
