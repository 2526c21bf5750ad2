"""Scales on which a predictor learns the losses. On each, lower is better and all is finite."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from naslib_core.typing import Floats

TargetName: TypeAlias = Literal["raw", "log", "rank"]


def raw(losses: Floats) -> Floats:
    """Standardise the losses. A failed training counts as the worst that did not fail."""
    known = losses[np.isfinite(losses)]
    if not len(known) or known.min() == known.max():
        return np.where(np.isfinite(losses), 0.0, 1.0)
    # Scaled first, since the square of a diverged loss may overflow.
    scaled = np.minimum(losses, known.max()) / np.abs(known).max()
    standard: Floats = (scaled - scaled.mean()) / scaled.std()
    return standard


def log(losses: Floats) -> Floats:
    """Take the logarithm of the distance to a floor just below the best, as SMAC does."""
    gaps = raw(losses)
    gaps -= gaps.min()
    return raw(np.log(gaps + (np.percentile(gaps, 5) or gaps[gaps > 0].min(initial=1.0))))


def magnitude(values: Floats) -> Floats:
    """Standardise costs such as times, by their logarithms if all are positive."""
    return raw(np.log(values) if values.min() > 0 else values)


def quantiles(losses: Floats) -> Floats:
    """Return each loss's rank as a share between 0 and 1. Ties get their middle rank."""
    ordered = np.sort(losses)
    return (ordered.searchsorted(losses) + ordered.searchsorted(losses, "right")) / (
        2 * len(losses)
    )


def rank(losses: Floats) -> Floats:
    """Replace each loss by the standard normal value of the same rank."""
    from scipy.special import ndtri

    return np.asarray(ndtri(quantiles(losses)))


TARGETS: dict[TargetName, Callable[[Floats], Floats]] = {"raw": raw, "log": log, "rank": rank}
