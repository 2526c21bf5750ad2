"""The numbers that a surrogate's models read.

A stored model is tied to these columns, so a change here needs a new format version.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from naslib_core.space import Architecture, GraphSpace, Op, Space
from naslib_core.space.encodings import Active, Encoding, OneHot, Ordinal
from naslib_core.typing import Floats


class ChoiceFeatures:
    """A column for each value of each choice, each op's count, and each ordered choice's index.

    A choice on an absent edge sets no column. Ops are counted apart in each unconnected part of
    the template.
    """

    def __init__(self, space: Space) -> None:
        sizes = [len(choice.values) for choice in space.choices]
        self._one_hot = OneHot(space, most_values=max(sizes))
        self._ordered = np.flatnonzero([choice.ordered for choice in space.choices])
        parts, gates = _edge_choices(space)
        counted: dict[Hashable, int] = {}
        counts = [
            counted.setdefault((parts.get(i), value.name), len(counted) + 1)
            if isinstance(value, Op)
            else 0
            for i, choice in enumerate(space.choices)
            for value in choice.values
        ]
        self._counts = np.eye(1 + len(counted))[counts]
        self._gated = bool(gates)
        self._gates = np.array([gates[i][0] if i in gates else i for i in range(len(sizes))])
        opens = [
            [i not in gates or index in gates[i][1] for index in range(sizes[gate])]
            for i, gate in enumerate(self._gates)
        ]
        self._opens = np.concatenate(opens)
        self._gate_starts = np.cumsum([0, *map(len, opens[:-1])])

    def __call__(self, architecture: Architecture) -> Floats:
        row: Floats = self.many([architecture])[0]
        return row

    def many(self, architectures: Sequence[Architecture]) -> Floats:
        """Return a row for each architecture."""
        indices = np.array(architectures)
        chosen = self._one_hot(indices)  # type: ignore[arg-type]
        if self._gated:
            present = self._opens[self._gate_starts + indices.take(self._gates, axis=1)]
            chosen *= present.take(self._one_hot.positions, axis=1)
        parts = [chosen, chosen @ self._counts, indices.take(self._ordered, axis=1)]
        return np.concatenate(parts, axis=1, dtype=np.float32)


class SettingFeatures:
    """For a space with ranges or conditions: the encodings ``OneHot``, ``Ordinal`` and ``Active``.

    A range is read by its place on its own scale, and its values are never listed.
    """

    def __init__(self, space: Space) -> None:
        self._parts: list[Encoding] = [OneHot(space), Ordinal(space), Active(space)]

    def __call__(self, architecture: Architecture) -> Floats:
        return np.concatenate([part([architecture])[0] for part in self._parts], dtype=np.float32)


class CoordinateFeatures:
    """The first ``width`` coordinates, for a space without choices. Missing ones are -1."""

    def __init__(self, space: Space, width: int) -> None:
        self._space = space
        self.width = width

    def __call__(self, architecture: Architecture) -> Floats:
        point = list(self._space.coordinates(architecture)[: self.width])
        return np.array(point + [-1] * (self.width - len(point)), dtype=np.float32)


def _edge_choices(space: Space) -> tuple[dict[int, int], dict[int, tuple[int, frozenset[int]]]]:
    """Return the part of the template that each edge's choice is in, and any one gate it has."""
    if not isinstance(space, GraphSpace):
        return {}, {}
    import networkx as nx

    components = nx.weakly_connected_components(space.template)
    part_of = {node: number for number, nodes in enumerate(components) for node in nodes}
    placed = [(space.positions[c.name], edge) for c, edge in space.placed]
    positions = [position for position, _ in placed]
    alone = {i: edge for i, edge in placed if edge is not None and positions.count(i) == 1}
    parts = {i: part_of[edge[0]] for i, edge in alone.items()}
    return parts, {i: space.gates[e][0] for i, e in alone.items() if len(space.gates[e]) == 1}
