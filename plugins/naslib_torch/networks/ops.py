"""The op library: what each op's name means as a module."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from types import MappingProxyType
from typing import Any

import torch
from torch import Tensor, nn

from naslib_core.errors import InputError, did_you_mean
from naslib_core.space import Op
from naslib_torch.networks.layers import Style


@dataclass(frozen=True)
class Site:
    """Where an op stands. A function that makes an op's module gets one.

    Attributes:
        channels_in: The number of channels that the module gets.
        channels_out: The number of channels that it must give.
        stride: The factor by which it must reduce the resolution.
        style: How the network's norms and activations are made.
        attributes: Those of its node or edge in the graph, such as a chosen dropout rate.
    """

    channels_in: int
    channels_out: int
    stride: int
    style: Style
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def keeps_shape(self) -> bool:
        return self.stride == 1 and self.channels_in == self.channels_out


OpLibrary = Mapping[str, Callable[[Site], nn.Module]]


def build_op(op: Op, site: Site, ops: OpLibrary) -> nn.Module:
    """Return an op's module. One with the trait ``zero`` or ``identity`` needs no entry."""
    if op.name in ops:
        return ops[op.name](site)
    if op.zero or op.identity:
        return Zero(site) if op.zero else skip(site)
    raise InputError(
        f"no module is known for the op {op.name!r}{did_you_mean(op.name, ops)} "
        f"Give one as ops={{{op.name!r}: lambda site: ...}}"
    )


class Zero(nn.Module):
    """Zeros of the output's shape."""

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.channels, self.stride = site.channels_out, site.stride

    def forward(self, x: Tensor) -> Tensor:
        sizes = [-(-size // self.stride) for size in x.shape[2:]]
        return x.new_zeros(x.shape[0], *sizes, self.channels).movedim(-1, 1)


class Noise(Zero):
    """Fresh standard normal noise of the output's shape, at test time too."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).normal_()


class FactorizedReduce(nn.Module):
    """Halves the resolution with two 1x1 convolutions, the second shifted by one pixel."""

    def __init__(self, site: Site) -> None:
        super().__init__()
        style, half = site.style, site.channels_out // 2
        self.act = style.act()
        self.even = style.conv(site.channels_in, site.channels_out - half, stride=2)
        self.odd = style.conv(site.channels_in, half, stride=2)
        self.norm = style.norm(site.channels_out)
        self.top = style.dims - 1

    def forward(self, x: Tensor) -> Tensor:
        x = self.act(x)
        shifted = x[:, :, self.top :, 1:]
        rows, columns = x.shape[2] % 2 * self.top, x.shape[3] % 2
        if rows or columns:  # an odd size would leave the shifted half one short
            shifted = nn.functional.pad(shifted, (0, columns, 0, rows))
        out: Tensor = self.norm(torch.cat([self.even(x), self.odd(shifted)], dim=1))
        return out


def act_conv_norm(site: Site, kernel: int = 1) -> nn.Module:
    style = site.style
    conv = style.conv(site.channels_in, site.channels_out, kernel, stride=site.stride)
    return nn.Sequential(style.act(), conv, style.norm(site.channels_out))


def conv_norm_act(site: Site, kernel: int = 1) -> nn.Module:
    style = site.style
    conv = style.conv(site.channels_in, site.channels_out, kernel, stride=site.stride)
    return nn.Sequential(conv, style.norm(site.channels_out), style.act())


def conv_norm(site: Site) -> nn.Module:
    conv = site.style.conv(site.channels_in, site.channels_out, stride=site.stride)
    return nn.Sequential(conv, site.style.norm(site.channels_out))


def skip(site: Site) -> nn.Module:
    """Return the identity or, where the shape changes, the cheapest bridge."""
    if site.keeps_shape:
        return nn.Identity()
    return FactorizedReduce(site) if site.stride == 2 else conv_norm(site)


def _depthwise(site: Site, kernel: int, dilation: int) -> list[nn.Module]:
    style, width = site.style, site.channels_in
    return [
        style.act(),
        style.conv(width, width, kernel, stride=site.stride, dilation=dilation, groups=width),
        style.conv(width, site.channels_out),
        style.norm(site.channels_out),
    ]


def dilated_conv(site: Site, kernel: int) -> nn.Module:
    return nn.Sequential(*_depthwise(site, kernel, 2))


def separable_conv(site: Site, kernel: int) -> nn.Module:
    first = replace(site, channels_out=site.channels_in)
    second = replace(site, stride=1)
    return nn.Sequential(*_depthwise(first, kernel, 1), *_depthwise(second, kernel, 1))


def pool(site: Site, kernel: int, *, strongest: bool) -> nn.Module:
    pooling = (site.style.max_pool if strongest else site.style.avg_pool)(kernel, site.stride)
    if site.channels_in == site.channels_out:
        return pooling
    return nn.Sequential(act_conv_norm(replace(site, stride=1)), pooling)


class InvertedResidual(nn.Module):
    """MobileNetV2's block: expand, depthwise convolution, project, and add the input if it fits."""

    def __init__(self, site: Site, expansion: int, kernel: int) -> None:
        super().__init__()
        style, wide = site.style, site.channels_in * expansion
        self.body = nn.Sequential(
            *(style.conv(site.channels_in, wide), style.norm(wide), style.act()),
            style.conv(wide, wide, kernel, stride=site.stride, groups=wide),
            *(style.norm(wide), style.act()),
            *(style.conv(wide, site.channels_out), style.norm(site.channels_out)),
        )
        self.residual = site.keeps_shape

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.body(x)
        return out + x if self.residual else out


def _library() -> OpLibrary:
    ops: dict[str, Callable[[Site], nn.Module]] = {
        "none": Zero,
        "noise": Noise,
        "skip_connect": skip,
        "identity": skip,
    }
    for k in (1, 3, 5, 7):
        for size in (f"{k}", f"{k}x{k}"):
            ops[f"conv_{size}"] = ops[f"nor_conv_{size}"] = partial(act_conv_norm, kernel=k)
            ops[f"sep_conv_{size}"] = partial(separable_conv, kernel=k)
            ops[f"dil_conv_{size}"] = partial(dilated_conv, kernel=k)
            ops[f"max_pool_{size}"] = partial(pool, kernel=k, strongest=True)
            ops[f"avg_pool_{size}"] = partial(pool, kernel=k, strongest=False)
        ops[f"conv{k}x{k}-bn-relu"] = partial(conv_norm_act, kernel=k)
        ops[f"maxpool{k}x{k}"] = ops[f"max_pool_{k}"]
    return MappingProxyType(ops)


OPS = _library()
"""The ops of the built-in convolutional spaces. On sequences, ``3x3`` means a kernel of 3."""
