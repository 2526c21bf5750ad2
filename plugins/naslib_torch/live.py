"""A benchmark that answers by training."""

from __future__ import annotations

import json
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from naslib_core import Benchmark, Card, Outcome, Query, Schedule, Score, fingerprint_of
from naslib_core.benchmark.trainer import TrainerFactory
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Space, signature_of
from naslib_torch import devices, identity
from naslib_torch.data.splits import DataSet, Examples
from naslib_torch.model import ONNX
from naslib_torch.modules.blueprint import ModuleBlueprint
from naslib_torch.networks.family import Family
from naslib_torch.pipeline import Pipeline
from naslib_torch.recipe import Blueprint, Recipe, check_fit
from naslib_torch.saved import WEIGHTS, check_target, save_model
from naslib_torch.stopwatch import Stopwatch
from naslib_torch.trainer.metered import MeteredTrainer, supernet_obstacle
from naslib_torch.training.loop import Checkpoint, Training

Representative = Callable[[Architecture], Architecture]

_ON_A_GPU = "On the GPU, torch used deterministic algorithms where it has them, and no TF32."


class LiveBenchmark(Benchmark):
    """A space whose architectures ``family`` builds, trained on ``data``.

    Each of the ``search`` pipelines is a schedule that can be validated after every epoch.
    ``final`` judges incumbents and decides the measures; it defaults to the longest of them.
    ``representative`` names the architecture to train in place of an equivalent one. ``version``
    enters the fingerprint, for what it cannot see: the code of a user's own ops.
    """

    timed = True
    measures = ("parameters", "multiply_adds")
    scores_every_incumbent = False
    blueprint_type = Blueprint

    def __init__(
        self,
        name: str,
        space: Space,
        family: Family,
        data: DataSet,
        search: Sequence[Pipeline],
        *,
        final: Pipeline | None = None,
        device: str = "cpu",
        card: Card | None = None,
        representative: Representative | None = None,
        version: str = "",
    ) -> None:
        for pipeline in (*search, *filter(None, [final])):
            check_fit(pipeline, family, data.search)
        self.name, self.space, self.family = name, space, family
        self.task = data.search.task
        self.device = devices.named(device)
        self.pipelines = {p.epochs: p for p in sorted(search, key=lambda p: p.epochs)}
        self.final = final or self.pipelines[max(self.pipelines)]
        self.metric = self._blueprint(self.final).metric
        self.schedules = tuple(Schedule(n, tuple(range(1, n + 1))) for n in self.pipelines)
        described = {
            "networks": repr(family),
            "data": data.name,
            "search": [pipeline.model_dump() for pipeline in self.pipelines.values()],
            "final": self.final.model_dump(),
        }
        card = card or Card()
        seen = (data.search.train, data.search.valid)
        self.card = replace(
            card,
            notes=card.notes + data.notes + (_ON_A_GPU,) * (self.device.type == "cuda"),
            pipeline=json.dumps(described),
            searches_on_test=card.searches_on_test
            or any(_same(split, data.test) for split in seen),
        )
        self._data = data
        self._version = version
        self._representative = representative or tuple
        self._recipes: dict[Pipeline, Recipe] = {}
        self._latest: tuple[Checkpoint, Training] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_latest": None, "_recipes": {}}

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        choices = signature_of(self.space)
        pipelines = [pipeline.fingerprint for pipeline in (*self.pipelines.values(), self.final)]
        networks = repr(self.family) + self._version
        blueprint = self._blueprint(self.final)
        # Each of these is absent where it does not apply, so that it renames no stored result.
        further = identity.restrictions(self.space) + identity.decided_settings(blueprint)
        data = self._data.fingerprint
        return fingerprint_of(
            self.space.name, choices, networks, data, pipelines, *further, *self._samples()
        )

    def _samples(self) -> list[str]:
        """Return a mark if any training or validation draws a sample of its split."""
        data, final = self._data.search, self.final
        limits = [(final.train_examples, len(data.train) + len(data.valid))]
        limits *= final.trains_on_validation
        for pipeline in (*self.pipelines.values(), final):
            limits += [(pipeline.train_examples, len(data.train))]
            limits += [(pipeline.valid_examples, len(data.valid))]
        cut = any(limit is not None and limit < size for limit, size in limits)
        return ["sampled"] if cut and data.maybe_sorted else []

    @property
    def final_fidelity(self) -> int:
        return self.final.epochs

    def representative(self, architecture: Architecture) -> Architecture:
        """Return the architecture that is trained in this one's place."""
        return self._representative(architecture)

    def recipe(self, schedule: int) -> Recipe:
        """Return a schedule's pipeline with its data. It refers to no benchmark or test data."""
        if schedule not in (*self.pipelines, self.final.epochs):
            lengths = ", ".join(map(str, self.pipelines))
            raise InputError(f"{self.name!r} has no schedule of {schedule} epochs, only {lengths}")
        return self._recipe(self.pipelines.get(schedule, self.final))

    def _blueprint(self, pipeline: Pipeline) -> Blueprint:
        return self.blueprint_type(self.space, self.family, self.task, pipeline)

    def _recipe(self, pipeline: Pipeline) -> Recipe:
        if pipeline not in self._recipes:
            self._recipes[pipeline] = Recipe(
                self._blueprint(pipeline),
                self._data.search.limited(pipeline.train_examples, pipeline.valid_examples),
                self.device,
            )
        return self._recipes[pipeline]

    def obstacle(self, need: str) -> str:
        blueprint = self.recipe(max(self.pipelines)).blueprint
        reason = need in ("supernet", "mixtures") and supernet_obstacle(blueprint)
        if reason and isinstance(blueprint, ModuleBlueprint):
            return f"Its modules cannot share weights: {reason}"
        return ""

    def require_device(self) -> None:
        devices.require(self.device)

    def measurer(self) -> Callable[[Architecture], Mapping[str, float]]:
        return partial(_measures, self._recipe(self.final).blueprint, self._representative)

    def trainer_factory(self, schedule: int) -> TrainerFactory:
        recipe, apart = self.recipe(schedule), self._data.for_trainer
        if apart is None:
            return partial(MeteredTrainer, recipe)
        pipeline = recipe.blueprint.pipeline
        data = apart.limited(pipeline.train_examples, pipeline.valid_examples)
        share = len(data.train) / len(recipe.data.train)
        return partial(MeteredTrainer, replace(recipe, data=data), share=share)

    def train(self, query: Query) -> Outcome:
        value, state, watch = math.nan, None, Stopwatch(self.device)
        measures: Mapping[str, float] = dict.fromkeys(self.measures, math.nan)
        try:
            measures = dict(self.measurer()(query.architecture))
            training = self._training(query, query.resume)
            self._latest = None
            watch = Stopwatch(self.device)
            if all(
                math.isfinite(training.run_epoch()) for _ in range(training.epoch, query.fidelity)
            ):
                value = training.evaluate(training.data.valid)
            if math.isfinite(value):
                state = training.checkpoint()
                self._latest = state, training
        except (RuntimeError, MemoryError) as error:
            if not devices.too_large(error, devices.usable(self.device)):
                raise
            value = math.nan
        return Outcome(value, watch.seconds(), query.draw, measures, state)

    def _training(self, query: Query, checkpoint: Checkpoint | None) -> Training:
        # Going on with the latest training, as a tabulation always does, needs no new network.
        if self._latest is not None and self._latest[0] is checkpoint:
            return self._latest[1]
        if query.draw is None:
            raise InputError(f"{self.name!r} trains for each query, so it has no mean to give")
        architecture = self.representative(query.architecture)
        training = self.recipe(query.schedule).training(architecture, query.draw)
        if checkpoint is not None:
            training.restore(checkpoint)
            training.epoch = checkpoint.epoch or query.start  # a supernet's weights have no epoch
        return training

    def test_model(self, query: Query, outcome: Outcome) -> float:
        if outcome.state is None:
            return math.nan
        return self._training(query, outcome.state).evaluate(self._data.test)

    def save_training(self, query: Query, outcome: Outcome, folder: Path) -> None:
        """Write the model that a query trained as ``model.pt``, for ``load_model``."""
        network, blueprint = (
            self._training(query, outcome.state).model(),
            self.recipe(query.schedule).blueprint,
        )
        self._latest = None  # saving moves its network to the CPU
        save_model(folder / WEIGHTS, network, blueprint, self.representative(query.architecture))

    def score(self, architecture: Architecture | str, seed: int) -> Score:
        if isinstance(architecture, str):
            architecture = self.space.parse(architecture)
        try:
            return self._train_finally(architecture, seed, progress=False)[1]
        except (RuntimeError, MemoryError) as error:
            if not devices.too_large(error, devices.usable(self.device)):
                raise
            return Score()

    def _train_finally(
        self, architecture: Architecture, seed: int, *, progress: bool
    ) -> tuple[Training, Score]:
        recipe = self._recipe(self.final)
        if self.final.trains_on_validation:
            both = self._data.search.train + self._data.search.valid
            train = recipe.data.some(both, self.final.train_examples)
            recipe = replace(recipe, data=replace(recipe.data, train=train))
        training = recipe.training(self.representative(architecture), seed)
        watch = Stopwatch(self.device)
        with tqdm(
            range(self.final.epochs), unit="epoch", disable=None if progress else True
        ) as bar:
            for _ in bar:
                loss = training.run_epoch()
                if math.isnan(loss):
                    return training, Score(seconds=watch.seconds())
                bar.set_postfix(loss=loss, refresh=False)
        seconds = watch.seconds()
        valid = (
            math.nan if self.final.trains_on_validation else training.evaluate(recipe.data.valid)
        )
        return training, Score(valid, training.evaluate(self._data.test), seconds)

    def train_and_save(
        self,
        architecture: Architecture | str | Mapping[str, Any],
        path: Path | str,
        *,
        seed: int = 1,
        progress: bool = True,
    ) -> Score:
        """Train by the final pipeline, and write the model unless it diverged.

        Args:
            architecture: Its text, its tuple, or its configuration.
            path: Ends in ``.pt`` for the weights, or in ``.onnx`` or ``.pt2`` for the whole model.
            seed: Seeds the training.
            progress: Show a progress bar.

        Returns:
            The model's validation and test results, and the training's seconds.
        """
        path = Path(path).expanduser()
        if isinstance(architecture, str):
            architecture = self.space.parse(architecture)
        elif isinstance(architecture, Mapping):
            architecture = self.space.from_values(architecture)
        elif not (isinstance(architecture, tuple) and self.space.is_valid(architecture)):
            raise InputError(
                f"{quoted(architecture)} is not an architecture of {self.space.name!r}; "
                "give its text, or a tuple such as space.sample returns"
            )
        check_target(path, self.task)
        if path.suffix == ONNX:  # so that what cannot be exported is refused before the training
            blueprint = self._blueprint(self.final)
            with tempfile.TemporaryDirectory() as scratch:
                untrained = blueprint.network(architecture)
                save_model(Path(scratch, path.name), untrained, blueprint, architecture)
        training, score = self._train_finally(architecture, seed, progress=progress)
        if math.isfinite(score.test):
            blueprint = self._recipe(self.final).blueprint
            save_model(path, training.model(), blueprint, self.representative(architecture))
        return score


def _same(first: Examples, second: Examples) -> bool:
    if type(first) is type(second) is Examples:
        return torch.equal(first.inputs, second.inputs)
    return first.fingerprint == second.fingerprint


def _measures(
    blueprint: Blueprint, representative: Representative, architecture: Architecture
) -> Mapping[str, float]:
    return blueprint.measures(representative(architecture))
