"""The optimizer that a search's session runs: the user's method, with the trials that are not its.

Those are the configurations in ``start_from``, and the trials of an earlier instance of the method.
They pass through the session like any other, so the ledger charges them and draws their seeds.
"""

from __future__ import annotations

import dataclasses
import weakref
from collections import deque
from collections.abc import Callable

import numpy as np

from naslib_core.optimizer import Config as Settings
from naslib_core.optimizer import InnerSearch, Observation, Optimizer, Step, Trial
from naslib_core.registry.method import Method
from naslib_core.space import Architecture
from naslib_core.store.search_events import SearchPlan


class SearchOptimizer(Optimizer):
    """Asks for ``forced`` first, then for what is ``given``, and then asks the method.

    Each of the method's trials is passed on as a copy, which resumes only what can be resumed.
    """

    class Config(Settings):
        method: Method

    config: Config

    has_checkpoint: Callable[[Trial], bool]
    """Says whether a finished trial can be continued. Set by whoever knows the folders."""

    def setup(self) -> None:
        self.forced: Trial | None = None
        self.given: deque[Architecture] = deque()
        self.own: dict[Trial, Trial] = {}
        """The method's trials that are under way, by their copies."""
        self.latest: Trial | None = None
        """The latest copy, until it starts. The session holds back one that is too expensive."""
        self._copies: weakref.WeakKeyDictionary[Trial, Trial] = weakref.WeakKeyDictionary()
        self._inner: InnerSearch | None = None
        self._unseen: list[tuple[Architecture, Observation]] = []
        self._paused: dict[Architecture, Trial] = {}

    def begin(self, rng: np.random.Generator | None = None) -> None:
        """Start the method, and give it the results so far."""
        if rng is not None:
            self.problem = dataclasses.replace(self.problem, rng=rng)
        self._inner = self.config.method.start(self.problem)
        for architecture, observation in self._unseen:
            self._observe(self._inner, architecture, observation)

    def replan(self, plan: SearchPlan) -> None:
        """Change the problem in place, since the method holds on to it."""
        vars(self.problem).update(budget=plan.budget, workers=plan.workers)

    def ask(self) -> Trial | Step | None:
        if self.forced is not None or self._inner is None:
            forced, self.forced = self.forced, None
            return forced
        if self.given:
            return Trial(self.given.popleft())
        own = self._inner.ask()
        if not isinstance(own, Trial):
            return own
        self.latest = self._copies[own] = copy = Trial(
            own.architecture,
            fidelity=own.fidelity,
            resume=self._copy_of(own.resume) or self._take_paused(own),
            parent=self._copy_of(own.parent) if isinstance(own.parent, Trial) else own.parent,
            phase=own.phase,
        )
        self.own[copy] = own
        self.check_latest()
        return copy

    def _copy_of(self, trial: Trial | None) -> Trial | None:
        return self._copies.get(trial, trial) if isinstance(trial, Trial) else trial

    def _take_paused(self, own: Trial) -> Trial | None:
        """Return a shorter training that the method knows only as a result, and so cannot name."""
        if own.parent is not None or not isinstance(own.architecture, tuple):
            return None
        paused = self._paused.get(own.architecture)
        if paused and (paused.fidelity or 0) < (own.fidelity or self.problem.fidelities[-1]):
            return self._paused.pop(own.architecture)
        return None

    def check_latest(self) -> None:
        """Make a trial that has not started begin anew, if what it would continue is gone."""
        if (trial := self.latest) is not None:
            if trial.resume is not None and not self.has_checkpoint(trial.resume):
                trial.resume = None
            if isinstance(trial.parent, Trial) and not self.has_checkpoint(trial.parent):
                trial.parent = None

    def tell(self, trial: Trial, observation: Observation) -> None:
        if trial in self.own and self._inner is not None:
            self._inner.tell(self.own.pop(trial), observation)
            return
        self._paused.pop(trial.architecture, None)
        if trial.fidelity is not None and not observation.failed:
            self._paused[trial.architecture] = trial
        if self._inner is None:
            self._unseen.append((trial.architecture, observation))
        else:
            self._observe(self._inner, trial.architecture, observation)

    @staticmethod
    def _observe(inner: InnerSearch, architecture: Architecture, observation: Observation) -> None:
        inner.optimizer._consider(architecture, observation.quality)
        inner.optimizer.observe(architecture, observation)

    def incumbent(self) -> Architecture | None:
        return None if self._inner is None else self._inner.incumbent()
