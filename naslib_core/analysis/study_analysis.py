"""One study's analysis. Each part is computed when first asked for, and only once."""

from __future__ import annotations

from dataclasses import asdict, fields, replace
from functools import cached_property

import pandas as pd

from naslib_core.analysis import rankings
from naslib_core.analysis.comparisons import Hypotheses, comparisons, family_size
from naslib_core.analysis.curves import Incumbents, Trajectories, read_incumbents, trajectories
from naslib_core.analysis.effects import contrasts_in, effects
from naslib_core.analysis.fronts import Fronts, fronts
from naslib_core.analysis.scores import (
    RANDOM_SAMPLING,
    RANDOM_SEARCH,
    BenchmarkScores,
    baseline_label,
    benchmark_scores,
)
from naslib_core.analysis.speed import SpeedUp, speed_up
from naslib_core.benchmark.problem import AXES
from naslib_core.store.frames import StoredStudy, unnest
from naslib_core.store.manifest import Environment
from naslib_core.store.shard import COSTS, PHASES


class Analysis:
    """What the frames, the terminal's table and the report are made from. It reads no trials."""

    def __init__(self, study: StoredStudy, hypotheses: Hypotheses | None = None) -> None:
        self.study = study
        self.hypotheses = hypotheses or Hypotheses()
        self.focus = self.hypotheses.focus
        self.manifest = study.manifest
        self.protocol = study.manifest.protocol
        self.random_search = baseline_label(self.manifest, RANDOM_SEARCH)
        self.random_sampling = baseline_label(self.manifest, RANDOM_SAMPLING)
        self._incumbents: dict[str, dict[str, Incumbents]] = {}

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row a run."""
        return self.study.runs()

    @cached_property
    def benchmarks(self) -> list[BenchmarkScores]:
        """The benchmarks that have runs."""
        return benchmark_scores(self.manifest, self.runs)

    @cached_property
    def methods(self) -> list[str]:
        """The labels that have runs, in the study's order."""
        present = {method for bench in self.benchmarks for method in bench.entries}
        return [method.label for method in self.manifest.methods if method.label in present]

    @cached_property
    def environments(self) -> dict[str, Environment]:
        """The environments that the stored runs met, by key."""
        used = set(self.runs["environment"].unique())
        return {key: found for key, found in self.manifest.environments.items() if key in used}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each method on each benchmark."""
        return rankings.summary(self.benchmarks)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for each ordered pair of methods that is tested on each benchmark."""
        return comparisons(self.benchmarks, self.hypotheses)

    @property
    def tests(self) -> int:
        """How many tests the correction of ``comparisons`` covers."""
        return family_size(self.comparisons)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A row for each setting in which alone two methods differ, on each benchmark."""
        return effects(contrasts_in(self.manifest, self.benchmarks), self.hypotheses)

    @cached_property
    def ranking(self) -> rankings.Ranking | None:
        """The average ranks, if two methods share two benchmarks."""
        return rankings.ranking(self.benchmarks)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """The ranking as a frame."""
        rows = []
        if ranking := self.ranking:
            shared = (len(ranking.benchmarks), ranking.critical_difference, ranking.p)
            rows = [(method, rank, *shared) for method, rank in ranking.ranks.items()]
        names = ["method", "rank", "benchmarks", "critical_difference", "p_friedman"]
        return pd.DataFrame(rows, columns=names)

    @cached_property
    def order(self) -> list[str]:
        """The labels, best first: those of the ranking, then any others by their mean place."""
        places = self.summary.groupby("method")["rank"].mean()
        ranked = list(self.ranking.ranks) if self.ranking else []
        return ranked + sorted((m for m in self.methods if m not in ranked), key=places.__getitem__)

    @cached_property
    def fronts(self) -> list[Fronts]:
        """Each benchmark's fronts, if the study has objectives."""
        return [fronts(self.study, c) for c in self.benchmarks] if self.protocol.objectives else []

    @cached_property
    def hypervolumes(self) -> pd.DataFrame:
        """A row a run. A failed run's is NaN."""
        rows = [
            (found.volumes.name, method, seed, found.volumes.split, volume, found.fixed)
            for found in self.fronts
            for method, entry in found.volumes.entries.items()
            for seed, volume in zip(entry.seeds, entry.scores, strict=True)
        ]
        names = ["benchmark", "method", "seed", "split", "hypervolume", "fixed_reference"]
        return pd.DataFrame(rows, columns=names)

    @cached_property
    def volume_summary(self) -> pd.DataFrame:
        """The summary of the hypervolumes."""
        return rankings.summary([found.volumes for found in self.fronts]).loc[:, :"q3"]

    @cached_property
    def volume_comparisons(self) -> pd.DataFrame:
        """The comparisons by hypervolume, which are a family of tests of their own."""
        volumes = [found.volumes for found in self.fronts]
        return comparisons(volumes, replace(self.hypotheses, margins={}))

    def axes(self, bench: BenchmarkScores) -> list[str]:
        """Return the costs that a benchmark records, the budget's first."""
        known = AXES if bench.record.timed else AXES[:1]
        return sorted(known, key=lambda axis: axis != self.protocol.budget.axis)

    def trajectories(self, bench: BenchmarkScores, axis: str, variant: str) -> Trajectories:
        """Return a benchmark's runs as step functions of a cost."""
        if bench.name not in self._incumbents:
            self._incumbents[bench.name] = read_incumbents(self.study, bench)
        return trajectories(bench, self._incumbents[bench.name], self.protocol, axis, variant)

    def weights(self, bench: BenchmarkScores, method: str, seed: int) -> pd.DataFrame | None:
        """Return the architecture weights of one run, if it reported any."""
        (experiment,) = self.study.experiments(method, bench.name)
        table = unnest(self.study.read(experiment, ["weights"], seed), "weights")
        return table.to_pandas(use_threads=False) if len(table) else None

    def speedups(self, axis: str, rival: str | None) -> pd.DataFrame:
        """Return each method's speed-up over a rival, wherever there is one."""
        rows = []
        for bench in self.benchmarks:
            if rival is not None and rival in bench.entries and axis in self.axes(bench):
                paths = self.trajectories(bench, axis, "identification")
                for method in bench.entries:
                    if method != rival and (found := speed_up(paths, method, rival)):
                        rows.append((bench.name, method, rival, axis, *asdict(found).values()))
        names = ["benchmark", "method", "rival", "axis", *(f.name for f in fields(SpeedUp))]
        return pd.DataFrame(rows, columns=names)

    @cached_property
    def costs(self) -> pd.DataFrame:
        """A run's mean costs, a row a phase."""
        names = [f"{phase}_{cost}" for phase in PHASES for cost in COSTS]
        means = self.runs.groupby(["benchmark", "method"], sort=False)[names].mean()
        by_phase = means.to_numpy().reshape(-1, len(COSTS))
        frame = means.index.repeat(len(PHASES)).to_frame(index=False)
        return frame.assign(phase=PHASES * len(means), **dict(zip(COSTS, by_phase.T, strict=True)))
