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
_KNOTS = np.linspace(0, 1, 7)
_INACTIVE = -1.0


class Features:
    """Encodes a batch as a list of matrices, each of which adds detail to those before it.

    ``choices`` is one-hot but for ordered choices, which get one column each, with -1 for inactive
    as in SMAC. The encodings of the graph are joined by the choices that they cannot see, such as
    widths and learning rates. On a chain every architecture has one path, its own, so there
    ``paths`` is joined by all. For a predictor that is ``linear`` in its features, a range is seven
    overlapping bells, or no value inside it could be best.

    ``optimal-assignment`` is ``weisfeiler-lehman`` from depth 1 on, with each count in unary. The
    dot product of two rows is then the sum of their smaller counts, which is the kernel of Kriege,
    Giscard and Wilson (NeurIPS 2016).
    """

    def __init__(self, name: EncodingName, space: Space, *, linear: bool = False) -> None:
        self._unary = name == "optimal-assignment"
        self.fixed = name in ("one-hot", "choices", "statistics")
        """Whether a column means the same in every call."""
        self._one_hot, self._ordinal = encodings.OneHot(space), encodings.Ordinal(space)
        self._active = encodings.Active(space)
        positions = self._one_hot.positions
        shown = np.unique(positions).tolist()
        if name not in ("one-hot", "choices") and not (name == "paths" and is_chain(space)):
            shown = scalar_positions(space)
        ordered = [i for i, choice in enumerate(space.choices) if choice.ordered and i in shown]
        self._ranges = [i for i in ordered if linear and space.choices[i].range is not None]
        self._scales = [i for i in ordered if name == "choices" and i not in self._ranges]
        self._columns = np.flatnonzero(
            np.isin(positions, shown) & ~np.isin(positions, self._scales + self._ranges)
        )
        self.width = len(positions)
        """How many columns the choices take on the way, whatever the encoding."""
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
        if self._scales or self._ranges:
            places, active = self._ordinal(architectures), self._active(architectures)
            scales = np.where(active, places, _INACTIVE)[:, self._scales]
            bells = [_bells(places[:, i]) * active[:, i, None] for i in self._ranges]
            first = np.hstack([first, scales, *bells])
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


def _bells(places: Floats) -> Floats:
    """Return a row of length 1 for each place on a scale. Near places have similar rows."""
    heights = np.exp(-0.5 * ((places[:, None] - _KNOTS) / _KNOTS[1]) ** 2)
    return np.asarray(heights / np.linalg.norm(heights, axis=1, keepdims=True))


def _unary(counts: Floats) -> Floats:
    """Return, for each column and each k from 1 to its largest count, whether a count reaches k."""
    largest = counts.max(axis=0)
    steps = range(1, int(largest.max()) + 1)
    return np.hstack([counts[:, largest >= k] >= k for k in steps], dtype=np.float64)
