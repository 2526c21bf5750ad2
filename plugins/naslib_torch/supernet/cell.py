"""The supernet's builder: a template as a module that runs a mixture or a single path."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import networkx as nx
import torch
from torch import Tensor, nn

from naslib_core.errors import InputError
from naslib_core.space import Choice, Graph, Op, Relaxation
from naslib_torch.networks.cell import Cell, Slot, join
from naslib_torch.networks.ops import OpLibrary, Site, Zero, build_op
from naslib_torch.networks.paths import drop_path, shake_shake
from naslib_torch.supernet.partial import PartialChannels

Gate: TypeAlias = tuple[tuple[int, frozenset[int]], ...]
"""The choices that an edge depends on: each one's position, and its options that keep the edge."""

Weight: TypeAlias = float | Tensor
Shares: TypeAlias = Mapping[int, Mapping[int, Weight]]
"""By a choice's position, its options of non-zero weight. An absent choice closes no edge."""

_CLOSED = 1e-6


class Switch:
    """What the cells of one supernet are to run."""

    def __init__(self) -> None:
        self.shares: Shares = {}


class Options(NamedTuple):
    """The ops that may stand in one place. ``position`` is their choice's, if there are several."""

    position: int | None
    ops: tuple[Op, ...]


def annotated(relaxation: Relaxation) -> Graph:
    """Return the template with ``Options`` for its ops, and a ``gate`` and ``rivals`` on each edge.

    An edge exists if its gate is open and none of its rivals' is.
    """
    space = relaxation.space
    decisions = {decision.choice.name: decision for decision in relaxation.decisions}
    graph: Graph = nx.DiGraph(space.template)
    for place in (*graph.nodes.values(), *graph.edges.values()):
        decision = decisions.get(place["op"].name) if isinstance(place.get("op"), Choice) else None
        place.update({k: v.values[0] for k, v in place.items() if isinstance(v, Choice)})
        if decision:
            place["op"] = Options(decision.position, tuple(map(Op.of, decision.options)))
        elif "op" in place:
            place["op"] = Options(None, (Op.of(place["op"]),))
    for edge, data in graph.edges.items():
        firm = [e for e in graph.out_edges(edge[0]) if not graph.edges[e].get("loose")]
        data["gate"] = space.gates[edge]
        data["rivals"] = tuple(space.gates[e] for e in firm) if data.get("loose") else ()
    return graph


class _Place(NamedTuple):
    position: int | None
    modules: tuple[nn.Module, ...]
    partial: PartialChannels | None


class _Branch(NamedTuple):
    source: int
    gate: Gate
    rivals: tuple[Gate, ...]
    place: _Place | None
    width: int


class _Node(NamedTuple):
    branches: tuple[_Branch, ...]
    combine: str
    place: _Place | None
    after: nn.Module | None


class MixedCell(Cell):
    """Runs an ``annotated`` graph as ``GraphCell`` runs a plain one, as far as the switch says.

    A concatenation keeps room for every candidate, and fills that of an absent one with zeros.
    ``modules_at`` holds the options' modules by edge or node. An op's site has the attribute
    ``node``: where it stands, or leads. ``after`` makes a layer to follow a node. A choice of ops
    acts on one in ``partial_channels`` of its channels.
    """

    def __init__(
        self,
        graph: Graph,
        slot: Slot,
        ops: OpLibrary,
        switch: Switch,
        *,
        after: Callable[[Hashable], nn.Module | None] = lambda node: None,
        partial_channels: int = 1,
    ) -> None:
        super().__init__()
        inputs, outputs = graph.graph["inputs"], graph.graph["outputs"]
        if len(inputs) != len(slot.inputs):
            raise InputError(
                f"the skeleton gives a cell {len(slot.inputs)} input(s), but the template has "
                f"{len(inputs)}: {list(inputs)}. Name the right ones in graph.graph['inputs']"
            )
        self.ops = nn.ModuleList()
        self.modules_at: dict[Hashable, tuple[nn.Module, ...]] = {}
        self._switch, self._shakes, self._inputs = switch, slot.style.shake_shake, len(inputs)
        self._nodes: list[_Node] = []
        self._planned: Shares | None = None
        self._plan: dict[int, list[tuple[_Branch, Weight]]] = {}
        widths, numbers = list(slot.inputs), dict[Hashable, int]()

        def placed(key: Hashable, node: Hashable, data: Any, width: int, stride: int) -> Any:
            if "op" not in data:
                return None, width
            wanted, stride = int(data.get("width", slot.channels)), int(data.get("stride", stride))
            site = Site(width, wanted, stride, slot.style, {**data, "node": node})
            position = data["op"].position
            partial = None if position is None else PartialChannels.at(site, partial_channels)
            if partial is not None:
                site = partial.site
                self.ops.append(partial)
            modules = self.modules_at[key] = tuple(build_op(op, site, ops) for op in data["op"].ops)
            self.ops.extend(modules)
            return _Place(position, modules, partial), wanted

        rank = {node: number for number, node in enumerate(graph)}
        ordered = nx.lexicographical_topological_sort(graph, key=rank.__getitem__)
        for node in (*inputs, *(node for node in ordered if node not in inputs)):
            data, branches = graph.nodes[node], []
            if node in inputs:
                given = inputs.index(node)
                branches.append(_Branch(given, (), (), None, widths[given]))
            for source in sorted(set(graph.pred[node]) & set(numbers), key=numbers.__getitem__):
                edge, number = graph.edges[source, node], numbers[source]
                stride = slot.stride if source in inputs else 1
                place, width = placed((source, node), node, edge, widths[number], stride)
                gate, rivals = edge.get("gate", ()), edge.get("rivals", ())
                branches.append(_Branch(number, gate, rivals, place, width))
            if not branches:
                continue
            combine, arriving = data.get("combine", "sum"), [b.width for b in branches]
            if combine != "concat" and len(set(arriving)) > 1:
                raise InputError(
                    f"in a supernet, node {node!r} would add inputs of widths {arriving}; "
                    "put an op on each of its edges, or set combine='concat'"
                )
            width = sum(arriving) if combine == "concat" else arriving[0]
            place, width = placed(node, node, data, width, 1)
            if (follower := after(node)) is not None:
                self.ops.append(follower)
            self._nodes.append(_Node(tuple(branches), combine, place, follower))
            numbers[node] = len(widths)
            widths.append(width)
        self._outputs = [(numbers[node], widths[numbers[node]]) for node in outputs]
        self.channels = sum(width for _, width in self._outputs)
        self._nothing = Zero(Site(widths[0], self.channels, slot.stride, slot.style))
        self._all = list(self.modules())
        self._plain = all(type(module).train is nn.Module.train for module in self._all[1:])

    def train(self, mode: bool = True) -> Self:
        # Torch's own walk through every option takes longer than running a single path.
        if not self._plain:
            return super().train(mode)
        for module in self._all:
            vars(module)["training"] = mode
        return self

    def forward(self, *inputs: Tensor) -> Tensor:
        shares = self._switch.shares
        if shares is not self._planned:  # a recurrent cell is called for every token
            self._planned, self._plan = shares, self._live(shares)
        states = dict(enumerate(inputs))
        for number, arriving in self._plan.items():
            branches, combine, place, after = self._nodes[number - self._inputs]
            values = [_scaled(self._mixed(b.place, states[b.source]), w) for b, w in arriving]
            if self._shakes and self.training and combine != "concat":
                values = _shaken(values, [states[branch.source] for branch, _ in arriving])
            if combine == "concat":
                found = {b.source: value for (b, _), value in zip(arriving, values, strict=True)}
                value = _side_by_side(found, [(b.source, b.width) for b in branches])
            else:
                value = join(values, "sum")
                if combine == "mean":
                    value = value / sum(weight for _, weight in arriving)
            value = self._mixed(place, value)
            states[number] = value if after is None else after(value)
        if not self._plan:
            nothing: Tensor = self._nothing(inputs[0])
            return nothing
        return _side_by_side({n: states[n] for n, _ in self._outputs if n in states}, self._outputs)

    def _live(self, shares: Shares) -> dict[int, list[tuple[_Branch, Weight]]]:
        """Return the nodes between inputs and outputs, each with its open branches."""
        reached: dict[int, list[tuple[_Branch, Weight]]] = {}
        for number, node in enumerate(self._nodes, start=self._inputs):
            fed = (b for b in node.branches if b.source < self._inputs or b.source in reached)
            weighted = ((branch, _edge_weight(branch, shares)) for branch in fed)
            if arriving := [(branch, w) for branch, w in weighted if w is not None]:
                reached[number] = arriving
        needed = {number for number, _ in self._outputs}
        for number in reversed(reached):
            if number in needed:
                needed.update(branch.source for branch, _ in reached[number])
        return {number: arriving for number, arriving in reached.items() if number in needed}

    def _mixed(self, place: _Place | None, x: Tensor) -> Tensor:
        if place is None:
            return x
        position, modules, partial = place
        chosen = {0: 1.0} if position is None else self._switch.shares[position]
        passing = [i for i in chosen if type(modules[i]) is not Zero] or list(chosen)[:1]
        seen = x if partial is None else x[:, : partial.site.channels_in]
        out = join([_scaled(modules[i](seen), chosen[i]) for i in passing], "sum")
        if partial is not None:
            out = partial(out, _scaled(partial.bypass(x), sum(chosen.values(), 0.0)))
        # As in a stand-alone cell, an identity is never dropped.
        return drop_path(out, self.drop_probability) if self.training and out is not x else out


def _scaled(value: Tensor, weight: Weight) -> Tensor:
    return value if isinstance(weight, float) and weight == 1 else value * weight


def _shaken(values: list[Tensor], sources: Sequence[Tensor]) -> list[Tensor]:
    computed = [i for i, value in enumerate(values) if value is not sources[i]]
    if len(computed) > 1:
        for i, value in zip(computed, shake_shake([values[i] for i in computed]), strict=True):
            values[i] = value
    return values


def _side_by_side(found: Mapping[int, Tensor], room: Sequence[tuple[int, int]]) -> Tensor:
    first = next(iter(found.values()))

    def zeros(width: int) -> Tensor:
        return first.new_zeros(len(first), *first.shape[2:], width).movedim(-1, 1)

    return join([found[key] if key in found else zeros(width) for key, width in room], "concat")


def _gate_weight(gate: Gate, shares: Shares) -> Weight:
    return math.prod(
        (
            sum((weight for i, weight in shares[position].items() if i in keeping), 0.0)
            for position, keeping in gate
            if position in shares
        ),
        start=1.0,
    )


def _edge_weight(branch: _Branch, shares: Shares) -> Weight | None:
    """Return what an edge's output is multiplied by, or ``None`` if the edge is absent."""
    position = branch.place.position if branch.place else None
    if position is not None and not shares[position]:
        return None
    weight = _gate_weight(branch.gate, shares)
    for rival in branch.rivals:
        weight = weight * (1 - _gate_weight(rival, shares))
    plain = float(weight.detach()) if torch.is_tensor(weight) else weight
    return weight if abs(plain) > _CLOSED else None
