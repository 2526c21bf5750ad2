"""The graph features of Kadlecová et al., "GRAF" (ICML 2024)."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from naslib_core.space.base import Architecture, Space
from naslib_core.space.choice import Op
from naslib_core.space.encodings.base import Matrix
from naslib_core.space.encodings.choices import is_chain
from naslib_core.space.encodings.networks import Flags, Input, NetworkReader, Numbers

Counts = NDArray[np.int32]

_MOST_IN_ALL_SUBSETS, _MOST_PAIRED = 7, 12
_MOST_POSITIONS = 16
_MOST_AT_ONCE = 4_000_000
_NEVER = 2**29
_LEAD = 2**12  # a path's lead is worth more than any count of ops on it


class Graf:
    """Counts, paths and degrees in the graph, for each subset of the ops.

    For each subset and each input there are: the lengths of the shortest and of the longest path
    to the output that has only these ops, or 4096 and -1 if there is none; how many of them lie on
    the path on which they most outnumber the others, which is the longest path of the authors'
    code; how many lie downstream; and how many the input feeds. Then come how many feed the
    output, and the sums of their degrees. A chain has instead the counts in all, and among its
    first ops, from the first one to the first 15.

    As in the authors' code, the zero op and the identity are ops like any other. With more than
    seven ops, the subsets are those of one or two ops and their complements. The columns are the
    same in every call.

    Args:
        space: The space whose architectures are encoded.
    """

    def __init__(self, space: Space) -> None:
        self._reader = NetworkReader(space)
        self._chain = is_chain(space)
        meanings = self._reader.meanings
        self._inputs = [label for label, m in enumerate(meanings) if isinstance(m, Input)]
        self._ops = [label for label, m in enumerate(meanings) if isinstance(m, Op)]
        self._subsets = _subsets(len(self._ops))

    def __call__(self, architectures: Sequence[Architecture]) -> Matrix:
        labels, sources, links = self._reader.whole(architectures)
        is_op = np.array([isinstance(m, Op) for m in self._reader.meanings])
        member = np.zeros((len(is_op), self._subsets.shape[1]), dtype=np.bool_)
        member[self._ops] = self._subsets
        step = max(_MOST_AT_ONCE // (len(labels) * max(member.shape[1], 1)), 1)
        pieces = []
        for start in range(0, max(len(architectures), 1), step):
            own = labels[:, start : start + step]
            graph = _Graph(
                is_op[own], member[own], sources, [f[:, start : start + step] for f in links]
            )
            parts = (
                graph.running() if self._chain else graph.features([own == i for i in self._inputs])
            )
            pieces.append(np.hstack(parts, dtype=np.float64))
        return np.vstack(pieces)


def _subsets(count: int) -> Flags:
    """Return which ops, by row, are in each subset, by column."""
    sizes = set(range(1, count + 1))
    if count > _MOST_IN_ALL_SUBSETS:
        sizes = {1, count - 1, count} | ({2, count - 2} if count <= _MOST_PAIRED else set())
    chosen = [c for size in sorted(sizes) for c in itertools.combinations(range(count), size)]
    flags = [[op in subset for subset in chosen] for op in range(count)]
    return np.array(flags, dtype=np.bool_).reshape(count, len(chosen))


class _Graph:
    """Arrays of units by architectures. ``member`` has a third axis, of subsets."""

    def __init__(
        self, is_op: Flags, member: Flags, sources: list[Numbers], links: list[Flags]
    ) -> None:
        self._is_op, self._member = is_op, member
        self._feeds = [
            (unit, feeding, links[unit]) for unit, feeding in enumerate(sources) if len(feeding)
        ]

    def running(self) -> list[Counts]:
        """Return how many of the first ops are in each subset, for each number of them."""
        places = self._is_op.cumsum(axis=0)
        firsts = ((places <= n)[:, :, None] for n in (_NEVER, *range(1, _MOST_POSITIONS)))
        return [(self._member & first).sum(axis=0, dtype=np.int32) for first in firsts]

    def features(self, inputs: list[Flags]) -> list[Counts]:
        """Return the columns of a cell, in groups of one a subset."""
        member, is_op = self._member, self._is_op[:, :, None]
        parts = []
        for start in inputs:
            shortest = self._cheapest(start, np.where(is_op, np.where(member, 1, _NEVER), 0))[-1]
            longest = self._cheapest(start, np.where(is_op, np.where(member, -1, _NEVER), 0))[-1]
            costs = np.where(is_op, np.where(member, -_LEAD - 1, _LEAD), 0)
            reached = self._cheapest(start, costs)
            downstream = reached[:, :, :1] < _NEVER // 2
            parts += [
                np.minimum(shortest, _LEAD),
                np.where(longest < _NEVER // 2, -longest, -1),
                np.where(downstream[-1], -reached[-1] % _LEAD, 0),
                (member & downstream).sum(axis=0),
                (member * self._fed_by(start)[:, :, None]).sum(axis=0),
            ]
        entering, leaving = np.zeros((2, *self._is_op.shape), dtype=np.int32)
        last = np.zeros_like(self._is_op)
        last[-1] = True
        for unit, feeding, links in reversed(self._feeds):
            entering[unit] = links.sum(axis=0)
            leaving[feeding] += links
            last[feeding] |= links & last[unit] & ~self._is_op[unit]
        return parts + [
            (member * each[:, :, None]).sum(axis=0) for each in (last, entering, leaving)
        ]

    def _cheapest(self, start: Flags, costs: NDArray[np.int64]) -> Counts:
        """Return the least sum of costs on a path from the start to each unit."""
        least = np.full(costs.shape, _NEVER, dtype=np.int32)
        least[start] = 0
        for unit, feeding, links in self._feeds:
            offered = np.where(links[:, :, None], least[feeding], _NEVER).min(axis=0)
            summed = np.where(offered < _NEVER // 2, offered + costs[unit], _NEVER)
            least[unit] = np.minimum(least[unit], summed)
        return least

    def _fed_by(self, start: Flags) -> Flags:
        """Return the units that the start reaches without passing an op."""
        fed = start.copy()
        for unit, feeding, links in self._feeds:
            fed[unit] |= (links & fed[feeding] & ~self._is_op[feeding]).any(axis=0)
        return fed
