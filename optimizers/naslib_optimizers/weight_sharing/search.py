"""The one search loop of all weight-sharing methods."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import naslib_core as nas
from naslib_optimizers.budget_guard import BudgetGuard
from naslib_optimizers.weight_sharing.derivatives import dominant_eigenvalue, hessian
from naslib_optimizers.weight_sharing.policies import Policy, Reinforced, Relaxed, Uniform
from naslib_optimizers.weight_sharing.settings import Settings
from naslib_optimizers.weight_sharing.stopping import EarlyStopping

_CHALLENGERS = 3
_PRODUCTS = 8
_MOST_DIVERGED = 10


class WeightSharing(nas.Optimizer):
    """Alternates one update of a policy with one step on the shared weights.

    The search lasts as long as the budget allows, or for ``epochs`` if those end sooner. Every
    schedule follows the share of the search that is done, so it runs its course under any budget.
    """

    Config: type[Settings] = Settings  # type: ignore[misc]
    config: Settings

    needs = ("supernet", "trainer")

    def setup(self) -> None:
        self._answer: nas.Architecture | None = None
        self._steps = self._search()

    def ask(self) -> nas.Step | None:
        return next(self._steps, None)

    def incumbent(self) -> nas.Architecture | None:
        return self._answer

    def _search(self) -> Iterator[nas.Step]:
        trainer, config = self.problem.trainer, self.config
        assert trainer is not None
        self.supernet = trainer.supernet(config.supernet())
        self._sign = -1 if trainer.metric.maximize else 1
        kinds: dict[str, type[Policy]] = {"uniform": Uniform, "controller": Reinforced}
        kind = kinds.get(config.sampler, Relaxed)
        self.policy = kind(self.supernet, self.space, trainer.metric, config, self.rng)
        self._guard = BudgetGuard(self.problem)
        self._stopping = EarlyStopping(config.growth)
        selects = config.discretization == "validation"
        self._share = 1 - config.selection * selects
        self._progress, self._trained, self._diverged = 0.0, 0, 0
        going = True
        while going:
            before = self._trained
            going = self._epoch()
            if self._trained == before:
                break
            if selects:
                self._challenge()
            else:
                assert isinstance(self.policy, Relaxed)
                self._answer = self.policy.strongest()
                if going and config.early_stopping and (earlier := self._stop(self.policy)):
                    self._answer, going = earlier, False
            yield nas.Step(weights=self.policy.weights())
        if selects and self._select():
            yield nas.Step(phase="validation")

    def _epoch(self) -> bool:
        """Train for an epoch, or what is left of the search. Say whether the search goes on."""
        supernet, guard = self.supernet, self._guard
        steps = supernet.batches("train")
        planned = steps * (self.config.epochs or math.inf)
        for _ in range(steps):
            if self._trained and not guard.affords(self._share):
                return False
            self._progress = max(self._progress, guard.used / self._share, self._trained / planned)
            batch = supernet.batch("train")
            self.policy.learn(batch, self._progress)
            loss = supernet.train(batch, self.policy.subnet(self._progress), self._progress)
            self._trained += 1
            self._diverged = 0 if math.isfinite(loss) else self._diverged + 1
            if self._diverged >= min(_MOST_DIVERGED, steps):
                raise FloatingPointError(
                    f"the supernet diverged in step {self._trained}; lower learning_rate"
                )
        return guard.affords(self._share) and self._trained < planned

    def _stop(self, policy: Relaxed) -> nas.Architecture | None:
        """Measure the Hessian if that is due, and return the answer if the search is to stop."""
        epochs = self._trained // self.supernet.batches("train")
        if not self._stopping.is_due(self._progress, epochs):
            return None
        times = hessian(self.supernet, self.supernet.batch("valid"), policy.logits)
        start = self.rng.standard_normal(len(policy.logits))
        eigenvalue = dominant_eigenvalue(times, start, _PRODUCTS, self._guard.affords)
        if math.isnan(eigenvalue):
            return None
        return self._stopping.verdict(self._progress, eigenvalue, policy.strongest())

    def _ranked(
        self,
        architectures: Iterable[nas.Architecture],
        may_go_on: Callable[[], bool],
        batches: int | None,
        start: int = 0,
    ) -> list[nas.Architecture]:
        """Validate on the same data for as long as that is allowed, and return the best first."""
        losses: dict[nas.Architecture, float] = {}
        for architecture in architectures:
            if architecture not in losses:
                if not may_go_on():
                    break
                value = self.supernet.validate(architecture, batches=batches, start=start)
                losses[architecture] = self._sign * value if math.isfinite(value) else math.inf
        return sorted(losses, key=losses.__getitem__)

    def _contestants(self, count: int) -> Iterator[nas.Architecture]:
        if self._answer is not None:
            yield self._answer
        for _ in range(count):
            yield self.policy.candidate()

    def _challenge(self) -> None:
        """Name a provisional answer, on one batch. What that costs shows what selecting will."""
        config, guard = self.config, self._guard
        before = guard.used
        ranked = self._ranked(self._contestants(_CHALLENGERS), guard.affords, 1, self._trained)
        self._answer = ranked[0] if ranked else self._answer or self.policy.candidate()
        if ranked:
            every = self.supernet.batches("valid")
            batches = config.candidates * min(config.screening_batches, every)
            cost = (batches + config.finalists * every) * (guard.used - before) / len(ranked)
            self._share = 1 - min(config.selection, 2 * cost)

    def _select(self) -> bool:
        """Screen samples on a few batches, and try the best on all. Say whether it did any."""
        config, guard = self.config, self._guard
        every = self.supernet.batches("valid")
        screening, before = min(config.screening_batches, every), guard.used
        finalists = config.finalists * (screening < every)
        first = config.candidates * screening / (config.candidates * screening + finalists * every)
        guard.expect(screening / 3)  # a training step is a pass forward and two backward
        may_screen = partial(guard.affords, before + first * (1 - before))
        ranked = self._ranked(self._contestants(config.candidates), may_screen, screening)
        if finalists and len(ranked) > 1:
            guard.expect(every / screening)
            ranked = self._ranked(ranked[:finalists], guard.affords, None) or ranked
        self._answer = ranked[0] if ranked else self._answer
        return bool(ranked)
