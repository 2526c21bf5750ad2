"""The shared tensors: for each piece one, which is the largest in every dimension."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Sequence

import torch
from torch import nn

from naslib_torch.supernet.pieces import Piece


class Pool:
    """Holds ``weights`` by the pieces' keys. It grows when a network needs more."""

    def __init__(self, device: torch.device) -> None:
        self.weights: dict[Hashable, nn.Parameter] = {}
        self._device = device

    def holds(self, piece: Piece) -> bool:
        """Say whether there is room for a piece."""
        shared = self.weights.get(piece.key)
        return shared is not None and all(map(int.__le__, piece.shape, shared.shape))

    @torch.no_grad()
    def admit(self, pieces: Iterable[Piece]) -> None:
        """Make room for a new network's pieces.

        New room is filled from the network's own initial values, by torch's default generator.
        """
        for piece in itertools.filterfalse(self.holds, pieces):
            old, values = self.weights.get(piece.key), piece.of(piece.parameter).cpu()
            if old is not None:
                shape = tuple(map(max, piece.shape, old.shape))
                larger = values.flatten()[torch.randint(values.numel(), shape)]
                piece.within(larger).copy_(values)
                piece._replace(shape=tuple(old.shape)).within(larger).copy_(old)
                values = larger
            values = values.clone(memory_format=torch.contiguous_format)
            self.weights[piece.key] = nn.Parameter(values.to(self._device))


class Slices:
    """A network's parts of a pool's tensors. They are valid until the pool grows.

    The network computes with copies, so it stays a plain module, with its own buffers and ties.
    """

    @torch.no_grad()
    def __init__(self, pool: Pool, pieces: Sequence[Piece]) -> None:
        self._pairs = [(piece, pool.weights[piece.key]) for piece in pieces]
        self._views = [(p.of(p.parameter), p.within(shared)) for p, shared in self._pairs]

    @torch.no_grad()
    def load_weights(self) -> None:
        """Give the network the shared values."""
        for own, shared in self._views:
            own.copy_(shared)

    def move_gradients(self) -> None:
        """Move the network's gradients over to the shared tensors, adding to any there."""
        for piece, shared in self._pairs:
            if (whole := piece.parameter.grad) is None:
                continue
            gradient, total = piece.of(whole.to_dense() if whole.is_sparse else whole), shared.grad
            if total is not None:
                piece.within(total).add_(gradient)
            elif shared.shape == piece.shape:
                shared.grad = gradient.contiguous()
            else:
                shared.grad = total = torch.zeros_like(shared)
                piece.within(total).copy_(gradient)
        for piece, _ in self._pairs:
            piece.parameter.grad = None
