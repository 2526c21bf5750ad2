"""Examples, and their division into what a search may see and what it may not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from naslib_core import fingerprint_of
from naslib_core.errors import InputError
from naslib_torch.devices import sent

Layout = Literal["channels-first", "channels-last", "no-channels"]

_MOST_RESIDENT = 2**28
"""A split of at most so many bytes is kept on the device."""


def channels_first(batch: Tensor, layout: Layout) -> Tensor:
    """Return a view of a batch in which the channels follow the examples."""
    if layout == "no-channels":
        return batch.unsqueeze(1)
    return batch.movedim(-1, 1) if layout == "channels-last" else batch


def precision(mean: Sequence[float], deviation: Sequence[float]) -> torch.dtype:
    """Return single precision, unless it would blur values with these statistics."""
    pairs = zip(mean, deviation, strict=True)
    fits = all(abs(centre) < 1e4 * spread and 1e-30 < spread < 1e30 for centre, spread in pairs)
    return torch.float32 if fits else torch.float64


@lru_cache(maxsize=64)
def _constant(values: tuple[float, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return statistics as a tensor, which is copied to a device only once."""
    return torch.tensor(values, dtype=dtype, device=device)


def _like(batch: Tensor, statistics: Sequence[Sequence[float]]) -> list[Tensor]:
    return [_constant(tuple(values), batch.dtype, batch.device) for values in statistics]


@dataclass(frozen=True)
class Task:
    """What a network must map to what.

    The arguments after ``classes`` are set by the library when it reads data, and are not public.

    Args:
        kind: ``"classification"``, ``"regression"`` or ``"language"``.
        shape: One example's: (channels, height, width), (channels, length), (features,), or ()
            for a token.
        outputs: The number of classes, targets or words.
        mean: A network gets ``(x - mean) / deviation`` by channel. Bytes are first divided by 255.
        deviation: See ``mean``.
        words: What each token stands for.
        classes: The label that each output stands for, where the data came with labels.
        target_mean: A regression's network learns ``(y - target_mean) / target_deviation``.
        target_deviation: See ``target_mean``.
        standard_targets: Whether the stored targets, and so the errors, are on that scale already.
        layout: Where the channels were in the examples as given, and are for a saved model.
        byte_inputs: Whether the examples were bytes. A saved model then divides any integers by
            255, and otherwise none. With ``None`` it divides just bytes.
        columns: How the columns of a data frame become features, where the data came as one.

    Examples:
        >>> cifar10 = nt.Task("classification", (3, 32, 32), 10)
        >>> cifar10.outputs
        10
    """

    kind: Literal["classification", "regression", "language"]
    shape: tuple[int, ...]
    outputs: int
    _: KW_ONLY
    mean: tuple[float, ...] = ()
    deviation: tuple[float, ...] = ()
    words: tuple[str, ...] = field(default=(), repr=False)
    classes: tuple[Any, ...] = field(default=(), repr=False)
    target_mean: tuple[float, ...] = ()
    target_deviation: tuple[float, ...] = ()
    standard_targets: bool = False
    layout: Layout = "channels-first"
    byte_inputs: bool | None = None
    columns: tuple[tuple[Any, ...], ...] = field(default=(), repr=False)

    @property
    def dims(self) -> int:
        """The number of spatial axes."""
        return max(len(self.shape) - 1, 0)

    def require_spatial(self) -> None:
        """Refuse a task that a convolutional network cannot take."""
        if self.dims not in (1, 2):
            raise InputError(
                f"a convolutional network cannot take examples of shape {self.shape}; "
                "give them as (channels, length) or (channels, height, width)"
            )

    def blank(self, count: int) -> Tensor:
        """Return a batch of zeros that a network accepts."""
        if self.kind == "language":
            return torch.zeros(1, count, dtype=torch.long)
        return torch.zeros(count, *self.shape)

    def normalised(self, inputs: Tensor) -> Tensor:
        """Return a batch of stored examples as a network takes them."""
        if inputs.dtype == torch.uint8:
            inputs = inputs / 255
        if not self.mean:
            return inputs
        mean, deviation = _like(inputs, (self.mean, self.deviation))
        by_channel = (-1, *[1] * self.dims)
        return ((inputs - mean.view(by_channel)) / deviation.view(by_channel)).float()

    @property
    def _target_scale(self) -> tuple[tuple[float, ...], ...]:
        """The mean and deviation that lie between stored targets and a network's outputs."""
        idle = self.standard_targets or not self.target_mean
        return () if idle else (self.target_mean, self.target_deviation)

    def standardised(self, targets: Tensor) -> Tensor:
        """Return a batch of stored targets as a network learns them.

        Args:
            targets: The batch. Only a regression's targets are changed.
        """
        if not self._target_scale:
            return targets
        mean, deviation = _like(targets, self._target_scale)
        return ((targets - mean) / deviation).float()

    def in_own_unit(self, outputs: Tensor) -> Tensor:
        """Return a network's outputs on the CPU, in the stored targets' unit.

        Args:
            outputs: A batch of outputs.
        """
        if not self._target_scale:
            return outputs
        outputs = outputs.double().reshape(len(outputs), -1)
        mean, deviation = _like(outputs, self._target_scale)
        return outputs * deviation + mean

    def squared_error(self, outputs: Tensor, targets: Tensor) -> float:
        """Return the mean squared error of a network's outputs, in the stored targets' unit.

        Args:
            outputs: A batch of outputs.
            targets: The stored targets of the same examples.
        """
        outputs = self.in_own_unit(outputs)
        return float(torch.nn.functional.mse_loss(outputs, targets.to(outputs.dtype)))


@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs and their targets. In a text, the inputs are tokens and each target is the next."""

    inputs: Tensor
    targets: Tensor

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: slice | Tensor) -> Examples:
        """Return a copy of these rows. A view would keep the other rows within reach."""
        return Examples(self.inputs[rows].clone(), self.targets[rows].clone())

    def read(self, batches: Sequence[Tensor], device: torch.device) -> Iterator[tuple[Any, Any]]:
        """Yield the inputs and targets of each batch of rows.

        They are on the device, unless they have double precision, which not every device has.
        """
        inputs, targets = columns = self.inputs, self.targets
        if device.type == "cpu" or torch.float64 in (inputs.dtype, targets.dtype):
            yield from ((inputs[rows], targets[rows]) for rows in batches)
        elif inputs.nbytes + targets.nbytes > _MOST_RESIDENT:
            yield from (sent((inputs[rows], targets[rows]), device) for rows in batches)
        else:
            resident = vars(self).setdefault("_resident", {})
            if device not in resident:
                resident[device] = sent(columns, device)
            inputs, targets = resident[device]
            for rows in sent(torch.cat(list(batches)), device).split([*map(len, batches)]):
                yield inputs[rows], targets[rows]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_resident"}

    def __add__(self, other: Examples) -> Examples:
        inputs = torch.cat([self.inputs, other.inputs])
        return Examples(inputs, torch.cat([self.targets, other.targets]))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.inputs.numpy(), self.targets.numpy())


@dataclass(frozen=True, eq=False)
class SearchData:
    """Training and validation examples. Nothing leads from here to a test example.

    ``maybe_sorted`` says that the first examples of a split need not be typical of it.
    """

    task: Task
    train: Examples
    valid: Examples
    maybe_sorted: bool = False

    def limited(self, train: int | None, valid: int | None) -> SearchData:
        """Return at most so many examples of each split."""
        return replace(self, train=self.some(self.train, train), valid=self.some(self.valid, valid))

    def some(self, examples: Examples, count: int | None) -> Examples:
        """Return at most ``count`` examples: the first or, if they may be sorted, a fixed sample.

        The sample has each class in its share, and contains every smaller sample.
        """
        if count is None or count >= len(examples):
            return examples
        if not self.maybe_sorted:
            return examples.take(slice(count))
        rows = np.random.default_rng(0).permutation(len(examples))
        if self.task.kind == "classification" and self.task.outputs:
            labels = examples.targets.numpy()[rows]
            by_class, sizes = labels.argsort(kind="stable"), np.bincount(labels)
            place_in_class = by_class.argsort() - (sizes.cumsum() - sizes)[labels]
            rows = rows[(place_in_class / sizes[labels]).argsort(kind="stable")]
        return examples.take(torch.from_numpy(rows[:count]))


@dataclass(frozen=True, eq=False)
class DataSet:
    """A data set with its fixed splits. ``notes`` are caveats for a benchmark's card.

    ``for_trainer`` replaces ``search`` for methods that train networks themselves, where the
    validation examples may be among those that gave a table its test results.
    """

    name: str
    search: SearchData
    test: Examples
    notes: tuple[str, ...] = ()
    for_trainer: SearchData | None = None

    @property
    def task(self) -> Task:
        """What a network must map to what."""
        return self.search.task

    @property
    def fingerprint(self) -> str:
        task, splits = self.search.task, (self.search.train, self.search.valid, self.test)
        described = [task.kind, task.outputs, task.mean, task.deviation, *task._target_scale]
        return fingerprint_of(described, [split.fingerprint for split in splits])
