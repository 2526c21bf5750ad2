"""Where a method's zero-cost scores come from: a side table's records, or else the trainer."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from naslib_core.benchmark.base import Benchmark
from naslib_core.benchmark.side_table import SideTable, hint
from naslib_core.benchmark.trainer import Meter
from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.space import Architecture
from naslib_core.space.rows import RowSpace
from naslib_core.typing import Floats

NEED = "zero-cost:"
"""Starts the need of a method that reads a score, as in ``zero-cost:synflow``."""

_OF_ANY_TRAINER = ("snip", "grad-norm")
_OF_VECTORS = ("synflow", "naswot", "jacov")


def scores_in(needs: Iterable[str]) -> list[str]:
    """Return the scores that these needs name."""
    return sorted(need.removeprefix(NEED) for need in needs if need.startswith(NEED))


@dataclass(frozen=True)
class RecordedScore:
    """One score of every row, and its price in evaluations. Nothing leads back to the table."""

    space: RowSpace
    column: Floats
    price: float

    def read(self, architecture: Architecture, meter: Meter) -> float:
        """Charge for a score, and return it."""
        value: float = self.column.item(self.space.row(architecture))
        meter.book(self.price, 0.0)
        return value


def recorded_scores(
    benchmark: Benchmark, sides: Collection[SideTable], schedule: int
) -> dict[str, RecordedScore]:
    """Return the scores that side tables record, for a search on the schedule of that length."""
    found = {}
    for side in sides:
        assert isinstance(benchmark.space, RowSpace)
        for name, aligned in side._aligned(side.scores, benchmark.space.rows).items():
            column = np.where(np.isfinite(aligned), aligned, -math.inf)
            column.flags.writeable = False
            found[name] = RecordedScore(benchmark.space, column, side.score_epochs / schedule)
    return found


def why_not(benchmark: Benchmark, schedule: int, name: str) -> str | None:
    """Say why a benchmark neither records a score nor can compute it, or return ``None``."""
    known = [score for side in benchmark.side_tables for score in side.scores]
    if name in known:
        return None
    try:
        factory = benchmark.trainer_factory(schedule)
    except InputError as error:
        reason = f"computing it needs its training pipeline ({str(error).rstrip('.')})"
    else:
        offers = () if factory is None else factory(Meter(), 0).offers
        if factory is not None:
            known += [*scores_in(offers), *_OF_ANY_TRAINER, *_OF_VECTORS * ("vectors" in offers)]
        if name in known:
            return None
        if factory is None:
            reason = "it has no trainer to compute it"
        elif name in _OF_VECTORS:
            reason = "computing it needs examples that are vectors of numbers, not tokens"
        else:
            reason = "its trainer cannot compute it"
    return (
        f"{benchmark.name} does not record {quoted(name)}, and {reason}{did_you_mean(name, known)} "
        f"Its scores: {', '.join(sorted(set(known))) or 'none'}{hint(benchmark)}"
    )
