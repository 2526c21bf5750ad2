"""Partial channel connections (Xu et al., ICLR 2020): ops see only some of the channels."""

from __future__ import annotations

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from naslib_torch.networks.ops import Site

_FEWEST = 2
"""A factorised reduction splits its channels in two."""


class PartialChannels(nn.Module):
    """Joins the ops' output with the channels that passed them by, and shuffles all in groups.

    ``site`` is the narrower site for which the ops are built.
    """

    order: Tensor

    @staticmethod
    def at(site: Site, groups: int) -> PartialChannels | None:
        """Return the module for a site, or ``None`` where the ops must see every channel."""
        seen = max(site.channels_in // groups, _FEWEST)
        fits = seen < site.channels_in == site.channels_out
        return PartialChannels(site, seen) if fits else None

    def __init__(self, site: Site, seen: int) -> None:
        super().__init__()
        self.site = replace(site, channels_in=seen, channels_out=seen)
        groups = math.ceil(site.channels_in / seen)
        order = torch.arange(groups * seen).view(groups, seen).T.flatten()
        self.register_buffer("order", order[order < site.channels_in], persistent=False)

    def bypass(self, x: Tensor) -> Tensor:
        """Return the channels that the ops do not see, at the ops' resolution."""
        rest, window = x[:, self.site.channels_in :], self.site.style.pair(self.site.stride)
        if self.site.stride == 1:
            return rest
        return nn.functional.max_pool2d(rest, window, ceil_mode=True)

    def forward(self, mixed: Tensor, bypassed: Tensor) -> Tensor:
        joined = torch.cat([mixed.movedim(1, -1), bypassed.movedim(1, -1)], dim=-1)
        return joined.gather(-1, self.order.expand_as(joined)).movedim(-1, 1)
