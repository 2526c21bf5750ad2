"""Pareto fronts, and the volume that they dominate."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from naslib_core.analysis.scores import BenchmarkScores, MethodScores
from naslib_core.benchmark import Metric
from naslib_core.store.frames import StudyReader
from naslib_core.typing import Floats


def hypervolume(points: Floats, reference: Floats) -> float:
    """Return the volume between the points and a reference point. Everything is minimised."""
    points = points[(points < reference).all(axis=1)]
    if not len(points):
        return 0.0
    if points.shape[1] == 1:
        return float(reference[0] - points.min())
    points = points[np.argsort(points[:, -1], kind="stable")]
    depths = np.diff(points[:, -1], append=reference[-1])
    if points.shape[1] == 2:
        return float(depths @ (reference[0] - np.minimum.accumulate(points[:, 0])))
    slices = np.flatnonzero(depths).tolist()
    return float(sum(depths[i] * hypervolume(points[: i + 1, :-1], reference[:-1]) for i in slices))


def front_frame(
    study: StudyReader,
    method: str | None = None,
    benchmark: str | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Return a row for each member of each run's front, with a column for each objective."""
    frame = study.nested("front", method, benchmark, seed)
    names = study.manifest.protocol.objectives
    lists = frame.pop("objectives").tolist()
    measured = np.array(lists, dtype=float).reshape(len(lists), len(names))
    for name, column in zip(names, measured.T, strict=True):
        frame[f"objective_{name}" if name in frame else name] = column
    return frame


@dataclass(frozen=True, kw_only=True)
class Fronts:
    """The fronts on one benchmark.

    ``objectives`` and ``volumes.split`` name the columns of ``members`` that are measured.
    ``volumes`` has hypervolumes as its scores. ``reference`` is ``fixed`` by
    the benchmark or, where that has none, the worst of each coordinate on any front.
    """

    members: pd.DataFrame
    objectives: tuple[str, ...]
    volumes: BenchmarkScores
    reference: tuple[float, ...]
    fixed: bool


def fronts(study: StudyReader, bench: BenchmarkScores) -> Fronts:
    """Measure every run's front. A failed run stays failed; one that trained nothing has 0."""
    members = front_frame(study, benchmark=bench.name)
    objectives = tuple(members.columns[-len(study.manifest.protocol.objectives) :])
    split = bench.split if bench.record.scores_every_incumbent else "value"
    signs = np.array([-bench.sign, *[1.0] * len(objectives)])
    points = signs * members[[split, *objectives]].to_numpy(dtype=float)
    reference = signs * np.array(bench.record.reference_point)
    unknown = ~np.isfinite(reference)
    if len(points):
        reference[unknown] = np.fmax.reduce(points)[unknown]
    rows = members.groupby(["method", "seed"]).indices
    entries = {}
    for method, entry in bench.entries.items():
        own = (points[rows.get((method, seed), slice(0))] for seed in entry.seeds.tolist())
        volumes = np.array([hypervolume(front, reference) for front in own])
        failed = (entry.runs["status"] != "ok").to_numpy()
        entries[method] = MethodScores(entry.runs, np.where(failed, np.nan, volumes))
    record = bench.record.model_copy(update={"metric": Metric("hypervolume", maximize=True)})
    return Fronts(
        members=members,
        objectives=objectives,
        volumes=replace(
            bench, record=record, split=split, maximize=True, best=np.nan, entries=entries
        ),
        reference=tuple((signs * reference).tolist()),
        fixed=not unknown.any(),
    )


def attainment(
    members: pd.DataFrame, bench: BenchmarkScores, method: str, axes: tuple[str, str], sizes: Floats
) -> Floats:
    """Return what three quarters, half and a quarter of a method's runs reach within each size.

    Args:
        members: The members of all fronts on the benchmark.
        bench: The benchmark.
        method: A label.
        axes: The columns of the objective and of the score.
        sizes: Ascending values of the objective.

    Returns:
        Three rows of scores, which are NaN where too few runs have anything that small.
    """
    own = members[members["method"] == method]
    seeds = bench.entries[method].seeds
    merit = np.full((len(seeds), len(sizes) + 1), -np.inf)
    where = np.searchsorted(seeds, own["seed"]), np.searchsorted(sizes, own[axes[0]])
    np.fmax.at(merit, where, bench.sign * own[axes[1]].to_numpy())
    ordered = np.sort(np.maximum.accumulate(merit, axis=1)[:, :-1], axis=0)
    reached = ordered[np.array([1, 2, 3]) * len(seeds) // 4]
    return np.where(np.isfinite(reached), bench.sign * reached, np.nan)
