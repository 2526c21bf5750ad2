"""``graph-ensemble``: a Gaussian process and extremely randomised trees, both on ranks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

import naslib_core as nas
from naslib_core.space import encodings
from naslib_core.typing import Floats
from naslib_optimizers.predictors.encoded import Trees
from naslib_optimizers.predictors.gaussian_process import KernelLearner, Posterior
from naslib_optimizers.predictors.scores import Informed, InformedConfig, names_in

# Each group's share of the prior variance. docs/predictors.md says how these were found.
_CHOICES = {"unordered": 0.7, "ordered": 0.3, "scales": 3.0}
_GRAPH = {
    "counts": 1.0,
    "most": 0.5,
    "fewest": 0.5,
    "average": 0.5,
    "first": 0.2,
    "last": 0.2,
    "pairs": 0.6,
    "shape": 0.5,
}
_MEASURES, _SCORES = 0.5, 3.0
_LEAST_FOR_THE_GRAPH = 0.15
_INDICATORS = ("unordered", "ordered", "pairs")

# How far, as a standard deviation of its logarithm, the labels may move a weight.
_OVERALL_SPREAD, _GROUP_SPREAD, _COLUMN_SPREAD = 0.7, 0.8, 1.0

_SAMPLE, _STEPS, _LEARNED_AT_ONCE = 300, 20, 300
_MOST_OWN_WEIGHTS, _MOST_IN_THE_PROCESS, _AT_ONCE = 1000, 3000, 2000


class GraphEnsemble(Informed):
    """Predicts the normal score of an architecture's rank among the labels.

    The features are the choices, ``encodings.Statistics``, and any measures and scores. The
    Gaussian process learns a weight for each feature and each group of them, and has the larger
    say. The spread is the process's.
    """

    class Config(InformedConfig):
        graph: bool = nas.component(True, off=False)
        trees: Trees = 100
        tree_share: Annotated[float, Field(ge=0, le=1)] = nas.component(0.25, off=0.0)

    revision = 1

    tuned_on = (
        *("nasbench201/cifar10", "transnas-macro/class-scene", "transnas-micro/autoencoder"),
        *("nasbench-mr/cls-50-1000", "nasbench-graph/cora", "nasbench-graph/arxiv"),
        *("nmt-hpo/so-en", "nas-hpo/protein"),
    )
    tuning_evaluations = 200_000

    def setup(self) -> None:
        super().setup()
        space, rng = self.space, np.random.default_rng(0)
        self._one_hot, self._ordinal = encodings.OneHot(space), encodings.Ordinal(space)
        self._statistics = encodings.Statistics(space) if self.config.graph else None
        places = len(np.unique(self._one_hot.positions))
        self._ordered = np.array([c.ordered for c in space.choices] or [False] * places)
        structural = max(1 - len(encodings.scalar_positions(space)) / places, _LEAST_FOR_THE_GRAPH)
        shares = _CHOICES | {name: share * structural for name, share in _GRAPH.items()}
        self._scalers = {
            name: _Scaler(columns, shares[name], pooled=name in _INDICATORS)
            for name, columns in self._groups([space.sample(rng) for _ in range(_SAMPLE)]).items()
        }

    def _groups(self, architectures: Sequence[nas.Architecture]) -> dict[str, Floats]:
        hot, ordered = self._one_hot(architectures), self._ordered[self._one_hot.positions]
        scales = self._ordinal(architectures)[:, self._ordered]
        groups = {"unordered": hot[:, ~ordered], "ordered": hot[:, ordered], "scales": scales}
        parts = {} if self._statistics is None else self._statistics.parts(architectures)
        # The first op of a kind changes more than the fourth.
        return groups | {name: v if name == "shape" else np.sqrt(v) for name, v in parts.items()}

    def _rows(self, architectures: Sequence[nas.Architecture]) -> Floats:
        own = [self._scalers[name](v) for name, v in self._groups(architectures).items()]
        told = _normal_scores(self.informed(architectures), self._known)
        return np.hstack([*own, told, np.zeros((len(told), 1))])

    def _learner(self) -> KernelLearner:
        scores = len(names_in(self.config.scores))
        groups = [(scaler.width, scaler.share) for scaler in self._scalers.values()]
        groups += [(self._known.shape[1] - scores, _MEASURES), (scores, _SCORES), (1, 1e-9)]
        widths, shares = np.array([group for group in groups if group[0]]).T
        owners = np.repeat(np.arange(len(widths)), widths.astype(int))
        ties = [
            np.full((len(owners), 1), _OVERALL_SPREAD),
            _GROUP_SPREAD * (owners[:, None] == np.arange(len(widths))),
            _COLUMN_SPREAD * np.eye(len(owners), len(owners) * (len(owners) <= _MOST_OWN_WEIGHTS)),
        ]
        return KernelLearner((shares / widths)[owners] / shares.sum(), np.hstack(ties))

    def fit(self, architectures: Sequence[nas.Architecture], losses: Floats) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        config = self.config
        self._known = np.sort(self.informed(architectures), axis=0)
        rows, learner = self._rows(architectures), self._learner()
        targets = _normal_scores(losses[:, None], np.sort(losses)[:, None])[:, 0]
        for _ in range(_STEPS):
            some = self.rng.permutation(len(rows))[:_LEARNED_AT_ONCE]
            learner.learn(rows[some], targets[some], 1)
        some = self.rng.permutation(len(rows))[:_MOST_IN_THE_PROCESS]
        self._posterior, self._targets = Posterior(learner.kernel(), rows[some], 0), targets[some]
        self._trees = None
        if config.tree_share:
            seed = self.rng.integers(2**32)
            trees = ExtraTreesRegressor(config.trees, max_features=0.5, random_state=seed)
            self._trees = trees.fit(rows, targets)

    def _pieces(
        self, architectures: Sequence[nas.Architecture]
    ) -> list[Sequence[nas.Architecture]]:
        return [architectures[i : i + _AT_ONCE] for i in range(0, len(architectures), _AT_ONCE)]

    def predict(self, architectures: Sequence[nas.Architecture]) -> Floats:
        found = []
        for rows in map(self._rows, self._pieces(architectures)):
            means = self._posterior.means(rows, self._targets)
            if self._trees is not None:
                means += self.config.tree_share * (self._trees.predict(rows) - means)
            found.append(means)
        return np.concatenate(found)

    def spread(self, architectures: Sequence[nas.Architecture]) -> Floats:
        pieces = map(self._rows, self._pieces(architectures))
        return np.concatenate([self._posterior.at(rows, self._targets)[1] for rows in pieces])


class _Scaler:
    """Standardises a group as a sample has it, without constant and repeated columns."""

    def __init__(self, sample: Floats, share: float, *, pooled: bool) -> None:
        varying = np.flatnonzero(np.ptp(sample, axis=0) > 1e-9).tolist()
        self._kept = sorted({sample[:, j].tobytes(): j for j in varying}.values())
        self.width, self.share = len(self._kept), share
        self._means, variances = (
            sample[:, self._kept].mean(axis=0),
            sample[:, self._kept].var(axis=0),
        )
        # Indicators share one scale, so that a rare one is not blown up.
        self._scales = np.sqrt(variances.mean() if pooled and self.width else variances)

    def __call__(self, columns: Floats) -> Floats:
        return np.asarray((columns[:, self._kept] - self._means) / self._scales)


def _normal_scores(values: Floats, ordered: Floats) -> Floats:
    """Return the standard normal values that have the same ranks among the sorted columns."""
    from scipy.special import ndtri

    ranks = np.zeros(values.shape)
    for j, column in enumerate(ordered.T):
        ranks[:, j] = column.searchsorted(values[:, j]) + column.searchsorted(values[:, j], "right")
    return np.asarray(ndtri((ranks + 0.5) / (2 * len(ordered) + 1)))
