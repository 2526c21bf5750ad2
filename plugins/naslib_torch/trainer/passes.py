"""Counting the multiply-adds of forward and backward passes while they run."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import register_multi_grad_hook

from naslib_torch.calling import tensors
from naslib_torch.watching import Arguments, Watching

_WEIGHTED = (torch.conv1d, torch.conv2d, torch.conv3d, nn.functional.linear)
_TRANSPOSED = (torch.conv_transpose1d, torch.conv_transpose2d, torch.conv_transpose3d)
_PRODUCTS = (torch.matmul, torch.mm, torch.bmm, Tensor.matmul, Tensor.mm, Tensor.bmm)


def _recurrent(inputs: Tensor, *rest: Any, **_: Any) -> int:
    """The weights come as a list, or after the state of a single cell."""
    flat = [w for part in rest[1:] for w in (part if isinstance(part, list) else [part])]
    weights = sum(w.numel() for w in flat if isinstance(w, Tensor) and w.dim() == 2)
    return math.prod(inputs.shape[:-1]) * weights


def _attention(query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> int:
    return math.prod(query.shape[:-1]) * key.shape[-2] * (query.shape[-1] + value.shape[-1])


def _multi_head(query: Tensor, key: Tensor, value: Tensor, width: int, *_: Any, **__: Any) -> int:
    projections = (2 * query.numel() + key.numel() + value.numel()) * width
    return projections + 2 * query.numel() * len(key)


_RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu")
_FUSED: dict[Any, Callable[..., int]] = {
    **{getattr(torch, name + cell): _recurrent for name in _RECURRENT for cell in ("", "_cell")},
    nn.functional.scaled_dot_product_attention: _attention,
    nn.functional.multi_head_attention_forward: _multi_head,
}
"""The multiply-adds of layers that are several products in one call, from their arguments."""

_COUNTED = {*_WEIGHTED, *_TRANSPOSED, *_PRODUCTS, *_FUSED}


class Passes(Watching):
    """Adds up in ``total`` the work of the convolutions and products within its block.

    Their backward work is added whenever that is done. A gradient by a layer's input costs as much
    as the layer, and so does one by its weights. So whatever needs no gradient must have
    ``requires_grad`` off.

    It is cheap enough to stay on while a network trains, which torch's own counter is not.
    """

    def __init__(self) -> None:
        super().__init__(self._forward)
        self.total = 0

    def _forward(self, func: Any, args: Arguments, named: dict[str, Any], out: Any) -> None:
        if func not in _COUNTED:
            return
        work = _multiply_adds(func, args, named, out)
        self.total += work
        outputs = [out] if isinstance(out, Tensor) else tensors(out)
        if work and outputs[0].requires_grad:
            # A view loses its hooks if an activation then works on it in place.
            outputs = [x if x._base is None else x._base for x in outputs]
            hook = functools.partial(self._backward, work * _gradients(func, args, named))
            if len(outputs) == 1:
                outputs[0].register_hook(hook)
            else:  # of a recurrent layer, only the last state may be used
                register_multi_grad_hook(outputs, hook, mode="any")

    def _backward(self, work: int, gradient: Tensor) -> None:
        self.total += work
        if gradient.requires_grad:  # a second derivative will come back through this very step
            gradient.register_hook(functools.partial(self._backward, work))


def _multiply_adds(func: Any, args: Arguments, named: dict[str, Any], out: Any) -> int:
    if func in _FUSED:
        return _FUSED[func](*args, **named)
    first = args[0] if args else named["input"]
    if func in _PRODUCTS:
        return int(out.numel() * first.shape[-1])
    weight = args[1] if len(args) > 1 else named["weight"]
    return int((out if func in _WEIGHTED else first).numel() * math.prod(weight.shape[1:]))


def _gradients(func: Any, args: Arguments, named: dict[str, Any]) -> int:
    """Return how many of a product's two operands need a gradient. In a fused layer both do."""
    if func in _FUSED:
        return 2
    operands = (*args[:2], *(named[key] for key in ("input", "weight", "other") if key in named))
    return sum(operand.requires_grad for operand in operands)
