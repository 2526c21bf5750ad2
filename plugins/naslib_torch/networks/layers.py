"""The layers that ops and skeletons are made of, for images and for sequences alike."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from naslib_torch.pipeline import Pipeline

RUNNING_NORMS = nn.modules.batchnorm._NormBase
"""Batch and instance norms, which may keep running statistics."""

NORMS = (RUNNING_NORMS, nn.LayerNorm, nn.GroupNorm, nn.RMSNorm)


@dataclass(frozen=True, kw_only=True)
class Style:
    """How a network's layers are made. A supernet changes ``affine`` or ``running_statistics``.

    With ``dims=1`` a sequence is an image of height 1: only 2-D kernels have torch's fast
    channels-last code.
    """

    dims: int = 2
    activation: str = "relu"
    affine: bool = True
    running_statistics: bool = True
    norm_momentum: float = 0.1
    shake_shake: bool = False

    @staticmethod
    def of(pipeline: Pipeline, dims: int) -> Style:
        """Return the style that a pipeline asks for."""
        return Style(
            dims=dims,
            activation=pipeline.activation,
            norm_momentum=pipeline.norm_momentum,
            shake_shake=pipeline.shake_shake,
        )

    def pair(self, size: int, flat: int = 1) -> tuple[int, int]:
        """Return a size for height and width; a sequence's height gets ``flat``."""
        return (size if self.dims == 2 else flat, size)

    def conv(
        self,
        channels_in: int,
        channels_out: int,
        kernel: int = 1,
        *,
        stride: int = 1,
        dilation: int = 1,
        groups: int = 1,
    ) -> nn.Conv2d:
        """Return a convolution without bias that keeps the size at stride 1."""
        return (_Subsampling if kernel == 1 < stride else nn.Conv2d)(
            channels_in,
            channels_out,
            self.pair(kernel),
            self.pair(stride),
            self.pair(dilation * (kernel // 2), 0),
            self.pair(dilation),
            groups,
            bias=False,
        )

    def norm(self, channels: int) -> nn.BatchNorm2d:
        return nn.BatchNorm2d(
            channels,
            momentum=self.norm_momentum,
            affine=self.affine,
            track_running_stats=self.running_statistics,
        )

    def act(self) -> nn.Module:
        return nn.SiLU() if self.activation == "swish" else nn.ReLU()

    def max_pool(self, kernel: int, stride: int) -> nn.Module:
        return nn.MaxPool2d(self.pair(kernel), self.pair(stride), self.pair(kernel // 2, 0))

    def avg_pool(self, kernel: int, stride: int) -> nn.Module:
        padding = self.pair(kernel // 2, 0)
        return nn.AvgPool2d(self.pair(kernel), self.pair(stride), padding, count_include_pad=False)


class _Subsampling(nn.Conv2d):
    """A strided 1x1 convolution that picks its pixels itself.

    On a CPU, the backward pass of torch 2.13's own corrupts memory when the input is laid out
    channels last and has few channels.
    """

    def forward(self, x: Tensor) -> Tensor:
        picked = x[:, :, :: self.stride[0], :: self.stride[1]]
        return nn.functional.conv2d(picked, self.weight, groups=self.groups)


class Stem(nn.Module):
    """The first convolution and its norm. From here on, activations are laid out channels last."""

    def __init__(self, channels_in: int, channels_out: int, style: Style, stride: int = 1) -> None:
        super().__init__()
        self.conv = style.conv(channels_in, channels_out, 3, stride=stride)
        self.norm = style.norm(channels_out)

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.conv(inputs.unsqueeze(2) if inputs.dim() == 3 else inputs)
        out: Tensor = self.norm(features.contiguous(memory_format=torch.channels_last))
        return out


def classifier(channels: int, outputs: int, dropout: float) -> nn.Module:
    """Return global average pooling, dropout and a linear layer."""
    return nn.Sequential(
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Dropout(dropout) if dropout else nn.Identity(),
        nn.Linear(channels, outputs),
    )
