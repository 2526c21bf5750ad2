"""Training a language model: truncated backpropagation through a text, and averaged SGD."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from naslib_torch.data.splits import Examples, SearchData
from naslib_torch.networks.family import Network
from naslib_torch.networks.language import LanguageModel, for_language
from naslib_torch.training.feed import Batch, Feed
from naslib_torch.training.loop import Checkpoint, Training

_EVALUATED_STREAMS = 10


class TextFeed(Feed):
    """Cuts a text into ``batch_size`` streams, and reads them side by side."""

    def _streams(self, examples: Examples, count: int) -> tuple[Tensor, Tensor]:
        count = min(count, len(examples))
        both = torch.stack([examples.inputs, examples.targets])[:, : len(examples) // count * count]
        inputs, targets = both.view(2, count, -1).transpose(1, 2).contiguous().to(self.device)
        return inputs, targets

    def steps(self, examples: Examples) -> int:
        """Return about how many batches an epoch has; their lengths are random."""
        tokens = self.pipeline.batch_size * for_language(self.pipeline).sequence_length
        return math.ceil(len(examples) / tokens)

    def batches(self, examples: Examples) -> Iterator[Batch]:
        """Yield stretches of random length, so that a token is not always at the same place."""
        usual = for_language(self.pipeline).sequence_length
        inputs, targets = self._streams(examples, self.pipeline.batch_size)
        memory: list[Tensor] = []
        start = 0
        while start < len(inputs):
            centre = usual if float(torch.rand(())) < 0.95 else usual / 2
            length = max(5, int(centre + 5 * float(torch.randn(()))))
            rows = slice(start, start + length)
            yield Batch(inputs[rows], targets[rows], length / usual, memory)
            start += length

    def predicted(self, network: Network, batch: Batch) -> tuple[Any, Tensor]:
        """Add the activation penalties to the loss, and move the batch's memory on."""
        assert isinstance(network, LanguageModel)
        pipeline = for_language(self.pipeline)
        logits, hidden, dropped, memory = network.read(batch.inputs, batch.memory or ())
        if batch.memory is not None:
            batch.memory[:] = memory
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), batch.targets.flatten())
        if pipeline.activation_penalty:
            loss = loss + pipeline.activation_penalty * dropped.square().mean()
        if pipeline.slowness_penalty and len(hidden) > 1:
            loss = loss + pipeline.slowness_penalty * hidden.diff(dim=0).square().mean()
        return logits, loss

    def _measure(self, network: Network, examples: Examples) -> float:
        assert isinstance(network, LanguageModel)
        length = for_language(self.pipeline).sequence_length
        inputs, targets = self._streams(examples, _EVALUATED_STREAMS)
        total = torch.zeros((), dtype=torch.float64)
        memory: list[Tensor] = []
        for tokens, following in zip(inputs.split(length), targets.split(length), strict=True):
            logits, _, _, memory = network.read(tokens, memory)
            flat = logits.flatten(0, 1), following.flatten()
            total += nn.functional.cross_entropy(*flat, reduction="sum").cpu()
        return float((total / targets.numel()).exp())


class AveragedTraining(Training):
    """Non-monotonically triggered averaged SGD (Merity et al., 2018).

    It validates after each epoch. Once the result is worse than the best from before the last
    ``averaging_patience`` epochs, the model is the mean of the weights after all later steps.
    """

    def __init__(self, network: Network, feed: Feed, data: SearchData, seed: int) -> None:
        super().__init__(network, feed, data, seed)
        self._history: list[float] = []
        self._mean: Network | None = None
        self._averaged = 0

    def run_epoch(self) -> float:
        loss = super().run_epoch()
        if self._mean is None:
            value = self.evaluate(self.data.valid)
            patience = for_language(self.feed.pipeline).averaging_patience or 1
            if value > min(self._history[:-patience], default=math.inf):
                self._mean = copy.deepcopy(self.network)
            self._history.append(value)
        return loss

    def _descend(self, loss: Tensor, rate: float) -> None:
        super()._descend(loss, rate)
        if self._mean is not None:
            self._averaged += 1
            with torch.no_grad():
                for mean, now in zip(self._mean.parameters(), self.descent.weights, strict=True):
                    mean.lerp_(now, 1 / self._averaged)

    def model(self) -> Network:
        return self.network if self._mean is None else self._mean

    def _rest(self) -> dict[str, Any]:
        mean = None if self._mean is None else self._mean.state_dict()
        return super()._rest() | {"history": self._history, "mean": mean, "steps": self._averaged}

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        rest = checkpoint.rest
        self._history, self._averaged, self._mean = list(rest["history"]), rest["steps"], None
        if rest["mean"] is not None:
            self._mean = copy.deepcopy(self.network)
            self._mean.load_state_dict(rest["mean"])
