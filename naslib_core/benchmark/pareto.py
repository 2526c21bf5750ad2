"""Which points no other beats."""

from __future__ import annotations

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
