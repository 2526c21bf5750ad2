"""Which points no other beats."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from naslib_core.typing import Floats


def undominated(points: Floats) -> list[int]:
    """Return the rows on the Pareto front, in lexicographic order. All columns are minimised.

    Of equal rows the first stands for all, and one with a missing value is left out.
    """
    known = np.flatnonzero(np.isfinite(points).all(axis=1))
    left = known[np.lexsort(points[known].T[::-1])]
    kept = []
    while len(left):  # in this order, nothing that is left can beat the first
        kept.append(int(left[0]))
        left = left[(points[left] < points[left[0]]).any(axis=1)]
    return kept


def true_front(
    values: Floats, costs: Sequence[Floats], *, maximize: bool
) -> tuple[tuple[float, ...], ...]:
    """Return the points on the Pareto front, each a value of the metric followed by its costs."""
    points = np.column_stack([values, *costs])
    signs = np.array([-1.0 if maximize else 1.0, *[1.0] * len(costs)])
    return tuple(map(tuple, points[undominated(points * signs)].tolist()))
