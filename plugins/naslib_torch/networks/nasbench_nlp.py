"""NAS-Bench-NLP's network: layers of a recurrent cell whose ops have several, ordered inputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import networkx as nx
import torch
from torch import Tensor, nn

from naslib_core.space import Graph
from naslib_torch.data.splits import Task
from naslib_torch.networks.cell import Cell, CellFactory, Slot
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.language import NOT_RECURRENT, LanguageModel, for_language
from naslib_torch.networks.layers import Style
from naslib_torch.pipeline import Pipeline

_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "blend": lambda z, a, b: torch.lerp(b, a, z),
    "elementwise_prod": torch.mul,
    "elementwise_sum": torch.add,
    "activation_tanh": torch.tanh,
    "activation_sigm": torch.sigmoid,
    "activation_leaky_relu": nn.functional.leaky_relu,
}


@dataclass(frozen=True, kw_only=True)
class _LayerSlot(Slot):
    weight_dropout: float


class _Linear(nn.Module):
    """A matrix for each input, and one bias. Input 0 of the cell is the only one not recurrent."""

    def __init__(self, sources: list[int], slot: _LayerSlot) -> None:
        super().__init__()
        sizes = [slot.channels if source else slot.inputs[0] for source in sources]
        self.rates = [slot.weight_dropout if source else 0.0 for source in sources]
        self.weights = nn.ParameterList(
            [torch.empty(slot.channels, n).uniform_(-(n**-0.5), n**-0.5) for n in sizes]
        )
        bound = sizes[0] ** -0.5
        self.bias = nn.Parameter(torch.empty(slot.channels).uniform_(-bound, bound))

    def for_sequence(self) -> Callable[..., Tensor]:
        """Return the map with one draw of weight dropout, which a whole sequence shares."""
        pairs = zip(self.weights, self.rates, strict=True)
        weight = torch.cat([nn.functional.dropout(w, p, self.training) for w, p in pairs], dim=1)
        return lambda *inputs: nn.functional.linear(torch.cat(inputs, dim=1), weight, self.bias)


class _Layer(Cell):
    def __init__(self, graph: Graph, slot: _LayerSlot) -> None:
        super().__init__()
        self.channels = slot.channels
        self.linears = nn.ModuleDict()
        self._steps: list[tuple[str, list[int]]] = []
        places = {node: place for place, node in enumerate(graph.graph["inputs"])}
        for node in nx.topological_sort(graph):
            if node in places:
                continue
            edges = sorted((edge["position"], places[x]) for x, edge in graph.pred[node].items())
            name, sources = graph.nodes[node]["op"].name, [source for _, source in edges]
            if name == "linear":
                name = str(node)
                self.linears[name] = _Linear(sources, slot)
            self._steps.append((name, sources))
            places[node] = len(places)
        self._outputs = [places[node] for node in graph.graph["outputs"]]

    def forward(self, sequence: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        if memory is None:
            memory = sequence.new_zeros(len(self._outputs), sequence.shape[1], self.channels)
        linears = {n: m.for_sequence() for n, m in self.linears.items() if isinstance(m, _Linear)}
        functions, states, outputs = _FUNCTIONS | linears, list(memory), []
        for x in sequence:
            values = [x, *states]
            for name, sources in self._steps:
                values.append(functions[name](*[values[source] for source in sources]))
            states = [values[place] for place in self._outputs]
            outputs.append(states[0])
        return torch.stack(outputs), torch.stack(states)


@dataclass(frozen=True, kw_only=True)
class RecurrentLayers(Family):
    """``depth`` layers of size ``width``, but for the last, which has the embedding's size."""

    ignores = (*NOT_RECURRENT, "input_dropout", "hidden_dropout")
    recurrent = True
    spatial = False

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        settings = for_language(pipeline)
        ends, rate = settings.embedding or settings.width, settings.weight_dropout
        sizes = [ends, *[settings.width] * (settings.depth - 1), ends]
        layers = [
            cells(_LayerSlot(inputs=(sizes[i],), channels=size, style=style, weight_dropout=rate))
            for i, size in enumerate(sizes[1:])
        ]
        return LanguageModel(layers, task.outputs, ends, 0.1, settings)

    def cell(self, graph: Graph, slot: Slot) -> Cell:
        assert isinstance(slot, _LayerSlot)
        return _Layer(graph, slot)
