"""How ``graph-bo`` stops poor trainings early."""

from __future__ import annotations

import heapq
import math
import statistics
from collections.abc import Sequence

import naslib_core as nas
from naslib_optimizers.multi_fidelity.rungs import rungs_of

_ETA = 3
_DEPTH = 9
_LEAST_SHARE = 0.2
_MARGIN = 1.5
_WITNESSES = 3


class EarlyStopping:
    """Decides at a few rungs of one training's curve whether the training goes on.

    It does if it ranks in the best fifth at that rung. The share grows where the curves mislead: it
    is at least half as much again as would have let the three best finished trainings through. So
    where early results say nothing, it soon reaches all.
    """

    def __init__(self, ladder: Sequence[int]) -> None:
        rungs = rungs_of(ladder, eta=_ETA, minimum=ladder[-1] // _DEPTH)
        self.fidelities = [rung.fidelity for rung in rungs]
        self._losses: list[dict[nas.Architecture, float]] = [{} for _ in rungs]

    def record(self, architecture: nas.Architecture, fidelity: int, loss: float) -> None:
        """Take in a result at one of the ``fidelities``."""
        self._losses[self.fidelities.index(fidelity)][architecture] = loss

    def following(self, architecture: nas.Architecture, fidelity: int) -> int | None:
        """Return the fidelity to which a recorded training goes on, or ``None`` if it stops."""
        rung = self.fidelities.index(fidelity)
        here, final = self._losses[rung], self._losses[-1]
        if here is final or here[architecture] == math.inf:
            return None

        def ahead(of: nas.Architecture) -> float:
            own = here[of]
            return sum(loss < own for loss in here.values()) / len(here)

        finished = (a for a in final if a in here and final[a] < math.inf)
        best = heapq.nsmallest(_WITNESSES, finished, key=final.__getitem__)
        share = max([_LEAST_SHARE, *(_MARGIN * ahead(a) for a in best)])
        return self.fidelities[rung + 1] if ahead(architecture) < share else None

    def expected(self) -> dict[nas.Architecture, float]:
        """Return what each unfinished training would reach at the top.

        That is its latest loss, moved by the median change of those that went on from there.
        """
        found, shift = dict(self._losses[-1]), 0.0
        for here, above in zip(self._losses[-2::-1], self._losses[::-1], strict=False):
            changes = [loss - here[a] for a, loss in above.items() if a in here]
            shift += statistics.median([c for c in changes if math.isfinite(c)] or [0.0])
            found = {a: loss + shift for a, loss in here.items()} | found
        return {a: loss for a, loss in found.items() if a not in self._losses[-1]}
