"""Batches, the loss on them and the metric, for classification and regression."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from naslib_core import Metric
from naslib_torch.data.splits import Examples, Task
from naslib_torch.devices import sent
from naslib_torch.networks.family import Network
from naslib_torch.pipeline import Pipeline
from naslib_torch.quiet import at_work
from naslib_torch.seeding import seeded
from naslib_torch.training import augment

METRICS = {
    "classification": Metric("accuracy", unit="%"),
    "regression": Metric("mean squared error", maximize=False),
    "language": Metric("perplexity", maximize=False),
}

_EVALUATED_AT_ONCE = 256


class Batch(NamedTuple):
    """One step's examples, on the device and ready for the network.

    ``pace`` scales the step's learning rate. ``memory`` is shared by the batches of one pass over
    a text, and holds the hidden states from one to the next.
    """

    inputs: Tensor
    targets: Tensor
    pace: float = 1.0
    memory: list[Tensor] | None = None


@dataclass(frozen=True)
class Feed:
    """A pipeline's view of examples. It draws from torch's default generator; see ``seeded``."""

    task: Task
    pipeline: Pipeline
    device: torch.device

    def steps(self, examples: Examples) -> int:
        """Return the number of batches in an epoch. Batch norm cannot take a last one of 1."""
        return math.ceil((len(examples) - 1) / self.pipeline.batch_size)

    def batches(self, examples: Examples) -> Iterator[Batch]:
        """Yield an epoch of shuffled, augmented batches."""
        order = torch.randperm(len(examples))
        rows = order.split(self.pipeline.batch_size)[: self.steps(examples)]
        for inputs, targets in examples.read(rows, self.device):
            yield self._augmented(inputs, self.task.standardised(targets))

    def prepared(self, inputs: Tensor) -> Tensor:
        """Return stored inputs as a network takes them, on the device and not augmented."""
        if isinstance(inputs, Tensor) and inputs.dtype == torch.float64:
            return sent(self.task.normalised(inputs), self.device)
        return self.task.normalised(sent(inputs, self.device))

    def _augmented(self, inputs: Tensor, targets: Tensor) -> Batch:
        pipeline = self.pipeline
        if pipeline.crop:
            inputs = augment.crop(inputs, pipeline.crop)
        if pipeline.flip:
            inputs = augment.flip(inputs)
        if pipeline.autoaugment:
            from naslib_torch.training.autoaugment import autoaugment

            inputs = autoaugment(inputs)
        inputs = self.task.normalised(inputs)
        if pipeline.cutout:
            inputs = augment.cutout(inputs, pipeline.cutout)
        if pipeline.mixup:
            if self.task.kind == "classification":
                targets = nn.functional.one_hot(targets, self.task.outputs).to(inputs.dtype)
            inputs, targets = augment.mixup(inputs, targets, pipeline.mixup)
        return Batch(sent(inputs, self.device), sent(targets, self.device))

    def loss(self, network: Network, batch: Batch) -> Tensor:
        """Return the training loss, with the auxiliary tower's but without weight penalties."""
        return self.predicted(network, batch)[1]

    def predicted(self, network: Network, batch: Batch) -> tuple[Any, Tensor]:
        """Return a batch's outputs, and the training loss."""
        regression = self.task.kind == "regression"
        error = nn.functional.mse_loss if regression else nn.functional.cross_entropy
        outputs, side = network.with_auxiliary(batch.inputs)
        loss = error(outputs, batch.targets)
        if side is not None:
            loss = loss + self.pipeline.auxiliary * error(side, batch.targets)
        return outputs, loss

    def imitation(self, outputs: Any, teacher: Any, targets: Any) -> Tensor:
        """Return the loss of outputs that are to equal a teacher's."""
        if self.task.kind == "regression":
            return nn.functional.mse_loss(outputs, teacher.detach())
        chances = teacher.detach().flatten(0, -2).softmax(dim=1)
        return nn.functional.cross_entropy(outputs.flatten(0, -2), chances)

    def evaluate(self, network: Network, examples: Examples) -> float:
        """Return the task's metric in evaluation mode, or NaN if the outputs are not finite."""
        training = network.training
        network.eval()
        try:
            with at_work(), seeded(0, device=self.device), torch.no_grad():
                value = self._measure(network, examples)
        finally:
            network.train(training)
        return value if math.isfinite(value) else math.nan

    def _measure(self, network: Network, examples: Examples) -> float:
        parts = examples.inputs.tensor_split(math.ceil(len(examples) / _EVALUATED_AT_ONCE))
        outputs = torch.cat([network(self.prepared(x)) for x in parts]).cpu()
        if not outputs.isfinite().all():
            return math.nan
        if self.task.kind == "regression":
            return self.task.squared_error(outputs, examples.targets)
        return 100 * int((outputs.argmax(dim=1) == examples.targets).sum()) / len(examples)
