"""Regression models on an encoding of the architectures, which their ``encoding`` setting names."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

import naslib_core as nas
from naslib_core.typing import Floats
from naslib_optimizers.predictors.features import EncodingName, Features, standardised
from naslib_optimizers.predictors.gaussian_process import Kernel, Posterior, surprise
from naslib_optimizers.predictors.networks import Perceptrons

Model: TypeAlias = Callable[[list[Floats]], tuple[Floats, Floats]]
"""From features to the mean and the standard deviation of a belief."""

Trees = Annotated[int, Field(ge=1, le=10_000)]

_MOST_ENCODED = 1_000_000
_NOISES = (0.001, 0.01, 0.1)


class Encoded(nas.Predictor):
    """A model of standardised losses.

    The 40 ``paths`` that it reads are the commonest among the labels and the first architectures
    that it is asked about, so with that encoding the first query does the fitting.
    """

    linear = False

    @abstractmethod
    def model(self, features: list[Floats], targets: Floats) -> Model:
        """Fit the model."""

    def setup(self) -> None:
        self._features = Features(self.config.encoding, self.space, linear=self.linear)

    def fit(self, architectures: Sequence[nas.Architecture], losses: Floats) -> None:
        self._known = list(architectures)
        self._targets, self._centre, self._scale = standardised(losses)
        self._asked: list[nas.Architecture] = []
        self._model = None if self.config.encoding == "paths" else self._fitted([])

    def _fitted(self, candidates: list[nas.Architecture]) -> Model:
        self._features.settle(self._known + candidates)
        return self.model(self._features(self._known), self._targets)

    def belief(self, architectures: Sequence[nas.Architecture]) -> Floats:
        """Return the means and the standard deviations, as two rows."""
        if self._asked != (asked := list(architectures)):
            model = self._model = self._model or self._fitted(asked)
            step = max(_MOST_ENCODED // self._features.width, 1)
            pieces = (asked[i : i + step] for i in range(0, len(asked), step))
            self._belief = self._scale * np.hstack([model(self._features(p)) for p in pieces])
            self._belief[0] += self._centre
            self._asked = asked
        return self._belief

    def predict(self, architectures: Sequence[nas.Architecture]) -> Floats:
        return np.asarray(self.belief(architectures)[0])


class Uncertain(Encoded):
    """A model that knows its own spread."""

    def spread(self, architectures: Sequence[nas.Architecture]) -> Floats:
        return np.asarray(self.belief(architectures)[1])


class Forest(Uncertain):
    """Ten full trees on bootstrap samples, as SMAC3 grows them for hyperparameters."""

    class Config(nas.Config):
        encoding: EncodingName = "choices"
        trees: Trees = 10

    revision = 1

    def model(self, features: list[Floats], targets: Floats) -> Model:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeRegressor

        inputs = np.hstack(features, dtype=np.float32)
        state = np.random.RandomState(self.rng.integers(2**32))
        samples = self.rng.integers(len(inputs), size=(self.config.trees, len(inputs)))
        # Checking their arguments would take the trees longer than growing.
        with config_context(skip_parameter_validation=True):
            trees = [
                DecisionTreeRegressor(random_state=state).fit(
                    inputs[s], targets[s], check_input=False
                )
                for s in samples
            ]

        def model(features: list[Floats]) -> tuple[Floats, Floats]:
            rows = np.hstack(features, dtype=np.float32)
            votes = np.array([tree.tree_.predict(rows).ravel() for tree in trees])
            return votes.mean(axis=0), votes.std(axis=0)

        return model


class BoostedTrees(Encoded):
    """Gradient-boosted regression trees (Friedman, 2001), by scikit-learn.

    The depth of 6 and the subsample of 0.9 are those of GRAF's tuned XGBoost. To save time there
    are 200 trees at a rate of 0.05, where that has 10,000 at 0.01.
    """

    class Config(nas.Config):
        encoding: EncodingName = "choices"
        trees: Trees = 200
        rate: Annotated[float, Field(gt=0, le=1)] = 0.05
        depth: Annotated[int, Field(ge=1, le=30)] = 6

    revision = 1

    def model(self, features: list[Floats], targets: Floats) -> Model:
        from sklearn.ensemble import GradientBoostingRegressor

        trees = GradientBoostingRegressor(
            n_estimators=self.config.trees,
            learning_rate=self.config.rate,
            max_depth=self.config.depth,
            subsample=0.9,
            random_state=self.rng.integers(2**32),
        ).fit(np.hstack(features), targets)
        return lambda rows: (trees.predict(np.hstack(rows)), np.zeros(len(rows[0])))


class Ensemble(Uncertain):
    """Five networks of ten layers of 20 units, trained on the absolute error, as in BANANAS."""

    class Config(nas.Config):
        encoding: EncodingName = "paths"

    revision = 1

    def model(self, features: list[Floats], targets: Floats) -> Model:
        return _networks(np.hstack(features), targets, [20] * 10, 5, self.rng, robust=True)


class Network(Encoded):
    """One network of two layers of 64 units, trained on the squared error."""

    class Config(nas.Config):
        encoding: EncodingName = "one-hot"

    revision = 1

    def model(self, features: list[Floats], targets: Floats) -> Model:
        return _networks(np.hstack(features), targets, [64, 64], 1, self.rng, robust=False)


def _networks(
    inputs: Floats,
    targets: Floats,
    widths: list[int],
    members: int,
    rng: np.random.Generator,
    *,
    robust: bool,
) -> Model:
    networks = Perceptrons([inputs.shape[1], *widths], members, rng)
    networks.fit(inputs, targets, steps=min(100 + len(inputs), 600), rate=0.01, robust=robust)

    def model(features: list[Floats]) -> tuple[Floats, Floats]:
        votes = networks(np.hstack(features))
        return votes.mean(axis=0), votes.std(axis=0)

    return model


class _Products(Kernel):
    """The dot product alone."""

    def between(self, first: Floats, second: Floats) -> Floats:
        return first @ second.T

    def of(self, products: Floats, matern: Floats) -> Floats:
        return products


class CosineProcess(Uncertain):
    """A Gaussian process whose kernel is the cosine between rows, as in NAS-BOWL.

    The marginal likelihood picks the noise, and how many of the matrices the kernel sees: for
    Weisfeiler-Lehman features that is the depth.
    """

    class Config(nas.Config):
        encoding: EncodingName = "optimal-assignment"

    revision = 1

    linear = True

    def model(self, features: list[Floats], targets: Floats) -> Model:
        fits, gram = [], np.zeros((len(targets), len(targets)))
        for depth, matrix in enumerate(features, start=1):
            gram += matrix @ matrix.T
            lengths = np.sqrt(gram.diagonal()) + 1e-12
            cosines = gram / np.outer(lengths, lengths)
            fits += [(surprise(cosines, noise, targets), depth, noise) for noise in _NOISES]
        _, depth, noise = min(fits)

        def directions(features: list[Floats]) -> Floats:
            rows = np.hstack(features[:depth])
            return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12))

        known = directions(features)
        posterior = Posterior(_Products(np.ones(known.shape[1]), 0.0, 1.0, noise), known, 0)
        return lambda features: posterior.at(directions(features), targets)
