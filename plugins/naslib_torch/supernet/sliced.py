"""A supernet of the stand-alone networks themselves, which run on slices of shared tensors."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

import torch

from naslib_core.benchmark.trainer import Inherited, Subnet, SupernetSettings
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Relaxation
from naslib_torch.networks.counts import count_parameters
from naslib_torch.networks.family import Network
from naslib_torch.networks.layers import RUNNING_NORMS
from naslib_torch.recipe import Recipe
from naslib_torch.seeding import seeded
from naslib_torch.supernet.paths import Paths
from naslib_torch.supernet.pool import Pool, Slices
from naslib_torch.supernet.survey import survey_of
from naslib_torch.trainer.account import Account
from naslib_torch.training.descent import Descent
from naslib_torch.training.feed import Batch
from naslib_torch.training.loop import Checkpoint, copied

_CALIBRATING = 1_024
"""So many training examples give a path's norms their statistics."""

_MOST_NETWORKS, _MOST_WEIGHTS = 256, 20_000_000
"""Networks are kept for their next use, up to so many and so many parameters in all."""


class _Built(NamedTuple):
    network: Network
    slices: Slices
    size: int


class SlicedWeights(Paths):
    """Meets the core's ``SlicedSupernet`` protocol, which documents the methods."""

    def __init__(
        self, recipe: Recipe, settings: SupernetSettings, account: Account, key: tuple[int, ...]
    ) -> None:
        if settings.partial_channels > 1 or settings.batch_norm == "running":
            raise InputError(
                "this supernet runs each network as it is built, and recalibrates its norms; "
                "leave partial_channels and batch_norm as they are"
            )
        self._blueprint = blueprint = recipe.blueprint
        self._survey = survey = survey_of(blueprint)
        self._space = space = blueprint.space.unrestricted
        usual = space.repair([survey.settled.get(*at) for at in enumerate(survey.extremes[0])])
        super().__init__(recipe, settings, account, key, blueprint.pipeline_of(space.graph(usual)))
        self._own = blueprint.own_optimizer(usual)
        if self._own is not None and settings.learning_rate is not None:
            raise InputError("your own optimizer sets the learning rate; leave learning_rate out")
        self._pool, self._built = Pool(self._device), dict[Architecture, _Built]()
        with seeded(*key):
            self._order = torch.randperm(len(recipe.data.valid))
            self._seed = int(torch.randint(2**31, ()))
            for path in survey.sample:
                self._pool.admit(survey.pieces(blueprint.network(path, seed=self._seed)))
        self._descent = Descent(self._pool.weights.values(), self._pipeline, self._own)

    @functools.cached_property
    def relaxation(self) -> Relaxation:
        return Relaxation(self._space, paths_only=True)

    def extremes(self) -> tuple[Architecture, Architecture]:
        return self._survey.extremes

    def settled(self) -> Mapping[int, int]:
        return dict(self._survey.settled)

    def _selected(self, subnet: Subnet) -> Network:
        if not isinstance(subnet, tuple):
            self._no_mixtures()
        if (built := self._built.pop(subnet, None)) is None:
            built = self._build(subnet)
        self._built[subnet] = self._latest = built
        built.slices.load_weights()
        if self._pipeline.drop_path:
            built.network.set_drop_path(self._dropping)
        return built.network

    def _build(self, path: Architecture) -> _Built:
        if not self._space.is_valid(path):
            raise InputError(f"{quoted(path)} is no path of {self._space.name!r}")
        network = self._blueprint.network(path, seed=self._seed)
        pieces = self._survey.pieces(network)
        if not all(map(self._pool.holds, pieces)):
            with seeded(*self._key, len(self._pool.weights), 1):
                self._pool.admit(pieces)
            self._built.clear()
            self._descent = self._descent.over(self._pool.weights.values())
        if self._device.type != "cpu":
            before = [*network.parameters()]
            moved = dict(zip(map(id, before), network.to(self._device).parameters(), strict=True))
            pieces = [piece._replace(parameter=moved[id(piece.parameter)]) for piece in pieces]
        size = count_parameters(network)
        held = size + sum(built.size for built in self._built.values())
        while self._built and (len(self._built) >= _MOST_NETWORKS or held > _MOST_WEIGHTS):
            held -= self._built.pop(next(iter(self._built))).size
        return _Built(network, Slices(self._pool, pieces), size)

    def _backward(self, loss: torch.Tensor) -> None:
        loss.backward()
        self._latest.slices.move_gradients()

    def _ready(self, subnet: Subnet, batches: int | None) -> Network:
        """Return a path whose norms have statistics of its own, from so many batches at most."""
        network = self._selected(subnet).train()
        norms = {
            norm: norm.momentum
            for norm in network.modules()
            if isinstance(norm, RUNNING_NORMS) and norm.track_running_stats and norm.training
        }
        if not norms:
            return network
        network.eval()  # without dropout, as in validation
        calibration = self._calibration[:batches]
        with torch.no_grad(), seeded(0, device=self._device), self._account.passes:
            for count, batch in enumerate(calibration, start=1):
                for norm in norms:
                    if count == 1:
                        norm.train().reset_running_stats()
                    norm.momentum = 1 / count
                network(batch.inputs)
        for norm, momentum in norms.items():
            norm.momentum = momentum
        return network.train()

    @functools.cached_property
    def _calibration(self) -> list[Batch]:
        count = math.ceil(_CALIBRATING / self._pipeline.batch_size)
        with seeded(*self._key, 0, 1, device=self._device):
            return list(itertools.islice(self._feed.batches(self._splits["train"]), count))

    def inherited(self, architecture: Architecture, epochs: int = 1) -> Inherited:
        with self._account.working():
            weights = copied(self._ready(architecture, None).state_dict())
        return Inherited(architecture, epochs, Checkpoint(0, weights, {}))

    def _no_mixtures(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            f"the supernet of {self._space.name!r} runs one network at a time, and cannot blend "
            "options; use a method that samples paths, such as spos"
        )

    gradients = lookahead = curvature = _no_mixtures
