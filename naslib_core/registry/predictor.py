"""A predictor together with its settings and its label."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from naslib_core.benchmark import Problem
from naslib_core.errors import InputError
from naslib_core.optimizer.predictor import (
    Bootstrapped,
    CheckedPredictor,
    Evaluate,
    Predictor,
    predictor_of,
)
from naslib_core.registry.method import Method


class PredictorSpec(Method):
    """A predictor with its settings and a label, as a ``Method`` is for an optimizer.

    As the type of a setting in a ``Config``, it lets a method take any predictor.

    Args:
        predictor: A registered name, perhaps with settings, a subclass of ``Predictor``, or a
            zero-cost score, which is a function of ``(network, batch)``.
        label: Its name in results. The default is made from its name and settings.
        **settings: Values for the predictor's ``Config``.

    Examples:
        >>> nas.PredictorSpec("graf", trees=50).label
        'graf:trees=50'
    """

    kind = "predictor"

    def __init__(
        self, predictor: str | Callable[..., Any], /, *, label: str | None = None, **settings: Any
    ) -> None:
        super().__init__(predictor, label=label, **settings)

    @staticmethod
    def _class_of(found: object, called: str) -> Any:
        if inspect.isfunction(found):
            found = predictor_of(found)
        if not (isinstance(found, type) and issubclass(found, Predictor)):
            raise InputError(
                f"{called} is not a predictor; give a registered name, a subclass of Predictor "
                "(the class, not an instance), a function of (network, batch) or a PredictorSpec"
            )
        if inspect.isabstract(found):
            raise InputError(f"{called} has no predict(); write one")
        return found

    @property
    def learns(self) -> bool:
        """Whether it needs labels, which it does if it has a ``fit``."""
        return self._has("fit")

    @property
    def has_spread(self) -> bool:
        """Whether it has a ``spread`` of its own."""
        return self._has("spread")

    @property
    def trains(self) -> bool:
        """Whether it pays for epochs, by ``Predictor.evaluate``."""
        return not self.needs.isdisjoint(("fidelities", "curves"))

    def _has(self, name: str) -> bool:
        return getattr(self.optimizer, name) is not getattr(Predictor, name)

    def build(
        self, problem: Problem, *, evaluate: Evaluate | None = None, spread: bool = False
    ) -> Predictor:
        """Return the predictor, set up for a run.

        Its ``fit`` takes infinite losses too, and what it returns is checked.

        Args:
            problem: The method's own. The predictor shares its generator and its account.
            evaluate: What a method that is a function gets, for a predictor that pays for epochs.
            spread: If it needs labels and has no ``spread``, bootstrap one from five copies.
        """

        def instance() -> Predictor:
            kind: Any = self.optimizer
            predictor = kind(problem, self.config)
            predictor._evaluate = evaluate if self.trains else None
            predictor.setup()
            return CheckedPredictor(predictor)

        if spread and self.learns and not self.has_spread:
            return Bootstrapped(instance(), [instance() for _ in range(Bootstrapped.COPIES)])
        return instance()


PredictorLike = str | type[Predictor] | Callable[..., Any] | PredictorSpec
