"""Where on a benchmark's ladder a scheduler decides, and how many trainings go on from there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple


class Rung(NamedTuple):
    """A fidelity. For each training at the top, ``breadth`` of them reach this rung."""

    fidelity: int
    breadth: int


def rungs_of(ladder: Sequence[int], *, eta: int, minimum: int | None = None) -> list[Rung]:
    """Return the rungs from the lowest up: the ladder's steps nearest to top / eta**s.

    Where one step is nearest for several s, the closest s is kept: when a fidelity is missing,
    fewer trainings are promoted across the gap. A ladder with two steps from ``minimum`` up has
    two rungs at least.
    """
    top = ladder[-1]
    steps = [step for step in ladder[:-1] if step >= (minimum or 0)]
    if not steps:
        return [Rung(top, 1)]
    breadths = [eta]
    while breadths[-1] * eta * steps[0] <= top:
        breadths.append(breadths[-1] * eta)

    def miss(step: int, breadth: int) -> float:
        return abs(math.log(step * breadth / top))

    chosen = {top: 1}
    for breadth in breadths:
        step = min(steps, key=lambda step: miss(step, breadth))
        if step not in chosen or miss(step, breadth) < miss(step, chosen[step]):
            chosen[step] = breadth
    return [Rung(step, chosen[step]) for step in sorted(chosen)]


def bracket_sizes(rungs: Sequence[Rung], first: int, *, round_up: bool = False) -> list[int]:
    """Return how many trainings reach each rung in Hyperband's bracket that starts at ``first``."""
    used = rungs[first:]
    widest = used[0].breadth
    count = -(-len(rungs) * widest // len(used)) if round_up else len(rungs) // len(used) * widest
    return [count * rung.breadth // widest for rung in used]
