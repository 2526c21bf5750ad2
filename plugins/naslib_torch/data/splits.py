"""Examples, and their division into what a search may see and what it may not."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from naslib_core import fingerprint_of
from naslib_core.errors import InputError


@dataclass(frozen=True)
class Task:
    """What a network must map to what.

    ``shape`` is one example's: (channels, height, width), (channels, length), (features,), or ()
    for a token. ``outputs`` counts classes, targets or words. A network gets
    ``(x - mean) / deviation`` by channel, where bytes are first divided by 255. ``words`` says
    what each token stands for.
    """

    kind: Literal["classification", "regression", "language"]
    shape: tuple[int, ...]
    outputs: int
    _: KW_ONLY
    mean: tuple[float, ...] = ()
    deviation: tuple[float, ...] = ()
    words: tuple[str, ...] = field(default=(), repr=False)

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
        mean, deviation = inputs.new_tensor(self.mean), inputs.new_tensor(self.deviation)
        by_channel = (-1, *[1] * self.dims)
        return (inputs - mean.view(by_channel)) / deviation.view(by_channel)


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

    def first(self, count: int | None) -> Examples:
        """Return at most ``count`` examples."""
        return self if count is None or count >= len(self) else self.take(slice(count))

    def __add__(self, other: Examples) -> Examples:
        inputs = torch.cat([self.inputs, other.inputs])
        return Examples(inputs, torch.cat([self.targets, other.targets]))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.inputs.numpy(), self.targets.numpy())


@dataclass(frozen=True, eq=False)
class SearchData:
    """Training and validation examples. Nothing leads from here to a test example."""

    task: Task
    train: Examples
    valid: Examples

    def limited(self, train: int | None, valid: int | None) -> SearchData:
        """Return the first so many examples of each split."""
        return replace(self, train=self.train.first(train), valid=self.valid.first(valid))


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
    def fingerprint(self) -> str:
        task, splits = self.search.task, (self.search.train, self.search.valid, self.test)
        described = [task.kind, task.outputs, task.mean, task.deviation]
        return fingerprint_of(described, [split.fingerprint for split in splits])
