"""Several benchmarks side by side, by properties that do not depend on the metric's unit."""

from __future__ import annotations

import math
from collections.abc import Sequence

from naslib_core.study.describe import Description

_BUDGETS = (10, 100)
_HEADER = (
    *("Benchmark", "Architectures", "Choices", "Ops", "Depth"),
    *(f"Gap at {budget}" for budget in _BUDGETS),
    *("Local optima", "Ascents to best", "Repeat tau", "Early tau", "Test tau"),
)


def survey(descriptions: Sequence[Description]) -> str:
    """Return a Markdown table with a row for each. A dash stands for what is unknown."""
    rows = [_HEADER, *map(_cells, descriptions)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _cells(found: Description) -> tuple[str, ...]:
    shape, land = found.structure, found.landscape
    # Validation against the final result, by ascending fidelity; the last may be full length.
    early = list(found.agreements)
    final = early.pop() if early and early[-1].against == "test" else None
    return (
        found.name,
        _shown(shape.size, "," if (shape.size or 0) < 1e7 else ".1e"),
        _shown(shape.choices or None, "d"),
        _shown(len(shape.ops) or None, "d"),
        _shown(shape.depth.mean, ".1f"),
        *(_shown(_gap(found, budget), ".0%") for budget in _BUDGETS),
        _shown(land.optima / land.inspected if land else None, ".1%"),
        _shown(land.reached_best / land.climbs if land and land.reached_best is not None else None),
        _shown(found.noise.kendall_tau if found.noise else None, ".2f"),
        _shown(early[0].kendall_tau if early else None, ".2f"),
        _shown(final.kendall_tau if final else None, ".2f"),
    )


def _gap(found: Description, budget: int) -> float | None:
    """Return the share of the way from the median to the best that random search has left."""
    regrets = {point.evaluations: point.valid_regret for point in found.difficulty}
    way = abs(found.valid.best - found.valid.median) if found.valid else 0
    return regrets[budget] / way if way and budget in regrets else None


def _shown(value: float | None, form: str = ".0%") -> str:
    return "-" if value is None or math.isnan(value) else format(value, form)
