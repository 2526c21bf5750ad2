"""Carrying a network's weights over a morphism."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from naslib_core.space import Architecture, Morphism
from naslib_spaces.growing import Layer, decode

_OF_NORMS = ("weight", "bias", "running_mean", "running_var")


class _Parts(NamedTuple):
    """A network's layers. The classifier counts as a last layer without a norm."""

    layers: list[Layer]
    maps: list[nn.Conv2d | nn.Linear]
    norms: list[nn.BatchNorm2d]

    @staticmethod
    def of(network: nn.Module, architecture: Architecture) -> _Parts:
        return _Parts(
            decode(architecture),
            [m for m in network.modules() if isinstance(m, nn.Conv2d | nn.Linear)],
            [m for m in network.modules() if isinstance(m, nn.BatchNorm2d)],
        )

    def reading(self, number: int) -> dict[int, Tensor]:
        """Return views of a layer's weights by source. The input's number is -1."""
        skips = self.layers[number].skips if number < len(self.layers) else ()
        widths = [self.layers[source].width for source in skips]
        weights = self.maps[number].weight
        parts = weights.split([*widths, weights.shape[1] - sum(widths)], dim=1)
        return dict(zip((*skips, number - 1), parts, strict=True))


@torch.no_grad()
def inherit(
    child: nn.Module, parent: nn.Module, architecture: Architecture, step: Morphism, sample: Tensor
) -> None:
    """Give a newly initialised child the weights of its parent, which has ``architecture``.

    A new layer is an identity, whose norm undoes itself on the inputs ``sample``. New channels and
    new skips are read with weights of 0. Pruning keeps the channels with the greatest scales.
    """
    old, new = _Parts.of(parent, architecture), _Parts.of(child, step.child)
    origins: Sequence[int | None] = (*step.origins, len(old.layers))
    kept: dict[int, Tensor | slice] = {}
    for number, origin in enumerate(origins):
        if origin is None:
            source = origins[number - 1]
            assert source is not None
            _pass_through(new.maps[number], new.norms[number], _output(parent, old, source, sample))
            continue
        rows: Tensor | slice = slice(None)
        if number < len(new.layers):
            strongest = old.norms[origin].weight.abs().argsort(descending=True, stable=True)
            rows = kept[number] = strongest[: new.layers[number].width].sort().values
            for name in _OF_NORMS:
                values = getattr(old.norms[origin], name)[rows]
                getattr(new.norms[number], name)[: len(values)] = values
        else:
            bias, inherited = new.maps[number].bias, old.maps[origin].bias
            assert bias is not None
            assert inherited is not None
            bias.copy_(inherited)
        known = {source: weights[rows] for source, weights in old.reading(origin).items()}
        for source, weights in new.reading(number).items():
            weights = weights[: len(known[origin - 1])].zero_()
            was = origins[source] if source >= 0 else -1
            if was is not None and was in known:
                _add(weights, known[was][:, kept.get(source, slice(None))])
            if source == number - 1 and was != origin - 1:  # another layer now stands before it
                _add(weights, known[origin - 1])


def _add(weights: Tensor, known: Tensor) -> None:
    shared = min(weights.shape[1], known.shape[1])
    weights[:, :shared] += known[:, :shared]


def _output(parent: nn.Module, parts: _Parts, number: int, sample: Tensor) -> Tensor:
    seen: list[Tensor] = []
    with parts.norms[number].register_forward_hook(lambda _, __, out: seen.append(out.relu())):
        parent.eval()(sample)
    return seen[0]


def _pass_through(conv: nn.Conv2d | nn.Linear, norm: nn.BatchNorm2d, features: Tensor) -> None:
    nn.init.dirac_(conv.weight)
    variance, mean = torch.var_mean(features, dim=(0, 2, 3), correction=0)
    settings = ((variance + norm.eps).sqrt(), mean, mean, variance)
    for name, values in zip(_OF_NORMS, settings, strict=True):
        getattr(norm, name).copy_(values)
