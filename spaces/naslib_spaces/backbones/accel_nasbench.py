"""The MnasNet-style networks of Accel-NASBench (Ahmad et al., 2024)."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from naslib_core.space import Architecture, Choice, Graph, Op
from naslib_spaces.unrolled import Unrolled, chain, ordinal

_WIDTHS = (16, 24, 40, 80, 112, 192, 320)
_STRIDES = (1, 2, 2, 2, 1, 2, 1)
_STEM, _HEAD, _CLASSES = 32, 1_280, 1_000


class _Block(NamedTuple):
    name: str
    expansion: int
    kernel: int
    excites: bool
    entering: int
    width: int
    stride: int


def _blocks(i: int, expansion: int, kernel: int, layers: int, excites: bool) -> Iterator[_Block]:
    for layer in range(layers):
        entering = _WIDTHS[i] if layer else (_STEM, *_WIDTHS)[i]
        shape = entering, _WIDTHS[i], 1 if layer else _STRIDES[i]
        yield _Block(f"block{i}_{layer}", expansion, kernel, excites, *shape)


def _convolved(convolutions: list[tuple[int, int, int]]) -> tuple[int, int]:
    """Count convolutions, given as weights for each output channel, channels and output side."""
    parameters = sum((weights + 2) * width for weights, width, _ in convolutions)
    return parameters, sum((weights + 4) * width * n**2 for weights, width, n in convolutions)


@functools.cache  # a limit on a count measures many networks for each one that is trained
def _stage_counts(i: int, *settings: Any) -> tuple[int, int]:
    convolutions, side = [], 112 // math.prod(_STRIDES[:i])
    parameters = multiply_adds = 0
    for block in _blocks(i, *settings):
        inner = block.entering * block.expansion
        convolutions += [(block.entering, inner, side)] * (block.expansion > 1)
        side //= block.stride
        convolutions += [(block.kernel**2, inner, side), (inner, block.width, side)]
        if block.excites:
            squeezed = block.entering // 4
            parameters += 2 * squeezed * inner + squeezed + inner
            multiply_adds += (2 * squeezed + side**2 + 1) * inner
    convolved = _convolved(convolutions)
    return parameters + convolved[0], multiply_adds + convolved[1]


class AccelNasBench(Unrolled):
    """Seven stages of inverted-residual blocks; ``sample`` is uniform.

    Stage i has the official choices ``block<i>_e`` (expansion), ``_k`` (kernel), ``_l`` (layers)
    and ``_se`` (squeeze-and-excitation).

    Graph: a chain with a node for each layer. It has an ``op`` such as ``MB6_K5_SE``, a ``stride``
    and the ``width`` of its output.
    """

    def __init__(self) -> None:
        choices = [
            choice
            for i in range(len(_WIDTHS))
            for choice in (
                ordinal(f"block{i}_e", (1, 4, 6)),
                ordinal(f"block{i}_k", (3, 5)),
                ordinal(f"block{i}_l", (1, 2, 3, 4) if i == 5 else (1, 2, 3)),
                Choice(f"block{i}_se", (False, True)),
            )
        ]
        super().__init__(choices, name="accel-nasbench")

    def _stages(self, architecture: Architecture) -> list[list[Any]]:
        code = self.code(architecture)
        return [code[i : i + 4] for i in range(0, len(code), 4)]

    def graph(self, architecture: Architecture) -> Graph:
        nodes = {}
        stages = enumerate(self._stages(architecture))
        for block in (block for i, stage in stages for block in _blocks(i, *stage)):
            op = Op(f"MB{block.expansion}_K{block.kernel}{'_SE' * block.excites}", parametric=True)
            nodes[block.name] = {"op": op, "width": block.width, "stride": block.stride}
        return chain(nodes)

    def counts(self, architecture: Architecture) -> dict[str, float]:
        """Return the network's ``parameters``, and its ``multiply_adds`` at 224 pixels.

        As in the release, a normalised value counts as four multiply-adds, and a pooled one as one.
        """
        # The stem, the head and the classifier, and then each stage.
        parameters, multiply_adds = _convolved([(27, _STEM, 112), (_WIDTHS[-1], _HEAD, 7)])
        parameters += (_HEAD + 1) * _CLASSES
        multiply_adds += _HEAD * (_CLASSES + 7 * 7 + 1)
        for i, stage in enumerate(self._stages(architecture)):
            own = _stage_counts(i, *stage)
            parameters, multiply_adds = parameters + own[0], multiply_adds + own[1]
        return {"parameters": float(parameters), "multiply_adds": float(multiply_adds)}

    def format(self, architecture: Architecture) -> str:
        """Return a word for each stage, such as ``e6k5l3`` or ``e6k5l3se``."""
        return " ".join([f"e{e}k{k}l{n}{'se' * se}" for e, k, n, se in self._stages(architecture)])

    def parse(self, text: str) -> Architecture:
        stages = re.findall("e([0-9])k([0-9])l([0-9])(se)?", text.lower())
        return self.parsed(text, [v for *sizes, se in stages for v in (*map(int, sizes), bool(se))])
