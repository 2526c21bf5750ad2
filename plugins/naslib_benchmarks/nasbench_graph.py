"""NAS-Bench-Graph, from the tables inside its makers' wheel."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from naslib_benchmarks.cached import TableSource, open_table
from naslib_benchmarks.pinned import package_file
from naslib_core import Card, Metric, Recording, Table
from naslib_core.data import load_pickle
from naslib_core.errors import InputError
from naslib_spaces.nasbench_graph import NasBenchGraph

_SHA256 = {
    "cora": "5e69b2f9bb08d8927d9ffd4921f8494a3cea349c9c3a461334cb9dc9e11701a8",
    "citeseer": "99c7f79b73372636305bf73fb32a58b63c57bd1871a152dd62ec72d984c8c50f",
    "pubmed": "10b4dcf6cfd3a24f6059f7d541a4a872960b4adac0b3dba26abed1bb9a3d904d",
    "cs": "71ae8469930517160b024f52db6000a4897f1aff5d765beb27bb60952ed5bd31",
    "physics": "1e309bafee0b832c8b84fa3c039c36992bc0a910238b128f26b7e9190d7f2aea",
    "photo": "5511b4dc3f63fa988792177227db7901290fb9b27fc6c02e3036b29e134ed6df",
    "computers": "fdb3dc0cf405d62322f0ab9614b2083c2a5e6576c2f43e4f2214be64bc62b1b3",
    "arxiv": "7ee21a7653297a806c0ed1be3efe6ecc06acc84e48e942da0bfde0e5d287debe",
    "proteins": "b9e7fb0902bda44fec32c948e5fde822fb22d38d674c52e43ace5197378f2d21",
}

CARD = Card(
    edition="light",
    source="https://github.com/THUMNLab/NAS-Bench-Graph, through the nas-bench-graph package",
    licence="Apache-2.0",
    citation="Qin, Zhang, Wang, Zhang and Zhu (2022). NAS-Bench-Graph. arXiv:2206.09166",
    bibtex="""@inproceedings{qin2022nasbenchgraph,
  title = {{NAS-Bench-Graph}: Benchmarking Graph Neural Architecture Search},
  author = {Qin, Yijian and Zhang, Ziwei and Wang, Xin and Zhang, Zeyang and Zhu, Wenwu},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2022}
}""",
    notes=(
        "Values are means over the recorded trainings, so a query has no training noise.",
        "There are no training times and no learning curves.",
    ),
)


def convert(data_set: str) -> Table:
    """Read one data set's table from the installed wheel."""
    path = package_file("nas_bench_graph", f"light/{data_set}.bench", _SHA256[data_set])
    with path.open("rb") as file:
        entries = load_pickle(file, what=str(path))
    valid, test, millions, latency = (
        np.array([entry[key] for entry in entries.values()], dtype=np.float64)
        for key in ("valid_perf", "perf", "para", "latency")
    )
    proteins = data_set == "proteins"
    space = NasBenchGraph(proteins=proteins)
    return Table(
        f"nasbench-graph/{data_set}",
        space,
        np.array([space.from_key(key) for key in entries]),
        [Recording([1], valid[:, None, None], test_mean=test, averaged=True)],
        metric=Metric("ROC-AUC" if proteins else "accuracy", unit="fraction"),
        # Some counts are means of trainings that disagree, so they keep their thirds.
        measures={"parameters": np.round(millions * 1e6, 3), "latency": latency},
        card=replace(CARD, summary=f"Graph neural networks that classify the nodes of {data_set}"),
    )


def open_benchmark(data_set: str) -> Table:
    """Open a table. The first use converts it, and caches it if the cache can be written."""
    with contextlib.suppress(InputError, OSError):
        return open_table(f"nasbench-graph/{data_set}", "naslib data fetch nasbench-graph")
    table = convert(data_set)
    with contextlib.suppress(OSError):
        Source().store([table])
    return table


class Source(TableSource):
    name = "nasbench-graph"
    tables = tuple(f"nasbench-graph/{data_set}" for data_set in _SHA256)
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "nothing: it is installed with naslib-core"

    def installed(self) -> str:
        return CARD.edition

    def fetch(self, *, progress: bool = True) -> list[Path]:
        return self.store([convert(data_set) for data_set in _SHA256])
