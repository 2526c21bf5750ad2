"""The laws that every space keeps."""

from __future__ import annotations

import contextlib
import itertools
import math
import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import cloudpickle
import networkx as nx
import numpy as np
from numpy.random import default_rng

from naslib_core.errors import InputError, quoted
from naslib_core.registry.lookup import get_space
from naslib_core.space import Architecture, Op, Space, as_space
from naslib_core.testing.laws import (
    Finding,
    Verdict,
    leaves_generators,
    lowered,
    require,
    show_architecture,
    simpler_architectures,
)

LAWS = {
    "samples": "sample() returns a valid, canonical tuple of non-negative integers.",
    "no-global-generator": "every random number comes from the rng that is passed in.",
    "same-seed": "equal generators give equal samples and mutants.",
    "validity": "is_valid() answers for any tuple, and refuses indices that do not exist.",
    "canonical": "canonical() returns a valid architecture, and leaves that one alone.",
    "text": "parse() inverts format(), and raises InputError for other text.",
    "neighbors": "neighbours are other valid, canonical architectures, each once, in fixed order.",
    "mutants": "mutate() returns a neighbour, or the architecture itself if it has none.",
    "repair": "repair() and crossover() land inside the space, and repair() keeps what is valid.",
    "graph": "graph() is acyclic, names its inputs and outputs, and holds ops as Op.",
    "size": "size is the number of canonical architectures, which architectures() lists once each.",
    "pickle": "a pickled copy behaves alike, so that runs can go to other processes.",
}

_EXAMPLES = 20
_ENUMERATED = 20_000
_NEIGHBORS_INSPECTED = 30


def check_space(
    space: Space | Mapping[str, Any] | str, *, effort: int = 1, waive: Collection[str] = ()
) -> None:
    """Test that a space keeps the rules that methods rely on.

    The examples that it tries are the same every time.

    Args:
        space: A space, a dict of settings or a registered name.
        effort: Each unit tries 20 samples, a mutant of each and 20 random vectors, and lists spaces
            of up to 20,000 more architectures in full.
        waive: The names of laws not to test, as ``ConformanceError.law`` gives them.

    Raises:
        ConformanceError: With the first law that is broken.

    Examples:
        >>> from naslib_core.testing import check_space
        >>> check_space({"width": [16, 32], "depth": nas.Int(1, 4)})
    """
    __tracebackhide__ = True
    given = get_space(space) if isinstance(space, str) else space
    if not isinstance(given, Space | Mapping):
        raise InputError(f"{quoted(space)} is not a space; give an instance or a registered name")
    found = as_space(given)
    verdict = Verdict(f"space {found.name!r}", LAWS, waive, effort)
    laws, seeds = _Laws(found), range(_EXAMPLES * effort)

    def on_seeds(law: str, test: Callable[[int], object], among: Iterable[int] = seeds) -> None:
        verdict.hold(law, test, among, show=lambda seed: f"rng=numpy.random.default_rng({seed})")

    def on(law: str, test: Callable[[Architecture], object], among: Iterable[Architecture]) -> None:
        simpler, show = partial(simpler_architectures, found), partial(show_architecture, found)
        verdict.hold(law, test, among, simpler=simpler, show=show)

    on_seeds("samples", lambda seed: laws.member(found.sample(default_rng(seed)), "the sample"))
    on_seeds(
        "no-global-generator", lambda seed: leaves_generators(partial(laws.walk, seed)), [0, 1]
    )
    on_seeds("same-seed", laws.same_seed)
    samples = [found.sample(default_rng(seed)) for seed in seeds]
    vectors = list(itertools.islice(_vectors(found), len(seeds)))
    verdict.hold("validity", laws.answers, vectors, simpler=laws.lower_vectors, show=str)
    on("validity", laws.refuses, samples[:3])
    encodings = [vector for vector in vectors if found.is_valid(vector)]
    on("canonical", laws.canonical, samples + encodings)
    on("neighbors", laws.neighbors, samples[: len(samples) // 2])
    on("mutants", laws.mutants, samples)
    examples = samples + [found.canonical(encoding) for encoding in encodings[:3]]
    if not verdict.waived & {"mutants"}:
        examples += [found.mutate(sample, default_rng(1)) for sample in samples]
    on("text", laws.text, examples)
    verdict.hold("text", laws.nonsense, ["", "?", "\N{SNOWMAN} = | ~"], show=repr)
    on("graph", laws.graph, examples)
    if found.choices:
        beyond = [tuple(len(c.values) for c in found.choices), (-1,) * len(found.choices)]
        repaired = [*vectors, *beyond, *samples[:3]]
        verdict.hold("repair", laws.repair, repaired, simpler=laws.lower_vectors, show=str)
        on("repair", partial(laws.crossover, samples[0]), samples)
    verdict.once("size", partial(laws.size, examples, _ENUMERATED * effort))
    verdict.once("pickle", laws.travels)


def _vectors(space: Space) -> Iterator[Architecture]:
    """Yield vectors of indices in range, valid or not, starting with the two corners."""
    sizes, rng = np.array([len(choice.values) for choice in space.choices]), default_rng(0)
    if space.choices:
        yield (0,) * len(sizes)
        yield tuple((sizes - 1).tolist())
    while space.choices:
        yield tuple(rng.integers(sizes).tolist())


class _Laws:
    def __init__(self, space: Space) -> None:
        self.space = space

    def member(self, architecture: Architecture, role: str) -> None:
        space, called = self.space, f"{role} {quoted(architecture, 300)}"
        require(isinstance(architecture, tuple), f"{called} is not a tuple")
        whole = all(isinstance(i, int | np.integer) and i >= 0 for i in architecture)
        require(whole, f"{called} holds other things than non-negative integers")
        if space.choices:
            fits = len(architecture) == len(space.choices) and all(
                i < len(c.values) for i, c in zip(architecture, space.choices, strict=True)
            )
            require(fits, f"{called} does not hold one index for each of the choices")
        require(space.is_valid(architecture), f"{called} is not valid")
        canonical = space.canonical(architecture)
        require(canonical == architecture, f"{called} is not canonical: that is {canonical}")

    def lower_vectors(self, vector: Architecture) -> Iterator[Architecture]:
        return (lower for lower in lowered(vector) if len(lower) == len(vector))

    def walk(self, seed: int, space: Space | None = None) -> list[Architecture]:
        space, rng = space or self.space, default_rng(seed)
        steps = [space.sample(rng)]
        # What these raise breaks a law of its own, which comes later and shows a better example.
        with contextlib.suppress(Exception):
            steps.append(space.mutate(steps[0], rng))
            if space.choices:
                steps.append(space.crossover(steps[0], space.sample(rng), rng))
        return steps

    def same_seed(self, seed: int) -> None:
        first, second = self.walk(seed), self.walk(seed)
        require(first == second, f"sample, mutate and crossover gave {first}, then {second}")

    def answers(self, vector: Architecture) -> None:
        self.space.is_valid(vector)

    def refuses(self, architecture: Architecture) -> None:
        space, wrong = self.space, [(*architecture[:-1], -1)]
        if space.choices:
            last = len(space.choices[-1].values)
            wrong += [(*architecture[:-1], last), architecture[:-1], (*architecture, 0)]
        for vector in wrong:
            require(not space.is_valid(vector), f"is_valid({vector}) is true")
        for vector in ((), architecture[:-1], (*architecture[:-1], 10**6)):
            space.is_valid(vector)

    def canonical(self, architecture: Architecture) -> None:
        self.member(self.space.canonical(architecture), "its canonical form")

    def text(self, architecture: Architecture) -> None:
        text = self.space.format(architecture)
        require(isinstance(text, str) and text, f"format() returned {quoted(text)}")
        parsed = self.space.parse(text)
        same = self.space.is_valid(parsed) and self.space.canonical(parsed) == architecture
        require(same, f"its text is parsed as {parsed}")

    def nonsense(self, text: str) -> None:
        try:
            parsed = self.space.parse(text)
        except InputError:
            return
        require(self.space.is_valid(parsed), f"parse() returned {parsed}, which is not valid")

    def neighbors(self, architecture: Architecture) -> None:
        near = list(self.space.neighbors(architecture))
        for neighbor in near[:: len(near) // _NEIGHBORS_INSPECTED + 1]:
            self.member(neighbor, "the neighbour")
        require(architecture not in near, "it is among its own neighbours")
        require(len(set(near)) == len(near), "a neighbour is listed twice")
        require(near == list(self.space.neighbors(architecture)), "a second call gave another list")

    def mutants(self, architecture: Architecture) -> None:
        near, rng = set(self.space.neighbors(architecture)), default_rng(architecture)
        for _ in range(5):
            mutant = self.space.mutate(architecture, rng)
            self.member(mutant, "the mutant")
            require(mutant in (near or {architecture}), f"the mutant {mutant} is no neighbour")

    def repair(self, vector: Architecture) -> None:
        repaired = self.space.repair(list(vector))
        self.member(repaired, "the repaired vector")
        require(repaired == self.space.repair(list(vector)), "a second call gave another result")
        if self.space.is_valid(vector):
            require(repaired == self.space.canonical(vector), f"it is valid, but became {repaired}")

    def crossover(self, other: Architecture, architecture: Architecture) -> None:
        child = self.space.crossover(architecture, other, default_rng(architecture))
        self.member(child, f"its child with {other},")

    def graph(self, architecture: Architecture) -> None:
        graph = self.space.graph(architecture)
        require(isinstance(graph, nx.DiGraph), f"it is a {type(graph).__name__}, not a DiGraph")
        if not nx.is_directed_acyclic_graph(graph):
            raise Finding(f"it has the cycle {nx.find_cycle(graph)}")
        for end in ("inputs", "outputs"):
            nodes = graph.graph.get(end)
            named = nodes and all(node in graph for node in nodes)
            require(named, f"graph.graph[{end!r}] is {quoted(nodes)}, not a list of its nodes")
        for place in (*graph.nodes.values(), *graph.edges.values()):
            if not isinstance(place.get("op", Op("")), Op):
                raise Finding(f"the op {quoted(place['op'])} is not an Op")

    def size(self, examples: list[Architecture], most: int) -> None:
        space, size = self.space, self.space.size
        if size is None:
            return
        require(isinstance(size, int | np.integer), f"size is {quoted(size)}, not an integer")
        require(size >= len(set(examples)), f"size is {size}, but {len(set(examples))} were drawn")
        if size > most or type(space).architectures is Space.architectures:
            return
        listed = list(itertools.islice(space.architectures(), 2 * size + 1))
        known = set(listed)
        require(len(known) == len(listed), "architectures() lists an architecture twice")
        more = " or more" * (len(listed) > 2 * size)
        require(len(listed) == size, f"size is {size}, but {len(listed)}{more} are listed")
        for architecture in listed[:: size // 200 + 1]:
            self.member(architecture, "the listed architecture")
        sizes = [len(choice.values) for choice in space.choices]
        if sizes and math.prod(sizes) <= most // 4:
            vectors = itertools.product(*map(range, sizes))
            examples = [space.canonical(vector) for vector in vectors if space.is_valid(vector)]
        for architecture in sorted(set(examples) - known):
            raise Finding(f"{architecture} is valid and canonical, but is not listed")

    def travels(self) -> None:
        copy = pickle.loads(cloudpickle.dumps(self.space))
        require(self.walk(0, copy) == self.walk(0), "the copy draws other architectures")
