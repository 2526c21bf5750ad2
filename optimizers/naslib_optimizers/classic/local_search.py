"""Local search (White, Nolen and Savani, UAI 2021)."""

from __future__ import annotations

import math

from pydantic import PositiveInt

import naslib_core as nas
from naslib_optimizers.given import SingleFidelity

_DRAWS_FOR_A_NEW_START = 100


class LocalSearch(SingleFidelity):
    """Evaluates the neighbours of an architecture, moves to a better one, restarts at an optimum.

    The defaults are those of the authors' code, naszilla: a climb starts from the best of ten
    random architectures, and moves as soon as a neighbour is better. Without ``first_improvement``
    it moves to the best of all neighbours. Neighbours are tried in random order, and no
    architecture is evaluated twice. The run finishes when random draws find nothing new.

    Departure: a better neighbour that is known from an earlier climb is moved to, at no cost,
    where the authors' code passes over it.
    """

    class Config(nas.Config):
        initial: PositiveInt = nas.tunable(10, low=1, high=30, log=True)
        first_improvement: bool = nas.tunable(True, values=(False, True))
        restarts: bool = nas.component(True, off=False)

    config: Config

    revision = 1

    bibtex = """@inproceedings{white2021local,
  title = {Exploring the Loss Landscape in Neural Architecture Search},
  author = {White, Colin and Nolen, Sam and Savani, Yash},
  booktitle = {Conference on Uncertainty in Artificial Intelligence},
  year = {2021},
}"""

    def setup(self) -> None:
        self.losses: dict[nas.Architecture, float] = {}
        self.pending: set[nas.Architecture] = set()
        self.queue: list[nas.Architecture] = []
        self.restart()

    def restart(self) -> None:
        """Queue the random architectures from which a climb starts."""
        self.current_loss = math.inf
        self.best: tuple[float, nas.Architecture | None] = (math.inf, None)
        for _ in range(self.config.initial * _DRAWS_FOR_A_NEW_START):
            drawn = self.space.sample(self.rng)
            if self.is_new(drawn) and drawn not in self.queue:
                self.queue.append(drawn)
                if len(self.queue) == self.config.initial:
                    break

    def is_new(self, architecture: nas.Architecture) -> bool:
        """Say whether the architecture has not been asked for."""
        return architecture not in self.losses and architecture not in self.pending

    def move(self, loss: float, architecture: nas.Architecture) -> None:
        """Stand on an architecture, and queue the neighbours that are not known yet."""
        self.current_loss = loss
        near = self.space.neighbors(architecture)
        near = [near[index] for index in self.rng.permutation(len(near)).tolist()]
        self.queue = [neighbor for neighbor in near if self.is_new(neighbor)]
        known = [(self.losses[neighbor], neighbor) for neighbor in near if neighbor in self.losses]
        self.best = min(known, key=lambda pair: pair[0], default=(math.inf, None))

    def ask(self) -> nas.Trial | None:
        while True:
            loss, best = self.best
            settled = not (self.queue or self.pending)
            eager = self.config.first_improvement and self.current_loss < math.inf
            if best is not None and loss < self.current_loss and (settled or eager):
                self.move(loss, best)
                continue
            if settled and (self.config.restarts or self.current_loss == math.inf):
                self.restart()
            if not self.queue:
                return None
            if self.current_loss == math.inf and self.shortlist.waiting:
                known = {*self.losses, *self.pending, *self.queue}
                self.queue[-1] = self.shortlist.take(known) or self.queue[-1]
            self.pending.add(self.queue[-1])
            return nas.Trial(self.queue.pop())

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self.pending.remove(trial.architecture)
        self.record(trial.architecture, observation.loss)

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        if architecture in self.queue:
            self.queue.remove(architecture)
        elif self.queue and self.current_loss == math.inf and self.is_new(architecture):
            self.queue.pop()  # it stands for one of the random starts
        self.record(architecture, observation.loss)

    def record(self, architecture: nas.Architecture, loss: float) -> None:
        """Keep a result, as the next place to move to if it is the best in sight."""
        self.losses[architecture] = loss
        if loss < self.best[0]:
            self.best = (loss, architecture)
