"""Convolutional chains with skips, of no fixed size, after LEMONADE's first space."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Graph, Morphism, Op, Space

STAGES = 3
KERNELS = (3, 5)
MOST_LAYERS = 100
LEAST_WIDTH, MOST_WIDTH = 2, 4096

DOWNSAMPLE = Op("downsample")

_LAYER = re.compile(r"([0-9]{1,4})x([0-9])((?:\+[0-9]{1,3})*)")


class Layer(NamedTuple):
    """A convolution, its norm and a ReLU. It reads the layers in ``skips``, then the one before."""

    stage: int
    width: int
    kernel: int
    skips: tuple[int, ...] = ()


def encode(layers: Sequence[Layer]) -> Architecture:
    """Return each layer's stage, width, kernel, number of skips and their sources, in a row."""
    return tuple(n for layer in layers for n in (*layer[:3], len(layer.skips), *layer.skips))


def decode(architecture: Architecture) -> list[Layer]:
    """Invert ``encode``."""
    layers, at = [], 0
    while at + 4 <= len(architecture):
        stage, width, kernel, count = architecture[at : at + 4]
        end = at + 4 + max(count, 0)
        layers.append(Layer(stage, width, kernel, architecture[at + 4 : end]))
        at = end
    return layers


def _fault(layers: Sequence[Layer]) -> str | None:
    stages = [layer.stage for layer in layers]
    if stages != sorted(stages) or set(stages) != set(range(STAGES)) or len(layers) > MOST_LAYERS:
        return f"it needs {STAGES} stages, each with a layer, and at most {MOST_LAYERS} layers"
    for number, (_, width, kernel, skips) in enumerate(layers):
        if not LEAST_WIDTH <= width <= MOST_WIDTH or kernel not in KERNELS:
            return f"widths run from {LEAST_WIDTH} to {MOST_WIDTH}, and kernels are {KERNELS}"
        if list(skips) != sorted(set(skips) & set(range(number - 1))):
            return f"the skips of layer {number} must ascend, and start two or more layers before"
    return None


class Growing(Space):
    """Three stages of any number of layers, each stage at half the resolution of the last.

    The text ``8x3 / 16x5 16x3+0 / 32x3`` gives each layer's width and kernel; ``+0`` says that it
    also reads layer 0. ``sample`` gives each stage a geometric number of layers, 1.5 on average,
    of width 4, 8, 16 or 32, and has each possible skip with a chance of 0.1.

    Graph: ``input``, then the layers by number. A layer concatenates its sources, and has an
    ``op`` and a ``width``. An edge to a later stage pools by its ``factor``.
    """

    name = "growing"

    def starts(self) -> Sequence[Architecture]:
        """Return networks of one layer a stage, in four widths."""
        return [encode([Layer(s, width, 3) for s in range(STAGES)]) for width in (2, 4, 8, 16)]

    def sample(self, rng: np.random.Generator) -> Architecture:
        layers: list[Layer] = []
        for stage in range(STAGES):
            for _ in range(min(rng.geometric(2 / 3), MOST_LAYERS // STAGES)):
                skips = tuple(s for s in range(len(layers) - 1) if rng.random() < 0.1)
                width, kernel = 4 << int(rng.integers(4)), KERNELS[rng.integers(len(KERNELS))]
                layers.append(Layer(stage, width, kernel, skips))
        return encode(layers)

    def morphisms(self, architecture: Architecture) -> Sequence[Morphism]:
        """Exact: ``deepen``, ``widen``, ``skip``. Inexact: ``remove``, ``prune``, ``unskip``."""
        found: dict[Architecture, Morphism] = {}
        for kind, layers, origins in _edits(decode(architecture)):
            child = encode(layers)
            if child != architecture and not _fault(layers):
                exact = kind in ("deepen", "widen", "skip")
                found.setdefault(child, Morphism(kind, child, exact, tuple(origins)))
        return tuple(found.values())

    def neighbors(self, architecture: Architecture) -> Sequence[Architecture]:
        return tuple(morphism.child for morphism in self.morphisms(architecture))

    def is_valid(self, architecture: Architecture) -> bool:
        if not isinstance(architecture, tuple):
            return False
        if not all(isinstance(number, int | np.integer) for number in architecture):
            return False
        layers = decode(architecture)
        return encode(layers) == architecture and not _fault(layers)

    def graph(self, architecture: Architecture) -> Graph:
        layers = decode(architecture)
        graph: Graph = nx.DiGraph(inputs=("input",), outputs=(len(layers) - 1,))
        graph.add_edge("input", 0)
        for number, (stage, width, kernel, skips) in enumerate(layers):
            op = Op(f"conv{kernel}x{kernel}-bn-relu", parametric=True)
            graph.add_node(number, op=op, width=width, combine="concat")
            for source in (*skips, number - 1) if number else ():
                graph.add_edge(source, number)
                if (factor := 2 ** (stage - layers[source].stage)) > 1:
                    pooling = {"op": DOWNSAMPLE, "factor": factor, "width": layers[source].width}
                    graph.edges[source, number].update(pooling)
        return graph

    def format(self, architecture: Architecture) -> str:
        stages: list[list[str]] = [[] for _ in range(STAGES)]
        for stage, width, kernel, skips in decode(architecture):
            stages[stage].append("+".join([f"{width}x{kernel}", *map(str, skips)]))
        return " / ".join(map(" ".join, stages))

    def parse(self, text: str) -> Architecture:
        layers = []
        for stage, part in enumerate(text.lower().split("/", STAGES)):
            for word in part.split(maxsplit=MOST_LAYERS):
                if not (match := _LAYER.fullmatch(word)):
                    raise self._refusal(text, f"{quoted(word, 30)} is no layer")
                skips = tuple(map(int, match[3].split("+")[1:]))
                layers.append(Layer(stage, int(match[1]), int(match[2]), skips))
        if fault := _fault(layers):
            raise self._refusal(text, fault)
        return encode(layers)

    def _refusal(self, text: str, reason: str) -> InputError:
        return InputError(
            f"{quoted(text)} is not an architecture of {self.name!r}: {reason}. "
            "One looks like: 8x3 / 16x5 16x3+0 / 32x3"
        )


_Edit = tuple[str, list[Layer], Sequence[int | None]]


def _edits(layers: list[Layer]) -> Iterator[_Edit]:
    same = range(len(layers))
    for at, layer in enumerate(layers):
        before, after = layers[:at], layers[at + 1 :]
        for kernel in KERNELS:
            origins = [*same[: at + 1], None, *same[at + 1 :]]
            inserted = [*before, layer, Layer(layer.stage, layer.width, kernel), *after]
            yield "deepen", _rewired(inserted, origins), origins
        kept = [*same[:at], *same[at + 1 :]]
        yield "remove", _rewired(before + after, kept), kept
        for kind, quarters in (("widen", 8), ("prune", 3), ("prune", 2)):
            yield kind, [*before, layer._replace(width=layer.width * quarters // 4), *after], same
        for source in range(at - 1):
            toggled = layer._replace(skips=tuple(sorted(set(layer.skips) ^ {source})))
            yield "unskip" if source in layer.skips else "skip", [*before, toggled, *after], same


def _rewired(layers: list[Layer], origins: Sequence[int | None]) -> list[Layer]:
    """Renumber the skips, and drop those whose source is gone or has become the layer before."""
    numbers = {old: new for new, old in enumerate(origins)}
    return [
        layer._replace(skips=tuple(numbers[s] for s in layer.skips if numbers.get(s, at) < at - 1))
        for at, layer in enumerate(layers)
    ]
