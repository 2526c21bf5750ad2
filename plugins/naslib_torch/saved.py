"""A trained model as a file, and back."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from naslib_core import get_space
from naslib_core.data import replacing
from naslib_core.errors import InputError
from naslib_core.space import Architecture, Space, as_space
from naslib_torch.data.splits import Task
from naslib_torch.exporting import require_onnx
from naslib_torch.model import ONNX, PROGRAM, model_of
from naslib_torch.model import Model as Model
from naslib_torch.modules.blueprint import Wrapped
from naslib_torch.networks.dense import DenseCells
from naslib_torch.networks.family import Family
from naslib_torch.networks.ops import OpLibrary
from naslib_torch.pipeline import LanguagePipeline, Pipeline
from naslib_torch.presets import PRESETS
from naslib_torch.recipe import Blueprint, with_layers
from naslib_torch.seeding import seeded

FORMAT_VERSION = 2
WEIGHTS = "model.pt"
"""The file in a search's folder of a trial."""


def check_target(path: Path, task: Task) -> None:
    """Refuse, before a long training, a file that could not be written after it."""
    if path.suffix in (PROGRAM, ONNX) and task.kind == "language":
        raise InputError(f"a language model cannot be exported to {path}; end the name in .pt")
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file, such as {path / 'model.pt'}")
    if path.suffix not in (".pt", ".pth", PROGRAM, ONNX):
        raise InputError(f"{path} would not hold what its name says; end it in .pt, .pt2 or .onnx")
    if path.suffix == ONNX:
        require_onnx()
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write into {path.parent}; choose another folder")


def save_model(
    path: Path, network: nn.Module, blueprint: Blueprint, architecture: Architecture
) -> None:
    """Write the weights or, to a ``.pt2`` or ``.onnx`` file, the whole model.

    Those of a user's own module are its plain ``state_dict``, and others are for ``load_model``.
    """
    network, family = network.cpu().eval(), blueprint.family
    own = network.module if isinstance(network, Wrapped) else None
    if path.suffix in (PROGRAM, ONNX):
        model_of(network if own is None else own, blueprint.task).export(path)
        return
    with replacing(path) as scratch, scratch.open("wb") as sink:
        if own is not None:
            torch.save(own.state_dict(), sink)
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


def load_model(
    path: str | os.PathLike[str],
    *,
    space: Space | Mapping[str, Any] | None = None,
    family: Family | None = None,
    ops: OpLibrary | None = None,
) -> Model:
    """Return a saved model, on the CPU and in evaluation mode.

    No data set is needed, and no code in the file runs.

    Args:
        path: A ``.pt`` file that ``naslib train`` or a benchmark's ``train_and_save`` wrote.
        space: The model's space, if it was your own.
        family: The skeleton around its cells, if it was your own.
        ops: Its ops by name, if they were your own.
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
    if path.suffix == ONNX:
        raise InputError(f"{path} is an ONNX model; use onnxruntime.InferenceSession(path)")
    if path.suffix == PROGRAM:
        raise InputError(f"{path} is an exported program; use torch.export.load(path).module()")
    try:
        content = dict(torch.load(path, map_location="cpu", weights_only=True))
        newer = content["naslib_model"] > FORMAT_VERSION
    except Exception as error:  # torch sets no bound on what a bad file raises
        raise InputError(
            f"{path} is damaged, or is no model that `naslib train` wrote. The weights of your own "
            "module go into build(config), or into benchmark.load_model"
        ) from error
    if newer:
        raise InputError(f"{path} comes from a newer naslib-core; upgrade it")
    return content
