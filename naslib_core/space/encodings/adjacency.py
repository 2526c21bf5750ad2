"""Graphs as a graph network reads them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from naslib_core.space.base import Architecture, Space
from naslib_core.space.encodings.base import Matrix
from naslib_core.space.encodings.networks import JUNCTION, NetworkReader


class Adjacency:
    """Each architecture as a graph whose vertices are its ops, its inputs and its output.

    An op on an edge becomes a vertex, and a node without an op is bridged. Zero ops, identities
    and dead branches stay. ``kinds`` is the number of labels.

    Args:
        space: The space whose architectures are encoded.
    """

    def __init__(self, space: Space) -> None:
        self._reader = NetworkReader(space)
        self.kinds = len(self._reader.meanings)

    def __call__(self, architectures: Sequence[Architecture]) -> tuple[Matrix, Matrix]:
        """Return the vertices' labels and the edges, padded with zeros to the largest graph.

        Returns:
            ``labels[a, v, k]`` is 1 if vertex ``v`` of architecture ``a`` is of kind ``k``, and
            ``edges[a, v, w]`` is 1 if ``v`` feeds ``w``. Kind 0 is an op that a fixed sample of
            the space did not show.
        """
        labels, sources, links = self._reader.whole(architectures)
        units, count = labels.shape
        fed = np.zeros((units, count, units), dtype=np.bool_)
        sent = np.zeros_like(fed)
        for unit, feeding in enumerate(sources):
            fed[unit] = (sent[feeding] & links[unit][:, :, None]).any(axis=0)
            bridged = labels[unit] == JUNCTION
            sent[unit, bridged] = fed[unit, bridged]
            sent[unit, ~bridged, unit] = True
        real = labels.T != JUNCTION
        order = np.argsort(~real, axis=1, kind="stable")[:, : real.sum(axis=1).max(initial=0)]
        rows = np.arange(count)[:, None]
        real, kept = real[rows, order], labels.T[rows, order]
        kinds = np.eye(self.kinds)[np.where(kept < self.kinds, kept, 0)] * real[:, :, None]
        edges = fed[order[:, None, :], rows[:, :, None], order[:, :, None]] & real[:, None, :]
        return kinds, edges.astype(np.float64)
