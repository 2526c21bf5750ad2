"""Counting the work that a method has the trainer do, in full trainings."""

from __future__ import annotations

import contextlib
import functools
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor
from torch.autograd.graph import register_multi_grad_hook
from torch.utils._pytree import tree_leaves

from naslib_core.benchmark.trainer import Meter
from naslib_torch.devices import repeatable
from naslib_torch.networks.counts import COUNTED, FUSED, MultiplyAdds
from naslib_torch.probing import typical
from naslib_torch.quiet import at_work
from naslib_torch.recipe import Recipe
from naslib_torch.seeding import seeded
from naslib_torch.stopwatch import Stopwatch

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
        if self.total != before and func in COUNTED:  # a backward pass counts by its hooks
            first = out if isinstance(out, Tensor) else out[0]
            if first.requires_grad:
                work = (self.total - before) * _gradients(func, args, kwargs or {})
                # Of a recurrent layer, only the last state may be used.
                outputs = [tensor for tensor in tree_leaves(out) if isinstance(tensor, Tensor)]
                if len(outputs) == 1:
                    first.register_hook(functools.partial(self._backward, work))
                else:
                    hook = functools.partial(self._backward, work)
                    register_multi_grad_hook(outputs, hook, mode="any")
        return out

    def _backward(self, work: int, gradient: Tensor) -> None:
        self.total += work
        if gradient.requires_grad:  # a second derivative will come back through this very step
            gradient.register_hook(functools.partial(self._backward, work))


def _gradients(func: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]) -> int:
    """Return how many of a product's two operands need a gradient. In a fused layer both do."""
    if func in FUSED:
        return 2
    operands = (*args[:2], *(named[key] for key in ("input", "weight", "other") if key in named))
    return sum(operand.requires_grad for operand in operands)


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


def summed(outputs: Any) -> Tensor:
    """Return the sum of all that a network returns."""
    sums = [leaf.sum() for leaf in tree_leaves(outputs) if isinstance(leaf, Tensor)]
    return sum(sums[1:], sums[0])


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
