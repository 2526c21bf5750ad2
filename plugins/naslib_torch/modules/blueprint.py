"""Networks that the user's own function builds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from naslib_core import Metric
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture
from naslib_torch.calling import called
from naslib_torch.data.splits import Task
from naslib_torch.modules.feed import Criteria, ModuleFeed
from naslib_torch.networks.cell import CellFactory
from naslib_torch.networks.family import Family, Network
from naslib_torch.networks.layers import Style
from naslib_torch.pipeline import Pipeline
from naslib_torch.recipe import Blueprint
from naslib_torch.seeding import seeded
from naslib_torch.training.descent import OwnOptimizer

Build = Callable[[dict[str, Any]], nn.Module]
Optimizers = Callable[[list[nn.Parameter], dict[str, Any]], torch.optim.Optimizer]

_OF_NETWORKS = (
    *("depth", "width", "activation", "norm_momentum"),
    *("dropout", "drop_path", "shake_shake", "auxiliary"),
)
OF_OPTIMIZERS = (
    *("optimizer", "learning_rate", "min_learning_rate", "momentum", "nesterov", "epsilon"),
    *("l2", "decoupled_decay"),
)


class Wrapped(Network):
    """The user's ``module``, called with a batch's inputs as its arguments."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, inputs: Any) -> Any:
        return called(self.module, inputs)


@dataclass(frozen=True, kw_only=True)
class OwnModules(Family):
    """The user's functions. ``plain`` says that the data reach the module unprepared."""

    build: Build = field(repr=False)
    criteria: Criteria = field(repr=False)
    optimizer: Optimizers | None = field(repr=False)
    plain: bool

    spatial = False

    @property
    def ignores(self) -> tuple[str, ...]:  # type: ignore[override]
        further = ("mixup", "autoaugment") * self.plain
        return _OF_NETWORKS + further + OF_OPTIMIZERS * (self.optimizer is not None)

    def skeleton(self, cells: CellFactory, task: Task, pipeline: Pipeline, style: Style) -> Network:
        raise TypeError("a user's module has no skeleton")


class ModuleBlueprint(Blueprint):
    """A blueprint whose networks come from ``build``, and not from a graph."""

    family: OwnModules

    @property
    def metric(self) -> Metric:
        return self.family.criteria.described(self.task)

    def feed(self, pipeline: Pipeline, device: torch.device) -> ModuleFeed:
        return ModuleFeed(self.task, pipeline, device, self.family.criteria)

    def own_optimizer(self, architecture: Architecture) -> OwnOptimizer | None:
        make, config = self.family.optimizer, self.space.values(architecture)
        return None if make is None else lambda weights: make(weights, config)

    def network(self, architecture: Architecture, *, seed: int = 0) -> Wrapped:
        with seeded(seed):
            return built(self.family.build, self.space.values(architecture), self.task)


def built(build: Build, config: dict[str, Any], task: Task) -> Wrapped:
    """Return the user's module on the CPU, with the weights of its lazy layers made."""
    try:
        module = build(config)
    except Exception as error:
        error.add_note(f"build was called with {config}")
        raise
    if not isinstance(module, nn.Module):
        raise InputError(f"build({quoted(config)}) returned {quoted(module, 60)}, not an nn.Module")
    network, weights = Wrapped(module), list(module.parameters())
    if not weights:
        raise InputError(f"build({quoted(config)}) returned a module with no parameters to train")
    if not weights[0].is_cpu:
        network.cpu()
    if any(map(nn.parameter.is_lazy, weights)):
        with torch.no_grad():
            network.eval()(task.blank(2))
        network.train()
    return network
