"""Reading a networkx template: where its choices are, and what they turn it into."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any

from naslib_core.errors import InputError
from naslib_core.space.base import Graph
from naslib_core.space.choice import Choice, Op, WhenOrRepeat
from naslib_core.space.ranges import Range

Edge = tuple[Hashable, Hashable]

Gate = tuple[tuple[int, frozenset[int]], ...]
"""An edge exists if, for each pair, the architecture holds one of the indices at the position."""

Condition = tuple[tuple[int, Collection[int]], ...]
"""The same for a setting, whose indices may be a ``range``."""

WIRING = ("parents", "present", "loose", "prune", "search_only_ops")


def checked_copy(template: Graph) -> Graph:
    """Return a frozen copy with an edge from every possible parent, and its ends named."""
    import networkx as nx

    if not isinstance(template, nx.DiGraph) or template.is_multigraph():
        raise InputError(f"a template is a networkx.DiGraph, not {type(template).__name__}")
    graph = template.copy()
    _name_ranges(graph)
    for node, attributes in template.nodes.items():
        parents = attributes.get("parents")
        if parents is None:
            continue
        if not isinstance(parents, Choice) or not all(isinstance(v, tuple) for v in parents.values):
            raise InputError(f"'parents' of node {node!r} must come from Choice.parents(...)")
        for parent in (parent for value in parents.values for parent in value):
            if parent not in template:
                raise InputError(f"node {node!r} may pick {parent!r}, which is not in the template")
            graph.add_edge(parent, node)
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError(f"the template has a cycle, {nx.find_cycle(graph)}; remove an edge of it")
    graph.graph.setdefault("inputs", tuple(n for n in graph if not graph.in_degree(n)))
    graph.graph.setdefault("outputs", tuple(n for n in graph if not graph.out_degree(n)))
    frozen: Graph = nx.freeze(graph)
    return frozen


def _name_ranges(graph: Graph) -> None:
    """Make each bare range a choice, named by its attribute and, if need be, by its place."""
    places: list[tuple[str, dict[str, Any]]] = [("", graph.graph)]
    places += [(f"{node}.", data) for node, data in graph.nodes(data=True)]
    places += [(f"{x}-{y}.", data) for x, y, data in graph.edges(data=True)]
    held = [(place, data, *item) for place, data in places for item in data.items()]
    names = Counter(key for _, _, key, value in held if isinstance(value, Range))
    names.update({value.name for *_, value in held if isinstance(value, Choice)})
    for place, data, key, value in held:
        if isinstance(value, WhenOrRepeat):
            raise InputError(
                f"{place}{key}: nas.{type(value).__name__} belongs in a dict of settings, not in a "
                "template; give the dict to GraphSpace.from_choices"
            )
        if isinstance(value, Range):
            name = f"{place}{key}" if names[key] > 1 else str(key)
            if name != key and names[name]:
                raise InputError(f"two different choices are named {name!r}; rename one")
            data[key] = Choice(name, value)
        ranged = isinstance(data[key], Choice) and data[key].range is not None
        if ranged and place and key in ("op", *WIRING):
            raise InputError(f"{place}{key} needs a Choice of listed values; a range is a scalar")


def placed_choices(template: Graph) -> Iterator[tuple[Choice, Edge | None]]:
    """Yield each choice with the edge that must exist for it to matter, if there is one."""
    for node, attributes in template.nodes(data=True):
        yield from ((c, None) for c in attributes.values() if isinstance(c, Choice))
        for source, _, on_edge in template.in_edges(node, data=True):
            for key, choice in on_edge.items():
                if isinstance(choice, Choice):
                    yield choice, (None if key == "present" else (source, node))
    yield from ((c, None) for c in template.graph.values() if isinstance(c, Choice))


def edge_gates(template: Graph, positions: Mapping[str, int]) -> dict[Edge, Gate]:
    """Return, for each edge, the choices that decide whether it exists."""
    gates: dict[Edge, Gate] = {}
    for (source, target), attributes in template.edges.items():
        gate, present = [], attributes.get("present")
        if isinstance(present, Choice):
            on = (i for i, value in enumerate(present.values) if value)
            gate.append((positions[present.name], frozenset(on)))
        parents = template.nodes[target].get("parents")
        if parents is not None and any(source in value for value in parents.values):
            on = (i for i, value in enumerate(parents.values) if source in value)
            gate.append((positions[parents.name], frozenset(on)))
        gates[source, target] = tuple(gate)
    return gates


def is_open(gate: Condition, architecture: Sequence[int]) -> bool:
    """Say whether the architecture has the edge, or the setting, behind the gate."""
    # A range tests a Python integer at once, and walks itself for one of numpy's.
    return all(int(architecture[position]) in indices for position, indices in gate)


def instantiate(template: Graph, edges: list[Edge], values: Mapping[str, Any]) -> Graph:
    """Return the template with only these edges, and each choice replaced by its value."""
    import networkx as nx

    def resolved(attributes: Mapping[str, Any]) -> dict[str, Any]:
        chosen = {
            key: values[value.name] if isinstance(value, Choice) else value
            for key, value in attributes.items()
            if key not in WIRING
        }
        if "op" in chosen:
            chosen["op"] = Op.of(chosen["op"])
        return chosen

    graph: Graph = nx.DiGraph()
    graph.graph.update(resolved(template.graph))
    graph.add_nodes_from((node, resolved(data)) for node, data in template.nodes(data=True))
    feeding = {edge[0] for edge in edges if not template.edges[edge].get("loose")}
    graph.add_edges_from(
        (*edge, resolved(template.edges[edge]))
        for edge in edges
        if not (template.edges[edge].get("loose") and edge[0] in feeding)
    )
    if template.graph.get("prune"):
        inputs, outputs = graph.graph["inputs"], graph.graph["outputs"]
        reached = {node for start in inputs for node in nx.descendants(graph, start)}
        leading = {node for end in outputs for node in nx.ancestors(graph, end)}
        graph.remove_nodes_from(set(graph) - (reached & leading) - {*inputs, *outputs})
    return graph
