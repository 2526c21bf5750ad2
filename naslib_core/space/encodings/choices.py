"""Encodings of the choices themselves."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from naslib_core.space.base import Architecture, Space
from naslib_core.space.choice import Choice
from naslib_core.space.conditional import conditions_of
from naslib_core.space.encodings.base import Matrix, specimens
from naslib_core.space.graph_space import GraphSpace
from naslib_core.space.template import WIRING, Condition


class _Positions:
    """Reads architectures as vectors of indices of one length.

    A space without choices is read by its ``coordinates``, with 0 for "ends before this place".
    Their length and range are those of a fixed sample, and what lies beyond is cut off.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self.ranges = {i: c.range for i, c in enumerate(space.choices) if c.range is not None}
        self.conditions = {i: c for i, c in enumerate(conditions_of(space)) if c}
        if space.choices:
            self.sizes = np.array([len(choice.values) for choice in space.choices])
        else:
            sample = specimens(space)
            width = max(1, *(len(space.coordinates(architecture)) for architecture in sample))
            self.sizes = self._padded(sample, width).max(axis=0) + 1

    def _padded(self, architectures: Sequence[Architecture], width: int) -> NDArray[np.intp]:
        indices = np.full((len(architectures), width), -1, dtype=np.intp)
        for row, architecture in zip(indices, architectures, strict=True):
            point = self._space.coordinates(architecture)[:width]
            row[: len(point)] = point
        return indices + 1

    def indices(self, architectures: Sequence[Architecture]) -> NDArray[np.intp]:
        if self._space.choices:
            return np.array(architectures, dtype=np.intp).reshape(-1, len(self.sizes))
        indices = self._padded(architectures, len(self.sizes))
        return np.asarray(np.minimum(indices, self.sizes - 1))

    def scaled(self, indices: NDArray[np.intp]) -> Matrix:
        scaled: Matrix = indices / np.maximum(self.sizes - 1, 1)
        for position, values in self.ranges.items():
            if not values.even and len(values) > 1:
                first, last = values.to_scale([0, len(values) - 1])
                scaled[:, position] = (values.to_scale(indices[:, position]) - first) / (
                    last - first
                )
        return scaled

    def active(self, indices: NDArray[np.intp]) -> NDArray[np.bool_]:
        active = np.ones(indices.shape, dtype=np.bool_)
        for position, condition in self.conditions.items():
            active[:, position] = holds(condition, indices.T)
        return active


def holds(condition: Condition, columns: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Test a condition on many architectures, given as one row of indices a position."""
    met = np.ones(columns.shape[1], dtype=np.bool_)
    for position, on in condition:
        column = columns[position]
        if isinstance(on, range):
            met &= (on.start <= column) & (column < on.stop)
        else:
            met &= (column[:, None] == np.array(list(on))).any(axis=1)
    return met


class Active:
    """One column a choice: 1 where it is active, and 0 where a ``When`` or ``Repeat`` omits it.

    Args:
        space: The space whose architectures are encoded.
    """

    def __init__(self, space: Space) -> None:
        self._positions = _Positions(space)

    def __call__(self, architectures: Sequence[Architecture]) -> Matrix:
        return self._positions.active(self._positions.indices(architectures)).astype(np.float64)


class Ordinal:
    """One column a choice: the index of its value, scaled to run from 0 to 1.

    A range runs along its own scale, which may be logarithmic. An inactive choice is 0.5.

    Args:
        space: The space whose architectures are encoded.
    """

    def __init__(self, space: Space) -> None:
        self._positions = _Positions(space)

    def __call__(self, architectures: Sequence[Architecture]) -> Matrix:
        indices = self._positions.indices(architectures)
        scaled = self._positions.scaled(indices)
        if self._positions.conditions:
            scaled[~self._positions.active(indices)] = 0.5
        return scaled


class OneHot:
    """One column for each value of each choice, which is 1 where that value is chosen.

    ``positions`` gives the choice of each column. A choice with more than ``most_values`` values
    has that many columns, which neighbouring values share. A range has one column for each bound,
    and a value divides its 1 between them. An inactive choice has only zeros.

    Args:
        space: The space whose architectures are encoded.
        most_values: The most columns that one choice gets.

    Examples:
        >>> from naslib_core.space.encodings import OneHot
        >>> space = nas.GraphSpace.from_choices({"op": ["conv", "pool"], "kernel": [3, 5, 7]})
        >>> OneHot(space)([(0, 2), (1, 0)]).tolist()
        [[1.0, 0.0, 0.0, 0.0, 1.0], [0.0, 1.0, 1.0, 0.0, 0.0]]
    """

    MOST_VALUES = 256

    def __init__(self, space: Space, *, most_values: int = MOST_VALUES) -> None:
        self._positions = _Positions(space)
        self._ranged = list(self._positions.ranges)
        self._widths = np.minimum(self._positions.sizes, most_values)
        self._widths[self._ranged] = 2
        self._starts = np.cumsum(self._widths) - self._widths
        self.positions = np.repeat(np.arange(len(self._widths)), self._widths)

    def __call__(self, architectures: Sequence[Architecture]) -> Matrix:
        indices = self._positions.indices(architectures)
        columns = indices * self._widths // self._positions.sizes + self._starts
        encoded = np.zeros((len(indices), len(self.positions)))
        encoded[np.arange(len(indices))[:, None], columns] = 1.0
        if self._ranged:
            scaled = self._positions.scaled(indices)[:, self._ranged]
            encoded[:, self._starts[self._ranged]] = 1 - scaled
            encoded[:, self._starts[self._ranged] + 1] = scaled
        if self._positions.conditions:
            encoded *= self._positions.active(indices)[:, self.positions]
        return encoded


def scalar_positions(space: Space) -> list[int]:
    """Return the positions of the choices that decide neither an op nor an edge.

    Graph encodings miss these choices.

    Args:
        space: Any space. One without a template gives an empty list.
    """
    whole = space.unrestricted
    if not isinstance(whole, GraphSpace):
        return []
    template = whole.template
    places = [*template.nodes.values(), *template.edges.values()]
    structural = {
        value.name
        for attributes in places
        for key, value in attributes.items()
        if isinstance(value, Choice) and key in ("op", *WIRING)
    }
    return [i for i, choice in enumerate(whole.choices) if choice.name not in structural]


def is_chain(space: Space) -> bool:
    """Say whether the space has a template in which no node has two inputs.

    Args:
        space: Any space.
    """
    whole = space.unrestricted
    return isinstance(whole, GraphSpace) and all(len(p) < 2 for p in whole.template.pred.values())
