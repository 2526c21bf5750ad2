"""Scores of an untrained network, as NAS-Bench-Suite-Zero (Krishnakumar et al., 2022) has them.

Each is a function of a network and a batch, as a user's own is, and uses its network up. Weights
are those of convolutions, linear maps and embeddings: the parameters of two or more dimensions.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from naslib_torch.calling import summed
from naslib_torch.data.splits import Task
from naslib_torch.devices import CPU, sent
from naslib_torch.networks.counts import count_multiply_adds, unfused
from naslib_torch.networks.layers import NORMS, RUNNING_NORMS
from naslib_torch.training.feed import Batch, Feed
from naslib_torch.watching import Arguments, Watching

_RECTIFIERS = ("relu", "relu_", "relu6", "hardtanh", "leaky_relu", "silu", "gelu")
_FLOOR = 1e-5
_ZEN_STEP = 0.01
_POOLS = (nn.AdaptiveAvgPool1d, nn.AdaptiveAvgPool2d, nn.AdaptiveAvgPool3d)
CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)


@dataclass(frozen=True)
class ScoredBatch:
    """What a zero-cost score gets beside its network. It unpacks as ``inputs, targets``.

    These are up to 64 training examples, on the network's device and the same for every
    architecture of a run. ``task`` says what kind of examples they are.
    """

    inputs: Any
    targets: Any
    task: Task
    _feed: Feed = field(repr=False)
    _next: Callable[[], Batch] = field(repr=False)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.inputs, self.targets))

    def loss(self, network: nn.Module) -> Tensor:
        """Run the network on the examples, and return the pipeline's training loss."""
        return self._feed.loss(network, Batch(self.inputs, self.targets))  # type: ignore[arg-type]

    def another(self) -> ScoredBatch:
        """Return a second batch."""
        inputs, targets, *_ = self._next()
        return ScoredBatch(inputs, targets, self.task, self._feed, self._next)


def _weights(network: nn.Module) -> list[Tensor]:
    return [weights for weights in network.parameters() if weights.dim() > 1]


def _gradients(network: nn.Module, total: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Return the weights that a number depends on, each with its gradient."""
    network.zero_grad()
    total.backward()
    return [(w.detach(), w.grad) for w in _weights(network) if w.grad is not None]


def l2_norm(network: nn.Module, batch: ScoredBatch) -> float:
    """Return the sum of the layers' Frobenius norms."""
    return sum(float(weights.detach().norm()) for weights in _weights(network))


def flops(network: nn.Module, batch: ScoredBatch) -> float:
    """Return the multiply-adds of one prediction."""
    return count_multiply_adds(network, batch.task)


def grad_norm(network: nn.Module, batch: ScoredBatch) -> float:
    """Return the sum of the norms of the layers' gradients."""
    return sum(float(g.norm()) for _, g in _gradients(network, batch.loss(network)))


def plain(network: nn.Module, batch: ScoredBatch) -> float:
    """Return the sum of each weight times its gradient."""
    return sum(float((w * g).sum()) for w, g in _gradients(network, batch.loss(network)))


def snip(network: nn.Module, batch: ScoredBatch) -> float:
    """Return the sum of the sizes of those products."""
    return _saliency(network, batch.loss(network))


def _saliency(network: nn.Module, total: Tensor) -> float:
    return sum(float((w * g).abs().sum()) for w, g in _gradients(network, total))


def grasp(network: nn.Module, batch: ScoredBatch) -> float:
    """Return minus the sum of each weight times its entry of the Hessian times the gradient."""
    weights = [w for w in _weights(network) if w.requires_grad]
    # The fused kernels of attention and recurrent layers have no second derivative.
    with unfused():
        slopes = torch.autograd.grad(
            batch.loss(network), weights, create_graph=True, allow_unused=True
        )
        flow = torch.stack([(g.detach() * g).sum() for g in slopes if g is not None]).sum()
        return -sum(float((w * curved).sum()) for w, curved in _gradients(network, flow))


def fisher(network: nn.Module, batch: ScoredBatch) -> float:
    """Return the Fisher information of each layer's output channels, once for each weight."""
    layers: list[tuple[Any, Tensor]] = []

    def keep(layer: nn.Module, _: Any, output: Tensor) -> Tensor:
        if output.requires_grad:
            output.retain_grad()
            layers.append((layer, output))
        return output.clone()  # a rectifier may work in place

    for module in network.modules():
        if isinstance(module, (*CONVOLUTIONS, nn.Linear)):
            module.register_forward_hook(keep)
    batch.loss(network).backward()
    total = 0.0
    for layer, output in layers:
        if output.grad is not None:
            products = output.detach() * output.grad
            products = products if isinstance(layer, nn.Linear) else products.movedim(1, -1)
            summed_up = products.reshape(len(products), -1, products.shape[-1]).sum(dim=1)
            total += float(summed_up.square().mean(dim=0).sum()) / 2 * layer.weight[0].numel()
    return total


def zico(network: nn.Module, batch: ScoredBatch) -> float:
    """Return ZiCo (Li et al., ICLR 2023): how steady the gradients are between two batches."""
    first, second = (_gradients(network, each.loss(network)) for each in (batch, batch.another()))
    total = 0.0
    for (_, one), (_, other) in zip(first, second, strict=True):
        varies = one != other
        ratio = float(((one.abs() + other.abs())[varies] / (one - other).abs()[varies]).sum())
        total += math.log(ratio) if ratio else 0.0
    return total


def initialise(network: nn.Module, draw: Callable[[Tensor], object]) -> None:
    """Draw the weights of convolutions and linear maps anew, and clear their biases."""
    for module in network.modules():
        if isinstance(module, (*CONVOLUTIONS, nn.Linear)):
            draw(module.weight)
            if module.bias is not None:
                nn.init.zeros_(module.bias)


def gaussian(inputs: Any) -> Any:
    """Return standard normal numbers in place of the inputs. Tokens and masks stay."""
    return tree_map_only(
        Tensor, lambda x: torch.randn_like(x) if x.is_floating_point() else x, inputs
    )


def zen(network: nn.Module, batch: ScoredBatch) -> float:
    """Return how far noise moves the last features, under standard normal weights and inputs.

    They are those that enter the last global pooling or, without one, the last linear map.
    """
    initialise(network, nn.init.normal_)
    entering: dict[bool, Tensor] = {}
    for module in network.modules():
        if isinstance(module, (*_POOLS, nn.Linear)):
            module.register_forward_pre_hook(
                lambda layer, given: entering.update({isinstance(layer, _POOLS): given[0].clone()})
            )
    inputs, features = gaussian(batch.inputs), []
    moved = tree_map(
        lambda x, u: x + _ZEN_STEP * u if isinstance(x, Tensor) and x.is_floating_point() else x,
        inputs,
        gaussian(inputs),
    )
    with torch.no_grad():
        for each in (inputs, moved):
            outputs = network(each)
            features.append(entering[max(entering)] if entering else tree_leaves(outputs)[0])
    change = (features[0] - features[1]).abs().sum() / len(features[0])
    variances = [m.running_var for m in network.modules() if isinstance(m, RUNNING_NORMS)]
    return float(change.log() + sum(v.mean().log() / 2 for v in variances if v is not None))


def synflow(network: nn.Module, batch: ScoredBatch) -> float:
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

    def ones(part: Tensor) -> Tensor:
        return torch.ones_like(part[:1]).double() if part.is_floating_point() else part[:1]

    with _in_double_precision():
        outputs = network(sent(tree_map_only(Tensor, ones, batch.task.blank(2)), device))
    flow = _saliency(network, summed(outputs))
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


def naswot(network: nn.Module, batch: ScoredBatch) -> float:
    """Return the log-determinant of how many rectifiers are alike for each pair of examples."""
    signs: list[Tensor] = []

    def note(func: Any, args: Arguments, *_: Any) -> None:
        if args and getattr(func, "__name__", "") in _RECTIFIERS:
            signs.append(args[0] > 0)  # one that works in place has kept the signs

    with torch.no_grad(), Watching(note):
        network(batch.inputs)
    count = len(tree_leaves(batch.inputs)[0])
    kernel = torch.zeros(count, count, dtype=torch.float64)
    for on in signs:
        axis = on.shape.index(count) if count in on.shape else 0
        if on.shape[axis] % count == 0:
            code = on.movedim(axis, 0).reshape(count, -1).float() * 2 - 1
            kernel += ((code @ code.T + code.shape[1]) / 2).cpu()
    sign, logarithm = torch.linalg.slogdet(kernel)
    return float(logarithm) if sign > 0 else -math.inf


def jacov(network: nn.Module, batch: ScoredBatch) -> float:
    """Return how unlike the examples' gradients of the summed outputs are."""
    correlations = _correlations(network, batch.inputs)
    if not correlations.isfinite().all():
        return -math.inf
    spectrum = torch.linalg.eigvalsh(correlations) + _FLOOR
    return -float((spectrum.log() + 1 / spectrum).sum())


def epe_nas(network: nn.Module, batch: ScoredBatch) -> float:
    """Return how unlike those gradients are within each class."""
    logs = (_correlations(network, batch.inputs).abs() + _FLOOR).log()
    labels = batch.targets.cpu()
    labels = labels.argmax(dim=1) if labels.is_floating_point() and labels.dim() > 1 else labels
    labels = labels.reshape(len(logs), -1)[:, 0]
    blocks = [logs[labels == label][:, labels == label] for label in labels.unique()]
    if batch.task.outputs <= 100:
        return sum(abs(float(block.sum())) for block in blocks)
    sums = [float(block.sum()) / len(block) for block in blocks if len(block) > 1]
    return sum(abs(one - other) for one in sums for other in sums) / len(sums) if sums else math.nan


def _correlations(network: nn.Module, inputs: Any) -> Tensor:
    """Return the correlations between the examples' gradients of the summed outputs.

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
    total = summed(network(inputs))
    if not total.requires_grad:
        return torch.full((count, count), math.nan)
    gradients = torch.autograd.grad(total, leaves, materialize_grads=True)
    jacobian = torch.cat([gradient.reshape(count, -1) for gradient in gradients], dim=1)
    rows = jacobian.cpu().double()
    rows -= rows.mean(dim=1, keepdim=True)
    rows /= rows.norm(dim=1, keepdim=True)
    return rows @ rows.T


OF_ANY_TASK = {
    "fisher": fisher,
    "flops": flops,
    "grad-norm": grad_norm,
    "grasp": grasp,
    "l2-norm": l2_norm,
    "plain": plain,
    "snip": snip,
    "zico": zico,
}
OF_VECTORS = {"jacov": jacov, "naswot": naswot, "synflow": synflow, "zen": zen}
"""Those that a language model does not have."""
