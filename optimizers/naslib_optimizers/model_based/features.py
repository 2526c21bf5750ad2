"""The encodings that a method's ``encoding`` setting can name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from naslib_core import Architecture, Space
from naslib_core.space import encodings
from naslib_core.space.encodings import is_chain, scalar_positions
from naslib_core.typing import Floats

EncodingName: TypeAlias = Literal[
    "one-hot", "choices", "paths", "weisfeiler-lehman", "optimal-assignment", "statistics"
]

_KEPT_PATHS = 40
_DEEPEST = 3


class Features:
    """Encodes a batch as a list of matrices, each of which adds detail to those before it.

    ``choices`` is one-hot but for ordered choices, which get one column each. The encodings of
    the graph are joined by the choices that they cannot see, such as widths and learning rates.
    On a chain every architecture has one path, its own, so there ``paths`` is joined by all.

    ``optimal-assignment`` is ``weisfeiler-lehman`` from depth 1 on, with each count in unary. The
    dot product of two rows is then the sum of their smaller counts, which is the kernel of Kriege,
    Giscard and Wilson (NeurIPS 2016).
    """

    def __init__(self, name: EncodingName, space: Space) -> None:
        self._unary = name == "optimal-assignment"
        self.fixed = name in ("one-hot", "choices", "statistics")
        """Whether a column means the same in every call."""
        self._one_hot, self._ordinal = encodings.OneHot(space), encodings.Ordinal(space)
        positions = self._one_hot.positions
        shown = np.unique(positions).tolist()
        if name not in ("one-hot", "choices") and not (name == "paths" and is_chain(space)):
            shown = scalar_positions(space)
        ordered = [i for i, choice in enumerate(space.choices) if choice.ordered and i in shown]
        self._scales = ordered if name == "choices" else []
        self._columns = np.flatnonzero(
            np.isin(positions, shown) & ~np.isin(positions, self._scales)
        )
        self._graph: encodings.Encoding | None = None
        if name == "paths":
            self._graph = encodings.Paths(space, most=_KEPT_PATHS)
        elif name == "weisfeiler-lehman" or self._unary:
            self._graph = encodings.WeisfeilerLehman(space, depth=_DEEPEST)
        elif name == "statistics":
            self._graph = encodings.Statistics(space)

    def __call__(self, architectures: Sequence[Architecture]) -> list[Floats]:
        first = self._one_hot(architectures)
        if len(self._columns) < first.shape[1]:
            first = first[:, self._columns]
        if self._scales:
            first = np.hstack([first, self._ordinal(architectures)[:, self._scales]])
        if self._graph is None:
            return [first]
        if isinstance(self._graph, encodings.WeisfeilerLehman):
            levels = self._graph.levels(architectures)
        else:
            levels = [self._graph(architectures)]
        if self._unary:
            unary = [_unary(counts) for counts in levels]
            return [np.hstack([first, *unary[:2]]), *unary[2:]]
        return [np.hstack([first, levels[0]]), *levels[1:]]


def _unary(counts: Floats) -> Floats:
    """Return, for each column and each k from 1 to its largest count, whether a count reaches k."""
    largest = counts.max(axis=0)
    steps = range(1, int(largest.max()) + 1)
    return np.hstack([counts[:, largest >= k] >= k for k in steps], dtype=np.float64)
