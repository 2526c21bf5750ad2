"""How large a network is, and how much it computes."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from naslib_torch.calling import evaluating
from naslib_torch.data.splits import Task
from naslib_torch.devices import sent
from naslib_torch.seeding import seeded


def count_parameters(network: nn.Module) -> int:
    """Return the number of a network's weights, as papers count them.

    Tied weights count once, and those of the auxiliary tower not at all.

    Args:
        network: Any module.

    Examples:
        >>> nt.count_parameters(torch.nn.Linear(4, 3))
        15
    """
    named = network.named_parameters()
    return sum(weights.numel() for name, weights in named if not name.startswith("auxiliary."))


def count_multiply_adds(network: nn.Module, task: Task) -> int:
    """Count the multiply-adds of one prediction: for one example, or for one token.

    It is half of what ``torch.utils.flop_counter`` counts in evaluation mode: convolutions and
    matrix products, also those within attention and recurrent layers. Norms, activations, pooling
    and biases are free.

    Args:
        network: Any module that takes a batch of the task's examples. It is left as it was.
        task: Gives an example's shape.

    Returns:
        The number of multiply-adds.
    """
    tensors = itertools.chain(network.parameters(), network.buffers(), [torch.empty(0)])
    device = next(tensors).device
    counter = FlopCounterMode(display=False, custom_mapping=_FURTHER_PRODUCTS)
    # It sorts the count by module, for which it hooks every tensor that has a gradient.
    counter.mod_tracker = _NoTracker()  # type: ignore[assignment]
    with seeded(0, device=device), evaluating(network), unfused(), counter:
        network(sent(task.blank(2), device))
    return int(counter.get_total_flops()) // 4


class _NoTracker(contextlib.AbstractContextManager[None]):
    parents = ("Global",)

    def __exit__(self, *raised: object) -> None:
        return None


@contextlib.contextmanager
def unfused() -> Iterator[None]:
    """Turn off the fused kernels of attention and recurrent layers, which hide their products."""
    backends: Any = torch.backends
    before = backends.mha.get_fastpath_enabled(), backends.cudnn.enabled
    backends.mha.set_fastpath_enabled(False)
    backends.cudnn.enabled = False
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        fast, backends.cudnn.enabled = before
        backends.mha.set_fastpath_enabled(fast)


_aten = torch.ops.aten
_FURTHER_PRODUCTS: dict[Any, Callable[..., int]] = {
    _aten.dot: lambda vector, *_, **__: 2 * math.prod(vector),
    _aten.mv: lambda matrix, *_, **__: 2 * math.prod(matrix),
    _aten.addmv: lambda _, matrix, *__, **___: 2 * math.prod(matrix),
    _aten.addbmm: lambda _, left, right, **__: 2 * math.prod(left) * right[-1],
    _aten.mkldnn_rnn_layer: lambda steps, entering, hidden, *_, **__: (
        2 * math.prod(steps[:-1]) * (math.prod(entering) + math.prod(hidden))
    ),
    _aten._trilinear: lambda rows, weight, *_, **__: 2 * rows[0] * math.prod(weight),
}
"""The operations, from their operands' shapes, of products that torch's counter leaves out."""
