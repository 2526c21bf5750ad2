"""Finding the tensors that a network computes with, but that would not be saved or shared."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from naslib_core.errors import quoted
from naslib_core.space import Architecture
from naslib_torch.calling import tensors
from naslib_torch.networks.layers import RUNNING_NORMS
from naslib_torch.probing import noisy_example, shake, typical
from naslib_torch.recipe import Blueprint
from naslib_torch.seeding import seeded
from naslib_torch.watching import Arguments, Watching


@torch.no_grad()
def unsaved(blueprint: Blueprint, path: Architecture) -> str | None:
    """Name what a network needs that its ``state_dict`` would not carry."""
    network, example = blueprint.network(path), noisy_example(blueprint)
    shake(list(network.parameters()))
    used: dict[int, Tensor] = {}

    def note(_: Any, args: Arguments, named: dict[str, Any], __: Any) -> None:
        used.update({id(x): x for x in tensors((args, named)) if isinstance(x, nn.Parameter)})

    with Watching(note):
        network.train()(example)
    known = {id(weights) for weights in network.parameters()}
    for stray in (weights for key, weights in used.items() if key not in known):
        return (
            f"the parameter {_name_of(stray, network)} is not registered, so it is never trained "
            "or saved; keep layers in an nn.ModuleList or nn.ModuleDict"
        )
    again = blueprint.network(path, seed=1)
    again.load_state_dict(network.state_dict())
    outputs = []
    for each in (network, again):
        with seeded(0):
            outputs.append(tensors(each.eval()(example)))
    if all(map(_alike, *outputs)):
        return None
    theirs = dict(_attributes(again))
    differing = (n for n, x in _attributes(network) if n in theirs and not _alike(x, theirs[n]))
    return (
        f"a second build with the same weights computes something else, since "
        f"{_shown(next(differing, 'something random'))!r} is not in the state_dict; make it a "
        "parameter or a persistent buffer"
    )


@torch.no_grad()
def unshared(blueprint: Blueprint, path: Architecture) -> str | None:
    """Name what a network needs that shared weights would not carry."""
    network = blueprint.network(path)
    shake(list(network.parameters()))
    before = {name: tensor.clone() for name, tensor in _buffers(network)}
    network.train()(noisy_example(blueprint))
    for name, tensor in _buffers(network):
        if name in before and not _alike(tensor, before[name]):
            return (
                f"{_shown(name)!r} changes in training, but is neither a parameter nor a norm's "
                "statistic"
            )
    return unsaved(blueprint, path)


def first_fault(blueprint: Blueprint, check: Callable[..., str | None]) -> str | None:
    """Return what a check finds in some typical networks, with that network's configuration."""
    space = blueprint.space.unrestricted
    for path in dict.fromkeys(map(space.canonical, typical(space))):
        with seeded(0):
            if reason := check(blueprint, path):
                return f"{reason} (in {quoted(space.values(path), 300)})"
    return None


def _alike(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, 1e-4, 1e-5, True)


def _shown(name: str) -> str:
    return name.removeprefix("module.")


def _buffers(network: nn.Module) -> Iterator[tuple[str, Tensor]]:
    for prefix, module in network.named_modules():
        if not isinstance(module, RUNNING_NORMS):
            yield from module.named_buffers(prefix, recurse=False)


def _attributes(network: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """Yield the tensors that modules hold in any way, also in plain lists and dicts."""
    for prefix, module in network.named_modules():
        plain = {name: value for name, value in vars(module).items() if name[0] != "_"}
        for name, value in (module._buffers | plain).items():
            for place, leaf in enumerate(leaves := tree_leaves(value)):
                full = f"{prefix}.{name}" + f"[{place}]" * (len(leaves) > 1 or leaf is not value)
                if isinstance(leaf, nn.Module):
                    yield from leaf.named_parameters(full)
                elif isinstance(leaf, Tensor):
                    yield full, leaf


def _name_of(stray: Tensor, network: nn.Module) -> str:
    names = (repr(_shown(name)) for name, tensor in _attributes(network) if tensor is stray)
    return next(names, f"of shape {tuple(stray.shape)}")
