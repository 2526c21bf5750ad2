"""The settings of the one loop, which name its parts."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

import naslib_core as nas
from naslib_core.errors import did_you_mean, quoted
from naslib_optimizers.weight_sharing.parts import Discretization, Part, Regularizer, Sampler
from naslib_optimizers.weight_sharing.samplers import Softmax

Order = Annotated[int, Field(ge=1, le=2)]
Share = Annotated[float, Field(ge=0, lt=1)]

_KINDS = {"sampler": Sampler, "regularizer": Regularizer, "discretization": Discretization}
_BUILT_IN = {
    "sampler": {
        "softmax": "samplers:Softmax",
        "gumbel": "samplers:Gumbel",
        "dirichlet": "samplers:Dirichlet",
        "edge-softmax": "pc_darts:EdgeSoftmax",
        "controller": "reinforced:Reinforced",
        "uniform": "samplers:Uniform",
    },
    "regularizer": {
        "l2": "regularizers:L2",
        "entropy": "regularizers:Entropy",
        "beta": "beta_darts:BetaDecay",
        "none": "regularizers:NoPenalty",
    },
    "discretization": {
        "argmax": "parts:Discretization",
        "validation": "selection:Selection",
        "perturbation": "darts_pt:Perturbation",
    },
}


class Settings(nas.Config):
    """The settings of a weight-sharing method. The defaults are first-order DARTS's.

    Where ``WeightSharing.defaults`` has a value for a setting, ``None`` stands for that value.

    Attributes:
        sampler: The name of the part that draws each step's path or mixture.
        order: 2 differentiates through one step of SGD.
        architecture_rate: Adam's rate for the architecture weights or the controller.
        architecture_momentum: That Adam's first beta.
        architecture_epsilon: That Adam's epsilon.
        controller_samples: The samples in one update of the controller.
        controller_interval: The steps between two updates of the controller.
        regularizer: The name of the penalty on the architecture weights.
        regularization: The penalty's strength.
        warm_up: The share of the search in which only the shared weights learn.
        prune_to: Halfway, keep this many options of each choice. 0 keeps all.
        search_only_ops: Whether mixtures include operations that no answer can have.
        early_stopping: Whether to stop when the Hessian's dominant eigenvalue rises.
        growth: The factor by which that eigenvalue must rise.
        discretization: The name of the part that chooses the answer.
        selection: The largest share of the budget that is kept for choosing the answer.
        candidates: How many candidates are tried with the shared weights.
        screening_batches: On how many validation batches each is tried.
        finalists: How many of them then get all validation data.
        epochs: Stop after this many, if the budget lasts.
        batch_norm: Validate with each batch's own statistics, or with running ones.
        affine: Whether the norms in cells have a scale and a shift.
        extra_norms: Whether to add norms after pooling and after recurrent states.
        partial_channels: With K, a choice of operations sees 1/K of the channels.
        batch_size: That of the shared weights. The default is the pipeline's.
        learning_rate: That of the shared weights. The default is the pipeline's.
    """

    parts: ClassVar[Mapping[str, type[Part]]] = {}
    """Further samplers, regularisers and discretisations, by the names that settings may use."""

    sampler: str = "softmax"
    order: Order = 1
    architecture_rate: PositiveFloat | None = nas.tunable(None, low=1e-4, high=1e-1, log=True)
    architecture_momentum: Share | None = None
    architecture_epsilon: PositiveFloat = 1e-8
    controller_samples: Annotated[int, Field(ge=1, le=10_000)] = 1
    controller_interval: PositiveInt = 1
    regularizer: str = "l2"
    regularization: NonNegativeFloat = 1e-3
    warm_up: Share | None = 0.0
    prune_to: NonNegativeInt | None = 0
    search_only_ops: bool | None = True
    early_stopping: bool = False
    growth: Annotated[float, Field(gt=1)] = 1.3

    discretization: str = "argmax"
    selection: Annotated[float, Field(gt=0, lt=1)] | None = 0.2
    candidates: PositiveInt = 100
    screening_batches: PositiveInt = 10
    finalists: NonNegativeInt = 10

    epochs: PositiveInt | None = None
    batch_norm: Literal["batch", "running"] = "batch"
    affine: bool = False
    extra_norms: bool | None = True
    partial_channels: PositiveInt = 1
    batch_size: Annotated[int, Field(ge=2, le=1_000_000)] | None = None
    learning_rate: PositiveFloat | None = None

    @classmethod
    def _listed(cls) -> tuple[tuple[str, Any], ...]:
        """Return the items of ``parts``, those of the base classes first."""
        lists = (vars(base).get("parts", {}) for base in reversed(cls.__mro__))
        return tuple(item for parts in lists for item in parts.items())

    def _part(self, setting: str) -> Any:
        """Return the class that ``sampler``, ``regularizer`` or ``discretization`` names."""
        name, own = getattr(self, setting), {}
        for key, part in self._listed():
            if not (isinstance(part, type) and issubclass(part, tuple(_KINDS.values()))):
                raise ValueError(
                    f"parts[{key!r}] is {quoted(part)}; "
                    "give a subclass of Sampler, Regularizer or Discretization"
                )
            if issubclass(part, _KINDS[setting]):
                own[key] = part
        if name in own:
            return own[name]
        if name not in _BUILT_IN[setting]:
            known = [*_BUILT_IN[setting], *own]
            raise ValueError(
                f"{setting}={quoted(name)} is unknown{did_you_mean(name, known)} Known: "
                f"{', '.join(known)}. A method lists further ones in its Config's parts"
            )
        return pkgutil.resolve_name(f"{__package__}.{_BUILT_IN[setting][name]}")

    @pydantic.field_validator(*_KINDS, mode="before")
    @classmethod
    def _is_a_name(cls, given: object) -> object:
        # A study knows a method by its class, so it would not notice edits to a part given here.
        if isinstance(given, type):
            raise ValueError(_NAME_IT)
        return given

    @pydantic.model_validator(mode="after")
    def _parts_fit(self) -> Self:
        for setting in _KINDS:
            if not isinstance(getattr(self, setting), str):  # pydantic does not check defaults
                raise ValueError(f"{setting}={quoted(getattr(self, setting))}: {_NAME_IT}")
        sampler, regularizer, discretization = map(self._part, _KINDS)
        if not issubclass(sampler, Softmax):
            if self.order == 2:
                raise ValueError(f"sampler={self.sampler} has no gradient to unroll; set order=1")
            for needed, setting, remedy in (
                (discretization.needs_logits, "discretization", "validation"),
                (regularizer.needs_logits, "regularizer", "none"),
                (self.prune_to, "prune_to", "0"),
            ):
                if needed:
                    raise ValueError(
                        f"sampler={self.sampler} has no architecture weights, which "
                        f"{setting}={getattr(self, setting)} needs; set {setting}={remedy}"
                    )
        plain = (sampler, discretization, self.prune_to, self.search_only_ops)
        if self.early_stopping and plain != (Softmax, Discretization, 0, True):
            raise ValueError(
                "early_stopping needs sampler=softmax, discretization=argmax, prune_to=0 "
                "and search_only_ops=true"
            )
        return self


_NAME_IT = (
    "a part is set by its name; subclass WeightSharing, and in its Config write "
    "parts = {'mine': TheClass} and set the name 'mine'"
)
