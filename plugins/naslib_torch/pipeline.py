"""A training pipeline as a value: every ingredient is a setting, and the whole has a hash."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from naslib_core import fingerprint_of
from naslib_core.errors import InputError, explain

Probability = Annotated[float, Field(ge=0, lt=1)]


class Pipeline(pydantic.BaseModel):
    """How an architecture becomes a network and is trained.

    Give any of the attributes as a keyword argument. An ingredient that is 0, ``False`` or ``None``
    is off.

    Attributes:
        name: What reports call the pipeline.
        depth: The number of cells in each stage, or in all for DARTS networks.
        width: The number of channels in the first stage.
        activation: ``"relu"`` or ``"swish"``.
        norm_momentum: The momentum of batch norm, in torch's sense.
        epochs: The length of a training.
        batch_size: The number of examples in a batch.
        train_examples: Train on only so many examples. The default is all.
        valid_examples: Validate on only so many examples. The default is all.
        trains_on_validation: Let the final training use both splits. Trials never do.
        optimizer: ``"sgd"``, ``"adam"``, or ``"rmsprop"`` in TensorFlow 1's form.
        learning_rate: The initial learning rate.
        min_learning_rate: The rate at which annealing ends.
        annealing: ``"cosine"`` lowers the rate at each step, ``"cosine-by-epoch"`` at each epoch,
            and ``"constant"`` never.
        momentum: The optimizer's momentum, which is β₁ for Adam.
        nesterov: Use Nesterov's momentum, with SGD.
        epsilon: The ε of Adam and RMSprop.
        clip: The largest norm of the gradient, before the penalties.
        l1: Adds ``l1 * sign(w)`` to each gradient.
        l2: Adds ``l2 * w`` to each gradient.
        decoupled_decay: Multiplies the weights by ``1 - rate * decoupled_decay`` at each step, as
            AdamW does.
        dropout: The dropout rate before the classifier.
        drop_path: The chance that a path of a cell is dropped, which grows linearly to this value.
        shake_shake: Give random weights to the branches of each sum that are not identities.
        auxiliary: The weight of an auxiliary tower's loss.
        crop: The padding of a random crop.
        flip: Mirror examples at random.
        cutout: The size of the hole that is cut out of each example.
        mixup: The parameter of the beta distribution that mixup draws from.
        autoaugment: Apply AutoAugment's CIFAR-10 policy. It needs images stored as bytes.

    Examples:
        >>> nt.Pipeline(epochs=5, optimizer="adam").replace(epochs=20).epochs
        20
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
        """Return a copy with some settings changed.

        Args:
            **settings: The new values, which may be given as text.
        """
        return type(self)(**{**self.model_dump(), **settings})

    @property
    def fingerprint(self) -> str:
        """A hash of every setting but the name."""
        return fingerprint_of(self.model_dump(exclude={"name"}))


class LanguagePipeline(Pipeline):
    """A pipeline for recurrent language models, with the regularisers of AWD-LSTM.

    It has the settings of ``Pipeline`` too. ``width`` is the hidden size, ``depth`` the number of
    layers, and ``dropout`` acts on the last layer's output. Examples are counted in tokens.

    Attributes:
        embedding: The size of a word's embedding. The default is ``width``.
        sequence_length: The usual number of tokens in a stretch of training text.
        word_dropout: The chance that a word's whole embedding is dropped.
        embedding_dropout: The dropout rate on the first layer's input.
        input_dropout: The dropout rate on the input within a DARTS cell.
        hidden_dropout: The dropout rate on the hidden state within a DARTS cell.
        layer_dropout: The dropout rate between layers.
        weight_dropout: The dropout rate on the recurrent weights.
        activation_penalty: The weight of a penalty on the last layer's squared output.
        slowness_penalty: The weight of a penalty on that output's squared change between tokens.
        averaging_patience: Start to average the weights once validation is worse than its best from
            before so many epochs.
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
