"""The trainer of a live benchmark."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from naslib_core.benchmark.trainer import Meter, Proxy, SupernetSettings
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture
from naslib_torch.modules.blueprint import ModuleBlueprint
from naslib_torch.recipe import Blueprint, Recipe
from naslib_torch.seeding import seeded
from naslib_torch.supernet.layouts import obstacle
from naslib_torch.supernet.shared import SharedWeights
from naslib_torch.supernet.sliced import SlicedWeights
from naslib_torch.supernet.survey import survey_of
from naslib_torch.trainer import az_nas, proxies
from naslib_torch.trainer.account import Account
from naslib_torch.training.feed import Batch

_SCORED_EXAMPLES = 64


def _is_sliced(blueprint: Blueprint) -> bool:
    """Say whether a supernet would be made of the stand-alone networks, and not of mixed cells."""
    if isinstance(blueprint, ModuleBlueprint):
        return True
    return bool(obstacle(blueprint) and blueprint.space.choices and not blueprint.family.recurrent)


def supernet_obstacle(blueprint: Blueprint) -> str | None:
    """Say why a blueprint has no supernet of either kind, or return ``None`` if it has one."""
    return survey_of(blueprint).obstacle if _is_sliced(blueprint) else obstacle(blueprint)


class MeteredTrainer:
    """Meets the core's ``Trainer`` protocol. It holds a recipe, which has no test data.

    ``share`` is the part of the benchmark's training examples that the recipe has.
    """

    def __init__(self, recipe: Recipe, meter: Meter, seed: int, *, share: float = 1.0) -> None:
        self.metric = recipe.blueprint.metric
        self._recipe = recipe
        self._account = Account(recipe, meter, share)
        self._seed = seed
        self._supernets = 0
        self._batches: list[Batch] = []
        self._scored: tuple[object, Any] = (None, None)

    @property
    def offers(self) -> Collection[str]:
        blueprint = self._recipe.blueprint
        shares = not supernet_obstacle(blueprint)
        met = {"supernet": shares, "vectors": blueprint.task.kind != "language"}
        met["single-paths"] = shares and _is_sliced(blueprint)
        scores = (f"zero-cost:{name}" for name in self._scores)
        return [*(need for need, offered in met.items() if offered), *scores]

    def supernet(self, settings: SupernetSettings) -> SharedWeights | SlicedWeights:
        if reason := supernet_obstacle(self._recipe.blueprint):
            name = self._recipe.blueprint.space.name
            raise InputError(f"no supernet can hold the space {name!r}: {reason}")
        self._supernets += 1
        kind = SlicedWeights if _is_sliced(self._recipe.blueprint) else SharedWeights
        return kind(self._recipe, settings, self._account, (self._seed, self._supernets))

    @functools.cached_property
    def _scores(self) -> Mapping[str, Callable[..., Any]]:
        kind, scores = self._recipe.blueprint.task.kind, dict[str, Any](proxies.OF_ANY_TASK)
        if kind != "language":
            scores |= proxies.OF_VECTORS | dict.fromkeys(az_nas.PARTS, az_nas.az_nas)
        return scores | ({"epe-nas": proxies.epe_nas} if kind == "classification" else {})

    def proxy(self, name: Proxy, architecture: Architecture) -> float:
        score = name if callable(name) else self._scores.get(name)
        if score is None:
            where, known = " on tokens" * (name in proxies.OF_VECTORS), sorted(self._scores)
            raise InputError(
                f"{quoted(name)} is not defined{where}; choose from {', '.join(known)}"
            )
        # The parts of AZ-NAS come from one pass, which is paid for once.
        if score is not az_nas.az_nas or self._scored[0] != (score, architecture):
            self._scored = (score, architecture), self._computed(score, architecture)
        found = self._scored[1][name] if score is az_nas.az_nas else self._scored[1]
        try:
            value = float(found.detach() if hasattr(found, "detach") else found)
        except (TypeError, ValueError, RuntimeError):
            called = getattr(name, "__name__", name)
            raise InputError(
                f"the score {called} returned {quoted(found, 60)}; return one number"
            ) from None
        return value if math.isfinite(value) else -math.inf

    def _computed(self, score: Callable[..., Any], architecture: Architecture) -> Any:
        recipe = self._recipe
        with self._account.working(), seeded(self._seed, 0, device=recipe.device):
            network = recipe.blueprint.network(architecture, seed=self._seed).to(recipe.device)
            inputs, targets, *_ = self._batch(0)
            second = functools.partial(self._batch, 1)
            batch = proxies.ScoredBatch(inputs, targets, recipe.feed().task, recipe.feed(), second)
            with self._account.passes:
                return score(network, batch)

    def _batch(self, number: int) -> Batch:
        """Return a copy of a batch that all architectures share, of one size everywhere."""
        if len(self._batches) <= number:
            recipe = self._recipe
            feed = recipe.feed(recipe.blueprint.pipeline.replace(batch_size=_SCORED_EXAMPLES))
            with seeded(self._seed, device=recipe.device):
                first = list(itertools.islice(feed.batches(recipe.data.train), number + 1))
            if len(first) <= number:  # so few examples that all are in the first: it takes half
                first.append(tree_map_only(Tensor, lambda x: x[: max(len(x) // 2, 2)], first[0]))
            self._batches = first
        copy: Batch = tree_map_only(Tensor, torch.clone, self._batches[number])
        return copy
