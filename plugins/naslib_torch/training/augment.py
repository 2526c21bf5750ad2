"""Augmentation of whole batches, each example with its own draw."""

from __future__ import annotations

import torch
from torch import Tensor, nn


def crop(batch: Tensor, padding: int) -> Tensor:
    """Pad with zeros, and cut out a window of the old size at a random place."""
    padded = nn.functional.pad(batch, [padding] * 2 * (batch.dim() - 2))
    shifts = torch.randint(2 * padding + 1, (batch.dim() - 2, len(batch)), device=batch.device)
    for axis, size in enumerate(batch.shape[2:], start=2):
        padded = padded.unfold(axis, size, 1)
    return padded.movedim(1, batch.dim() - 1)[
        (torch.arange(len(batch), device=batch.device), *shifts)
    ]


def flip(batch: Tensor) -> Tensor:
    """Mirror half of the examples, on average, along the last axis."""
    chosen = torch.rand(len(batch), *[1] * (batch.dim() - 1), device=batch.device) < 0.5
    return torch.where(chosen, batch.flip(-1), batch)


def cutout(batch: Tensor, size: int) -> Tensor:
    """Zero a square around a random point; it may overhang the edge (DeVries and Taylor, 2017)."""
    hole = torch.ones((), dtype=torch.bool, device=batch.device)
    for axis, length in enumerate(batch.shape[2:], start=2):
        start = torch.randint(length, (len(batch), 1), device=batch.device) - size // 2
        offsets = torch.arange(length, device=batch.device) - start
        shape = [len(batch)] + [length if a == axis else 1 for a in range(1, batch.dim())]
        hole = hole & ((offsets >= 0) & (offsets < size)).view(shape)
    return batch.masked_fill(hole, 0)


def mixup(inputs: Tensor, targets: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    """Blend the batch with a shuffle of itself (Zhang et al., 2018).

    One share is drawn, from Beta(alpha, alpha). Class targets must come as probabilities.
    """
    share = float(torch.distributions.Beta(alpha, alpha).sample())
    partner = torch.randperm(len(inputs), device=inputs.device)
    return inputs[partner].lerp(inputs, share), targets[partner].lerp(targets, share)
