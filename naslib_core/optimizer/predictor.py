"""The base class of every performance predictor."""

from __future__ import annotations

import inspect
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from naslib_core.errors import InputError, quoted
from naslib_core.optimizer.base import _Configurable
from naslib_core.optimizer.function import declarations_of
from naslib_core.optimizer.messages import Observation
from naslib_core.space import Architecture
from naslib_core.typing import Floats

Evaluate = Callable[..., Any]
"""``evaluate(architectures, fidelity, resume=...)``, as a method that is a function gets it."""


class Predictor(_Configurable):
    """Guesses which architectures will train well. One instance serves one run.

    Write ``predict``, and ``fit`` unless it needs no labels. As in an ``Optimizer``, there are
    ``self.problem``, ``self.space``, ``self.rng`` and ``self.config``, and the class may declare
    ``Config``, ``needs``, ``bibtex``, ``tuned_on``, ``tuning_evaluations`` and ``revision``.

    Args:
        problem: The space and the random numbers of the run. A study supplies it.
        config: The settings. The default is ``Config()``.

    Examples:
        >>> class Nearest(nas.Predictor):
        ...     def fit(self, architectures, losses):
        ...         self.known, self.losses = np.array(architectures), losses
        ...
        ...     def predict(self, architectures):
        ...         distances = (np.array(architectures)[:, None] != self.known).sum(axis=2)
        ...         return self.losses[distances.argmin(axis=1)]
    """

    relative: ClassVar[bool] = False
    """Whether predictions can be compared only within one call, as ranks can."""

    _evaluate: Evaluate | None = None

    def fit(self, architectures: Sequence[Architecture], losses: Floats) -> None:
        """Learn from labels, and forget those of any earlier call.

        Args:
            architectures: At least two. In a bootstrap sample, some come twice.
            losses: Finite, and lower is better. A failed training comes as the worst seen.
        """

    @abstractmethod
    def predict(self, architectures: Sequence[Architecture]) -> Floats:
        """Return a number for each architecture, on any scale. Lower is better.

        Args:
            architectures: Architectures of the space.
        """

    def spread(self, architectures: Sequence[Architecture]) -> Floats:
        """Return each prediction's standard deviation. A method that needs it can bootstrap.

        Args:
            architectures: Architectures of the space.
        """
        raise NotImplementedError

    def evaluate(
        self, architectures: Sequence[Architecture], fidelity: int, *, resume: bool = False
    ) -> list[Observation]:
        """Train architectures for some epochs, which is charged. Needs ``fidelities``.

        Args:
            architectures: What to train.
            fidelity: One of ``problem.fidelities``.
            resume: Continue the trainings of the previous call, and pay only the difference.

        Returns:
            An observation for each architecture.
        """
        if self._evaluate is None:
            raise InputError(
                f"predictor {type(self).__name__} cannot train here; "
                "one that calls evaluate() declares needs = ('fidelities',)"
            )
        return list(self._evaluate(list(architectures), fidelity, resume=resume))


class CheckedPredictor(Predictor):
    """Holds a predictor to its contract, from both sides. See ``PredictorSpec.build``.

    A failed training is fitted as the worst seen. A prediction of NaN counts as the worst.
    """

    def __init__(self, inner: Predictor) -> None:
        super().__init__(inner.problem, inner.config)
        self.inner = inner

    def fit(self, architectures: Sequence[Architecture], losses: Floats) -> None:
        given = np.array(losses, dtype=np.float64)
        finite = np.isfinite(given)
        given[~finite] = given[finite].max() if finite.any() else 0.0
        self.inner.fit(list(architectures), given)

    def predict(self, architectures: Sequence[Architecture]) -> Floats:
        found = self._numbers("predict", architectures)
        return np.where(np.isnan(found), np.inf, found)

    def spread(self, architectures: Sequence[Architecture]) -> Floats:
        found = self._numbers("spread", architectures)
        if not (np.isfinite(found) & (found >= 0)).all():
            raise ValueError(f"{type(self.inner).__name__}.spread() must be finite and at least 0")
        return found

    def _numbers(self, name: str, architectures: Sequence[Architecture]) -> Floats:
        if not len(architectures):
            return np.zeros(0)
        answer = getattr(self.inner, name)(list(architectures))
        found = np.array(answer, dtype=np.float64)
        if found.shape not in ((len(architectures),), (len(architectures), 1)):
            what = f"an array of shape {found.shape}" if found.ndim else quoted(answer)
            raise ValueError(
                f"{type(self.inner).__name__}.{name}() returned {what} for "
                f"{len(architectures)} architectures; return one number for each"
            )
        return found.ravel()


class Bootstrapped(Predictor):
    """Gives a predictor a spread: how far copies disagree that were fitted to resampled labels."""

    COPIES = 5

    def __init__(self, whole: Predictor, copies: Sequence[Predictor]) -> None:
        super().__init__(whole.problem, whole.config)
        self._whole, self._copies = whole, copies

    def fit(self, architectures: Sequence[Architecture], losses: Floats) -> None:
        self._whole.fit(architectures, losses)
        for copy in self._copies:
            rows = self.rng.integers(len(losses), size=len(losses))
            copy.fit([architectures[row] for row in rows.tolist()], np.asarray(losses)[rows])

    def predict(self, architectures: Sequence[Architecture]) -> Floats:
        return self._whole.predict(architectures)

    def spread(self, architectures: Sequence[Architecture]) -> Floats:
        votes = np.ma.masked_invalid([copy.predict(architectures) for copy in self._copies])
        return np.asarray(votes.std(axis=0).filled(0.0))


class FunctionScore(Predictor):
    """Has the trainer call ``function(network, batch)`` on each untrained network, once."""

    function: ClassVar[Callable[..., Any]]

    needs = ("trainer",)

    def setup(self) -> None:
        self._scores: dict[Architecture, float] = {}

    def predict(self, architectures: Sequence[Architecture]) -> Floats:
        trainer: Any = self.problem.trainer
        for architecture in architectures:
            if architecture not in self._scores:
                self._scores[architecture] = trainer.proxy(type(self).function, architecture)
        return -np.array([self._scores[architecture] for architecture in architectures])


def predictor_of(function: Callable[..., Any]) -> type[Predictor]:
    """Return a zero-cost score as a predictor class."""
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        raise InputError(
            f"{quoted(function.__name__)} is not a predictor; a function is a zero-cost score, "
            "and takes (network, batch)"
        ) from None
    members = declarations_of(function)
    declared = members.get("needs", ())
    members["needs"] = ("trainer", *((declared,) if isinstance(declared, str) else declared))
    return type(function.__name__, (FunctionScore,), members | {"function": staticmethod(function)})
