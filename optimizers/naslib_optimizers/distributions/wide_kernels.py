"""Kernels that are computed where they are needed, for ranges, conditions and long lists."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from naslib_core.space import Range
from naslib_core.typing import Floats
from naslib_optimizers.distributions.kernels import TINY, Grid, Kernel, Slots

_LARGEST_LOG = 300.0
_NARROWEST_SHARE = 0.01


class WideKernel:
    """``Kernel`` without its tables. Its values are multiples of the uniform distribution's.

    A range has a bell on its own scale, cut off at the bounds. With ``by_gaps`` that bell is as
    wide as the larger gap to the neighbouring centres, as in Optuna. A centre in which a choice is
    inactive says nothing about it, and neither does a point.
    """

    def __init__(
        self, grid: Grid, spread: Floats, deviation: Floats, *, by_gaps: bool = False
    ) -> None:
        self.grid, self._spread, self._deviation, self._by_gaps = grid, spread, deviation, by_gaps
        # One bell, from size - 1 steps below its centre to as many above, serves every centre.
        self._bells = {
            j: np.exp(-0.5 * (np.arange(1 - size, size) / deviation[j]) ** 2)
            for j, size in enumerate(grid.sizes.tolist())
            if grid.ordered[j] and j not in grid.ranges
        }
        self._running = {j: np.append(0.0, bell.cumsum()) for j, bell in self._bells.items()}

    def _column(self, slots: Slots, j: int) -> tuple[Slots, Slots]:
        """Return the rows in which a choice is active, and its indices in them."""
        rows = np.flatnonzero(slots[:, j] < self.grid.width)
        return rows, slots[rows, j] - self.grid.starts[j]

    def _range_bells(self, j: int, centres: Slots) -> tuple[Floats, Floats, Floats, Floats]:
        """Return each bell's mean and deviation, and its mass below the scale and on it."""
        from scipy.special import ndtr

        means = self.grid.ranges[j].to_scale(centres)
        if self._by_gaps:
            deviations = _gaps(means)
        else:
            deviations = np.full(len(means), self._deviation[j] / self.grid.sizes[j])
        below = ndtr(-means / deviations)
        return means, deviations, below, ndtr((1 - means) / deviations) - below

    def _factors(self, points: Slots, centres: Slots) -> Iterator[Floats]:
        """Yield for each choice what each centre gives to each point."""
        for j, size in enumerate(self.grid.sizes.tolist()):
            (rows, here), (columns, there) = self._column(points, j), self._column(centres, j)
            if j in self.grid.ranges:
                means, deviations, _, mass = self._range_bells(j, there)
                values = _cell_densities(self.grid.ranges[j], here, means, deviations) / mass
            elif j in self._bells:
                first, running = size - 1 - there, self._running[j]
                mass = running[first + size] - running[first]
                values = size * self._bells[j][here[:, None] + first] / mass
            else:
                values = size * (1 - self._spread[j]) * (here[:, None] == there) + self._spread[j]
            factor = np.ones((len(points), len(centres)))
            factor[rows[:, None], columns] = values + (
                TINY if j in self.grid.ranges else size * TINY
            )
            yield factor

    def at(self, points: Slots, centres: Slots) -> Floats:
        """Return what each centre gives to each point. A row is a point."""
        return _product(self._factors(points, centres))

    def marginals(self, points: Slots, centres: Slots, weights: Floats, prior: float) -> Floats:
        """Return at each point the product of the choices' own mixtures."""
        mixtures = (factor @ weights + prior for factor in self._factors(points, centres))
        return np.maximum(_product(mixtures), np.exp(-_LARGEST_LOG))

    def draw(self, centres: Slots, picks: Slots, rng: np.random.Generator) -> Slots:
        """Draw as ``Kernel.draw`` does, from the same random numbers."""
        from scipy.special import ndtri

        grid = self.grid
        uniform = rng.random((len(picks), len(grid.sizes)))
        picks, drawn = np.broadcast_to(picks, uniform.shape), np.empty(uniform.shape, dtype=np.intp)
        for j, size in enumerate(grid.sizes.tolist()):
            active, indices = self._column(centres, j)
            rows = np.flatnonzero(np.isin(picks[:, j], active))
            picked, chance = active.searchsorted(picks[rows, j]), uniform[rows, j]
            if j in grid.ranges:
                mean, deviation, below, mass = (x[picked] for x in self._range_bells(j, indices))
                uniform[rows, j] = mean + deviation * ndtri(below + chance * mass)
                drawn[:, j] = grid.ranges[j].from_scale(uniform[:, j])
                continue
            drawn[:, j] = uniform[:, j] * size
            if j in self._bells:
                first, running = size - 1 - indices[picked], self._running[j]
                total = running[first] + chance * (running[first + size] - running[first])
                drawn[rows, j] = running.searchsorted(total, side="right") - 1 - first
            else:
                each, kept = self._spread[j] / size, 1 - self._spread[j]
                drawn[rows, j] = np.clip(indices[picked], (chance - kept) // each, chance // each)
        slots: Slots = grid.starts + np.clip(drawn, 0, grid.sizes - 1)
        return slots


def kernel_on(
    grid: Grid, spread: Floats, deviation: Floats, *, by_gaps: bool = False
) -> Kernel | WideKernel:
    """Return the kernel of these bandwidths that takes the grid's points."""
    if grid.tabled:
        return Kernel(grid, spread, deviation)
    return WideKernel(grid, spread, deviation, by_gaps=by_gaps)


def _product(factors: Iterator[Floats]) -> Floats:
    return np.asarray(np.exp(np.minimum(sum(map(np.log, factors)), _LARGEST_LOG)))


def _gaps(means: Floats) -> Floats:
    """Return the larger gap to each mean's neighbours. The bounds count only for a lone one."""
    order = means.argsort(kind="stable")
    gaps = np.diff(means[order], prepend=0.0, append=1.0)
    if len(means) > 1:
        gaps[[0, -1]] = 0.0
    widths = np.empty(len(means))
    widths[order] = np.maximum(gaps[:-1], gaps[1:])
    return np.maximum(widths, max(1 / (len(means) + 2), _NARROWEST_SHARE))


def _cell_densities(values: Range, indices: Slots, means: Floats, deviations: Floats) -> Floats:
    """Return the mean of each normal density over each value's cell. A row is a value."""
    from scipy.special import ndtr

    left, right = (values.to_scale(indices + side)[:, None] for side in (-0.5, 0.5))
    # In the lower tail, where a difference of probabilities keeps its digits.
    middle, half = -np.abs((left + right) / 2 - means), (right - left) / 2
    mass = ndtr((middle + half) / deviations) - ndtr((middle - half) / deviations)
    return np.asarray(mass / (right - left))
