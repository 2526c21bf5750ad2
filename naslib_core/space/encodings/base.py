"""What all encodings share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from naslib_core.space.base import Architecture, Space

Matrix: TypeAlias = NDArray[np.float64]
Hashes: TypeAlias = NDArray[np.uint64]
Occurrences: TypeAlias = tuple[NDArray[np.intp], Hashes]

Encoding: TypeAlias = Callable[[Sequence[Architecture]], Matrix]
"""Turns a batch of architectures into a matrix with one row each."""


def specimens(space: Space, count: int = 200) -> list[Architecture]:
    """Return a fixed sample, from which to read what a space does not declare."""
    rng = np.random.default_rng(0)
    return [space.sample(rng) for _ in range(count)]


def mixed(values: Hashes) -> Hashes:
    """Scramble each number (SplitMix64), so that sums of results can stand for multisets."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def counted(rows: NDArray[np.intp], hashes: Hashes, height: int) -> Matrix:
    """Return how often each row has each hash, with the columns in the order of the hashes."""
    distinct, columns = np.unique(hashes, return_inverse=True)
    counts = np.zeros((height, len(distinct)))
    np.add.at(counts, (rows, columns), 1.0)
    return counts
