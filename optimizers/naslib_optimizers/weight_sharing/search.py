"""The one search loop of all weight-sharing methods."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np

import naslib_core as nas
from naslib_core.benchmark.trainer import SlicedSupernet, Subnet, SupernetSettings, Trainer
from naslib_core.errors import InputError
from naslib_core.typing import Floats
from naslib_optimizers.budget_guard import BudgetGuard
from naslib_optimizers.weight_sharing.derivatives import dominant_eigenvalue, hessian
from naslib_optimizers.weight_sharing.parts import Discretization, Regularizer, Sampler
from naslib_optimizers.weight_sharing.samplers import Softmax
from naslib_optimizers.weight_sharing.settings import Settings
from naslib_optimizers.weight_sharing.stopping import EarlyStopping

_PRODUCTS = 8
_MOST_DIVERGED = 10
_CAUTION = 2


class WeightSharing(nas.Optimizer):
    """Alternates one update of a sampler with one step on the shared weights.

    The search lasts as long as the budget allows, or for ``epochs`` if those end sooner. Every
    schedule follows the share of the search that is done, so it runs its course under any budget.

    A method is a subclass whose ``Config``, a subclass of ``Settings``, names its parts.

    Args:
        problem: The space, the budget and the trainer of the run. A study supplies it.
        config: The settings. The default is ``Config()``.
    """

    Config: type[Settings] = Settings  # type: ignore[misc]

    needs = ("supernet", "trainer")

    _parts: ClassVar[tuple[object, ...]] = ()

    def __init_subclass__(cls) -> None:
        if not (isinstance(cls.Config, type) and issubclass(cls.Config, Settings)):
            raise InputError(f"the Config of {cls.__name__} must be a subclass of Settings")
        # A study identifies a method by the code that its class names, and parts are such code.
        cls._parts = cls.Config._listed()

    @classmethod
    def needs_with(cls, config: Any) -> Collection[str]:
        partial = config.partial_channels > 1
        blends = partial or issubclass(config._part("sampler"), Softmax)
        return (*cls.needs, *["mixtures"] * blends, *["vectors"] * partial)

    def defaults(self) -> Mapping[str, Any]:
        """Return values for the settings that are ``None``. They may depend on the problem."""
        return {
            "architecture_rate": 3e-4 if "vectors" in self.trainer.offers else 3e-3,
            "architecture_momentum": 0.9 if self.config.sampler == "controller" else 0.5,
            "warm_up": 0.0,
            "prune_to": 0,
            "search_only_ops": True,
            "extra_norms": True,
        }

    def setup(self) -> None:
        self._answer: nas.Architecture | None = None
        self._requests = self._search()

    def ask(self) -> nas.Trial | nas.Step | None:
        return next(self._requests, None)

    def incumbent(self) -> nas.Architecture | None:
        return self._answer and self.settle(self._answer)

    def settle(self, path: nas.Architecture, space: nas.Space | None = None) -> nas.Architecture:
        """Give the choices that shared weights cannot judge their defaults, if the space allows."""
        if not self._settled:
            return path
        space = space or self.space
        settled = tuple(self._settled.get(*chosen) for chosen in enumerate(path))
        return space.canonical(settled) if space.is_valid(settled) else path

    def kept_for_trials(self) -> float:
        """Return the share of the budget that a discretisation must leave unspent."""
        return 0.0

    @property
    def trainer(self) -> Trainer:
        """The problem's trainer."""
        trainer = self.problem.trainer
        assert trainer is not None
        return trainer

    @property
    def used(self) -> float:
        """The share of the budget that is gone."""
        return self.guard.used

    def validate(self, subnets: Sequence[Subnet], until: float = 1.0) -> Floats | None:
        """Try paths or mixtures with the shared weights, all on the same validation data.

        Args:
            subnets: What to try.
            until: The share of the budget that may be gone afterwards. Where that does not pay
                for all validation data, fewer batches are read, but at least one.

        Returns:
            A loss for each, of which lower is better, or ``None`` if the budget cannot pay.
        """
        before = self.used
        if before + _CAUTION * self._step_cost >= 1:
            return None
        first = self.supernet.validate(subnets[0], batches=1)
        batch = (self.used - before) * len(subnets)
        room = (1 - self.used) / _CAUTION
        if batch > room:
            return None
        affordable = min(until - self.used, room) / batch if batch else math.inf
        batches = int(np.clip(affordable, 1, self.supernet.batches("valid")))
        values = [first] if batches == 1 else []
        for subnet in subnets[len(values) :]:
            if self.used + _CAUTION * batch * batches / len(subnets) >= 1:
                return None
            values.append(self.supernet.validate(subnet, batches=batches))
        return np.array([self.as_loss(value) for value in values])

    def train(self, epochs: int, until: float = 1.0) -> None:
        """Go on training the weights and the sampler, from within a discretisation.

        Args:
            epochs: For how long at most.
            until: The share of the budget that may be gone afterwards.
        """
        for _ in range(epochs * self.supernet.batches("train")):
            if self.used + self._step_cost >= min(until, 1 - self._step_cost):
                break
            self._step(learning=True)

    def as_loss(self, value: float) -> float:
        """Turn what ``supernet.validate`` returns into a loss. A failure's is infinite."""
        if not math.isfinite(value):
            return math.inf
        return -value if self.trainer.metric.maximize else value

    def _prepare(self) -> None:
        unset = {k: v for k, v in self.defaults().items() if getattr(self.config, k) is None}
        config = self.config = self.config.model_copy(update=unset)
        wanted = {name: getattr(config, name) for name in SupernetSettings.__dataclass_fields__}
        self.supernet = self.trainer.supernet(SupernetSettings(**wanted))
        sliced = "single-paths" in self.trainer.offers
        self._settled = cast(SlicedSupernet, self.supernet).settled() if sliced else {}
        self.guard = BudgetGuard(self.problem)
        self.progress, self.steps = 0.0, 0
        self._diverged, self._step_cost, self._pruned = 0, 0.0, False
        self._stopping = EarlyStopping(config.growth)
        self.sampler: Sampler = config._part("sampler")(self)
        self.regularizer: Regularizer = config._part("regularizer")(self)
        self.discretization: Discretization = config._part("discretization")(self)
        if not config.search_only_ops and isinstance(self.sampler, Softmax):
            for decision in self.supernet.relaxation.decisions:
                self.sampler.remove(decision.entries[len(decision.choice.values) :])

    def _search(self) -> Iterator[nas.Trial | nas.Step | None]:
        self._prepare()
        going = True
        while going:
            before = self.steps
            going = self._epoch(1 - self.discretization.reserve() - self.kept_for_trials())
            if self.steps == before:
                break
            self._answer = self.discretization.provisional()
            if going and self.config.early_stopping and (earlier := self._stop()):
                self._answer, going = earlier, False
            yield nas.Step(weights=self.sampler.weights())
        for answer in self.discretization.final():
            self._answer = answer
            yield nas.Step(phase="validation")

    def _epoch(self, share: float) -> bool:
        """Train for an epoch, or what is left of the search. Say whether the search goes on."""
        config, guard = self.config, self.guard
        steps = self.supernet.batches("train")
        planned = steps * (config.epochs or math.inf)
        for _ in range(steps):
            if self.steps and not guard.affords(share):
                return False
            stage = self.progress = max(self.progress, guard.used / share, self.steps / planned)
            if config.prune_to and isinstance(self.sampler, Softmax):
                if self.progress >= 0.5 and not self._pruned:
                    self.sampler.prune(config.prune_to)
                    self._pruned = True
                stage = 2 * self.progress - self._pruned  # each half begins with a warm-up
            self._step(learning=stage >= config.warm_up)
        return guard.affords(share) and self.steps < planned

    def _step(self, *, learning: bool) -> None:
        supernet, before = self.supernet, self.used
        batch = supernet.batch("train")
        if learning:
            self.sampler.learn(batch, self.progress)
        loss = self._train(batch)
        self.steps += 1
        self._step_cost = max(self._step_cost, self.used - before)
        self._diverged = 0 if math.isfinite(loss) else self._diverged + 1
        if self._diverged >= min(_MOST_DIVERGED, supernet.batches("train")):
            raise FloatingPointError(
                f"the supernet diverged in step {self.steps}; lower learning_rate"
            )

    def _train(self, batch: object) -> float:
        return self.supernet.train(batch, self.sampler.subnet(self.progress), self.progress)

    def _stop(self) -> nas.Architecture | None:
        """Measure the Hessian if that is due, and return the answer if the search is to stop."""
        sampler = self.sampler
        assert isinstance(sampler, Softmax)
        if not self._stopping.is_due(self.progress, self.steps // self.supernet.batches("train")):
            return None
        times = hessian(self.supernet, self.supernet.batch("valid"), sampler.logits)
        start = self.rng.standard_normal(len(sampler.logits))
        eigenvalue = dominant_eigenvalue(times, start, _PRODUCTS, self.guard.affords)
        if math.isnan(eigenvalue):
            return None
        return self._stopping.verdict(self.progress, eigenvalue, sampler.strongest())
