"""A space cut down to the architectures that a table holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from naslib_core.errors import InputError, quoted
from naslib_core.space.base import Architecture, Space, as_architecture
from naslib_core.space.conditional import ConditionalSpace
from naslib_core.space.subspace import Subspace

Packed = NDArray[np.unsignedinteger[Any]]
"""Architectures as the rows of a matrix: each number plus one, then zeros up to the width."""

_MOST_UNPACKED = 70_000
_MOST_REMEMBERED = 300_000
_MOST_NEIGHBORHOODS = 20_000


def pack(architectures: Sequence[Sequence[int]] | NDArray[np.integer[Any]]) -> Packed:
    """Return the architectures in the form that tables keep."""
    if isinstance(architectures, np.ndarray):
        matrix = architectures
    else:
        matrix = np.full((len(architectures), max(map(len, architectures))), -1, dtype=np.int32)
        for row, architecture in zip(matrix, architectures, strict=True):
            row[: len(architecture)] = architecture
    packed: Packed = matrix.astype(np.min_scalar_type(int(matrix.max()) + 1)) + 1
    return packed


def sort_keys(rows: Packed) -> NDArray[np.bytes_]:
    """Return one byte string a row. They sort as the architectures do."""
    big_endian = np.ascontiguousarray(rows, dtype=rows.dtype.newbyteorder(">"))
    return big_endian.view(f"S{rows.shape[1] * rows.itemsize}")[:, 0]


class RowSpace(Subspace):
    """A space cut down to the architectures that a table holds. It is a ``Table``'s ``space``.

    ``sample`` is uniform over the rows. Where they are only part of the space, ``neighbors`` are
    the nearest rows, ``mutate`` draws from those and ``repair`` lands on the nearest one.

    Args:
        space: The whole space.
        rows: A matrix of unsigned integers with a canonical architecture a row: each index plus
            one, then zeros. The rows are distinct and sorted, since a file's own order could tell a
            method which are good.
    """

    _why_absent = "this table lacks it"

    def __init__(self, space: Space, rows: Packed) -> None:
        super().__init__(space.unrestricted)
        self.name = space.name
        self.rows = rows.view()
        self.rows.flags.writeable = False  # methods get this space, and rivals share it
        self._count = len(rows)
        self._keys = sort_keys(rows)
        self._unpacked: list[Architecture | None] = [None] * len(rows)
        self._numbers: dict[Architecture, int] = {}
        self._neighbors: dict[Architecture, Sequence[Architecture]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._space, self.rows)

    @property
    def size(self) -> int:
        return self._count

    @cached_property
    def complete(self) -> bool:
        """Whether every architecture of the space has a row."""
        return self._space.size_up_to(self._count) == self._count

    def architecture(self, number: int) -> Architecture:
        """Return the architecture in a row.

        Args:
            number: The row, counted from 0.
        """
        architecture = self._unpacked[number]
        if architecture is None and self._count <= _MOST_UNPACKED and len(self._numbers) > 500:
            self._unpack_all()
            architecture = self._unpacked[number]
        if architecture is None:
            architecture = tuple([value - 1 for value in self.rows[number].tolist() if value])
            self._remember(architecture, number)
            self._unpacked[number] = architecture
        return architecture

    def _unpack_all(self) -> None:
        """Unpack every row: for a small table that is cheaper than searching for some."""
        if self.rows.all():
            every = list(zip(*(self.rows.T - 1).tolist(), strict=True))
        else:
            every = [tuple([v - 1 for v in row if v]) for row in self.rows.tolist()]
        self._unpacked = list(every)
        self._numbers.update(zip(every, range(self._count), strict=True))

    def _remember(self, architecture: Architecture, number: int) -> None:
        if len(self._numbers) >= _MOST_REMEMBERED:
            self._numbers.clear()
            self._unpacked = [None] * self._count
        self._numbers[architecture] = number

    def find(self, architecture: Architecture) -> int | None:
        """Return the row of an architecture in any encoding, or ``None`` if it has none.

        Args:
            architecture: Any tuple.
        """
        number = self._numbers.get(architecture)
        if number is None and self._count <= _MOST_UNPACKED and len(self._numbers) < self._count:
            self._unpack_all()
            number = self._numbers.get(architecture)
        if number is None and self._space.is_valid(architecture):
            number = self._search(self._space.canonical(architecture))
            if number is not None:
                self._remember(architecture, number)
        return number

    def _search(self, canonical: Architecture) -> int | None:
        width = self.rows.itemsize
        if max(canonical, default=0) + 1 >= 256**width or len(canonical) > self.rows.shape[1]:
            return None
        key = b"".join([(int(value) + 1).to_bytes(width) for value in canonical]).rstrip(b"\0")
        number = int(self._keys.searchsorted(key))
        return number if number < self._count and self._keys[number] == key else None

    def row(self, architecture: Architecture | str) -> int:
        """Return the row of an architecture that must have one.

        Args:
            architecture: A tuple, or text in the space's notation.

        Raises:
            InputError: If the table lacks it.
        """
        try:
            return self._numbers[architecture]  # type: ignore[index]
        except (KeyError, TypeError):
            number = self.find(as_architecture(self._space, architecture))
        if number is None:
            raise InputError(f"{quoted(architecture)} is not in this table of {self.name!r}")
        return number

    def architectures(self) -> Iterator[Architecture]:
        return map(self.architecture, range(self._count))

    def sample(self, rng: np.random.Generator) -> Architecture:
        number = int(rng.random() * self._count)
        return self._unpacked[number] or self.architecture(number)

    def is_valid(self, architecture: Architecture) -> bool:
        return isinstance(architecture, tuple) and self.find(architecture) is not None

    def canonical(self, architecture: Architecture) -> Architecture:
        number = self.find(architecture)
        return self._space.canonical(architecture) if number is None else self.architecture(number)

    def neighbors(self, architecture: Architecture) -> Sequence[Architecture]:
        near = self._neighbors.get(architecture)
        if near is None:
            if self.complete:
                near = tuple(map(self.canonical, self._space.neighbors(architecture)))
            else:
                near = self._nearest_rows(self.canonical(architecture))
            if len(self._neighbors) >= _MOST_NEIGHBORHOODS:
                self._neighbors.clear()
            self._neighbors[architecture] = near
        return near

    def _nearest_rows(self, architecture: Architecture) -> tuple[Architecture, ...]:
        """Return the rows within the least distance that reaches a handful of them.

        The single nearest row would not do: two rows are often each other's nearest, and a
        search that mutates could never leave the pair.
        """
        distances = self._distances(architecture)
        own = self.find(architecture)
        if own is not None:
            distances[own] = np.iinfo(np.uint16).max
        wanted = min(max(len(architecture) - 1, 1), 5, self._count - (own is not None))
        if not wanted:
            return ()
        radius = np.partition(distances, wanted - 1)[wanted - 1]
        return tuple(map(self.architecture, np.flatnonzero(distances <= radius).tolist()))

    @cached_property
    def _columns(self) -> Packed:
        if type(self._space).coordinates is Space.coordinates:
            return np.ascontiguousarray(self.rows.T)
        return np.ascontiguousarray(pack([self.coordinates(a) for a in self.architectures()]).T)

    def _distances(self, architecture: Architecture) -> NDArray[Any]:
        """Count the places that differ. In a range, a third of the scale counts as one place."""
        point = [int(value) + 1 for value in self.coordinates(architecture)]
        point += [0] * (len(self._columns) - len(point))
        ranges = {i: c.range for i, c in enumerate(self.choices) if c.range is not None}
        distances: NDArray[Any] = np.zeros(self._count, dtype=np.float64 if ranges else np.uint16)
        for position, (column, value) in enumerate(zip(self._columns, point, strict=False)):
            if position in ranges:
                scale = ranges[position].to_scale
                distances += 3 * np.abs(scale(column - 1) - scale(value - 1))
            else:
                distances += column != value
        return distances

    def mutate(self, architecture: Architecture, rng: np.random.Generator) -> Architecture:
        if self.complete:
            vars(self)["mutate"] = self._space.mutate  # later calls go straight there
            return self._space.mutate(architecture, rng)
        return super().mutate(architecture, rng)

    def crossover(
        self, first: Architecture, second: Architecture, rng: np.random.Generator
    ) -> Architecture:
        if isinstance(self._space, ConditionalSpace):
            return super().crossover(first, second, rng)
        # Not the whole space's own, which would change the trials of studies stored by 0.1.0.
        return Space.crossover(self, first, second, rng)

    def repair(self, vector: Sequence[int]) -> Architecture:
        number = self._numbers.get(tuple(vector))
        if number is not None:
            return self.architecture(number)
        architecture = self._space.repair(vector)
        number = self.find(architecture)
        if number is None:
            distances = self._distances(architecture)
            nearest = np.flatnonzero(distances == distances.min())
            # Always taking the first of several would favour rows with low indices.
            spread = sum(i * (value + 1) for i, value in enumerate(architecture, start=1))
            number = int(nearest[spread % len(nearest)])
        return self.architecture(number)
