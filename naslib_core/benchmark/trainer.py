"""What a method that trains networks itself may ask of a benchmark.

Everything here is in numpy and plain types, so a method needs no deep-learning library. Each call
books its multiply-adds and its duration on the run's ``Meter``.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias

from naslib_core.benchmark.metric import Metric
from naslib_core.space import Architecture
from naslib_core.space.relaxation import Relaxation
from naslib_core.typing import Floats

__all__ = [
    "Curvature",
    "Gradients",
    "Lookahead",
    "Meter",
    "Proxy",
    "Subnet",
    "Supernet",
    "SupernetSettings",
    "Trainer",
    "TrainerFactory",
]

Subnet: TypeAlias = Architecture | Floats
"""A single path, or a mixture as ``Relaxation`` lays it out. What has weight 0 is not computed."""

Proxy: TypeAlias = Literal["synflow", "naswot", "jacov", "snip", "grad-norm"]


class Meter:
    """A run's account: the trainer books work here, and the harness collects it."""

    __slots__ = ("evaluations", "seconds", "spent", "wall")

    def __init__(self) -> None:
        self.evaluations = 0.0
        self.seconds = 0.0
        self.wall = 0.0
        self.spent = 0.0

    def book(self, evaluations: float, seconds: float, *, wall: float | None = None) -> None:
        """Add work, as a share of an average full training's multiply-adds, and its duration.

        Where ``seconds`` is CPU time, ``wall`` keeps the wait for a core out of the overhead.
        """
        if not (0 <= evaluations < math.inf and 0 <= seconds < math.inf):
            raise ValueError(f"cannot book {evaluations} evaluations in {seconds} seconds")
        self.evaluations += evaluations
        self.seconds += seconds
        self.wall += seconds if wall is None else wall


@dataclass(frozen=True, kw_only=True)
class SupernetSettings:
    """How a supernet differs from the pipeline's stand-alone networks.

    ``batch_norm`` says which statistics validation uses: each batch's own, or running means from
    training. ``affine`` gives the norms in cells a scale and a shift. ``extra_norms`` adds the
    norms that a space's published supernet has and its networks lack. ``None`` keeps the
    pipeline's value.

    With ``partial_channels`` of K above 1, a choice of ops acts on the first 1/K of its input's
    channels, as in PC-DARTS. The others pass by, times the sum of the ops' weights, and all are
    then shuffled. Ops that change the number of channels act on all of them.
    """

    batch_norm: Literal["batch", "running"] = "batch"
    affine: bool = False
    extra_norms: bool = True
    batch_size: int | None = None
    learning_rate: float | None = None
    partial_channels: int = 1


class Gradients(NamedTuple):
    """A batch's loss, and its gradients. ``weights`` is empty unless it was asked for."""

    loss: float
    mixture: Floats
    weights: Floats


class Lookahead(NamedTuple):
    """A step of gradient descent that was not taken: the weights' change, and its learning rate."""

    offset: Floats
    rate: float


class Curvature(NamedTuple):
    """A loss's gradient by the mixture, and what multiplies a vector by its Hessian."""

    gradient: Floats
    times: Callable[[Floats], Floats]


class Supernet(Protocol):
    """One network that holds every architecture of a space, with its weight optimizer.

    ``progress`` runs from 0 to 1 over a search, and drives the pipeline's schedules. Passes over
    the same batch meet the same dropout and noise.
    """

    @property
    def relaxation(self) -> Relaxation:
        """The layout of its mixtures."""

    def batches(self, split: Literal["train", "valid"]) -> int:
        """Return the number of batches in an epoch of a split."""

    def batch(self, split: Literal["train", "valid"]) -> object:
        """Return the next shuffled, augmented batch, for the methods below. They never run out."""

    def train(self, batch: object, subnet: Subnet, progress: float) -> float:
        """Take one step on the weights that the subnet uses, and return the loss before it.

        A loss that is not finite changes no weight.
        """

    def fine_tune(self, factor: float) -> None:
        """Restart the weight optimizer, at a constant ``factor`` times the initial rate."""

    def gradients(
        self,
        batch: object,
        mixture: Floats,
        *,
        offset: Floats | None = None,
        of_weights: bool = False,
    ) -> Gradients:
        """Differentiate the loss, as if ``offset`` had been added to the weights."""

    def lookahead(self, batch: object, mixture: Floats, progress: float) -> Lookahead:
        """Return what SGD would do, with the pipeline's rate, clipping, L2 and any momentum."""

    def curvature(self, batch: object, mixture: Floats) -> Curvature:
        """Differentiate the loss twice by the mixture. It holds until the next ``train``."""

    def validate(
        self, architecture: Subnet, *, batches: int | None = None, start: int = 0
    ) -> float:
        """Return a subnet's value in the trainer's metric, or NaN if its outputs are not finite.

        It reads all validation data, or ``batches`` fixed batches from number ``start`` on.
        """


class Trainer(Protocol):
    """A benchmark's runnable pipeline, with training and validation data only."""

    @property
    def metric(self) -> Metric:
        """What ``Supernet.validate`` returns. A table may record another metric."""

    @property
    def offers(self) -> Collection[str]:
        """Which of the needs ``supernet`` and ``vectors`` it meets."""

    def supernet(self, settings: SupernetSettings) -> Supernet:
        """Return a new supernet. Each call gives other initial weights."""

    def proxy(self, name: Proxy, architecture: Architecture) -> float:
        """Score an untrained network. Higher is better, and an undefined score is ``-inf``."""


TrainerFactory: TypeAlias = Callable[[Meter, int], Trainer]
"""Makes a run's trainer from its meter and a seed."""
