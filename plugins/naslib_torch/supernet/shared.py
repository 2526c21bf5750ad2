"""The supernet of a graph of op and edge choices, which also runs and differentiates mixtures."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from naslib_core.benchmark.trainer import Curvature, Gradients, Lookahead, Subnet, SupernetSettings
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Relaxation
from naslib_core.typing import Floats
from naslib_torch.networks.family import Network
from naslib_torch.recipe import Recipe
from naslib_torch.seeding import seeded
from naslib_torch.supernet.cell import Switch, Weight
from naslib_torch.supernet.layouts import build_supernet
from naslib_torch.supernet.paths import Paths
from naslib_torch.supernet.survey import survey_of
from naslib_torch.trainer.account import Account
from naslib_torch.training.descent import Descent


class SharedWeights(Paths):
    """Meets the core's ``Supernet`` protocol, which documents the methods."""

    def __init__(
        self, recipe: Recipe, settings: SupernetSettings, account: Account, key: tuple[int, ...]
    ) -> None:
        self._blueprint = blueprint = recipe.blueprint
        super().__init__(recipe, settings, account, key, blueprint.pipeline)
        self._switch = Switch()
        self.relaxation = Relaxation(blueprint.space)
        choices = enumerate(self.relaxation.space.choices)
        self._settled = {position: {0: 1.0} for position, c in choices if len(c.values) == 1}
        self._optional = np.zeros(self.relaxation.width, dtype=bool)
        for group in self.relaxation.edge_groups:
            self._optional[[i for edge in group.edges for i in edge.entries]] = True
        count = len(recipe.data.valid)
        with seeded(*key):
            network = build_supernet(blueprint, self.relaxation, self._switch, settings)
            # Shuffled, since a batch of one class would mislead both the score and the norms.
            self._order = (
                torch.arange(count) if blueprint.family.recurrent else torch.randperm(count)
            )
        self.network = network.to(recipe.device)
        self._descent = Descent(self.network.parameters(), self._pipeline)
        self._weights = self._descent.weights
        self._dropped = 0.0

    def extremes(self) -> tuple[Architecture, Architecture]:
        return survey_of(self._blueprint).extremes

    def _selected(self, subnet: Subnet) -> Network:
        self.select(subnet)
        if self._dropped != self._dropping:
            self._dropped = self._dropping
            self.network.set_drop_path(self._dropping)
        return self.network

    def select(self, subnet: Subnet, *, leaf: Tensor | None = None) -> None:
        """Make ``network`` run a subnet. ``leaf`` is the mixture as a differentiable tensor."""
        relaxation = self.relaxation
        if isinstance(subnet, tuple):
            if relaxation.space.clip(subnet) != subnet:
                raise InputError(f"{quoted(subnet)} is no path of {relaxation.space.name!r}")
            self._switch.shares = {position: {i: 1.0} for position, i in enumerate(subnet)}
            return
        fits = np.shape(subnet) == (relaxation.width,)
        if not (fits and relaxation.maxima(np.abs(subnet))[~self._optional].all()):
            raise InputError(
                f"a mixture of {relaxation.space.name!r} is {relaxation.width} numbers, with one "
                f"that is not 0 for each choice, and {quoted(subnet)} is not; see Relaxation"
            )
        plain = np.asarray(subnet, dtype=float).tolist()
        weights: Sequence[Weight] = plain if leaf is None else leaf.unbind()
        self._switch.shares = self._settled | {
            d.position: {i: w for i, w in enumerate(weights[d.span]) if plain[d.span.start + i]}
            for d in relaxation.decisions
        }

    def _loss(self, drawn: object, subnet: Subnet, leaf: Tensor | None = None) -> Tensor:
        self.select(subnet, leaf=leaf)
        return self._pass(drawn, self.network)[1]

    def gradients(
        self,
        batch: object,
        mixture: Floats,
        *,
        offset: Floats | None = None,
        of_weights: bool = False,
    ) -> Gradients:
        with self._account.working(), self._moved(offset), self._frozen(not of_weights):
            leaf = self._tensor(mixture).requires_grad_()
            loss = self._loss(batch, mixture, leaf)
            found = _array(_gradient(loss, [leaf, *(self._weights if of_weights else ())]))
            return Gradients(float(loss.detach()), found[: len(leaf)], found[len(leaf) :])

    def lookahead(self, batch: object, mixture: Floats, progress: float) -> Lookahead:
        pipeline, rate = self._pipeline, self._rate(batch, progress)
        with self._account.working():
            gradient = _gradient(self._loss(batch, mixture), self._weights)
            kept = min(1.0, pipeline.clip / (float(gradient.norm()) + 1e-6)) if pipeline.clip else 1
            drifts = []
            for weights in self._weights:
                state = self._descent.weight_optimizer.state.get(weights, {})
                velocity = state.get("momentum_buffer", 0.0)
                drifts.append(pipeline.l2 * weights.detach() + pipeline.momentum * velocity)
            return Lookahead(_array(-rate * (kept * gradient + _flat(drifts))), rate * kept)

    def curvature(self, batch: object, mixture: Floats) -> Curvature:
        with self._account.working(), self._frozen(True):
            leaf = self._tensor(mixture).requires_grad_()
            gradient = _gradient(self._loss(batch, mixture, leaf), [leaf], create_graph=True)

        def times(vector: Floats) -> Floats:
            with self._account.working():
                along = gradient @ self._tensor(vector)
                return _array(_gradient(along, [leaf], retain_graph=True))

        return Curvature(_array(gradient), times)

    def _tensor(self, vector: Floats) -> Tensor:
        return torch.tensor(vector, dtype=self._weights[0].dtype, device=self._device)

    @contextlib.contextmanager
    def _frozen(self, frozen: bool) -> Iterator[None]:
        learning = [weights for weights in self._weights if weights.requires_grad and frozen]
        for weights in learning:
            weights.requires_grad_(False)
        try:
            yield
        finally:
            for weights in learning:
                weights.requires_grad_(True)

    @contextlib.contextmanager
    def _moved(self, offset: Floats | None) -> Iterator[None]:
        """Swap other values in, since adding and subtracting would not give the same bits back."""
        if offset is None:
            yield
            return
        before = [weights.data for weights in self._weights]
        parts = self._tensor(offset).split([weights.numel() for weights in before])
        try:
            for weights, part in zip(self._weights, parts, strict=True):
                weights.data = weights.data + part.view(weights.shape)
            yield
        finally:
            for weights, values in zip(self._weights, before, strict=True):
                weights.data = values


def _gradient(loss: Tensor, by: Sequence[Tensor], **options: Any) -> Tensor:
    """Return the gradients as one vector, with zeros for whatever the loss does not depend on."""
    wanted = [tensor for tensor in by if tensor.requires_grad and loss.requires_grad]
    found = torch.autograd.grad(loss, wanted, allow_unused=True, **options) if wanted else ()
    known = {
        id(tensor): part for tensor, part in zip(wanted, found, strict=True) if part is not None
    }
    return _flat([known[id(t)] if id(t) in known else torch.zeros_like(t) for t in by])


def _flat(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat([part.reshape(-1) for part in parts])


def _array(vector: Tensor) -> Floats:
    return vector.detach().cpu().double().numpy()
