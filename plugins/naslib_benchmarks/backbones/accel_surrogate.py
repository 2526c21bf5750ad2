"""A surrogate of Accel-NASBench's whole space, fitted on its table when it is first opened."""

from __future__ import annotations

import contextlib
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from naslib_benchmarks.backbones.accel_nasbench import CARD, NAME, SAMPLE
from naslib_benchmarks.cached import open_table
from naslib_benchmarks.surrogate import Surrogate, fit_surrogate, save_surrogate
from naslib_benchmarks.surrogate.storage import read_as
from naslib_core import Outcome, Query, Table
from naslib_core.data import data_folder
from naslib_core.errors import InputError
from naslib_core.space import Architecture
from naslib_spaces.backbones.accel_nasbench import AccelNasBench

VERSION = "1"
"""Raise it when the fitting changes, so that cached models are fitted again."""

_SPACE = AccelNasBench()


class AccelSurrogate(Surrogate):
    """The surrogate, with each network's exact counts beside its predicted speeds."""

    measures = ("parameters", "multiply_adds")

    def train(self, query: Query) -> Outcome:
        outcome = super().train(query)
        both = ChainMap(_SPACE.counts(query.architecture), outcome.measures)  # type: ignore[arg-type]
        return outcome._replace(measures=both)

    def measurer(self) -> Callable[[Architecture], Mapping[str, float]]:
        return _SPACE.counts

    def worst(self, measure: str | None = None) -> float:
        """Return the smallest network's accuracy, or a cost of the largest."""
        if measure is None:
            return self.score((0,) * len(_SPACE.choices)).valid
        largest = tuple(len(choice.values) - 1 for choice in _SPACE.choices)
        length = self.final_fidelity
        return self.train(Query(largest, length, length, None)).measures[measure]


def _fitted(table: Table) -> Surrogate:
    table.card = replace(table.card, notes=tuple(n for n in table.card.notes if n != SAMPLE))
    speeds = [name for name in table.measures if name not in AccelSurrogate.measures]
    surrogate = fit_surrogate(table, version=VERSION, measures=speeds)
    notes = (
        "These models were fitted by naslib-core, and are not the official ones. The optimum is "
        "unknown, so there is no regret.",
        *surrogate.card.notes,
    )
    surrogate.card = replace(surrogate.card, summary=CARD.summary, notes=notes)
    return surrogate


def _cached(path: Path, table: Table) -> Surrogate | None:
    with contextlib.suppress(InputError):
        surrogate = read_as(AccelSurrogate, path)
        if (surrogate.version, surrogate.data_fingerprint) == (VERSION, table.fingerprint):
            return surrogate
    return None


def open_benchmark() -> Surrogate:
    """Open the cached surrogate. If there is none of this table, fit one first."""
    from filelock import FileLock

    table = open_table(NAME, "naslib data fetch accel-nasbench")
    path = data_folder() / "surrogates" / f"{NAME}-surrogate.npz"
    if surrogate := _cached(path, table):
        return surrogate
    with FileLock(data_folder() / "accel-nasbench.lock"):
        return _cached(path, table) or read_as(AccelSurrogate, save_surrogate(_fitted(table), path))
