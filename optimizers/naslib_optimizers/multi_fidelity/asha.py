"""Asynchronous successive halving (Li et al., MLSys 2020)."""

from __future__ import annotations

import bisect
import heapq
import itertools
from typing import TypeAlias

import naslib_core as nas
from naslib_optimizers.multi_fidelity.scheduler import Eta, RungConfig, SamplerName, Scheduler


class Asha(Scheduler):
    """Promotes a training as soon as it is among the best one in ``eta`` of its rung.

    This is the paper's Algorithm 2, with its ``eta`` and one bracket: a free worker takes the
    promotion on the highest rung that has one, or else starts a new architecture at the bottom.
    Of equal losses the earlier ranks first.
    """

    class Config(RungConfig):
        eta: Eta = nas.tunable(4, low=2, high=5)
        sampler: SamplerName = "random"

    revision = 1

    bibtex = """@inproceedings{li2020system,
  title = {A System for Massively Parallel Hyperparameter Tuning},
  author = {Li, Liam and Jamieson, Kevin and Rostamizadeh, Afshin and Gonina, Ekaterina and
            Ben-Tzur, Jonathan and Hardt, Moritz and Recht, Benjamin and Talwalkar, Ameet},
  booktitle = {Conference on Machine Learning and Systems},
  year = {2020},
}"""

    def setup(self) -> None:
        super().setup()
        self.results = {
            low.fidelity: _RungResults(low.breadth // high.breadth, high.fidelity)
            for low, high in itertools.pairwise(self.rungs)
        }
        self.downwards = list(self.results.values())[::-1]
        self.lowest = self.rungs[0].fidelity
        self.reached: dict[nas.Architecture, int] = {}
        """Each architecture's highest fidelity among the given results."""

    def ask(self) -> nas.Trial:
        for rung in self.downwards:
            # The best one that waits is promoted if it ranks before the first outside the top.
            waiting, top = rung.waiting, len(rung.ranking) // rung.cut
            if waiting and waiting[0] < rung.ranking[top]:
                _, _, architecture, trial = heapq.heappop(waiting)
                return nas.Trial(architecture, fidelity=rung.next_fidelity, resume=trial)
        if self.shortlist.waiting and (listed := self.shortlist.take()):
            return nas.Trial(listed, fidelity=self.lowest)
        return nas.Trial(self.sampler.propose(), fidelity=self.lowest)

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        loss, fidelity, architecture = observation.loss, observation.fidelity, trial.architecture
        self.sampler.observe(architecture, fidelity, loss)
        if (rung := self.results.get(fidelity)) is not None:
            number = len(rung.ranking)
            bisect.insort(rung.ranking, (loss, number))
            if not observation.failed:
                heapq.heappush(rung.waiting, (loss, number, architecture, trial))

    def place(self, architecture: nas.Architecture, observation: nas.Observation) -> bool:
        fidelity = observation.fidelity
        reached = self.reached[architecture] = max(fidelity, self.reached.get(architecture, 0))
        for lower in self.downwards:
            if lower.next_fidelity <= fidelity:  # this result is the promotion
                lower.waiting = [result for result in lower.waiting if result[2] != architecture]
                heapq.heapify(lower.waiting)
        if (rung := self.results.get(fidelity)) is not None:
            rank = (observation.loss, len(rung.ranking))
            bisect.insort(rung.ranking, rank)
            if not observation.failed and reached < rung.next_fidelity:
                heapq.heappush(rung.waiting, (*rank, architecture, None))
        return rung is not None


_Result: TypeAlias = tuple[float, int, nas.Architecture, nas.Trial | None]
"""A loss, its number on the rung, the architecture, and the trial to resume if there is one."""


class _RungResults:
    """A rung below the top: all its results in order, and a heap of those not yet promoted."""

    def __init__(self, cut: int, next_fidelity: int) -> None:
        self.cut = cut
        self.next_fidelity = next_fidelity
        self.ranking: list[tuple[float, int]] = []
        self.waiting: list[_Result] = []
