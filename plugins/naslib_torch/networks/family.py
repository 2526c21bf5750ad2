"""What turns the graphs of one kind of space into whole networks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

from torch import Tensor, nn

from naslib_core.space import Graph
from naslib_torch.data.splits import Task
from naslib_torch.networks.cell import Cell, CellFactory, GraphCell, Slot
from naslib_torch.networks.layers import Style
from naslib_torch.networks.ops import OPS, OpLibrary
from naslib_torch.pipeline import Pipeline


class Network(nn.Module):
    """A built network. One with an auxiliary tower keeps it in ``auxiliary``."""

    def with_auxiliary(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the outputs, and those of the auxiliary tower if there is one."""
        return self(inputs), None

    def set_drop_path(self, probability: float) -> None:
        """Set the chance that a path of any cell is dropped while training."""
        for module in self.modules():
            if isinstance(module, Cell):
                module.drop_probability = probability


@dataclass(frozen=True, kw_only=True)
class Family(ABC):
    """An op library and a macro skeleton.

    ``skeleton`` takes any cell factory, so a supernet is the same skeleton with another cell.
    """

    ops: OpLibrary = field(default_factory=lambda: dict(OPS), repr=False)

    ignores: ClassVar[tuple[str, ...]] = ()
    """The pipeline's settings that these networks have no place for. Changing one is refused."""

    recurrent: ClassVar[bool] = False
    """Whether its networks are language models."""

    spatial: ClassVar[bool] = True
    """Whether its networks are convolutional."""

    plain_op: ClassVar[str] = "conv_3"
    """The one op of each cell, where a space has only settings."""

    op_settings: ClassVar[tuple[str, ...]] = ("op",)
    """The names under which such a space may choose that op."""

    @abstractmethod
    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        """Return the network around the cells that the factory makes."""

    def cell_graph(self, graph: Graph, slot: Slot) -> Graph:
        """Return the part of an architecture's graph that fills a slot."""
        return graph

    def cell(self, graph: Graph, slot: Slot) -> Cell:
        """Return an architecture's cell for a slot."""
        return GraphCell(self.cell_graph(graph, slot), slot, self.ops)

    def style(self, task: Task, pipeline: Pipeline) -> Style:
        """Return the style of a stand-alone network."""
        return Style.of(pipeline, task.dims)

    def network(self, graph: Graph, task: Task, pipeline: Pipeline) -> Network:
        """Return an architecture's network, initialised from torch's default generator."""
        style = self.style(task, pipeline)
        return self.skeleton(lambda slot: self.cell(graph, slot), task, pipeline, style)

    def pipeline_for(self, graph: Graph, pipeline: Pipeline) -> Pipeline:
        """Return the pipeline with what the architecture itself decides, a learning rate say."""
        return pipeline
