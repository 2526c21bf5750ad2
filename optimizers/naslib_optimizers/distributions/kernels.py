"""Kernel densities over a space's choices, for TPE and BOHB."""

from __future__ import annotations

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import naslib_core as nas
from naslib_core.space import conditions_of, encodings
from naslib_core.typing import Floats

Slots: TypeAlias = NDArray[np.intp]

Points: TypeAlias = NDArray[Any]
"""What ``Grid.encode`` returns, and the grid's kernel takes."""

TINY = 1e-30
_MOST_TABLED = 400


class Grid:
    """Numbers all values of all choices in one row of slots. A point has one slot a choice.

    An inactive choice has its slot of ``nowhere``. The grid is ``tabled`` if the space is small and
    plain enough for ``Kernel``, which is the faster there. Any other takes a ``WideKernel``.
    """

    def __init__(self, space: nas.Space) -> None:
        choices = space.choices
        self.sizes = np.array([len(choice.values) for choice in choices], dtype=np.intp)
        self.ordered = np.array([choice.ordered for choice in choices])
        self.ranges = {j: c.range for j, c in enumerate(choices) if c.range is not None}
        self.ends = np.cumsum(self.sizes) - 1
        self.starts = self.ends + 1 - self.sizes
        self.width = int(self.sizes.sum())
        self.nowhere = self.width + np.arange(len(choices))
        self._active = encodings.Active(space) if any(conditions_of(space)) else None
        self.tabled = self.width <= _MOST_TABLED and not self.ranges and self._active is None
        self.chance = max(float(np.prod(1 / self.sizes)), 1e-250) if self.tabled else 1.0
        """The uniform distribution's value at each point, in the kernel's unit."""
        if self.tabled:
            self._one_hot = encodings.OneHot(space, most_values=_MOST_TABLED)
            self.owner = self._one_hot.positions
            slots = np.arange(self.width)
            self.squares = -0.5 * (slots[:, None] - slots) ** 2.0
            self.identity = np.eye(self.width)
            self.uniform = (self.owner[:, None] == self.owner) / self.sizes[self.owner, None]
            self.scales = np.flatnonzero(self.ordered[self.owner])

    def masked(self, slots: Slots) -> Slots:
        """Move the inactive choices of points to ``nowhere``."""
        if self._active is None:
            return slots
        return np.where(self._active((slots - self.starts).tolist()), slots, self.nowhere)

    def encode(self, slots: Slots) -> Points:
        """Return a row for each point: on a tabled grid with ones in its slots, else the slots."""
        vectors: Any = slots - self.starts
        return self._one_hot(vectors) if self.tabled else slots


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
        return np.where(self.grid.uniform > 0, np.log(self.matrix.T + TINY), 0.0)

    @cached_property
    def _running(self) -> Floats:
        # All rows sum to one, so row i covers [i, i + 1) of the running total.
        return np.concatenate([self.matrix, self.grid.uniform[self.grid.starts]]).cumsum()

    def draw(self, centres: Slots, picks: Slots, rng: np.random.Generator) -> Slots:
        """Draw a point for each row of ``picks``, which names a centre, or one for each choice.

        Around the centre after the last, all points are as likely.
        """
        grid = self.grid
        centres = np.concatenate([centres, grid.nowhere[None]])
        if picks.shape[1] == 1:
            centres = centres.take(picks[:, 0], axis=0)
        else:
            centres = centres[picks, np.arange(len(grid.sizes))]
        places = self._running.searchsorted(centres + rng.random(centres.shape), side="right")
        places -= centres * grid.width
        # Rounding in the running total may, very rarely, reach past a choice's slots.
        slots: Slots = np.minimum(np.maximum(places, grid.starts), grid.ends)
        return slots

    def at(self, points: Floats, centres: Floats) -> Floats:
        """Return what each centre gives to each point. Both are one-hot; a row is a point."""
        values: Floats = np.exp(points.dot(self._logs).dot(centres.T))
        return values

    def marginals(self, points: Floats, centres: Floats, weights: Floats, prior: float) -> Floats:
        """Return at each point the product of the choices' own mixtures."""
        mixtures = weights @ centres @ self.matrix + prior / self.grid.sizes[self.grid.owner]
        values: Floats = np.exp(np.maximum(points @ np.log(mixtures), -600.0))
        return values


class Observed:
    """A growing list of architectures with their losses, as arrays."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.count = 0
        self.losses: Floats = np.empty(64)
        self.slots: Slots = np.empty((64, len(grid.sizes)), dtype=np.intp)
        self.points: Points = np.zeros((64, grid.width)) if grid.tabled else self.slots

    def add(self, architecture: nas.Architecture, loss: float) -> int:
        """Add a row, and return its number."""
        row = self.count
        if row == len(self.losses):
            self.losses = np.concatenate([self.losses, np.zeros_like(self.losses)])
            self.slots = np.concatenate([self.slots, np.zeros_like(self.slots)])
            self.points = np.concatenate([self.points, np.zeros_like(self.points)])
        self.losses[row] = loss
        slots = self.grid.starts + architecture
        if self.grid.tabled:
            self.slots[row] = slots
            self.points[row].put(slots, 1.0)
        else:
            self.slots[row] = self.points[row] = self.grid.masked(slots[None])[0]
        self.count += 1
        return row

    def ranking(self) -> Slots:
        """Return the rows from best to worst, ties in order of arrival."""
        return self.losses[: self.count].argsort(kind="stable")
