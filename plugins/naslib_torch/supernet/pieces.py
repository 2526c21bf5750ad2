"""Cutting a network's parameters into the pieces that it shares with others.

An axis that fuses equal parts, such as an LSTM's gates or the heads of attention, is unfolded into
several, so that each part has a prefix of its own. Where the parts of an axis come from different
layers, each is a piece.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from torch import Tensor, nn

from naslib_torch.supernet.dataflow import CONVOLUTIONS, RECURRENT, Seams, Sizes, is_depthwise
from naslib_torch.supernet.roles import Role

_GATES = {nn.LSTM: 4, nn.LSTMCell: 4, nn.GRU: 3, nn.GRUCell: 3}


class Piece(NamedTuple):
    """The ``part`` of a parameter, or all of it, that is shared under ``key`` in this ``shape``.

    The shared tensor may be larger. Along its last ``centred`` axes the piece is its middle, as a
    small kernel is a large one's, and along the others its beginning.
    """

    key: Hashable
    parameter: nn.Parameter
    part: tuple[slice, ...] | None
    shape: tuple[int, ...]
    centred: int

    def of(self, tensor: Tensor) -> Tensor:
        """Return the piece's view of the parameter's values, or of its gradient."""
        if self.part is not None:
            tensor = tensor[self.part]
        return tensor if tensor.dim() == len(self.shape) else tensor.view(self.shape)

    def within(self, shared: Tensor) -> Tensor:
        """Return the piece's view of a shared tensor."""
        if shared.shape == self.shape:
            return shared
        strides, start = shared.stride(), shared.storage_offset()
        for axis in range(-self.centred, 0):
            start += (shared.shape[axis] - self.shape[axis]) // 2 * strides[axis]
        return shared.as_strided(self.shape, strides, start)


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
            folds = {1: (heads[layer],)} if layer in heads else _folds(layer, name)
            centred = max(parameter.dim() - 2, 0) * isinstance(layer, CONVOLUTIONS)
            key = (role, name, parameter.dim(), parameter.dtype, _traits(layer))
            for place, part, sizes in _parts(parameter.shape, _cuts(layer, name, seams)):
                yield Piece((key, place), parameter, part, _unfolded(sizes, folds), centred)


def _traits(layer: nn.Module) -> Hashable:
    """Return what makes two convolutions different ops, and not one op at two sizes."""
    if not isinstance(layer, CONVOLUTIONS):
        return None
    groups = "depthwise" if is_depthwise(layer) else layer.groups
    return groups, layer.dilation, tuple(size % 2 for size in layer.kernel_size)


def _folds(layer: nn.Module, name: str) -> dict[int, Sizes]:
    """Return, for each axis of a parameter that has equal parts, how they are counted."""
    if isinstance(layer, nn.MultiheadAttention):
        if name.startswith("in_proj"):
            return {0: (3, layer.num_heads)}
        return {0 if name.endswith("proj_weight") else 2: (layer.num_heads,)}
    if isinstance(layer, RECURRENT) and "_hr" not in name:
        gates = next((count for kind, count in _GATES.items() if isinstance(layer, kind)), 1)
        if name.startswith("weight_ih") and not _reads_inputs(name):
            return {0: (gates,), 1: (1 + getattr(layer, "bidirectional", False),)}
        return {0: (gates,)}
    return {}


def _reads_inputs(name: str) -> bool:
    return name.removesuffix("_reverse") in ("weight_ih", "weight_ih_l0")


def _unfolded(sizes: Sequence[int], folds: Mapping[int, Sizes]) -> Sizes:
    shape: list[int] = []
    for axis, size in enumerate(sizes):
        for count in folds.get(axis, ()):
            shape.append(count)
            size //= count
        shape.append(size)
    return tuple(shape)


def _cuts(layer: nn.Module, name: str, seams: Seams) -> dict[int, Sizes]:
    """Return, for each axis of a parameter that has seams, the lengths between them."""
    inputs, outputs = seams.inputs.get(layer, ()), seams.outputs.get(layer, ())
    if not (inputs or outputs):
        return {}
    if isinstance(layer, RECURRENT):
        return {1: inputs} if _reads_inputs(name) else {}
    if not isinstance(layer, nn.Linear | CONVOLUTIONS) or is_depthwise(layer):
        return {0: inputs}
    if getattr(layer, "transposed", False) and name == "weight":
        return {0: inputs, 1: outputs}
    return {0: outputs, 1: inputs}


def _parts(
    shape: Sequence[int], cuts: Mapping[int, Sizes]
) -> Iterator[tuple[Sizes, tuple[slice, ...] | None, Sequence[int]]]:
    """Yield each part's number along every axis, its slices if there are cuts, and its size."""
    if not cuts:
        yield (0,) * len(shape), None, shape
        return
    axes = []
    for axis, size in enumerate(shape):
        lengths = cuts[axis] if sum(cuts.get(axis, ())) == size > 0 else (size,)
        ends = itertools.pairwise(itertools.accumulate(lengths, initial=0))
        axes.append([*enumerate(itertools.starmap(slice, ends))])
    for spans in itertools.product(*axes):
        part = tuple(span for _, span in spans)
        yield tuple(number for number, _ in spans), part, [s.stop - s.start for s in part]
