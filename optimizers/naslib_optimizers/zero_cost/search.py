"""Search by zero-cost proxies (Abdelfattah et al., ICLR 2021; Mellor et al., ICML 2021)."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import Field, NonNegativeInt

import naslib_core as nas
from naslib_optimizers.zero_cost.scores import ScoreChoice, needs_of, scored

_STEPS = 20


class ZeroCost(nas.Optimizer):
    """Returns the best of ``samples`` untrained networks. It stops sooner if the budget ends.

    With ``trained`` above 0, scoring may take half the budget. Then that many of the best are
    trained in order, as validation, and the best result is the answer. A given result counts as
    one of those trainings would, and is not trained again.
    """

    class Config(nas.Config):
        score: ScoreChoice = nas.tunable("synflow", values=("synflow", "naswot", "jacov", "snip"))
        samples: Annotated[int, Field(ge=1, le=1_000_000)] = nas.tunable(
            1000, low=10, high=3000, log=True
        )
        trained: NonNegativeInt = 0

    config: Config

    revision = 1

    bibtex = """@inproceedings{abdelfattah2021zero,
  title = {Zero-Cost Proxies for Lightweight {NAS}},
  author = {Abdelfattah, Mohamed S. and Mehrotra, Abhinav and Dudziak, {\\L}ukasz
            and Lane, Nicholas D.},
  booktitle = {International Conference on Learning Representations},
  year = {2021},
}"""

    @classmethod
    def needs_with(cls, config: Config) -> Collection[str]:
        return needs_of(config.score)

    def setup(self) -> None:
        self._scores: dict[nas.Architecture, float] = {}
        self._top_scored: nas.Architecture | None = None
        self._given: set[nas.Architecture] = set()
        self._requests = self._search()

    def ask(self) -> nas.Trial | nas.Step | None:
        return next(self._requests, None)

    def _search(self) -> Iterator[nas.Trial | nas.Step]:
        config, scores = self.config, self._scores
        share, batch = 0.5 if config.trained else 1.0, max(config.samples // _STEPS, 1)
        for found in scored(self.problem, config.score, config.samples, share, batch=batch):
            scores.update(found)
            self._top_scored = max(scores, key=scores.__getitem__)
            yield nas.Step()
        for architecture in sorted(scores, key=lambda a: -scores[a])[: config.trained]:
            if architecture not in self._given:
                yield nas.Trial(architecture, phase="validation")

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        if observation.fidelity >= self.problem.fidelities[-1]:
            self._given.add(architecture)

    def incumbent(self) -> nas.Architecture | None:
        return super().incumbent() or self._top_scored
