"""The loss and the metric of a user's module: the usual ones, or the user's own."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from naslib_core import Metric
from naslib_core.errors import InputError, quoted
from naslib_torch.calling import tensors
from naslib_torch.data.splits import Examples, Task
from naslib_torch.devices import CPU, sent
from naslib_torch.networks.family import Network
from naslib_torch.training.feed import METRICS, Batch, Feed

Judge = Callable[[Any, Any], Any]

_IGNORED = -100
"""The class that torch's cross-entropy skips, which marks padding."""


@dataclass(frozen=True)
class Criteria:
    """The user's own loss and metric, as far as there are any."""

    loss: Judge | None = None
    metric: Judge | None = None
    maximize: bool = False

    def described(self, task: Task) -> Metric:
        """Return what a validation's value means."""
        if self.metric is None:
            return METRICS[task.kind] if self.loss is None else Metric("loss", maximize=False)
        name = getattr(self.metric, "__name__", type(self.metric).__name__)
        return Metric("metric" if name == "<lambda>" else name, maximize=self.maximize)


@dataclass(frozen=True)
class ModuleFeed(Feed):
    """A feed for outputs and targets of any form."""

    criteria: Criteria

    def predicted(self, network: Network, batch: Batch) -> tuple[Any, Tensor]:
        outputs = network(batch.inputs)
        return outputs, self.error(outputs, batch.targets)

    def imitation(self, outputs: Any, teacher: Any, targets: Any) -> Tensor:
        if self.criteria.loss is None and self.task.kind == "classification":
            (outputs, labels), (teacher, _) = (self._paired(x, targets) for x in (outputs, teacher))
            real = labels != _IGNORED if labels.dim() == 1 else slice(None)
            return super().imitation(outputs[real], teacher[real], targets)
        # Nothing is known of what the user's own loss takes the outputs for.
        pairs = zip(tensors(outputs), tensors(teacher), strict=True)
        errors = [nn.functional.mse_loss(own, t.detach()) for own, t in pairs if own.requires_grad]
        return torch.stack(errors).sum()

    def error(self, outputs: Any, targets: Any) -> Tensor:
        """Return the loss of a batch's outputs."""
        if self.criteria.loss is None:
            regression = self.task.kind == "regression"
            error = nn.functional.mse_loss if regression else nn.functional.cross_entropy
            return error(*self._paired(outputs, targets))
        loss = self.criteria.loss(outputs, targets)
        if not (isinstance(loss, Tensor) and loss.numel() == 1):
            raise InputError(
                f"loss= returned {quoted(loss, 60)}; return a tensor of one number, the mean "
                "over the batch"
            )
        return loss.reshape(())

    def _paired(self, outputs: Any, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return outputs and targets as torch's losses take them. Nothing is broadcast."""
        if not isinstance(outputs, Tensor):
            raise InputError(
                f"the module returns a {type(outputs).__name__}; return one tensor, or pass loss="
            )
        shape, wanted = tuple(outputs.shape), tuple(targets.shape)
        if self.task.kind == "regression":
            if shape in (wanted, (*wanted, 1)) or (*shape, 1) == wanted:
                return outputs.reshape(wanted), targets.to(outputs.dtype)
        elif shape == wanted and targets.is_floating_point() and len(shape) == 2 and shape[1] > 1:
            return outputs, targets
        elif shape[:-1] == wanted and shape[-1] > 1:
            if len(shape) > 2 and (shape[0], *shape[2:]) == wanted:
                raise InputError(
                    f"in outputs of shape {shape}, the classes could be the second axis or the "
                    "last; pass loss= and metric="
                )
            return outputs.flatten(0, -2), targets.flatten().long()
        elif len(shape) > 2 and (shape[0], *shape[2:]) == wanted and shape[1] > 1:
            return outputs.movedim(1, -1).flatten(0, -2), targets.flatten().long()
        raise InputError(
            f"the module's outputs of shape {shape} do not fit the targets of a {self.task.kind}, "
            f"of shape {wanted}; return a number for each "
            f"{'target' if self.task.kind == 'regression' else 'class'}, or pass loss="
        )

    def _measure(self, network: Network, examples: Examples) -> float:
        criteria, kept, total, count = self.criteria, [], 0.0, 0
        for size, outputs, targets in self._predictions(network, examples):
            if any(tensor.isnan().any() for tensor in tensors(outputs)):
                return math.nan
            if criteria.metric is not None:
                kept.append((self.task.in_own_unit(outputs), targets))
                continue
            if criteria.loss is not None:
                learned = sent(self.task.standardised(targets), self.device)
                part = float(self.error(outputs, learned)) * size
            elif self.task.kind == "regression":
                part = self.task.squared_error(self._paired(outputs, targets)[0], targets) * size
            else:
                outputs, labels = self._paired(outputs, targets)
                labels = labels.argmax(dim=1) if labels.dim() > 1 else labels
                part = 100 * int((outputs.argmax(dim=1) == labels).sum())
                size = int((labels != _IGNORED).sum())
            total, count = total + part, count + size
        if criteria.metric is None:
            return total / count if count else math.nan
        return _number(criteria.metric(*_joined(kept)))

    def _predictions(self, network: Network, examples: Examples) -> Iterator[tuple[int, Any, Any]]:
        """Yield each batch's size, outputs and targets. Only the user's loss gets a device's."""
        own_loss = self.criteria.metric is None and self.criteria.loss is not None
        parts = math.ceil(len(examples) / self.pipeline.batch_size)
        batches = torch.arange(len(examples)).tensor_split(min(parts, len(examples) // 2))
        for rows, (inputs, targets) in zip(batches, examples.read(batches, CPU), strict=True):
            outputs = network(self.prepared(inputs))
            yield len(rows), outputs if own_loss else sent(outputs, CPU), targets


def _joined(batches: list[tuple[Any, Any]]) -> Any:
    try:
        return tree_map(lambda *parts: torch.cat(parts), *batches)
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"metric= gets a whole split at once, and its batches cannot be joined ({error}); "
            "pad all outputs and targets to one shape, or leave metric= out to rank by the loss"
        ) from None


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"metric= returned {quoted(value, 60)}; return one number") from None
