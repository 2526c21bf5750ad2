"""NAS-Bench-Macro, from its official JSON file."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from naslib_benchmarks.cached import UNOFFICIAL, TableSource, expecting, note_coverage
from naslib_benchmarks.pinned import GITHUB, sha256_of
from naslib_core import Card, Metric, Recording, Table
from naslib_core.data import Download, read_within
from naslib_core.errors import InputError
from naslib_core.space import Architecture
from naslib_spaces.nasbench_macro import NasBenchMacro

RELEASE = Download(
    f"{GITHUB}xiusu/NAS-Bench-Macro/61a2bfc2ca0dce04d0997e6cf498047c27d6acf2/"
    "data/nas-bench-macro_cifar10.json",
    "686dee8363cc21cca8c1f321ad5749454f2d9b9ca5972682e137e539bc522297",
)

CARD = Card(
    summary="Chains of eight mobile blocks trained on cifar10",
    source="https://github.com/xiusu/NAS-Bench-Macro",
    licence="Apache-2.0",
    citation="Su et al. (2021). Prioritized Architecture Sampling with Monto-Carlo Tree Search. "
    "arXiv:2103.11922",
    bibtex="""@inproceedings{su2021prioritized,
  title = {Prioritized Architecture Sampling with Monto-Carlo Tree Search},
  author = {Su, Xiu and Huang, Tao and Li, Yanxi and You, Shan and Wang, Fei and Qian, Chen and
            Zhang, Changshui and Xu, Chang},
  booktitle = {IEEE Conference on Computer Vision and Pattern Recognition},
  year = {2021}
}""",
    notes=(
        "The release has no validation accuracy, so every search here is a search on test data.",
        "Each value is the best test accuracy of a training's 50 epochs, not the last.",
        "There are no training times and no learning curves.",
    ),
    searches_on_test=True,
)


def read_release(path: Path) -> Table:
    """Return one row a network; the file repeats a network under each of its spellings."""
    with path.open("rb") as file:
        entries = json.loads(read_within(file, 16, path.name))
    space = NasBenchMacro()
    networks: dict[Architecture, list[float]] = {}
    for text, entry in entries.items():
        network = space.canonical(space.parse(text))
        values = [entry["params"], entry["flops"], *entry["test_acc"]]
        if len(values) != 5 or not all(0 <= accuracy <= 100 for accuracy in values[2:]):
            raise InputError(f"{text} does not have three accuracies between 0 and 100")
        if networks.setdefault(network, values) != values:
            raise InputError(f"{text} differs from another spelling of the same network")
    if not networks:
        raise InputError("it holds no network")
    columns = np.array(list(networks.values()), dtype=np.float64)
    accuracies = columns[:, 2:]
    return Table(
        "nasbench-macro/cifar10",
        space,
        list(networks),
        [Recording([50], accuracies[:, :, None], test=accuracies)],
        metric=Metric("accuracy", unit="%"),
        measures={"parameters": columns[:, 0], "multiply_adds": columns[:, 1]},
        card=replace(CARD, edition="official" if sha256_of(path) == RELEASE.sha256 else UNOFFICIAL),
        pipeline="nasbench-macro/cifar10/live",
    )


class Source(TableSource):
    name = "nasbench-macro"
    tables = ("nasbench-macro/cifar10",)
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "1.2 MB"

    def fetch(self, *, progress: bool = True) -> list[Path]:
        return self.import_path(RELEASE.get(progress=progress))

    def import_path(self, path: Path, *, progress: bool = True) -> list[Path]:
        with expecting(path, f"a copy of {RELEASE.url}"):
            table = read_release(path)
        return self.store([note_coverage(table)])
