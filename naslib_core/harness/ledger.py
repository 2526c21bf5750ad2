"""A run's ledger: what it has spent, what it may still start, and which training it meets."""

from __future__ import annotations

import math

from naslib_core.benchmark import Budget, Meter
from naslib_core.errors import quoted
from naslib_core.harness.seeds import derive, draw
from naslib_core.harness.testbed import Identity, ProtocolError, Testbed
from naslib_core.store.shard import PHASES

MOST_FREE_ASKS = 1000
"""A run ends after this many asks in a row that take nothing from its budget."""

Costs = tuple[float, float, float, float]
"""Evaluations, train seconds, elapsed seconds and overhead seconds."""


class Ledger:
    """The rules of budget and noise.

    Work is first reserved and later charged. It may start only if the budget, less all that was
    reserved before, pays for it, so whatever starts is paid for. The first work that does not fit
    sets ``ended``.

    ``epochs`` are summed exactly, and the top of the ladder makes one evaluation. ``now`` is the
    run's clock: seconds, or epochs where the benchmark records no times.
    """

    def __init__(self, testbed: Testbed, seed: int) -> None:
        self.meter = Meter()
        self.top = testbed.top
        self.timed = testbed.benchmark.timed
        self.epochs: float = 0
        self.seconds = 0.0 if self.timed else math.nan
        self.now = 0.0
        self.overhead = 0.0
        self.count = 0
        self.phase = "search"
        self._left: list[tuple[str, int, Costs]] = []
        self.limit_to(testbed.protocol.budget)
        self._reserved: float = 0
        self._free_asks = 0
        self._most_free_asks = MOST_FREE_ASKS + testbed.protocol.workers - 1
        self._seed, self._name = seed, testbed.benchmark.name
        self._noise: dict[int, tuple[int, dict[Identity, int]]] = {}

    def limit_to(self, budget: Budget) -> None:
        """Set the budget. Raising it lets a run that has ended go on."""
        self.limit = budget.limit
        self.by_evaluations = budget.axis == "evaluations"
        self.by_train_seconds = budget.axis == "train_seconds"
        self.ended = "budget" if self.meter.spent >= self.limit else ""

    def costs(self) -> Costs:
        """Return the totals."""
        elapsed = self.now if self.timed else math.nan
        return self.epochs / self.top, self.seconds, elapsed, self.overhead

    def phases(self) -> list[tuple[str, int, Costs]]:
        """Return each phase so far, with the count and the costs at its end."""
        return [*self._left, (self.phase, self.count, self.costs())]

    def reserve(self, amount: float) -> bool:
        """Set aside epochs or train seconds, whichever the budget limits, if they fit in it."""
        reserved = self._reserved + amount
        needed = reserved / self.top if self.by_evaluations else reserved
        if needed >= self.limit:
            self.ended = "budget"
            if needed > self.limit:
                return False
        self._reserved = reserved
        return True

    def in_time(self, end: float) -> bool:
        """Say whether work that ends then counts. A budget of elapsed seconds cuts it off."""
        if self.by_evaluations or self.by_train_seconds or end <= self.limit:
            return True
        self.ended = "budget"
        return False

    def charge(self, phase: str, epochs: float, seconds: float, end: float) -> None:
        """Enter finished work."""
        if phase != self.phase:
            if phase not in PHASES[:-1]:
                raise ProtocolError(f"phase {quoted(phase)} is not tuning, search or validation")
            self._left = self.phases()
            self.phase = phase
        self.count += 1
        self.epochs += epochs
        self.seconds += seconds
        if end > self.now:
            self.now = end
        if self.by_evaluations:
            spent = self.epochs / self.top
        else:
            spent = self.seconds if self.by_train_seconds else self.now
            if spent >= self.limit:
                self.ended = "budget"
        if spent > self.meter.spent:
            self.meter.spent = spent
            self._free_asks = 0
        else:
            self._free_asks += 1
            if self._free_asks >= self._most_free_asks:
                self.ended = "stalled"

    def draw(self, identity: Identity, schedule: int) -> int:
        """Return what picks the training for an architecture's next fresh start on a schedule."""
        try:
            salt, starts = self._noise[schedule]
        except KeyError:
            salt = derive(self._seed, self._name, f"noise {schedule}")
            salt, starts = self._noise[schedule] = salt, {}
        earlier = starts[identity] = starts.get(identity, -1) + 1
        return draw(salt, identity.key, earlier)
