"""A trained network as its user calls it: on examples as they were given."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from naslib_core.data import replacing
from naslib_core.errors import InputError
from naslib_torch.calling import as_tensors, called, evaluating
from naslib_torch.data.columns import encoded, warn_of_new_categories
from naslib_torch.data.splits import Task, channels_first, precision
from naslib_torch.devices import sent
from naslib_torch.exporting import to_onnx, to_program
from naslib_torch.modules.examples import PlainTask
from naslib_torch.seeding import seeded

PROGRAM, ONNX = ".pt2", ".onnx"
_PREDICTED_AT_ONCE = 1_024


class Model(nn.Module):
    """A network with all that was done to its data, so that it takes examples as they were given.

    Byte images may also come as floating-point numbers from 0 to 1. A classifier returns logits in
    the order of ``task.classes``, and a regression its predictions in the targets' own unit. It
    takes tensors and arrays and, if it was trained on a data frame, further rows of that.
    """

    mean: Tensor | None
    deviation: Tensor
    target_mean: Tensor | None
    target_deviation: Tensor

    def __init__(self, network: nn.Module, task: Task) -> None:
        super().__init__()
        self.network = network
        self.task = task
        # Only numbers that were not bytes or fractions can have been kept in double precision.
        exact = precision(task.mean, task.deviation) if task.byte_inputs is False else torch.float32
        for name in ("mean", "deviation"):
            self._keep(name, exact, (-1, *[1] * task.dims))
            self._keep(f"target_{name}", precision(task.target_mean, task.target_deviation), (-1,))

    def _keep(self, name: str, dtype: torch.dtype, shape: tuple[int, ...]) -> None:
        """Hold a statistic as a buffer, which follows even an exported model to another device."""
        values = getattr(self.task, name)
        tensor = torch.tensor(values, dtype=dtype).view(shape) if values else None
        self.register_buffer(name, tensor, persistent=False)

    def forward(self, inputs: Any) -> Tensor:
        if not isinstance(inputs, Tensor):
            with torch.no_grad():
                return self.forward(self._tensor(inputs))
        if self.task.kind != "language":
            inputs = self._prepared(inputs)
        outputs: Tensor = self.network(inputs)
        if self.target_mean is None:
            return outputs
        return outputs.reshape(-1, self.task.outputs) * self.target_deviation + self.target_mean

    def encode(self, rows: pd.DataFrame) -> NDArray[Any]:
        """Return a frame's rows as the features that an exported model takes.

        Args:
            rows: They have the columns that ``from_frame`` got, in any order, and perhaps others.

        Returns:
            An array with a row for each.
        """
        warn_of_new_categories(rows, self.task.columns)
        features = encoded(rows, self.task.columns) if self.task.columns else rows.to_numpy(float)
        exact = self.mean is not None and self.mean.dtype == torch.float64
        return features if exact else features.astype(np.float32)

    def _tensor(self, inputs: Any) -> Tensor:
        array = self.encode(inputs) if isinstance(inputs, pd.DataFrame) else np.asarray(inputs)
        if array.dtype.kind not in "biuf":
            wanted = "a data frame with a row an example" if self.task.columns else "numbers"
            raise InputError(f"this model takes {wanted}, and not values of type {array.dtype}")
        tensor = torch.tensor(np.ascontiguousarray(array))
        if tensor.dtype == torch.float64 and self.mean is not None:
            tensor = tensor.to(self.mean.dtype)
        return tensor.to(next(self.network.parameters()).device)

    def predict(self, inputs: Any) -> NDArray[Any]:
        """Return the label, or the quantities, of each example.

        Args:
            inputs: A batch of any size, as a tensor, an array or a data frame.

        Returns:
            Labels as they were given, or a regression's predictions, with an axis for its targets
            if there are several. A module trained on unprepared data gives its raw outputs.
        """
        batch = inputs if isinstance(inputs, Tensor) else self._tensor(inputs)
        with evaluating(self):
            outputs = torch.cat([self(part).cpu() for part in batch.split(_PREDICTED_AT_ONCE)])
        if self.task.kind == "regression":
            return outputs.squeeze(1).numpy()
        places = outputs.argmax(dim=-1).numpy()
        return np.array(self.task.classes)[places] if self.task.classes else places

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the model in a form that needs none of your code, nor this library.

        Args:
            path: Ends in ``.onnx``, which is checked with onnxruntime, or in ``.pt2``.
        """
        path = Path(path).expanduser()
        if path.suffix not in (PROGRAM, ONNX):
            raise InputError(f"{path} would not hold what its name says; end it in .onnx or .pt2")
        if self.task.kind == "language":
            raise InputError(f"a language model cannot be exported to {path}")
        module, example = self._exported(path.suffix)
        notes = {"classes": json.dumps(self.task.classes)}
        notes |= {"columns": json.dumps(self.task.columns)} if self.task.columns else {}
        if path.suffix == ONNX:
            to_onnx(module, example, path, metadata=notes)
            return
        with replacing(path) as scratch, scratch.open("wb") as sink:
            to_program(module, example, sink, {f"{key}.json": text for key, text in notes.items()})

    def _exported(self, suffix: str) -> tuple[nn.Module, Any]:
        """Return what to export, and a batch that is like the data."""
        task = self.task
        with seeded(0):
            example = torch.rand(2, *task.shape)
        if suffix == ONNX and task.byte_inputs is False and self.mean is not None:
            example = example * self.deviation.cpu() + self.mean.cpu()
        if task.layout == "channels-last":
            example = example.movedim(1, -1)
        return self, example.reshape(2, *_given_shape(task)).contiguous()

    def _prepared(self, given: Tensor) -> Tensor:
        task, weights = self.task, next(self.network.parameters())
        ready = given.shape[1:] == task.shape != _given_shape(task)
        inputs = given if ready else channels_first(given, task.layout)
        if task.layout != "channels-first" and inputs.shape[1] != task.shape[0]:
            raise InputError(
                f"this model takes a batch of examples like {_given_shape(task)}, "
                f"not one of shape {tuple(given.shape)}"
            )
        inputs = inputs.type_as(weights if self.mean is None else self.mean)
        if task.byte_inputs is not False:
            # An exported program keeps no branch on a type, so the type is told by arithmetic:
            # only integers lose a half, and only bytes wrap round below zero.
            half, one = given.new_full((), 0.5), given.new_ones(())
            whole = half == 0 if task.byte_inputs else one * -1 > 0
            inputs = torch.where(whole, inputs / 255, inputs)
        if self.mean is not None:
            inputs = (inputs - self.mean) / self.deviation
        return inputs.type_as(weights)


class PlainModel(Model):
    """The user's own module, whose data were not prepared. It takes the module's own arguments."""

    task: PlainTask

    def forward(self, inputs: Any = None, *further: Any, **named: Any) -> Any:
        device = next(self.network.parameters()).device
        placed = further if inputs is None else (inputs, *further)
        arrays = any(isinstance(given, np.ndarray) for given in (*placed, *named.values()))
        with torch.set_grad_enabled(torch.is_grad_enabled() and not arrays):
            placed, named = sent(as_tensors((placed, named)), device)
            return self.network(*placed, **named)

    def predict(self, inputs: Any) -> NDArray[Any]:
        with evaluating(self):
            outputs: Tensor = called(self, inputs)
        return outputs.cpu().numpy()

    def _exported(self, suffix: str) -> tuple[nn.Module, Any]:
        return self.network, self.task.blank(2)


def model_of(network: nn.Module, task: Task) -> Model:
    """Return a trained network with the preparation of its task's data, in evaluation mode."""
    return (PlainModel if isinstance(task, PlainTask) else Model)(network, task).eval()


def _given_shape(task: Task) -> tuple[int, ...]:
    channels, *rest = task.shape
    shapes = {"channels-last": (*rest, channels), "no-channels": tuple(rest)}
    return shapes.get(task.layout, task.shape)
