"""Counting the work that a method has the trainer do, in full trainings."""

from __future__ import annotations

import contextlib
import time
import weakref
from collections.abc import Iterator

from naslib_core.benchmark.trainer import Meter
from naslib_torch.calling import summed
from naslib_torch.devices import repeatable
from naslib_torch.probing import typical
from naslib_torch.quiet import at_work
from naslib_torch.recipe import Recipe
from naslib_torch.seeding import seeded
from naslib_torch.stopwatch import Stopwatch
from naslib_torch.trainer.passes import Passes

_known: weakref.WeakKeyDictionary[Recipe, float] = weakref.WeakKeyDictionary()


class Account:
    """Books work on a run's meter."""

    def __init__(self, recipe: Recipe, meter: Meter, share: float) -> None:
        self._share = share
        self._recipe = recipe
        self._meter = meter
        self.passes = Passes()
        """Enter it around each forward pass."""

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Book the block's duration and what ``passes`` has counted, even if it fails."""
        began, unit = time.perf_counter(), full_training(self._recipe) / self._share
        watch = Stopwatch(self._recipe.device)
        try:
            with at_work(), repeatable(self._recipe.device):
                yield
        finally:
            wall = time.perf_counter() - began
            self._meter.book(self.passes.total / unit, watch.seconds(), wall=wall)
            self.passes.total = 0


def full_training(recipe: Recipe) -> float:
    """Return the multiply-adds, forward and backward, of training an average architecture."""
    if recipe not in _known:
        blueprint, passes = recipe.blueprint, Passes()
        cells = typical(blueprint.space)
        for architecture in cells:
            network = blueprint.network(architecture).eval()
            with seeded(0), passes:
                outputs = network(blueprint.task.blank(2))
            summed(outputs).backward()
        examples = blueprint.pipeline.epochs * len(recipe.data.train)
        _known[recipe] = max(passes.total, 1) / (2 * len(cells)) * examples
    return _known[recipe]
