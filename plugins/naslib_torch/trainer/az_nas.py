"""Three of the four scores of AZ-NAS (Lee and Ham, CVPR 2024), from one pass each way."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from naslib_torch.networks.cell import Cell
from naslib_torch.trainer.proxies import CONVOLUTIONS, ScoredBatch, gaussian, initialise

PARTS = ("expressivity", "progressivity", "trainability")

_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)


def az_nas(network: nn.Module, batch: ScoredBatch) -> dict[str, float]:
    """Return the scores of the blocks' outputs, under Kaiming-normal weights and Gaussian inputs.

    The blocks are the stem, the cells and the reductions. In another module they are its children
    with weights, also those within containers, less the last, which is taken for the head.
    """
    initialise(network, lambda weights: nn.init.kaiming_normal_(weights, nonlinearity="relu"))
    spatial = any(isinstance(module, CONVOLUTIONS) for module in network.modules())
    outputs: list[Tensor] = []

    def keep(_: nn.Module, __: Any, output: Any) -> Any:
        outputs.append(tree_leaves(output)[0])
        return (
            output.clone() if isinstance(output, Tensor) else output
        )  # a later op may work in place

    for block in _blocks(network):
        block.register_forward_hook(keep)
    network(gaussian(batch.inputs))
    features = outputs[:-1]
    entropies = [_entropy(_rows(feature.detach(), spatial)) for feature in features]
    rises = [after - before for before, after in itertools.pairwise(entropies)]
    gains = [_gain(before, after, spatial) for before, after in itertools.pairwise(features)]
    known = [gain for gain in gains if gain is not None]
    trainability = sum(known) / len(known) if known else math.nan
    progressivity = math.nan if math.isnan(sum(rises)) else min(rises, default=math.nan)
    return dict(zip(PARTS, (sum(entropies), progressivity, trainability), strict=True))


def _blocks(module: nn.Module) -> list[nn.Module]:
    def within(parent: nn.Module) -> Iterator[nn.Module]:
        for child in parent.children():
            if type(child) in _CONTAINERS:
                yield from within(child)
            elif isinstance(child, Cell) or any(w.dim() > 1 for w in child.parameters()):
                yield child

    found = list(within(module))
    return (_blocks(found[0]) or found) if len(found) == 1 else found


def _rows(feature: Tensor, spatial: bool) -> Tensor:
    """Return a row for each example and position, with a column a channel."""
    return (feature.movedim(1, -1) if spatial else feature).flatten(0, -2)


def _entropy(rows: Tensor) -> float:
    centred = rows - rows.mean(dim=0)
    covariance = (centred.T @ centred).cpu().double() / len(rows)
    if not covariance.isfinite().all():
        return math.nan
    spectrum = torch.linalg.eigvalsh(covariance).clamp(min=0)
    shares = spectrum / spectrum.sum()
    return -float((shares * (shares + 1e-8).log()).sum())


def _gain(before: Tensor, after: Tensor, spatial: bool) -> float | None:
    """Return how near to 1 the spectral norm of a block's Jacobian is; 0 is nearest.

    It is ``None`` where the two outputs have no positions in common.
    """
    if not (before.requires_grad and after.requires_grad):
        return -math.inf
    signs = torch.randint(2, after.shape).to(after) * 2 - 1
    (back,) = torch.autograd.grad(after, before, signs, retain_graph=True, materialize_grads=True)
    if (back.shape == signs.shape and torch.equal(back, signs)) or not back.isfinite().all():
        return -math.inf
    if spatial and back.dim() > signs.dim() == 2:
        back = back.flatten(1)
    if spatial and back.dim() == signs.dim():
        back = _unshuffled(back, signs.shape[2:])
    back, signs = _rows(back, spatial), _rows(signs, spatial)
    if len(back) != len(signs):
        return None
    top = float(torch.linalg.svdvals((back.T @ signs).cpu() / len(signs)).max())
    return 2 - top - 1 / (top + 1e-6)


def _unshuffled(feature: Tensor, sizes: torch.Size) -> Tensor:
    """Move what a stride has merged into the channels."""
    for axis, size in enumerate(sizes, start=2):
        stride = -(-feature.shape[axis] // size)
        padding = [0, 0] * (feature.dim() - 1 - axis) + [0, stride * size - feature.shape[axis]]
        feature = nn.functional.pad(feature, padding).unflatten(axis, (size, stride))
        feature = feature.movedim(axis + 1, 2).flatten(1, 2)
    return feature
