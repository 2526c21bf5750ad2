"""Made-up benchmarks on which a method meets one difficulty at a time."""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from naslib_core.benchmark import Benchmark, Metric, Outcome, Query, Schedule, Score
from naslib_core.benchmark.base import Measurer
from naslib_core.errors import InputError, quoted
from naslib_core.harness import seeds
from naslib_core.space import Architecture, Choice, Graph, Space
from naslib_core.space.rows import RowSpace, pack
from naslib_core.testing.random_spaces import OPS

LADDER = (1, 3, 9)


class Chains(Space):
    """One to six layers in a row: architectures of varying length, with no choices or size."""

    name = "chains"

    def sample(self, rng: np.random.Generator) -> Architecture:
        return tuple(rng.integers(len(OPS), size=int(rng.integers(1, 7))).tolist())

    def is_valid(self, architecture: Architecture) -> bool:
        return 1 <= len(architecture) <= 6 and all(op in range(len(OPS)) for op in architecture)

    def neighbors(self, architecture: Architecture) -> Sequence[Architecture]:
        edits = [architecture[:-1]] + [
            (*architecture[:layer], op, *architecture[layer + 1 :])
            for layer in range(len(architecture) + 1)
            for op in range(len(OPS))
        ]
        return [edit for edit in edits if edit != architecture and self.is_valid(edit)]

    def graph(self, architecture: Architecture) -> Graph:
        graph: Graph = nx.DiGraph(inputs=(0,), outputs=(len(architecture),))
        graph.add_edges_from((i, i + 1, {"op": OPS[op]}) for i, op in enumerate(architecture))
        return graph

    def format(self, architecture: Architecture) -> str:
        return " ".join(OPS[op].name for op in architecture)

    def parse(self, text: str) -> Architecture:
        numbers = {op.name: number for number, op in enumerate(OPS)}
        architecture = tuple(numbers.get(word, len(OPS)) for word in text.split())
        if not self.is_valid(architecture):
            raise InputError(f"{quoted(text)} is not one to six of: {', '.join(numbers)}")
        return architecture

    def __repr__(self) -> str:
        return "<space of one to six layers, without choices>"


def as_rows(space: Space, most: int) -> RowSpace:
    """Return the space as a table of at most that many rows shows it."""
    if space.choices and math.prod(len(choice.values) for choice in space.choices) <= most:
        rows = set(space.architectures())
    else:
        rng = np.random.default_rng(1)
        rows = {space.sample(rng) for _ in range(most)}
    return RowSpace(space, pack(sorted(rows)))


@functools.lru_cache(maxsize=4096)
def _unit(*key: object) -> float:
    return seeds.draw(0x5EED, zlib.crc32(repr(key).encode()), 0) / 2**31


def _smooth(purpose: str, architecture: Architecture, choices: Sequence[Choice] = ()) -> float:
    """Return a number in (0, 1) that changes little when one position does."""
    parts = [_unit(purpose, place, index) for place, index in enumerate(architecture)]
    for place, choice in enumerate(choices):
        if choice.range is not None:
            parts[place] = abs(choice.range.to_scale(architecture[place]).item() - _unit(place))
    return sum(parts) / len(parts)


def _measures(architecture: Architecture) -> Mapping[str, float]:
    size = float(round(1000 + 99_000 * _smooth("size", architecture)))
    return {"parameters": size, "multiply_adds": 64 * size}


@dataclass(frozen=True, kw_only=True)
class Landscape:
    """What is odd about a made-up benchmark. With ``mirrored``, values are negated errors."""

    failing: float = 0.0
    tied: bool = False
    mirrored: bool = False
    ladder: str = "none"


class Synthetic(Benchmark):
    """Noisy errors that add up over an architecture's positions, and fall with the epochs."""

    name = "synthetic"
    kind = "surrogate"
    fingerprint = "synthetic"
    timed = True
    measures = ("parameters", "multiply_adds")

    def __init__(self, space: Space, landscape: Landscape) -> None:
        self.space = space
        self.landscape = landscape
        self.metric = Metric("result", maximize=landscape.mirrored)
        self._sign = -1.0 if landscape.mirrored else 1.0
        self.schedules = {
            "none": (Schedule(1),),
            "curve": (Schedule(LADDER[-1], LADDER),),
            "separate": tuple(map(Schedule, LADDER)),
        }[landscape.ladder]

    def _error(self, architecture: Architecture, fidelity: int, draw: int | None) -> float:
        landscape, noise = self.landscape, 0.5 if draw is None else draw / 2**31
        # Some architectures always fail, and the others now and then.
        if min(_unit("failure", architecture), noise) < 1 - math.sqrt(1 - landscape.failing):
            return math.nan
        if landscape.tied:
            return self._sign * 0.5
        unlearnt = 0.1 * (1 - fidelity / self.final_fidelity)
        error = _smooth("error", architecture, self.space.choices)
        return self._sign * (0.8 * error + unlearnt + 0.02 * noise)

    def _seconds(self, architecture: Architecture, epochs: int) -> float:
        speed = 1.0 if self.landscape.tied else 0.5 + _smooth("size", architecture)
        return speed * epochs / self.final_fidelity

    def train(self, query: Query) -> Outcome:
        return Outcome(
            self._error(query.architecture, query.fidelity, query.draw),
            self._seconds(query.architecture, query.fidelity - query.start),
            query.draw,
            _measures(query.architecture),
        )

    def score(self, architecture: Architecture, seed: int) -> Score:
        error = self._error(architecture, self.final_fidelity, None)
        return Score(error, math.nan, self._seconds(architecture, self.final_fidelity))

    def measurer(self) -> Measurer:
        return _measures

    def seconds_of(self, evaluations: float, measured: float, schedule: int) -> float:
        return evaluations * schedule / self.final_fidelity
