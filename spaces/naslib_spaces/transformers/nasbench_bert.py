"""The FlexiBERT encoders of NAS-Bench-BERT (Serianni and Kalita, 2023)."""

from __future__ import annotations

import re
from typing import Any

from naslib_core.space import Architecture, Choice, Graph, Op
from naslib_spaces.unrolled import Stack, chain, ordinal

OPS = tuple(
    Op(name, parametric=not name.startswith("LT"))
    for name in ("SA_SDP", "SA_WMA", "LT_DFT", "LT_DCT", "DSC_5", "DSC_9")
)
"""Two kinds of self-attention, two fixed transforms, and convolutions with two kernels."""

_LAYER = re.compile(r"(\w{5,6})-H([0-9]{1,9})-F([0-9]{1,9})X([0-9]{1,9})")


class NasBenchBert(Stack):
    """A ``width`` and two or four ``layers``, each with settings of its own.

    These are the ``op`` that mixes the tokens, its ``heads``, and ``stacks`` feed-forward layers of
    ``hidden`` units.

    Graph: a chain with two nodes for each layer. The first has the ``op`` and ``heads``, and the
    second an op such as ``feed_forward_x3`` and its ``width``. The graph has ``width`` too.
    """

    def __init__(self) -> None:
        super().__init__(
            [ordinal("width", (128, 256)), ordinal("layers", (2, 4))],
            [
                Choice("op", OPS),
                ordinal("heads", (2, 4)),
                ordinal("hidden", (512, 1024)),
                ordinal("stacks", (1, 3)),
            ],
            name="nasbench-bert",
        )

    def graph(self, architecture: Architecture) -> Graph:
        nodes = {}
        for i, (op, heads, hidden, stacks) in enumerate(self.layers(architecture)):
            feed_forward = Op(f"feed_forward_x{stacks}", parametric=True)
            nodes[f"layer_{i}_mixing"] = {"op": op, "heads": heads}
            nodes[f"layer_{i}_feed_forward"] = {"op": feed_forward, "width": hidden}
        return chain(nodes, width=self.code(architecture)[0])

    def format(self, architecture: Architecture) -> str:
        """Return the width, and a word such as ``DSC_9-h4-f512x3`` for each layer."""
        layers = ["{}-h{}-f{}x{}".format(*layer) for layer in self.layers(architecture)]
        return " ".join([str(self.code(architecture)[0]), *layers])

    def parse(self, text: str) -> Architecture:
        layers = _LAYER.findall(text.upper())
        code: list[Any] = [*map(int, re.findall(r"^\s*([0-9]{1,9})", text)), len(layers)]
        code += [value for op, *sizes in layers for value in (op, *map(int, sizes))]
        return self.parsed(text, code)
