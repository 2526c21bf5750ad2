"""A space of settings of which some exist only sometimes."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from naslib_core.errors import InputError, quoted
from naslib_core.space.base import Architecture, Graph, Space, require_keys
from naslib_core.space.choice import Choice, Op
from naslib_core.space.graph_space import MOST_COUNTED, Constraint, GraphSpace
from naslib_core.space.settings import Block, Layout, Setting
from naslib_core.space.template import Condition, is_open


class ConditionalSpace(GraphSpace):
    """What ``GraphSpace.from_choices`` makes of a dict with a ``When`` or a ``Repeat``.

    Every setting that could exist has a position, and an inactive one holds 0. ``sample`` draws
    each active setting on its own scale, so a repeat's lengths are equally likely. A setting that
    an edit brings into being gets an arbitrary value, the same each time for one architecture.
    """

    def __init__(
        self, layout: Layout, *, constraints: Iterable[Constraint] = (), name: str = "custom"
    ) -> None:
        import networkx as nx

        self.root = layout.root
        self.conditions = tuple(layout.conditions)
        """For each position, when its setting is active. An empty condition always holds."""
        self.op_conditions: dict[str, Condition] = {}
        """For each block's node in the template, when its op runs."""
        template: Graph = nx.DiGraph()
        settings = {choice.name: choice for choice in layout.choices}
        template.add_node("input")
        for repeat, block in _blocks(self.root):
            op = _op_of(block, layout.choices)
            called = Op(repeat.key or "block")
            template.add_node(block.name, op=called if op is None else layout.choices[op.position])
            self.op_conditions[block.name] = (
                block.condition if op is None else self.conditions[op.position]
            )
        nx.add_path(template, [*template, "output"])
        template.graph.update({f"setting:{key}": choice for key, choice in settings.items()})
        super().__init__(template, constraints=constraints, name=name, order=list(settings))
        self._own_rules, self._grid = bool(self.constraints), False

    def canonical(self, architecture: Architecture) -> Architecture:
        pairs = zip(architecture, self.conditions, strict=True)
        return tuple([i if not i or not c or is_open(c, architecture) else 0 for i, c in pairs])

    def _idle(self, architecture: Architecture) -> set[int]:
        return {i for i, c in enumerate(self.conditions) if c and not is_open(c, architecture)}

    def _shown(self, architecture: Architecture) -> Sequence[int]:
        return [i for i, c in enumerate(self.conditions) if not c or is_open(c, architecture)]

    def values(self, architecture: Architecture) -> dict[str, Any]:
        """Return the active settings. A repeat is a list, with an entry for each block."""
        if len(architecture) != len(self.choices):
            raise InputError(f"{quoted(architecture)} is not an architecture of {self.name!r}")
        return self._values(self.root, architecture)

    def _values(self, block: Block, architecture: Architecture) -> dict[str, Any]:
        values = {}
        for setting in block.settings:
            if is_open(self.conditions[setting.position], architecture):
                value = self.choices[setting.position].values[architecture[setting.position]]
                if setting.blocks:
                    inner = [self._values(b, architecture) for b in setting.blocks[:value]]
                    value = [each.get("", each) for each in inner]
                values[setting.key] = value
        return values

    def _vector(self, values: Mapping[str, Any]) -> Architecture:
        vector = [0] * len(self.choices)
        self._read(self.root, values, vector)
        return tuple(vector)

    def _read(self, block: Block, values: Any, vector: list[int]) -> None:
        given = values if block.settings[0].key else {"": values}
        require_keys(given, [setting.key for setting in block.settings], block.name)
        active: list[tuple[Block, Any]] = []
        for setting in block.settings:
            choice = self.choices[setting.position]
            if not is_open(self.conditions[setting.position], vector):
                if setting.key in given:
                    decided = ", ".join(requirement.key for requirement in setting.requirements)
                    raise InputError(f"{choice.name} does not apply with this {decided}; remove it")
                continue
            if setting.key not in given:
                raise InputError(f"the settings lack {choice.name}")
            value = given[setting.key]
            if setting.blocks:
                if not isinstance(value, list | tuple) or len(value) not in choice.values:
                    raise InputError(
                        f"{choice.name}={quoted(value)} must be a list of "
                        f"{choice.values[0]} to {choice.values[-1]} blocks"
                    )
                active += zip(setting.blocks, value, strict=False)
            vector[setting.position] = choice.index(len(value) if setting.blocks else value)
        for inner, value in active:
            self._read(inner, value, vector)

    def _filled(self, architecture: Architecture) -> Architecture:
        """Give the inactive settings values, lest all that come into being start at a bound."""
        idle = self._idle(architecture)
        if not idle:
            return architecture
        drawn = self._draw(np.random.default_rng(np.array(architecture, dtype=np.uint32)))
        return tuple(drawn[i] if i in idle else index for i, index in enumerate(architecture))

    def edits(self, architecture: Architecture) -> Iterator[Architecture]:
        """Yield the vectors in which one active setting takes another value."""
        filled = self._filled(architecture)
        for position in self._shown(architecture):
            for index in self._others(position, filled[position]):
                yield (*filled[:position], index, *filled[position + 1 :])

    def mutate(self, architecture: Architecture, rng: np.random.Generator) -> Architecture:
        """Give one active setting, drawn uniformly, another value."""
        start = self.canonical(architecture)
        filled, variable = (
            self._filled(start),
            [i for i in self._shown(start) if self._sizes[i] > 1],
        )
        for _ in range(100 if variable else 0):
            if self.allows(mutant := self._changed(filled, rng, variable)):
                return self.canonical(mutant)
        return Space.mutate(self, architecture, rng)

    def crossover(
        self, first: Architecture, second: Architecture, rng: np.random.Generator
    ) -> Architecture:
        """Take each setting from either parent, or from the one that has it."""
        filled, (unused, lacking) = self._filled(first), map(self._idle, (first, second))
        coins = (rng.random(len(first)) < 0.5).tolist()
        return self.repair(
            [
                filled[i] if i in lacking or (coin and i not in unused) else second[i]
                for i, coin in enumerate(coins)
            ]
        )

    def graph(self, architecture: Architecture) -> Graph:
        """Return a chain with a node for each block, which holds the block's settings."""
        import networkx as nx

        def scalars(block: Block) -> dict[str, Any]:
            return {
                s.key or "value": self.choices[s.position].values[architecture[s.position]]
                for s in block.settings
                if is_open(self.conditions[s.position], architecture)
            }

        graph: Graph = nx.DiGraph(inputs=("input",), outputs=("output",))
        graph.graph.update({f"setting:{key}": value for key, value in scalars(self.root).items()})
        graph.add_node("input")
        for _, block in _blocks(self.root):
            if is_open(block.condition, architecture):
                attributes, op = scalars(block), self.template.nodes[block.name]["op"]
                if not isinstance(op, Choice):
                    attributes |= {"setting:op": attributes["op"]} if "op" in attributes else {}
                    attributes["op"] = op
                elif "op" in attributes:
                    attributes["op"] = Op.of(attributes["op"])
                graph.add_nodes_from([(block.name, attributes)])
        nx.add_path(graph, [*graph, "output"])
        return graph

    def _vectors(self) -> Iterator[Architecture]:
        vector = [0] * len(self.choices)
        while True:
            yield tuple(vector)
            for position in reversed(range(len(vector))):
                more = vector[position] + 1 < self._sizes[position]
                if more and is_open(self.conditions[position], vector):
                    vector[position] += 1
                    break
                vector[position] = 0
            else:
                return

    @cached_property
    def _candidates(self) -> int | None:
        """Count the vectors by what they switch off, a position at a time."""
        dependants: dict[int, list[tuple[int, Collection[int]]]] = {}
        paths: list[tuple[int, ...]] = []
        for position, condition in enumerate(self.conditions):
            paths.append((*max((paths[at] for at, _ in condition), default=()), position))
            for at, indices in condition:
                dependants.setdefault(at, []).append((position, indices))
        counts = Counter({frozenset[int](): 1})
        # Dependants follow their settings closely, so that few are undecided at a time.
        for *_, position in sorted(paths):
            effects = _effects(self._sizes[position], dependants.get(position, []))
            if len(counts) * len(effects) > MOST_COUNTED:
                return None
            before, counts = counts, Counter()
            for off, count in before.items():
                if position in off:
                    counts[off - {position}] += count
                else:
                    for more, values in effects.items():
                        counts[off | more] += count * values
        return sum(counts.values())

    def _count_without_rules(self) -> int | None:
        return self._candidates


def _effects(size: int, dependants: list[tuple[int, Collection[int]]]) -> Counter[frozenset[int]]:
    """Return how many of a choice's values switch off each set of positions."""
    cuts = {0, size}
    for _, indices in dependants:
        if isinstance(indices, range):
            cuts |= {indices.start, indices.stop}
        else:
            cuts |= {*indices, *(index + 1 for index in indices)}
    effects: Counter[frozenset[int]] = Counter()
    for start, stop in itertools.pairwise(sorted(cuts)):
        effects[frozenset(at for at, on in dependants if start not in on)] += stop - start
    return effects


def _blocks(block: Block) -> Iterator[tuple[Setting, Block]]:
    """Yield the blocks inside one, each after its repeat and before those inside it."""
    for setting in block.settings:
        for inner in setting.blocks:
            yield setting, inner
            yield from _blocks(inner)


def _op_of(block: Block, choices: Sequence[Choice]) -> Setting | None:
    listed = (s for s in block.settings if choices[s.position].range is None)
    return next((setting for setting in listed if setting.key == "op"), None)


def conditions_of(space: Space) -> Sequence[Condition]:
    """Return, for each choice, when it is active. An empty condition always holds.

    A condition is a tuple of pairs: an earlier position, and the indices that it must hold.

    Args:
        space: Any space. Only ``When`` and ``Repeat`` make conditions.
    """
    whole = space.unrestricted
    return whole.conditions if isinstance(whole, ConditionalSpace) else ((),) * len(space.choices)
