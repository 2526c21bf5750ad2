"""Calling any module with a batch, in whatever form the batch has."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only


def arguments(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the arguments that one input, a tuple of them, or a dict of them by name stand for."""
    if isinstance(inputs, Mapping):
        return (), dict(inputs)
    return (inputs if type(inputs) is tuple else (inputs,)), {}


def called(module: Callable[..., Any], inputs: Any) -> Any:
    """Call a module with a batch's inputs."""
    placed, named = arguments(inputs)
    return module(*placed, **named)


def tensors(values: Any) -> list[Tensor]:
    """Return the tensors among nested values."""
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def summed(outputs: Any) -> Tensor:
    """Return the sum of all that a network returns."""
    sums = [tensor.sum() for tensor in tensors(outputs)]
    return sum(sums[1:], sums[0])


def as_tensors(values: Any) -> Any:
    """Turn the arrays among nested values into tensors, and their doubles into single precision."""

    def tensor(array: np.ndarray[Any, Any]) -> Tensor:
        copy = torch.tensor(np.ascontiguousarray(array))
        return copy.float() if copy.dtype == torch.float64 else copy

    return tree_map_only(np.ndarray, tensor, values)


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Run the block in evaluation mode without gradients, and then restore each layer's mode."""
    modes = {layer: layer.training for layer in module.modules()}
    try:
        module.eval()
        with torch.no_grad():
            yield
    finally:
        for layer, training in modes.items():
            layer.training = training
