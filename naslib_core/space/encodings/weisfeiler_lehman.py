"""Weisfeiler-Lehman subtree features, as Ru et al. use them in NAS-BOWL (ICLR 2021)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from naslib_core.space.base import Architecture, Space
from naslib_core.space.encodings.base import Matrix, Occurrences, counted, mixed
from naslib_core.space.encodings.networks import NetworkReader


class WeisfeilerLehman:
    """How often each op occurs with each tree of ancestors, up to ``depth`` steps back.

    The vertices are the live ops, the inputs and the output; identities and plain junctions are
    bridged. The columns are the trees that occur in the batch, so **encode in one call all that
    is to be compared**.

    Args:
        space: The space whose architectures are encoded.
        depth: How many steps back the trees reach.
    """

    def __init__(self, space: Space, *, depth: int = 2) -> None:
        self._reader = NetworkReader(space)
        self._depth = depth

    def __call__(self, architectures: Sequence[Architecture]) -> Matrix:
        return np.hstack(self.levels(architectures))

    def levels(self, architectures: Sequence[Architecture]) -> list[Matrix]:
        """Return the counts for each depth from 0, which counts the ops, to ``depth``.

        Args:
            architectures: The batch. Each matrix has a row for each of them.
        """
        return [counted(*found, len(architectures)) for found in self.occurrences(architectures)]

    def occurrences(self, architectures: Sequence[Architecture]) -> list[Occurrences]:
        """Return for each depth each tree's row in the batch, and a hash that never changes.

        Args:
            architectures: The batch.
        """
        networks = self._reader(architectures)
        vertices = networks.live & ~networks.passes
        vertices[-1] = True  # so that a network cut in two has a row that is not all zeros
        rows = np.nonzero(vertices)[1]
        colours = networks.codes
        levels = [(rows, colours[vertices])]
        for _ in range(self._depth):
            sent = mixed(colours)
            received = np.zeros_like(sent)
            for unit, sources in enumerate(networks.sources):
                received[unit] = (sent[sources] * networks.links[unit]).sum(axis=0)
                np.copyto(sent[unit], received[unit], where=networks.passes[unit])
            colours = mixed(colours ^ mixed(received))
            levels.append((rows, colours[vertices]))
        return levels
