"""A batch of graphs as arrays: the one form from which all graph encodings are computed.

Each node and each edge with an op becomes a *unit*, so that it no longer matters where a space
keeps its ops. One more unit stands before each input, and a last one collects the outputs.
"""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from naslib_core.space.base import Architecture, Graph, Space
from naslib_core.space.choice import Choice, Op
from naslib_core.space.conditional import ConditionalSpace
from naslib_core.space.encodings.base import Hashes, mixed, specimens
from naslib_core.space.encodings.choices import holds
from naslib_core.space.graph_space import GraphSpace
from naslib_core.space.template import Edge

Flags = NDArray[np.bool_]
Numbers = NDArray[np.intp]

JUNCTION, OUTPUT = 0, 1
"""The labels of a unit without an op, and of the last unit."""

_MOST_REMEMBERED = 50_000


class Input(NamedTuple):
    """What labels the unit before a graph's input of this number."""

    number: int


@dataclass(frozen=True)
class Networks:
    """Arrays of units by architectures. Units come in topological order.

    A unit is ``live`` if it lies on a path from an input to an output that no zero op cuts.
    ``links[u]`` says which of ``sources[u]`` feed unit ``u``, and holds live units only.
    ``passes`` marks units that hand on their input unchanged, ``starts`` those before an input,
    and ``codes`` is a hash of each label that is the same in every batch and every process.
    """

    labels: Numbers
    sources: Sequence[Numbers]
    links: Sequence[Flags]
    live: Flags
    passes: Flags
    starts: Flags
    codes: Hashes

    def fingerprints(self) -> Hashes:
        """Return a hash that is equal for networks that unfold to the same tree of ops."""
        sent = np.zeros_like(self.codes)
        for unit, sources in enumerate(self.sources):
            received = (sent[sources] * self.links[unit]).sum(axis=0)
            sent[unit] = np.where(self.passes[unit], received, mixed(self.codes[unit] ^ received))
        return np.array(sent[-1])


class _Layout(NamedTuple):
    """One graph's units. A link is its source, its target and the graph's edge behind it."""

    contents: list[Any]
    links: list[tuple[int, int, Edge | None]]


def _layout(graph: Graph) -> _Layout:
    import networkx as nx

    inputs = graph.graph.get("inputs") or [n for n in graph if not graph.in_degree(n)]
    outputs = graph.graph.get("outputs") or [n for n in graph if not graph.out_degree(n)]
    contents: list[Any] = [Input(number) for number in range(len(inputs))]
    links: list[tuple[int, int, Edge | None]] = []
    units: dict[Hashable, int] = {}
    for node in nx.topological_sort(graph):
        feeds: list[tuple[int, Edge | None]] = [
            (i, None) for i, n in enumerate(inputs) if n == node
        ]
        for source, attributes in graph.pred[node].items():
            if attributes.get("op") is None:
                feeds.append((units[source], (source, node)))
            else:
                links.append((units[source], len(contents), (source, node)))
                feeds.append((len(contents), None))
                contents.append(attributes["op"])
        units[node] = len(contents)
        contents.append(graph.nodes[node].get("op"))
        links += [(source, units[node], edge) for source, edge in feeds]
    links += [(units[node], len(contents), None) for node in outputs if node in units]
    return _Layout(contents, links)


class NetworkReader:
    """Turns a space's architectures into ``Networks``.

    A ``GraphSpace`` is read from its template, in numpy. Any other space is asked for each
    architecture's graph once, and so is a subclass whose own ``graph`` differs from the template
    on a sample by more than dead ends.
    """

    def __init__(self, space: Space) -> None:
        self._space = whole = space.unrestricted
        self.meanings: list[Op | Input | None] = [None, None]
        """What each label stands for. It grows when a graph shows an op not seen before."""
        self._labels: dict[Op | Input, int] = {}
        self._traits = [(False, True, False), (False, False, False)]
        self._codes = [0, 1]
        self._graphs: dict[Architecture, tuple[list[int], Numbers]] = {}
        self._template: _Template | None = None
        if isinstance(whole, GraphSpace):
            template = _Template(whole, self)
            plain = type(whole).graph in (GraphSpace.graph, ConditionalSpace.graph)
            if plain or self._agrees(template, specimens(space, 30)):
                self._template = template
        if self._template is None:
            self(specimens(space))

    def _agrees(self, template: _Template, sample: Sequence[Architecture]) -> bool:
        ours, theirs = self._pruned(*template(sample)), self._pruned(*self._from_graphs(sample))
        return np.array_equal(ours.fingerprints(), theirs.fingerprints())

    def label(self, content: object) -> int:
        """Return the label of a unit's content: an op, an ``Input`` or ``None``."""
        if content is None:
            return JUNCTION
        meaning = content if isinstance(content, Input) else Op.of(content)
        if meaning not in self._labels:
            self._labels[meaning] = len(self.meanings)
            self.meanings.append(meaning)
            if isinstance(meaning, Input):
                self._traits.append((False, False, True))
            else:
                self._traits.append((meaning.zero, meaning.identity, False))
            digest = hashlib.blake2b(repr(meaning).encode(), digest_size=8).digest()
            self._codes.append(int.from_bytes(digest))
        return self._labels[meaning]

    def __call__(self, architectures: Sequence[Architecture]) -> Networks:
        return self._pruned(*self.whole(architectures))

    def whole(
        self, architectures: Sequence[Architecture]
    ) -> tuple[Numbers, list[Numbers], list[Flags]]:
        """Return ``labels``, ``sources`` and ``links``, with dead branches and zero ops left in."""
        return (self._from_graphs if self._template is None else self._template)(architectures)

    def _pruned(self, labels: Numbers, sources: list[Numbers], links: list[Flags]) -> Networks:
        cuts, passes, starts = np.array(self._traits).T[:, labels]
        reached = starts.copy()
        for unit, feeding in enumerate(sources):
            if len(feeding):
                links[unit] &= reached[feeding] & ~cuts[unit]
                reached[unit] |= links[unit].any(axis=0)
        live = np.zeros_like(reached)
        live[-1] = reached[-1]
        for unit in reversed(range(len(sources))):
            links[unit] &= live[unit]
            live[sources[unit]] |= links[unit]
        codes = np.array(self._codes, dtype=np.uint64)[labels]
        return Networks(labels, sources, links, live, passes, starts, codes)

    def _from_graphs(
        self, architectures: Sequence[Architecture]
    ) -> tuple[Numbers, list[Numbers], list[Flags]]:
        graphs = [self._flat(architecture) for architecture in architectures]
        last = max((len(own) for own, _ in graphs), default=0)
        labels = np.full((last + 1, len(graphs)), JUNCTION, dtype=np.intp)
        labels[last] = OUTPUT
        feeds = np.zeros((last + 1, last + 1, len(graphs)), dtype=np.bool_)
        for column, (own, ends) in enumerate(graphs):
            labels[: len(own), column] = own
            feeds[ends[:, 1], ends[:, 0], column] = True
        sources = [np.flatnonzero(row.any(axis=1)) for row in feeds]
        return labels, sources, [feeds[unit, feeding] for unit, feeding in enumerate(sources)]

    def _flat(self, architecture: Architecture) -> tuple[list[int], Numbers]:
        if architecture not in self._graphs:
            if len(self._graphs) >= _MOST_REMEMBERED:
                self._graphs.clear()
            contents, links = _layout(self._space.graph(architecture))
            # Counted from the end, the last unit is the same for graphs of any size.
            ends = [(source, -1 if to == len(contents) else to) for source, to, _ in links]
            self._graphs[architecture] = (
                [self.label(content) for content in contents],
                np.array(ends, dtype=np.intp).reshape(-1, 2),
            )
        return self._graphs[architecture]


class _Template:
    """A template's units, with tables that say what each choice does to them."""

    def __init__(self, space: GraphSpace, reader: NetworkReader) -> None:
        contents, links = _layout(space.template)
        self._width = len(space.choices)
        tables = [
            [reader.label(Op.of(value)) for value in content.values]
            if isinstance(content, Choice)
            else [reader.label(content)]
            for content in contents
        ] + [[OUTPUT]]
        self._table = np.concatenate(tables)
        self._offsets = np.cumsum([0] + [len(table) for table in tables[:-1]])[:, None]
        # Units without a choice read an extra position, which is always 0.
        self._positions = np.array(
            [space.positions[c.name] if isinstance(c, Choice) else self._width for c in contents]
            + [self._width]
        )
        links.sort(key=lambda link: link[1])
        bounds = np.searchsorted([target for _, target, _ in links], range(len(tables) + 1))
        self._spans = [slice(*bounds[unit : unit + 2]) for unit in range(len(tables))]
        self._sources = [np.array([s for s, _, _ in links[at]], np.intp) for at in self._spans]
        self._count = len(links)
        edges = {edge: number for number, (_, _, edge) in enumerate(links) if edge is not None}
        self._gates = [
            (number, position, np.isin(range(len(space.choices[position].values)), list(indices)))
            for edge, number in edges.items()
            for position, indices in space.gates[edge]
        ]
        # The blocks of repeats are a chain, after the unit before the input and the input itself.
        blocks = space.op_conditions.values() if isinstance(space, ConditionalSpace) else ()
        self._blocks = list(enumerate(blocks, start=2))
        loose = [edge for edge in edges if space.template.edges[edge].get("loose")]
        self._loose = [
            (edges[edge], [n for e, n in edges.items() if e[0] == edge[0] and e not in loose])
            for edge in loose
        ]

    def __call__(
        self, architectures: Sequence[Architecture]
    ) -> tuple[Numbers, list[Numbers], list[Flags]]:
        indices = np.zeros((self._width + 1, len(architectures)), dtype=np.intp)
        indices[:-1] = np.array(architectures, dtype=np.intp).reshape(-1, self._width).T
        links = np.ones((self._count, len(architectures)), dtype=np.bool_)
        for number, position, opens in self._gates:
            links[number] &= opens[indices[position]]
        for number, rivals in self._loose:
            links[number] &= ~links[rivals].any(axis=0)
        labels = self._table[indices[self._positions] + self._offsets]
        for unit, condition in self._blocks:
            labels[unit, ~holds(condition, indices)] = JUNCTION
        return labels, self._sources, [links[span] for span in self._spans]
