"""Telling luck from merit among the best results, by training some of them again."""

from __future__ import annotations

import heapq
import math
from collections import Counter

from naslib_core import Architecture

_FINALISTS = 5
_MOST_TRAININGS = 4
_EQUAL_REPEATS = 3


class Repeats:
    """Keeps each architecture's mean loss, and measures the noise on the way.

    A problem does not say whether it is noisy. Until a repeat has differed, the noise is taken to
    be 0, so the incumbent is the best result. Three equal repeats end all repeating.
    """

    def __init__(self) -> None:
        self.means: dict[Architecture, float] = {}
        self._successes: Counter[Architecture] = Counter()
        self._again: Counter[Architecture] = Counter()
        self._deviations = 0.0
        self._compared = 0
        self.asked = 0

    @property
    def noise(self) -> float:
        """The standard deviation of one training, estimated from absolute deviations."""
        return math.sqrt(math.pi / 2) * self._deviations / max(self._compared, 1)

    def record(self, architecture: Architecture, loss: float) -> None:
        """Take in a result. A failure counts only while the architecture has no other result."""
        losses, count = self.means, self._successes[architecture]
        if not count:
            losses[architecture] = loss
        elif loss < math.inf:
            deviation = loss - losses[architecture]
            losses[architecture] += deviation / (count + 1)
            self._deviations += abs(deviation) * math.sqrt(count / (count + 1))
            self._compared += 1
        self._successes[architecture] += loss < math.inf

    def drop(self, architecture: Architecture) -> None:
        """Forget an architecture that cannot be the answer."""
        self.means.pop(architecture, None)
        self._successes.pop(architecture, None)

    def count(self, architecture: Architecture) -> None:
        """Note that an architecture is trained again."""
        self._again[architecture] += 1
        self.asked += 1

    def _bounds(self, side: int) -> dict[Architecture, float]:
        """Return the best means, each moved by its standard error."""
        losses, margin = self.means, side * self.noise
        finalists = heapq.nsmallest(_FINALISTS, losses, key=losses.__getitem__)
        best = [a for a in finalists if losses[a] < math.inf]
        return {a: losses[a] + margin / math.sqrt(self._successes[a]) for a in best}

    def propose(self) -> Architecture | None:
        """Return the finalist that could be best with luck, if repeating can tell anything."""
        if self._compared >= _EQUAL_REPEATS and not self._deviations:
            return None
        most = _MOST_TRAININGS - 1 if self._deviations else 1
        lower = {a: bound for a, bound in self._bounds(-1).items() if self._again[a] < most}
        if not lower:
            return None
        chosen = min(lower, key=lower.__getitem__)
        self.count(chosen)
        return chosen

    def incumbent(self) -> Architecture | None:
        """Return the finalist that is best even if it was lucky."""
        upper = self._bounds(+1)
        return min(upper, key=upper.__getitem__, default=None)
