"""DARTS's recurrent network: one layer whose states are gated updates of earlier states."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from naslib_core.space import Graph
from naslib_torch.data.splits import Task
from naslib_torch.networks.cell import Backbone, Cell, CellFactory, Slot
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.language import (
    NOT_RECURRENT,
    LanguageModel,
    for_language,
    locked_dropout,
)
from naslib_torch.networks.layers import Style
from naslib_torch.networks.ops import Site
from naslib_torch.pipeline import LanguagePipeline, Pipeline

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "sigmoid": nn.Sigmoid,
    "identity": nn.Identity,
}

_SPREAD = 0.04


class HiddenMask(nn.Module):
    """Dropout with one mask for all states and steps of a sequence."""

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability
        self.kept: Tensor | None = None

    def draw(self, state: Tensor) -> None:
        """Start a sequence."""
        active = self.training and self.probability
        ones = torch.ones_like(state)
        self.kept = nn.functional.dropout(ones, self.probability) if active else None

    def forward(self, state: Tensor) -> Tensor:
        return state if self.kept is None else state * self.kept


@dataclass(frozen=True, kw_only=True)
class RecurrentSlot(Slot):
    """The cell maps state 0 to the new hidden state, and masks what it multiplies by weights."""

    mask: HiddenMask


def gate_weights(inputs: int, width: int) -> nn.Linear:
    """Return the map from a state to a gate and a candidate, side by side."""
    weights = nn.Linear(inputs, 2 * width, bias=False)
    nn.init.uniform_(weights.weight, -_SPREAD, _SPREAD)
    return weights


def gated(state: Tensor, both: Tensor, activation: Callable[[Tensor], Tensor]) -> Tensor:
    """Move a state towards the activated candidate, as far as the gate says."""
    gate, candidate = both.chunk(2, dim=-1)
    return torch.lerp(state, activation(candidate), gate.sigmoid())


class _Update(nn.Module):
    def __init__(self, activation: Callable[[], nn.Module], mask: HiddenMask, site: Site) -> None:
        super().__init__()
        self.weights = gate_weights(site.channels_in, site.channels_out)
        self.activation = activation()
        self.mask = mask

    def forward(self, state: Tensor) -> Tensor:
        return gated(state, self.weights(self.mask(state)), self.activation)


class _Layer(nn.Module):
    def __init__(self, cells: CellFactory, pipeline: LanguagePipeline, style: Style) -> None:
        super().__init__()
        width = pipeline.width
        self.input_dropout = pipeline.input_dropout
        self.mask = HiddenMask(pipeline.hidden_dropout)
        self.from_input = gate_weights(width, width)
        self.from_hidden = gate_weights(width, width)
        self.cell = cells(
            RecurrentSlot(inputs=(width,), channels=width, style=style, mask=self.mask)
        )

    def forward(self, sequence: Tensor, hidden: Tensor | None) -> tuple[Tensor, Tensor]:
        state = torch.zeros_like(sequence[0]) if hidden is None else hidden
        self.mask.draw(state)
        outputs = []
        for entering in self.from_input(
            locked_dropout(sequence, self.input_dropout, self.training)
        ):
            both = entering + self.from_hidden(self.mask(state))
            state = self.cell(gated(state, both, torch.tanh))
            outputs.append(state)
        return torch.stack(outputs), state


@dataclass(frozen=True, kw_only=True)
class DartsRecurrent(Family):
    """One recurrent layer, with embedding and hidden state of size ``width``."""

    ignores = (*NOT_RECURRENT, "depth", "embedding", "layer_dropout", "weight_dropout")
    recurrent = True
    spatial = False

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        settings = for_language(pipeline)
        layers = [_Layer(cells, settings, style)]
        return LanguageModel(layers, task.outputs, settings.width, _SPREAD, settings)

    def cell(self, graph: Graph, slot: Slot) -> Cell:
        assert isinstance(slot, RecurrentSlot)
        ops = {name: partial(_Update, kind, slot.mask) for name, kind in ACTIVATIONS.items()}
        return Backbone(graph, slot, ops)
