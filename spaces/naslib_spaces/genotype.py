"""What the DARTS spaces share: nodes that pick their input edges, and their genotypes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Graph, GraphSpace, Op
from naslib_spaces.genotype_text import read_fields, read_pairs

NONE = Op("none", zero=True)

Pair = tuple[str, int]
"""An op's name and the number of the state that it reads."""


class _Node(NamedTuple):
    """Where a node's decisions stand in an architecture. Lists go by the source's number."""

    parents: int
    options: list[tuple[int, ...]]
    edges: list[int]
    names: list[list[str]]


class GenotypeSpace(GraphSpace):
    """Nodes that each keep a fixed number of their input edges, with one op on each edge.

    ``fields`` maps a field of the genotype to its nodes, and ``concats`` a field to the states
    that it must list. An edit changes one op, or moves one input to another state. The input
    keeps its op where the new edge offers it. ``sample`` is uniform.
    """

    def __init__(
        self,
        template: Graph,
        *,
        name: str,
        fields: Mapping[str, Sequence[Hashable]],
        concats: Mapping[str, range],
    ) -> None:
        super().__init__(template, name=name)
        self._fields = {field: [self._node(n) for n in nodes] for field, nodes in fields.items()}
        self._concats = dict(concats)
        self._nodes = [node for nodes in self._fields.values() for node in nodes]

    def _node(self, node: Hashable) -> _Node:
        parents = self.template.nodes[node]["parents"]
        states = list(dict.fromkeys(itertools.chain(*parents.values)))
        ops = [self.template.edges[state, node]["op"] for state in states]
        return _Node(
            self.positions[parents.name],
            [tuple(map(states.index, value)) for value in parents.values],
            [self.positions[choice.name] for choice in ops],
            [[op.name for op in choice.values] for choice in ops],
        )

    @property
    def size(self) -> int:
        return math.prod(
            sum(math.prod(len(node.names[s]) for s in sources) for sources in node.options)
            for node in self._nodes
        )

    def canonical(self, architecture: Architecture) -> Architecture:
        vector = [0] * len(architecture)
        for parents, options, edges, _ in self._nodes:
            vector[parents] = architecture[parents]
            for source in options[architecture[parents]]:
                vector[edges[source]] = architecture[edges[source]]
        return tuple(vector)

    def _sites(self, start: Architecture) -> list[tuple[_Node, int, bool]]:
        return [
            (node, source, move)
            for node in self._nodes
            for source in node.options[start[node.parents]]
            for move in ((False, True) if len(node.options) > 1 else (False,))
        ]

    def _edits_at(
        self, start: Architecture, node: _Node, source: int, move: bool
    ) -> Iterator[Architecture]:
        sources = node.options[start[node.parents]]
        name = node.names[source][start[node.edges[source]]]
        for new in [s for s in range(len(node.edges)) if s not in sources] if move else [source]:
            offered = node.names[new]
            vector = list(start)
            vector[node.parents] = node.options.index(tuple(sorted({*sources} - {source} | {new})))
            vector[node.edges[source]] = 0
            for index, other in enumerate(offered):
                if (other == name or name not in offered) if move else other != name:
                    vector[node.edges[new]] = index
                    yield tuple(vector)

    def edits(self, architecture: Architecture) -> Iterator[Architecture]:
        for site in self._sites(architecture):
            yield from self._edits_at(architecture, *site)

    def mutate(self, architecture: Architecture, rng: np.random.Generator) -> Architecture:
        """Draw uniformly among the ops and the inputs that can move, then the new value."""
        start = self.canonical(architecture)
        sites = self._sites(start)
        options = list(self._edits_at(start, *sites[int(rng.random() * len(sites))]))
        return options[int(rng.random() * len(options))]

    def crossover(
        self, first: Architecture, second: Architecture, rng: np.random.Generator
    ) -> Architecture:
        """Take each node's inputs from either parent, and each op from a parent with that edge."""
        coins = rng.random(len(first)).tolist()
        child = [a if coin < 0.5 else b for a, b, coin in zip(first, second, coins, strict=True)]
        for parents, options, edges, _ in self._nodes:
            for parent, other in ((first, second), (second, first)):
                for source in options[parent[parents]]:
                    if source not in options[other[parents]]:
                        child[edges[source]] = parent[edges[source]]
        return self.canonical(tuple(child))

    def pairs(self, architecture: Architecture, field: str) -> list[Pair]:
        """Return one field of the genotype, with each node's inputs in ascending order."""
        return [
            (names[source][architecture[edges[source]]], source)
            for parents, options, edges, names in self._fields[field]
            for source in options[architecture[parents]]
        ]

    def from_pairs(self, **fields: Any) -> Architecture:
        """Invert ``pairs``, given every field by name, as in ``from_pairs(**genotype._asdict())``.

        A node's inputs may come in any order, and in any spelling that ``parse`` reads.
        """
        for concat, states in self._concats.items():
            given = states if fields.get(concat) is None else fields[concat]
            listed = list(given) if isinstance(given, Iterable) else []
            if len(listed) != len(states) or any(state not in listed for state in states):
                raise InputError(f"{concat} must be {list(states)}.")
        vector = [0] * len(self.choices)
        for field, nodes in self._fields.items():
            count = len(nodes[0].options[0])
            pairs = read_pairs(field, fields.get(field, ()), [len(n.edges) for n in nodes], count)
            for i, node in enumerate(nodes):
                own = pairs[i * count : (i + 1) * count]
                sources = tuple(sorted(source for _, source in own))
                if sources not in node.options:
                    raise InputError(
                        f"node {len(node.edges)} of {field} reads {quoted(sources)}, "
                        "but its inputs must be distinct earlier states."
                    )
                vector[node.parents] = node.options.index(sources)
                for name, source in own:
                    if name not in node.names[source]:
                        raise InputError(
                            f"the edge from {source} to {len(node.edges)} of {field} offers "
                            f"{', '.join(node.names[source])}, not {quoted(name)}."
                        )
                    vector[node.edges[source]] = node.names[source].index(name)
        return tuple(vector)

    def format(self, architecture: Architecture) -> str:
        """Return the ``Genotype(...)`` that the official code prints and takes."""
        parts = [
            f"{field}={self.pairs(architecture, field)}, {concat}={list(states)}"
            for field, (concat, states) in zip(self._fields, self._concats.items(), strict=True)
        ]
        return f"Genotype({', '.join(parts)})"

    def parse(self, text: str) -> Architecture:
        """Read a genotype from a paper, a log line or a source file. Nothing is evaluated."""
        names = [name for pair in zip(self._fields, self._concats, strict=True) for name in pair]
        try:
            return self.from_pairs(**read_fields(text, names))
        except InputError as error:
            raise self.not_an_architecture(text, str(error)) from None
