"""The Gaussian process of ``graph-bo``: a kernel that learns which features matter, and a
posterior over a pool of candidates that takes in one more observation without being rebuilt."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from naslib_core.typing import Floats

_AMPLITUDE_SPREAD = 0.7
_RATE = 0.25


class Prior(NamedTuple):
    """What is believed beforehand of a kernel for targets of variance 1.

    The defaults are for weighted features of total variance 1. ``noise_spread`` is the standard
    deviation of the logarithm of the noise.
    """

    linear: float = 0.3
    noise: float = 0.1
    least_noise: float = 1e-3
    noise_spread: float = 0.6
    constant: float = 1.0


class Kernel(NamedTuple):
    """Matérn 5/2, plus a linear part, plus a constant, on features times ``scales``."""

    scales: Floats
    amplitude: float
    linear: float
    noise: float
    constant: float = 1.0

    def between(self, first: Floats, second: Floats) -> Floats:
        """Return the covariances of two sets of scaled rows."""
        products = first @ second.T
        distances = _distances(_squares(first), _squares(second), products)
        return self.of(products, _matern(distances))

    def of(self, products: Floats, matern: Floats) -> Floats:
        """Put the parts together."""
        return self.amplitude * matern + self.linear * products + self.constant


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _distances(first: Floats, second: Floats, products: Floats) -> Floats:
    return np.sqrt(np.maximum(first[:, None] + second - 2 * products, 0.0))


def _matern(distances: Floats) -> Floats:
    return (1 + distances * (1 + distances / 3)) * np.exp(-distances)


def _whitener(covariance: Floats, noise: float) -> Floats:
    """Return the inverse of the Cholesky factor of the covariance with the noise."""
    from scipy.linalg.lapack import dtrtri

    factor = np.linalg.cholesky(covariance + noise * np.eye(len(covariance)))
    return np.asarray(dtrtri(factor, lower=1)[0])


class KernelLearner:
    """Climbs the marginal likelihood under log-normal priors, a few steps at a time.

    Feature ``j`` has the weight ``weights[j] * exp(ties[j] @ theta)``, with ``theta`` standard
    normal beforehand. Features that share a column of ``ties`` thus gain and lose together, which
    lets a few dozen results say something about a hundred features.
    """

    def __init__(self, weights: Floats, ties: Floats, prior: Prior | None = None) -> None:
        self._weights, self._ties, self._prior = weights, ties, prior or Prior()
        self.theta: Floats = np.zeros(3 + ties.shape[1])
        self._square = np.zeros_like(self.theta)
        self._steps = 0

    def kernel(self) -> Kernel:
        """Return the kernel as learned so far."""
        theta, prior = self.theta, self._prior
        return Kernel(
            np.sqrt(self._weights * np.exp(self._ties @ theta[3:])),
            float(np.exp(_AMPLITUDE_SPREAD * theta[0])),
            prior.linear * float(np.exp(theta[1])),
            prior.noise * float(np.exp(prior.noise_spread * theta[2])) + prior.least_noise,
            prior.constant,
        )

    def gradient(self, features: Floats, targets: Floats) -> Floats:
        """Return the gradient of the log posterior with respect to ``theta``."""
        kernel = self.kernel()
        rows = features * kernel.scales
        products = rows @ rows.T
        distances = _distances(products.diagonal(), products.diagonal(), products)
        matern = _matern(distances)
        whitener = _whitener(kernel.of(products, matern), kernel.noise)
        inverse = whitener.T @ whitener
        alpha = inverse @ targets
        slope = np.outer(alpha, alpha) - inverse  # twice the derivative by each covariance
        pull = slope * (1 + distances) * np.exp(-distances) * (kernel.amplitude / 3)
        by_products = kernel.linear * slope + pull - np.diag(pull.sum(axis=1))
        by_own = [
            _AMPLITUDE_SPREAD * kernel.amplitude * np.vdot(slope, matern),
            kernel.linear * np.vdot(slope, products),
            self._prior.noise_spread * (kernel.noise - self._prior.least_noise) * slope.trace(),
        ]
        by_ties = (by_products @ rows * rows).sum(axis=0) @ self._ties
        return np.asarray(np.concatenate([by_own, by_ties]) / 2 - self.theta)

    def learn(self, features: Floats, targets: Floats, steps: int) -> None:
        """Take steps of RMSprop from where the last call stopped."""
        for _ in range(steps):
            gradient = self.gradient(features, targets)
            self._steps += 1
            self._square += 0.2 * (gradient * gradient - self._square)
            self.theta += _RATE * gradient / (np.sqrt(self._square / (1 - 0.8**self._steps)) + 0.5)


class Posterior:
    """The belief about each candidate in a pool, given up to ``room`` more observed rows.

    The variances do not depend on the targets, which is why a row can be observed before its
    result is in, and why all targets may change whenever a new result moves the ranks.
    """

    def __init__(self, kernel: Kernel, features: Floats, room: int) -> None:
        self.kernel = kernel
        self._count = count = len(features)
        self._rows: Floats = np.zeros((count + room, features.shape[1]))
        self._rows[:count] = rows = features * kernel.scales
        self._whitener: Floats = np.zeros((count + room, count + room))
        self._whitener[:count, :count] = _whitener(kernel.between(rows, rows), kernel.noise)
        self._size = 0
        self._pool: Floats = np.zeros((0, features.shape[1]))
        # whitened covariances with the observed rows
        self._cross: Floats = np.zeros((0, count + room))
        self._variances: Floats = np.zeros(0)

    def offer(self, features: Floats) -> None:
        """Add candidates to the pool."""
        kernel, count, start = self.kernel, self._count, self._size
        self._size = end = start + len(features)
        if end > len(self._pool):
            self._pool = _grown(self._pool, 2 * end)
            self._cross = _grown(self._cross, 2 * end)
            self._variances = _grown(self._variances, 2 * end)
        self._pool[start:end] = rows = features * kernel.scales
        cross = kernel.between(rows, self._rows[:count]) @ self._whitener[:count, :count].T
        self._cross[start:end, :count] = cross
        self._variances[start:end] = kernel.of(_squares(rows), np.ones(1)) - _squares(cross)

    def observe(self, candidate: int) -> None:
        """Make a candidate the next observed row: one more row of the Cholesky factor."""
        count, size = self._count, self._size
        self._rows[count] = row = self._pool[candidate]
        known = self._cross[candidate, :count]
        pivot = np.sqrt(max(self._variances[candidate], 0.0) + self.kernel.noise)
        covariances = self.kernel.between(self._pool[:size], row[None])[:, 0]
        self._cross[:size, count] = new = (covariances - self._cross[:size, :count] @ known) / pivot
        self._variances[:size] -= new * new
        self._whitener[count, :count] = known @ self._whitener[:count, :count] / -pivot
        self._whitener[count, count] = 1 / pivot
        self._count += 1

    def beliefs(self, targets: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation of each candidate's result, noise included."""
        count, size = self._count, self._size
        means = self._cross[:size, :count] @ self.whitened(targets)
        return means, np.sqrt(np.maximum(self._variances[:size], 0.0) + self.kernel.noise)

    def at(self, features: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Return the means and standard deviations, without noise, of rows outside the pool."""
        whitener, rows = self._whitener[: self._count, : self._count], features * self.kernel.scales
        cross = self.kernel.between(rows, self._rows[: self._count]) @ whitener.T
        variances = self.kernel.of(_squares(rows), np.ones(1)) - _squares(cross)
        return cross @ (whitener @ targets), np.sqrt(np.maximum(variances, 0.0))

    def clear(self) -> None:
        """Empty the pool."""
        self._size = 0

    def whitened(self, targets: Floats) -> Floats:
        """Return the targets made independent, with a variance of 1 if the kernel is right."""
        return self._whitener[: self._count, : self._count] @ targets

    def surprise(self, targets: Floats) -> float:
        """Return the negative log marginal likelihood of the targets, less a constant."""
        white = self.whitened(targets)
        return float(white @ white / 2 - np.log(self._whitener.diagonal()[: self._count]).sum())

    def errors(self, targets: Floats) -> Floats:
        """Return the expected noise in each observed row's target."""
        whitener = self._whitener[: self._count, : self._count]
        return self.kernel.noise * (whitener @ targets @ whitener)

    def means(self, features: Floats, targets: Floats) -> Floats:
        """Return the means of rows that need not be in the pool."""
        whitener = self._whitener[: self._count, : self._count]
        covariances = self.kernel.between(features * self.kernel.scales, self._rows[: self._count])
        return covariances @ (whitener.T @ (whitener @ targets))


def surprise(covariance: Floats, noise: float, targets: Floats) -> float:
    """Return the negative log marginal likelihood of the targets, less a constant."""
    from scipy.linalg import cholesky, solve_triangular

    factor = cholesky(covariance + noise * np.eye(len(targets)), lower=True, check_finite=False)
    white = solve_triangular(factor, targets, lower=True, check_finite=False)
    return float(white @ white / 2 + np.log(factor.diagonal()).sum())


def _grown(array: Floats, length: int) -> Floats:
    longer = np.empty((length, *array.shape[1:]))
    longer[: len(array)] = array
    return longer
