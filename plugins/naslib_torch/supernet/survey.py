"""What must be known of a space's networks before they can share weights."""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from naslib_core.errors import quoted
from naslib_core.space import Architecture, Choice
from naslib_torch.choices import variants
from naslib_torch.networks.counts import count_parameters
from naslib_torch.networks.layers import RUNNING_NORMS
from naslib_torch.probing import Effect, climbed, effects, noisy_example, shake, typical
from naslib_torch.recipe import Blueprint
from naslib_torch.seeding import seeded
from naslib_torch.supernet.dataflow import Seams, seams_of
from naslib_torch.supernet.pieces import Piece, pieces_of
from naslib_torch.supernet.roles import roles, varying_lists

_surveys: weakref.WeakKeyDictionary[Blueprint, Survey] = weakref.WeakKeyDictionary()


def survey_of(blueprint: Blueprint) -> Survey:
    """Return a blueprint's survey, which all its supernets share."""
    if blueprint not in _surveys:
        _surveys[blueprint] = Survey(blueprint)
    return _surveys[blueprint]


class Survey:
    """Facts from a fixed sample of a blueprint's networks, each found when it is first needed."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._reference, self._space = weakref.ref(blueprint), blueprint.space.unrestricted

    @property
    def _blueprint(self) -> Blueprint:
        blueprint = self._reference()
        assert blueprint is not None
        return blueprint

    @functools.cached_property
    def extremes(self) -> tuple[Architecture, Architecture]:
        """The architectures with the most parameters and the fewest."""
        size = functools.cache(lambda path: count_parameters(self._blueprint.network(path)))
        return climbed(self._space, size), climbed(self._space, lambda path: -size(path))

    @functools.cached_property
    def sample(self) -> list[Architecture]:
        """The largest architecture, those one choice away from it, and some others."""
        space, (largest, smallest) = self._space, self.extremes
        near = (v for at in range(len(space.choices)) for v in variants(space, largest, at))
        paths = [largest, *filter(space.is_valid, near), smallest, *typical(space)]
        return list(dict.fromkeys(map(space.canonical, paths)))

    @functools.cached_property
    def _varying(self) -> frozenset[str]:
        return varying_lists(map(self._blueprint.network, self.sample))

    @functools.cached_property
    def _has_seams(self) -> bool:
        return any(self._seams(self._blueprint.network(path)) != Seams() for path in self.sample)

    def _seams(self, network: nn.Module) -> Seams:
        with seeded(0):
            return seams_of(network, self._blueprint.task.blank(2))

    def pieces(self, network: nn.Module) -> list[Piece]:
        """Return what a network, which is on the CPU, shares."""
        seams = self._seams(network) if self._has_seams else Seams()
        return list(pieces_of(roles(network, self._varying), seams))

    @functools.cached_property
    def settled(self) -> dict[int, int]:
        """A value for each choice that acts only through training, by its position."""
        pipeline, found = self._blueprint.pipeline, effects(self._blueprint)
        return {
            position: _default(choice, getattr(pipeline, choice.name, None))
            for position, choice in enumerate(self._space.choices)
            if found[position] is Effect.TRAINING
        }

    @functools.cached_property
    def obstacle(self) -> str | None:
        """Why the networks cannot share weights, or ``None`` if they can."""
        if not self._space.choices:
            return "it has no choices"
        for path in dict.fromkeys(map(self._space.canonical, typical(self._space))):
            with seeded(0):
                if reason := _unshared(self._blueprint, path):
                    return f"{reason} (in {quoted(self._space.values(path), 300)})"
        if Effect.OUTPUTS not in effects(self._blueprint):
            return "its choices change only the training, and all its networks are one"
        return None


def _default(choice: Choice, usual: Any) -> int:
    """Return the pipeline's own value or the nearest to it, or else the middle or first one."""
    values = choice.values
    if isinstance(usual, int | float) and usual > 0 and choice.range is not None:
        return int(choice.range.nearest(usual))
    if choice.range is None and usual in values:
        return int(values.index(usual))
    ends = (values[0], values[-1], usual)
    if choice.range is None and choice.ordered and all(_is_positive(end) for end in ends):
        return int(np.argmin([abs(math.log(value / usual)) for value in values]))
    return (len(values) - 1) // 2 * choice.ordered


def _is_positive(value: Any) -> bool:
    return isinstance(value, int | float) and value > 0


class _Leaves(TorchFunctionMode):
    """Collects the parameters that a block computes with."""

    def __init__(self) -> None:
        super().__init__()
        self.found: dict[int, Tensor] = {}

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        self.found |= {id(x): x for x in tree_leaves((args, kwargs)) if isinstance(x, nn.Parameter)}
        return func(*args, **(kwargs or {}))


@torch.no_grad()
def _unshared(blueprint: Blueprint, path: Architecture) -> str | None:
    """Name what a network needs that its shared weights would not carry."""
    network, example = blueprint.network(path), noisy_example(blueprint)
    shake(list(network.parameters()))
    before = {name: tensor.clone() for name, tensor in _buffers(network)}
    with _Leaves() as used:
        network.train()(example)
    known = {id(weights) for weights in network.parameters()}
    for stray in (weights for key, weights in used.found.items() if key not in known):
        return (
            f"the parameter {_name_of(stray, network)} is not registered, so it is never trained "
            "or saved; keep layers in an nn.ModuleList or nn.ModuleDict"
        )
    for name, tensor in _buffers(network):
        if name in before and not _alike(tensor, before[name]):
            return (
                f"{_shown(name)!r} changes in training, but is neither a parameter nor a norm's "
                "statistic"
            )
    again = blueprint.network(path, seed=1)
    again.load_state_dict(network.state_dict())
    outputs = []
    for each in (network, again):
        with seeded(0):
            outputs.append([x for x in tree_leaves(each.eval()(example)) if isinstance(x, Tensor)])
    if all(map(_alike, *outputs)):
        return None
    theirs = dict(_attributes(again))
    differing = (n for n, x in _attributes(network) if n in theirs and not _alike(x, theirs[n]))
    return (
        f"a second build with the same weights computes something else, since "
        f"{_shown(next(differing, 'something random'))!r} is not in the state_dict; make it a "
        "parameter or a persistent buffer"
    )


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
