"""What a method that trains networks itself may ask of a benchmark.

Everything here is in numpy and plain types, so a method needs no deep-learning library. Each call
books its multiply-adds and its duration on the run's ``Meter``.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from naslib_core.benchmark.metric import Metric
from naslib_core.space import Architecture
from naslib_core.space.relaxation import Relaxation
from naslib_core.typing import Floats

__all__ = [
    "Curvature",
    "Gradients",
    "Inherited",
    "Lookahead",
    "Meter",
    "Proxy",
    "SlicedSupernet",
    "Subnet",
    "Supernet",
    "SupernetSettings",
    "Trainer",
    "TrainerFactory",
]

Subnet: TypeAlias = Architecture | Floats
"""A single path, or a mixture as ``Relaxation`` lays it out. What has weight 0 is not computed."""

Proxy: TypeAlias = str | Callable[[Any, Any], Any]
"""A zero-cost score's name, or a function of the trainer's own kinds of network and batch."""


class Meter:
    """A run's account: the trainer books work here, and the harness collects it."""

    __slots__ = ("evaluations", "seconds", "spent", "wall")

    def __init__(self) -> None:
        self.evaluations = 0.0
        self.seconds = 0.0
        self.wall = 0.0
        self.spent = 0.0

    def book(self, evaluations: float, seconds: float, *, wall: float | None = None) -> None:
        """Add a piece of work to the account.

        Args:
            evaluations: Its multiply-adds, as a share of those of an average full training.
            seconds: Its duration.
            wall: The real time that passed, where ``seconds`` is CPU time. It keeps the wait for a
                core out of the method's overhead.
        """
        if not (0 <= evaluations < math.inf and 0 <= seconds < math.inf):
            raise ValueError(f"cannot book {evaluations} evaluations in {seconds} seconds")
        self.evaluations += evaluations
        self.seconds += seconds
        self.wall += seconds if wall is None else wall


class Timings:
    """What times a model adds 1 to ``count``. A search then measures its answer again."""

    count = 0


@dataclass(frozen=True, kw_only=True)
class SupernetSettings:
    """How a supernet differs from the pipeline's stand-alone networks.

    Args:
        batch_norm: Which statistics validation uses: each ``"batch"``'s own, or ``"running"`` means
            from training.
        affine: Give the norms in cells a scale and a shift.
        extra_norms: Add the norms that a space's published supernet has and its networks lack.
        batch_size: The examples in a batch. ``None`` keeps the pipeline's value.
        learning_rate: The initial learning rate. ``None`` keeps the pipeline's value.
        partial_channels: With K above 1, a choice of ops acts on the first 1/K of its input's
            channels, as in PC-DARTS. The others pass by, times the sum of the ops' weights, and all
            are then shuffled. Ops that change the number of channels act on all of them.
    """

    batch_norm: Literal["batch", "running"] = "batch"
    affine: bool = False
    extra_norms: bool = True
    batch_size: int | None = None
    learning_rate: float | None = None
    partial_channels: int = 1


class Gradients(NamedTuple):
    """What ``Supernet.gradients`` returns.

    Attributes:
        loss: The batch's loss.
        mixture: Its gradient with respect to the mixture.
        weights: Its gradient with respect to the network's weights. It is empty unless asked for.
    """

    loss: float
    mixture: Floats
    weights: Floats


class Lookahead(NamedTuple):
    """A step of gradient descent that was worked out, but not taken.

    Attributes:
        offset: How the step would change the weights.
        rate: Its learning rate.
    """

    offset: Floats
    rate: float


class Curvature(NamedTuple):
    """What ``Supernet.curvature`` returns.

    Attributes:
        gradient: The gradient of the loss with respect to the mixture.
        times: A function that multiplies a vector by the Hessian.
    """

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
        """Return the number of batches in an epoch of a split.

        Args:
            split: ``"train"`` or ``"valid"``.
        """

    def batch(self, split: Literal["train", "valid"]) -> object:
        """Return the next shuffled, augmented batch, for the methods below. They never run out.

        Args:
            split: ``"train"`` or ``"valid"``.
        """

    def train(self, batch: object, subnet: Subnet, progress: float) -> float:
        """Take one step on the weights that a subnet uses.

        Args:
            batch: What ``batch`` returned.
            subnet: An architecture, or a mixture.
            progress: How far the search has come, from 0 to 1.

        Returns:
            The loss before the step. A loss that is not finite changes no weight.
        """

    def train_together(
        self, batch: object, paths: Sequence[Architecture], progress: float, *, distil: bool = False
    ) -> float:
        """Take one step on the mean of several paths' losses.

        Args:
            batch: What ``batch`` returned.
            paths: The architectures.
            progress: How far the search has come, from 0 to 1.
            distil: Let the others learn the first one's outputs in place of the targets.

        Returns:
            The first path's loss before the step.
        """

    def extremes(self) -> tuple[Architecture, Architecture]:
        """Return the paths with the most parameters and the fewest, as hill climbing finds them."""

    def fine_tune(self, factor: float) -> None:
        """Restart the weight optimizer, with a constant learning rate.

        Args:
            factor: That rate, as a multiple of the initial one.
        """

    def gradients(
        self,
        batch: object,
        mixture: Floats,
        *,
        offset: Floats | None = None,
        of_weights: bool = False,
    ) -> Gradients:
        """Return a batch's loss and its gradients. No weight changes.

        Args:
            batch: What ``batch`` returned.
            mixture: A weight for each value of each choice, as ``Relaxation`` lays them out.
            offset: Work as if this had been added to the network's weights; see ``lookahead``.
            of_weights: Differentiate with respect to the network's weights too.
        """

    def lookahead(self, batch: object, mixture: Floats, progress: float) -> Lookahead:
        """Return what SGD would do, with the pipeline's rate, clipping, L2 and any momentum.

        Args:
            batch: What ``batch`` returned.
            mixture: A weight for each value of each choice, as ``Relaxation`` lays them out.
            progress: How far the search has come, from 0 to 1.
        """

    def curvature(self, batch: object, mixture: Floats) -> Curvature:
        """Return the loss's gradient and Hessian, which hold until the next ``train``.

        Args:
            batch: What ``batch`` returned.
            mixture: The mixture at which, and with respect to which, the loss is differentiated.
        """

    def validate(
        self, architecture: Subnet, *, batches: int | None = None, start: int = 0
    ) -> float:
        """Return a subnet's value in the trainer's metric, or NaN if its outputs are not finite.

        Args:
            architecture: An architecture, or a mixture.
            batches: How many fixed batches to read. The default is all validation data.
            start: The number of the first of those batches.
        """


@dataclass(frozen=True, eq=False)
class Inherited:
    """An architecture's share of a supernet, as the ``parent`` of a trial on a live benchmark.

    Attributes:
        architecture: The architecture whose weights these are.
        epochs: How many epochs the trial runs, and pays for. The weights count as trained up to so
            many before the trial's fidelity.
        state: The weights, in a form that only the benchmark reads.
    """

    architecture: Architecture
    epochs: int
    state: object


class SlicedSupernet(Supernet, Protocol):
    """The supernet of a trainer that offers ``single-paths``: a path is its stand-alone network.

    It refuses mixtures.
    """

    def settled(self) -> Mapping[int, int]:
        """Return, by position, a default for each choice that acts only through training.

        Shared weights cannot judge such a choice, a learning rate say.
        """

    def inherited(self, architecture: Architecture, epochs: int = 1) -> Inherited:
        """Return a path's weights, with its norms' statistics recalibrated.

        Args:
            architecture: The path.
            epochs: How many further epochs a trial is to train them.
        """


class Trainer(Protocol):
    """A benchmark's runnable pipeline, with training and validation data only."""

    @property
    def metric(self) -> Metric:
        """What ``Supernet.validate`` returns. A table may record another metric."""

    @property
    def offers(self) -> Collection[str]:
        """Which of the needs ``supernet``, ``vectors`` and ``zero-cost:NAME`` it meets.

        ``single-paths`` among them says that its supernet is a ``SlicedSupernet``.
        """

    def supernet(self, settings: SupernetSettings) -> Supernet:
        """Return a new supernet. Each call gives other initial weights.

        Args:
            settings: How it differs from the pipeline's stand-alone networks.
        """

    def proxy(self, name: Proxy, architecture: Architecture) -> float:
        """Return a zero-cost score of an untrained network.

        Args:
            name: The score, such as ``"synflow"``.
            architecture: An architecture of the space.

        Returns:
            The score, of which higher is better. An undefined one is ``-inf``.
        """


def meets(trainer: Trainer, need: str) -> bool:
    """Say whether a trainer meets the need ``supernet``, ``mixtures`` or ``vectors``."""
    offers = trainer.offers
    if need == "mixtures":
        return "supernet" in offers and "single-paths" not in offers
    return need in offers


TrainerFactory: TypeAlias = Callable[[Meter, int], Trainer]
"""Makes a run's trainer from its meter and a seed."""
