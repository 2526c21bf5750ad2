"""Telling a network that has lost all its weights, as DARTS's all-skip cells have."""

from __future__ import annotations

from typing import Any

from naslib_core.space.base import Graph


def is_collapsed(graph: Graph) -> bool:
    """Say whether a network, or its normal cell, has ops but none with weights on a live path.

    A reduction cell does not count: good ones often consist of pooling alone.
    """
    import networkx as nx

    def passes(attributes: Any) -> bool:
        return not ("op" in attributes and attributes["op"].zero)

    live = nx.subgraph_view(
        graph,
        filter_node=lambda n: passes(graph.nodes[n]) and graph.nodes[n].get("cell") != "reduce",
        filter_edge=lambda source, target: passes(graph.edges[source, target]),
    )
    fed = {m for n in graph.graph["inputs"] if n in live for m in (n, *nx.descendants(live, n))}
    used = {m for n in graph.graph["outputs"] if n in live for m in (n, *nx.ancestors(live, n))}

    def ops(part: Graph) -> list[Any]:
        places = [*part.nodes.values(), *part.edges.values()]
        return [place["op"] for place in places if "op" in place]

    return bool(ops(graph)) and not any(op.parametric for op in ops(live.subgraph(fed & used)))
