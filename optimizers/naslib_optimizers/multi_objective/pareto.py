"""Pareto dominance among points. A row is a point, and all columns are minimised."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from naslib_core.typing import Floats


def undominated(points: Floats) -> list[int]:
    """Return the rows that no other beats, and of equal ones the first."""
    no_worse = _no_worse(points)
    beaten = no_worse & (~no_worse.T | np.tri(len(points), k=-1, dtype=bool).T)
    return list(np.flatnonzero(~beaten.any(axis=0)).tolist())


def front_numbers(points: Floats) -> NDArray[np.intp]:
    """Return 0 for the points that none dominates, 1 for those that only they do, and so on."""
    no_worse = _no_worse(points)
    dominates = no_worse & ~no_worse.T
    dominators = dominates.sum(axis=0)
    numbers = np.zeros(len(points), dtype=np.intp)
    left = np.ones(len(points), dtype=bool)
    while left.any():
        front = left & (dominators == 0)
        dominators -= dominates[front].sum(axis=0)
        left &= ~front
        numbers += left
    return numbers


def _no_worse(points: Floats) -> NDArray[np.bool_]:
    return np.asarray((points[:, None] <= points).all(axis=2))
