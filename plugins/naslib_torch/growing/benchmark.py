"""The live benchmark in which a network can start from its parent's weights."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from naslib_core import Card, Outcome, Query
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Morphism
from naslib_spaces.growing import Growing, decode
from naslib_torch.data.mnist1d import mnist1d
from naslib_torch.data.splits import DataSet, Examples
from naslib_torch.growing.inherit import inherit
from naslib_torch.live import LiveBenchmark
from naslib_torch.presets import PRESETS
from naslib_torch.recipe import Recipe
from naslib_torch.seeding import seeded
from naslib_torch.training.feed import Batch, Feed
from naslib_torch.training.loop import Checkpoint, Training

_SAMPLE = 256


class GrowingBenchmark(LiveBenchmark):
    """A live benchmark of the growing space. A child has the same schedule as any trial."""

    inherits = True
    space: Growing

    def train(self, query: Query) -> Outcome:
        outcome = super().train(query)
        if outcome.state is not None:
            outcome.state.rest["architecture"] = query.architecture
        return outcome

    def _training(self, query: Query, checkpoint: Checkpoint | None) -> Training:
        if checkpoint is not None or query.parent is None or query.draw is None:
            return super()._training(query, checkpoint)
        step = self._step(query.parent.rest["architecture"], query.architecture)
        return _Heir(self.recipe(query.schedule), query.parent, step, query.draw)

    def _step(self, parent: Architecture, child: Architecture) -> Morphism:
        stay = Morphism("none", parent, True, tuple(range(len(decode(parent)))))
        for morphism in (stay, *self.space.morphisms(parent)):
            if morphism.child == child:
                return morphism
        raise InputError(
            f"{self.space.format(child)} cannot inherit from {self.space.format(parent)}; "
            "take a child from space.morphisms(parent)"
        )


class _Heir(Training):
    """Inherits as its first epoch begins, so that doing so is on the clock."""

    def __init__(self, recipe: Recipe, parent: Checkpoint, step: Morphism, seed: int) -> None:
        network = recipe.blueprint.network(step.child, seed=seed)
        super().__init__(network, recipe.feed(), recipe.data, seed)
        self._legacy: tuple[Recipe, Checkpoint, Morphism] | None = (recipe, parent, step)

    def run_epoch(self) -> float:
        if self._legacy is None:
            return super().run_epoch()
        (recipe, checkpoint, step), self._legacy, feed = self._legacy, None, self.feed
        architecture = checkpoint.rest["architecture"]
        parent = recipe.blueprint.network(architecture).to(feed.device).eval()
        parent.load_state_dict(checkpoint.weights)
        with seeded(self.seed):
            rows = torch.randperm(len(self.data.train))[:_SAMPLE]
        sample = feed.task.normalised(self.data.train.inputs[rows].to(feed.device))
        inherit(self.network, parent, architecture, step, sample)
        if not step.exact:
            self.feed = Taught(feed.task, feed.pipeline, feed.device, parent)
        loss = super().run_epoch()
        self.feed = feed
        return loss


@dataclass(frozen=True)
class Taught(Feed):
    """Distillation: each target is half the truth and half the teacher's prediction."""

    teacher: nn.Module

    def batches(self, examples: Examples) -> Iterator[Batch]:
        for batch in super().batches(examples):
            with torch.no_grad():
                predicted, true = self.teacher(batch.inputs), batch.targets
            if self.task.kind == "classification":
                predicted = predicted.softmax(dim=1)
                true = true if true.dim() > 1 else nn.functional.one_hot(true, self.task.outputs)
            yield batch._replace(targets=(predicted + true) / 2)


def growing_benchmark(
    data: DataSet | None = None, *, name: str | None = None, device: str = "cpu", **settings: Any
) -> GrowingBenchmark:
    """Return a live benchmark of the growing space, whose networks can inherit weights.

    Args:
        data: What ``from_tensors`` returned. The default is MNIST-1D.
        name: The name in reports.
        device: Where to train, as torch names it.
        **settings: Changes to the pipelines, such as ``epochs=5``.
    """
    data = mnist1d() if data is None else data
    if not isinstance(data, DataSet):
        raise InputError(f"{quoted(data)} is no data set; make one with from_tensors")
    preset = PRESETS["growing"].replace(settings)
    card = Card(
        summary=f"Chains of convolutions of any size, trained on {data.name}",
        notes=(
            "An evaluation is one schedule, however large the network and whether or not it is "
            "distilled; train seconds count both.",
        ),
    )
    return GrowingBenchmark(
        name or f"growing/{data.name}",
        Growing(),
        preset.family,
        data,
        preset.search,
        final=preset.final,
        device=device,
        card=card,
    )
