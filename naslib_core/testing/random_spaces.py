"""Spaces built from a sequence of small numbers, in which zeros give the simplest."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import networkx as nx

from naslib_core.space import Choice, Float, Graph, GraphSpace, Int, Op, Repeat, When

Pick = Callable[[int], int]
"""Returns a number below its argument."""

OPS = (
    Op("conv", parametric=True),
    Op("skip", identity=True),
    Op("none", zero=True),
    Op("pool"),
    Op("wide-conv", parametric=True),
)

VALUES = (
    Float(0.0, 1.0),
    ["a", "b", "c"],
    Int(1, 4),
    Float(1e-5, 1e-1, log=True),
    [False, True],
    Int(8, 4096, log=True),
    [16, 32, 64],
    Int(16, 256, step=16),
    Float(-0.5, 0.5, step=0.25),
    Int(0, 10**6),
    Int(3, 3),
)
"""What a random setting may be."""


@dataclass(frozen=True)
class NotBoth:
    """The constraint that two choices do not both take these values."""

    first: tuple[str, Any]
    second: tuple[str, Any]

    def __call__(self, values: Mapping[str, Any]) -> bool:
        return not all(
            name in values and values[name] == value for name, value in (self.first, self.second)
        )

    def __repr__(self) -> str:
        return "not both {}={} and {}={}".format(*self.first, *self.second)


class RandomSpace(GraphSpace):
    """A graph space whose ``repr`` lists its choices and constraints, for failure messages."""

    def __repr__(self) -> str:
        parts = [f"{c.name} in {{{', '.join(map(str, c.values))}}}" for c in self.choices]
        return f"<space with {'; '.join([*parts, *map(repr, self.constraints)])}>"


def build_space(pick: Pick, most_nodes: int = 4) -> RandomSpace:
    """Return a space with ops on edges or nodes, parents, optional edges, scalars and rules."""

    def ops(name: str) -> Choice:
        return Choice(name, OPS[: (2, 3, 4, 5, 1)[pick(5)]])

    template: Graph = nx.DiGraph()
    template.add_node(0)
    last = 1 + pick(most_nodes)
    for node in range(1, last + 1):
        template.add_node(node)
        style = pick(4)
        if style in (1, 2):
            template.nodes[node]["op"] = ops(f"op{node}")
        if style == 2 and node > 1:
            count = 1 + pick(min(2, node - 1))
            parents = Choice.parents(f"parents{node}", range(node), count=count)
            template.nodes[node]["parents"] = parents
            continue
        template.add_edge(node - 1, node)
        if style in (0, 3):
            template.edges[node - 1, node]["op"] = ops(f"op{node - 1}-{node}")
        if node > 1 and pick(2):
            source = pick(node - 1)
            template.add_edge(source, node, present=Choice.present(f"edge{source}-{node}"))
            if style == 3:
                template.edges[source, node]["op"] = ops(f"op{source}-{node}")
    template.graph.update(inputs=(0,), outputs=(last,))
    if pick(2):
        widths = (16, 32, 64, 128)[: 2 + pick(3)]
        template.nodes[last]["width"] = Choice("width", widths, ordered=True)
    if pick(2):
        template.graph["rate"] = Choice("rate", (0.001, 0.01, 0.1), ordered=True)

    free = [choice for choice in GraphSpace(template).choices if len(choice.values) > 1]
    constraints = []
    for _ in range(pick(3) if len(free) > 1 else 0):
        first = pick(len(free))
        pair = free[first], free[(first + 1 + pick(len(free) - 1)) % len(free)]
        # No first value is ever forbidden, so the space cannot be empty.
        forbidden = [(c.name, c.values[1 + pick(len(c.values) - 1)]) for c in pair]
        constraints.append(NotBoth(*forbidden))
    return RandomSpace(template, constraints=constraints, name="random")


@functools.lru_cache(maxsize=64)  # a space remembers its size, which can be slow to count
def space_of(picks: tuple[int, ...]) -> RandomSpace:
    """Return the space that these numbers describe. Missing ones count as zero."""
    remaining = iter(picks)
    return build_space(lambda bound: next(remaining, 0) % bound)


def build_settings(pick: Pick) -> GraphSpace:
    """Return a space of settings with ranges, conditions, repeats and perhaps a constraint."""

    def block(prefix: str, outer: dict[str, Any], depth: int) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        deciding = dict(outer)
        for number in range(1 + pick(5 - 2 * depth)):
            key, values = f"{prefix}{number}", VALUES[pick(len(VALUES))]
            style = pick(4)
            written: Any = values
            if style == 3 and depth < 2:
                inner: Any = block(f"{key}_", deciding, depth + 1) if pick(3) else values
                if isinstance(inner, dict) and pick(2):
                    inner["op"] = OPS[:4]
                low = pick(3)
                written = Repeat(inner, low, max(1, low + pick(3)))
            if deciding and pick(2):
                names = list(deciding)
                named = dict.fromkeys(names[pick(len(names))] for _ in range(1 + pick(2)))
                # Every condition admits the last value, so that none contradicts another.
                written = When({n: list(deciding[n][-1 - pick(2) :]) for n in named}, written)
            if style != 3 and len(values) <= 16:
                deciding[key] = values
            settings[key] = written
        return settings

    settings = block("x", {}, 0)
    listed = [(key, v[1]) for key, v in settings.items() if isinstance(v, list)]
    constraints = [NotBoth(*listed[:2])] if len(listed) > 1 and pick(2) else []
    return GraphSpace.from_choices(settings, constraints=constraints, name="random")


@functools.lru_cache(maxsize=64)
def settings_of(picks: tuple[int, ...]) -> GraphSpace:
    """Return the space of settings that these numbers describe. Missing ones count as zero."""
    remaining = iter(picks)
    return build_settings(lambda bound: next(remaining, 0) % bound)


def chain_of(*op_counts: int) -> RandomSpace:
    """Return a chain with that many ops to choose from on each edge."""
    template: Graph = nx.DiGraph()
    for node, count in enumerate(op_counts):
        template.add_edge(node, node + 1, op=Choice(f"op{node + 1}", OPS[:count]))
    return RandomSpace(template, name="chain")
