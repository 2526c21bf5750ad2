"""How single trainings depart from a prediction."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from naslib_core import Recording

DONORS = 100
"""A draw borrows from one of this many recorded trainings."""

_FEWEST_REPEATED = 30


@dataclass(frozen=True, eq=False)
class Noise:
    """How recorded trainings depart from their architectures' means, ``levels``.

    A draw borrows a departure from near the predicted value. A normal draw of the same variance
    would not do: where a few trainings diverge, it lets bad architectures look like the best.

    A departure is a slope and an intercept. It scales the value if all results are positive, and
    else shifts it. An architecture whose trainings differ threefold has a mean that tells little,
    so it lends the training's result itself.
    """

    levels: NDArray[np.float64]
    slopes: NDArray[np.float64]
    intercepts: NDArray[np.float64]
    bounds: NDArray[np.float64]

    @staticmethod
    def of(recording: Recording, reach: NDArray[Any]) -> Noise | None:
        """Return the noise of repeated trainings. ``reach`` ascends over all possible means."""
        values = recording.valid[:, :, -1].astype(np.float64)
        known = np.isfinite(values) & (np.arange(values.shape[1]) < recording.count[:, None])
        repeated = known.sum(axis=1) > 1
        if recording.averaged or repeated.sum() < _FEWEST_REPEATED:
            return None
        values, known = np.where(known, values, np.nan)[repeated], known[repeated]
        bounds = np.array([min(np.nanmin(values), reach[0]), max(np.nanmax(values), reach[-1])])
        means, count = np.nanmean(values, axis=1, keepdims=True), known.sum(axis=1, keepdims=True)
        # A few trainings lie closer to their own mean than to the true one.
        widened = (values - means) * np.sqrt(count / (count - 1))
        slopes, intercepts = np.ones_like(values), widened
        if np.nanmin(values) > 0:
            unstable = (np.nanmax(values, axis=1) > 3 * np.nanmin(values, axis=1))[:, None]
            slopes = np.where(unstable, 0, 1 + widened / means)
            intercepts = np.where(unstable, values, 0)
        levels = np.broadcast_to(means, values.shape)[known]
        order = np.argsort(levels, kind="stable")
        return Noise(levels[order], slopes[known][order], intercepts[known][order], bounds)

    def observed(self, value: float, uniform: float) -> float:
        """Return one training's result, given a number from 0 up to 1."""
        width = min(DONORS, len(self.levels))
        first = int(self.levels.searchsorted(value)) - width // 2
        first = min(max(first, 0), len(self.levels) - width)
        donor = first + int(uniform * width)
        result = self.slopes.item(donor) * value + self.intercepts.item(donor)
        low, high = self.bounds.tolist()
        return float(min(max(result, low), high))
