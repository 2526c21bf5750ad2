"""A trained supernet as a predictor."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pydantic import PositiveInt

import naslib_core as nas
from naslib_core.benchmark.trainer import SupernetSettings
from naslib_core.typing import Floats
from naslib_optimizers.budget_guard import BudgetGuard

_SHARE = 0.5


class Supernet(nas.Predictor):
    """Validates each architecture with shared weights (Li and Talwalkar, UAI 2019).

    Each step of their training takes one uniformly drawn path. It lasts ``epochs``, by default as
    many as a stand-alone training has, and in a search at most half of the budget. A query reads
    ``batches`` validation batches, by default all.
    """

    class Config(nas.Config):
        epochs: PositiveInt | None = None
        batches: PositiveInt | None = None

    needs = ("supernet", "trainer")

    revision = 1

    bibtex = """@inproceedings{li2019random,
  title = {Random Search and Reproducibility for Neural Architecture Search},
  author = {Li, Liam and Talwalkar, Ameet},
  booktitle = {Conference on Uncertainty in Artificial Intelligence},
  year = {2019},
}"""

    def setup(self) -> None:
        trainer, guard = self.problem.trainer, BudgetGuard(self.problem)
        assert trainer is not None
        self._sign = -1.0 if trainer.metric.maximize else 1.0
        supernet = self._supernet = trainer.supernet(SupernetSettings())
        self._losses: dict[nas.Architecture, float] = {}
        steps = supernet.batches("train") * (self.config.epochs or self.problem.fidelities[-1])
        for step in range(steps):
            if step and not guard.affords(_SHARE):
                break
            progress = max(step / steps, guard.used / _SHARE)
            supernet.train(supernet.batch("train"), self.space.sample(self.rng), progress)

    def predict(self, architectures: Sequence[nas.Architecture]) -> Floats:
        for architecture in architectures:
            if architecture not in self._losses:
                value = self._supernet.validate(architecture, batches=self.config.batches)
                self._losses[architecture] = self._sign * value
        return np.array([self._losses[architecture] for architecture in architectures])
