"""NAS-Bench-101 from its TFRecord files, and NAS-Bench-1Shot1, which is three parts of it."""

from __future__ import annotations

import binascii
import functools
import json
import math
from array import array
from dataclasses import replace
from pathlib import Path

import numpy as np

from naslib_benchmarks.cached import UNOFFICIAL, TableSource, expecting, note_coverage
from naslib_benchmarks.pinned import sha256_of
from naslib_benchmarks.tfrecord import fields, read_records
from naslib_benchmarks.trainings import Trainings, table_of_trained
from naslib_core import Card, Metric, Table
from naslib_core.data import Download
from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture
from naslib_spaces.nasbench1shot1 import NasBench1Shot1
from naslib_spaces.nasbench101 import NasBench101
from naslib_spaces.nasbench101_wiring import EDGES

ONLY_108 = Download(
    "https://storage.googleapis.com/nasbench/nasbench_only108.tfrecord",
    "4c39c3936e36a85269881d659e44e61a245babcb72cb374eacacf75d0e5f4fd1",
)
FULL = Download(
    "https://storage.googleapis.com/nasbench/nasbench_full.tfrecord",
    "3d64db8180fb1b0207212f9032205064312b6907a3bbc81eabea10db2f5c7e9c",
)

CARD = Card(
    summary="Convolutional cells with free wiring, trained on cifar10",
    source="https://github.com/google-research/nasbench",
    licence="Apache-2.0",
    citation="Ying, Klein, Christiansen, Real, Murphy and Hutter (2019). NAS-Bench-101. "
    "arXiv:1902.09635",
    bibtex="""@inproceedings{ying2019nasbench101,
  title = {{NAS-Bench-101}: Towards Reproducible Neural Architecture Search},
  author = {Ying, Chris and Klein, Aaron and Christiansen, Eric and Real, Esteban and
            Murphy, Kevin and Hutter, Frank},
  booktitle = {International Conference on Machine Learning},
  year = {2019}
}""",
    notes=("Each number of epochs is a training of its own, read at its end.",),
)
_ONE_SHOT_CITATION = "Zela, Siems and Hutter (2020). NAS-Bench-1Shot1. arXiv:2001.10422"
_ONE_SHOT_BIBTEX = """@inproceedings{zela2020nasbench1shot1,
  title = {{NAS-Bench-1Shot1}: Benchmarking and Dissecting One-shot Neural Architecture Search},
  author = {Zela, Arber and Siems, Julien and Hutter, Frank},
  booktitle = {International Conference on Learning Representations},
  year = {2020}
}"""

_LENGTHS = (4, 12, 36, 108)
_BITS = len(EDGES)
_HASHED_ONE_IN = 100  # hashing a cell takes longer than reading all its records

# Tags in the release's ModelMetrics message, then in its EvaluationData.
_EVALUATION, _PARAMETERS = 0x0A, 0x10
_SECONDS, _VALID, _TEST = 0x11, 0x21, 0x29


class _Cells:
    """Numbers the cells of a file. Few matrices and few lists of labels recur in all of them."""

    def __init__(self) -> None:
        self.space = NasBench101()
        self.rows: dict[str, int] = {}
        self.vectors = bytearray()
        self.parameters = array("d")
        self._bits = functools.cache(self._read_matrix)
        self._ops = functools.cache(self._read_labels)

    def _read_matrix(self, text: str, size: int) -> Architecture:
        matrix = [list(map(int, text[at : at + size])) for at in range(0, len(text), size)]
        labels = ["input", *["maxpool3x3"] * (size - 2), "output"]
        return self.space.from_matrix(matrix, labels)[:_BITS]

    def _read_labels(self, text: str) -> Architecture:
        labels = text.split(",")
        chain = np.eye(min(len(labels), 8), k=1, dtype=int).tolist()
        return self.space.from_matrix(chain, labels)[_BITS:]

    def add(self, key: str, matrix: str, labels: str, parameters: float) -> int:
        cell = self.space.canonical(self._bits(matrix, labels.count(",") + 1) + self._ops(labels))
        row = self.rows[key] = len(self.rows)
        if row % _HASHED_ONE_IN == 0 and self.space.official_hash(cell) != key:
            raise InputError(f"{quoted(key)} is not the hash of the cell that its record holds")
        self.vectors += bytes(cell)
        self.parameters.append(parameters)
        return row


def read_release(path: Path, *, progress: bool) -> Table:
    """Stream a file into a table. A cell's trainings are numbered in the file's order."""
    from tqdm import tqdm

    cells = _Cells()
    trainings = {length: Trainings() for length in _LENGTHS}
    size = path.stat().st_size
    with (
        path.open("rb") as file,
        tqdm(total=size, unit="B", unit_scale=True, disable=not progress) as bar,
    ):
        for batch in read_records(file):
            for payload in batch:
                try:
                    key, length, matrix, labels, encoded = json.loads(payload.decode())
                except (ValueError, TypeError):
                    raise InputError("its records are not lists of five items in JSON") from None
                if length not in trainings:
                    raise InputError(f"it has a training of {quoted(length)} epochs")
                metrics = fields(binascii.a2b_base64(encoded))
                row = cells.rows.get(key)
                if row is None:
                    row = cells.add(key, matrix, labels, metrics.get(_PARAMETERS, math.nan))
                last = fields(metrics[_EVALUATION]).get
                trainings[length].add(
                    row, (last(_VALID, 0.0),), (last(_TEST, 0.0),), (last(_SECONDS, 0.0),)
                )
            bar.update(file.tell() - bar.n)
    count = len(cells.rows)
    editions = {ONLY_108.sha256: "official, 108 epochs", FULL.sha256: "official, full"}
    return table_of_trained(
        "nasbench101/cifar10",
        cells.space,
        np.frombuffer(cells.vectors, np.uint8).reshape(count, len(cells.space.choices)),
        {length: t.recording(count, [length]) for length, t in trainings.items() if t.rows},
        final=max(_LENGTHS),
        metric=Metric("accuracy", unit="fraction"),
        measures={"parameters": np.asarray(cells.parameters)},
        card=replace(CARD, edition=editions.get(sha256_of(path), UNOFFICIAL)),
        pipeline="nasbench101/cifar10/live",
    )


def one_shot_part(table: Table, number: int) -> Table | None:
    """Return the rows of a NAS-Bench-101 table that lie in a subspace, if any do."""
    space = NasBench1Shot1(number=number)
    cells = table.space.rows - 1
    # Sorted rows come in runs of one wiring, and a wiring is in the subspace or out of it.
    starts = np.flatnonzero(np.r_[True, (cells[1:, :_BITS] != cells[:-1, :_BITS]).any(axis=1)])
    found = {
        row: space.from_nasbench101(tuple(cell))
        for start, end in zip(starts, [*starts[1:], len(cells)], strict=True)
        if space.from_nasbench101(tuple(cells[start].tolist()))
        for row, cell in enumerate(cells[start:end].tolist(), int(start))
    }
    if not found:
        return None
    rows = np.array(list(found))
    name = f"nasbench1shot1/{number}"
    return Table(
        name,
        space,
        np.array(list(found.values())),
        [recording.take(rows) for recording in table.recordings.values()],
        metric=table.metric,
        measures={key: column[rows] for key, column in table.columns.items()},
        card=replace(
            table.card,
            summary=f"Subspace {number} of NAS-Bench-101 that a supernet can hold",
            citation=f"{_ONE_SHOT_CITATION}; {CARD.citation}",
            bibtex=f"{_ONE_SHOT_BIBTEX}\n{CARD.bibtex}",
        ),
        pipeline=f"{name}/live",
    )


class Source(TableSource):
    name = "nasbench101"
    tables = ("nasbench101/cifar10", *(f"nasbench1shot1/{number}" for number in (1, 2, 3)))
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "499 MB (108 epochs); 1.95 GB (full)"
    by_hand = f"The schedules of 4, 12 and 36 epochs are only in {FULL.url}."

    def fetch(self, *, progress: bool = True) -> list[Path]:
        return self.import_path(ONLY_108.get(progress=progress), progress=progress)

    def import_path(self, path: Path, *, progress: bool = True) -> list[Path]:
        with expecting(path, f"a copy of {ONLY_108.url} or {FULL.url}"):
            table = read_release(path, progress=progress)
        tables = [table, *(one_shot_part(table, number) for number in (1, 2, 3))]
        return self.store([note_coverage(table) for table in tables if table])
