"""Scores of an untrained network, as Abdelfattah et al. (ICLR 2021) and Mellor et al. define them.

Each uses its network up.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from naslib_core.benchmark.trainer import Proxy
from naslib_torch.data.splits import Task
from naslib_torch.devices import CPU, sent
from naslib_torch.networks.family import Network
from naslib_torch.networks.layers import NORMS
from naslib_torch.trainer.account import Passes, summed
from naslib_torch.training.feed import Batch, Feed

_RECTIFIERS = ("relu", "relu_", "relu6", "hardtanh", "leaky_relu", "silu", "gelu")
_JACOV_FLOOR = 1e-5


def score(name: Proxy, network: Network, feed: Feed, batch: Batch, passes: Passes) -> float:
    """Return the named score, or ``-inf`` where it is undefined."""
    if name == "synflow":
        value = synflow(network, feed.task, passes)
    elif name == "naswot":
        value = naswot(network, batch.inputs, passes)
    elif name == "jacov":
        value = jacov(network, batch.inputs, passes)
    else:
        with passes:
            loss = feed.loss(network, batch)
        loss.backward()
        norms = (float(gradient.norm()) for _, gradient in _layers(network))
        value = _saliency(network) if name == "snip" else sum(norms)
    return value if math.isfinite(value) else -math.inf


def _layers(network: nn.Module) -> list[tuple[Tensor, Tensor]]:
    """Return the weights of convolutions and linear maps, with their gradients."""
    return [
        (w.detach(), w.grad) for w in network.parameters() if w.dim() > 1 and w.grad is not None
    ]


def _saliency(network: nn.Module) -> float:
    return sum(float((weights * gradient).abs().sum()) for weights, gradient in _layers(network))


def synflow(network: nn.Module, task: Task, passes: Passes) -> float:
    """Return the log of the saliency when ones flow through absolute weights, without norms.

    Tokens and masks stay as they are in one of the task's examples.
    """
    for module in network.modules():
        if isinstance(module, NORMS):
            module.forward = lambda inputs: inputs  # type: ignore[method-assign]
    device = next(network.parameters()).device
    device = device if device.type == "cuda" else CPU  # not every device has double precision
    network.to(device).double().eval()
    with torch.no_grad():
        for weights in network.parameters():
            weights.abs_()

    def ones(batch: Tensor) -> Tensor:
        return torch.ones_like(batch[:1]).double() if batch.is_floating_point() else batch[:1]

    with _in_double_precision(), passes:
        outputs = network(sent(tree_map_only(Tensor, ones, task.blank(2)), device))
    summed(outputs).backward()
    flow = _saliency(network)
    return math.log(flow) if flow > 0 else -math.inf


@contextlib.contextmanager
def _in_double_precision() -> Iterator[None]:
    """Include the tensors that a module makes as it runs, such as a first state."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


class _Signs(TorchFunctionMode):
    """Collects which inputs of each rectifier are positive, be it a module or a function."""

    def __init__(self) -> None:
        super().__init__()
        self.signs: list[Tensor] = []

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if args and getattr(func, "__name__", "") in _RECTIFIERS:
            self.signs.append(args[0] > 0)
        return func(*args, **(kwargs or {}))


def naswot(network: nn.Module, inputs: Any, passes: Passes) -> float:
    """Return the log-determinant of how many rectifiers are alike for each pair of examples."""
    with torch.no_grad(), passes, _Signs() as seen:
        network(inputs)
    count = len(tree_leaves(inputs)[0])
    kernel = torch.zeros(count, count, dtype=torch.float64)
    for on in seen.signs:
        axis = on.shape.index(count) if count in on.shape else 0
        if on.shape[axis] % count == 0:
            code = on.movedim(axis, 0).reshape(count, -1).float() * 2 - 1
            kernel += ((code @ code.T + code.shape[1]) / 2).cpu()
            passes.total += len(code) * code.numel()
    sign, logarithm = torch.linalg.slogdet(kernel)
    return float(logarithm) if sign > 0 else -math.inf


def jacov(network: nn.Module, inputs: Any, passes: Passes) -> float:
    """Return how unlike the examples' gradients of the summed outputs are.

    In place of tokens, their embeddings are differentiated.
    """
    network.requires_grad_(False)
    count, leaves = len(tree_leaves(inputs)[0]), []

    def watched(batch: Tensor) -> Tensor:
        if not batch.is_floating_point() or len(batch) != count:
            return batch
        leaves.append(batch.clone().requires_grad_())
        return leaves[-1].clone()

    for module in network.modules():
        if isinstance(module, nn.Embedding):
            module.register_forward_hook(lambda _, __, embedded: watched(embedded))
    inputs = tree_map_only(Tensor, watched, inputs)
    with passes:
        total = summed(network(inputs))
    if not total.requires_grad:
        return -math.inf
    gradients = torch.autograd.grad(total, leaves, materialize_grads=True)
    jacobian = torch.cat([gradient.reshape(count, -1) for gradient in gradients], dim=1)
    correlations = torch.corrcoef(jacobian.cpu().double())
    passes.total += len(jacobian) * jacobian.numel()
    if not correlations.isfinite().all():
        return -math.inf
    spectrum = torch.linalg.eigvalsh(correlations) + _JACOV_FLOOR
    return -float((spectrum.log() + 1 / spectrum).sum())
