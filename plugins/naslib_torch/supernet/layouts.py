"""A family's supernet: its own skeleton around mixed cells."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor, nn

from naslib_core.benchmark.trainer import SupernetSettings
from naslib_core.errors import InputError
from naslib_core.space import Graph, Op, Relaxation
from naslib_torch.networks.cell import Cell, Slot
from naslib_torch.networks.chains import MOBILE_OPS, MobileChain
from naslib_torch.networks.darts import DartsCells
from naslib_torch.networks.darts_rnn import (
    ACTIVATIONS,
    DartsRecurrent,
    HiddenMask,
    RecurrentSlot,
    gate_weights,
    gated,
)
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.nasbench101 import WiredCells
from naslib_torch.networks.ops import OpLibrary, Site
from naslib_torch.recipe import Blueprint
from naslib_torch.supernet.cell import MixedCell, Options, Switch, annotated

_WIRED_WIDTH = 16
"""NAS-Bench-1Shot1's supernet starts with this many channels, where its networks have 128."""


@dataclass(frozen=True)
class _Filler:
    """Fills a slot, in the way of one family."""

    family: Family
    graph: Graph
    switch: Switch
    settings: SupernetSettings

    def plain(self, slot: Slot, ops: OpLibrary | None = None) -> Cell:
        graph = self.family.cell_graph(self.graph, slot)
        return self._mixed(graph, slot, ops or self.family.ops)

    def _mixed(self, graph: Graph, slot: Slot, ops: OpLibrary) -> Cell:
        share = self.settings.partial_channels
        return MixedCell(graph, slot, ops, self.switch, partial_channels=share)

    def mobile(self, slot: Slot) -> Cell:
        return self.plain(slot, {**self.family.ops, **MOBILE_OPS})

    def darts(self, slot: Slot) -> Cell:
        return self.plain(slot, self._normed_pools())

    def _normed_pools(self) -> OpLibrary:
        ops = self.family.ops
        normed = {name: partial(_normed_if_pool, make) for name, make in ops.items()}
        return normed if self.settings.extra_norms else ops

    def wired(self, slot: Slot) -> Cell:
        """Give every block the slot's width. In a stand-alone cell the wiring decides widths."""
        graph = self.graph.copy()
        (first,), (last,) = graph.graph["inputs"], graph.graph["outputs"]
        project = Options(None, (Op("conv1x1-bn-relu"),))
        graph.add_edge(last, "output")
        graph.graph["outputs"] = ("output",)
        if graph.has_edge(first, last):
            width = slot.channels * (graph.in_degree(last) - 1)
            graph.add_edge(first, "output", **graph.edges[first, last], width=width)
            graph.remove_edge(first, last)
        for _, _, edge in graph.out_edges(first, data=True):
            edge["op"] = project
        return self._mixed(graph, slot, self._normed_pools())

    def recurrent(self, slot: Slot) -> Cell:
        """Share one matrix among the edges and activations of a state, as DARTS does."""
        assert isinstance(slot, RecurrentSlot)
        if self.settings.partial_channels > 1:
            raise InputError("a recurrent cell has no partial channels; set partial_channels=1")
        projections: dict[Hashable, _Projection] = {}

        def update(activation: Callable[[], nn.Module], site: Site) -> nn.Module:
            node = site.attributes["node"]
            if node not in projections:
                projections[node] = _Projection(site, slot.mask)
            return _SharedUpdate(projections[node], activation())

        def norm(node: Hashable) -> nn.Module | None:
            if node in self.graph.graph["outputs"] or not self.settings.extra_norms:
                return None
            running = slot.style.running_statistics
            return nn.BatchNorm1d(slot.channels, affine=False, track_running_stats=running)

        ops = {name: partial(update, kind) for name, kind in ACTIVATIONS.items()}
        return MixedCell(self.graph, slot, ops, self.switch, after=norm)


def _normed_if_pool(make: Callable[[Site], nn.Module], site: Site) -> nn.Module:
    op = make(site)
    if not isinstance(op, nn.MaxPool2d | nn.AvgPool2d):
        return op
    return nn.Sequential(op, replace(site.style, affine=False).norm(site.channels_out))


class _Projection(nn.Module):
    """A state's gate and candidate. The activations of one edge come in a row, and share them."""

    def __init__(self, site: Site, mask: HiddenMask) -> None:
        super().__init__()
        self.weights = gate_weights(site.channels_in, site.channels_out)
        self.mask = mask
        self._latest: tuple[Tensor, Tensor] | None = None

    def forward(self, state: Tensor) -> Tensor:
        if self._latest is None or self._latest[0] is not state:
            self._latest = state, self.weights(self.mask(state))
        return self._latest[1]


class _SharedUpdate(nn.Module):
    def __init__(self, projection: _Projection, activation: nn.Module) -> None:
        super().__init__()
        self.projection = projection
        self.activation = activation

    def forward(self, state: Tensor) -> Tensor:
        return gated(state, self.projection(state), self.activation)


def _filling(family: Family) -> Callable[[_Filler, Slot], Cell] | None:
    """Go by who builds the family's cells: of a builder that is not known here, nothing is."""
    by_builder: dict[object, Callable[[_Filler, Slot], Cell]] = {
        Family.cell: _Filler.darts if isinstance(family, DartsCells) else _Filler.plain,
        MobileChain.cell: _Filler.mobile,
        WiredCells.cell: _Filler.wired,
        DartsRecurrent.cell: _Filler.recurrent,
    }
    return by_builder.get(type(family).cell)


def obstacle(blueprint: Blueprint) -> str | None:
    """Say why a blueprint has no supernet, or return ``None`` if it has one."""
    if reason := Relaxation.obstacle(blueprint.space):
        return reason
    own = f"{type(blueprint.family).__name__} builds its cells in a way of its own"
    return None if _filling(blueprint.family) else own


def build_supernet(
    blueprint: Blueprint, layout: Relaxation, switch: Switch, settings: SupernetSettings
) -> Network:
    """Return the supernet, initialised from torch's default generator."""
    family, pipeline = blueprint.family, blueprint.pipeline
    filler, fill = _Filler(family, annotated(layout), switch, settings), _filling(family)
    assert fill is not None
    if isinstance(family, WiredCells):
        pipeline = pipeline.replace(width=min(pipeline.width, _WIRED_WIDTH))
    running = settings.batch_norm == "running"
    around = replace(family.style(blueprint.task, pipeline), running_statistics=running)
    within = replace(around, affine=settings.affine)
    return family.skeleton(
        lambda slot: fill(filler, replace(slot, style=within)),
        blueprint.task,
        pipeline,
        within if isinstance(family, DartsCells) else around,  # it counts its adapters as ops
    )
