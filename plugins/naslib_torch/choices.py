"""Making sure that each choice of a space reaches the network or its training."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from naslib_core import fingerprint_of
from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.space import Architecture, Choice, Graph, Space, conditions_of
from naslib_torch.networks.cell import Cell, live_nodes
from naslib_torch.pipeline import Pipeline
from naslib_torch.recipe import (
    FIXED,
    Blueprint,
    follows_template,
    has_only_settings,
    idle_settings,
    settings_of,
)
from naslib_torch.seeding import seeded

_DRAWS = 300
_TRIES = 2
"""How often a choice is tried beside the same op, or with the same setting of the pipeline."""

_FRAMES = (Cell, nn.Identity, nn.ModuleList, nn.Sequential)
"""The modules that compute nothing themselves."""

_ON_NETWORKS = {
    *("depth", "width", "activation", "norm_momentum", "dropout", "drop_path", "shake_shake"),
    *("auxiliary", "embedding", "word_dropout", "embedding_dropout", "input_dropout"),
    *("hidden_dropout", "layer_dropout", "weight_dropout"),
}
"""The settings that act only through the network, which may have no place for them."""

ELSEWHERE = {
    "lr": "learning_rate",
    "weight_decay": "l2",
    "wd": "l2",
    "layers": "depth",
    "num_layers": "depth",
    "units": "width",
    "hidden_size": "width",
    "channels": "width",
}
"""Other libraries' names for settings. By spelling alone, ``lr`` would be nearest to ``l2``."""


def require_applied(blueprint: Blueprint, given: Collection[str], *, as_bytes: bool) -> None:
    """Refuse a space with a choice that changes neither the network nor its training.

    What a user's op reads cannot be seen from outside, so networks that differ in one choice are
    built and run. ``given`` are the names of the settings that the user has fixed.
    """
    space, rng = blueprint.space.unrestricted, np.random.default_rng(0)
    # Low indices first: they are usually the small networks.
    sizes = [len(choice.values) for choice in space.choices]
    drawn = list(dict.fromkeys(space.sample(rng) for _ in range(_DRAWS)))
    drawn.sort(key=lambda indices: sum(i / size for i, size in zip(indices, sizes, strict=False)))
    graphs = [space.graph(architecture) for architecture in drawn]
    require_free(given, graphs)
    _require_named(blueprint, as_bytes)
    for graph in graphs:
        require_settings(blueprint, graph, as_bytes)
    for position, choice in enumerate(space.choices):
        for vector in filter(space.is_valid, variants(space, drawn[0], position)):
            require_settings(blueprint, space.graph(vector), as_bytes)
        if len(choice.values) > 1 and not _matters(blueprint, drawn, position):
            raise _unread(blueprint, choice.name, as_bytes)


def require_known(blueprint: Blueprint, graph: Graph, given: Collection[str]) -> None:
    """Make the checks of ``require_applied`` that need no data and build nothing."""
    require_free(given, [graph])
    _require_named(blueprint, as_bytes=True)


def _require_named(blueprint: Blueprint, as_bytes: bool) -> None:
    """Where a space has only settings, refuse one that is not the pipeline's."""
    space = blueprint.space.unrestricted
    if follows_template(space) and has_only_settings(space):
        settings = settings_of(space.template)
        ops = [name for name in blueprint.family.op_settings if name in settings]
        chosen = {*blueprint.chosen(space.template), *ops[:1]}
        for name, value in settings.items():
            if isinstance(value, Choice) and name not in chosen:
                raise _unread(blueprint, name, as_bytes)


def require_free(given: Collection[str], graphs: list[Graph]) -> None:
    """Refuse a given setting that the space chooses too."""
    for name in given:
        setting = name.removeprefix("search_").removeprefix("final_")
        if setting not in FIXED and all(setting in settings_of(graph) for graph in graphs):
            raise InputError(
                f"the setting {name} would be ignored, since the space chooses {setting}; "
                "leave one of them out"
            )


def require_settings(blueprint: Blueprint, graph: Graph, as_bytes: bool) -> None:
    """Refuse a chosen value that no pipeline, or none for these data, can have."""
    pipeline, chosen = blueprint.pipeline_of(graph), blueprint.chosen(graph)
    for name, reason in idle_settings(blueprint.family, blueprint.task, as_bytes).items():
        if name in chosen and getattr(pipeline, name):
            raise InputError(f"the space's choice of {name} cannot be used here: {reason}")


def _unread(blueprint: Blueprint, name: str, as_bytes: bool) -> InputError:
    idle = idle_settings(blueprint.family, blueprint.task, as_bytes)
    known = [key for key in type(blueprint.pipeline).model_fields if key not in (*FIXED, *idle)]
    if name in FIXED:
        reason = "All candidates share it, so give it as a setting."
    elif name in idle:
        reason = f"It cannot be used here: {idle[name]}."
    elif name in known:
        reason = "No op or other setting here depends on it."
    else:
        hint = did_you_mean(ELSEWHERE.get(name, name), known)
        reason = (
            f"Nothing reads it{hint} Put it on a node or an edge whose op "
            f"reads it from site.attributes, or choose among the settings {', '.join(known)}."
        )
    return InputError(
        f"the choice {quoted(name)} changes neither the network nor its training. {reason}"
    )


def variants(space: Space, architecture: Architecture, position: int) -> list[Architecture]:
    """Return the architecture with each value of one choice, or with the ends of a long scale."""
    count = len(space.choices[position].values)
    active = _activated(space, architecture, position)
    indices = range(count) if count <= 32 else (0, 1, count // 2, count - 1)
    return [(*active[:position], index, *active[position + 1 :]) for index in indices]


def _activated(space: Space, architecture: Architecture, position: int) -> Architecture:
    """Return the architecture with whatever a conditional choice needs in order to exist."""
    for at, indices in conditions_of(space)[position]:
        architecture = _activated(space, architecture, at)
        if architecture[at] not in indices:
            index = indices[0] if isinstance(indices, range) else min(indices)
            architecture = (*architecture[:at], index, *architecture[at + 1 :])
    return architecture


def _matters(blueprint: Blueprint, drawn: list[Architecture], position: int) -> bool:
    """Look for two architectures that differ in this choice alone, and behave differently."""
    space, tried = blueprint.space.unrestricted, Counter[Hashable]()
    failure, compared = None, False
    for architecture in drawn:
        vectors = variants(space, architecture, position)
        valid = list(filter(space.is_valid, vectors))
        # Constraints may tie choices together, and a template can be filled in regardless of them.
        tied = len(valid) < 2 and follows_template(space)
        graphs = list(map(space.graph, vectors if tied else valid))
        parts = list(map(_live_parts, graphs))
        wirings = [{key: data.get("op") for key, data in part.items()} for part in parts]
        if any(wiring != wirings[0] for wiring in wirings):
            return True
        try:
            if len({training_of(blueprint.pipeline_of(graph)) for graph in graphs}) > 1:
                return True
            contexts = _contexts(graphs, parts)
            if all(tried[context] >= _TRIES for context in contexts):
                continue
            tried.update(contexts)
        except InputError:  # a combination that the constraints rule out
            continue
        seen: set[str] = set()
        for graph in graphs:
            try:
                seen.add(_behaviour(blueprint, graph))
                compared = True
            except Exception as error:  # a user's op may raise anything
                failure = error
                seen.add(repr(error))
            if len(seen) > 1:
                return True
    if failure is not None and not compared:
        raise failure
    return False


def _live_parts(graph: Graph) -> dict[Hashable, dict[str, Any]]:
    """Return the attributes of the nodes and edges that lie between an input and an output."""
    live = graph.subgraph([*graph.graph["inputs"], *live_nodes(graph)])
    nodes = {("node", node): data for node, data in live.nodes.items()}
    edges = {("edge", edge): data for edge, data in live.edges.items()}
    return dict([*nodes.items(), *edges.items()])


def _contexts(graphs: list[Graph], parts: list[dict[Hashable, dict[str, Any]]]) -> set[Hashable]:
    """Return what decides whether the graphs' differences are read: the ops that they meet."""
    everywhere = len({str(graph.graph) for graph in graphs}) > 1
    return {
        (key, data.get("op"), len(parts[0]) if everywhere else 0)
        for key, data in (parts[0].items() if parts else ())
        if everywhere or any(str(part[key]) != str(data) for part in parts)
    }


def training_of(pipeline: Pipeline) -> str:
    """Describe the settings that a training reads."""
    unread = {*_ON_NETWORKS, "epsilon" if pipeline.optimizer == "sgd" else "nesterov"}
    if not pipeline.momentum:
        unread.add("nesterov")
    if pipeline.annealing == "constant":
        unread.add("min_learning_rate")
    return str(pipeline.model_dump(exclude=unread))


def _behaviour(blueprint: Blueprint, graph: Graph) -> str:
    """Hash a network's layers, and what each of them computes in a step of training."""
    task, pipeline, seen = blueprint.task, blueprint.pipeline_of(graph), []

    def note(module: nn.Module, inputs: Any, outputs: Any) -> None:
        if isinstance(outputs, Tensor):
            seen.append(fingerprint_of(outputs.double().flatten().numpy()))

    with seeded(0), torch.no_grad():
        network = blueprint.network_of(graph)
        network.set_drop_path(pipeline.drop_path * (pipeline.epochs > 1))  # it starts at 0
        layers = [m for m in network.modules() if not isinstance(m, _FRAMES)]
        for module in layers:
            module.register_forward_hook(note)
        tokens = task.kind == "language"
        inputs = torch.randint(task.outputs, (4, 4)) if tokens else torch.randn(4, *task.shape)
        outputs, side = network.with_auxiliary(inputs)
    note(network, inputs, outputs)
    described = [module.extra_repr() for module in layers]
    return fingerprint_of(described, seen, 0 if side is None else pipeline.auxiliary)
