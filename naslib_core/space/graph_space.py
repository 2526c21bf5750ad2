"""A space described by a graph with choices on it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from naslib_core.errors import InputError, quoted
from naslib_core.space import template as templates
from naslib_core.space.base import Architecture, Graph, Space
from naslib_core.space.choice import Choice
from naslib_core.space.notation import Notation
from naslib_core.space.ranges import Range
from naslib_core.space.settings import Layout

Constraint = Callable[[Mapping[str, Any]], bool]

MOST_COUNTED = 200_000
"""``size`` walks at most this many choice vectors before it answers ``None``."""

_CHEAPLY_COUNTED = 64
_MOST_REJECTED = 100_000


class GraphSpace(Space):
    """All architectures that a template's choices give and its constraints allow.

    For a space of plain settings, use ``from_choices``. In a template, a ``Choice`` may stand in
    any attribute of a node, an edge or the graph, and the same choice in several places is one
    decision:

    - ``op``, on a node or an edge: which operation runs there.
    - ``parents``, on a node: which of its candidates feed it (``Choice.parents``).
    - ``present``, on an edge: whether it exists (``Choice.present``).
    - any other name: a scalar, such as a width. A ``Float`` or an ``Int`` may stand there too.

    An edge marked ``loose=True`` exists only while its source feeds nothing else. With
    ``prune=True`` on the template itself, ``graph`` leaves out the nodes on no path from an input
    to an output.

    ``sample`` is uniform over the valid choice vectors, a range being drawn on its own scale. A
    choice on an absent edge changes nothing, so ``canonical`` resets it to 0. A subclass with rules
    of its own overrides ``allows``, ``canonical``, ``size`` and perhaps ``edits``.

    Args:
        template: A ``networkx.DiGraph`` with choices in its attributes.
        constraints: Functions that get ``values(architecture)`` and say whether it is allowed.
        name: What the space is called.
        order: The choices' names by position in an architecture. By default they follow the nodes.

    Examples:
        >>> import networkx as nx
        >>> cell = nx.DiGraph()
        >>> for source, target in [(0, 1), (0, 2), (1, 2)]:
        ...     op = nas.Choice(f"{source}to{target}", ["conv", "pool"])
        ...     cell.add_edge(source, target, op=op)
        >>> space = nas.GraphSpace(cell, constraints=[lambda ops: "conv" in ops.values()])
        >>> space.size
        7
        >>> space.format((0, 1, 0))
        '0to1=conv|0to2=pool|1to2=conv'
    """

    _at_least = 0

    def __init__(
        self,
        template: Graph,
        *,
        constraints: Iterable[Constraint] = (),
        name: str = "custom",
        order: Sequence[str] | None = None,
    ) -> None:
        self.name = name
        self.template = templates.checked_copy(template)
        self.constraints = _checked(constraints)
        self.placed = placed = list(templates.placed_choices(self.template))
        self.choices = _distinct([choice for choice, _ in placed], order)
        self.positions = {choice.name: i for i, choice in enumerate(self.choices)}
        self.gates = templates.edge_gates(self.template, self.positions)
        self._sizes = tuple(len(choice.values) for choice in self.choices)
        self._float_sizes = np.array(self._sizes, dtype=np.float64)
        self._variable = tuple(i for i, size in enumerate(self._sizes) if size > 1)
        self._ranges: dict[int, Range] = {
            i: c.values for i, c in enumerate(self.choices) if c.range is not None
        }
        self._uneven = [(i, values) for i, values in self._ranges.items() if not values.even]
        gated: dict[int, list[templates.Gate]] = {}
        for choice, edge in placed:
            gate = () if edge is None else self.gates[edge]
            gated.setdefault(self.positions[choice.name], []).append(gate)
        self._conditional = {i: gates for i, gates in gated.items() if all(gates)}
        self._own_rules = bool(self.constraints) or any(
            getattr(type(self), rule) is not getattr(GraphSpace, rule)
            for rule in ("allows", "is_valid", "canonical")
        )
        self._grid = not (self._own_rules or self._conditional)

    @staticmethod
    def from_choices(
        choices: Iterable[Choice] | Mapping[str, Any],
        *,
        constraints: Iterable[Constraint] = (),
        name: str = "custom",
    ) -> GraphSpace:
        """Return a space of settings.

        Args:
            choices: A list of ``Choice`` objects, or a dict from names to lists of values,
                ``Float``, ``Int``, ``When`` or ``Repeat``. In a dict, numbers count as ordered.
            constraints: Functions that get ``values(architecture)`` and say whether it is allowed.
            name: What the space is called.

        Examples:
            >>> space = nas.GraphSpace.from_choices({"depth": nas.Int(1, 8), "bias": [False, True]})
            >>> space.values((2, 1))
            {'depth': 3, 'bias': True}
        """
        import networkx as nx

        from naslib_core.space.conditional import ConditionalSpace

        if isinstance(choices, Mapping):
            layout = Layout(choices)
            if layout.lengths or any(layout.conditions):
                return ConditionalSpace(layout, constraints=constraints, name=name)
            choices = layout.choices
        listed = list(choices) if isinstance(choices, Iterable) else [None]
        found = [choice for choice in listed if isinstance(choice, Choice)]
        if len(found) < len(listed):
            raise InputError(
                f"from_choices takes a dict such as {{'width': [16, 32]}} or a list of Choice "
                f"objects, not {quoted(choices)}"
            )
        if isinstance(choices, set | frozenset):
            found.sort(key=lambda choice: choice.name)
        template: Graph = nx.DiGraph([("input", "output")])
        template.graph.update({f"setting:{c.name}": c for c in _distinct(found, None)})
        return GraphSpace(template, constraints=constraints, name=name)

    def values(self, architecture: Architecture) -> dict[str, Any]:
        """Return the chosen values by the names of their choices.

        Args:
            architecture: An architecture of the space.
        """
        return {c.name: c.values[i] for c, i in zip(self.choices, architecture, strict=True)}

    def allows(self, architecture: Architecture) -> bool:
        """Say whether a vector of indices, all in range, meets the space's rules.

        Args:
            architecture: An index for each choice.
        """
        if not self.constraints:
            return True
        values = self.values(self.canonical(architecture))
        return all(constraint(values) for constraint in self.constraints)

    def is_valid(self, architecture: Architecture) -> bool:
        return (
            isinstance(architecture, tuple)
            and len(architecture) == len(self._sizes)
            and all(
                isinstance(index, int | np.integer) and 0 <= index < size
                for index, size in zip(architecture, self._sizes, strict=True)
            )
            and self.allows(architecture)
        )

    def canonical(self, architecture: Architecture) -> Architecture:
        if not self._conditional:
            return architecture
        idle = self._idle(architecture)
        return tuple(0 if i in idle else index for i, index in enumerate(architecture))

    def _idle(self, architecture: Architecture) -> set[int]:
        return {
            position
            for position, gates in self._conditional.items()
            if not any(templates.is_open(gate, architecture) for gate in gates)
        }

    @cached_property
    def size(self) -> int | None:
        """The number of architectures; ``None`` with a ``Float`` that has no step, or if too many.

        With constraints it is counted by calling them on every architecture: see ``known_size``.
        """
        if any(values.step is None and len(values) > 1 for values in self._ranges.values()):
            return None
        if self._own_rules:
            countable = (self._candidates or math.inf) <= MOST_COUNTED
            return sum(1 for _ in self.architectures()) if countable else None
        return self._count_without_rules()

    @property
    def known_size(self) -> int | None:
        counted = self._own_rules and type(self).size is GraphSpace.size
        return None if counted and (self._candidates or math.inf) > _CHEAPLY_COUNTED else self.size

    def size_up_to(self, most: int) -> int | None:
        uncounted = self.known_size is None and "size" not in vars(self)
        if uncounted and most < (self._candidates or 0) <= MOST_COUNTED:
            # Enough distinct samples prove that there are more, without trying every vector.
            if self._at_least <= most:
                rng, met, wanted = np.random.default_rng(0), set[Architecture](), most * 5 // 4 + 9
                for _ in range(4 * wanted):
                    met.add(self.sample(rng))
                    if len(met) == wanted:
                        break
                self._at_least = len(met)
            if self._at_least > most:
                return None
        return super().size_up_to(most)

    @property
    def _candidates(self) -> int | None:
        """How many vectors ``architectures`` tries."""
        return math.prod(self._sizes)

    def _count_without_rules(self) -> int | None:
        if self._grid:
            return math.prod(self._sizes)
        wiring = {i for gates in self._conditional.values() for gate in gates for i, _ in gate}
        ranges = [range(size if i in wiring else 1) for i, size in enumerate(self._sizes)]
        if math.prod(map(len, ranges)) > MOST_COUNTED:
            return None
        settled = (wiring | self._idle(vector) for vector in itertools.product(*ranges))
        return sum(
            math.prod(size for i, size in enumerate(self._sizes) if i not in skipped)
            for skipped in settled
        )

    def architectures(self) -> Iterator[Architecture]:
        for vector in self._vectors():
            if self._grid or (self.allows(vector) and self.canonical(vector) == vector):
                yield vector

    def _vectors(self) -> Iterator[Architecture]:
        if not self._ranges:
            return itertools.product(*map(range, self._sizes))
        # product() would list each range first.
        places = list(itertools.accumulate(self._sizes[:0:-1], int.__mul__, initial=1))[::-1]
        return (
            tuple([number // place % size for place, size in zip(places, self._sizes, strict=True)])
            for number in range(math.prod(self._sizes))
        )

    def _draw(self, rng: np.random.Generator) -> Architecture:
        draws = rng.random(len(self._sizes))
        vector = (draws * self._float_sizes).astype(np.int64).tolist()
        for position, values in self._uneven:
            vector[position] = int(values.from_scale(draws.item(position)))
        return tuple(vector)

    def sample(self, rng: np.random.Generator) -> Architecture:
        for _ in range(_MOST_REJECTED):
            vector = self._draw(rng)
            if self.allows(vector):
                return self.canonical(vector)
        raise InputError(
            f"the constraints of space {self.name!r} refused {_MOST_REJECTED:,} draws in a row; "
            "loosen them, or override sample()"
        )

    def edits(self, architecture: Architecture) -> Iterator[Architecture]:
        """Yield the vectors one edit away, valid or not.

        One choice takes any other of its listed values, or moves a stride along its range.

        Args:
            architecture: An architecture of the space.
        """
        for position, own in enumerate(architecture):
            head, tail = architecture[:position], architecture[position + 1 :]
            for index in self._others(position, own):
                yield (*head, index, *tail)

    def _others(self, position: int, own: int) -> list[int]:
        if position in self._ranges:
            return self._ranges[position].near(own)
        return [*range(own), *range(own + 1, self._sizes[position])]

    def neighbors(self, architecture: Architecture) -> Sequence[Architecture]:
        if self._grid:
            return tuple(self.edits(architecture))
        start = self.canonical(architecture)
        found = dict.fromkeys(self.canonical(v) for v in self.edits(start) if self.allows(v))
        found.pop(start, None)
        return tuple(found)

    def mutate(self, architecture: Architecture, rng: np.random.Generator) -> Architecture:
        """Return an architecture in which one choice, drawn uniformly, has another value.

        Draws are repeated until the result is valid and new. With ``edits`` overridden, the result
        is drawn uniformly from the neighbours.

        Args:
            architecture: An architecture of the space.
            rng: The source of random numbers.
        """
        if self._variable and type(self).edits is GraphSpace.edits:
            if self._grid:
                return self._changed(architecture, rng, self._variable)
            start = self.canonical(architecture)
            for _ in range(100):
                mutant = self._changed(start, rng, self._variable)
                if self.allows(mutant) and (mutant := self.canonical(mutant)) != start:
                    return mutant
        return super().mutate(architecture, rng)

    def _changed(
        self, architecture: Architecture, rng: np.random.Generator, among: Sequence[int]
    ) -> Architecture:
        # One draw serves twice, by its whole and its fractional part: draws are the dear step.
        drawn = rng.random() * len(among)
        position = among[int(drawn)]
        vector = list(architecture)
        if position in self._ranges:
            near = self._ranges[position].near(vector[position])
            vector[position] = near[int(drawn % 1.0 * len(near))]
        else:
            index = int(drawn % 1.0 * (self._sizes[position] - 1))
            vector[position] = index + (index >= vector[position])
        return tuple(vector)

    def clip(self, vector: Sequence[int]) -> Architecture:
        """Move each index into its choice's range."""
        if len(vector) != len(self._sizes):
            raise InputError(
                f"space {self.name!r} has {len(self._sizes)} choices, "
                f"but {quoted(vector)} has {len(vector)} values"
            )
        return tuple([min(max(int(i), 0), n - 1) for i, n in zip(vector, self._sizes, strict=True)])

    def repair(self, vector: Sequence[int]) -> Architecture:
        start = self.clip(vector)
        if self.allows(start):
            return self.canonical(start)
        # Seeded by the vector, so that the same one is always repaired alike.
        rng = np.random.default_rng(start)
        near = [edit for edit in self.edits(start) if self.allows(edit)]
        if near:
            return self.canonical(near[int(rng.random() * len(near))])
        found = self.sample(rng)
        for position in rng.permutation(len(start)).tolist() * 2:
            nearer = (*found[:position], start[position], *found[position + 1 :])
            if self.allows(nearer):
                found = nearer
        return self.canonical(found)

    def graph(self, architecture: Architecture) -> Graph:
        edges = [e for e, gate in self.gates.items() if templates.is_open(gate, architecture)]
        return templates.instantiate(self.template, edges, self.values(architecture))

    @cached_property
    def _notation(self) -> Notation:
        return Notation(self.choices)

    def _shown(self, architecture: Architecture) -> Sequence[int]:
        """Return the positions that an architecture's text names."""
        return range(len(self._sizes))

    def format(self, architecture: Architecture) -> str:
        """Return ``name=value`` for each choice that is active, joined by ``|``.

        Args:
            architecture: An architecture of the space.
        """
        return self._notation.written(architecture, self._shown(architecture))

    def parse(self, text: str) -> Architecture:
        try:
            architecture = self._notation.read(text, self._shown)
        except InputError as error:
            raise self.not_an_architecture(text, str(error)) from None
        if not self.allows(architecture):
            raise self.not_an_architecture(text, "it breaks a constraint.")
        return architecture

    def not_an_architecture(self, text: str, reason: str) -> InputError:
        """Return the error for text that ``parse`` refuses, with an example of good text."""
        example = self.format(self.sample(np.random.default_rng(1)))
        return InputError(
            f"{quoted(text)} is not an architecture of {self.name!r}: {reason} "
            f"One looks like: {example}"
        )


def _checked(constraints: Iterable[Constraint]) -> tuple[Constraint, ...]:
    listed = tuple(constraints) if isinstance(constraints, Iterable) else (None,)
    if not all(map(callable, listed)):
        raise InputError(
            f"constraints={quoted(constraints)} must be a list of functions, "
            "such as [lambda v: v['depth'] * v['width'] <= 1024]"
        )
    return tuple(filter(callable, listed))


def _distinct(choices: list[Choice], order: Sequence[str] | None) -> tuple[Choice, ...]:
    by_name: dict[str, Choice] = {}
    for choice in choices:
        if by_name.setdefault(choice.name, choice) != choice:
            raise InputError(f"two different choices are named {choice.name!r}; rename one")
    if not by_name:
        raise InputError("the template holds no Choice; put one on a node, an edge or the graph")
    if order is not None and sorted(order) != sorted(by_name):
        raise InputError(f"order must list each of these choices once: {', '.join(by_name)}")
    return tuple(by_name[name] for name in order or by_name)
