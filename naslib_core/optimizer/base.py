"""The base class of every search method."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar

from naslib_core.benchmark import Problem
from naslib_core.optimizer import config as settings
from naslib_core.optimizer.messages import NO_RESULT, Observation, Step, Trial
from naslib_core.space import Architecture

NEEDS = {
    "choices": "a space made of choices",
    "fidelities": "a ladder of at least two fidelities",
    "curves": "learning curves: trainings that are validated at several epochs",
    "trainer": "a runnable training pipeline",
    "supernet": "a trainer whose space fits into one network",
    "mixtures": "a supernet that can blend options, which takes a graph of op and edge choices",
    "vectors": "a trainer whose examples are vectors of numbers, not tokens",
    "parameters": "parameter counts that are known without training",
    "objectives": "a second objective, set with objectives=",
    "morphisms": "a live benchmark whose networks can inherit weights",
    "sources": "results on other benchmarks, set with sources=",
}
"""What an optimizer may declare in ``needs``, beside ``zero-cost:NAME`` for each score it reads."""


# Not derived from ABC, since one more base would change the stored hash of every method's source.
class _Configurable(metaclass=ABCMeta):
    """What optimizers and predictors declare alike, and what both are given for a run."""

    Config: ClassVar[type[settings.Config]] = settings.Config

    needs: ClassVar[Collection[str]] = ()
    """See ``NEEDS``. A study that cannot meet one is refused before anything runs."""

    bibtex: ClassVar[str] = ""
    """Its paper, for the report's references."""

    tuned_on: ClassVar[Collection[str]] = ()
    """The benchmarks on which its defaults were chosen. A report on one of them says so."""

    tuning_evaluations: ClassVar[int] = 0
    """How many evaluations went into choosing its defaults. Reports state them."""

    revision: ClassVar[int | None] = None
    """The version of its published behaviour, which subclasses do not inherit.

    Raise it whenever the same settings and seed would give other results. A study then refuses to
    mix the old runs with the new.
    """

    config: Any

    def __init__(self, problem: Problem, config: settings.Config | None = None) -> None:
        self.problem = problem
        self.space = problem.space
        self.rng = problem.rng
        self.config = self.Config() if config is None else config

    @classmethod
    def needs_with(cls, config: Any) -> Collection[str]:
        """Return ``needs``. Override where the needs depend on the settings.

        Args:
            config: The settings, an instance of the class's ``Config``.
        """
        return cls.needs

    @classmethod
    def replays_with(cls, config: Any) -> bool:
        """Say whether the same seed gives the same results. Override where it cannot.

        Args:
            config: The settings, an instance of the class's ``Config``.
        """
        return True

    @classmethod
    def notes_with(cls, config: Any) -> Collection[str]:
        """Return sentences that a report must say of it with these settings.

        Args:
            config: The settings, an instance of the class's ``Config``.
        """
        return ()

    def setup(self) -> None:  # noqa: B027 - optional, so not abstract
        """Prepare a run."""


class Optimizer(_Configurable):
    """A search method. One instance serves one run.

    Write ``ask``, and perhaps ``setup``, ``tell`` and ``incumbent``. Draw every random number
    from ``self.rng``. Settings go into a nested ``Config`` class and arrive as ``self.config``.

    Args:
        problem: The space, the budget and the random numbers of the run. A study supplies it.
        config: The settings. The default is ``Config()``.

    Examples:
        >>> class Climb(nas.Optimizer):
        ...     def ask(self):
        ...         if (best := self.incumbent()) is None:
        ...             return nas.Trial(self.space.sample(self.rng))
        ...         return nas.Trial(self.space.mutate(best, self.rng))
        >>> results = nas.compare(
        ...     Climb, "minibench/mnist1d", seeds=3, budget=nas.Budget(evaluations=20),
        ...     progress=False,
        ... )
        >>> results.summary()["method"].tolist()
        ['Climb', 'random-sampling', 'random-search']
    """

    _leader: Architecture | None = None
    _leading_quality = NO_RESULT

    @abstractmethod
    def ask(self) -> Trial | Step | None:
        """Say what to do next.

        Returns:
            A ``Trial`` to train, or a ``Step`` of the method's own work that it has just done.
            ``None`` waits for the pending trials, and ends the run if there are none.
        """

    def tell(self, trial: Trial, observation: Observation) -> None:
        """Take in the result of a trial that ``ask`` returned, in order of completion.

        Args:
            trial: The very object that ``ask`` returned.
            observation: Its result. Its ``loss`` is always to be minimised.
        """

    def observe(self, architecture: Architecture, observation: Observation) -> None:
        """Take in a result that ``ask`` did not ask for, such as a known good configuration's.

        Without it, a method cannot start from given results, nor go on with a search that it no
        longer replays.

        Args:
            architecture: The architecture that was trained.
            observation: Its result.
        """
        raise NotImplementedError

    def incumbent(self) -> Architecture | None:
        """Return the answer so far, by default the best result at the highest fidelity seen."""
        return self._leader

    def teardown(self) -> None:
        """Clean up at the end of the run, even a failed one. The answer is settled by then."""

    def _consider(self, architecture: Architecture, quality: tuple[int, float]) -> bool:
        """Make a result the default incumbent if it is the best so far, and say whether it is."""
        if quality > self._leading_quality:
            self._leader, self._leading_quality = architecture, quality
            return True
        return False


class InnerSearch:
    """An inner optimizer at work, for a method that wraps another. See ``Method.start``."""

    def __init__(self, optimizer: Optimizer, problem: Problem) -> None:
        self.optimizer = optimizer
        optimizer.setup()
        problem._usage.teardowns.append(optimizer.teardown)

    def ask(self) -> Trial | Step | None:
        """Return the inner method's next request."""
        return self.optimizer.ask()

    def tell(self, trial: Trial, observation: Observation) -> None:
        """Hand on a result, keeping the default incumbent as the harness does."""
        canonical = self.optimizer.space.canonical(trial.architecture)
        self.optimizer._consider(canonical, observation.quality)
        self.optimizer.tell(trial, observation)

    def incumbent(self) -> Architecture | None:
        """Return the inner method's answer so far."""
        return self.optimizer.incumbent()
