"""A training pipeline as a value: every ingredient is a setting, and the whole has a hash."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from naslib_core import fingerprint_of
from naslib_core.errors import InputError, explain

Probability = Annotated[float, Field(ge=0, lt=1)]


class Pipeline(pydantic.BaseModel):
    """How an architecture becomes a network and is trained. See ``docs/training.md``.

    An ingredient that is 0, ``False`` or ``None`` is off.
    """

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = "custom"

    depth: int = Field(default=1, ge=1, le=1_000)
    width: int = Field(default=16, ge=1, le=100_000)
    activation: Literal["relu", "swish"] = "relu"
    norm_momentum: float = Field(default=0.1, gt=0, le=1)

    epochs: int = Field(default=10, ge=1, le=100_000)
    batch_size: int = Field(default=64, ge=2, le=1_000_000)
    train_examples: int | None = Field(default=None, ge=2)
    valid_examples: int | None = Field(default=None, ge=2)
    trains_on_validation: bool = False

    optimizer: Literal["sgd", "adam", "rmsprop"] = "sgd"
    learning_rate: PositiveFloat = 0.025
    min_learning_rate: NonNegativeFloat = 0.0
    annealing: Literal["cosine", "cosine-by-epoch", "constant"] = "cosine"
    momentum: Probability = 0.9
    nesterov: bool = False
    epsilon: PositiveFloat = 1e-8
    clip: NonNegativeFloat = 0.0

    l1: NonNegativeFloat = 0.0
    l2: NonNegativeFloat = 0.0
    decoupled_decay: NonNegativeFloat = 0.0
    dropout: Probability = 0.0
    drop_path: Probability = 0.0
    shake_shake: bool = False
    auxiliary: NonNegativeFloat = 0.0

    crop: int = Field(default=0, ge=0, le=1_000)
    flip: bool = False
    cutout: NonNegativeInt = 0
    mixup: NonNegativeFloat = 0.0
    autoaugment: bool = False

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except pydantic.ValidationError as error:
            raise InputError(explain(error, type(self).model_fields)) from None

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_learning_rate > self.learning_rate:
            raise ValueError(
                f"min_learning_rate={self.min_learning_rate} is above "
                f"learning_rate={self.learning_rate}; lower it"
            )
        return self

    def replace(self, **settings: Any) -> Self:
        """Return the pipeline with these settings, which may be text."""
        return type(self)(**{**self.model_dump(), **settings})

    @property
    def fingerprint(self) -> str:
        """A hash of every setting but the name."""
        return fingerprint_of(self.model_dump(exclude={"name"}))


class LanguagePipeline(Pipeline):
    """A pipeline for recurrent language models, with the regularisers of AWD-LSTM.

    ``width`` is the hidden size, ``depth`` the number of layers, and ``dropout`` acts on the last
    layer's output. Examples are counted in tokens.
    """

    embedding: int | None = Field(default=None, ge=1, le=100_000)
    sequence_length: int = Field(default=35, ge=5, le=10_000)
    word_dropout: Probability = 0.0
    embedding_dropout: Probability = 0.0
    input_dropout: Probability = 0.0
    hidden_dropout: Probability = 0.0
    layer_dropout: Probability = 0.0
    weight_dropout: Probability = 0.0
    activation_penalty: NonNegativeFloat = 0.0
    slowness_penalty: NonNegativeFloat = 0.0
    averaging_patience: int | None = Field(default=None, ge=1)
