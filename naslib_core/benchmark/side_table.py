"""Further columns for a table, from another origin: costs on devices, and zero-cost scores."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from naslib_core.benchmark.base import Card, fingerprint_of
from naslib_core.errors import InputError, MissingDataError
from naslib_core.space import Architecture
from naslib_core.space.rows import Packed, pack, sort_keys
from naslib_core.typing import Floats

if TYPE_CHECKING:
    from naslib_core.benchmark.base import Benchmark


@dataclass(frozen=True, kw_only=True)
class SideRecord:
    """What a study keeps about a side table that it uses."""

    name: str
    fingerprint: str
    card: Card
    scores: tuple[str, ...] = ()


class SideTable:
    """Measures and zero-cost scores by architecture, which ``Table.join`` adds to a table.

    It has a fingerprint of its own and leaves the table's as it was. So a study that does not use
    it is the same with it and without it.

    Args:
        name: The data source that installs it, as in ``naslib data fetch NAME``.
        architectures: Canonical architectures in any order, which the columns follow.
        measures: Costs in seconds, joules or plain counts. NaN is a missing one.
        scores: Zero-cost scores, of which higher is better. NaN is a failed one.
        score_epochs: What a run pays for reading one score, in epochs of an average training.
        card: Its origin, its licence and its caveats, for the report.

    Examples:
        >>> table = nas.get_benchmark("minibench/mnist1d")
        >>> cells = list(table.space.architectures())
        >>> seconds = np.full(len(cells), 0.002)  # in place of real timings
        >>> table.join(nas.SideTable("my-phone", cells, measures={"latency/phone": seconds}))
        >>> "latency/phone" in table.measures
        True
    """

    def __init__(
        self,
        name: str,
        architectures: Sequence[Architecture] | NDArray[np.integer[Any]],
        *,
        measures: Mapping[str, Floats] | None = None,
        scores: Mapping[str, Floats] | None = None,
        score_epochs: float = 0.0,
        card: Card | None = None,
    ) -> None:
        columns = [*(measures or {}).values(), *(scores or {}).values()]
        if not len(architectures) or {len(column) for column in columns} != {len(architectures)}:
            raise InputError(
                f"side table {name!r} needs measures or scores, each with a value for every one "
                f"of its {len(architectures)} architectures"
            )
        if scores and not 0 < score_epochs < np.inf:
            raise InputError(f"side table {name!r} must say in score_epochs what a score costs")
        rows = pack(architectures)
        keys, order = np.unique(sort_keys(rows), return_index=True)
        if len(keys) < len(rows):
            raise InputError(f"side table {name!r} has an architecture twice")
        self.name, self.card, self.score_epochs = name, card or Card(), float(score_epochs)
        self._rows: Packed = rows[order]
        self.measures, self.scores = (
            {key: np.asarray(column, dtype=np.float64)[order] for key, column in part.items()}
            for part in (measures or {}, scores or {})
        )

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever a value, or the price of a score, does."""
        columns = [*sorted(self.measures.items()), *sorted(self.scores.items())]
        parts = [part for column in columns for part in column]
        return fingerprint_of(self._rows, f"{self.score_epochs:.6g}", *parts)

    def _aligned(self, columns: Mapping[str, Floats], rows: Packed) -> dict[str, Floats]:
        """Return copies of the columns that follow a table's rows, with NaN for what they lack."""
        kind = np.promote_types(rows.dtype, self._rows.dtype)
        own, wanted = sort_keys(self._rows.astype(kind)), sort_keys(rows.astype(kind))
        at = np.minimum(own.searchsorted(wanted), len(own) - 1)
        found = own[at] == wanted
        if self.scores and not found.all():
            raise InputError(
                f"side table {self.name!r} lacks the scores of {(~found).sum():,} architectures"
            )
        return {name: np.where(found, column[at], np.nan) for name, column in columns.items()}


def records(sides: Collection[SideTable]) -> tuple[SideRecord, ...]:
    """Return what a study keeps about side tables."""
    return tuple(
        SideRecord(name=s.name, fingerprint=s.fingerprint, card=s.card, scores=tuple(s.scores))
        for s in sides
    )


def holding(
    benchmark: Benchmark, measures: Collection[str], scores: Collection[str]
) -> tuple[SideTable, ...]:
    """Return the side tables that hold any of these measures or scores."""
    return tuple(
        side
        for side in benchmark.side_tables
        if side.measures.keys() & set(measures) or side.scores.keys() & set(scores)
    )


def matching(benchmark: Benchmark, wanted: Collection[SideRecord]) -> tuple[SideTable, ...]:
    """Return the side tables that a study used, or say which one is missing here."""
    here = {(side.name, side.fingerprint): side for side in benchmark.side_tables}
    for record in wanted:
        if (record.name, record.fingerprint) not in here:
            raise MissingDataError(
                f"{benchmark.name} lacks the side table {record.name} with the fingerprint "
                f"{record.fingerprint}. Run: naslib data fetch {record.name}"
            )
    return tuple(here[record.name, record.fingerprint] for record in wanted)


def hint(benchmark: Benchmark) -> str:
    """Return a sentence that names the side tables which are not installed, if there are any."""
    absent = " ".join(benchmark.absent_side_tables)
    return f". For more, run: naslib data fetch {absent}" if absent else ""
