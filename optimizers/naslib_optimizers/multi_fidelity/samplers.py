"""What proposes the architectures that a scheduler starts."""

from __future__ import annotations

import numpy as np

import naslib_core as nas
from naslib_core.typing import Floats
from naslib_optimizers.distributions.kernels import Grid, Observed, Points, Slots
from naslib_optimizers.distributions.wide_kernels import kernel_on


class RandomSampler:
    """Draws from the space, and learns nothing."""

    def __init__(self, space: nas.Space, rng: np.random.Generator) -> None:
        self.space = space
        self.rng = rng

    def propose(self) -> nas.Architecture:
        """Return an architecture to start."""
        return self.space.sample(self.rng)

    def observe(self, architecture: nas.Architecture, fidelity: int, loss: float) -> None:
        """Take in a result."""


class DensitySampler(RandomSampler):
    """BOHB's model: good and bad kernel densities at the highest fidelity with enough results.

    Bandwidths follow Scott's rule on the values' indices, as in the authors' HpBandSter. There an
    unordered choice's bandwidth can pass 1 and make the density negative; here it stops where the
    kernel is uniform. An ordered choice has a bell on its steps, not on an interval.
    As there, a result that lacks a conditional setting borrows it from another, drawn at random.
    """

    def __init__(
        self,
        space: nas.Space,
        rng: np.random.Generator,
        *,
        gamma: float = 0.15,
        candidates: int = 64,
        random_fraction: float = 1 / 3,
        bandwidth_factor: float = 3.0,
        least_bandwidth: float = 1e-3,
    ) -> None:
        super().__init__(space, rng)
        self.gamma = gamma
        self.candidates = candidates
        self.random_fraction = random_fraction
        self.bandwidth_factor = bandwidth_factor
        self.least_bandwidth = least_bandwidth
        self.grid = Grid(space)
        self.least_points = len(space.choices) + 1
        self.results: dict[int, Observed] = {}
        self.modelled: int | None = None
        """The fidelity whose results the model uses."""

    def observe(self, architecture: nas.Architecture, fidelity: int, loss: float) -> None:
        if fidelity not in self.results:
            self.results[fidelity] = Observed(self.grid)
        observed = self.results[fidelity]
        observed.add(architecture, loss)
        if observed.count - self.good_count(observed) >= self.least_points:
            self.modelled = max(fidelity, self.modelled or 0)

    def good_count(self, observed: Observed) -> int:
        """Return how many of the best results make the good density."""
        return max(self.least_points, int(self.gamma * observed.count))

    def bandwidths(self, slots: Slots) -> Floats:
        """Return Scott's rule for each choice. An ordered one counts as the unit interval."""
        deviations = slots.std(axis=0) / np.where(self.grid.ordered, self.grid.sizes, 1)
        for j, values in self.grid.ranges.items():
            deviations[j] = values.to_scale(slots[:, j] - self.grid.starts[j]).std()
        scott: Floats = 1.06 * deviations * len(slots) ** (-1 / (4 + slots.shape[1]))
        return np.maximum(scott, self.least_bandwidth)

    def imputed(self, slots: Slots) -> Slots:
        """Fill in the inactive choices from the other rows or, where none has one, at random."""
        grid = self.grid
        for j in np.flatnonzero((slots >= grid.width).any(axis=0)).tolist():
            lacking = slots[:, j] >= grid.width
            if not lacking.all():
                slots[lacking, j] = self.rng.choice(slots[~lacking, j], lacking.sum())
            elif j in grid.ranges:
                slots[:, j] = grid.starts[j] + grid.ranges[j].from_scale(
                    self.rng.random(len(slots))
                )
            else:
                slots[:, j] = grid.starts[j] + self.rng.integers(grid.sizes[j], size=len(slots))
        return slots

    def density(self, results: Slots, points: Points) -> Floats:
        """Return some results' density at encoded points, with Aitchison and Aitken's kernel."""
        sizes, bandwidths = self.grid.sizes, self.bandwidths(results)
        spread = np.minimum(bandwidths * sizes / np.maximum(sizes - 1, 1), 1.0)
        kernel = kernel_on(self.grid, spread, bandwidths * sizes)
        mean = kernel.at(points, self.grid.encode(results)).mean(axis=1)
        density: Floats = np.maximum(mean, 1e-32 * self.grid.chance)
        return density

    def propose(self) -> nas.Architecture:
        if self.modelled is None or self.rng.random() < self.random_fraction:
            return super().propose()
        observed, grid = self.results[self.modelled], self.grid
        ranked = observed.slots[observed.ranking()]
        good, bad = map(self.imputed, np.split(ranked, [self.good_count(observed)]))
        bandwidths = self.bandwidths(good)
        wide = kernel_on(
            grid, np.minimum(bandwidths, 1.0), self.bandwidth_factor * bandwidths * grid.sizes
        )
        slots = wide.draw(good, self.rng.integers(len(good), size=(self.candidates, 1)), self.rng)
        points = grid.encode(slots)
        ratios = self.density(good, points) / self.density(bad, points)
        return self.space.repair((slots[ratios.argmax()] - grid.starts).tolist())
