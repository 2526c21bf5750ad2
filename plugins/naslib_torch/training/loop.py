"""A seeded training that can stop after any epoch, and go on as if it never had."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from naslib_torch.data.splits import Examples, SearchData
from naslib_torch.networks.family import Network
from naslib_torch.quiet import at_work
from naslib_torch.seeding import seeded
from naslib_torch.training.descent import Descent, OwnOptimizer, learning_rate
from naslib_torch.training.feed import Feed


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A training after ``epoch`` epochs. ``weights`` is the network's ``state_dict``."""

    epoch: int
    weights: dict[str, Tensor]
    rest: dict[str, Any]


class Training:
    """Trains a network by the feed's pipeline.

    Each epoch has its own random stream, so a checkpoint needs no generator's state.
    """

    def __init__(
        self,
        network: Network,
        feed: Feed,
        data: SearchData,
        seed: int,
        own: OwnOptimizer | None = None,
    ) -> None:
        self.network = network.to(feed.device)
        self.feed = feed
        self.data = data
        self.seed = seed
        self.epoch = 0
        self.descent = Descent(network.parameters(), feed.pipeline, own)

    def run_epoch(self) -> float:
        """Train for one more epoch and return its mean loss, which is NaN if it diverged."""
        pipeline, steps = self.feed.pipeline, self.feed.steps(self.data.train)
        self.network.train()
        if pipeline.drop_path:
            self.network.set_drop_path(pipeline.drop_path * self.epoch / pipeline.epochs)
        losses = []
        with seeded(self.seed, self.epoch, device=self.feed.device):
            for step, batch in enumerate(self.feed.batches(self.data.train)):
                progress = self.epoch + min(step, steps - 1) / steps
                with at_work():
                    loss = self.feed.loss(self.network, batch)
                    self._descend(loss, learning_rate(pipeline, progress) * batch.pace)
                losses.append(loss.detach())
        self.epoch += 1
        mean = float(torch.stack(losses).mean())
        return mean if math.isfinite(mean) else math.nan

    def _descend(self, loss: Tensor, rate: float) -> None:
        self.descent.step(loss, rate)

    def model(self) -> Network:
        """Return the network that the training has produced so far."""
        return self.network

    def evaluate(self, examples: Examples) -> float:
        """Return the model's metric on these examples."""
        return self.feed.evaluate(self.model(), examples)

    def checkpoint(self) -> Checkpoint:
        """Return a copy, on the CPU, of all that the next epoch depends on."""
        return Checkpoint(self.epoch, copied(self.network.state_dict()), copied(self._rest()))

    def _rest(self) -> dict[str, Any]:
        # A search keeps every trial's checkpoint, and a finished training takes no further step.
        finished = self.epoch >= self.feed.pipeline.epochs
        return {} if finished else {"descent": self.descent.weight_optimizer.state_dict()}

    def restore(self, checkpoint: Checkpoint) -> None:
        """Go to a checkpoint, which stays as it is."""
        self.epoch = checkpoint.epoch
        self.network.load_state_dict(checkpoint.weights)
        if "descent" in checkpoint.rest:
            self.descent.weight_optimizer.load_state_dict(copied(checkpoint.rest["descent"]))


def copied(state: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of a nested state, on the CPU."""

    def one(value: Any) -> Any:
        if isinstance(value, Tensor):
            return value.detach().to("cpu", copy=True)
        return copied(value) if isinstance(value, dict) else copy.deepcopy(value)

    return {key: one(value) for key, value in state.items()}
