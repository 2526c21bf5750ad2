"""Finding, in one forward pass, the layers whose inputs are joined or whose outputs are split."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from naslib_torch.calling import evaluating
from naslib_torch.networks.layers import NORMS
from naslib_torch.watching import Arguments, Watching

Sizes = tuple[int, ...]

CONVOLUTIONS = nn.modules.conv._ConvNd
RECURRENT = (nn.RNNBase, nn.RNNCellBase)
_ON_LAST_AXIS = (nn.Linear, nn.LayerNorm, nn.RMSNorm, *RECURRENT)
_JOINING = ("cat", "concat", "concatenate")
_SPLITTING = ("chunk", "split", "tensor_split", "split_with_sizes")
_RESHAPING = ("view", "reshape", "flatten", "unflatten")


@dataclass
class Seams:
    """For each layer that has any, the widths of the parts of its input and of its output."""

    inputs: dict[nn.Module, Sizes] = field(default_factory=dict)
    outputs: dict[nn.Module, Sizes] = field(default_factory=dict)


class _Joined(NamedTuple):
    tensor: Tensor  # held, so that no other tensor gets its id
    axis: int
    sizes: Sizes


def is_depthwise(layer: nn.Module) -> bool:
    """Say whether a layer is a convolution that keeps each channel to itself."""
    return isinstance(layer, CONVOLUTIONS) and 1 < layer.groups == layer.in_channels


def seams_of(network: nn.Module, example: Any) -> Seams:
    """Run a network in evaluation mode, and return where its layers' features have seams."""
    tracer = _Tracer()
    with contextlib.ExitStack() as undo, evaluating(network):
        for layer in network.modules():
            if isinstance(layer, (*_ON_LAST_AXIS, *NORMS, CONVOLUTIONS)):
                undo.enter_context(layer.register_forward_hook(tracer.passed))
        with Watching(tracer.called):
            network(example)
    return tracer.seams


def _feature_axis(layer: nn.Module, features: Tensor) -> int:
    return features.dim() - 1 if isinstance(layer, _ON_LAST_AXIS) else 1


class _Tracer:
    def __init__(self) -> None:
        self.seams = Seams()
        self._joined: dict[int, _Joined] = {}
        self._makers: dict[int, tuple[Tensor, nn.Module]] = {}

    def passed(self, layer: nn.Module, inputs: tuple[Any, ...], out: Any) -> None:
        """Note the seams of a layer's input, and say what becomes of them."""
        given, out = _features(inputs), _features(out)
        joined = self._joined.get(id(given))
        if joined is not None and joined.axis == _feature_axis(layer, given):
            self.seams.inputs[layer] = joined.sizes
        if isinstance(layer, NORMS) or is_depthwise(layer):
            return
        self._joined.pop(id(out), None)
        if not isinstance(layer, RECURRENT):
            self._makers[id(out)] = out, layer
        elif getattr(layer, "bidirectional", False):
            self._join(out, out.dim() - 1, (out.shape[-1] // 2,) * 2)

    def called(self, func: Any, args: Arguments, named: dict[str, Any], out: Any) -> None:
        """Note what a torch function joins or splits, and follow the seams through it."""
        name = getattr(func, "__name__", "")
        if name in _JOINING and args:
            axis = [*args[1:], *named.values(), 0][0]
            self._concatenated(args[0], out, axis % out.dim() if isinstance(axis, int) else 0)
        elif args:
            if id(args[0]) in self._makers:
                self._split(name, out, *self._makers[id(args[0])])
            for given in args[:2]:
                if id(given) in self._joined:
                    self._carry(name, self._joined[id(given)], _features(out))

    def _join(self, tensor: Tensor, axis: int, sizes: Sizes) -> None:
        self._joined[id(tensor)] = _Joined(tensor, axis, sizes)

    def _concatenated(self, parts: list[Tensor], out: Tensor, axis: int) -> None:
        sizes: list[int] = []
        for part in parts:
            inner = self._joined.get(id(part))
            sizes += inner.sizes if inner and inner.axis == axis else part.shape[axis : axis + 1]
        self._join(out, axis, tuple(sizes))

    def _split(self, name: str, out: Any, whole: Tensor, maker: nn.Module) -> None:
        axis = _feature_axis(maker, whole)
        width = whole.shape[axis]
        if name in _SPLITTING and out[0].shape[axis] < width:
            self.seams.outputs[maker] = tuple(part.shape[axis] for part in out)
        elif name == "glu" and out.shape[axis] < width:
            self.seams.outputs[maker] = (width // 2,) * 2
        elif name in _RESHAPING and out.dim() == whole.dim() + 2 and out.shape[axis] == 3:
            self.seams.outputs[maker] = (width // 3,) * 3  # as (query, key, value), heads, width

    def _carry(self, name: str, joined: _Joined, out: Any) -> None:
        """Follow a joined axis through an op that keeps, moves or flattens it."""
        if not isinstance(out, Tensor):
            return
        given, axis, sizes = joined
        width, shape = given.shape[axis], out.shape
        axes = [at for at, size in enumerate(shape) if size == width]
        if name in ("transpose", "permute", "movedim"):
            axes = [at for at in axes if out.stride(at) == given.stride(axis)]
        elif out.dim() == given.dim() or given.shape.count(width) > 1:
            # With several axes of that length, only features can be told: second, or last.
            kept = out.dim() - 1 if axis == given.dim() - 1 else axis
            axes = [kept] * (kept in axes)
        if axes:
            self._join(out, axes[0], sizes)
        elif name in _RESHAPING and axis == 1 and shape == (len(given), given[0].numel()):
            self._join(out, 1, tuple(size * shape[1] // width for size in sizes))


def _features(values: Any) -> Any:
    """Return the first tensor of a layer's arguments or results."""
    while isinstance(values, tuple) and values:
        values = values.data if isinstance(values, PackedSequence) else values[0]
    return values
