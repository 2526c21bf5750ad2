"""DARTS's convolutional skeleton: each cell reads the two before it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import networkx as nx
from torch import Tensor, nn

from naslib_core.space import Graph
from naslib_torch.data.splits import Task
from naslib_torch.networks.cell import CellFactory, Slot
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.layers import Stem, Style, classifier
from naslib_torch.networks.ops import FactorizedReduce, Site, act_conv_norm
from naslib_torch.networks.stacked import auxiliary_tower
from naslib_torch.pipeline import Pipeline


class _Stage(nn.Module):
    """A cell, with what brings its two inputs to its width and to one resolution."""

    def __init__(self, cells: CellFactory, slot: Slot, older: int, newer: int, behind: bool):
        super().__init__()
        site = Site(older, slot.channels, 1, slot.style)
        self.older = FactorizedReduce(site) if behind else act_conv_norm(site)
        self.newer = act_conv_norm(replace(site, channels_in=newer))
        self.cell = cells(slot)

    def forward(self, older: Tensor, newer: Tensor) -> Tensor:
        out: Tensor = self.cell(self.older(older), self.newer(newer))
        return out


class _DartsNetwork(Network):
    def __init__(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> None:
        super().__init__()
        width = pipeline.width
        older = newer = 3 * width
        self.stem = Stem(task.shape[0], newer, replace(style, affine=True))
        self.stages = nn.ModuleList()
        self.tap, tapped, behind = 2 * pipeline.depth // 3, 0, False
        for position in range(pipeline.depth):
            reducing = position in (pipeline.depth // 3, self.tap)
            width *= 1 + reducing
            slot = Slot(inputs=(width, width), channels=width, style=style)
            slot = replace(slot, stride=2, kind="reduce") if reducing else slot
            stage = _Stage(cells, slot, older, newer, behind)
            self.stages.append(stage)
            older, newer, behind = newer, stage.cell.channels, reducing
            tapped = newer if position == self.tap else tapped
        self.head = classifier(newer, task.outputs, pipeline.dropout)
        self.auxiliary = (
            auxiliary_tower(tapped, task.outputs, style) if pipeline.auxiliary else None
        )

    def forward(self, inputs: Tensor) -> Tensor:
        return self._run(inputs, None)[0]

    def with_auxiliary(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        return self._run(inputs, self.auxiliary)

    def _run(self, inputs: Tensor, tower: nn.Module | None) -> tuple[Tensor, Tensor | None]:
        older = newer = self.stem(inputs)
        side = None
        for position, stage in enumerate(self.stages):
            older, newer = newer, stage(older, newer)
            if tower is not None and position == self.tap:
                side = tower(newer)
        return self.head(newer), side


@dataclass(frozen=True, kw_only=True)
class DartsCells(Family):
    """``depth`` cells with two inputs each. Those at one and two thirds halve the resolution.

    A node's ``cell`` attribute, ``normal`` or ``reduce``, says which kind of cell it belongs to.
    A graph without that attribute serves as both.

    Args:
        ops: The ops by name, each a function from a ``Site`` to a module. The default is the
            built-in ones.
    """

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        task.require_spatial()
        return _DartsNetwork(cells, task, pipeline, style)

    def cell_graph(self, graph: Graph, slot: Slot) -> Graph:
        part: Graph = nx.DiGraph(graph)
        kinds = graph.nodes(data="cell", default=slot.kind)
        part.remove_nodes_from([node for node, kind in kinds if kind != slot.kind])
        for ends in ("inputs", "outputs"):
            part.graph[ends] = tuple(node for node in graph.graph[ends] if node in part)
        return part
