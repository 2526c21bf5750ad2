"""The two baselines of every study (Lindauer and Hutter, JMLR 2020, practice 8)."""

from __future__ import annotations

import naslib_core as nas
from naslib_optimizers.given import skip_draw


class RandomSampling(nas.Optimizer):
    """Draws one architecture and returns it unseen. It expects the mean score of the space.

    Under a limit that only a trial can check, it tries draws until one meets the limit.
    """

    revision = 1

    def setup(self) -> None:
        self._drawn = None if self.problem.open_limits else self.space.sample(self.rng)
        self._waiting = False

    def ask(self) -> nas.Trial | None:
        if self._waiting or self.incumbent() is not None:
            return None
        self._waiting = True
        return nas.Trial(self.space.sample(self.rng))

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self._waiting = False

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        """Learn nothing. The best given result becomes the answer."""

    def incumbent(self) -> nas.Architecture | None:
        return super().incumbent() or self._drawn


class RandomSearch(nas.Optimizer):
    """Evaluates architectures drawn with replacement, and returns the best so far."""

    revision = 1

    bibtex = """@article{bergstra2012random,
  title = {Random Search for Hyper-Parameter Optimization},
  author = {Bergstra, James and Bengio, Yoshua},
  journal = {Journal of Machine Learning Research},
  volume = {13},
  year = {2012},
}"""

    def ask(self) -> nas.Trial:
        return nas.Trial(self.space.sample(self.rng))

    def observe(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        skip_draw(self)
