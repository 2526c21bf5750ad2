"""The tree-structured Parzen estimator (Bergstra, Bardenet, Bengio and Kegl, NeurIPS 2011)."""

from __future__ import annotations

import functools
import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

import naslib_core as nas
from naslib_core.typing import Floats
from naslib_optimizers.distributions.kernels import Grid, Kernel, Observed, Points, Slots
from naslib_optimizers.distributions.wide_kernels import WideKernel, kernel_on
from naslib_optimizers.given import SingleFidelity

_NARROWEST = 0.5
"""An ordered choice's least deviation, in steps. A narrower bell would never reach a neighbour."""
_BANDWIDTH_BITS = 4
"""A kernel follows only the leading bits of its count, so that it is seldom built anew."""
_MOST_KEPT_NUMBERS = 500_000
_REMEMBERED = 25
_ASKS_IN_STOCK = 4
_MOST_MUTATIONS = 20


class Kernels:
    """The kernels for each number of observations."""

    def __init__(self, grid: Grid, prior_weight: float) -> None:
        self.grid = grid
        self.prior_weight = prior_weight
        self.known: dict[int, Kernel | WideKernel] = {}

    def of(self, count: int) -> Kernel | WideKernel:
        """Return the kernel of a density that has this many observations."""
        dropped = max(count.bit_length() - _BANDWIDTH_BITS, 0)
        count = count >> dropped << dropped
        if (kernel := self.known.get(count)) is None:
            room = _MOST_KEPT_NUMBERS // self.grid.width**2 if self.grid.tabled else 0
            if len(self.known) > max(room, 2):
                self.known.clear()
            sizes = self.grid.sizes
            prior = sizes * (self.prior_weight / (count + 1))
            deviation = np.maximum(sizes / (count + 2), _NARROWEST)
            kernel = kernel_on(self.grid, prior / (1 + prior), deviation, by_gaps=True)
            self.known[count] = kernel
        return kernel


@functools.lru_cache(maxsize=4)
def _shared_kernels(shape: tuple[tuple[int, bool], ...], prior_weight: float) -> Kernels:
    """Return the tables that all runs on spaces of one shape use."""
    choices = [nas.Choice(str(j), range(n), ordered=scale) for j, (n, scale) in enumerate(shape)]
    return Kernels(Grid(nas.GraphSpace.from_choices(choices)), prior_weight)


@functools.lru_cache(maxsize=512)
def _weights(count: int, prior_weight: float, forgetting: bool) -> tuple[Floats, float]:
    """Return the shares of that many observations, from the oldest on, and of the prior."""
    old = count - _REMEMBERED if forgetting else 0
    weights = np.minimum(np.arange(1, count + 1) / max(old, 1), 1.0)
    total = float(weights.sum()) + prior_weight
    return weights / total, prior_weight / total


class Draws(NamedTuple):
    """Draws from the good density, as indices and encoded, with their values under it."""

    vectors: Slots
    points: Points
    density: Floats


class TreeParzenEstimator(SingleFidelity):
    """Fits a density l to the best results and g to the rest, and proposes a high l / g.

    Each density is a mixture of one kernel for each observation and a uniform prior. The kernels
    narrow as observations accumulate. The defaults are those of Optuna 5's ``TPESampler``, which
    is the form in use today: kernels cover all choices jointly (the paper's are independent, which
    is ``multivariate=false``), and the best tenth, at most 25, are good (the paper has 15%).
    With ``forgetting``, all but a density's latest 25 observations weigh less with their age.
    Pending trials and failed ones count as bad.

    On a range the kernels are Optuna's, but for the prior, which there is a broad bell. Optuna
    models a conditional setting apart from the others. Here it is part of the joint kernel, and an
    observation that lacks it is uniform over it.

    The paper's spaces are continuous and never give a point twice. On choices they would, so with
    ``skip_repeats`` the best candidate not yet asked for is taken, or else a mutant of the best.
    """

    class Config(nas.Config):
        initial: PositiveInt = nas.tunable(10, low=3, high=30, log=True)
        gamma: Annotated[float, Field(gt=0, lt=1)] = nas.tunable(0.1, low=0.05, high=0.4, log=True)
        most_good: PositiveInt = 25
        candidates: Annotated[int, Field(ge=1, le=10_000)] = nas.component(
            nas.tunable(24, low=4, high=128, log=True), off=1
        )
        prior_weight: PositiveFloat = nas.tunable(1.0, low=0.25, high=4.0, log=True)
        multivariate: bool = nas.component(True, off=False)
        forgetting: bool = nas.component(True, off=False)
        skip_repeats: bool = nas.component(True, off=False)

    config: Config

    needs = ("choices",)

    revision = 1

    bibtex = """@inproceedings{bergstra2011algorithms,
  title = {Algorithms for Hyper-Parameter Optimization},
  author = {Bergstra, James and Bardenet, R{\\'e}mi and Bengio, Yoshua and K{\\'e}gl, Bal{\\'a}zs},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2011},
}"""

    def setup(self) -> None:
        self.grid = Grid(self.space)
        self.kernels = Kernels(self.grid, self.config.prior_weight)
        if self.grid.tabled:
            shape = tuple((len(choice.values), choice.ordered) for choice in self.space.choices)
            self.kernels = _shared_kernels(shape, self.config.prior_weight)
        self.observed = Observed(self.grid)
        self.pending: dict[nas.Trial, int] = {}
        self.asked: set[nas.Architecture] = set()
        self.succeeded = 0
        self.good = np.empty(0, dtype=np.intp)
        self.stock: list[Draws] = []

    def split(self) -> tuple[Slots, Slots]:
        """Return the rows of the good observations, and of all others from the oldest on."""
        finished = self.observed.count - len(self.pending)
        wanted = math.ceil(self.config.gamma * finished - 1e-9)
        count = max(min(wanted, self.config.most_good, self.succeeded), 1)
        ranking = self.observed.ranking()
        good, bad = ranking[:count], ranking[count:]
        good.sort()
        bad.sort()
        return good, bad

    def density(self, rows: Slots, points: Points) -> Floats:
        """Return the density of these observations and the prior, at encoded points."""
        grid, config = self.grid, self.config
        weights, prior = _weights(len(rows), config.prior_weight, config.forgetting)
        kernel, centres = self.kernels.of(len(rows)), self.observed.points.take(rows, axis=0)
        if not config.multivariate:
            return kernel.marginals(points, centres, weights, prior)
        density: Floats = kernel.at(points, centres).dot(weights) + prior * grid.chance
        return density

    def draw(self, rows: Slots, count: int) -> Slots:
        """Draw points from the density of these observations and the prior."""
        config, choices = self.config, len(self.grid.sizes)
        weights, _ = _weights(len(rows), config.prior_weight, config.forgetting)
        uniform = self.rng.random((count, 1 if config.multivariate else choices))
        picks = weights.cumsum().searchsorted(uniform)
        centres = self.observed.slots.take(rows, axis=0)
        return self.kernels.of(len(rows)).draw(centres, picks, self.rng)

    def candidates(self, good: Slots) -> Draws:
        """Return fresh draws from l. Several asks' worth are made at once, and kept while l is."""
        if not self.stock or good.tobytes() != self.good.tobytes():
            each = self.config.candidates
            slots = self.draw(good, _ASKS_IN_STOCK * each)
            points, vectors = self.grid.encode(self.grid.masked(slots)), slots - self.grid.starts
            density = self.density(good, points)
            parts = (slice(start, start + each) for start in range(0, len(points), each))
            self.stock = [Draws(vectors[p], points[p], density[p]) for p in parts]
            self.good = good
        return self.stock.pop()

    def propose(self) -> nas.Architecture:
        """Return the candidate with the greatest ratio of the densities."""
        good, bad = self.split()
        drawn = self.candidates(good)
        order = (self.density(bad, drawn.points) / drawn.density).argsort(kind="stable")
        if self.config.skip_repeats:
            for index in order:
                architecture = self.space.repair(drawn.vectors[index].tolist())
                if architecture not in self.asked:
                    return architecture
        return self.space.repair(drawn.vectors[order[0]].tolist())

    def ask(self) -> nas.Trial:
        starting = self.observed.count - len(self.pending) < self.config.initial
        if starting or not self.succeeded:
            architecture = self.shortlist.take(self.asked) or self.space.sample(self.rng)
        else:
            architecture = self.propose()
        if self.config.skip_repeats:
            for _ in range(_MOST_MUTATIONS):
                if architecture not in self.asked:
                    break
                architecture = self.space.mutate(architecture, self.rng)
            self.asked.add(architecture)
        trial = nas.Trial(architecture)
        self.pending[trial] = self.observed.add(architecture, math.inf)
        return trial

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self.observed.losses[self.pending.pop(trial)] = observation.loss
        self.succeeded += not observation.failed

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        self.asked.add(architecture)
        self.observed.add(architecture, observation.loss)
        self.succeeded += not observation.failed
