"""What the multi-fidelity methods share: rungs, a sampler, and their settings."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveInt

import naslib_core as nas
from naslib_optimizers.given import Shortlist, skip_draw
from naslib_optimizers.multi_fidelity.rungs import rungs_of
from naslib_optimizers.multi_fidelity.samplers import DensitySampler, RandomSampler

Eta = Annotated[int, Field(ge=2, le=1000)]
SamplerName = Literal["random", "kde"]


class RungConfig(nas.Config):
    """One in ``eta`` trainings goes on to ``eta`` times the fidelity, from ``minimum`` up.

    Without ``early_stopping`` the top of the ladder is the only rung.
    """

    eta: Eta = nas.tunable(3, low=2, high=5)
    minimum: PositiveInt | None = None
    early_stopping: bool = nas.component(True, off=False)


class Scheduler(nas.Optimizer):
    """A method that trains many architectures briefly, and few of them to the end.

    A promotion resumes the earlier trial. On a learning curve it pays the difference, and where
    the ladder's steps are separate trainings it pays in full. A failed training never goes on.

    A given result takes its place on its rung. It brings no weights, so its promotion starts
    anew. Of given results that have no such place, the best are the next to be started.
    """

    needs: ClassVar[Collection[str]] = ("fidelities",)

    @classmethod
    def needs_with(cls, config: Any) -> Collection[str]:
        modelled = getattr(config, "sampler", "random") == "kde"
        return (*cls.needs, "choices") if modelled else cls.needs

    def setup(self) -> None:
        config, ladder = self.config, self.problem.fidelities
        minimum = config.minimum if config.early_stopping else ladder[-1]
        self.rungs = rungs_of(ladder, eta=config.eta, minimum=minimum)
        self.sampler = self.new_sampler()
        self.shortlist = Shortlist()

    def new_sampler(self) -> RandomSampler:
        """Return what proposes new architectures."""
        kind = DensitySampler if self.config.sampler == "kde" else RandomSampler
        return kind(self.space, self.rng)

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        skip_draw(self)
        self.sampler.observe(architecture, observation.fidelity, observation.loss)
        placed = self.place(architecture, observation)
        if placed or observation.fidelity >= self.rungs[-1].fidelity:
            self.shortlist.remove(architecture)
        else:
            self.shortlist.add(architecture, observation)

    @abstractmethod
    def place(self, architecture: nas.Architecture, observation: nas.Observation) -> bool:
        """Put a given result on its rung, and say whether there was a place for it."""
