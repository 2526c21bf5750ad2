"""One step on a network's weights, as a pipeline prescribes it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from naslib_torch.pipeline import Pipeline

OwnOptimizer = Callable[[list[nn.Parameter]], torch.optim.Optimizer]


def learning_rate(pipeline: Pipeline, progress: float) -> float:
    """Return the rate once ``progress`` epochs, a fraction included, are done."""
    if pipeline.annealing == "constant":
        return pipeline.learning_rate
    done = math.floor(progress) if pipeline.annealing == "cosine-by-epoch" else progress
    span = pipeline.learning_rate - pipeline.min_learning_rate
    return pipeline.min_learning_rate + span * (1 + math.cos(math.pi * done / pipeline.epochs)) / 2


class Descent:
    """The weight optimizer, with the pipeline's clipping, penalties and decay around it.

    The rates of the user's ``own`` optimizer change in the same proportion as the pipeline's.
    """

    def __init__(
        self, weights: Iterable[nn.Parameter], pipeline: Pipeline, own: OwnOptimizer | None = None
    ) -> None:
        self.weights = list(weights)
        self.pipeline, self._own = pipeline, own
        self._foreach = self.weights[0].device.type in ("cpu", "cuda")
        if own is None:
            self.weight_optimizer = _weight_optimizer(self.weights, pipeline, self._foreach)
        else:
            self.weight_optimizer = own(self.weights)
        groups = self.weight_optimizer.param_groups
        self._paces = [group["lr"] / pipeline.learning_rate for group in groups]

    def restarted(self, pipeline: Pipeline) -> Descent:
        """Return a descent without momentum, in which the user's rates keep their proportion."""
        fresh = Descent(self.weights, pipeline, self._own)
        fresh._paces = self._paces
        return fresh

    def over(self, weights: Iterable[nn.Parameter]) -> Descent:
        """Return the descent of other weights, in which those that stay keep their state."""
        wider = Descent(weights, self.pipeline, self._own)
        wider._paces, states = self._paces, self.weight_optimizer.state
        wider.weight_optimizer.state.update({w: states[w] for w in wider.weights if w in states})
        return wider

    def step(self, loss: Tensor, rate: float) -> None:
        """Descend the loss. Weights that it does not depend on stay as they are."""
        self.clear()
        loss.backward()
        self.apply(rate)

    def clear(self) -> None:
        """Forget the gradients."""
        for weights in self.weights:
            weights.grad = None

    def apply(self, rate: float) -> None:
        """Descend the gradients that have added up since ``clear``."""
        pipeline = self.pipeline
        if pipeline.clip:
            nn.utils.clip_grad_norm_(self.weights, pipeline.clip, foreach=self._foreach)
        if pipeline.l1 or pipeline.decoupled_decay:
            with torch.no_grad():
                for weights in self.weights:
                    if weights.grad is not None:
                        weights.grad.add_(weights.sign(), alpha=pipeline.l1)
                        weights.mul_(1 - rate * pipeline.decoupled_decay)
        for group, pace in zip(self.weight_optimizer.param_groups, self._paces, strict=True):
            group["lr"] = rate * pace
        self.weight_optimizer.step()


def _weight_optimizer(
    weights: list[nn.Parameter], pipeline: Pipeline, fused: bool
) -> torch.optim.Optimizer:
    rate, momentum = pipeline.learning_rate, pipeline.momentum
    if pipeline.optimizer == "adam":
        betas = (momentum, 0.999)
        return torch.optim.Adam(weights, rate, betas, pipeline.epsilon, pipeline.l2, fused=fused)
    if pipeline.optimizer == "rmsprop":
        settings = {"momentum": momentum, "epsilon": pipeline.epsilon, "l2": pipeline.l2}
        return _RmsProp(weights, {"lr": rate, **settings})
    nesterov = pipeline.nesterov and momentum > 0
    return torch.optim.SGD(
        weights, rate, momentum, weight_decay=pipeline.l2, nesterov=nesterov, foreach=fused
    )


class _RmsProp(torch.optim.Optimizer):
    """RMSProp as in TensorFlow 1, which NAS-Bench-101 used.

    Unlike torch's, it adds epsilon under the root, starts the mean square at 1 and keeps the rate
    inside the momentum. With that benchmark's epsilon of 1 the differences are large.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weights in group["params"]:
            if weights.grad is None:
                continue
            state = self.state[weights]
            if not state:
                state.update(square=torch.ones_like(weights), velocity=torch.zeros_like(weights))
            gradient = weights.grad.add(weights, alpha=group["l2"])
            root = (state["square"].lerp_(gradient.square(), 0.1) + group["epsilon"]).sqrt_()
            state["velocity"].mul_(group["momentum"]).addcdiv_(gradient, root, value=group["lr"])
            weights.sub_(state["velocity"])
