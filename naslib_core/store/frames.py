"""Reading a stored study into data frames."""

from __future__ import annotations

import abc
import numbers
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.store import shard
from naslib_core.store.manifest import Experiment, Manifest
from naslib_core.store.study_store import StudyStore

if TYPE_CHECKING:
    import pandas as pd


class StudyReader(abc.ABC):
    """A study's runs as frames. All analysis starts here.

    Rows come by benchmark, then method, in the order of the manifest, then by seed.
    """

    manifest: Manifest
    studies: int = 1
    """How many stored studies the runs come from."""
    left_out: tuple[tuple[str, str], ...] = ()
    """Each method and benchmark whose runs those have, and this has not."""
    ablations: tuple[StudyReader, ...] = ()
    """Other studies, attached as evidence."""

    @abc.abstractmethod
    def shard_contents(self, experiment: Experiment) -> Iterator[bytes]:
        """Yield the bytes of an experiment's shards."""

    def stored_as(self, experiment: Experiment) -> Experiment:
        """Return an experiment under the names that it ran with."""
        return experiment

    @cached_property
    def stored_names(self) -> dict[str, str]:
        """The name that each benchmark ran with."""
        names = {record.name: record.name for record in self.manifest.benchmarks}
        return names | {e.benchmark: self.stored_as(e).benchmark for e in self.manifest.experiments}

    @cached_property
    def stored_labels(self) -> dict[str, str]:
        """The label that each method ran with."""
        labels = {record.label: record.label for record in self.manifest.methods}
        return labels | {e.method: self.stored_as(e).method for e in self.manifest.experiments}

    def experiments(
        self, method: str | None = None, benchmark: str | None = None
    ) -> list[Experiment]:
        """Return the experiments of one or all methods with one or all benchmarks."""
        labels = {record.label: i for i, record in enumerate(self.manifest.methods)}
        names = {record.name: i for i, record in enumerate(self.manifest.benchmarks)}
        for kind, wanted, known in (("method", method, labels), ("benchmark", benchmark, names)):
            if wanted is not None and not (isinstance(wanted, str) and wanted in known):
                raise InputError(
                    f"the study has no {kind} {quoted(wanted)}{did_you_mean(str(wanted), known)} "
                    f"It has: {', '.join(known)}"
                )
        chosen = [
            experiment
            for experiment in self.manifest.experiments
            if method in (None, experiment.method) and benchmark in (None, experiment.benchmark)
        ]
        return sorted(chosen, key=lambda p: (names[p.benchmark], labels[p.method]))

    def read(self, experiment: Experiment, columns: Sequence[str], seed: int | None = None) -> Any:
        """Return columns of an experiment's runs as an Arrow table, ``seed`` first."""
        columns = ["seed", *(column for column in columns if column != "seed")]
        tables = []
        for content in self.shard_contents(experiment):
            if seed is None or seed in shard.decode(content, ["seed"])["seed"].to_pylist():
                tables.append(shard.decode(content, columns))
        if not tables:
            return _no_runs(columns)
        table = pa.concat_tables(tables)
        # A run is there twice if studies were merged, or shards were copied in from a twin.
        seeds, firsts = np.unique(table["seed"].to_numpy(), return_index=True)
        return table.take(firsts if seed is None else firsts[seeds == seed])

    @cached_property
    def _runs(self) -> pd.DataFrame:
        columns = [*shard.SCALARS, *shard.LEDGER]
        frame = _frame([_labelled(p, self.read(p, columns)) for p in self.experiments()])
        records = {record.name: record for record in self.manifest.benchmarks}
        for name, own in frame[["valid", "test", "status"]].groupby(frame["benchmark"]):
            best_test = records[str(name)].best_test
            rows = own.index[shard.unscored(own, best_test) & (own["status"] == "ok")]
            cause = f"its last incumbent has no {shard.scored_split(own, best_test)} score"
            frame.loc[rows, ["status", "error"]] = ["failed", cause]
        for position, split in enumerate(("valid", "test"), frame.columns.tolist().index("test")):
            best = {name: getattr(record, f"best_{split}") for name, record in records.items()}
            signs = {name: 1 if r.metric.maximize else -1 for name, r in records.items()}
            gap = frame["benchmark"].map(best).astype(float) - frame[split]
            regret = gap * frame["benchmark"].map(signs).astype(float) + 0.0
            frame.insert(position + 1, f"{split}_regret", regret)
        return frame

    def runs(self) -> pd.DataFrame:
        """Return a row a run, with its regrets and its ledger by phase.

        A run whose answer has no score is ``failed`` here, although it ended without an error.
        """
        return self._runs.copy()

    def fidelity_counts(self, experiment: Experiment) -> tuple[int, dict[int, int]]:
        """Return an experiment's number of runs, and of trials at each fidelity in all of them."""
        table = self.read(experiment, ["trials.list.element.fidelity"])
        counts = (
            table["trials"].combine_chunks().flatten().field("fidelity").drop_null().value_counts()
        )
        return len(table), {row["values"]: row["counts"] for row in counts.to_pylist()}

    def missing(self) -> int:
        """Return how many of the runs that were asked for are not stored."""
        asked = sum(b - a + 1 for p in self.manifest.experiments for a, b in p.seed_ranges)
        return asked - len(self._runs)

    def nested(
        self,
        part: str,
        method: str | None = None,
        benchmark: str | None = None,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Return ``trials``, ``incumbents``, ``front``, ``weights`` or ``log``; see ``shard``."""
        if not (seed is None or isinstance(seed, numbers.Integral)):
            raise InputError(f"seed={quoted(seed)} must be one whole number, or None for all seeds")
        return _frame(list(self._unnested(part, self.experiments(method, benchmark), seed)))

    def logs(self, method: str | None, benchmark: str | None, seed: int | None) -> pd.DataFrame:
        """Return a row for each trial or step that logged values, and a column for each name."""
        rows = self.nested("log", method, benchmark, seed)
        keys = ["benchmark", "method", "seed", "trial"]
        taken = {*keys, *shard.NESTED["trials"]}  # so that the two frames merge
        places = rows.groupby(keys, sort=False).ngroup()
        columns: list[Any] = []
        for name, own in rows.set_index(places).groupby("name", sort=False):
            values = own["number" if own["text"].isna().all() else "text"]
            if values.isna().any() and own["text"].notna().any():
                values = values.astype(object).where(values.notna(), own["number"])
            column = str(name)
            while column in taken or (column != name and (rows["name"] == column).any()):
                column = f"log.{column}"
            columns.append(values[~values.index.duplicated(keep="last")].rename(column))
        return rows[keys].drop_duplicates(ignore_index=True).join(columns)

    def _unnested(
        self, part: str, experiments: list[Experiment], seed: int | None
    ) -> Iterator[Any]:
        for experiment in experiments:
            table = self.read(experiment, [part], seed)
            yield _labelled(experiment, unnest(table, part))
        if not experiments:
            nobody = Experiment(method="", benchmark="", key="", seed_ranges=())
            yield _labelled(nobody, unnest(_no_runs(["seed", part]), part))


class StoredStudy(StudyReader):
    """One study's folder, or its store in memory, as it stood when it was opened."""

    def __init__(self, store: StudyStore) -> None:
        manifest = store.read_manifest()
        if manifest is None:
            raise InputError(
                f"there is no study in {store.path}; give the folder that holds study.json"
            )
        self.store = store
        self.manifest = manifest
        self.shards = store.shards()

    def shard_contents(self, experiment: Experiment) -> Iterator[bytes]:
        """Yield the bytes of an experiment's shards."""
        return map(self.store.read_shard, self.shards.get(experiment.key, ()))


def unnest(table: Any, part: str) -> Any:
    """Turn a table with a row a run into one with a row for each item of a nested part."""
    lists = table[part].combine_chunks()
    lengths = lists.value_lengths().to_numpy()
    columns = {"seed": np.repeat(table["seed"].to_numpy(), lengths)}
    if part == "trials":
        starts = np.repeat(np.cumsum(lengths) - lengths, lengths)
        columns["trial"] = np.arange(1, len(starts) + 1) - starts
    rows = lists.flatten()
    return pa.table(columns | {name: rows.field(name) for name in shard.NESTED[part]})


def _no_runs(columns: Sequence[str]) -> Any:
    # Through a shard's bytes, since Parquet renames the items of lists.
    return shard.decode(shard.encode([shard.RunRecord(seed=0, ended="")]), columns).slice(0, 0)


def _labelled(experiment: Experiment, table: Any) -> Any:
    table = table.add_column(0, "method", pa.repeat(experiment.method, len(table)))
    return table.add_column(0, "benchmark", pa.repeat(experiment.benchmark, len(table)))


def _frame(tables: list[Any]) -> pd.DataFrame:
    frame: pd.DataFrame = pa.concat_tables(tables).to_pandas(use_threads=False)
    return frame
