"""NAS-Bench-101's skeleton, and its rules for the widths within a cell."""

from __future__ import annotations

import math
from dataclasses import dataclass

import networkx as nx
from torch import Tensor, nn

from naslib_core.errors import InputError
from naslib_core.space import Graph, Op
from naslib_spaces.nasbench101 import vertex_widths
from naslib_torch.data.splits import Task
from naslib_torch.networks.cell import Cell, CellFactory, GraphCell, Slot
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.layers import Stem, Style, classifier
from naslib_torch.networks.ops import Site
from naslib_torch.networks.stacked import chain
from naslib_torch.pipeline import Pipeline

_PROJECT, _TRUNCATE = Op("conv1x1-bn-relu"), Op("truncate")

_TRUNCATED_DEVIATION = 0.87962566103423978
"""The standard deviation of a standard normal variable that is cut off at 2."""


class _Truncate(nn.Module):
    def __init__(self, site: Site) -> None:
        super().__init__()
        self.channels = site.channels_out

    def forward(self, x: Tensor) -> Tensor:
        return x[:, : self.channels]


@dataclass(frozen=True, kw_only=True)
class WiredCells(Family):
    """Three stacks of ``depth`` cells with ops on their vertices, and max pooling between them."""

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        task.require_spatial()
        width = pipeline.width
        layers: list[nn.Module] = [Stem(task.shape[0], width, style), style.act()]
        for stack in range(3):
            if stack:
                layers.append(nn.MaxPool2d(style.pair(2), ceil_mode=True))
            tap = (len(layers) - 1, width)
            for _ in range(pipeline.depth):
                cell = cells(Slot(inputs=(width,), channels=pipeline.width * 2**stack, style=style))
                layers.append(cell)
                width = cell.channels
        layers.append(classifier(width, task.outputs, pipeline.dropout))
        network = chain(layers, tap, task, pipeline, style)
        _initialise(network)
        return network

    def cell(self, graph: Graph, slot: Slot) -> Cell:
        return GraphCell(_spelled_out(graph, slot), slot, {**self.ops, "truncate": _Truncate})


def _spelled_out(graph: Graph, slot: Slot) -> Graph:
    """Return a pruned cell with the projections, truncations and widths that it leaves unsaid."""
    nodes = sorted(graph)
    edges = sorted((nodes.index(x), nodes.index(y)) for x, y in graph.edges)
    last = len(nodes) - 1
    widths = [slot.inputs[0], *vertex_widths(edges, slot.channels), slot.channels]
    if not min(widths):
        raise InputError(f"width={slot.channels} cannot be shared out among 5 vertices; raise it")
    full: Graph = nx.DiGraph(inputs=(0,), outputs=("output",))
    for vertex in range(1, last):
        full.add_node(vertex, op=graph.nodes[nodes[vertex]]["op"], width=widths[vertex])
    full.add_node(last, combine="concat")
    full.add_edge(last, "output")
    for x, y in edges:
        if not x:
            full.add_edge(x, "output" if y == last else y, op=_PROJECT, width=widths[y])
        elif y < last and widths[x] > widths[y]:
            full.add_edge(x, y, op=_TRUNCATE, width=widths[y])
        else:
            full.add_edge(x, y)
    return full


def _initialise(network: nn.Module) -> None:
    """Draw the weights as TensorFlow does: variance scaling, and Glorot for the classifier."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            deviation = math.prod(module.weight.shape[1:]) ** -0.5 / _TRUNCATED_DEVIATION
            nn.init.trunc_normal_(module.weight, 0, deviation, -2 * deviation, 2 * deviation)
        elif isinstance(module, nn.Linear):
            nn.init.xavier_uniform_(module.weight)
            nn.init.zeros_(module.bias)
