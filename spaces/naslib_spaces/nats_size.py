"""The size space of NATS-Bench (Dong et al., 2021)."""

from __future__ import annotations

import functools

import networkx as nx

from naslib_core.space import Architecture, Choice, Graph, GraphSpace, Op
from naslib_spaces.notation import official_index

WIDTHS = tuple(range(8, 65, 8))

CELL: Architecture = (3, 3, 3, 1, 3, 3)
"""The architecture of ``nasbench201`` that every cell of these networks has."""

_WORDS = tuple(map(str, WIDTHS))
_LAYERS = ("cell", "reduction", "cell", "reduction", "cell")


class NatsSize(GraphSpace):
    """Five widths, ``width_0`` to ``width_4``, each 8 to 64; ``sample`` is uniform.

    Graph: the chain ``input``, ``stem``, ``layer_0`` to ``layer_4``, ``output``. The stem and the
    layers have an ``op`` (``stem``; then ``cell`` and ``reduction`` in turn) and the ``width`` of
    their output. The stem shares the width of ``layer_0``.
    """

    def __init__(self) -> None:
        widths = [Choice(f"width_{i}", WIDTHS, ordered=True) for i in range(len(_LAYERS))]
        template: Graph = nx.DiGraph()
        template.add_node("input")
        template.add_node("stem", op=Op("stem", parametric=True), width=widths[0])
        for i, kind in enumerate(_LAYERS):
            template.add_node(f"layer_{i}", op=Op(kind, parametric=True), width=widths[i])
        nx.add_path(template, [*template, "output"])
        super().__init__(template, name="nats-size")

    def index(self, architecture: Architecture) -> int:
        """Return the official index, which is also the place in ``architectures``."""
        return functools.reduce(lambda index, digit: index * len(WIDTHS) + digit, architecture, 0)

    def parameters(self, architecture: Architecture, *, classes: int = 10) -> int:
        """Return the size of the official network."""
        widths = [WIDTHS[index] for index in architecture]
        total = (9 * 3 + 2) * widths[0] + 2 * widths[-1] + (widths[-1] + 1) * classes
        for kind, entering, width in zip(_LAYERS, [widths[0], *widths], widths, strict=False):
            first, later = (9 * entering + 2) * width, (9 * width + 2) * width
            if kind == "reduction":
                total += first + later + entering * width
            else:
                total += 2 * first + 3 * later + (entering != width) * (entering + 2) * width
        return total

    def format(self, architecture: Architecture) -> str:
        """Return the official string, such as ``64:64:48:32:8``."""
        return ":".join([_WORDS[index] for index in architecture])

    def parse(self, text: str) -> Architecture:
        """Read the official string, or an official index from 0 to 32,767."""
        base, text = len(WIDTHS), str(text)
        if (index := official_index(text.strip(), base ** len(_LAYERS))) is not None:
            return tuple(index // base**place % base for place in reversed(range(len(_LAYERS))))
        words = [word.strip() for word in text.split(":", len(_LAYERS))]
        if len(words) != len(_LAYERS) or not set(words) <= set(_WORDS):
            raise self.not_an_architecture(
                text, f"it is no official index, nor five of {', '.join(_WORDS)}."
            )
        return tuple(map(_WORDS.index, words))
