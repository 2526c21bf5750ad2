"""How large and how intricate a space is."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from naslib_core.space import Choice, Graph, GraphSpace, Op, Space

SAMPLED = 300


@dataclass(frozen=True)
class Span:
    """A count over the sampled architectures."""

    least: float
    mean: float
    most: float


@dataclass(frozen=True, kw_only=True)
class Structure:
    """A space's size, and the shape of ``sampled`` architectures drawn from it.

    ``whole_size`` exceeds ``size`` where a table holds part of its space. A path leads from an
    input to an output and meets no zero op. ``depth`` is the most ops on one path, identities
    aside. ``density`` is the share of the pairs of nodes that an edge other than a zero op joins.
    """

    size: int | None
    whole_size: int | None
    choices: int
    ops: tuple[str, ...]
    sampled: int
    paths: Span
    depth: Span
    density: Span


def structure_of(space: Space, rng: np.random.Generator) -> Structure:
    """Measure a sample of the space."""
    graphs = [space.graph(space.sample(rng)) for _ in range(SAMPLED)]
    whole = space.unrestricted
    templates = [whole.template] if isinstance(whole, GraphSpace) else []
    placed = [
        data["op"]
        for graph in (*templates, *graphs)
        for data in (*graph.nodes.values(), *graph.edges.values())
        if data.get("op") is not None
    ]
    ops = (
        op for found in placed for op in (found.values if isinstance(found, Choice) else [found])
    )
    paths, depth, density = (
        Span(min(counts), float(np.mean(counts)), max(counts))
        for counts in zip(*map(shape_of, graphs), strict=True)
    )
    return Structure(
        size=space.size,
        whole_size=whole.size,
        choices=len(space.choices),
        ops=tuple(dict.fromkeys(map(str, ops))),
        sampled=SAMPLED,
        paths=paths,
        depth=depth,
        density=density,
    )


def shape_of(graph: Graph) -> tuple[int, int, float]:
    """Return one architecture's paths, depth and density."""
    import networkx as nx

    def op(found: object) -> Op:
        return Op("", identity=True) if found is None else Op.of(found)

    inputs = graph.graph.get("inputs") or [n for n in graph if not graph.in_degree(n)]
    outputs = graph.graph.get("outputs") or [n for n in graph if not graph.out_degree(n)]
    paths: dict[Hashable, int] = {}
    depths: dict[Hashable, int] = {}
    for node in nx.topological_sort(graph):
        edges = {source: op(data.get("op")) for source, data in graph.pred[node].items()}
        live = {source: on for source, on in edges.items() if source in paths and not on.zero}
        own = op(graph.nodes[node].get("op"))
        if (live or node in inputs) and not own.zero:
            paths[node] = (node in inputs) + sum(paths[source] for source in live)
            before = [depths[source] + (not on.identity) for source, on in live.items()]
            depths[node] = max(before, default=0) + (not own.identity)
    pairs = sum(len(part) * (len(part) - 1) // 2 for part in nx.weakly_connected_components(graph))
    joined = sum(not op(data.get("op")).zero for data in graph.edges.values())
    return (
        sum(paths.get(node, 0) for node in outputs),
        max((depths.get(node, 0) for node in outputs), default=0),
        joined / max(pairs, 1),
    )
