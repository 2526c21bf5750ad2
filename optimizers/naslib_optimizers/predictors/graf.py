"""GRAF: a random forest on features of the graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

import naslib_core as nas
from naslib_core.space import encodings
from naslib_core.typing import Floats
from naslib_optimizers.predictors.encoded import Trees
from naslib_optimizers.predictors.features import ScalarChoices, standardised
from naslib_optimizers.predictors.scores import Informed, InformedConfig

_AT_ONCE = 2000
_LARGEST = 1e30


class Graf(Informed):
    """GRAF (Kadlecová et al., ICML 2024): scikit-learn's default forest on ``encodings.Graf``.

    As in the authors' code, it also reads the parameter count and the multiply-adds, where the
    benchmark has them for free. Departures: choices that are neither ops nor edges, which their
    spaces lack, are further columns.
    """

    class Config(InformedConfig):
        trees: Trees = 100

    revision = 1

    bibtex = """@inproceedings{kadlecova2024surprisingly,
  title = {Surprisingly Strong Performance Prediction with Neural Graph Features},
  author = {Kadlecov{\\'a}, Gabriela and Lukasik, Jovita and Pil{\\'a}t, Martin and
            Vidnerov{\\'a}, Petra and Safari, Mahmoud and Neruda, Roman and Hutter, Frank},
  booktitle = {International Conference on Machine Learning},
  year = {2024},
}"""

    def setup(self) -> None:
        super().setup()
        self._parts: list[Callable[..., Floats]] = [
            self.informed,
            ScalarChoices(self.space),
            encodings.Graf(self.space),
        ]

    def _rows(self, architectures: Sequence[nas.Architecture]) -> Floats:
        rows = np.hstack([part(architectures) for part in self._parts])
        return np.asarray(rows.clip(-_LARGEST, _LARGEST))

    def fit(self, architectures: Sequence[nas.Architecture], losses: Floats) -> None:
        from sklearn.ensemble import RandomForestRegressor

        rows = self._rows(architectures)
        targets, self._centre, self._scale = standardised(losses)
        self._kept = np.flatnonzero(np.ptp(rows, axis=0)) if np.ptp(rows, axis=0).any() else [0]
        forest = RandomForestRegressor(self.config.trees, random_state=self.rng.integers(2**32))
        self._trees = forest.fit(rows[:, self._kept], targets).estimators_

    def _votes(self, architectures: Sequence[nas.Architecture]) -> Floats:
        votes = []
        for start in range(0, len(architectures), _AT_ONCE):
            rows = self._rows(architectures[start : start + _AT_ONCE])[:, self._kept]
            rows = np.ascontiguousarray(rows, dtype=np.float32)
            votes.append([tree.predict(rows, check_input=False) for tree in self._trees])
        return np.asarray(self._centre + self._scale * np.hstack(votes))

    def predict(self, architectures: Sequence[nas.Architecture]) -> Floats:
        return np.asarray(self._votes(architectures).mean(axis=0))

    def spread(self, architectures: Sequence[nas.Architecture]) -> Floats:
        return np.asarray(self._votes(architectures).std(axis=0))
