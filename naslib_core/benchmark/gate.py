"""The limits that no space can meet beforehand, as one run meets them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, SupportsFloat

from naslib_core.benchmark.base import Outcome
from naslib_core.benchmark.limits import Limits
from naslib_core.benchmark.problem import unwatched
from naslib_core.benchmark.trainer import Timings
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture
from naslib_core.space.limited import excess_of

LOGGED = "measure:"
"""Starts the name of a log row that holds a measure. The row's text is the architecture."""


class Gate:
    """Takes costly measures of a run's proposals, and says which architectures may be its answer.

    ``log`` gets a name, a number and a text for each measure taken, and for each one after
    training that has a limit. ``refused`` counts the proposals that were not trained, and
    ``over`` the trainings that broke a limit.
    """

    def __init__(self, limits: Limits, log: Callable[[str, float, str], None]) -> None:
        self._limits, self._log = limits, log
        self._costly = limits.benchmark.costly_measures
        self._before = {n: bound for n, bound in limits.open.items() if n in self._costly}
        self.after = {n: bound for n, bound in limits.open.items() if n not in self._costly}
        self._measured: dict[str, Mapping[str, float]] = {}
        self._met: dict[str, bool] = {}
        self.refused = self.over = 0

    @staticmethod
    def of(limits: Limits, log: Callable[[str, float, str], None]) -> Gate | None:
        """Return a run's gate, or ``None`` if it has nothing to measure or to check."""
        return Gate(limits, log) if limits.open or limits.benchmark.costly_measures else None

    def measures(self, architecture: Architecture, text: str) -> Mapping[str, float]:
        """Return an architecture's costly measures. The runs of a process share each taking."""
        if text not in self._measured:
            taken = self._limits.taken.setdefault(text, {})
            for name in self._costly:
                if name not in taken:
                    taken[name] = self._take(name, architecture, text)
                self._log(LOGGED + name, taken[name], text)
            self._measured[text] = dict(taken)
        return self._measured[text]

    def _take(self, name: str, architecture: Architecture, text: str) -> float:
        before = Timings.count
        try:
            with unwatched():
                value: object = self._costly[name](architecture)
        except Exception as error:
            error.add_note(f"in the measure {name!r} of {self._limits.benchmark.name}: {text}")
            raise
        if Timings.count != before:
            self._limits.timed.add(name)
        if value is None:
            return math.nan
        if not isinstance(value, SupportsFloat) or getattr(value, "ndim", False):
            raise InputError(
                f"the measure {name!r} returned {quoted(value)}; it must return one number, "
                "or NaN if there is none"
            )
        return float(value)

    def refuses(self, architecture: Architecture, text: str) -> bool:
        """Say whether a proposal is over a limit already, and so is not to be trained."""
        refused = _breaks(self.measures(architecture, text), self._before)
        self.refused += refused
        return refused

    def judged(self, text: str, outcome: Outcome) -> tuple[Outcome, bool]:
        """Return an outcome with the costly measures added, and whether it is over a limit."""
        measures = {**outcome.measures, **self._measured[text]}
        over = _breaks(measures, self._before)
        if not over and math.isfinite(outcome.value):  # a failed training tells nothing of its cost
            for name in self.after:
                self._log(LOGGED + name, measures.get(name, math.nan), text)
            over = _breaks(measures, self.after)
            self.over += over
            self._met[text] = self._met.get(text, True) and not over
        return outcome._replace(measures=measures), over

    def bars(self, text: str) -> bool:
        """Say whether any training of an architecture has broken a limit."""
        return not self._met.get(text, True)

    def allows(self, architecture: Architecture, text: str) -> bool:
        """Say whether an architecture may be an answer: all that is known of it meets the limits.

        Under a limit that is known only after training, it must have been trained.
        """
        if self.after and not self._met.get(text):
            return False
        return not (self._before and _breaks(self.measures(architecture, text), self._before))


def _breaks(measures: Mapping[str, float], bounds: Mapping[str, float]) -> bool:
    return any(excess_of(measures.get(name, math.nan), bound) for name, bound in bounds.items())


def recall(limits: Limits, log: Iterable[Mapping[str, Any]]) -> None:
    """Take a stored run's costly measures from its log, since timing them again would differ."""
    for row in log:
        name = row["name"].removeprefix(LOGGED)
        if name != row["name"] and name in limits.benchmark.costly_measures:
            value = math.nan if row["number"] is None else row["number"]
            limits.taken.setdefault(row["text"], {})[name] = value
