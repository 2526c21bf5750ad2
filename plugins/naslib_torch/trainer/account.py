"""Counting the work that a method has the trainer do, in full trainings."""

from __future__ import annotations

import contextlib
import functools
import math
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from torch import Tensor

from naslib_core.benchmark.trainer import Meter
from naslib_core.space import Architecture, Space
from naslib_torch.networks.counts import MultiplyAdds
from naslib_torch.recipe import Recipe
from naslib_torch.seeding import seeded
from naslib_torch.stopwatch import Stopwatch

_FEWEST, _MOST = 12, 30
_MOST_SHUFFLED = 10_000

_known: weakref.WeakKeyDictionary[Recipe, float] = weakref.WeakKeyDictionary()


class Passes(MultiplyAdds):
    """Also counts the backward work behind the block's calls, whenever that is done.

    A gradient by a layer's input costs as much as the layer, and so does one by its weights. So
    whatever needs no gradient must have ``requires_grad`` off.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        before = self.total
        out = super().__torch_function__(func, types, args, kwargs)
        if self.total != before and out.requires_grad:
            named = kwargs or {}
            operands = (*args[:2], *(named[key] for key in ("input", "weight") if key in named))
            work = (self.total - before) * sum(operand.requires_grad for operand in operands)
            out.register_hook(functools.partial(self._backward, work))
        return out

    def _backward(self, work: int, gradient: Tensor) -> None:
        self.total += work
        if gradient.requires_grad:  # a second derivative will come back through this very step
            gradient.register_hook(functools.partial(self._backward, work))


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
            yield
        finally:
            wall = time.perf_counter() - began
            self._meter.book(self.passes.total / unit, watch.seconds(), wall=wall)
            self.passes.total = 0


def full_training(recipe: Recipe) -> float:
    """Return the multiply-adds, forward and backward, of training an average architecture."""
    if recipe not in _known:
        blueprint, passes = recipe.blueprint, Passes()
        cells = _typical(blueprint.space)
        for architecture in cells:
            network = blueprint.network(architecture).eval()
            with seeded(0), passes:
                outputs = network(blueprint.task.blank(2))
            outputs.sum().backward()
        examples = blueprint.pipeline.epochs * len(recipe.data.train)
        _known[recipe] = passes.total / (2 * len(cells)) * examples
    return _known[recipe]


def _typical(space: Space) -> list[Architecture]:
    """Return a fixed sample that has each value of a choice equally often, as far as it can.

    Where costs add up over the choices, its mean is the space's.
    """
    rng = np.random.default_rng(0)
    sizes = [len(choice.values) for choice in space.choices]
    if not sizes:
        return [space.sample(rng) for _ in range(_MOST)]
    period = math.lcm(*sizes)
    count = min(period * math.ceil(_FEWEST / period), _MOST)

    def column(size: int) -> Any:
        if size > _MOST_SHUFFLED:  # a range is spanned evenly, without listing it
            return (2 * np.arange(count) + 1) * size // (2 * count)
        return np.resize(rng.permutation(size), count)

    columns = [rng.permutation(column(size)).tolist() for size in sizes]
    rows = zip(*columns, strict=True)
    return [row if space.is_valid(row) else space.sample(rng) for row in rows]
