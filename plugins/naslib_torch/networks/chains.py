"""Skeletons for spaces whose graph is the whole network: NAS-Bench-Macro and NATS's size space."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from torch import nn

from naslib_core.space import Graph
from naslib_spaces.nasbench201 import NasBench201
from naslib_spaces.nats_size import CELL
from naslib_torch.data.splits import Task
from naslib_torch.networks.cell import Backbone, Cell, CellFactory, GraphCell, Slot
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.layers import Stem, Style, classifier
from naslib_torch.networks.ops import InvertedResidual, OpLibrary, Site, conv_norm, conv_norm_act
from naslib_torch.networks.stacked import Chain, ResidualReduction
from naslib_torch.pipeline import Pipeline

_OFFICIAL_STEM = 32

MOBILE_OPS: OpLibrary = {
    "identity": lambda site: nn.Identity() if site.keeps_shape else conv_norm(site),
    "MB3_K3": partial(InvertedResidual, expansion=3, kernel=3),
    "MB6_K5": partial(InvertedResidual, expansion=6, kernel=5),
}


@dataclass(frozen=True, kw_only=True)
class MobileChain(Family):
    """NAS-Bench-Macro's network. ``width`` is the stem's, and scales every other width."""

    ignores = ("depth", "drop_path", "shake_shake", "auxiliary")

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        task.require_spatial()
        width, last = pipeline.width, 40 * pipeline.width
        stem = Stem(task.shape[0], width, style)
        body = cells(Slot(inputs=(width,), channels=width, style=style))
        widen = conv_norm_act(Site(body.channels, last, 1, style))
        head = classifier(last, task.outputs, pipeline.dropout)
        return Chain([stem, style.act(), body, widen, head])

    def cell_graph(self, graph: Graph, slot: Slot) -> Graph:
        scaled = graph.copy()
        for layer in scaled.nodes.values():
            if "width" in layer:
                layer["width"] = layer["width"] * slot.channels // _OFFICIAL_STEM
        return scaled

    def cell(self, graph: Graph, slot: Slot) -> Cell:
        return Backbone(self.cell_graph(graph, slot), slot, {**self.ops, **MOBILE_OPS})


@dataclass(frozen=True, kw_only=True)
class SizedChain(Family):
    """The network of NATS-Bench's size space: one fixed cell, at the widths that are chosen."""

    ignores = ("depth", "width", "auxiliary")

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        task.require_spatial()
        body = cells(Slot(inputs=task.shape[:1], channels=pipeline.width, style=style))
        head = classifier(body.channels, task.outputs, pipeline.dropout)
        return Chain([body, style.norm(body.channels), style.act(), head])

    def cell(self, graph: Graph, slot: Slot) -> Cell:
        fixed, style = NasBench201().graph(CELL), slot.style

        def cell(site: Site) -> nn.Module:
            inner = Slot(inputs=(site.channels_in,), channels=site.channels_out, style=style)
            return GraphCell(fixed, inner, self.ops)

        ops: OpLibrary = {
            "stem": lambda site: Stem(site.channels_in, site.channels_out, style),
            "reduction": lambda site: ResidualReduction(site.channels_in, site.channels_out, style),
            "cell": cell,
        }
        return Backbone(graph, slot, ops)
