"""One study's analysis. Each part is computed when first asked for, and only once."""

from __future__ import annotations

from dataclasses import asdict, fields, replace
from functools import cached_property

import pandas as pd

from naslib_core.analysis import provenance, rankings, usage
from naslib_core.analysis.comparisons import Hypotheses, comparisons, family_size
from naslib_core.analysis.curves import Incumbents, Trajectories, read_incumbents, trajectories
from naslib_core.analysis.effect_sizes import Regrets
from naslib_core.analysis.effects import Contrast, contrasts_in, effects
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
from naslib_core.store.frames import StudyReader, unnest
from naslib_core.store.manifest import Environment
from naslib_core.store.selection import renamed
from naslib_core.store.shard import COSTS, PHASES


class Analysis:
    """What the frames, the terminal's table and the report are made from."""

    def __init__(self, study: StudyReader, hypotheses: Hypotheses | None = None) -> None:
        self.study = study
        self.hypotheses = hypotheses or Hypotheses()
        self.focus = self.hypotheses.focus
        self.manifest = study.manifest
        self.protocol = study.manifest.protocol
        self.random_search = baseline_label(self.manifest, RANDOM_SEARCH)
        self.random_sampling = baseline_label(self.manifest, RANDOM_SAMPLING)
        self.reference = self.focus or self.random_search
        """The method that the tables compare with."""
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
        return effects(self.contrasts, self.hypotheses)

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """The changes that the study isolates, in the order of ``effects``."""
        return contrasts_in(self.study, self.benchmarks)

    @cached_property
    def ablations(self) -> list[Analysis]:
        """The attached ablations that bear on this study, under its names where they can be."""
        found = []
        for study in self.study.ablations:
            labels = provenance.ablated(self.manifest, study.manifest)
            if labels or provenance.pipeline_variants(study):
                names = {stored: name for name, stored in self.study.stored_names.items()} | labels
                taken = {*study.stored_labels, *study.stored_names}
                shown = renamed(study, {old: new for old, new in names.items() if new not in taken})
                found.append(Analysis(shown, replace(self.hypotheses, focus=None)))
        return found

    @cached_property
    def tunings(self) -> list[provenance.Tuned]:
        """What is known of each method's tuning."""
        return provenance.tunings(self.study)

    @cached_property
    def fidelities(self) -> list[usage.Fidelities]:
        """Each method's trials by fidelity. Nothing else here reads the trials."""
        return usage.fidelities(self.study)

    @cached_property
    def access(self) -> dict[str, usage.Access]:
        """What each method read without paying."""
        return usage.access(self.runs)

    @cached_property
    def regrets(self) -> Regrets:
        """The normalised regrets of the ranking's methods and benchmarks, or on the only one."""
        if ranking := self.ranking:
            block = [bench for bench in self.benchmarks if bench.name in ranking.benchmarks]
            return Regrets(block, list(ranking.ranks), self.random_sampling)
        block = self.benchmarks if len(self.benchmarks) == 1 else []
        return Regrets(block, self.order if block else [], self.random_sampling)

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
    def by_volume(self) -> Analysis:
        """The same analysis with hypervolumes for scores. Its tests are a family of their own."""
        analysis = Analysis(self.study, replace(self.hypotheses, margins={}))
        analysis.benchmarks = [found.volumes for found in self.fronts]
        return analysis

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
        frame = frame.assign(phase=PHASES * len(means), **dict(zip(COSTS, by_phase.T, strict=True)))
        return usage.with_sources(frame, self.runs) if self.protocol.sources else frame
