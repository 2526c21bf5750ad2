"""The predictors that a method's ``predictor`` setting can name.

Each is fitted to ``Features`` and standardised targets, and returns a function from further
features to the mean and the standard deviation of its belief.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from naslib_core.typing import Floats
from naslib_optimizers.model_based.networks import Perceptrons

Model: TypeAlias = Callable[[list[Floats]], tuple[Floats, Floats]]
Predictor: TypeAlias = Callable[[list[Floats], Floats, np.random.Generator], Model]
PredictorName: TypeAlias = Literal["forest", "ensemble", "network", "gp"]

_NOISES = (0.001, 0.01, 0.1)


def forest(features: list[Floats], targets: Floats, rng: np.random.Generator) -> Model:
    """Grow ten full trees on bootstrap samples, as SMAC3 does for hyperparameters."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    inputs = np.hstack(features, dtype=np.float32)
    state = np.random.RandomState(rng.integers(2**32))
    samples = rng.integers(len(inputs), size=(10, len(inputs)))
    # Checking their arguments would take the trees longer than growing.
    with config_context(skip_parameter_validation=True):
        trees = [
            DecisionTreeRegressor(random_state=state).fit(inputs[s], targets[s], check_input=False)
            for s in samples
        ]

    def model(features: list[Floats]) -> tuple[Floats, Floats]:
        rows = np.hstack(features, dtype=np.float32)
        votes = np.array([tree.tree_.predict(rows).ravel() for tree in trees])
        return votes.mean(axis=0), votes.std(axis=0)

    return model


def ensemble(features: list[Floats], targets: Floats, rng: np.random.Generator) -> Model:
    """Train five networks of ten layers of 20 units on the absolute error, as BANANAS does."""
    inputs = np.hstack(features)
    networks = Perceptrons([inputs.shape[1], *[20] * 10], 5, rng)
    networks.fit(inputs, targets, steps=min(100 + len(inputs), 600), rate=0.01, robust=True)
    return _voting(networks)


def network(features: list[Floats], targets: Floats, rng: np.random.Generator) -> Model:
    """Train one network of two layers of 64 units on the squared error. It has no spread."""
    inputs = np.hstack(features)
    networks = Perceptrons([inputs.shape[1], 64, 64], 1, rng)
    networks.fit(inputs, targets, steps=min(100 + len(inputs), 600), rate=0.01, robust=False)
    return _voting(networks)


def _voting(networks: Perceptrons) -> Model:
    def model(features: list[Floats]) -> tuple[Floats, Floats]:
        votes = networks(np.hstack(features))
        return votes.mean(axis=0), votes.std(axis=0)

    return model


def gp(features: list[Floats], targets: Floats, rng: np.random.Generator) -> Model:
    """Fit a Gaussian process whose kernel is the cosine between rows, as NAS-BOWL does.

    The marginal likelihood picks the noise, and how many of the matrices the kernel sees: for
    Weisfeiler-Lehman features that is the depth.
    """
    from scipy.linalg import solve_triangular

    # Most trees occur among the candidates only, and add nothing to a product with these rows.
    used = [np.flatnonzero(matrix.any(axis=0)) for matrix in features]
    known = [matrix[:, columns] for matrix, columns in zip(features, used, strict=True)]
    fits = []
    for depth, gram in enumerate(np.cumsum([m @ m.T for m in known], axis=0), start=1):
        lengths = np.sqrt(gram.diagonal()) + 1e-12
        for noise in _NOISES:
            kernel = gram / np.outer(lengths, lengths) + noise * np.eye(len(gram))
            factor = np.linalg.cholesky(kernel)
            white = solve_triangular(factor, targets, lower=True, check_finite=False)
            surprise = white @ white / 2 + np.log(factor.diagonal()).sum()
            fits.append((surprise, depth, lengths, factor, white))
    _, depth, lengths, factor, white = min(fits, key=lambda fit: fit[0])

    def model(features: list[Floats]) -> tuple[Floats, Floats]:
        products = sum(known[d] @ features[d][:, used[d]].T for d in range(depth))
        own = np.sqrt(sum(np.einsum("ij,ij->i", m, m) for m in features[:depth])) + 1e-12
        cross = solve_triangular(factor, products / np.outer(lengths, own), lower=True)
        return white @ cross, np.sqrt(np.maximum(1 - (cross * cross).sum(axis=0), 0))

    return model


PREDICTORS: dict[PredictorName, Predictor] = {
    "forest": forest,
    "ensemble": ensemble,
    "network": network,
    "gp": gp,
}
