"""The grids of translation models of Zhang and Duh (2020)."""

from __future__ import annotations

import networkx as nx

from naslib_core.space import Architecture, Graph, Op
from naslib_spaces.unrolled import Unrolled, ordinal

_SMALL_VOCABULARIES = (1_000, 2_000, 4_000, 8_000, 16_000, 32_000)
GRIDS = {
    "nmt-hpo": ((10_000, 30_000, 50_000), (2, 4)),
    "nmt-hpo-so-en": (_SMALL_VOCABULARIES, (1, 2, 4)),
    "nmt-hpo-sw-en": (_SMALL_VOCABULARIES, (1, 2, 4, 6)),
}
"""Each space's numbers of BPE symbols and of layers."""


class NmtHpo(Unrolled):
    """Four settings of a Transformer and two of its training; ``sample`` is uniform.

    Graph: a chain of ``encoder`` layers, whose last feeds each of a chain of ``decoder`` layers.
    A layer has ``width``, ``hidden`` and ``heads``. The graph has ``bpe`` and ``learning_rate``.
    """

    def __init__(self, name: str = "nmt-hpo") -> None:
        vocabularies, depths = GRIDS[name]
        choices = [
            ordinal("bpe", vocabularies),
            ordinal("layers", depths),
            ordinal("width", (256, 512, 1024)),
            ordinal("hidden", (1024, 2048)),
            ordinal("heads", (8, 16)),
            ordinal("learning_rate", (0.0003, 0.0006, 0.001)),
        ]
        super().__init__(choices, name=name)

    def graph(self, architecture: Architecture) -> Graph:
        bpe, layers, width, hidden, heads, rate = self.code(architecture)
        graph: Graph = nx.DiGraph(
            inputs=("source", "target"), outputs=("output",), bpe=bpe, learning_rate=rate
        )
        for start, kind in (("source", "encoder"), ("target", "decoder")):
            nodes = [f"{kind}_{i}" for i in range(layers)]
            nx.add_path(graph, [start, *nodes])
            op = Op(kind, parametric=True)
            graph.add_nodes_from(nodes, op=op, width=width, hidden=hidden, heads=heads)
        graph.add_edges_from((f"encoder_{layers - 1}", node) for node in nodes)
        graph.add_edge(nodes[-1], "output")
        return graph
