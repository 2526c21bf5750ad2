"""Test sets and labels. They depend on the benchmark and the seed, and never on the predictor."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from naslib_core.benchmark import Benchmark, Outcome, Query
from naslib_core.errors import InputError
from naslib_core.harness import seeds
from naslib_core.space import Architecture, Space
from naslib_core.store.predictor_store import Design

DEFAULT_TESTS, DEFAULT_LIVE_TESTS = 1000, 100

_DRAWN, _KEPT, _MOST_EDITS = 10, 5, 3
_PATIENCE, _MOST_MISSES = 300, 1_000_000


def split_sizes(design: Design, benchmark: Benchmark, most_labels: int) -> tuple[int, int]:
    """Return the size of a test set, and how many labels, up to ``most_labels``, fit beside it.

    By default a test set takes at most a third of the architectures.
    """
    tests = design.test_size or (DEFAULT_LIVE_TESTS if benchmark.kind == "live" else DEFAULT_TESTS)
    whole = design.population_size or benchmark.space.size_up_to(3 * tests + most_labels)
    if whole is None:
        return tests, most_labels
    tests = design.test_size or min(tests, whole // 3)
    return tests, min(whole - tests, most_labels)


class Split:
    """One seed's test set with its true losses, and the labels, of which a size takes the first.

    By mutation, as in White et al. (NeurIPS 2021): the tests are the best five of ten random
    architectures and their mutants of one to three edits, and each label is one edit from a test.
    """

    def __init__(
        self,
        benchmark: Benchmark,
        design: Design,
        seed: int,
        population: Sequence[Architecture] | None,
    ) -> None:
        self._benchmark, self._seed, self._population = benchmark, seed, population
        self._space: Space = benchmark.space
        self._allowed = None if population is None else set(population)
        self._rng = seeds.generator(seed, benchmark.name, "split")
        self._taken: dict[Architecture, None] = {}
        self._truths: dict[Architecture, float] = {}
        count, _ = split_sizes(design, benchmark, 0)
        if design.sampling == "uniform":
            self.tests = list(itertools.islice(self._distinct(self._random), count))
            self._more = self._distinct(self._random)
        else:
            drawn = itertools.islice(self._distinct(self._random), min(_DRAWN, count))
            best = sorted(drawn, key=self._truth)[:_KEPT]
            self._taken = dict.fromkeys(best)
            mutants = self._mutants(best, _MOST_EDITS)
            self.tests = best + list(itertools.islice(mutants, count - len(best)))
            self._more = self._mutants(self.tests, 1)
        self._labels: list[Architecture] = []
        self.truths = np.array(list(map(self._truth, self.tests)))
        """Mean validation losses or, where trainings are real, one training's."""

    def labels(self, size: int) -> list[Architecture]:
        """Return so many architectures, none of them in the test set."""
        self._labels += itertools.islice(self._more, max(size - len(self._labels), 0))
        return self._labels[:size]

    def _truth(self, architecture: Architecture) -> float:
        if architecture not in self._truths:
            benchmark, length, draw = self._benchmark, self._benchmark.final_fidelity, None
            if benchmark.kind == "live":
                salt = seeds.derive(self._seed, benchmark.name, "truth")
                draw = seeds.draw(salt, seeds.architecture_key(self._space.format(architecture)), 0)
            value = Outcome._make(benchmark.train(Query(architecture, length, length, draw))).value
            loss = -value if benchmark.metric.maximize else value
            self._truths[architecture] = loss if math.isfinite(loss) else math.inf
        return self._truths[architecture]

    def _pick(self, among: Sequence[Architecture]) -> Architecture:
        return among[int(self._rng.random() * len(among))]

    def _random(self) -> Architecture:
        listed = self._population
        return self._space.sample(self._rng) if listed is None else self._pick(listed)

    def _mutants(self, parents: Sequence[Architecture], most_edits: int) -> Iterator[Architecture]:
        """Yield mutants of the parents; when those run out, of all so far; and then any others."""

        def mutant(among: Sequence[Architecture]) -> Architecture:
            found = self._pick(among)
            for _ in range(self._rng.integers(most_edits) + 1):
                found = self._space.mutate(found, self._rng)
            return found

        yield from self._until_dry(lambda: mutant(parents), _PATIENCE)
        grown = list(self._taken)
        for found in self._until_dry(lambda: mutant(grown), _PATIENCE):
            grown.append(found)
            yield found
        yield from self._distinct(self._random)

    def _distinct(self, draw: Callable[[], Architecture]) -> Iterator[Architecture]:
        yield from self._until_dry(draw, _MOST_MISSES)
        raise InputError(
            f"only {len(self._taken):,} distinct architectures of {self._benchmark.name} could be "
            "drawn; ask for fewer labels, or a smaller test_size"
        )

    def _until_dry(self, draw: Callable[[], Architecture], patience: int) -> Iterator[Architecture]:
        misses = 0
        while misses < patience:
            found, misses = draw(), misses + 1
            if found not in self._taken and (self._allowed is None or found in self._allowed):
                self._taken[found], misses = None, 0
                yield found
