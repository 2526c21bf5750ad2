"""The parts of a live benchmark that hold no test data, and so may be handed to a method."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, TypeGuard

import numpy as np
import torch

from naslib_core import Metric
from naslib_core.errors import InputError
from naslib_core.space import Architecture, Graph, GraphSpace, Op, Space
from naslib_torch.data.splits import SearchData, Task
from naslib_torch.devices import usable
from naslib_torch.networks.counts import count_multiply_adds, count_parameters
from naslib_torch.networks.family import Family, Network
from naslib_torch.pipeline import LanguagePipeline, Pipeline
from naslib_torch.seeding import seeded
from naslib_torch.training.descent import OwnOptimizer
from naslib_torch.training.feed import METRICS, Feed
from naslib_torch.training.language import AveragedTraining, TextFeed
from naslib_torch.training.loop import Training

FIXED = ("name", "epochs", "train_examples", "valid_examples", "trains_on_validation")
"""The settings that belong to the protocol, and so cannot be chosen by an architecture."""


def settings_of(graph: Graph) -> dict[str, Any]:
    """Return the attributes of a graph as a whole, by the names that the user gave them."""
    return {str(key).removeprefix("setting:"): value for key, value in graph.graph.items()}


def follows_template(space: Space) -> TypeGuard[GraphSpace]:
    """Say whether a space's graphs come from its template, and not from a subclass's own code."""
    return isinstance(space, GraphSpace) and space.graph.__module__.startswith("naslib_core.")


def has_only_settings(space: Space) -> bool:
    """Say whether a space is a plain dictionary of settings, whose graph has no layer."""
    whole = space.unrestricted
    if not follows_template(whole):
        return False
    graph = whole.template
    places = (*graph.nodes.values(), *graph.edges.values())
    return list(graph.edges) == [("input", "output")] and not any(places)


def with_layers(graph: Graph, space: Space, family: Family) -> Graph:
    """Return a space's graph, with one op if the space has only settings."""
    if not has_only_settings(space):
        return graph
    layered, settings = graph.copy(), settings_of(graph)
    ops = [Op.of(settings[name]) for name in family.op_settings if name in settings]
    layered.edges["input", "output"]["op"] = ops[0] if ops else Op(family.plain_op, parametric=True)
    return layered


@dataclass(frozen=True, eq=False)
class Blueprint:
    """All that decides an architecture's network. It needs no data."""

    space: Space
    family: Family
    task: Task
    pipeline: Pipeline
    _counts: dict[Architecture, dict[str, float]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def metric(self) -> Metric:
        """What a validation's value means."""
        return METRICS[self.task.kind]

    def feed(self, pipeline: Pipeline, device: torch.device) -> Feed:
        """Return what makes batches and losses."""
        return (TextFeed if self.task.kind == "language" else Feed)(self.task, pipeline, device)

    def own_optimizer(self, architecture: Architecture) -> OwnOptimizer | None:
        """Return what makes the weight optimizer, unless the pipeline does."""
        return None

    def chosen(self, graph: Graph) -> dict[str, Any]:
        """Return the settings of the pipeline that a graph decides."""
        names = type(self.pipeline).model_fields.keys() - {*FIXED, *self.family.ignores}
        return {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in settings_of(graph).items()
            if name in names
        }

    def pipeline_of(self, graph: Graph) -> Pipeline:
        """Return the pipeline with all that an architecture decides."""
        pipeline = self.pipeline
        if chosen := self.chosen(graph):
            try:
                pipeline = pipeline.replace(**chosen)
            except InputError as error:
                raise InputError(f"the space chooses what no pipeline can have: {error}") from None
        return self.family.pipeline_for(graph, pipeline)

    def network(self, architecture: Architecture, *, seed: int = 0) -> Network:
        """Return an architecture's network on the CPU, initialised by the seed."""
        return self.network_of(self.space.graph(architecture), seed=seed)

    def network_of(self, graph: Graph, *, seed: int = 0) -> Network:
        """Return a graph's network on the CPU, initialised by the seed."""
        with seeded(seed):
            layers = with_layers(graph, self.space, self.family)
            return self.family.network(layers, self.task, self.pipeline_of(graph))

    def measures(self, architecture: Architecture) -> Mapping[str, float]:
        """Return the network's ``parameters`` and ``multiply_adds``."""
        if architecture not in self._counts:
            network = self.network(architecture)
            self._counts[architecture] = {
                "parameters": float(count_parameters(network)),
                "multiply_adds": float(count_multiply_adds(network, self.task)),
            }
        return MappingProxyType(self._counts[architecture])


@dataclass(frozen=True, eq=False)
class Recipe:
    """A blueprint with training and validation data, and the device to train on."""

    blueprint: Blueprint
    data: SearchData
    wanted: torch.device

    @property
    def device(self) -> torch.device:
        """The device, which has to exist only in a process that trains."""
        return usable(self.wanted)

    def feed(self, pipeline: Pipeline | None = None) -> Feed:
        """Return what makes batches and losses, by default for the blueprint's pipeline."""
        return self.blueprint.feed(pipeline or self.blueprint.pipeline, self.device)

    def training(
        self, architecture: Architecture, seed: int, *, network: Network | None = None
    ) -> Training:
        """Start a training: of a new network, or of one that has inherited its weights."""
        blueprint = self.blueprint
        feed = self.feed(blueprint.pipeline_of(blueprint.space.graph(architecture)))
        if network is None:
            network = blueprint.network(architecture, seed=seed)
        if getattr(feed.pipeline, "averaging_patience", None):
            return AveragedTraining(network, feed, self.data, seed)
        return Training(network, feed, self.data, seed, blueprint.own_optimizer(architecture))


def check_fit(pipeline: Pipeline, family: Family, data: SearchData) -> None:
    """Refuse a pipeline with a setting that would do nothing, or that the data cannot take."""
    task, networks = data.task, type(family).__name__
    if (task.kind == "language") != family.recurrent:
        raise InputError(f"{networks} networks cannot be trained on a {task.kind} task")
    if family.recurrent != isinstance(pipeline, LanguagePipeline):
        wanted = "LanguagePipeline" if family.recurrent else "Pipeline"
        raise InputError(f"{networks} networks take a {wanted}, not a {type(pipeline).__name__}")
    if family.spatial:
        task.require_spatial()
    idle = idle_settings(family, task, data.train.inputs.dtype == torch.uint8)
    if pipeline.optimizer != "sgd":
        idle["nesterov"] = "it needs optimizer=sgd"
    for setting, reason in idle.items():
        if (value := getattr(pipeline, setting)) != type(pipeline).model_fields[setting].default:
            raise InputError(f"{setting}={value} cannot be used here: {reason}")


def idle_settings(family: Family, task: Task, as_bytes: bool) -> dict[str, str]:
    """Return the settings that these networks and data cannot use, each with the reason."""
    idle = dict.fromkeys(family.ignores, f"{type(family).__name__} networks have no place for it")
    if not task.dims:
        idle |= dict.fromkeys(("crop", "flip", "cutout"), "it needs images or sequences")
    if task.dims != 2 or task.shape[0] not in (1, 3) or not as_bytes:
        idle["autoaugment"] = "it needs grey or RGB images stored as bytes"
    return idle
