"""Official NATS-Bench records as tables, for the topology space and the size space alike."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from naslib_benchmarks.cached import note_coverage
from naslib_benchmarks.nats_files import read_architectures
from naslib_benchmarks.trainings import Trainings, table_of_trained
from naslib_core import Card, Metric, Table
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Space

ACCURACY = Metric("accuracy", unit="%")

TWO_TRAININGS = (
    "CIFAR-10 validation comes from trainings on half of the training set, and its test accuracy "
    "from other trainings on all of it."
)
_OWN_TEST = "The test accuracy of a drawn training is that of the model trained on half the images."
_COST = "A query is charged its training time and one validation pass, as in the official API."
_NO_CURVE = (
    "The {}-epoch schedule has no validation curve. The release's only curve, 'ori-test', "
    "includes test images and is not used."
)

# The key of the trainings that are searched on, and the split that tests those very models.
# 'ori-test' is pure test data for CIFAR-10; elsewhere it is both halves, and is never read.
_SEARCHED = {
    "cifar10": ("cifar10-valid", "ori-test"),
    "cifar100": ("cifar100", "x-test"),
    "imagenet16-120": ("ImageNet16-120", "x-test"),
}
_PTH_SCHEDULES = {"less": 12, "full": 200}


def _trials(record: Any, key: str) -> dict[int, Any]:
    results = record["all_results"]
    return {seed: results[name, seed] for name, seed in sorted(results) if name == key}


def _curve(values: Any, split: str, length: int) -> list[float]:
    return [values.get(f"{split}@{epoch}", math.nan) for epoch in range(length)]


def _seconds(trial: Any, length: int) -> list[float]:
    if not trial["train_times"]:
        return [math.nan] * length
    training = itertools.accumulate(trial["train_times"][epoch] for epoch in range(length))
    passes = trial["eval_times"] or {}
    return [spent + passes.get(f"x-valid@{epoch}", 0) for epoch, spent in enumerate(training)]


class _DataSet:
    """Gathers one data set's trainings from the records."""

    def __init__(self, name: str, lengths: Collection[int]) -> None:
        self.name = name
        self.trainings = {length: Trainings(length) for length in lengths}
        self.validated = {length: set(range(1, length + 1)) for length in lengths}
        self.retrained: dict[int, dict[int, float]] = {length: {} for length in lengths}
        self.measures: dict[int, tuple[float, float, float]] = {}

    def add(self, row: int, length: int, record: Any) -> None:
        key, test_split = _SEARCHED[self.name]
        trials = _trials(record, key)
        for trial in trials.values():
            accuracies = trial["eval_acc1es"]
            if trial["epochs"] != length or f"x-valid@{length - 1}" not in accuracies:
                raise InputError(f"a training on {key} has no validation at epoch {length}")
            validated = self.validated[length]
            validated -= {e for e in validated if f"x-valid@{e - 1}" not in accuracies}
            curves = [_curve(accuracies, split, length) for split in ("x-valid", test_split)]
            self.trainings[length].add(row, curves[0], curves[1], _seconds(trial, length))
        if self.name == "cifar10" and (on_all := _trials(record, "cifar10").values()):
            finals = [trial["eval_acc1es"][f"ori-test@{length - 1}"] for trial in on_all]
            self.retrained[length][row] = sum(finals) / len(finals)
        if trials and length == max(self.trainings):
            # Seeds can disagree on sizes, and the official API then believes seed 888.
            trial = trials.get(888) or trials[min(trials)]
            latency = float(np.mean(trial["latency"])) if trial["latency"] else math.nan
            self.measures[row] = round(trial["params"] * 1e6), round(trial["flop"] * 1e6), latency

    def table(self, family: str, space: Space, cells: list[Architecture], card: Card) -> Table:
        rows = range(len(cells))
        notes = [_COST, TWO_TRAININGS, _OWN_TEST] if self.name == "cifar10" else [_COST]
        recordings = {}
        for length, trainings in self.trainings.items():
            if not trainings.rows:
                continue
            means = np.array([self.retrained[length].get(row, math.nan) for row in rows])
            checkpoints = sorted(self.validated[length])
            recordings[length] = trainings.recording(
                len(rows), checkpoints, test_mean=means if self.name == "cifar10" else None
            )
            if len(checkpoints) == 1 < length:
                notes.append(_NO_CURVE.format(length))
        columns = np.array([self.measures.get(row, (math.nan,) * 3) for row in rows]).T
        return table_of_trained(
            f"{family}/{self.name}",
            space,
            np.array(cells),
            recordings,
            final=max(self.trainings),
            metric=ACCURACY,
            measures=dict(zip(("parameters", "multiply_adds", "latency"), columns, strict=True)),
            card=replace(
                card, summary=f"{card.summary} on {self.name}", notes=(*card.notes, *notes)
            ),
            pipeline=f"{family}/{self.name}/live",
        )


def read_release(
    path: Path, family: str, space: Space, lengths: Collection[int], card: Card, *, progress: bool
) -> list[Table]:
    """Return a table for each of the three data sets. ``lengths`` are the space's schedules."""
    from tqdm import tqdm

    data_sets = [_DataSet(name, lengths) for name in _SEARCHED]
    cells: list[Architecture] = []
    stream = read_architectures(path)
    for records in tqdm(stream, total=space.size, unit=" architectures", disable=not progress):
        (text,) = {record["arch_str"] for record in records.values()}
        cells.append(space.parse(text))
        for schedule, record in records.items():
            length = _PTH_SCHEDULES.get(schedule) or int(schedule)
            if length not in lengths:
                raise InputError(f"it has the unknown schedule {quoted(schedule)}")
            for data_set in data_sets:
                data_set.add(len(cells) - 1, length, record)
    if len(set(cells)) < len(cells):
        raise InputError("it holds an architecture twice; give one release at a time")
    card = replace(card, edition="official .pth" if path.suffix.lower() == ".pth" else "official")
    return [note_coverage(data_set.table(family, space, cells, card)) for data_set in data_sets]
