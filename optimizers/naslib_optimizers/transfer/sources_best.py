"""The baseline of every transfer study."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

import naslib_core as nas
from naslib_optimizers.given import skip_draw
from naslib_optimizers.model_based.targets import quantiles


class SourcesBest(nas.Optimizer):
    """Trains the architectures of the sources' samples from best to worst, and then random ones.

    An architecture's place is its mean quantile in the sources that hold it. The method learns
    nothing from its own trials, so a transfer method that cannot beat it has learned nothing
    useful from them either.
    """

    needs = ("sources",)

    revision = 1

    def setup(self) -> None:
        places = defaultdict(list)
        for source in self.problem.sources:
            own = quantiles(source.losses).tolist()
            for architecture, place in zip(source.architectures, own, strict=True):
                places[architecture].append(place)
        self._waiting = dict.fromkeys(sorted(places, key=lambda a: -np.mean(places[a])))

    def ask(self) -> nas.Trial:
        return nas.Trial(
            self._waiting.popitem()[0] if self._waiting else self.space.sample(self.rng)
        )

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        skip_draw(self)
        if observation.fidelity >= self.problem.fidelities[-1]:
            self._waiting.pop(architecture, None)
