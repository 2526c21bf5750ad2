"""The networks of the growing space."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from naslib_core.space import Graph
from naslib_torch.data.splits import Task
from naslib_torch.networks.cell import Backbone, Cell, CellFactory, Slot
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.layers import Style, classifier
from naslib_torch.networks.ops import Site
from naslib_torch.networks.stacked import Chain
from naslib_torch.pipeline import Pipeline


class _AsImage(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        image = inputs.unsqueeze(2) if inputs.dim() == 3 else inputs
        return image.to(memory_format=torch.channels_last)


def _downsample(site: Site) -> nn.Module:
    return nn.MaxPool2d(site.style.pair(site.attributes["factor"]), ceil_mode=True)


@dataclass(frozen=True, kw_only=True)
class GrownChain(Family):
    """The graph's layers, then a classifier. Deepening is exact only with ReLUs."""

    ignores = ("depth", "width", "activation", "drop_path", "shake_shake", "auxiliary")

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        body = cells(Slot(inputs=task.shape[:1], channels=pipeline.width, style=style))
        return Chain([_AsImage(), body, classifier(body.channels, task.outputs, pipeline.dropout)])

    def cell(self, graph: Graph, slot: Slot) -> Cell:
        return Backbone(graph, slot, {**self.ops, "downsample": _downsample})
