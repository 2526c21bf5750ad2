"""The final scores of a study, benchmark by benchmark, in the form that all analysis shares."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from naslib_core.analysis.statistics import exact_mean
from naslib_core.store.shard import scored_split
from naslib_core.typing import Floats

if TYPE_CHECKING:
    import pandas as pd

    from naslib_core.store.manifest import BenchmarkRecord, Manifest

RANDOM_SEARCH = "random-search"
RANDOM_SAMPLING = "random-sampling"


@dataclass(frozen=True)
class MethodScores:
    """One method's runs on one benchmark, by ascending seed. A failed run scores NaN."""

    runs: pd.DataFrame
    scores: Floats

    @cached_property
    def seeds(self) -> NDArray[np.int64]:
        """The seeds."""
        return self.runs["seed"].to_numpy(dtype=np.int64)

    @cached_property
    def failed(self) -> NDArray[np.bool_]:
        """Which runs failed, or ended on an architecture that has no score."""
        return ~np.isfinite(self.scores)


@dataclass(frozen=True, kw_only=True)
class BenchmarkScores:
    """All methods on one benchmark. ``best`` is the optimum, or NaN if that is unknown."""

    record: BenchmarkRecord
    split: str
    maximize: bool
    best: float
    entries: Mapping[str, MethodScores]

    @property
    def name(self) -> str:
        """The benchmark's name."""
        return self.record.name

    @property
    def sign(self) -> float:
        """What to multiply a score by, so that greater is better."""
        return 1.0 if self.maximize else -1.0

    @cached_property
    def worst(self) -> float:
        """The worst score of any finished run. A failed run counts as this in means."""
        scores = np.concatenate([entry.scores[~entry.failed] for entry in self.entries.values()])
        return float(self.sign * (self.sign * scores).min()) if len(scores) else math.nan

    def filled(self, method: str) -> Floats:
        """Return a method's scores with failed runs at ``worst``; all NaN if every run failed."""
        entry = self.entries[method]
        return np.where(entry.failed, math.nan if entry.failed.all() else self.worst, entry.scores)

    @cached_property
    def ranks(self) -> dict[str, float]:
        """Each method's place by mean score, then by fewer failures. Ties share their places."""
        keys = {}
        for method, entry in self.entries.items():
            # Sorted, so that the same scores in another order have the very same mean.
            mean = self.sign * exact_mean(np.sort(self.filled(method)))
            keys[method] = (math.inf if math.isnan(mean) else -mean, entry.failed.mean())
        return {
            method: 0.5 + sum(1.0 if k < key else 0.5 * bool(k == key) for k in keys.values())
            for method, key in keys.items()
        }

    def shared(self, first: str, second: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return where the seeds that both methods ran stand in each one's runs."""
        seeds = self.entries[first].seeds, self.entries[second].seeds
        _, ours, theirs = np.intersect1d(*seeds, assume_unique=True, return_indices=True)
        return ours, theirs


def benchmark_scores(manifest: Manifest, runs: pd.DataFrame) -> list[BenchmarkScores]:
    """Group the runs. Scores are test results where the benchmark has any, else validation."""
    found = []
    for name, rows in runs.groupby("benchmark", sort=False):
        record = manifest.benchmark(str(name))
        split = scored_split(rows, record.best_test)
        entries = {
            str(method): MethodScores(
                own, own[split].where(np.isfinite(own[split])).to_numpy(dtype=float)
            )
            for method, own in rows.groupby("method", sort=False)
        }
        best = record.best_test if split == "test" else record.best_valid
        maximize = record.metric.maximize
        found.append(
            BenchmarkScores(
                record=record, split=split, maximize=maximize, best=best, entries=entries
            )
        )
    return found


def baseline_label(manifest: Manifest, name: str) -> str | None:
    """Return the label under which a baseline ran, if it did."""
    labels = [method.label for method in manifest.methods if method.name == name]
    return name if name in labels else next(iter(labels), None)
