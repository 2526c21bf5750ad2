"""The analysis of a study of predictors, with the statistics of a study of methods."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import pandas as pd

from naslib_core.analysis import rankings, statistics
from naslib_core.analysis.comparisons import Hypotheses, comparisons
from naslib_core.analysis.scores import BenchmarkScores, MethodScores
from naslib_core.store.predictor_store import PredictorManifest, Run

BASELINE = "parameters"
SCORES = {
    "kendall": "Kendall's tau",
    "spearman": "Spearman's rho",
    "top_kendall": "Kendall's tau in the best tenth",
    "top_spearman": "Spearman's rho in the best tenth",
}
COSTS = [name for name in Run.model_fields if name.startswith(("label_", "fit_", "query_"))]


class PredictorAnalysis:
    """One correlation, compared between predictors on each benchmark at each size."""

    def __init__(
        self, manifest: PredictorManifest, runs: Iterable[Run], score: str, hypotheses: Hypotheses
    ) -> None:
        self.manifest, self.score, self.hypotheses = manifest, score, hypotheses
        self.labels = [record.label for record in manifest.predictors]
        self.reference = hypotheses.focus or BASELINE
        """The predictor that the tables compare with."""
        names = [record.name for record in manifest.benchmarks]
        ordered = sorted(
            runs,
            key=lambda r: (
                names.index(r.benchmark),
                self.labels.index(r.predictor),
                r.size,
                r.seed,
            ),
        )
        frame = pd.DataFrame(map(dict, ordered), columns=list(Run.model_fields))
        frame.insert(4, "status", frame["error"].isna().map({True: "ok", False: "failed"}))
        self.runs = frame.drop(columns="generation")

    @property
    def missing(self) -> int:
        """How many runs were asked for and are not there."""
        return sum(len(request.seeds) for request in self.manifest.requests) - len(self.runs)

    @cached_property
    def cells(self) -> dict[tuple[str, int], BenchmarkScores]:
        """The scores by benchmark and size."""
        cells = {}
        for record in self.manifest.benchmarks:
            rows = self.runs[self.runs["benchmark"] == record.name]
            for size in sorted(set(rows["size"].tolist())):
                groups = rows[rows["size"] == size].groupby("predictor", sort=False)
                entries = {
                    str(label): MethodScores(own, own[self.score].to_numpy(dtype=float))
                    for label, own in groups
                }
                cells[record.name, size] = BenchmarkScores(
                    record=record, split=str(size), maximize=True, best=1.0, entries=entries
                )
        return cells

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each predictor on each benchmark at each size."""
        rows = []
        for (name, size), cell in self.cells.items():
            for label, entry in cell.entries.items():
                scores = cell.filled(label)
                rows.append(
                    (
                        *(name, label, size, len(scores), int(entry.failed.sum())),
                        *(cell.ranks[label], statistics.exact_mean(scores)),
                        statistics.standard_deviation(scores),
                        *statistics.mean_interval(scores),
                        *entry.runs[COSTS].astype(float).mean(),
                    )
                )
        names = "benchmark predictor size runs failed rank mean std low high"
        return pd.DataFrame(rows, columns=[*names.split(), *COSTS])

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for each ordered pair that is tested. All benchmarks and sizes are one family."""
        found = comparisons(list(self.cells.values()), self.hypotheses)
        found = found.rename(columns={"method": "predictor", "split": "size"})
        return found.astype({"size": int})

    @cached_property
    def rankings(self) -> dict[int, rankings.Ranking]:
        """The average ranks at each size. Sizes share their splits, so they are not pooled."""
        sizes = sorted({size for _, size in self.cells})
        found = (rankings.ranking([c for (_, n), c in self.cells.items() if n == s]) for s in sizes)
        return {size: ranking for size, ranking in zip(sizes, found, strict=True) if ranking}

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """The rankings as a frame."""
        rows = [
            (size, label, rank, len(ranking.benchmarks), ranking.critical_difference, ranking.p)
            for size, ranking in self.rankings.items()
            for label, rank in ranking.ranks.items()
        ]
        names = ["size", "predictor", "rank", "benchmarks", "critical_difference", "p_friedman"]
        return pd.DataFrame(rows, columns=names)
