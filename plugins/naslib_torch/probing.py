"""Learning about a space's networks by building a few of them."""

from __future__ import annotations

import enum
import math
import re
import weakref
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from naslib_core import fingerprint_of
from naslib_core.space import Architecture, Space
from naslib_torch.choices import training_of, variants
from naslib_torch.recipe import Blueprint
from naslib_torch.seeding import seeded

_FEWEST, _MOST = 12, 30
_MOST_SHUFFLED = 10_000
_CONTEXTS = 8
"""Beside how many sets of other choices a choice must leave the outputs alone."""
_MOST_CONTEXTS = 60


def typical(space: Space) -> list[Architecture]:
    """Return a fixed sample that has each value of a choice equally often, as far as it can.

    Where costs add up over the choices, its mean is the space's.
    """
    rng = np.random.default_rng(0)
    sizes = [len(choice.values) for choice in space.choices]
    if not sizes:
        return [space.sample(rng) for _ in range(_MOST)]
    period = math.lcm(*sizes)
    count = min(period * math.ceil(_FEWEST / period), _MOST)

    def column(size: int) -> Any:
        if size > _MOST_SHUFFLED:  # a range is spanned evenly, without listing it
            return (2 * np.arange(count) + 1) * size // (2 * count)
        return np.resize(rng.permutation(size), count)

    columns = [rng.permutation(column(size)).tolist() for size in sizes]
    rows = zip(*columns, strict=True)
    return [row if space.is_valid(row) else space.sample(rng) for row in rows]


def climbed(space: Space, size: Callable[[Architecture], float]) -> Architecture:
    """Return an architecture whose size no change of one choice raises."""
    size = cache(size)
    best = max(map(space.canonical, typical(space)), key=size)
    while True:
        start = best
        for position in range(len(space.choices)):
            others = filter(space.is_valid, variants(space, best, position))
            best = max([best, *map(space.canonical, others)], key=size)
        if best == start:
            return best


def noisy_example(blueprint: Blueprint) -> Any:
    """Return a batch of two on which different networks differ. It draws from torch's generator."""

    def noisy(tensor: Tensor) -> Tensor:
        return torch.randn_like(tensor) if blueprint.task.shape and not tensor.any() else tensor

    return tree_map_only(Tensor, noisy, blueprint.task.blank(2))


@torch.no_grad()
def shake(weights: list[nn.Parameter]) -> None:
    """Disturb weights, since a layer that starts at zero hides all before it."""
    for tensor in weights:
        if tensor.is_floating_point():
            tensor.add_(torch.randn_like(tensor), alpha=0.05)


class Effect(enum.Enum):
    """The most that a choice changes."""

    OUTPUTS = enum.auto()
    TRAINING = enum.auto()
    """Only how the network learns, as a learning rate or dropout does."""
    NONE = enum.auto()


_effects: weakref.WeakKeyDictionary[Blueprint, list[Effect]] = weakref.WeakKeyDictionary()


def effects(blueprint: Blueprint) -> list[Effect]:
    """Return the effect of each choice, from networks that differ in that choice alone."""
    if blueprint not in _effects:
        space, rng = blueprint.space.unrestricted, np.random.default_rng(0)
        contexts = [space.sample(rng) for _ in range(_MOST_CONTEXTS)]
        behaviour = cache(partial(_behaviour, blueprint))
        positions = range(len(space.choices))
        _effects[blueprint] = [_effect(space, contexts, at, behaviour) for at in positions]
    return _effects[blueprint]


def _effect(
    space: Space,
    contexts: list[Architecture],
    position: int,
    behaviour: Callable[[Architecture], tuple[str, str]],
) -> Effect:
    tried, trains = 0, False
    for context in contexts:
        valid = [
            space.canonical(v) for v in variants(space, context, position) if space.is_valid(v)
        ]
        for other in valid[:0:-1]:
            (outputs, training), first = behaviour(other), behaviour(valid[0])
            if outputs != first[0]:
                return Effect.OUTPUTS
            trains |= training != first[1]
            if trains:
                break
        tried += len(valid) > 1
        if trains and tried >= _CONTEXTS:
            break
    # A choice that constraints tie to the others never changes alone.
    return Effect.TRAINING if trains else Effect.NONE if tried else Effect.OUTPUTS


def _behaviour(blueprint: Blueprint, architecture: Architecture) -> tuple[str, str]:
    """Hash what an architecture's network computes, and what decides its training."""
    network = blueprint.network(architecture)
    weights = list(network.parameters())
    own = blueprint.own_optimizer(architecture)
    pipeline = blueprint.pipeline_of(blueprint.space.graph(architecture))
    described = f"{network} {training_of(pipeline)} {None if own is None else own(weights)}"
    learning = [re.sub(r" at 0x[0-9a-fA-F]+", "", described), [w.requires_grad for w in weights]]
    with seeded(0), torch.no_grad():
        initial = _hashed(weights)
        for tensor in weights:  # so that a choice of initial values does not count as outputs
            if tensor.is_floating_point():
                tensor.normal_(std=1 if tensor.dim() < 2 else math.prod(tensor.shape[1:]) ** -0.5)
        example = noisy_example(blueprint)
        outputs = _hashed([network.eval()(example), [tensor.shape for tensor in weights]])
        return outputs, fingerprint_of(learning, initial, _hashed(network.train()(example)))


def _hashed(values: Any) -> str:
    parts = (
        leaf.detach().double().reshape(1, -1).numpy() if isinstance(leaf, Tensor) else str(leaf)
        for leaf in tree_leaves(values)
    )
    return fingerprint_of(*parts)
