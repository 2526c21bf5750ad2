"""Acquisition functions: a score from a candidate's mean and spread. Higher is better."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from naslib_core.typing import Floats

Acquisition: TypeAlias = Callable[[Floats, Floats, float, np.random.Generator], Floats]
AcquisitionName: TypeAlias = Literal["improvement", "thompson", "bound", "mean"]


def improvement(mean: Floats, spread: Floats, best: float, rng: np.random.Generator) -> Floats:
    """Return the expected improvement on the best target so far."""
    from scipy.special import ndtr

    spread = np.maximum(spread, 1e-6)
    z = (best - mean) / spread
    return np.asarray(spread * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi)))


def thompson(mean: Floats, spread: Floats, best: float, rng: np.random.Generator) -> Floats:
    """Draw each candidate's result independently of the others."""
    return -rng.normal(mean, spread)


def bound(mean: Floats, spread: Floats, best: float, rng: np.random.Generator) -> Floats:
    """Hope for two standard deviations better than the mean."""
    return 2 * spread - mean


def greedy(mean: Floats, spread: Floats, best: float, rng: np.random.Generator) -> Floats:
    """Trust the mean."""
    return -mean


ACQUISITIONS: dict[AcquisitionName, Acquisition] = {
    "improvement": improvement,
    "thompson": thompson,
    "bound": bound,
    "mean": greedy,
}
