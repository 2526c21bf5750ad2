"""The trainer of a live benchmark."""

from __future__ import annotations

import functools
from collections.abc import Collection
from typing import get_args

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
from naslib_torch.trainer import proxies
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

    @property
    def offers(self) -> Collection[str]:
        blueprint = self._recipe.blueprint
        shares = not supernet_obstacle(blueprint)
        met = {"supernet": shares, "vectors": blueprint.task.kind != "language"}
        met["single-paths"] = shares and _is_sliced(blueprint)
        return [need for need, offered in met.items() if offered]

    def supernet(self, settings: SupernetSettings) -> SharedWeights | SlicedWeights:
        if reason := supernet_obstacle(self._recipe.blueprint):
            name = self._recipe.blueprint.space.name
            raise InputError(f"no supernet can hold the space {name!r}: {reason}")
        self._supernets += 1
        kind = SlicedWeights if _is_sliced(self._recipe.blueprint) else SharedWeights
        return kind(self._recipe, settings, self._account, (self._seed, self._supernets))

    def proxy(self, name: Proxy, architecture: Architecture) -> float:
        recipe = self._recipe
        if name not in get_args(Proxy):
            raise InputError(
                f"{quoted(name)} is no score; choose from {', '.join(get_args(Proxy))}"
            )
        if name not in ("snip", "grad-norm") and "vectors" not in self.offers:
            raise InputError(f"{name} is not defined on tokens; use snip or grad-norm")
        with self._account.working(), seeded(self._seed, 0, device=recipe.device):
            network = recipe.blueprint.network(architecture, seed=self._seed).to(recipe.device)
            batch = self._batch._replace(memory=None)
            return proxies.score(name, network, recipe.feed(), batch, self._account.passes)

    @functools.cached_property
    def _batch(self) -> Batch:
        """One for all architectures, and of one size everywhere, since scores vary with it."""
        recipe = self._recipe
        feed = recipe.feed(recipe.blueprint.pipeline.replace(batch_size=_SCORED_EXAMPLES))
        with seeded(self._seed, device=recipe.device):
            return next(feed.batches(recipe.data.train))
