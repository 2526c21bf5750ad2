"""The shared tensors: for each piece one, which is the largest in every dimension."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

import torch
from torch import nn

from naslib_torch.supernet.pieces import Piece


class Pool:
    """Holds ``weights`` by the pieces' keys. It grows when a network needs more."""

    def __init__(self, device: torch.device) -> None:
        self.weights: dict[Hashable, nn.Parameter] = {}
        self._device = device

    @torch.no_grad()
    def admit(self, pieces: Iterable[Piece]) -> bool:
        """Make room for a new network's pieces, and say whether any was lacking.

        New room is filled from the network's own initial values, by torch's default generator.
        """
        grown = False
        for piece in pieces:
            old = self.weights.get(piece.key)
            if old is not None and all(map(int.__le__, piece.shape, old.shape)):
                continue
            values, grown = piece.of(piece.parameter).cpu(), True
            if old is not None:
                shape = tuple(map(max, piece.shape, old.shape))
                larger = values.flatten()[torch.randint(values.numel(), shape)]
                piece.within(larger).copy_(values)
                piece._replace(shape=tuple(old.shape)).within(larger).copy_(old)
                values = larger
            values = values.clone(memory_format=torch.contiguous_format)
            self.weights[piece.key] = nn.Parameter(values.to(self._device))
        return grown


class Loan:
    """A network's use of a pool, which holds until the pool grows.

    The network computes with copies, so it stays a plain module, with its own buffers and ties.
    """

    def __init__(self, pool: Pool, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self._shared = [pool.weights[piece.key] for piece in pieces]
        self._from = [p.within(w.detach()) for p, w in zip(pieces, self._shared, strict=True)]
        self._to = [piece.of(piece.parameter.detach()) for piece in pieces]

    def lend(self) -> None:
        """Give the network the shared values."""
        for own, shared in zip(self._to, self._from, strict=True):
            own.copy_(shared)

    def repay(self) -> None:
        """Move the network's gradients over to the shared tensors, adding to any there."""
        for piece, shared in zip(self._pieces, self._shared, strict=True):
            if (whole := piece.parameter.grad) is None:
                continue
            gradient = piece.of(whole.to_dense() if whole.is_sparse else whole)
            if shared.grad is None and shared.shape == piece.shape:
                shared.grad = gradient.contiguous()
                continue
            if shared.grad is None:
                shared.grad = torch.zeros_like(shared)
            piece.within(shared.grad).add_(gradient)
        for piece in self._pieces:
            piece.parameter.grad = None
