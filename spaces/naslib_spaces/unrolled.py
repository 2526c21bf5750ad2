"""Spaces in which a choice says how often something is repeated, so that graphs differ in size."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import networkx as nx

from naslib_core.errors import InputError
from naslib_core.space import Architecture, Choice, Graph, GraphSpace, Op
from naslib_spaces.notation import plain


def ordinal(name: str, values: Iterable[float]) -> Choice:
    """Return an ordered choice."""
    return Choice(name, values, ordered=True)


def chain(nodes: Mapping[str, Mapping[str, Any]], **settings: Any) -> Graph:
    """Return the graph that leads from ``input`` through these nodes to ``output``."""
    graph: Graph = nx.DiGraph(inputs=("input",), outputs=("output",), **settings)
    graph.add_nodes_from(["input", *nodes.items(), "output"])
    nx.add_path(graph, list(graph))
    return graph


class Unrolled(GraphSpace):
    """A list of choices, from whose values a subclass builds each graph."""

    def __init__(self, choices: Sequence[Choice], *, name: str) -> None:
        ops = {c.name: {"op": c} for c in choices if isinstance(c.values[0], Op)}
        settings = {c.name: c for c in choices if c.name not in ops}
        super().__init__(chain(ops, **settings), name=name, order=[c.name for c in choices])

    @abstractmethod
    def graph(self, architecture: Architecture) -> Graph:
        """Return the network with its repeats written out."""

    def code(self, architecture: Architecture) -> list[Any]:
        """Return the chosen values, in the order of the choices."""
        return [c.values[i] for c, i in zip(self.choices, architecture, strict=True)]

    def from_code(self, code: Sequence[Any]) -> Architecture:
        """Invert ``code``. An op is given by its name."""
        if len(code) != len(self.choices):
            raise InputError(f"it has {len(code)} values, not {len(self.choices)}.")
        return self._leading(code)

    def _leading(self, code: Sequence[Any]) -> Architecture:
        try:
            return tuple(map(Choice.index, self.choices, code))
        except InputError as error:
            raise InputError(f"{str(error).rstrip('.')}.") from None

    def parsed(self, text: str, code: Sequence[Any]) -> Architecture:
        """Return the architecture of a code that was read from a text, if the text is its own."""
        try:
            architecture = self.from_code(code)
            if self.format(architecture).lower().split() != plain(text).lower().split():
                raise InputError("it is not in the space's notation.")
        except InputError as error:
            raise self.not_an_architecture(text, str(error)) from None
        return architecture


class Stack(Unrolled):
    """Settings of the whole network, ``layers`` last, and then the same settings for each layer.

    The choices of a layer that is not there are absent from ``code``, and ``canonical`` resets
    them. ``sample`` draws every setting uniformly, the depth too. Unlike a ``Repeat``, a stack may
    skip depths, and a layer may be several nodes of the graph.
    """

    def __init__(self, whole: Sequence[Choice], layer: Sequence[Choice], *, name: str) -> None:
        self._shared, self._each = len(whole), len(layer)
        self._depths: tuple[int, ...] = whole[-1].values
        repeated = [
            Choice(f"{c.name}_{i}", c.values, ordered=c.ordered)
            for i in range(max(self._depths))
            for c in layer
        ]
        super().__init__([*whole, *repeated], name=name)

    @property
    def size(self) -> int:
        sizes = [len(choice.values) for choice in self.choices]
        layer = math.prod(sizes[-self._each :])
        return math.prod(sizes[: self._shared - 1]) * sum(int(layer**n) for n in self._depths)

    def _used(self, architecture: Architecture) -> int:
        return self._shared + self._each * self._depths[architecture[self._shared - 1]]

    def canonical(self, architecture: Architecture) -> Architecture:
        used = self._used(architecture)
        return architecture[:used] + (0,) * (len(architecture) - used)

    def code(self, architecture: Architecture) -> list[Any]:
        return super().code(architecture)[: self._used(architecture)]

    def layers(self, architecture: Architecture) -> list[list[Any]]:
        """Return the values of each layer."""
        code = self.code(architecture)
        return [code[i : i + self._each] for i in range(self._shared, len(code), self._each)]

    def from_code(self, code: Sequence[Any]) -> Architecture:
        leading = self._leading(code)
        if len(code) < self._shared or len(code) != self._used(leading):
            raise InputError("it does not have the settings of each of its layers.")
        return leading + (0,) * (len(self.choices) - len(leading))
