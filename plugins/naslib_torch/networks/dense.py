"""Fully connected networks: NAS-HPO-Bench's, and those of a user's space on feature vectors."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from torch import nn

from naslib_core.space import Graph
from naslib_torch.data.splits import Task
from naslib_torch.networks.cell import CellFactory, Slot
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.layers import Style
from naslib_torch.networks.ops import OpLibrary, Site
from naslib_torch.networks.stacked import Chain
from naslib_torch.pipeline import Pipeline


def _linear(inputs: int, outputs: int) -> nn.Module:
    # Keras's defaults, which NAS-HPO-Bench used.
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _dense(activation: Callable[[], nn.Module], site: Site) -> nn.Module:
    dropout = nn.Dropout(site.attributes.get("dropout", 0.0))
    return nn.Sequential(_linear(site.channels_in, site.channels_out), activation(), dropout)


def _skip(site: Site) -> nn.Module:
    return nn.Identity() if site.keeps_shape else _linear(site.channels_in, site.channels_out)


def _dense_ops() -> OpLibrary:
    kinds = {"linear": nn.Identity, "relu": nn.ReLU, "tanh": nn.Tanh, "swish": nn.SiLU}
    layers = {name: partial(_dense, kind) for name, kind in kinds.items()}
    return {**layers, "skip_connect": _skip, "identity": _skip}


@dataclass(frozen=True, kw_only=True)
class DenseCells(Family):
    """``depth`` cells on a flat vector, then a linear layer.

    An op is a dense layer, named for its activation. Its node or edge may set ``dropout``.

    Args:
        ops: The ops by name, each a function from a ``Site`` to a module. The default is the
            built-in dense layers.
    """

    ops: OpLibrary = field(default_factory=_dense_ops, repr=False)

    ignores: ClassVar[tuple[str, ...]] = ("activation", "norm_momentum", "auxiliary")
    spatial = False
    plain_op = "relu"
    op_settings = ("op", "activation")

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        layers: list[nn.Module] = [nn.Flatten()]
        width = math.prod(task.shape)
        for _ in range(pipeline.depth):
            cell = cells(Slot(inputs=(width,), channels=pipeline.width, style=style))
            layers.append(cell)
            width = cell.channels
        return Chain([*layers, nn.Dropout(pipeline.dropout), _linear(width, task.outputs)])


@dataclass(frozen=True, kw_only=True)
class TunedLayers(DenseCells):
    """NAS-HPO-Bench's two layers. The architecture also decides how they are trained."""

    ignores = (
        *DenseCells.ignores,
        *("depth", "width", "drop_path", "shake_shake"),
        *("learning_rate", "annealing", "batch_size"),
    )

    def pipeline_for(self, graph: Graph, pipeline: Pipeline) -> Pipeline:
        chosen = graph.graph
        return pipeline.replace(
            learning_rate=chosen["init_lr"],
            annealing="cosine-by-epoch" if chosen["lr_schedule"] == "cosine" else "constant",
            batch_size=chosen["batch_size"],
        )
