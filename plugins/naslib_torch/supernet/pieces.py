"""Cutting a network's parameters into the pieces that it shares with others.

Most parameters are one piece. A fused one, such as an LSTM's four gates, has one for each part.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from torch import nn

from naslib_torch.supernet.dataflow import CONVOLUTIONS, RECURRENT, Seams, Sizes, is_depthwise
from naslib_torch.supernet.roles import Role

Segments = Sequence[tuple[Hashable, int]]
"""An axis, as the labels and lengths of its parts."""

_GATES = {nn.LSTM: 4, nn.LSTMCell: 4, nn.GRU: 3, nn.GRUCell: 3}


class Piece(NamedTuple):
    """The ``part`` of a parameter that is shared under ``key``.

    The shared tensor may be larger. Along its last ``centred`` axes the piece is its middle, as a
    small kernel is a large one's, and along the others its beginning.
    """

    key: Hashable
    parameter: nn.Parameter
    part: tuple[slice, ...]
    shape: tuple[int, ...]
    centred: int

    def within(self, shape: Sequence[int]) -> tuple[slice, ...]:
        """Return the piece's place in a shared tensor of this shape."""
        first = len(shape) - self.centred
        starts = [0] * first + [(shape[a] - self.shape[a]) // 2 for a in range(first, len(shape))]
        return tuple(slice(at, at + size) for at, size in zip(starts, self.shape, strict=True))


def pieces_of(roles: Mapping[nn.Module, Role], seams: Seams) -> Iterator[Piece]:
    """Yield the pieces of every parameter that learns. Tied parameters count once."""
    seen, heads = set[int](), dict[nn.Module, int]()
    for layer, role in roles.items():
        if isinstance(layer, nn.MultiheadAttention):
            heads[layer.out_proj] = layer.num_heads
        for name, parameter in layer._parameters.items():
            if parameter is None or not parameter.requires_grad or id(parameter) in seen:
                continue
            seen.add(id(parameter))
            shape = parameter.shape
            cuts = _cuts(layer, name, shape, seams)
            if layer in heads and name == "weight":
                cuts[1] = _equal(heads[layer], shape[1])
            centred = max(len(shape) - 2, 0) * isinstance(layer, CONVOLUTIONS)
            key = (role, name, len(shape), parameter.dtype, _traits(layer))
            axes = [_spans(cuts.get(axis), size) for axis, size in enumerate(shape)]
            for spans in itertools.product(*axes):
                labels, part = tuple(s[0] for s in spans), tuple(s[1] for s in spans)
                own = tuple(span.stop - span.start for span in part)
                yield Piece((key, labels), parameter, part, own, centred)


def _traits(layer: nn.Module) -> Hashable:
    """Return what makes two convolutions different ops, and not one op at two sizes."""
    if not isinstance(layer, CONVOLUTIONS):
        return None
    groups = "depthwise" if is_depthwise(layer) else layer.groups
    return groups, layer.dilation, tuple(size % 2 for size in layer.kernel_size)


def _spans(segments: Segments | None, size: int) -> list[tuple[Hashable, slice]]:
    if not segments or sum(length for _, length in segments) != size:
        return [(0, slice(0, size))]
    ends = itertools.accumulate(length for _, length in segments)
    return [(label, slice(end - n, end)) for (label, n), end in zip(segments, ends, strict=True)]


def _equal(count: int, size: int) -> Segments:
    return [(index, size // count) for index in range(count)]


def _numbered(sizes: Sizes | None) -> Segments:
    return [*enumerate(sizes or ())]


def _cuts(layer: nn.Module, name: str, shape: Sequence[int], seams: Seams) -> dict[int, Segments]:
    """Return the segments of a parameter's axes, where they have more than one."""
    inputs, outputs = _numbered(seams.inputs.get(layer)), _numbered(seams.outputs.get(layer))
    if isinstance(layer, nn.MultiheadAttention):
        blocks = 3 if name.startswith("in_proj") else int(name.endswith("proj_weight"))
        labels = itertools.product(range(blocks), range(layer.num_heads))
        return {0: [(label, layer.head_dim) for label in labels]}
    if isinstance(layer, RECURRENT):
        gates = next((count for kind, count in _GATES.items() if isinstance(layer, kind)), 1)
        cuts = {} if "_hr" in name else {0: _equal(gates, shape[0])}
        if name.removesuffix("_reverse") in ("weight_ih", "weight_ih_l0"):
            cuts[1] = inputs
        elif name.startswith("weight_ih") and getattr(layer, "bidirectional", False):
            cuts[1] = _equal(2, shape[1])
        return cuts
    if not isinstance(layer, nn.Linear | CONVOLUTIONS) or is_depthwise(layer):
        return {0: inputs}
    if getattr(layer, "transposed", False) and len(shape) > 1:
        return {0: inputs, 1: outputs}
    return {0: outputs, 1: inputs}
