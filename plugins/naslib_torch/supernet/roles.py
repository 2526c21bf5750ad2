"""Which layers of two networks play the same part, and so share weights.

A layer's name does not say: in a ``Sequential``, ``2.weight`` is the head at one depth and a hidden
layer at another.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from torch import nn

from naslib_torch.networks.layers import NORMS

Role = tuple[Hashable, ...]

_FLATTENING = (
    *(nn.Flatten, nn.modules.pooling._AdaptiveAvgPoolNd, nn.modules.pooling._AdaptiveMaxPoolNd),
)
_FOLLOWERS = tuple(f"torch.nn.modules.{kind}" for kind in ("activation", "dropout", "padding"))


@functools.lru_cache(maxsize=4_096)
def _pattern(name: str) -> str:
    return re.sub(r"\b\d+\b", "#", name)


def varying_lists(networks: Iterable[nn.Module]) -> frozenset[str]:
    """Return the names, without their numbers, of the lists of layers whose lengths differ."""
    lengths = defaultdict[str, set[int]](set)
    for network in networks:
        for name, module in network.named_modules():
            if module._modules and all(key.isdigit() for key in module._modules):
                lengths[name].add(len(module._modules))
    return frozenset(_pattern(name) for name, seen in lengths.items() if len(seen) > 1)


def roles(network: nn.Module, varying: frozenset[str]) -> dict[nn.Module, Role]:
    """Return each module's role: the places and the kinds of the modules that lead to it."""
    weighted = (m for m in reversed([*network.modules()]) if _has_matrix(m))
    head, found = next(weighted, None), dict[nn.Module, Role]()

    def visit(module: nn.Module, name: str, role: Role) -> None:
        found[module] = role
        children = {key: child for key, child in module._modules.items() if child is not None}
        places: Iterable[Hashable] = children
        if children and _pattern(name) in varying:
            places = _places(children.values(), head)
        for place, (key, child) in zip(places, children.items(), strict=True):
            if child not in found:
                visit(child, f"{name}.{key}" if name else key, (*role, place, type(child).__name__))

    visit(network, "", ())
    return found


def _has_matrix(module: nn.Module) -> bool:
    return any(w is not None and w.dim() > 1 for w in module._parameters.values())


def _places(layers: Iterable[nn.Module], head: nn.Module | None) -> Iterator[Hashable]:
    """Count layers anew after each change of resolution. Norms and the like add no layer."""
    flat, stage, layer, follower = False, 0, 0, 0
    for child in layers:
        parts = [*child.modules()]
        follower += 1
        if isinstance(child, _FLATTENING):
            flat, stage, layer, follower = True, 0, 0, 0
        elif any(map(_rescales, parts)):
            stage, layer, follower = stage + 1, 0, 0
        elif not _follows(child):
            layer, follower = layer + 1, 0
        yield "head" if head in parts else (flat, stage, layer, follower)


def _rescales(module: nn.Module) -> bool:
    if isinstance(module, nn.Upsample):
        return True
    stride = vars(module).get("stride")
    return (
        isinstance(stride, int | tuple)
        and max(stride if isinstance(stride, tuple) else [stride]) > 1
    )


def _follows(module: nn.Module) -> bool:
    light = type(module).__module__ in _FOLLOWERS and not isinstance(module, nn.MultiheadAttention)
    return light or isinstance(module, NORMS)
