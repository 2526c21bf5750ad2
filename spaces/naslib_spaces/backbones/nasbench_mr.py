"""The multi-resolution networks of NAS-Bench-MR (Ding et al., 2022)."""

from __future__ import annotations

import re
from collections.abc import Iterator

import networkx as nx

from naslib_core.space import Architecture, Graph, Op
from naslib_spaces.unrolled import Unrolled, ordinal

WIDTHS = tuple(range(8, 129, 8))
COUNTS = (1, 2, 3, 4)

_DOWN, _ACROSS, _UP, _HEAD = (
    Op(name, parametric=True) for name in ("conv_3x3_down", "conv_3x3", "conv_1x1_up", "conv_1x1")
)
_BLOCKS = {count: Op(f"basic_block_x{count}", parametric=True) for count in COUNTS}


class NasBenchMr(Unrolled):
    """Four stages, of which stage s has s branches at halving resolutions; ``sample`` is uniform.

    The 27 choices are the authors' code: two stem widths; for each stage its number of modules,
    and each branch's number of blocks and width; and the head's width.

    Graph: in each module a branch is a node that sums convolutions of itself and the branches
    beside it, which are ops on edges, and then applies its residual blocks. A new branch starts
    from that sum of the branch above. The ``head`` concatenates all four. Nodes have a ``width``.
    """

    def __init__(self) -> None:
        choices = [ordinal(f"stem_{i}", WIDTHS) for i in (1, 2)]
        for stage in (1, 2, 3, 4):
            choices += [ordinal(f"modules_{stage}", COUNTS)]
            choices += [ordinal(f"blocks_{stage}_{i + 1}", COUNTS) for i in range(stage)]
            choices += [ordinal(f"width_{stage}_{i + 1}", WIDTHS) for i in range(stage)]
        super().__init__([*choices, ordinal("head", WIDTHS)], name="nasbench-mr")

    def _stages(self, code: list[int]) -> Iterator[tuple[int, list[int], list[int]]]:
        """Yield each stage's number of modules, and its branches' blocks and widths."""
        for branches, start in enumerate((2, 5, 10, 17), start=1):
            modules, *rest = code[start : start + 1 + 2 * branches]
            yield modules, rest[:branches], rest[branches:]

    def graph(self, architecture: Architecture) -> Graph:
        code = self.code(architecture)
        graph: Graph = nx.DiGraph(inputs=("input",), outputs=("output",))
        nx.add_path(graph, ["input", "stem_1", "stem_2"])
        for stem, width in zip(("stem_1", "stem_2"), code, strict=False):
            graph.add_node(stem, op=_DOWN, width=width)
        before = ["stem_2"]
        for modules, blocks, widths in self._stages(code):
            for module in range(1, modules + 1):
                nodes = [f"branch_{len(widths)}_{module}_{i + 1}" for i in range(len(widths))]
                for node, count, width in zip(nodes, blocks, widths, strict=True):
                    graph.add_node(node, op=_BLOCKS[count], width=width)
                sums = nodes[: len(before)]
                if len(nodes) > len(before):
                    sums[-1] = f"fork_{len(widths)}"
                    graph.add_node(sums[-1], width=widths[-2])
                    graph.add_edges_from(
                        [(sums[-1], nodes[-2]), (sums[-1], nodes[-1], {"op": _DOWN})]
                    )
                for i, target in enumerate(sums):
                    for j, op in ((i - 1, _DOWN), (i, _ACROSS), (i + 1, _UP)):
                        if 0 <= j < len(before):
                            graph.add_edge(before[j], target, op=op)
                before = nodes
        graph.add_node("head", op=_HEAD, combine="concat", width=code[-1])
        graph.add_edges_from([*((node, "head") for node in before), ("head", "output")])
        return graph

    def format(self, architecture: Architecture) -> str:
        """Return the authors' text, in which a stage's second number is its count of branches."""
        code = self.code(architecture)
        stages = ([n, len(blocks), *blocks, *widths] for n, blocks, widths in self._stages(code))
        return "-".join(["_".join(map(str, part)) for part in (code[:2], *stages, code[-1:])])

    def parse(self, text: str) -> Architecture:
        numbers = enumerate(map(int, re.findall("[0-9]{1,9}", text)))
        return self.parsed(text, [number for i, number in numbers if i not in (3, 7, 13, 21)])
