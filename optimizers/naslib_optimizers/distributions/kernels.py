"""Kernel densities over a space's choices, for TPE and BOHB."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

import naslib_core as nas
from naslib_core.typing import Floats

Slots: TypeAlias = NDArray[np.intp]

_TINY = 1e-30


class Grid:
    """Numbers all values of all choices in one row of slots. A point has one slot a choice."""

    def __init__(self, choices: Sequence[nas.Choice]) -> None:
        self.sizes = np.array([len(choice.values) for choice in choices], dtype=np.intp)
        self.ordered = np.array([choice.ordered for choice in choices])
        self.ends = np.cumsum(self.sizes) - 1
        self.starts = self.ends + 1 - self.sizes
        self.owner = np.repeat(np.arange(len(choices)), self.sizes)
        self.width = len(self.owner)
        self.nowhere = self.width + np.arange(len(choices))
        self.chance = max(float(np.prod(1 / self.sizes)), 1e-250)
        """Each point's chance under the uniform distribution, kept from underflowing."""
        slots = np.arange(self.width)
        self.squares = -0.5 * (slots[:, None] - slots) ** 2.0
        self.identity = np.eye(self.width)
        self.uniform = (self.owner[:, None] == self.owner) / self.sizes[self.owner, None]
        self.scales = np.flatnonzero(self.ordered[self.owner])

    def one_hot(self, points: Slots) -> Floats:
        """Return a row for each point, with ones in its slots."""
        rows = np.zeros((len(points), self.width))
        rows.put(points + np.arange(0, rows.size, self.width)[:, None], 1.0)
        return rows


class Kernel:
    """Spreads each observation over the values of each choice.

    An unordered choice keeps its value, or with chance ``spread`` draws one uniformly. An ordered
    one follows a bell whose ``deviation`` is counted in steps of its scale.
    """

    def __init__(self, grid: Grid, spread: Floats, deviation: Floats) -> None:
        self.grid = grid
        chance = spread[grid.owner, None]
        self.matrix: Floats = (1 - chance) * grid.identity + chance * grid.uniform
        """Row ``i`` is what an observation in slot ``i`` gives to the slots of its choice."""
        if len(rows := grid.scales):
            bells = np.exp(grid.squares[rows] / deviation[grid.owner[rows], None] ** 2)
            bells *= grid.uniform[rows]
            self.matrix[rows] = bells / bells.sum(axis=1, keepdims=True)

    @cached_property
    def _logs(self) -> Floats:
        # Zero between slots of different choices, so that a product with one-hot rows skips them.
        return np.where(self.grid.uniform > 0, np.log(self.matrix.T + _TINY), 0.0)

    @cached_property
    def _running(self) -> Floats:
        # All rows sum to one, so row i covers [i, i + 1) of the running total.
        return np.concatenate([self.matrix, self.grid.uniform[self.grid.starts]]).cumsum()

    def draw(self, centres: Slots, rng: np.random.Generator) -> Slots:
        """Draw a point around each centre. Around ``grid.nowhere`` all points are as likely."""
        grid = self.grid
        places = self._running.searchsorted(centres + rng.random(centres.shape), side="right")
        places -= centres * grid.width
        # Rounding in the running total may, very rarely, reach past a choice's slots.
        slots: Slots = np.minimum(np.maximum(places, grid.starts), grid.ends)
        return slots

    def at(self, points: Floats, centres: Floats) -> Floats:
        """Return what each centre gives to each point. Both are one-hot; a row is a point."""
        values: Floats = np.exp(points.dot(self._logs).dot(centres.T))
        return values


class Observed:
    """A growing list of architectures with their losses, as arrays."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.count = 0
        self.losses: Floats = np.empty(64)
        self.slots: Slots = np.empty((64, len(grid.sizes)), dtype=np.intp)
        self.one_hot: Floats = np.zeros((64, grid.width))

    def add(self, architecture: nas.Architecture, loss: float) -> int:
        """Add a row, and return its number."""
        row = self.count
        if row == len(self.losses):
            self.losses = np.concatenate([self.losses, np.zeros_like(self.losses)])
            self.slots = np.concatenate([self.slots, np.zeros_like(self.slots)])
            self.one_hot = np.concatenate([self.one_hot, np.zeros_like(self.one_hot)])
        self.losses[row] = loss
        self.slots[row] = slots = self.grid.starts + architecture
        self.one_hot[row].put(slots, 1.0)
        self.count += 1
        return row

    def ranking(self) -> Slots:
        """Return the rows from best to worst, ties in order of arrival."""
        return self.losses[: self.count].argsort(kind="stable")
