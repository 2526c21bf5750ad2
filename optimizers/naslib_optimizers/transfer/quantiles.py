"""Transfer by quantiles (Salinas, Shen and Perrone, ICML 2020)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

import naslib_core as nas
from naslib_core.space import encodings
from naslib_core.typing import Floats
from naslib_optimizers.given import SingleFidelity
from naslib_optimizers.model_based.acquisitions import ACQUISITIONS
from naslib_optimizers.model_based.history import History
from naslib_optimizers.predictors.gaussian_process import KernelLearner, Posterior

_LEAST_SPREAD = 0.05
_LEARNING_STEPS = 5
_CENTRES = 3


def normal_scores(losses: Floats) -> Floats:
    """Return the paper's ``z``: each loss's clipped quantile, through the inverse normal CDF.

    Equal losses get their mean rank, so that a failed training is only as bad as the others.
    """
    from scipy.special import ndtri
    from scipy.stats import rankdata

    count = len(losses)
    if count < 2:
        return np.zeros(count)
    margin = 1 / (4 * count**0.25 * math.sqrt(math.pi * math.log(count)))
    return np.asarray(ndtri(np.clip((rankdata(losses) - 1) / count, margin, 1 - margin)))


class QuantileTransfer(SingleFidelity):
    """Learns a prior from the sources' quantiles, and corrects it with the new task's results.

    Each source's losses become normal scores, so that sources of any scale can be pooled. One model
    of them is the prior. The first ``initial`` trials are Thompson samples of it. Later ones
    maximise the expected improvement under a Gaussian process of the residuals, which is the
    paper's "GCP + prior". Without ``residuals`` all trials are Thompson samples: its "CTS".

    The paper's prior is a neural network that also predicts its spread. Here it is as in the first
    author's later code in Syne Tune: boosted trees, whose one spread is their error on a held-out
    tenth. Candidates are a fixed sample of the space and the neighbours of the best results, and
    none is trained twice.
    """

    class Config(nas.Config):
        residuals: bool = nas.component(True, off=False)
        initial: PositiveInt = nas.tunable(5, low=2, high=20)
        candidates: Annotated[int, Field(ge=1, le=1_000_000)] = 20_000

    config: Config

    needs = ("sources",)

    revision = 1

    bibtex = """@inproceedings{salinas2020quantile,
  title = {A Quantile-based Approach for Hyperparameter Transfer Learning},
  author = {Salinas, David and Shen, Huibin and Perrone, Valerio},
  booktitle = {International Conference on Machine Learning},
  year = {2020},
}"""

    def setup(self) -> None:
        self._history = History(self.space, self.rng)
        self._one_hot, self._ordinal = encodings.OneHot(self.space), encodings.Ordinal(self.space)
        self._ordered = [i for i, choice in enumerate(self.space.choices) if choice.ordered]
        self._unordered = ~np.isin(self._one_hot.positions, self._ordered)
        owners = np.array([*self._one_hot.positions[self._unordered], *self._ordered])
        ties = (owners[:, None] == np.unique(owners)).astype(float)  # a length scale a choice
        self._learner = KernelLearner(np.full(len(owners), 1 / ties.shape[1]), ties)
        self._fit_prior()
        self._rows: dict[nas.Architecture, int] = {}
        self._features: Floats = np.zeros((0, len(owners)))
        self._prior: Floats = np.zeros(0)
        self._include(self._history.fresh(self.config.candidates))

    def _encoded(self, architectures: Sequence[nas.Architecture]) -> Floats:
        labels = self._one_hot(architectures)[:, self._unordered]
        return np.hstack([labels, self._ordinal(architectures)[:, self._ordered]])

    def _fit_prior(self) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor

        sources = self.problem.sources
        features = self._encoded([each for source in sources for each in source.architectures])
        scores = np.concatenate([normal_scores(source.losses) for source in sources])
        held, kept = np.split(self.rng.permutation(len(scores)), [len(scores) // 10])
        # XGBoost's defaults, which Syne Tune uses.
        self._trees = HistGradientBoostingRegressor(
            learning_rate=0.3,
            max_depth=6,
            max_leaf_nodes=None,
            min_samples_leaf=1,
            l2_regularization=1.0,
            early_stopping=False,
            random_state=0,
        ).fit(features[kept], scores[kept])
        errors = scores[held] - self._trees.predict(features[held]) if len(held) > 1 else [-1, 1]
        self._spread = max(float(np.std(errors)), _LEAST_SPREAD)

    def _include(self, architectures: Sequence[nas.Architecture]) -> None:
        """Give each architecture a row of features, and its prior mean."""
        if new := [each for each in dict.fromkeys(architectures) if each not in self._rows]:
            self._rows.update({each: row for row, each in enumerate(new, len(self._rows))})
            features = self._encoded(new)
            self._features = np.vstack([self._features, features])
            self._prior = np.concatenate([self._prior, self._trees.predict(features)])

    def ask(self) -> nas.Trial:
        history = self._history
        chosen = self.shortlist.take(history.tried) or self._most_promising()
        history.tried[chosen] = None
        return nas.Trial(chosen)

    def _most_promising(self) -> nas.Architecture:
        history = self._history
        learns = self.config.residuals and len(history.losses) >= self.config.initial
        centres = history.best(_CENTRES) if learns else []
        self._include([*history.tried, *(n for each in centres for n in history.neighbors(each))])
        if len(self._rows) == len(history.tried):
            return self.space.sample(self.rng)
        mean, spread, best = self._prior, np.full(len(self._prior), self._spread), 0.0
        if learns:
            mean, spread, best = self._corrected()
        worth = ACQUISITIONS["improvement" if learns else "thompson"](mean, spread, best, self.rng)
        worth[[self._rows[each] for each in history.tried]] = -np.inf
        return list(self._rows)[int(worth.argmax())]

    def _corrected(self) -> tuple[Floats, Floats, float]:
        """Return each candidate's mean and spread, and the best normal score so far."""
        seen = [self._rows[each] for each in self._history.losses]
        scores = normal_scores(np.array(list(self._history.losses.values())))
        residuals = (scores - self._prior[seen]) / self._spread
        # The kernel's priors expect standardised targets.
        centre, scale = residuals.mean(), residuals.std() or 1.0
        targets = (residuals - centre) / scale
        self._learner.learn(self._features[seen], targets, _LEARNING_STEPS)
        posterior = Posterior(self._learner.kernel(), self._features[seen], room=0)
        posterior.offer(self._features)
        mean, spread = posterior.beliefs(targets)
        mean, spread = self._spread * (centre + scale * mean), self._spread * scale * spread
        return self._prior + mean, spread, float(scores.min())

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        self.learn(trial.architecture, observation)

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        self._history.tried[architecture] = None
        self._history.losses[architecture] = observation.loss
