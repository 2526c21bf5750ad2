"""Second derivatives: DARTS's unrolled gradient and the Hessian's eigenvalue."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from naslib_core.benchmark.trainer import Supernet
from naslib_core.typing import Floats


def unrolled_gradient(
    supernet: Supernet,
    train: object,
    valid: object,
    mixture: Floats,
    progress: float,
    *,
    radius: float = 0.01,
) -> Floats:
    """Differentiate the validation loss after one more training step (DARTS, equations 7 and 8)."""
    offset, rate = supernet.lookahead(train, mixture, progress)
    ahead = supernet.gradients(valid, mixture, offset=offset, of_weights=True)
    length = float(np.linalg.norm(ahead.weights))
    if not length > 0:
        return ahead.mixture
    step = radius / length
    above = supernet.gradients(train, mixture, offset=step * ahead.weights).mixture
    below = supernet.gradients(train, mixture, offset=-step * ahead.weights).mixture
    return ahead.mixture - rate * (above - below) / (2 * step)


def hessian(supernet: Supernet, batch: object, logits: Floats) -> Callable[[Floats], Floats]:
    """Return what multiplies by the Hessian of a batch's loss by the logits of a softmax."""
    shares, sums = supernet.relaxation.softmax(logits), supernet.relaxation.sums
    gradient, times = supernet.curvature(batch, shares)
    centred = gradient - sums(shares * gradient)

    def product(vector: Floats) -> Floats:
        # The derivative, along the vector, of the logits' gradient: shares * centred.
        moved = shares * (vector - sums(shares * vector))
        bent = times(moved)
        return moved * centred + shares * (bent - sums(shares * bent) - sums(moved * gradient))

    return product


def dominant_eigenvalue(
    times: Callable[[Floats], Floats],
    start: Floats,
    products: int,
    may_go_on: Callable[[], bool] = lambda: True,
) -> float:
    """Return a symmetric matrix's greatest eigenvalue by Lanczos's method, or NaN if cut short."""
    basis, images = [start / np.linalg.norm(start)], []
    for _ in range(min(products, len(start))):
        if not may_go_on():
            return np.nan
        images.append(times(basis[-1]))
        known, fresh = np.array(basis), images[-1]
        for _ in range(2):  # once leaves rounding errors that grow
            fresh = fresh - known.T @ (known @ fresh)
        if not np.linalg.norm(fresh) > 1e-6 * np.linalg.norm(images[-1]):
            break
        basis.append(fresh / np.linalg.norm(fresh))
    small = np.array(basis[: len(images)]) @ np.array(images).T
    return (
        float(np.linalg.eigvalsh(small + small.T)[-1] / 2) if np.isfinite(small).all() else np.nan
    )
