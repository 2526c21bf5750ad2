"""The discretisation that tries sampled architectures with the shared weights."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from naslib_core import Architecture
from naslib_optimizers.weight_sharing.parts import Discretization

_CHALLENGERS = 3


class Selection(Discretization):
    """Screens the sampler's candidates on a few batches, and tries the best on all."""

    needs_logits = False

    def setup(self) -> None:
        self._reserve = self._most = float(self.config.selection or 0.2)

    def reserve(self) -> float:
        return self._reserve

    def provisional(self) -> Architecture:
        """Challenge the incumbent on one batch. What that costs shows what selecting will."""
        config, search = self.config, self.search
        before = search.used
        ranked = self._ranked(self._candidates(_CHALLENGERS), search.guard.affords, 1, search.steps)
        if not ranked:
            return search.incumbent() or self.sampler.candidate()
        every = self.supernet.batches("valid")
        batches = config.candidates * min(config.screening_batches, every)
        cost = (batches + config.finalists * every) * (search.used - before) / len(ranked)
        self._reserve = min(self._most, 2 * cost)
        return ranked[0]

    def final(self) -> Iterator[Architecture]:
        config, guard = self.config, self.search.guard
        every = self.supernet.batches("valid")
        screening, before = min(config.screening_batches, every), guard.used
        finalists = config.finalists * (screening < every)
        first = config.candidates * screening / (config.candidates * screening + finalists * every)
        guard.expect(screening / 3)  # a training step is a pass forward and two backward
        may_screen = partial(guard.affords, before + first * (1 - before))
        ranked = self._ranked(self._candidates(config.candidates), may_screen, screening)
        if finalists and len(ranked) > 1:
            guard.expect(every / screening)
            ranked = self._ranked(ranked[:finalists], guard.affords, None) or ranked
        yield from ranked[:1]

    def _candidates(self, count: int) -> Iterator[Architecture]:
        if (incumbent := self.search.incumbent()) is not None:
            yield incumbent
        for _ in range(count):
            yield self.sampler.candidate()

    def _ranked(
        self,
        architectures: Iterable[Architecture],
        may_go_on: Callable[[], bool],
        batches: int | None,
        start: int = 0,
    ) -> list[Architecture]:
        """Validate on the same data for as long as that is allowed, and return the best first."""
        losses: dict[Architecture, float] = {}
        for architecture in architectures:
            if architecture not in losses:
                if not may_go_on():
                    break
                value = self.supernet.validate(architecture, batches=batches, start=start)
                losses[architecture] = self.search.as_loss(value)
        return sorted(losses, key=losses.__getitem__)
