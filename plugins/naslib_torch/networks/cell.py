"""The one builder: a graph of ops as a module."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import networkx as nx
import torch
from torch import Tensor, nn

from naslib_core.errors import InputError
from naslib_core.space import Graph
from naslib_torch.networks.layers import Style
from naslib_torch.networks.ops import OpLibrary, Site, Zero, build_op
from naslib_torch.networks.paths import drop_path, shake_shake


@dataclass(frozen=True, kw_only=True)
class Slot:
    """Where a skeleton wants a cell.

    ``inputs`` are the widths of the tensors that the cell gets, and ``channels`` the width of its
    nodes. Ops that read an input have ``stride``. ``kind`` tells a space's cells apart.
    """

    inputs: tuple[int, ...]
    channels: int
    style: Style
    stride: int = 1
    kind: str = "normal"


class Cell(nn.Module):
    """What fills a slot: called with a tensor for each input, it returns ``channels`` channels."""

    channels: int

    drop_probability: float = 0.0
    """The chance of dropping a path while training. The training loop raises it over time."""


CellFactory = Callable[[Slot], Cell]


class _Branch(NamedTuple):
    source: int
    op: nn.Module | None


class _Node(NamedTuple):
    branches: tuple[_Branch, ...]
    combine: str
    op: nn.Module | None


class GraphCell(Cell):
    """Runs a graph as ``Space.graph`` describes one.

    A node or an edge may set its own ``width`` and ``stride``. Otherwise an op gives the slot's
    width, and has the slot's stride if it reads an input. Nodes on no path from an input to an
    output are left out, and several outputs are concatenated. ``modules_at`` holds each op's
    module by its edge ``(source, target)`` or its node.
    """

    regularised: ClassVar[bool] = True
    """Whether drop path and Shake-Shake act on it."""

    def __init__(self, graph: Graph, slot: Slot, ops: OpLibrary) -> None:
        super().__init__()
        inputs, outputs = graph.graph["inputs"], graph.graph["outputs"]
        if len(inputs) != len(slot.inputs):
            raise InputError(
                f"the skeleton gives a cell {len(slot.inputs)} input(s), but the graph has "
                f"{len(inputs)}: {list(inputs)}. Name the right ones in graph.graph['inputs']"
            )
        self.ops = nn.ModuleList()
        self.modules_at: dict[Hashable, nn.Module] = {}
        self.shakes = slot.style.shake_shake
        self._nodes: list[_Node] = []
        self._first_node = len(inputs)
        places = {node: place for place, node in enumerate(inputs)}
        widths = list(slot.inputs)

        def placed(key: Hashable, data: dict[str, Any], width: int, stride: int) -> Any:
            if "op" not in data:
                return None, width
            wanted = int(data.get("width", slot.channels))
            site = Site(width, wanted, int(data.get("stride", stride)), slot.style, data)
            module = self.modules_at[key] = build_op(data["op"], site, ops)
            self.ops.append(module)
            return (None if isinstance(module, nn.Identity) else module), wanted

        for place, node in enumerate(inputs):
            if "op" in graph.nodes[node]:
                op, width = placed(node, graph.nodes[node], widths[place], 1)
                self._nodes.append(_Node((_Branch(place, None),), "sum", op))
                places[node] = len(widths)
                widths.append(width)
        for node in live_nodes(graph):
            data, branches, arriving = graph.nodes[node], [], []
            for source in sorted(set(graph.pred[node]) & set(places), key=places.__getitem__):
                stride = slot.stride if source in inputs else 1
                edge = graph.edges[source, node]
                op, width = placed((source, node), edge, widths[places[source]], stride)
                branches.append(_Branch(places[source], op))
                arriving.append(width)
            combine = data.get("combine", "sum")
            op, width = placed(node, data, _joined_width(node, combine, arriving), 1)
            if combine == "sum":
                branches = [b for b in branches if type(b.op) is not Zero] or branches[:1]
            self._nodes.append(_Node(tuple(branches), combine, op))
            places[node] = len(widths)
            widths.append(width)
        self._outputs = [places[node] for node in outputs if node in places]
        if not self._outputs:
            raise InputError("the graph has no path from an input to an output; add a constraint")
        self.channels = sum(widths[place] for place in self._outputs)

    def forward(self, *inputs: Tensor) -> Tensor:
        states = list(inputs)
        disturbed = (
            self.regularised and self.training and (self.shakes or self.drop_probability > 0)
        )
        for branches, combine, op in self._nodes:
            values = [states[source] if f is None else f(states[source]) for source, f in branches]
            if disturbed:
                values = self._disturb(values, branches, combine)
            value = join(values, combine)
            if op is not None:
                value = op(value)
                if disturbed:
                    value = drop_path(value, self.drop_probability)
            states.append(value)
        return join([states[place] for place in self._outputs], "concat")

    def _disturb(
        self, values: list[Tensor], branches: Sequence[_Branch], combine: str
    ) -> list[Tensor]:
        # An identity is never dropped or shaken: it is what carries the signal meanwhile.
        computed = [
            i for i, (source, op) in enumerate(branches) if op is not None or self._has_op(source)
        ]
        if self.shakes and combine != "concat" and len(computed) > 1:
            for i, value in zip(computed, shake_shake([values[i] for i in computed]), strict=True):
                values[i] = value
        return [
            value if op is None else drop_path(value, self.drop_probability)
            for value, (_, op) in zip(values, branches, strict=True)
        ]

    def _has_op(self, place: int) -> bool:
        number = place - self._first_node
        return number >= 0 and self._nodes[number].op is not None


class Backbone(GraphCell):
    """A graph that is a whole network's chain of layers, none of which may be dropped."""

    regularised = False


def join(values: Sequence[Tensor], combine: str) -> Tensor:
    """Join a node's inputs by ``"sum"``, ``"mean"`` or ``"concat"``."""
    if len(values) == 1:
        return values[0]
    if combine == "concat":
        return torch.cat(list(values), dim=1)
    total = sum(values[1:], values[0])
    return total / len(values) if combine == "mean" else total


def live_nodes(graph: Graph) -> list[Hashable]:
    """Return the nodes between inputs and outputs, in the graph's own order where that can be."""
    inputs, outputs = graph.graph["inputs"], graph.graph["outputs"]
    reached = set[Hashable]().union(*(nx.descendants(graph, node) for node in inputs))
    needed = set(outputs).union(*(nx.ancestors(graph, node) for node in outputs))
    rank = {node: number for number, node in enumerate(graph)}
    ordered = nx.lexicographical_topological_sort(graph, key=rank.__getitem__)
    return [node for node in ordered if node in reached and node in needed]


def _joined_width(node: Hashable, combine: str, widths: list[int]) -> int:
    if combine == "concat":
        return sum(widths)
    if combine not in ("sum", "mean"):
        raise InputError(f"node {node!r} has combine={combine!r}; use 'sum', 'mean' or 'concat'")
    if len(set(widths)) > 1:
        raise InputError(
            f"node {node!r} cannot add inputs of widths {widths}; "
            "put an op on each of its edges, or set combine='concat'"
        )
    return widths[0]
