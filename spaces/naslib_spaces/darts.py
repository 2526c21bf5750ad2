"""The convolutional cells of DARTS (Liu et al., 2019) and RobustDARTS (Zela et al., 2020)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import networkx as nx

from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Choice, Graph, Op
from naslib_spaces.genotype import NONE, GenotypeSpace
from naslib_spaces.notation import indices

MAX, AVG = Op("max_pool_3x3"), Op("avg_pool_3x3")
SKIP = Op("skip_connect", identity=True)
SEP3, SEP5 = Op("sep_conv_3x3", parametric=True), Op("sep_conv_5x5", parametric=True)
DIL3, DIL5 = Op("dil_conv_3x3", parametric=True), Op("dil_conv_5x5", parametric=True)
NOISE = Op("noise")

OPS = (MAX, AVG, SKIP, SEP3, SEP5, DIL3, DIL5)
CELLS = ("normal", "reduce")
EDGES = tuple((source, node) for node in range(2, 6) for source in range(node))
"""In the order of the supernet's rows of architecture weights."""

_S1 = (
    ((SKIP, DIL3), (MAX, AVG)),
    ((SKIP, DIL5), (MAX, DIL3)),
    ((SKIP, DIL5), (MAX, AVG)),
    ((SKIP, SEP3), (MAX, AVG)),
    ((SKIP, DIL3), (SKIP, DIL5)),
    ((MAX, SKIP), (MAX, AVG)),
    ((SKIP, SEP3), (MAX, SEP3)),
    ((SKIP, SEP3), (SKIP, DIL3)),
    ((SKIP, DIL3), (SKIP, DIL5)),
    ((SKIP, SEP3), (MAX, AVG)),
    ((MAX, SKIP), (MAX, AVG)),
    ((SKIP, DIL3), (SKIP, DIL5)),
    ((DIL3, DIL5), (SKIP, DIL5)),
    ((DIL3, DIL5), (SKIP, DIL5)),
)
_UNIFORM = {"darts": OPS, "s2": (SKIP, SEP3), "s3": (SKIP, SEP3), "s4": (NOISE, SEP3)}
_UNITS_AND_AREAS = {SEP3.name: (2, 9), SEP5.name: (2, 25), DIL3.name: (1, 9), DIL5.name: (1, 25)}


class Darts(GenotypeSpace):
    """A normal and a reduction cell, in which four nodes each sum two ops on earlier states.

    ``variant`` is ``darts`` or one of RobustDARTS's ``s1`` to ``s4``. The choices are
    ``normal_parents_2`` and so on, and ``normal_edge_0_2`` and so on for all 14 edges of each
    cell. ``canonical`` resets the ops of unused edges; it merges no isomorphic cells.

    Graph: two unconnected cells. Nodes ``normal_0`` and ``normal_1`` are inputs, ``normal_2`` to
    ``normal_5`` are the sums, and ``normal_6`` is the output, with ``combine="concat"``; likewise
    ``reduce_0`` to ``reduce_6``. Every node has ``cell`` (``normal`` or ``reduce``). The edges
    into the sums have an ``op``. In ``darts`` and ``s3`` the template's ``search_only_ops`` holds
    ``none``, which a supernet puts first on every edge and which no architecture has.
    """

    def __init__(self, *, variant: str = "darts") -> None:
        if variant != "s1" and variant not in _UNIFORM:
            raise InputError(f"the variants are darts, s1, s2, s3 and s4, not {quoted(variant)}")
        offered: Sequence[Sequence[Sequence[Op]]] = (
            _S1 if variant == "s1" else [[_UNIFORM[variant]] * len(CELLS)] * len(EDGES)
        )
        template: Graph = nx.DiGraph()
        if variant in ("darts", "s3"):
            template.graph["search_only_ops"] = (NONE,)
        for kind, cell in enumerate(CELLS):
            states = [f"{cell}_{i}" for i in range(7)]
            template.add_nodes_from(states, cell=cell)
            template.nodes[states[6]]["combine"] = "concat"
            for (source, node), ops in zip(EDGES, offered, strict=True):
                choice = Choice(f"{cell}_edge_{source}_{node}", ops[kind])
                template.add_edge(states[source], states[node], op=choice)
            for node in range(2, 6):
                parents = Choice.parents(f"{cell}_parents_{node}", states[:node], count=2)
                template.nodes[states[node]]["parents"] = parents
                template.add_edge(states[node], states[6])
        super().__init__(
            template,
            name="darts" if variant == "darts" else f"robustdarts-{variant}",
            fields={cell: [f"{cell}_{i}" for i in range(2, 6)] for cell in CELLS},
            concats={f"{cell}_concat": range(2, 6) for cell in CELLS},
        )

    def from_automl_naslib(self, numbers: str | Sequence[Sequence[Sequence[int]]]) -> Architecture:
        """Return the cells that automl/NASLib writes as twice eight pairs ``(source, op)``.

        Args:
            numbers: That library's tuple, or its text.
        """
        cells = indices(numbers, (len(CELLS), 8, 2), (5, len(OPS)))
        named = [[(OPS[op].name, source) for source, op in cell] for cell in cells]
        return self.from_pairs(**dict(zip(CELLS, named, strict=True)))

    def to_automl_naslib(self, architecture: Architecture) -> tuple[tuple[Any, ...], ...]:
        """Invert ``from_automl_naslib``. Each node's inputs ascend."""
        numbers = {op.name: number for number, op in enumerate(OPS)}
        cells = [self.pairs(architecture, cell) for cell in CELLS]
        if any(op not in numbers for cell in cells for op, _ in cell):
            raise InputError(f"automl/NASLib has no number for the op {NOISE.name!r}")
        return tuple(tuple((source, numbers[op]) for op, source in cell) for cell in cells)

    def parameters(
        self, architecture: Architecture, *, cells: int = 20, width: int = 36, classes: int = 10
    ) -> int:
        """Return the size of the CIFAR network as papers give it, without the auxiliary head."""
        older = newer = 3 * width
        total = (9 * 3 + 2) * newer
        pairs = [self.pairs(architecture, cell) for cell in CELLS]
        for position in range(cells):
            reducing = position in (cells // 3, 2 * cells // 3)
            width *= 1 + reducing
            total += (older + newer + 4) * width
            for name, source in pairs[reducing]:
                if name in _UNITS_AND_AREAS:
                    units, area = _UNITS_AND_AREAS[name]
                    total += units * (area + width + 2) * width
                elif name == SKIP.name and reducing and source < 2:
                    total += (width + 2) * width
            older, newer = newer, 4 * width
        return total + (newer + 1) * classes
