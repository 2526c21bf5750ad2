"""The folder of a study of predictors: ``predictors.json``, and the runs in ``scores.jsonl``."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Sequence
from typing import Literal

import pydantic

from naslib_core.errors import InputError, explain
from naslib_core.store.atomic import replacing
from naslib_core.store.json_log import JsonLog
from naslib_core.store.manifest import BenchmarkRecord, Environment, MethodRecord, Number, Record
from naslib_core.store.study_store import MANIFEST, PREDICTORS, StudyStore

FORMAT_VERSION = 1
SCORES = "scores.jsonl"


class Design(Record):
    """What every run of a study of predictors shares.

    ``test_size`` is ``None`` for the default. ``population`` is a fingerprint of the architectures
    that splits are drawn from, if the caller listed any, and ``population_size`` their number.
    """

    sampling: Literal["uniform", "mutation"] = "uniform"
    noise: Literal["run", "mean"] = "run"
    test_size: int | None = None
    population: str | None = None
    population_size: int | None = None


class Request(Record):
    """The seeds asked for, of one predictor on one benchmark with one number of labels."""

    predictor: str
    benchmark: str
    size: int
    seed_ranges: tuple[tuple[int, int], ...]

    @property
    def seeds(self) -> list[int]:
        """The seeds, ascending."""
        return [seed for first, last in self.seed_ranges for seed in range(first, last + 1)]


class PredictorManifest(Record):
    """What a study of predictors consists of."""

    format_version: int = FORMAT_VERSION
    design: Design
    predictors: tuple[MethodRecord, ...] = ()
    benchmarks: tuple[BenchmarkRecord, ...] = ()
    requests: tuple[Request, ...] = ()
    environments: dict[str, Environment] = pydantic.Field(default_factory=dict)


class Run(Record):
    """One predictor on one split. ``PredictorResults.scores`` explains the fields."""

    benchmark: str
    predictor: str
    size: int
    seed: int
    kendall: Number = math.nan
    spearman: Number = math.nan
    top_kendall: Number = math.nan
    top_spearman: Number = math.nan
    tests: int = 0
    label_evaluations: Number = math.nan
    label_seconds: Number = math.nan
    fit_evaluations: Number = math.nan
    fit_seconds: Number = math.nan
    fit_cpu_seconds: Number = math.nan
    query_evaluations: Number = math.nan
    query_seconds: Number = math.nan
    query_cpu_seconds: Number = math.nan
    free_measures: str = ""
    opened_benchmark: bool = False
    error: str | None = None
    environment: str = ""
    generation: int = 0


class PredictorStore:
    """A study in a folder or, without one, in memory. A line of the log is a list of runs."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._folder = StudyStore(path)
        self.path, self.writing = self._folder.path, self._folder.writing
        self._log = None if self.path is None else JsonLog(self.path / SCORES)
        self._manifest: PredictorManifest | None = None
        self._runs: list[Run] = []

    def read_manifest(self) -> PredictorManifest | None:
        """Return the manifest, or ``None`` if a new study may start here."""
        if self.path is None:
            return self._manifest
        file = self.path / PREDICTORS
        if not file.is_file():
            if (self.path / SCORES).exists() or self._folder.read_manifest() is not None:
                held = SCORES if (self.path / SCORES).exists() else MANIFEST
                raise InputError(
                    f"{self.path} holds {held} but no study of predictors; choose another folder"
                )
            return None
        try:
            fields = json.loads(file.read_bytes())
            if fields["format_version"] <= FORMAT_VERSION:
                return PredictorManifest.model_validate(fields)
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise _damaged(file, error) from None
        raise InputError(
            f"{file} has format version {fields['format_version']}, and this naslib-core reads up "
            f"to version {FORMAT_VERSION}; upgrade naslib-core"
        )

    def write_manifest(self, manifest: PredictorManifest) -> None:
        """Replace the manifest."""
        self._manifest = manifest
        if self.path is not None:
            with replacing(self.path / PREDICTORS) as scratch:
                scratch.write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")

    def runs(self, manifest: PredictorManifest) -> dict[tuple[str, str, int, int], Run]:
        """Return the latest run by predictor, benchmark, size and seed. Call it before ``add``."""
        if self._log is not None:
            try:
                self._runs += [Run.model_validate(run) for line in self._log.read() for run in line]
            except (ValueError, TypeError, RecursionError) as error:
                raise _damaged(self._log.path, error) from None
        generations = {record.label: record.generation for record in manifest.predictors}
        return {
            (run.predictor, run.benchmark, run.size, run.seed): run
            for run in self._runs
            if generations.get(run.predictor) == run.generation
        }

    def add(self, runs: Sequence[Run]) -> None:
        """Store finished runs."""
        if self._log is not None:
            self._log.append([json.loads(run.model_dump_json()) for run in runs])
        self._runs += runs


def _damaged(file: os.PathLike[str], error: Exception) -> InputError:
    invalid = isinstance(error, pydantic.ValidationError)
    reason = explain(error, (), "field") if invalid else f"{type(error).__name__}: {error}"  # type: ignore[arg-type]
    return InputError(f"{file} is damaged ({reason}); restore it, or choose another folder")
