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
_MARGIN = 2
_MOST_FINALISTS = 3


class EarlyStopping:
    """Decides at a few rungs of one training's curve whether the training goes on.

    It does if it ranks in the best fifth at that rung. The share grows where the curves mislead: it
    is at least twice what would have let the best finished trainings through, which are the best
    third of them and at most three.
    """

    def __init__(self, ladder: Sequence[int]) -> None:
        rungs = rungs_of(ladder, eta=_ETA, minimum=ladder[-1] // _DEPTH)
        self.fidelities = [rung.fidelity for rung in rungs]
        self._losses: list[dict[nas.Architecture, float]] = [{} for _ in rungs]
        self._paused: dict[nas.Architecture, tuple[int, float, nas.Trial | None]] = {}
        self._barred: set[nas.Architecture] = set()

    def record(
        self, architecture: nas.Architecture, fidelity: int, loss: float, trial: nas.Trial | None
    ) -> None:
        """Take in a result at one of the ``fidelities``, with the trial to resume, if any."""
        self._losses[self.fidelities.index(fidelity)][architecture] = loss
        self._paused[architecture] = -fidelity, loss, trial

    def bar(self, architecture: nas.Architecture) -> None:
        """End a training that is over a limit. However good its losses, it keeps no other back."""
        self._barred.add(architecture)
        self._paused.pop(architecture, None)

    def next_trial(self) -> nas.Trial | None:
        """Continue the furthest and best paused training that deserves it; those before it end."""
        for architecture in sorted(self._paused, key=lambda a: self._paused[a][:2]):
            fidelity, _, trial = self._paused.pop(architecture)
            if (following := self._following(architecture, -fidelity)) is not None:
                return nas.Trial(architecture, fidelity=following, resume=trial)
        return None

    def _following(self, architecture: nas.Architecture, fidelity: int) -> int | None:
        rung = self.fidelities.index(fidelity)
        here, final, barred = self._losses[rung], self._losses[-1], self._barred
        if here is final or here[architecture] == math.inf:
            return None

        def ahead(of: nas.Architecture) -> float:
            own = here[of]
            return sum(loss < own and a not in barred for a, loss in here.items()) / len(here)

        finished = [a for a in final if a in here and a not in barred and final[a] < math.inf]
        best = heapq.nsmallest(
            min(len(finished) // 3, _MOST_FINALISTS), finished, key=final.__getitem__
        )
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
