"""A trained model as a file, and back."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import IO, Any

import torch
from torch import Tensor, nn

from naslib_core import get_space
from naslib_core.data import replacing
from naslib_core.errors import InputError
from naslib_core.space import Architecture, Space, as_space
from naslib_torch.data.splits import Task, channels_first, precision
from naslib_torch.networks.dense import DenseCells
from naslib_torch.networks.family import Family
from naslib_torch.networks.ops import OpLibrary
from naslib_torch.pipeline import LanguagePipeline, Pipeline
from naslib_torch.presets import PRESETS
from naslib_torch.recipe import Blueprint, with_layers
from naslib_torch.seeding import seeded

FORMAT_VERSION = 2
EXPORTED = ".pt2"


class Model(nn.Module):
    """A network with all that was done to its data, so that it takes examples as they were given.

    Byte images may also come as floating-point numbers from 0 to 1. A classifier returns logits in
    the order of ``task.classes``, and a regression its predictions in the targets' own unit.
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

    def forward(self, inputs: Tensor) -> Tensor:
        if self.task.kind != "language":
            inputs = self._prepared(inputs)
        outputs: Tensor = self.network(inputs)
        if self.target_mean is None:
            return outputs
        return outputs * self.target_deviation + self.target_mean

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


def _given_shape(task: Task) -> tuple[int, ...]:
    channels, *rest = task.shape
    shapes = {"channels-last": (*rest, channels), "no-channels": tuple(rest)}
    return shapes.get(task.layout, task.shape)


def check_target(path: Path, task: Task) -> None:
    """Refuse, before a long training, a file that could not be written after it."""
    if path.suffix == EXPORTED and task.kind == "language":
        raise InputError(f"a language model cannot be exported to {path}; end the name in .pt")
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file, such as {path / 'model.pt'}")
    if path.suffix not in (".pt", ".pth", EXPORTED):
        raise InputError(f"{path} would not hold what its name says; end it in .pt or {EXPORTED}")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write into {path.parent}; choose another folder")


def save_model(
    path: Path, network: nn.Module, blueprint: Blueprint, architecture: Architecture
) -> None:
    """Write the weights for ``load_model`` or, to a ``.pt2`` file, an exported program."""
    network, family = network.cpu().eval(), blueprint.family
    with replacing(path) as scratch, scratch.open("wb") as sink:
        if path.suffix == EXPORTED:
            _export(Model(network, blueprint.task).eval(), sink)
            return
        weights = network.state_dict()
        pipeline = blueprint.pipeline_of(blueprint.space.graph(architecture))
        content = {
            "naslib_model": FORMAT_VERSION,
            "space": blueprint.space.name,
            "architecture": blueprint.space.format(architecture),
            "family": type(family).__name__,
            "skeleton": {f.name: getattr(family, f.name) for f in fields(family) if f.repr},
            "task": asdict(blueprint.task),
            "pipeline": pipeline.replace(auxiliary=0).model_dump(),
            "state_dict": {k: v for k, v in weights.items() if not k.startswith("auxiliary.")},
        }
        torch.save(content, sink)


def _export(model: Model, sink: IO[bytes]) -> None:
    example = torch.zeros(2, *_given_shape(model.task))
    any_batch = ({0: torch.export.Dim("batch", max=2**16 - 1)},)
    program = torch.export.export(model, (example,), dynamic_shapes=any_batch)
    # Each conversion is recorded with the example's device, and with a check of it and of the type.
    for node in list(program.graph.nodes):
        if str(node.target).startswith("aten._assert_tensor_metadata"):
            program.graph.erase_node(node)
        elif str(node.target) == "aten.to.dtype_layout":
            node.update_kwarg("device", None)
    program.graph_module.recompile()
    torch.export.save(program, sink, extra_files={"classes.json": json.dumps(model.task.classes)})


def load_model(
    path: str | os.PathLike[str],
    *,
    space: Space | Mapping[str, Any] | None = None,
    family: Family | None = None,
    ops: OpLibrary | None = None,
) -> Model:
    """Return a saved model, on the CPU and in evaluation mode. No data set is needed.

    Give again the ``space``, ``family`` or ``ops`` that were your own. No code in the file runs.
    """
    content = _content(Path(path))
    space = None if space is None else as_space(space)
    try:
        space = space or get_space(content["space"])
    except InputError as error:
        message = f"{path} is a model of the space {content['space']!r}; pass it as space="
        raise InputError(message) from error
    if family is None:
        known: list[type[Family]] = [
            DenseCells,
            *(type(preset.family) for preset in PRESETS.values()),
        ]
        kinds: dict[str, Any] = {kind.__name__: kind for kind in known}
        if content["family"] not in kinds:
            raise InputError(f"{path} is a network of {content['family']}; pass that as family=")
        family = kinds[content["family"]](**content["skeleton"])
    family = replace(family, ops={**family.ops, **(ops or {})})
    task = Task(**content["task"])
    pipeline = (LanguagePipeline if family.recurrent else Pipeline)(**content["pipeline"])
    graph = space.graph(space.parse(content["architecture"]))
    if content["naslib_model"] > 1:  # in format 1, a space of only settings had no layer
        graph = with_layers(graph, space, family)
    with seeded(0):
        network = family.network(graph, task, pipeline)
    try:
        network.load_state_dict(content["state_dict"])
    except RuntimeError as error:
        raise InputError(
            f"the weights in {path} do not fit the network; pass the space, family and ops "
            f"that it was trained with. {str(error)[:300]}"
        ) from None
    return Model(network, task).eval()


def _content(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"there is no model file at {path}")
    if path.suffix == EXPORTED:
        raise InputError(f"{path} is an exported program; use torch.export.load(path).module()")
    try:
        content = dict(torch.load(path, map_location="cpu", weights_only=True))
        newer = content["naslib_model"] > FORMAT_VERSION
    except Exception as error:  # torch sets no bound on what a bad file raises
        raise InputError(f"{path} is damaged, or is no model that `naslib train` wrote") from error
    if newer:
        raise InputError(f"{path} comes from a newer naslib-core; upgrade it")
    return content
