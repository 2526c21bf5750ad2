"""Opening a live benchmark on the user's own module."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch

from naslib_core import Card, fingerprint_of
from naslib_core.errors import InputError, did_you_mean, one_line, quoted
from naslib_core.space import Architecture, Space, as_space
from naslib_torch.bytecode import code_of
from naslib_torch.calling import tensors
from naslib_torch.choices import ELSEWHERE, require_free, require_settings
from naslib_torch.data.targets import Kind
from naslib_torch.hidden_state import first_fault, unsaved
from naslib_torch.live import LiveBenchmark
from naslib_torch.model import Model, model_of
from naslib_torch.modules.blueprint import (
    OF_OPTIMIZERS,
    Build,
    ModuleBlueprint,
    Optimizers,
    OwnModules,
)
from naslib_torch.modules.examples import PlainTask, read_data
from naslib_torch.modules.feed import Criteria, Judge
from naslib_torch.pipeline import Pipeline
from naslib_torch.presets import Preset
from naslib_torch.probing import Effect, effects, typical
from naslib_torch.recipe import FIXED, Recipe, idle_settings
from naslib_torch.saved import WEIGHTS
from naslib_torch.seeding import seeded
from naslib_torch.watching import Arguments, Watching


class ModuleBenchmark(LiveBenchmark):
    """A live benchmark whose networks are the user's own modules."""

    blueprint_type = ModuleBlueprint

    def load_model(self, config: Mapping[str, Any], path: str | os.PathLike[str]) -> Model:
        """Return your module with saved weights, and with all that was done to its data.

        Args:
            config: The configuration that was trained, such as ``search.best.config``.
            path: A trial's folder, or a ``.pt`` file that ``train_and_save`` wrote.

        Returns:
            A model on the CPU, which has ``predict`` and ``export``.
        """
        file = Path(path).expanduser()
        file = file / WEIGHTS if file.is_dir() else file
        if not file.is_file():
            raise InputError(f"there is no model file at {file}")
        module = self._blueprint(self.final).network(self.space.from_values(config)).module
        assert isinstance(module, torch.nn.Module)
        try:
            module.load_state_dict(torch.load(file, map_location="cpu", weights_only=True))
        except Exception as error:  # torch sets no bound on what a bad file raises
            raise InputError(
                f"{file} does not hold the weights of build({quoted(config)}): {str(error)[:300]}"
            ) from error
        return model_of(module, self.task)


def from_module(
    build: Build,
    space: Space | Mapping[str, Any],
    data: Any,
    *,
    loss: Judge | None = None,
    metric: Judge | None = None,
    maximize: bool | None = None,
    optimizer: Optimizers | str | None = None,
    task: Kind | None = None,
    measures: Mapping[str, Callable[[dict[str, Any]], float]] | None = None,
    pipeline: Pipeline | None = None,
    name: str = "own-module",
    version: str = "1",
    device: str = "cpu",
    **settings: Any,
) -> ModuleBenchmark:
    """Return the benchmark that trains the modules of your own function.

    A choice that is named like a training setting, such as ``learning_rate``, decides it. A choice
    that changes neither the module nor its training is refused.

    Args:
        build: Takes a configuration, as ``space.values`` gives it, and returns a new ``nn.Module``.
        space: A dict of settings, or any space of choices.
        data: ``(train, valid, test)``, each a tuple of tensors or arrays that ends in the targets,
            a ``Dataset`` or a ``DataLoader``. The module gets their batches unchanged. Or a data
            set from ``from_tensors`` or ``from_frame``, whose inputs it gets standardised.
        loss: From a batch's outputs and targets to their mean loss. By default it is
            cross-entropy for whole-number targets, and the squared error for others.
        metric: From a whole split's outputs and targets to a number. By default it is your own
            loss, or else accuracy or the squared error.
        maximize: Whether a higher ``metric`` is better. It goes with ``metric``.
        optimizer: ``"adam"``, ``"sgd"`` or ``"rmsprop"``, or a function from the parameters and
            the configuration to a torch optimizer, whose rates then follow ``annealing``.
        task: ``"classification"`` or ``"regression"``, where the targets leave it unclear.
        measures: Functions of a configuration by name, such as its latency, to limit or to make
            objectives. ``parameters`` and ``multiply_adds`` are always there.
        pipeline: Replaces the default, which is Adam at 0.001 with cosine annealing, 10 epochs,
            and the training loader's batch size or 64.
        name: The name in reports.
        version: Raise it after a change to your code that the fingerprint cannot see.
        device: Where to train, as torch names it.
        **settings: Changes to the pipeline, such as ``epochs=5``.

    Returns:
        A benchmark for ``search``, ``compare`` and ``tabulate``.

    Examples:
        >>> from torch import nn
        >>> def build(config):
        ...     width = config["width"]
        ...     return nn.Sequential(nn.Linear(4, width), nn.ReLU(), nn.Linear(width, 2))
        >>> x = np.random.default_rng(0).normal(size=(90, 4))
        >>> y = x[:, 0] > 0
        >>> data = nt.from_tensors((x[:60], y[:60]), (x[60:75], y[60:75]), (x[75:], y[75:]))
        >>> benchmark = nt.from_module(build, {"width": [16, 64]}, data, epochs=2)
        >>> budget = nas.Budget(evaluations=2)
        >>> search = nas.search(benchmark, budget=budget, out="runs/mine", progress=False)
        >>> search.best.config["width"] in (16, 64)
        True
    """
    if isinstance(optimizer, str):
        settings, optimizer = {**settings, "optimizer": optimizer}, None
    _require_functions(build, loss=loss, metric=metric, optimizer=optimizer)
    for setting in (name for name in settings if optimizer and name in OF_OPTIMIZERS):
        raise InputError(f"{setting}= would be ignored, since your own optimizer decides it")
    if (metric is None) != (maximize is None) or maximize not in (None, True, False):
        raise InputError("metric= and maximize= go together; give both, the latter True or False")
    space = as_space(space)
    if not space.choices:
        raise InputError(f"the space {space.name!r} has no choices to pass to build")
    examples, batch_size = read_data(data, task, own_loss=loss is not None)
    family = OwnModules(
        build=build,
        criteria=Criteria(loss, metric, bool(maximize)),
        optimizer=optimizer,
        plain=isinstance(examples.search.task, PlainTask),
    )
    if pipeline is None:
        adam: dict[str, Any] = {} if optimizer else {"optimizer": "adam", "learning_rate": 1e-3}
        pipeline = Pipeline(name="default", batch_size=batch_size or 64, **adam)
    preset = Preset(family, (pipeline,), pipeline).replace(settings)
    benchmark = ModuleBenchmark(
        one_line("name", name),
        space,
        family,
        examples,
        preset.search,
        final=preset.final,
        device=device,
        card=Card(summary="Trains the modules of the user's own function"),
    )
    recipe = benchmark.recipe(preset.search[0].epochs)
    sample = typical(space.unrestricted)
    graphs = [space.graph(architecture) for architecture in sample]
    require_free(settings, graphs)
    for graph in graphs:
        require_settings(recipe.blueprint, graph, as_bytes=True)
    benchmark._version = fingerprint_of(str(version), [_behaviour(recipe, a) for a in sample])
    if reason := first_fault(recipe.blueprint, unsaved):
        raise InputError(f"saved weights would not give the model that was trained: {reason}")
    _require_read(recipe)
    benchmark.costly_measures = _of_architectures(space, measures or {}, benchmark.measures)
    if measures:
        benchmark._version += fingerprint_of(sorted(measures))
    return benchmark


def _of_architectures(space: Space, measures: Any, taken: tuple[str, ...]) -> dict[str, Any]:
    named = isinstance(measures, Mapping) and all(isinstance(name, str) for name in measures)
    if not (named and all(map(callable, measures.values())) and set(taken).isdisjoint(measures)):
        raise InputError(
            f"measures={quoted(measures)} must give functions of the configuration by name, and "
            f"leave out {' and '.join(taken)}"
        )
    return {name: partial(_measured, space, function) for name, function in measures.items()}


def _measured(space: Space, function: Callable[[Any], float], architecture: Architecture) -> float:
    return function(space.values(architecture))


def _require_functions(build: object, **optional: object) -> None:
    if isinstance(build, torch.nn.Module) or not callable(build):
        raise InputError(
            f"build is a {type(build).__name__}; give a function that takes a configuration and "
            "returns a new module"
        )
    for name, given in optional.items():
        if given is not None and not callable(given):
            raise InputError(f"{name}={quoted(given, 60)} must be a function")


def _require_read(recipe: Recipe) -> None:
    blueprint = recipe.blueprint
    for choice, effect in zip(blueprint.space.choices, effects(blueprint), strict=True):
        if effect is Effect.NONE:
            idle = idle_settings(blueprint.family, blueprint.task, as_bytes=False)
            known = [key for key in Pipeline.model_fields if key not in (*FIXED, *idle)]
            hint = did_you_mean(ELSEWHERE.get(choice.name, choice.name), known)
            remedy = f"Nothing reads it{hint} Read it in build, or choose among {', '.join(known)}."
            if choice.name in FIXED:
                remedy = "All candidates share it, so give it as a setting."
            raise InputError(
                f"the choice {quoted(choice.name)} changes neither the module nor its training. "
                f"{remedy}"
            )


def _behaviour(recipe: Recipe, architecture: Architecture) -> list[Any]:
    """Describe what the user's functions do with an architecture, alike on every machine.

    It also shows at once whether they run on the data.
    """
    blueprint, cpu = recipe.blueprint, torch.device("cpu")
    family, network = blueprint.family, blueprint.network(architecture)
    assert isinstance(family, OwnModules)
    feed = blueprint.feed(blueprint.pipeline.replace(batch_size=2), cpu)
    if not {*network.parameters()}.isdisjoint(blueprint.network(architecture).parameters()):
        raise InputError(
            "two calls of build returned the same layers, so each training would go on from the "
            "last; make them within build, or copy.deepcopy them"
        )
    calls: list[str] = []

    def note(func: Any, args: Arguments, named: dict[str, Any], out: Any) -> None:
        if shapes := [tuple(tensor.shape) for tensor in tensors(out)]:
            plain = [x for x in (*args, *named.values()) if isinstance(x, int | float | str)]
            calls.append(f"{getattr(func, '__name__', '')}{plain}{shapes}")

    with seeded(0), torch.no_grad():
        batch = next(feed.batches(recipe.data.train.take(slice(2))))
        try:
            with Watching(note):
                feed.loss(network, batch)
        except Exception as error:
            error.add_note(f"The module was built from {blueprint.space.values(architecture)}")
            raise
    own = blueprint.own_optimizer(architecture)
    stepper = None if own is None else own(list(network.parameters()))
    if own is not None and not isinstance(stepper, torch.optim.Optimizer):
        raise InputError(f"optimizer= returned {quoted(stepper, 60)}, not a torch optimizer")
    sizes = [f"{float(weights.detach().abs().mean()):.2g}" for weights in network.parameters()]
    described = re.sub(r" at 0x[0-9a-fA-F]+", "", f"{network} {stepper} {blueprint.metric}")
    return [described, calls, sizes, code_of(family.criteria.metric)]
