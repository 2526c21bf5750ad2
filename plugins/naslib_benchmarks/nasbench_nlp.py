"""NAS-Bench-NLP, from the official archives of training logs."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from naslib_benchmarks.cached import TableSource, expecting, note_coverage
from naslib_benchmarks.pinned import GITHUB
from naslib_benchmarks.trainings import MOST_TRAININGS, Trainings
from naslib_core import Card, Metric, Table
from naslib_core.data import Download, members, read_within
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture
from naslib_spaces.nasbench_nlp import NasBenchNlp

_RELEASE = f"{GITHUB}fmsnew/nas-bench-nlp-release/a6d90a3b19e3966b1d009c0970b3761aa46707d1"
WIKITEXT2 = Download(
    f"{_RELEASE}/train_logs_wikitext-2/logs.zip",
    "f5052d6bea6398001e32c986322a243e8cdedffa906caf242eb0a62ee105aa12",
)
PTB_URL = f"{_RELEASE}/train_logs_single_run/logs.zip"

CARD = Card(
    edition="official",
    source="https://github.com/fmsnew/nas-bench-nlp-release",
    licence="Apache-2.0",
    citation="Klyuchnikov, Trofimov, Artemova, Salnikov, Fedorov and Burnaev (2020). "
    "NAS-Bench-NLP. arXiv:2006.07116",
    bibtex="""@article{klyuchnikov2020nasbenchnlp,
  title = {{NAS-Bench-NLP}: Neural Architecture Search Benchmark for Natural Language Processing},
  author = {Klyuchnikov, Nikita and Trofimov, Ilya and Artemova, Ekaterina and Salnikov, Mikhail
            and Fedorov, Maxim and Burnaev, Evgeny},
  journal = {arXiv preprint arXiv:2006.07116},
  year = {2020}
}""",
    notes=(
        "The release is a sample of its space, so a mutation leads to one of the nearest cells "
        "that were trained.",
        "Recipes that differ only in names or order are one cell, and their logs its trainings.",
        "Results are losses at the last epoch, not at the best one; perplexity is exp(loss).",
        "A training that diverged or stopped is a failure from then on, and costs the time it ran.",
    ),
)

_EPOCHS = 50
_MOST_CURVES = 100_000
_LOG = r"log_stats_model_.*\.json"
_SETTINGS = (
    *("emsize", "nhid", "nlayers", "batch_size", "bptt", "lr", "wdecay", "clip", "epochs"),
    *("dropout", "dropouth", "dropouti", "dropoute", "wdrop"),
)


class _Corpus(NamedTuple):
    name: str
    recipes: int
    pipeline: str | None


_PTB = _Corpus("ptb", 14_322, "nasbench-nlp/ptb/live")
_CORPORA = {"ptb": _PTB, "penn": _PTB, "wikitext-2": _Corpus("wikitext2", 291, None)}


def _logs(path: Path) -> Iterator[tuple[str, Any]]:
    for source in (path.is_dir() and sorted(path.rglob("logs*.zip"))) or [path]:
        for name, file in members(source, _LOG):
            try:
                yield name, json.loads(read_within(file, 1, name))
            except json.JSONDecodeError as error:
                raise InputError(f"{name} is not whole JSON: {error}") from error


def _corpus(log: Any) -> _Corpus:
    folder = log["data"].rstrip("/").rpartition("/")[2]
    if folder not in _CORPORA:
        raise InputError(f"a log is for the corpus {quoted(log['data'])}, not ptb or wikitext-2")
    return _CORPORA[folder]


def _padded(values: list[float], filler: float) -> list[float]:
    finite = [value if math.isfinite(value) else math.nan for value in values[:_EPOCHS]]
    return finite + [filler] * (_EPOCHS - len(finite))


def _table(corpus: _Corpus, logs: list[Any]) -> Table:
    space = NasBenchNlp()
    cells: dict[Architecture, list[Any]] = {}
    for log in logs:
        if log["status"] == "OK" and len(log["val_losses"]) < _EPOCHS:
            raise InputError(f"a finished training has fewer than {_EPOCHS} epochs")
        cells.setdefault(space.parse(log["recepie"]), []).append(log)
    # The generator often repeats the smallest cells, and every row is as wide as the widest.
    most = min(max(_MOST_CURVES // len(cells), 4), MOST_TRAININGS)
    kept = [(row, log) for row, its_logs in enumerate(cells.values()) for log in its_logs[:most]]
    trainings = Trainings(_EPOCHS)
    for row, log in kept:
        spent = list(itertools.accumulate(log["wall_times"]))
        trainings.add(
            row,
            _padded(log["val_losses"], math.nan),
            _padded(log["test_losses"], math.nan),
            _padded(spent, spent[-1] if spent else math.nan),
        )
    notes = list(CARD.notes)
    if len(kept) < len(logs):
        notes.append(f"A cell keeps its first {most} trainings: {len(kept):,} of {len(logs):,}.")
    if mixed := [key for key in _SETTINGS if len({log.get(key) for log in logs}) > 1]:
        notes.append(f"The trainings differ in these settings: {', '.join(mixed)}.")
    table = Table(
        f"nasbench-nlp/{corpus.name}",
        space,
        list(cells),
        [trainings.recording(len(cells), range(1, _EPOCHS + 1))],
        metric=Metric("cross-entropy", unit="nats", maximize=False),
        measures={
            "parameters": np.array([its_logs[0]["num_params"] for its_logs in cells.values()])
        },
        card=replace(
            CARD,
            summary=f"Recurrent cells in a language model trained on {corpus.name}",
            notes=tuple(notes),
        ),
        pipeline=corpus.pipeline,
    )
    return note_coverage(table, held=len({log["recepie"] for log in logs}), whole=corpus.recipes)


def read_release(path: Path, *, progress: bool) -> list[Table]:
    """Return a table for each corpus in the logs. Recipes that spell one cell share its row."""
    from tqdm import tqdm

    # By name, so that a log in two archives counts once and the archive's order is of no account.
    logs = dict(tqdm(_logs(path), unit=" logs", disable=not progress))
    by_corpus: dict[_Corpus, list[Any]] = {}
    for name in sorted(logs):
        by_corpus.setdefault(_corpus(logs[name]), []).append(logs[name])
    return [_table(corpus, its_logs) for corpus, its_logs in by_corpus.items()]


class Source(TableSource):
    name = "nasbench-nlp"
    tables = ("nasbench-nlp/ptb", "nasbench-nlp/wikitext2")
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "0.9 MB (wikitext2); about 40 MB (ptb)"
    by_hand = f"The ptb logs are {PTB_URL}."

    def fetch(self, *, progress: bool = True) -> list[Path]:
        return self.import_path(WIKITEXT2.get(progress=progress), progress=progress)

    def import_path(self, path: Path, *, progress: bool = True) -> list[Path]:
        expected = f"a logs.zip of log_stats_model_*.json files, or a folder. {self.by_hand}"
        with expecting(path, expected):
            tables = read_release(path, progress=progress)
        return self.store(tables)
