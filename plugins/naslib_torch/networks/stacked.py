"""NAS-Bench-201's skeleton: stages of equal cells, with a residual reduction between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from naslib_torch.data.splits import Task
from naslib_torch.networks.cell import CellFactory, Slot
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.layers import Stem, Style, classifier
from naslib_torch.networks.ops import Site, act_conv_norm
from naslib_torch.pipeline import Pipeline


class Chain(Network):
    """Layers one after another, and perhaps an auxiliary tower that reads the layer ``tap``."""

    def __init__(
        self, layers: Sequence[nn.Module], auxiliary: nn.Module | None = None, tap: int = 0
    ) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        self.auxiliary = auxiliary
        self.tap = tap

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.layers(inputs)
        return outputs

    def with_auxiliary(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        if self.auxiliary is None:
            return self(inputs), None
        x, side = inputs, None
        for number, layer in enumerate(self.layers):
            x = layer(x)
            if number == self.tap:
                side = self.auxiliary(x)
        return x, side


def auxiliary_tower(channels: int, outputs: int, style: Style) -> nn.Module:
    """Return DARTS's auxiliary head.

    It was designed for 8x8 features, which it pools to 2x2 with windows of 5. Features of any
    other size are first pooled or stretched to 8x8.
    """
    return nn.Sequential(
        style.act(),
        nn.AdaptiveAvgPool2d(style.pair(8)),
        nn.AvgPool2d(style.pair(5), style.pair(3)),
        *(style.conv(channels, 128), style.norm(128), style.act()),
        *(nn.Conv2d(128, 768, style.pair(2), bias=False), style.norm(768), style.act()),
        nn.Flatten(),
        nn.Linear(768, outputs),
    )


def chain(
    layers: Sequence[nn.Module], tap: tuple[int, int], task: Task, pipeline: Pipeline, style: Style
) -> Chain:
    """Return the layers as a network. ``tap`` is the tower's layer and that layer's width."""
    tower = auxiliary_tower(tap[1], task.outputs, style) if pipeline.auxiliary else None
    return Chain(layers, tower, tap[0])


class ResidualReduction(nn.Module):
    """Halves the resolution: two convolutions beside a pooled, projected shortcut."""

    def __init__(self, channels_in: int, channels_out: int, style: Style) -> None:
        super().__init__()
        self.body = nn.Sequential(
            act_conv_norm(Site(channels_in, channels_out, 2, style), 3),
            act_conv_norm(Site(channels_out, channels_out, 1, style), 3),
        )
        self.shortcut = nn.Sequential(
            nn.AvgPool2d(style.pair(2), ceil_mode=True), style.conv(channels_in, channels_out)
        )

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.body(x) + self.shortcut(x)
        return out


@dataclass(frozen=True, kw_only=True)
class StackedCells(Family):
    """Stages of ``depth`` cells each, where a cell has one input.

    The first stage has ``width`` channels, and each further one twice as many as the one before.

    Args:
        ops: The ops by name, each a function from a ``Site`` to a module. The default is the
            built-in ones.
        stages: The number of stages.
        stem_stride: The stride of the first convolution.
    """

    stages: int = 3
    stem_stride: int = 1

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        task.require_spatial()
        width = pipeline.width
        layers: list[nn.Module] = [Stem(task.shape[0], width, style, self.stem_stride)]
        tap = (0, width)
        for stage in range(self.stages):
            channels = pipeline.width * 2**stage
            if stage:
                layers.append(ResidualReduction(width, channels, style))
                tap, width = (len(layers) - 1, channels), channels
            for _ in range(pipeline.depth):
                cell = cells(Slot(inputs=(width,), channels=channels, style=style))
                layers.append(cell)
                width = cell.channels
        head = classifier(width, task.outputs, pipeline.dropout)
        return chain([*layers, style.norm(width), style.act(), head], tap, task, pipeline, style)
