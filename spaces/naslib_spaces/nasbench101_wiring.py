"""The wiring of a NAS-Bench-101 cell without its ops: pruning, isomorphism and edits.

There are few wirings and many cells, so everything dear is worked out once a wiring.
"""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

OUTPUT = 6
INTERIOR = 5
MOST_EDGES = 9

Edge = tuple[int, int]
Bits = tuple[int, ...]

EDGES: tuple[Edge, ...] = tuple((x, y) for y in range(OUTPUT + 1) for x in range(y))
"""In the order of the official bit mask."""


class Shape(NamedTuple):
    """A stored wiring, and each order of another wiring's op positions that spells it."""

    bits: Bits
    orders: tuple[tuple[int, ...], ...]
    padding: tuple[int, ...]


class Rewiring(NamedTuple):
    """An edited wiring. ``sources`` are the old op positions; ``INTERIOR`` is a new vertex."""

    bits: Bits
    sources: tuple[int, ...]


def bits_of(edges: Collection[Edge]) -> Bits:
    """Return one 0 or 1 for each of the 21 possible edges."""
    return tuple([int(edge in edges) for edge in EDGES])


def edges_of(bits: Bits) -> list[Edge]:
    """Invert ``bits_of``."""
    return list(itertools.compress(EDGES, bits))


def live(edges: list[Edge], output: int = OUTPUT) -> list[Edge]:
    """Return the edges on a path from the input to the output. They come sorted by target."""
    reached, leading = {0}, {output}
    for source, target in edges:
        if source in reached:
            reached.add(target)
    for source, target in reversed(edges):
        if target in leading:
            leading.add(source)
    return [edge for edge in edges if edge[0] in reached and edge[1] in leading]


def interior(edges: Iterable[Edge]) -> list[int]:
    """Return the vertices that an edge touches, but for the two ends."""
    return sorted({vertex for edge in edges for vertex in edge} - {0, OUTPUT})


@functools.lru_cache(maxsize=50_000)
def shape(bits: Bits) -> Shape | None:
    """Return the stored form of a wiring, or ``None`` if it is invalid."""
    edges = live(edges_of(bits))
    return _stored(tuple(edges)) if 0 < len(edges) <= MOST_EDGES else None


@functools.cache
def _stored(edges: tuple[Edge, ...]) -> Shape:
    vertices = interior(edges)
    by_mask: dict[int, list[tuple[int, ...]]] = {}
    for order in _orders(edges, vertices):
        mask = sum(1 << (x + y * (y - 1) // 2) for x, y in _renumbered(edges, order))
        by_mask.setdefault(mask, []).append(order)
    orders = by_mask[min(by_mask)]
    return Shape(
        bits_of(_renumbered(edges, orders[0])),
        tuple(tuple([vertex - 1 for vertex in order]) for order in orders),
        (0,) * (INTERIOR - len(vertices)),
    )


def _orders(edges: Collection[Edge], vertices: list[int]) -> Iterator[tuple[int, ...]]:
    """Yield every topological order of the vertices; none if they form a cycle."""
    if not vertices:
        yield ()
    waiting = {target for source, target in edges if source in vertices}
    for first in vertices:
        if first not in waiting:
            for rest in _orders(edges, [vertex for vertex in vertices if vertex != first]):
                yield (first, *rest)


def _renumbered(edges: Iterable[Edge], order: tuple[int, ...]) -> set[Edge]:
    numbers = {old: new for new, old in enumerate((0, *order))} | {OUTPUT: OUTPUT}
    return {(numbers[source], numbers[target]) for source, target in edges}


@functools.cache
def stored_shapes() -> tuple[Shape, ...]:
    """Return every stored wiring, in the order of the official generator."""
    found = set()
    for count in range(INTERIOR + 1):
        vertices = [*range(count + 1), OUTPUT]
        for edges in _fed(vertices, MOST_EDGES):
            if len({source for source, _ in edges}) == count + 1:
                found.add((count, _stored(edges).bits[::-1]))
    return tuple(_stored(tuple(edges_of(bits[::-1]))) for _, bits in sorted(found))


def _fed(vertices: list[int], most: int) -> Iterator[tuple[Edge, ...]]:
    """Yield each set of at most so many edges that gives all vertices but the first an input."""
    *earlier, last = vertices
    if not earlier:
        yield ()
        return
    for count in range(1, most - len(earlier) + 2):
        for head in _fed(earlier, most - count) if count <= len(earlier) else ():
            for sources in itertools.combinations(earlier, count):
                yield (*head, *[(source, last) for source in sources])


@functools.cache
def rewirings(bits: Bits) -> tuple[Rewiring, ...]:
    """Return the valid wirings one edit away from a stored one."""
    found = []
    for edges in _edited(set(edges_of(bits))):
        vertices = interior(edges)
        order = next(_orders(edges, vertices), None) if len(vertices) <= INTERIOR else None
        if order is not None and shape(new := bits_of(_renumbered(edges, order))):
            found.append(Rewiring(new, tuple([min(v - 1, INTERIOR) for v in order])))
    return tuple(found)


def _edited(edges: set[Edge]) -> Iterator[set[Edge]]:
    vertices = interior(edges)
    new = OUTPUT + 1
    for source, target in itertools.product([0, *vertices], [*vertices, OUTPUT]):
        if source != target:
            yield edges ^ {(source, target)}
            detour = edges | {(source, new), (new, target)}
            yield detour
            if (source, target) in edges:
                yield detour - {(source, target)}
    for vertex in vertices:
        sources = [x for x, y in edges if y == vertex]
        targets = [y for x, y in edges if x == vertex]
        yield {e for e in edges if vertex not in e} | set(itertools.product(sources, targets))


def mended(bits: Bits) -> Bits:
    """Join the ends if nothing does, then drop edges down to the limit; always alike."""
    draw = random.Random(bytes(bits)).random
    edges = live(edges_of(bits))
    if not edges:
        joined = (live(edges_of((*bits[:i], 1, *bits[i + 1 :]))) for i in range(len(bits)))
        options = [option for option in joined if option]
        edges = options[int(draw() * len(options))]
    while len(edges) > MOST_EDGES:
        dropped = int(draw() * len(edges))
        edges = live(edges[:dropped] + edges[dropped + 1 :]) or edges
    return bits_of(edges)
