"""A benchmark that answers from fitted models."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from naslib_benchmarks.surrogate.features import ChoiceFeatures
from naslib_benchmarks.surrogate.models import Ensemble
from naslib_core import (
    Benchmark,
    Card,
    Metric,
    Outcome,
    Query,
    Schedule,
    Score,
    Table,
    fingerprint_of,
)
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Space
from naslib_core.typing import Floats

Features = Callable[[Architecture], Floats]

MEASURE = "measure:"
"""What the target of a measure's model starts with, as in ``measure:latency``."""

_MOST_REMEMBERED = 100_000


@dataclass(frozen=True, kw_only=True)
class Validation:
    """How one of a surrogate's models did on architectures that it was not fitted on.

    Attributes:
        target: What the model predicts: ``valid``, ``test``, ``seconds`` or ``measure:NAME``.
        fidelity: The length of the schedule that it predicts.
        count: The number of those architectures.
        r_squared: The share of the variance of their mean results that it explains.
        kendall_tau: How alike the predictions and the mean results rank them.
        mean_absolute_error: Its mean error, in the target's unit.
    """

    target: str
    fidelity: int
    count: int
    r_squared: float
    kendall_tau: float
    mean_absolute_error: float

    def __str__(self) -> str:
        return (
            f"R² {self.r_squared:.3f}, Kendall's tau {self.kendall_tau:.3f} and mean absolute "
            f"error {self.mean_absolute_error:.3g} on {self.count:,} held-out architectures"
        )


class _Answer(NamedTuple):
    value: float
    seconds: float
    members: Floats
    salt: bytes
    measures: Mapping[str, float]


class _Predicted(Mapping[str, float]):
    """An architecture's measures, each predicted when it is first read: most methods never look."""

    def __init__(self, models: Mapping[str, Ensemble], row: Floats) -> None:
        self._models, self._row = models, row
        self._known: dict[str, float] = {}

    def __getitem__(self, name: str) -> float:
        if name not in self._known:
            self._known[name] = float(self._models[name](self._row))
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __repr__(self) -> str:
        return repr(dict(self))


class Surrogate(Benchmark):
    """A benchmark that predicts the results of any architecture. ``fit_surrogate`` makes one.

    A query adds noise to the prediction: as much as repeated trainings showed at that value or, if
    none were recorded, as much as the members of the ensemble disagree.

    Attributes:
        ensembles: A model for each target and schedule that is known. The targets are ``valid``,
            ``test``, ``seconds`` and ``measure:NAME``.
        validation: How each model did on held-out architectures.
        trained_on: The architectures that it was fitted on.
        data_fingerprint: Identifies the data that it was fitted on.
    """

    kind = "surrogate"

    def __init__(
        self,
        name: str,
        space: Space,
        features: Features,
        ensembles: Mapping[tuple[str, int], Ensemble],
        *,
        metric: Metric,
        card: Card,
        version: str,
        data_fingerprint: str,
        trained_on: NDArray[np.unsignedinteger[Any]] | None = None,
        validation: Sequence[Validation] = (),
        extremes: Sequence[float] = (math.nan, math.nan, math.nan),
    ) -> None:
        self.name = name
        self.space = space
        self.features = features
        self.ensembles = dict(sorted(ensembles.items()))
        self.metric = metric
        self.card = card
        self.version = version
        self.data_fingerprint = data_fingerprint
        self.lineage |= {data_fingerprint}
        self.trained_on = trained_on
        self.validation = tuple(validation)
        self.extremes = tuple(extremes)
        self.schedules = tuple(Schedule(n) for target, n in self.ensembles if target == "valid")
        self.timed = all(("seconds", s.length) in self.ensembles for s in self.schedules)
        self._costs = {
            target.removeprefix(MEASURE): ensemble
            for (target, _), ensemble in self.ensembles.items()
            if target.startswith(MEASURE)
        }
        self.measures = (*self.measures, *self._costs)
        self._known: dict[tuple[Architecture, int], _Answer] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_known": {}}

    def arrays(self) -> Iterator[tuple[str, NDArray[Any]]]:
        """Yield every array of every model, under ``target/schedule/part/field``."""
        for (target, length), ensemble in self.ensembles.items():
            for part, model in vars(ensemble).items():
                for field, array in vars(model).items() if model is not None else ():
                    yield f"{quote(target, safe='')}/{length}/{part}/{field}", array

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        about = [self.space.name, asdict(self.metric), self.version, self.data_fingerprint]
        return fingerprint_of(about, *[part for pair in self.arrays() for part in pair])

    def predict(
        self,
        architectures: Sequence[Architecture],
        *,
        target: str = "valid",
        fidelity: int | None = None,
    ) -> Floats:
        """Return the prediction for each architecture, without noise.

        Args:
            architectures: Architectures of the space.
            target: ``"valid"``, ``"test"``, ``"seconds"`` or ``"measure:NAME"``.
            fidelity: The length of the schedule. The default is the longest.
        """
        key = (target, fidelity or self.final_fidelity)
        if key not in self.ensembles:
            known = ", ".join(f"{name} at {length}" for name, length in self.ensembles)
            raise InputError(f"{self.name} has no model of {key[0]} at {key[1]}; it has {known}")
        rows = [self.features(self._canonical(architecture)) for architecture in architectures]
        return np.asarray(self.ensembles[key](np.array(rows)) if rows else [], dtype=np.float64)

    def _canonical(self, architecture: Architecture | str) -> Architecture:
        if isinstance(architecture, str):
            architecture = self.space.parse(architecture)
        if not self.space.is_valid(architecture):
            raise InputError(f"{quoted(architecture)} is no architecture of {self.space.name!r}")
        return self.space.canonical(architecture)

    def validate(self, table: Table) -> tuple[Validation, ...]:
        """Return how well each model predicts a table's mean results.

        Args:
            table: A table of the same space and metric. Architectures that the surrogate was fitted
                on are left out.
        """
        from scipy.stats import kendalltau

        if (table.space.name, table.metric) != (self.space.name, self.metric):
            raise InputError(f"{table.name} has another space or metric than {self.name}")
        seen = set(self._fitted_architectures())
        fresh = {row: a for row, a in enumerate(table.space.architectures()) if a not in seen}
        rows = np.array([self.features(architecture) for architecture in fresh.values()])
        found = []
        for (target, length), truth in targets_of(table).items():
            truth = truth[list(fresh)]
            known = np.isfinite(truth)
            if (target, length) in self.ensembles and known.sum() > 1:
                truth, predicted = truth[known], self.ensembles[target, length](rows[known])
                errors = predicted - truth
                varies = np.ptp(truth) > 0
                found.append(
                    Validation(
                        target=target,
                        fidelity=length,
                        count=len(truth),
                        r_squared=float(1 - np.mean(errors**2) / truth.var())
                        if varies
                        else math.nan,
                        kendall_tau=float(kendalltau(predicted, truth).statistic),
                        mean_absolute_error=float(np.abs(errors).mean()),
                    )
                )
        return tuple(found)

    def _answer(self, architecture: Architecture, length: int) -> _Answer:
        known = self._known.get((architecture, length))
        if known is None:
            row = self.features(architecture)
            ensemble = self.ensembles["valid", length]
            members = ensemble.members(row)
            value = float(ensemble.value(members))
            seconds = float(self.ensembles["seconds", length](row)) if self.timed else math.nan
            salt = np.array([*architecture, length], dtype="<i8").tobytes()
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            measures = _Predicted(self._costs, row) if self._costs else {}
            known = _Answer(value, seconds, members, salt, measures)
            self._known[architecture, length] = known
        return known

    def train(self, query: Query) -> Outcome:
        value, seconds, members, salt, measures = self._answer(query.architecture, query.schedule)
        if query.draw is not None:
            digest = hashlib.blake2b(salt + int(query.draw).to_bytes(4), digest_size=6).digest()
            uniform = (int.from_bytes(digest) + 0.5) / 2**48
            value = self.ensembles["valid", query.schedule].observed(members, value, uniform)
        seconds = seconds * (query.fidelity - query.start) / query.schedule
        return Outcome(value, seconds, query.draw, measures)

    def score(self, architecture: Architecture | str, seed: int = 0) -> Score:
        architecture = self._canonical(architecture)
        valid, seconds, *_ = self._answer(architecture, self.final_fidelity)
        tested = self.ensembles.get(("test", self.final_fidelity))
        test = math.nan if tested is None else float(tested(self.features(architecture)))
        return Score(valid, test, seconds)

    @property
    def best(self) -> Score:
        return Score(*self.extremes[:2])

    def worst(self, measure: str | None = None) -> float:
        if measure is None:
            return self.extremes[2]
        if measure not in self._costs:
            return math.nan
        return float(self._costs[measure](self._fitted_rows).max())

    @cached_property
    def _fitted_rows(self) -> Floats:
        return np.array([self.features(each) for each in self._fitted_architectures()])

    def _fitted_architectures(self) -> Iterator[Architecture]:
        """Unpack ``trained_on``, whose rows hold each index plus one, and then zeros."""
        for row in () if self.trained_on is None else self.trained_on:
            yield tuple(value - 1 for value in row.tolist() if value)

    def recorded(self, measure: str) -> Callable[[Architecture], float] | None:
        if measure not in self._costs:
            return super().recorded(measure)
        return _Cost(self._costs[measure], self.features)

    def noise(self, schedule: int) -> str:
        if self.ensembles["valid", schedule].noise is not None:
            return "the departure of a recorded training whose mean was near the predicted value"
        row = self.features(self.space.sample(np.random.default_rng(0)))
        if len(self.ensembles["valid", schedule].members(row)) == 1:
            return "none: there is one member, and no repeated trainings were recorded"
        return "a normal draw, as wide as the disagreement between the ensemble's members"


@dataclass(frozen=True)
class _Cost:
    """Predicts one measure. It is a model of trees, which gives the same value in any batch."""

    model: Ensemble
    features: Features

    def __call__(self, architecture: Architecture) -> float:
        return float(self.model(self.features(architecture)))

    def many(self, architectures: Sequence[Architecture]) -> Floats:
        if isinstance(self.features, ChoiceFeatures):
            return np.asarray(self.model(self.features.many(architectures)))
        return np.asarray(self.model(np.array(list(map(self.features, architectures)))))


def targets_of(table: Table) -> dict[tuple[str, int], Floats]:
    """Return the means that a surrogate of the table learns, by target and schedule."""
    targets: dict[tuple[str, int], Floats] = {}
    for length, recording in reversed(table.recordings.items()):
        targets["valid", length] = recording.mean_valid
        if recording is table.final:
            targets["test", length] = recording.mean_test
        targets["seconds", length] = recording.mean_seconds
    for name, column in table.columns.items():
        targets[MEASURE + name, table.final_fidelity] = column
    return {key: means for key, means in targets.items() if np.isfinite(means).any()}
