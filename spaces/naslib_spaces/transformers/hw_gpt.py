"""The decoders of HW-GPT-Bench (Sukthanker et al., 2024)."""

from __future__ import annotations

import re
from typing import Any

from naslib_core.space import Architecture, Choice, Graph, Op
from naslib_spaces.unrolled import Stack, chain, ordinal

SCALES = {
    "s": ((192, 384, 768), (10, 11, 12), (4, 8, 12)),
    "m": ((256, 512, 1024), (22, 23, 24), (8, 12, 16)),
    "l": ((320, 640, 1280), (34, 35, 36), (8, 16, 20)),
}
"""The widths, depths and numbers of heads of each supernet."""

_VOCABULARY, _HEAD_WIDTH = 50_254, 64


class HwGpt(Stack):
    """A ``width``, a ``bias`` and a number of ``layers``, each with ``heads`` and an ``mlp_ratio``.

    Graph: a chain with two nodes for each layer, whose ops are such as ``attention_8`` and
    ``mlp_4``. Each op includes its residual connection. The graph has ``width`` and ``bias``.
    """

    def __init__(self, size: str = "s") -> None:
        widths, depths, heads = SCALES[size]
        super().__init__(
            [ordinal("width", widths), Choice("bias", (False, True)), ordinal("layers", depths)],
            [ordinal("heads", heads), ordinal("mlp_ratio", (2, 3, 4))],
            name=f"hw-gpt-{size}",
        )

    def graph(self, architecture: Architecture) -> Graph:
        width, bias, *_ = self.code(architecture)
        nodes = {
            f"layer_{i}_{kind}": {"op": Op(f"{kind}_{value}", parametric=True)}
            for i, layer in enumerate(self.layers(architecture))
            for kind, value in zip(("attention", "mlp"), layer, strict=True)
        }
        return chain(nodes, width=width, bias=bias)

    def parameters(self, architecture: Architecture) -> int:
        """Return the size of the network, which has two embeddings and a gated MLP."""
        width, bias, *_ = self.code(architecture)
        total = 2 * (_VOCABULARY + 1) * width
        for heads, ratio in self.layers(architecture):
            attended, hidden = heads * _HEAD_WIDTH, ratio * width
            total += (4 * attended + 3 * hidden + 4) * width
            total += bias * (3 * attended + 2 * hidden + 2 * width)
        return int(total)

    def format(self, architecture: Architecture) -> str:
        """Return the width, ``bias`` or ``no-bias``, and a word such as ``h8m4`` for each layer."""
        width, bias, *_ = self.code(architecture)
        layers = [f"h{heads}m{ratio}" for heads, ratio in self.layers(architecture)]
        return " ".join([str(width), "bias" if bias else "no-bias", *layers])

    def parse(self, text: str) -> Architecture:
        numbers: list[Any] = [int(number) for number in re.findall("[0-9]{1,9}", text)]
        numbers[1:1] = "no-bias" not in text.lower(), (len(numbers) - 1) // 2
        return self.parsed(text, numbers)
