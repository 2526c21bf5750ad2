"""Keeping a method's own work within its budget, on any axis."""

from __future__ import annotations

from naslib_core import Problem

_CAUTION = 2.0


class BudgetGuard:
    """Says whether another piece of work fits. Ask before each piece, which is how it learns sizes.

    A step that ends past the budget is lost whole, and pieces vary, so it leaves room for twice
    the most expensive so far.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._before = self.used
        self._largest = 0.0

    @property
    def used(self) -> float:
        """The share of the budget that is gone, with work that no step has reported yet."""
        problem = self._problem
        return (problem.spent + problem.unbilled) / problem.budget.limit

    def expect(self, factor: float) -> None:
        """Announce pieces that are this many times as expensive as those so far."""
        self.affords()
        self._largest *= factor

    def affords(self, share: float = 1.0) -> bool:
        """Say whether another piece will end within this share of the budget."""
        used = self.used
        self._largest = max(self._largest, used - self._before)
        self._before = used
        return used + _CAUTION * self._largest < share
