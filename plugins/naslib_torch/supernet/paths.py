"""What every supernet does: drawing batches, and training and validating its subnets."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from torch import Tensor

from naslib_core.benchmark.trainer import Subnet, SupernetSettings
from naslib_core.errors import InputError, quoted
from naslib_torch.networks.family import Network
from naslib_torch.pipeline import Pipeline
from naslib_torch.recipe import Recipe
from naslib_torch.seeding import seeded
from naslib_torch.trainer.account import Account
from naslib_torch.training.descent import Descent, learning_rate
from naslib_torch.training.feed import Batch

Split = Literal["train", "valid"]


class Drawn(NamedTuple):
    """A batch, with what makes a pass over it repeatable: a random stream and a text's memory."""

    batch: Batch
    number: int
    memory: tuple[Tensor, ...]


class Paths(ABC):
    """The core's ``Supernet`` protocol documents the methods.

    A subclass sets ``_descent``, and ``_order``, in which validation examples are read.
    """

    _descent: Descent
    _order: Tensor

    def __init__(
        self,
        recipe: Recipe,
        settings: SupernetSettings,
        account: Account,
        key: tuple[int, ...],
        pipeline: Pipeline,
    ) -> None:
        own = {"batch_size": settings.batch_size, "learning_rate": settings.learning_rate}
        changes = {name: value for name, value in own.items() if value is not None}
        floor = min(pipeline.min_learning_rate, settings.learning_rate or math.inf)
        self._pipeline = pipeline.replace(**changes, min_learning_rate=floor)
        self._first_rate = self._pipeline.learning_rate
        self._feed = recipe.feed(self._pipeline)
        self._splits = {"train": recipe.data.train, "valid": recipe.data.valid}
        self._account, self._key, self._device = account, key, recipe.device
        self._epochs: dict[str, Iterator[Batch]] = {"train": iter(()), "valid": iter(())}
        self._drawn = 0
        self._dropping = 0.0

    @abstractmethod
    def _selected(self, subnet: Subnet) -> Network:
        """Return the network that runs a subnet, until another is selected."""

    def _ready(self, subnet: Subnet, batches: int | None) -> Network:
        """Return the network that validates a subnet on so many batches."""
        return self._selected(subnet)

    def _backward(self, loss: Tensor) -> None:
        """Add the gradient of the selected subnet's loss to those of the shared weights."""
        loss.backward()

    def batches(self, split: Split) -> int:
        return self._feed.steps(self._splits[split])

    def batch(self, split: Split) -> Drawn:
        self._drawn += 1
        with self._account.working(), seeded(*self._key, self._drawn, device=self._device):
            batch = next(self._epochs[split], None)
            if batch is None:
                self._epochs[split] = self._feed.batches(self._splits[split])
                batch = next(self._epochs[split])
        return Drawn(batch, self._drawn, tuple(batch.memory or ()))

    def _pass(self, drawn: object, network: Network) -> tuple[Any, Tensor]:
        """Return the outputs on a batch, and their loss."""
        assert isinstance(drawn, Drawn), "a batch comes from Supernet.batch"
        if drawn.batch.memory is not None:
            drawn.batch.memory[:] = drawn.memory
        with seeded(*self._key, drawn.number, 0, device=self._device), self._account.passes:
            return self._feed.predicted(network, drawn.batch)

    def _rate(self, drawn: object, progress: float) -> float:
        assert isinstance(drawn, Drawn), "a batch comes from Supernet.batch"
        done = min(max(progress, 0.0), 1 - 1e-9) * self._pipeline.epochs
        return learning_rate(self._pipeline, done) * drawn.batch.pace

    def train(self, batch: object, subnet: Subnet, progress: float) -> float:
        return self.train_together(batch, [subnet], progress)

    def train_together(
        self, batch: object, paths: Sequence[Subnet], progress: float, *, distil: bool = False
    ) -> float:
        assert isinstance(batch, Drawn), "a batch comes from Supernet.batch"
        epochs, values, teacher = self._pipeline.epochs, list[float](), None
        self._dropping = self._pipeline.drop_path * math.floor(min(progress, 1) * epochs) / epochs
        with self._account.working():
            self._descent.clear()
            for path in paths:
                outputs, loss = self._pass(batch, self._selected(path))
                if teacher is not None:
                    loss = self._feed.imitation(outputs, teacher, batch.batch.targets)
                values.append(float(loss.detach()))
                if math.isfinite(values[-1]):  # one path that overflows must not ruin the others
                    self._backward(loss / len(paths) if len(paths) > 1 else loss)
                    teacher = outputs if distil and len(values) == 1 else teacher
            if any(map(math.isfinite, values)):
                self._descent.apply(self._rate(batch, progress))
        return values[0]

    def fine_tune(self, factor: float) -> None:
        if not 0 < factor < math.inf:
            raise InputError(f"factor={quoted(factor)} must be a number above 0")
        constant = {"annealing": "constant", "min_learning_rate": 0}
        self._pipeline = self._pipeline.replace(learning_rate=factor * self._first_rate, **constant)
        self._descent = self._descent.restarted(self._pipeline)

    def validate(
        self, architecture: Subnet, *, batches: int | None = None, start: int = 0
    ) -> float:
        rows, every = self._order, self.batches("valid")
        with self._account.working():
            if batches is not None and batches < every:
                size = math.ceil(len(rows) / every)
                rows = rows.roll(-start * size)[: max(batches * size, 2)]
            network = self._ready(architecture, batches)
            with self._account.passes:
                return self._feed.evaluate(network, self._splits["valid"].take(rows))
