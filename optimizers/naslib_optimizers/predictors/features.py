"""The encodings that an ``encoding`` setting can name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from naslib_core import Architecture, Space
from naslib_core.space import encodings
from naslib_core.space.encodings import is_chain, scalar_positions
from naslib_core.typing import Floats

EncodingName: TypeAlias = Literal[
    "one-hot", "choices", "paths", "weisfeiler-lehman", "optimal-assignment", "statistics"
]

Hashes: TypeAlias = NDArray[np.uint64]
Occurrences: TypeAlias = tuple[NDArray[np.intp], Hashes]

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

    Paths and trees have a column if ``settle`` has met them. For a ``linear`` predictor, one more
    column at each depth has the length of all other trees, so that a row keeps its length.
    """

    def __init__(self, name: EncodingName, space: Space, *, linear: bool = False) -> None:
        self._unary = name == "optimal-assignment"
        self._linear = linear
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
            self._graph = encodings.Paths(space)
        elif name == "weisfeiler-lehman" or self._unary:
            self._graph = encodings.WeisfeilerLehman(space, depth=_DEEPEST)
        elif name == "statistics":
            self._graph = encodings.Statistics(space)
        self._keys: list[Hashes] = []

    def settle(self, architectures: Sequence[Architecture]) -> None:
        """Choose the paths or trees that have columns, from those of these architectures."""
        found = self._occurrences(architectures)
        self._keys = [np.unique(hashes) for _, hashes in found]
        if isinstance(self._graph, encodings.Paths):
            distinct, counts = np.unique(found[0][1], return_counts=True)
            self._keys = [np.sort(distinct[np.argsort(-counts, kind="stable")[:_KEPT_PATHS]])]

    def _occurrences(self, architectures: Sequence[Architecture]) -> list[Occurrences]:
        if isinstance(self._graph, encodings.Paths):
            return [self._graph.occurrences(architectures)]
        if not isinstance(self._graph, encodings.WeisfeilerLehman):
            return []
        found = self._graph.occurrences(architectures)
        if self._unary:  # a tree's second occurrence in a row is another tree
            return [(rows, hashes + _earlier(rows, hashes)) for rows, hashes in found]
        return found

    def _counts(self, found: Occurrences, keys: Hashes, height: int) -> Floats:
        rows, hashes = found
        rest = self._linear and isinstance(self._graph, encodings.WeisfeilerLehman)
        met, width = np.isin(hashes, keys), len(keys) + rest
        cells = rows[met] * width + keys.searchsorted(hashes[met])
        counts = np.bincount(cells, minlength=height * width).reshape(height, width).astype(float)
        if rest:  # the first n odd numbers add up to the square of n
            odd = 2.0 * _earlier(rows[~met], hashes[~met]) + 1
            counts[:, -1] = np.sqrt(np.bincount(rows[~met], odd, minlength=height))
        return counts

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
        if isinstance(self._graph, encodings.Statistics):
            return [np.hstack([first, self._graph(architectures)])]
        pairs = zip(self._occurrences(architectures), self._keys, strict=True)
        levels = [self._counts(found, keys, len(architectures)) for found, keys in pairs]
        return [np.hstack([first, *levels[: 1 + self._unary]]), *levels[1 + self._unary :]]


class ScalarChoices:
    """The choices that decide neither an op nor an edge: one-hot, or one column if ordered."""

    def __init__(self, space: Space) -> None:
        self._one_hot, self._ordinal = encodings.OneHot(space), encodings.Ordinal(space)
        self._active, scalars = encodings.Active(space), scalar_positions(space)
        self._scales = [i for i in scalars if space.choices[i].ordered]
        self._columns = np.isin(self._one_hot.positions, sorted({*scalars} - {*self._scales}))

    def __call__(self, architectures: Sequence[Architecture]) -> Floats:
        places = np.where(self._active(architectures), self._ordinal(architectures), _INACTIVE)
        return np.hstack([self._one_hot(architectures)[:, self._columns], places[:, self._scales]])


def standardised(losses: Floats) -> tuple[Floats, float, float]:
    """Return losses with a mean of 0 and a deviation of 1, then what was taken off and the scale.

    Both are rounded, so that losses which are standard already keep every bit.
    """
    size = np.abs(losses).max() or 1.0  # the square of a diverged loss may overflow
    scale = float(f"{(losses / size).std() * size:.4g}") or 1.0
    centre = round(float((losses / size).mean() * size / scale), 4) * scale
    return (losses - centre) / scale, centre, scale


def _bells(places: Floats) -> Floats:
    """Return a row of length 1 for each place on a scale. Near places have similar rows."""
    heights = np.exp(-0.5 * ((places[:, None] - _KNOTS) / _KNOTS[1]) ** 2)
    return np.asarray(heights / np.linalg.norm(heights, axis=1, keepdims=True))


def _earlier(rows: NDArray[np.intp], hashes: Hashes) -> Hashes:
    """Return for each occurrence how many before it have the same row and hash."""
    order, places = np.lexsort((hashes, rows)), np.arange(len(rows))
    new = np.ones(len(rows), dtype=np.bool_)
    new[1:] = (np.diff(rows[order]) != 0) | (np.diff(hashes[order]) != 0)
    earlier = np.empty(len(rows), dtype=np.uint64)
    earlier[order] = places - np.maximum.accumulate(places * new)
    return earlier
