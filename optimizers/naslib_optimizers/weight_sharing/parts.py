"""The three kinds of part that a weight-sharing method is made of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, cast

from naslib_core import Architecture
from naslib_core.benchmark.trainer import Subnet
from naslib_core.space import Relaxation
from naslib_core.typing import Floats

if TYPE_CHECKING:
    from naslib_optimizers.weight_sharing.samplers import Softmax
    from naslib_optimizers.weight_sharing.search import WeightSharing


class Part:
    """A part of one run. It has ``config``, ``space``, ``rng``, ``supernet`` and ``relaxation``.

    Prepare anything else in ``setup``.
    """

    def __init__(self, search: WeightSharing) -> None:
        self.search = search
        self.config: Any = search.config
        self.space, self.rng = search.space, search.rng
        self.supernet = search.supernet
        self.setup()

    @cached_property
    def relaxation(self) -> Relaxation:
        """The layout of the supernet's mixtures."""
        return self.supernet.relaxation

    def setup(self) -> None:
        """Prepare a run."""


class Sampler(Part, ABC):
    """Decides which part of the supernet each step trains.

    Subclass this for a distribution over paths, and ``Softmax`` for one that is learned by
    gradient descent.

    Args:
        search: The method at work, which makes its own parts.
    """

    @abstractmethod
    def candidate(self) -> Architecture:
        """Return a random architecture of the space."""

    def subnet(self, progress: float) -> Subnet:
        """Return the path or mixture to train.

        Args:
            progress: The share of the search that is done, from 0 to 1.
        """
        return self.candidate()

    def learn(self, train: object, progress: float) -> None:
        """Improve the distribution.

        Args:
            train: The batch that the shared weights will see next.
            progress: The share of the search that is done, from 0 to 1.
        """

    def weights(self) -> Mapping[str, Sequence[float]] | None:
        """Return each choice's preferences over its values, for the report."""
        return None


class _BesideSampler(Part):
    needs_logits: ClassVar[bool] = True
    """Whether the part works only with a ``Softmax`` or one of its subclasses."""

    @property
    def sampler(self) -> Softmax:
        """The run's sampler: a ``Softmax``, unless ``needs_logits`` is false."""
        return cast("Softmax", self.search.sampler)


class Regularizer(_BesideSampler, ABC):
    """A penalty on the architecture weights, which is added to the validation loss.

    Args:
        search: The method at work, which makes its own parts.
    """

    @abstractmethod
    def gradient(self, logits: Floats, progress: float) -> Floats:
        """Return the penalty's gradient by the logits, scaled by ``config.regularization``.

        Args:
            logits: The sampler's logits, as ``relaxation`` lays them out. A sampler's further
                logits follow those.
            progress: The share of the search that is done, from 0 to 1.
        """


class Discretization(_BesideSampler):
    """Turns the trained supernet into an architecture. As it is, it takes the greatest weights.

    Args:
        search: The method at work, which makes its own parts.
    """

    def reserve(self) -> float:
        """Return the share of the budget that the search must leave for ``final``."""
        return 0.0

    def provisional(self) -> Architecture:
        """Return the incumbent after an epoch."""
        return self.sampler.strongest()

    def final(self) -> Iterator[Architecture]:
        """Yield ever better answers once the search is over. The work is charged as validation.

        ``search.validate`` and ``search.train`` keep that work within the budget.
        """
        return iter(())
