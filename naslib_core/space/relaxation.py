"""A space's choices as one vector of weights, and the way back to an architecture."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from naslib_core.errors import InputError
from naslib_core.space import template as templates
from naslib_core.space.base import Architecture, Space
from naslib_core.space.choice import Choice, Op
from naslib_core.space.graph_space import GraphSpace
from naslib_core.typing import Floats

_MOST_OPTIONS = 10_000


@dataclass(frozen=True)
class Decision:
    """A choice with weights of its own, which stand at ``span`` of a mixture.

    ``options`` are the choice's values, followed by any ops that exist only during search.
    """

    choice: Choice
    position: int
    options: tuple[Any, ...]
    span: slice

    @property
    def entries(self) -> range:
        """The positions in ``span``."""
        return range(self.span.start, self.span.stop)


@dataclass(frozen=True)
class EdgeGroup:
    """The edges among which a node chooses by their ops' weights. It keeps ``kept`` of them."""

    edges: tuple[Decision, ...]
    kept: int


class Relaxation:
    """Lays out a *mixture*: for each decision, one weight an option.

    An op's output is multiplied by its weight, and an edge by the summed weights of the options
    that keep it. Where every candidate edge of a node has an op choice of its own, as in DARTS,
    the node's parents get no weights: a mixture runs all its edges, and ``architecture`` keeps
    those with the strongest ops. Such an edge is absent if all its ops have weight 0.

    Args:
        space: A space that a supernet can hold; see ``obstacle``.
        paths_only: Give weights to choices of any kind, for a method that never blends.
    """

    @staticmethod
    def obstacle(space: Space) -> str | None:
        """Return the reason why no supernet can hold a space, or ``None`` if one can.

        Args:
            space: Any space.
        """
        whole = space.unrestricted
        if not isinstance(whole, GraphSpace):
            return "it has no template"
        template = whole.template
        for place in (template.graph, *template.nodes.values(), *template.edges.values()):
            for key, value in place.items():
                wired = key in ("op", "parents", "present") and place is not template.graph
                if isinstance(value, Choice) and len(value.values) > 1 and not wired:
                    return f"its choice {value.name!r} decides neither an op nor an edge"
        return None if any(len(c.values) > 1 for c in whole.choices) else "it has one architecture"

    def __init__(self, space: Space, *, paths_only: bool = False) -> None:
        whole = space.unrestricted
        reason = self.obstacle(space)
        if paths_only and isinstance(whole, GraphSpace):
            reason = None
            for choice in (c for c in whole.choices if len(c.values) > _MOST_OPTIONS):
                raise InputError(
                    f"this method learns a weight for each value of a choice, and {choice.name!r} "
                    "has too many; give the range a step, or list its values"
                )
        if reason:
            raise InputError(f"no supernet can hold the space {space.name!r}: {reason}")
        assert isinstance(whole, GraphSpace)
        self.space = whole
        self._implied = {} if paths_only else _implied_parents(whole)
        self._gates: dict[int, list[templates.Gate]] = {}
        for choice, edge in templates.placed_choices(whole.template):
            gate = () if edge is None else whole.gates[edge]
            self._gates.setdefault(whole.positions[choice.name], []).append(gate)
        ops = (edge.get("op") for edge in whole.template.edges.values())
        on_edges = {op.name for op in ops if isinstance(op, Choice)}
        search_only = tuple(whole.template.graph.get("search_only_ops", ()))
        decisions, end = [], 0
        for position, choice in enumerate(whole.choices):
            options = tuple(choice.values) + (search_only if choice.name in on_edges else ())
            if len(options) > 1 and position not in self._implied:
                decisions.append(
                    Decision(choice, position, options, slice(end, end + len(options)))
                )
                end += len(options)
        self.decisions = tuple(decisions)
        """The choices that have weights, in the order of a mixture."""
        at = {decision.position: decision for decision in decisions}
        self.edge_groups = tuple(
            EdgeGroup(tuple(at[op] for op in edges.values()), len(whole.choices[p].values[0]))
            for p, edges in self._implied.items()
        )
        """A group for each node whose parents follow from its edges' ops, as in DARTS."""
        self.width = end
        """The length of a mixture."""
        self._starts = np.array([decision.span.start for decision in decisions])
        self._lengths = np.array([len(decision.options) for decision in decisions])

    def sums(self, vector: Floats) -> Floats:
        """Return, at each entry, the sum over the entries of its decision.

        Args:
            vector: Numbers laid out as a mixture is.
        """
        return np.repeat(np.add.reduceat(vector, self._starts), self._lengths)

    def maxima(self, vector: Floats) -> Floats:
        """Return, at each entry, the greatest entry of its decision.

        Args:
            vector: Numbers laid out as a mixture is.
        """
        return np.repeat(np.maximum.reduceat(vector, self._starts), self._lengths)

    def softmax(self, logits: Floats) -> Floats:
        """Return the softmax within each decision.

        Args:
            logits: Numbers laid out as a mixture is.
        """
        powers: Floats = np.exp(logits - self.maxima(logits))
        return powers / self.sums(powers)

    def matters(self, position: int, earlier: Sequence[int]) -> bool:
        """Say whether a choice can still have an effect, given the choices before it.

        Args:
            position: The choice's position in an architecture.
            earlier: The indices chosen at the positions before it.
        """
        return any(
            all(earlier[at] in keeping for at, keeping in gate if at < position)
            for gate in self._gates[position]
        )

    def architecture(self, mixture: Floats) -> Architecture:
        """Return the strongest options. They may break a constraint: see ``Space.repair``.

        Args:
            mixture: A weight for each option of each decision.
        """
        vector = [0] * len(self.space.choices)
        own = {d.position: mixture[d.span][: len(d.choice.values)] for d in self.decisions}
        for position, weights in own.items():
            vector[position] = int(weights.argmax())
        for position, edges in self._implied.items():
            strength = {}
            for source, at in edges.items():
                passing = [not Op.of(op).zero for op in self.space.choices[at].values]
                strength[source] = own[at][passing].max(initial=0.0)
            subsets = self.space.choices[position].values
            vector[position] = int(np.argmax([sum(map(strength.__getitem__, s)) for s in subsets]))
        return tuple(vector)

    def by_choice(self, mixture: Floats) -> dict[str, list[float]]:
        """Return the weights for a ``Step``. What a choice lacks to 1 is on search-only ops.

        Args:
            mixture: A weight for each option of each decision.
        """
        return {
            d.choice.name: mixture[d.span][: len(d.choice.values)].tolist() for d in self.decisions
        }


def _implied_parents(space: GraphSpace) -> dict[int, dict[Any, int]]:
    """Return the parent choices that follow from op choices, with the ops' places by source."""
    template = space.template
    if any(edge.get("loose") for edge in template.edges.values()):
        return {}  # with all edges running, no end would ever be loose
    uses = Counter(choice.name for choice, _ in templates.placed_choices(template))
    implied = {}
    for node in template:
        parents = template.nodes[node].get("parents")
        if parents is None or uses[parents.name] > 1 or len(set(map(len, parents.values))) > 1:
            continue
        ops = {s: template.edges[s, node].get("op") for subset in parents.values for s in subset}
        if all(
            isinstance(op, Choice) and len(op.values) > 1 and uses[op.name] == 1
            for op in ops.values()
        ):
            edges = {source: space.positions[op.name] for source, op in ops.items() if op}
            implied[space.positions[parents.name]] = edges
    return implied
